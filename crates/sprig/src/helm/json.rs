use gotemplate::{Context, List, Map, Result, Str, Value};
use goyaml::{Decoded, JsonStyle, read_json, write_json};

use super::or_empty;

pub fn must_to_json(context: &mut Context, value: Value) -> Result<String> {
    write_json(&value, JsonStyle::Compact, context.budget())
}

pub fn to_json(context: &mut Context, value: Value) -> Result<String> {
    or_empty(must_to_json(context, value))
}

pub fn must_to_pretty_json(context: &mut Context, value: Value) -> Result<String> {
    write_json(&value, JsonStyle::Pretty, context.budget())
}

pub fn to_pretty_json(context: &mut Context, value: Value) -> Result<String> {
    or_empty(must_to_pretty_json(context, value))
}

pub fn must_to_raw_json(context: &mut Context, value: Value) -> Result<String> {
    write_json(&value, JsonStyle::Raw, context.budget())
}

/// Unlike `fromJson`, which is Helm's, this one is Sprig's and reads a value of any type.
pub fn must_from_json(context: &mut Context, text: Str) -> Result<Value> {
    let Decoded { value, error } = read_json(&text, context.budget())?;
    error.map_or(Ok(value), |error| Err(error.into()))
}

pub fn from_json(context: &mut Context, text: Str) -> Result<Map> {
    goyaml::functions::from_json(&text, context.budget())
}

pub fn from_json_array(context: &mut Context, text: Str) -> Result<List> {
    goyaml::functions::from_json_array(&text, context.budget())
}
