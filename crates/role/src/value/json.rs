//! Settled values to and from JSON.

use std::fmt::Write;

use minijinja::value::ValueKind;
use serde_json::Value as Json;

use super::{Value, as_dict, as_list, dict, list, python, require_complete};
use crate::error::{Error, Result};
use crate::limits;

pub fn import(json: &Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::from(()),
        Json::Bool(flag) => Value::from(*flag),
        Json::Number(number) => number.as_i128().map_or_else(|| Value::from(number.as_f64()), integer),
        Json::String(text) => limits::allocate(text.len()).map(|()| Value::from(text))?,
        Json::Array(items) => list(items.iter().map(import).collect::<Result<Vec<_>>>()?)?,
        Json::Object(entries) => {
            dict(entries.iter().map(|(key, item)| Ok((key, import(item)?))).collect::<Result<Vec<_>>>()?)?
        }
    })
}

pub fn integer(number: i128) -> Value {
    i64::try_from(number).map_or(Value::from(number), Value::from)
}

pub fn export(value: &Value) -> Result<Json> {
    require_complete(value)?;
    limits::spend(1)?;
    if let Some(items) = as_list(value) {
        return items.iter().map(export).collect();
    }
    if let Some(entries) = as_dict(value) {
        return entries.iter().map(|(key, item)| Ok((key_text(key), export(item)?))).collect();
    }
    Ok(match value.kind() {
        ValueKind::None => Json::Null,
        ValueKind::Bool => Json::Bool(value.is_true()),
        ValueKind::Number => {
            let number = match python::as_float(value) {
                Some(number) => serde_json::Number::from_f64(number),
                None => i128::try_from(value.clone()).ok().and_then(serde_json::Number::from_i128),
            };
            Json::Number(number.ok_or_else(|| Error::invalid("a number is outside JSON's range"))?)
        }
        _ => Json::String(python::str(value)),
    })
}

fn key_text(key: &Value) -> String {
    match key.kind() {
        ValueKind::None => "null".into(),
        ValueKind::Bool => key.is_true().to_string(),
        _ => python::str(key),
    }
}

/// The options of Python's `json.dumps`.
pub struct Style {
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    pub item_separator: String,
    pub key_separator: String,
}

impl Style {
    pub fn write(&self, value: &Value) -> Result<String> {
        require_complete(value)?;
        let mut out = String::new();
        self.write_value(value, 0, &mut out)?;
        Ok(out)
    }

    fn write_value(&self, value: &Value, level: usize, out: &mut String) -> Result<()> {
        let (brackets, members): (_, Vec<_>) = if let Some(items) = as_list(value) {
            (['[', ']'], items.iter().map(|item| (None, item)).collect())
        } else if let Some(entries) = as_dict(value) {
            let mut members: Vec<_> = entries.iter().map(|(key, item)| (Some(key), item)).collect();
            if self.sort_keys {
                members.sort_by_key(|(key, _)| *key);
            }
            (['{', '}'], members)
        } else {
            match value.kind() {
                ValueKind::None | ValueKind::Bool | ValueKind::Number => out.push_str(&key_text(value)),
                _ => self.write_text(&python::str(value), out),
            }
            return Ok(());
        };
        out.push(brackets[0]);
        for (index, (key, item)) in members.iter().enumerate() {
            if index > 0 {
                out.push_str(&self.item_separator);
            }
            self.start_line(level + 1, out)?;
            if let Some(key) = key {
                self.write_text(&key_text(key), out);
                out.push_str(&self.key_separator);
            }
            self.write_value(item, level + 1, out)?;
        }
        if !members.is_empty() {
            self.start_line(level, out)?;
        }
        out.push(brackets[1]);
        Ok(())
    }

    fn start_line(&self, level: usize, out: &mut String) -> Result<()> {
        let width = self.indent.unwrap_or(0).saturating_mul(level);
        limits::check_size(out.len().saturating_add(width))?;
        if self.indent.is_some() {
            out.push('\n');
            out.push_str(&" ".repeat(width));
        }
        Ok(())
    }

    fn write_text(&self, text: &str, out: &mut String) {
        for character in Json::from(text).to_string().chars() {
            if character < '\x7f' || !self.ensure_ascii {
                out.push(character);
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
    }
}

/// Reads JSON text, and keeps the order of keys as Python does.
pub fn parse(text: &str) -> Result<Value> {
    limits::spend(text.len() / 4)?;
    let parsed: Value = serde_json::from_str(text)
        .map_err(|error| Error::invalid(format!("invalid JSON at line {} column {}", error.line(), error.column())))?;
    super::settle(&parsed)
}
