//! A values file at rest: compact, immutable and shared between threads.

use gotemplate::{Map, Str, Value};
use goyaml::{Content, Node};
use serde_json::Value as Json;

use crate::fields::FieldError;

/// A mapping, in key order.
#[derive(Default)]
pub(crate) struct Defaults(Box<[(Str, Frozen)]>);

enum Frozen {
    Null,
    Bool(bool),
    Number(f64),
    String(Str),
    List(Box<[Frozen]>),
    Map(Defaults),
}

impl Defaults {
    pub(crate) fn read(document: Node) -> Result<Self, FieldError> {
        match Frozen::of(document) {
            Frozen::Null => Ok(Self::default()),
            Frozen::Map(defaults) => Ok(defaults),
            _ => Err(FieldError::expected("a mapping of values", document)),
        }
    }

    /// A copy that a render may change, with only those keys, at any depth, that `keep` accepts.
    pub(crate) fn thaw(&self, keep: &impl Fn(&[u8]) -> bool) -> Map {
        self.0.iter().filter(|(key, _)| keep(key)).map(|(key, value)| (key.clone(), value.thaw(keep))).collect()
    }

    pub(crate) fn to_json(&self) -> serde_json::Map<String, Json> {
        self.0.iter().map(|(key, value)| (key.to_text().into_owned(), value.to_json())).collect()
    }
}

impl Frozen {
    fn of(node: Node) -> Self {
        match node.content() {
            Content::Null => Self::Null,
            Content::Bool(truth) => Self::Bool(truth),
            Content::Int(number) => Self::Number(number as f64),
            Content::Uint(number) => Self::Number(number as f64),
            Content::Float(number) => Self::Number(number),
            Content::String(text) => Self::String(text.into()),
            Content::Sequence(items) => Self::List(items.map(Self::of).collect()),
            Content::Mapping(mapping) => {
                let entries = mapping.entries().into_iter().map(|(key, node)| (key.as_bytes().into(), Self::of(node)));
                Self::Map(Defaults(entries.collect()))
            }
        }
    }

    fn thaw(&self, keep: &impl Fn(&[u8]) -> bool) -> Value {
        match self {
            Self::Null => Value::Nil,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(number) => Value::Float(*number),
            Self::String(text) => Value::Str(text.clone()),
            Self::List(items) => Value::List(items.iter().map(|item| item.thaw(keep)).collect()),
            Self::Map(map) => Value::Map(map.thaw(keep)),
        }
    }

    fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => Json::Bool(*truth),
            Self::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => (*number as i64).into(),
            Self::Number(number) => (*number).into(),
            Self::String(text) => text.to_text().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(map) => map.to_json().into(),
        }
    }
}
