//! Conversion from and to `serde_json`.

use serde_json::Value as Json;

use super::{JsonForm, Map, Value};
use crate::{Budget, Error, Result};

/// Which Go type a JSON number gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// Always `float64`, as in a values file.
    Float,
    /// `int64` for integers that fit, as in a Kubernetes object.
    Int64,
}

impl Map {
    pub fn from_json(members: &serde_json::Map<String, Json>, numbers: Numbers) -> Map {
        members.iter().map(|(key, member)| (key.as_str(), Value::from_json(member, numbers))).collect()
    }
}

impl Value {
    pub fn from_json(json: &Json, numbers: Numbers) -> Value {
        match json {
            Json::Null => Value::Nil,
            Json::Bool(truth) => Value::Bool(*truth),
            Json::Number(number) => match number.as_i64() {
                Some(integer) if numbers == Numbers::Int64 => Value::Int64(integer),
                _ => number.as_f64().into(),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Value::List(items.iter().map(|item| Value::from_json(item, numbers)).collect()),
            Json::Object(members) => Value::Map(Map::from_json(members, numbers)),
        }
    }

    /// Whole floats become integers, as they do when Go writes JSON. Fails on NaN, infinities and complex numbers.
    pub fn to_json(&self, budget: &Budget) -> Result<Json> {
        let _nesting = budget.nest()?;
        budget.allocate(2 * size_of::<Json>())?;
        let member = |key: &str, value: &Value| {
            budget.allocate(key.len() + 4 * size_of::<Json>())?;
            Ok((key.to_owned(), value.to_json(budget)?))
        };
        Ok(match self {
            Value::Missing | Value::Nil => Json::Null,
            Value::Bool(truth) => Json::Bool(*truth),
            Value::Int(number) | Value::Int64(number) => Json::from(*number),
            Value::Uint8(number) => Json::from(*number),
            Value::Uint64(number) => Json::from(*number),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
                Json::from(*number as i64)
            }
            Value::Float(number) if number.is_finite() => Json::from(*number),
            Value::Float(number) => return Err(Error::new(format!("json: unsupported value: {number}"))),
            Value::Complex(..) => return Err(Error::new("json: unsupported type: complex128")),
            Value::Str(text) => {
                budget.allocate(text.len())?;
                Json::from(text.to_text())
            }
            Value::List(list) if list.is_nil() => Json::Null,
            Value::List(list) => list.iter().map(|item| item.to_json(budget)).collect::<Result<_>>()?,
            Value::Map(map) if map.is_nil() => Json::Null,
            Value::Map(map) => {
                map.borrow().iter().map(|(key, value)| member(&key.to_text(), value)).collect::<Result<_>>()?
            }
            Value::Object(object) => match object.json()? {
                JsonForm::Value(value) => value.to_json(budget)?,
                JsonForm::Fields(fields) => {
                    fields.iter().map(|(key, value)| member(key, value)).collect::<Result<_>>()?
                }
            },
        })
    }
}
