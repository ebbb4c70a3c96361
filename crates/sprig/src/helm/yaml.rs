use gotemplate::{Context, List, Map, Result, Str, Value};

use super::or_empty;

fn without_final_newline(mut text: String) -> String {
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    text
}

pub fn must_to_yaml(context: &mut Context, value: Value) -> Result<String> {
    goyaml::write_yaml(&value, context.budget()).map(without_final_newline)
}

pub fn to_yaml(context: &mut Context, value: Value) -> Result<String> {
    or_empty(must_to_yaml(context, value))
}

pub fn to_yaml_pretty(context: &mut Context, value: Value) -> Result<String> {
    or_empty(goyaml::write_pretty_yaml(&value, context.budget()).map(without_final_newline))
}

pub fn from_yaml(context: &mut Context, text: Str) -> Result<Map> {
    goyaml::functions::from_yaml(&text, context.budget())
}

pub fn from_yaml_array(context: &mut Context, text: Str) -> Result<List> {
    goyaml::functions::from_yaml_array(&text, context.budget())
}
