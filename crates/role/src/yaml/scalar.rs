//! The types of unquoted scalars in YAML 1.1.

use std::sync::LazyLock;

use regex::Regex;

use crate::value::{Value, json};

/// What unquoted `text` stands for, unless it is a string. Dates stay strings, as they reach the cluster.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::from(())),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => number(text),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$").expect("the pattern is valid")
    });
    if text.contains('.') {
        return FLOAT.is_match(text).then(|| text.replace('_', "").parse::<f64>().ok().map(Value::from))?;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if unsigned.contains(['-', '+']) {
        return None;
    }
    let in_base = |digits: &str, base| i128::from_str_radix(&digits.replace('_', ""), base).ok();
    let magnitude = match unsigned.as_bytes() {
        [b'0', b'x', ..] => in_base(&unsigned[2..], 16)?,
        [b'0', b'b', ..] => in_base(&unsigned[2..], 2)?,
        [b'0', ..] => in_base(unsigned, 8)?,
        // Base 60, as in 1:30.
        [b'1'..=b'9', ..] => {
            let mut places = unsigned.split(':');
            let first = in_base(places.next()?, 10)?;
            places.try_fold(first, |sum, place| {
                let place = place.parse::<u8>().ok().filter(|digit| *digit < 60 && place.len() <= 2)?;
                sum.checked_mul(60)?.checked_add(place.into())
            })?
        }
        _ => return None,
    };
    Some(json::integer(if text.starts_with('-') { -magnitude } else { magnitude }))
}

/// Whether `text` must be quoted to be read back as a string.
pub fn is_ambiguous(text: &str) -> bool {
    static OTHER_TYPES: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?([ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))?";
        let special = r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)|<<|=";
        Regex::new(&format!("^([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({time})?|{special})$")).expect("the pattern is valid")
    });
    resolve(text).is_some() || OTHER_TYPES.is_match(text)
}
