//! Explains a nil pointer: which path is missing, and what may have been meant.

use std::collections::VecDeque;

use crate::{Map, MissingPath, Value};

/// How many values the search for a map looks at, and the longest key and path that it considers.
const MAX_VISITS: usize = 50_000;
const MAX_PATH: usize = 256;

/// `spelled` is the source of the nil value, `parent` what its last field was read from, and `root` the outermost dot.
pub fn describe(spelled: &str, parent: &Value, root: &Value) -> MissingPath {
    let (Value::Map(parent), Some((prefix, key))) = (parent, spelled.rsplit_once('.')) else {
        return MissingPath { path: spelled.to_owned(), suggestion: None };
    };
    let prefix = path_to(parent, root).unwrap_or_else(|| prefix.to_owned());
    let suggestion = nearest_key(parent, key).map(|near| format!("{prefix}.{near}"));
    MissingPath { path: format!("{prefix}.{key}"), suggestion }
}

/// The shortest path, which names the value rightly also inside `with`, `range` and helpers.
fn path_to(wanted: &Map, root: &Value) -> Option<String> {
    let mut queue = VecDeque::from([(String::new(), root.clone())]);
    let mut visits_left = MAX_VISITS;
    while let Some((path, value)) = queue.pop_front() {
        let children: Vec<(String, Value)> = match &value {
            Value::Map(map) if map.is_same(wanted) => return Some(path),
            _ if path.len() > MAX_PATH => continue,
            Value::Map(map) => {
                let entries = map.borrow();
                let short = entries.iter().take(visits_left).filter(|(key, _)| key.len() <= MAX_PATH);
                short.map(|(key, child)| (format!("{path}.{key}"), child.clone())).collect()
            }
            Value::List(list) => list
                .iter()
                .take(visits_left)
                .enumerate()
                .map(|(at, child)| (format!("{path}[{at}]"), child.clone()))
                .collect(),
            _ => continue,
        };
        visits_left = visits_left.saturating_sub(children.len().max(1));
        queue.extend(children);
    }
    None
}

fn nearest_key(map: &Map, key: &str) -> Option<String> {
    if map.contains_key(key) || key.len() > MAX_PATH {
        return None;
    }
    let (key, tolerance) = (key.to_lowercase(), key.len().div_ceil(4));
    let entries = map.borrow();
    let candidates = entries.keys().take(MAX_VISITS / 10).filter(|known| known.len().abs_diff(key.len()) <= tolerance);
    let (distance, nearest) =
        candidates.map(|known| (strsim::osa_distance(&key, &known.to_text().to_lowercase()), known)).min()?;
    (distance <= tolerance && distance < key.len()).then(|| nearest.to_string())
}
