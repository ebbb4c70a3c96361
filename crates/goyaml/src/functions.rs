//! Helm's template functions that read text. They report bad text inside their result: a map holds the message under
//! `Error`, and a list holds only the message. They fail only when the budget runs out.

use gotemplate::{Budget, GoType, List, Map, Result, Value};

use crate::json::read_valid_json;
use crate::{Content, Decoded, Document, Error, cost};

/// `fromYaml`
pub fn from_yaml(text: &[u8], budget: &Budget) -> Result<Map> {
    let read = parse(text, budget)?.and_then(|document| {
        Ok(document.root().as_values()?.map_or_else(|| Ok(Map::new()), |root| root.to_map(budget)))
    });
    read.unwrap_or_else(|error| Ok(Map::from_iter([("Error", error.helm_text())])))
}

/// `fromYamlArray`
pub fn from_yaml_array(text: &[u8], budget: &Budget) -> Result<List> {
    let read = parse(text, budget)?.and_then(|document| match document.root().content() {
        Content::Null => Ok(Ok(List::default())),
        Content::Sequence(items) => Ok(items.map(|item| item.to_value(budget)).collect()),
        _ => Err(document.root().mismatch("the document", "a list", "value of type []interface {}")),
    });
    read.unwrap_or_else(|error| Ok(List::new(vec![error.helm_text().into()])))
}

/// `fromJson`
pub fn from_json(text: &[u8], budget: &Budget) -> Result<Map> {
    let (map, error) = match read_valid_json(text, budget)? {
        Ok(Decoded { value: Value::Map(map), error }) => (map, error),
        Ok(Decoded { value: Value::Nil, error: None }) => (Map::nil(GoType::MAP), None),
        Ok(other) => (Map::new(), Some(mismatch(&other.value, GoType::MAP))),
        Err(error) => (Map::new(), Some(error)),
    };
    if let Some(error) = error {
        map.insert("Error", error);
    }
    Ok(map)
}

/// `fromJsonArray`
pub fn from_json_array(text: &[u8], budget: &Budget) -> Result<List> {
    Ok(match read_valid_json(text, budget)? {
        Ok(Decoded { value: Value::List(list), error }) => error.map_or(list, |error| List::new(vec![error.into()])),
        Ok(Decoded { value: Value::Nil, error: None }) => List::nil(GoType::LIST),
        Ok(other) => List::new(vec![mismatch(&other.value, GoType::LIST).into()]),
        Err(error) => List::new(vec![error.into()]),
    })
}

fn parse<'a>(text: &'a [u8], budget: &Budget) -> Result<Result<Document<'a>, Error>> {
    let slow_bytes = cost::count(text, |byte| (byte == b'\n') | (byte == b'\'') | (byte == b'\\') | !byte.is_ascii());
    budget.step(8 + text.len() / 7 + slow_bytes + cost::long_number_steps(text))?;
    let mut size = 0;
    let document = Document::parse_measured(text, &mut size);
    // Bad text may have been read to its end without its nodes being counted.
    budget.step(2 * size + if document.is_err() { text.len() / 2 } else { 0 })?;
    Ok(document)
}

fn mismatch(value: &Value, target: &GoType) -> String {
    let found = match value {
        Value::Bool(_) => "bool",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
        _ => "number",
    };
    format!("json: cannot unmarshal {found} into Go value of type {}", target.name)
}
