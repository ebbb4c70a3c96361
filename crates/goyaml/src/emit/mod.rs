//! Writing values as YAML.

mod layout;
mod order;
mod scalar;
mod style;

use std::borrow::Cow;
use std::convert::Infallible;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gotemplate::{Budget, Error, JsonForm, Object, Result, Value};
use serde_json::Value as Json;

use self::layout::{Place, Writer};
use crate::input::is_forbidden;
use crate::text::lossy;
use crate::{cost, float};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// go-yaml v2 behind `sigs.k8s.io/yaml`: folds long lines, and writes dashes in the column of their parent's keys.
    V2,
    /// go-yaml v3 with an indent of two: never folds, and indents every list.
    V3,
}

/// As `sigs.k8s.io/yaml`'s `Marshal` writes it, with a final newline. Strings that Go would garble or refuse are escaped.
pub fn from_json(value: &Json) -> String {
    let mut writer = Writer { quotes_merge_key: true, ..Writer::new(Dialect::V2) };
    let Ok(()) = json(&mut writer, value, Place::Root);
    writer.finish()
}

fn json(writer: &mut Writer, value: &Json, place: Place) -> Result<(), Infallible> {
    match value {
        Json::Number(number) if number.is_f64() => {
            writer.word(&through_json(number.as_f64().unwrap_or_default()), place)
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => writer.word(&value.to_string(), place),
        Json::String(text) => writer.string(text, place),
        Json::Array(items) => writer.sequence(items, place, json)?,
        Json::Object(members) => {
            let entries = members.iter().map(|(key, value)| (key.into(), value)).collect();
            writer.mapping(&order::sorted(entries, Dialect::V2), place, json)?;
        }
    }
    Ok(())
}

/// `toYaml`, before it drops the final newline. Fails where Go does, and when the budget runs out.
pub fn write_yaml(value: &Value, budget: &Budget) -> Result<String> {
    Walk { dialect: Dialect::V2, budget }.document(value)
}

/// `toYamlPretty`, before it drops the final newline. Fails where Go does, and when the budget runs out.
pub fn write_pretty_yaml(value: &Value, budget: &Budget) -> Result<String> {
    Walk { dialect: Dialect::V3, budget }.document(value)
}

/// `sigs.k8s.io/yaml` writes a value as JSON and reads that as YAML before it writes YAML, so [`Dialect::V2`] shows the
/// marks of that detour. [`Dialect::V3`] sees the Go value itself.
struct Walk<'a> {
    dialect: Dialect,
    budget: &'a Budget,
}

impl Walk<'_> {
    fn document(&self, value: &Value) -> Result<String> {
        let mut writer = Writer::new(self.dialect);
        let written = self.value(&mut writer, value, Place::Root);
        // Text that never becomes a value is not charged for otherwise.
        written.or_else(|error| self.budget.scan(writer.len()).and(Err(error)))?;
        Ok(writer.finish())
    }

    fn value(&self, writer: &mut Writer, value: &Value, place: Place) -> Result<()> {
        let _nesting = self.budget.nest()?;
        self.budget.step(cost::writing_steps(value))?;
        let detour = self.dialect == Dialect::V2;
        match value {
            Value::Missing | Value::Nil => writer.word("null", place),
            Value::Bool(truth) => writer.word(if *truth { "true" } else { "false" }, place),
            Value::Int(number) | Value::Int64(number) => writer.word(&number.to_string(), place),
            Value::Uint8(number) => writer.word(&number.to_string(), place),
            Value::Uint64(number) => writer.word(&number.to_string(), place),
            Value::Float(number) if !detour => writer.word(&float::yaml(number), place),
            Value::Float(number) if number.is_finite() => writer.word(&through_json(*number), place),
            Value::Float(number) => return Err(Error::new(float::unsupported(*number))),
            Value::Complex(..) => return Err(Error::new("json: unsupported type: complex128")),
            Value::Str(text) => self.string(writer, text, place)?,
            Value::List(list) if detour && list.is_nil() => writer.word("null", place),
            Value::List(list) => match list.to_bytes() {
                Some(bytes) if detour => writer.string(&STANDARD.encode(bytes), place),
                _ => writer.sequence(list, place, |writer, item, place| self.value(writer, item, place))?,
            },
            Value::Map(map) if detour && map.is_nil() => writer.word("null", place),
            Value::Map(map) => {
                self.map(writer, map.borrow().iter().map(|(key, value)| (key.as_bytes(), value)), place)?
            }
            Value::Object(object) => match object.json()? {
                JsonForm::Value(value) if detour => self.value(writer, &value, place)?,
                JsonForm::Fields(fields) if detour => {
                    self.map(writer, fields.iter().map(|(key, value)| (key.as_bytes(), value)), place)?;
                }
                JsonForm::Value(value) => self.named_type(writer, &**object, value, place)?,
                JsonForm::Fields(_) => self.structure(writer, &**object, place)?,
            },
        }
        self.budget.check_output(writer.len())
    }

    fn string(&self, writer: &mut Writer, text: &[u8], place: Place) -> Result<()> {
        self.budget.step(string_steps(text))?;
        // Every line of the string is indented, which can make it far longer.
        let lines =
            if text.len() > 1024 { memchr::memchr2_iter(b'\n', b' ', text).count().min(text.len() / 2) } else { 0 };
        self.budget.reserve(text.len() + lines * place.indent())?;
        match self.dialect {
            Dialect::V2 => writer.string(&reread(text)?, place),
            Dialect::V3 => match str::from_utf8(text) {
                Ok(text) => writer.string(text, place),
                Err(_) => writer.binary(&STANDARD.encode(text), place),
            },
        }
        Ok(())
    }

    fn map<'v>(
        &self,
        writer: &mut Writer,
        entries: impl Iterator<Item = (&'v [u8], &'v Value)>,
        place: Place,
    ) -> Result<()> {
        let key = |key| if self.dialect == Dialect::V2 { reread_key(key) } else { Ok(lossy(key)) };
        let mut key_steps = 0;
        let entries = entries.map(|(name, value)| {
            key_steps += 3 + name.len() / 5;
            self.budget.step(1 + string_steps(name))?;
            Ok((key(name)?, value))
        });
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        // Sorting compares each key about this often.
        self.budget.step(key_steps * entries.len().max(1).ilog2() as usize / 4)?;
        let entries = order::sorted(entries, self.dialect);
        writer.mapping(&entries, place, |writer, value, place| self.value(writer, value, place))
    }

    fn named_type(&self, writer: &mut Writer, object: &dyn Object, json: Value, place: Place) -> Result<()> {
        match (object.type_name(), json) {
            ("time.Time", Value::Str(time)) => writer.word(&time.to_text(), place),
            ("time.Duration", _) => self.value(writer, &object.string()?.into(), place)?,
            (_, json) => self.value(writer, &object.underlying()?.unwrap_or(json), place)?,
        }
        Ok(())
    }

    /// go-yaml v3 ignores JSON's field names, and keeps the order of declaration.
    fn structure(&self, writer: &mut Writer, object: &dyn Object, place: Place) -> Result<()> {
        let fields: Vec<_> = object.field_names().iter().map(|&name| (name.to_lowercase().into(), name)).collect();
        writer.mapping(&fields, place, |writer, name, place| self.value(writer, &object.field(name)?.into(), place))
    }
}

/// Choosing a style tries the string as a number, and goes slowly over all but printable ASCII.
fn string_steps(text: &[u8]) -> usize {
    let unusual = match text {
        // A leading byte order mark gets every character escaped.
        [0xef, 0xbb, 0xbf, ..] => text.len(),
        _ => cost::count(text, |byte| !(b' '..=b'~').contains(&byte) | (byte == b'\'')),
    };
    let as_number = match text {
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => 4 + text.len() / 4 + cost::long_number_steps(text),
        _ => 0,
    };
    1 + text.len() / 5 + unusual + as_number
}

/// A finite float after the detour, which makes integers of the whole ones that fit 64 bits.
fn through_json(number: f64) -> String {
    let integer = float::whole(number).filter(|whole| (i64::MIN.into()..=u64::MAX.into()).contains(whole));
    integer.map_or_else(|| float::yaml(number), |integer| integer.to_string())
}

/// A string after the detour. JSON leaves some characters unescaped that YAML refuses, or takes for a line break.
fn reread(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = lossy(bytes);
    if bytes.iter().fold(true, |usual, &byte| usual & (byte < 0x7f)) {
        return Ok(text);
    }
    if text.contains(|c| c >= ' ' && is_forbidden(c)) {
        return Err(Error::new("yaml: control characters are not allowed"));
    }
    let mut lines = text.split('\u{85}');
    let mut folded = lines.next().unwrap_or_default().to_owned();
    let mut lines = lines.peekable();
    let mut breaks = 0;
    while let Some(line) = lines.next() {
        let line = line.trim_start_matches(' ');
        breaks += 1;
        if !line.is_empty() || lines.peek().is_none() {
            folded.truncate(folded.trim_end_matches(' ').len());
            folded.push_str(&if breaks == 1 { " ".to_owned() } else { "\n".repeat(breaks - 1) });
            folded.push_str(line);
            breaks = 0;
        }
    }
    Ok(folded.into())
}

/// A key after the detour, in which it must fit one line of 1024 characters, quotes included.
fn reread_key(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let key = reread(bytes)?;
    let has_break = matches!(key, Cow::Owned(_)) && lossy(bytes).contains('\u{85}');
    if has_break || (key.len() > 1022 && key.chars().count() > 1022) {
        return Err(Error::new("yaml: did not find expected ',' or '}'"));
    }
    Ok(key)
}
