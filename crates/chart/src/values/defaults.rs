//! A values file, read once for all renders.

use gotemplate::{Frozen, FrozenMap, Map, Value};
use goyaml::{Content, Node};
use serde_json::Value as Json;

use crate::fields::FieldError;

#[derive(Default)]
pub(crate) struct Defaults(FrozenMap);

impl Defaults {
    pub(crate) fn read(document: Node) -> Result<Self, FieldError> {
        match freeze(document) {
            Frozen::Null => Ok(Self::default()),
            Frozen::Map(map) => Ok(Self(map)),
            _ => Err(FieldError::expected("a mapping of values", document)),
        }
    }

    /// A copy that a render may change.
    pub(crate) fn thaw(&self) -> Map {
        self.0.thaw()
    }

    /// The same with only those keys, at any depth of maps, that `keep` accepts.
    pub(crate) fn thaw_only(&self, keep: &impl Fn(&[u8]) -> bool) -> Map {
        thaw_only(&self.0, keep)
    }

    pub(crate) fn to_json(&self) -> serde_json::Map<String, Json> {
        members(&self.0)
    }
}

fn freeze(node: Node) -> Frozen {
    match node.content() {
        Content::Null => Frozen::Null,
        Content::Bool(truth) => Frozen::Bool(truth),
        Content::Int(number) => Frozen::Number(number as f64),
        Content::Uint(number) => Frozen::Number(number as f64),
        Content::Float(number) => Frozen::Number(number),
        Content::String(text) => Frozen::String(text.into()),
        Content::Sequence(items) => Frozen::List(items.map(freeze).collect()),
        Content::Mapping(mapping) => {
            let entries = mapping.entries().into_iter().map(|(key, node)| (key.as_bytes().into(), freeze(node)));
            Frozen::Map(FrozenMap::new(entries.collect()))
        }
    }
}

fn thaw_only(map: &FrozenMap, keep: &impl Fn(&[u8]) -> bool) -> Map {
    let thaw = |value: &Frozen| match value {
        Frozen::Map(inner) => Value::Map(thaw_only(inner, keep)),
        other => other.thaw(),
    };
    map.entries().iter().filter(|(key, _)| keep(key)).map(|(key, value)| (key.clone(), thaw(value))).collect()
}

fn members(map: &FrozenMap) -> serde_json::Map<String, Json> {
    map.entries().iter().map(|(key, value)| (key.to_text().into_owned(), to_json(value))).collect()
}

fn to_json(value: &Frozen) -> Json {
    match value {
        Frozen::Null => Json::Null,
        Frozen::Bool(truth) => Json::Bool(*truth),
        Frozen::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => (*number as i64).into(),
        Frozen::Number(number) => (*number).into(),
        Frozen::String(text) => text.to_text().into(),
        Frozen::List(items) => items.iter().map(to_json).collect(),
        Frozen::Map(map) => members(map).into(),
    }
}
