//! Explains a nil where a value is needed: which path is missing, and what may have been meant.

use std::collections::VecDeque;

use super::Frame;
use crate::syntax::tree::{Base, Span, Term, Variable};
use crate::{Error, Map, MissingPath, Value};

/// How many values the search for a map looks at, and the longest key and path that it considers.
const MAX_VISITS: usize = 50_000;
const MAX_PATH: usize = 256;

impl Frame<'_> {
    /// `spelled` is the source of the nil value, and `parent` what its last field was read from.
    pub(super) fn missing_path(&self, spelled: Span, parent: &Value) -> MissingPath {
        let spelled = self.source(spelled).to_text().into_owned();
        let (Value::Map(parent), Some((written_prefix, key))) = (parent, spelled.rsplit_once('.')) else {
            return MissingPath { path: spelled, suggestion: None };
        };
        let prefix = path_to(parent, &self.context.variables[0]).unwrap_or_else(|| written_prefix.to_owned());
        // It is easy to forget that `with` and `range` move the dot.
        let dollar = self.context.variables[self.base].as_map().filter(|dollar| !dollar.is_same(parent));
        let suggestion = if written_prefix.is_empty() && dollar.is_some_and(|dollar| dollar.contains_key(key)) {
            Some(format!("$.{key}"))
        } else {
            nearest_key(parent, key).map(|near| format!("{prefix}.{near}"))
        };
        MissingPath { path: format!("{prefix}.{key}"), suggestion }
    }

    /// Adds to the error of a refused argument that `term` is not set, if it is a path through maps that ends in nil.
    #[cold]
    pub(super) fn blame_unset(&self, error: Error, term: &Term, dot: &Value) -> Error {
        let mut value = match &term.base {
            Base::Dot => dot.clone(),
            Base::Variable(Variable { slot: Some(slot), .. }) => {
                self.context.variables[self.base + *slot as usize].clone()
            }
            _ => return error,
        };
        let mut parent = Value::Missing;
        for key in self.tree.text(term.fields).split(|byte| *byte == b'.').skip(1) {
            // A name with a capital that is no key may be a method's.
            let found =
                value.as_map().and_then(|map| map.get(key).or(key[0].is_ascii_lowercase().then_some(Value::Nil)));
            let Some(found) = found else { return error };
            parent = std::mem::replace(&mut value, found);
        }
        match value {
            Value::Nil | Value::Missing => error.with_missing_path(self.missing_path(term.span, &parent)),
            _ => error,
        }
    }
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
