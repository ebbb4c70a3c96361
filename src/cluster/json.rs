//! Reading the API server's JSON, which may nest a hundred times deeper than a recursive parser should follow.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Below serde_json's own limit of 128.
const CLIP_DEPTH: usize = 120;
/// What nests no deeper than this has lost nothing, wherever it stands in an answer.
pub const DEEPEST: usize = 100;

/// Reads what lies too deep as null, so that one absurd object cannot make a whole list unreadable.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&clipped(text)))
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

fn clipped(text: &[u8]) -> Vec<u8> {
    let (mut kept, mut depth, mut is_in_string, mut is_escaped) = (Vec::new(), 0_usize, false, false);
    for &byte in text {
        depth += usize::from(!is_in_string && matches!(byte, b'{' | b'['));
        let closes = !is_in_string && matches!(byte, b'}' | b']');
        if depth <= CLIP_DEPTH {
            kept.push(byte);
        } else if depth == CLIP_DEPTH + 1 && closes {
            kept.extend(b"null");
        }
        depth = depth.saturating_sub(closes.into());
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = is_in_string && byte == b'\\' && !is_escaped;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lies_beside_a_deep_value_is_read() {
        let text = format!(r#"{{"deep":{}"]\"\\"{},"name":"[a"}}"#, "[".repeat(5000), "]".repeat(5000));
        let value: Value = parse(text.as_bytes()).unwrap();
        assert_eq!((value["name"].as_str(), depth(&value)), (Some("[a"), CLIP_DEPTH));
    }
}
