//! Python's `str`, `repr` and type names, for settled values.

use minijinja::value::ValueKind;

use super::{Value, as_dict, as_list};

pub fn str(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => repr(value),
    }
}

pub fn repr(value: &Value) -> String {
    if let Some(items) = as_list(value) {
        format!("[{}]", items.iter().map(repr).collect::<Vec<_>>().join(", "))
    } else if let Some(entries) = as_dict(value) {
        let entries: Vec<_> = entries.iter().map(|(key, item)| format!("{}: {}", repr(key), repr(item))).collect();
        format!("{{{}}}", entries.join(", "))
    } else if let Some(number) = as_float(value) {
        float(number)
    } else if value.kind() == ValueKind::String {
        format!("{value:?}")
    } else {
        value.to_string()
    }
}

/// The number, if Python would hold it as a `float`.
pub fn as_float(value: &Value) -> Option<f64> {
    (value.is_number() && !value.is_integer()).then(|| f64::try_from(value.clone()).ok()).flatten()
}

pub fn float(number: f64) -> String {
    // Rust changes to an exponent at the same sizes as Python, but writes it without sign or padding.
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

pub fn type_name(value: &Value) -> &'static str {
    match value.kind() {
        ValueKind::Undefined => "UndefinedMarker",
        ValueKind::None => "NoneType",
        ValueKind::Bool => "bool",
        ValueKind::Number if value.is_integer() => "int",
        ValueKind::Number => "float",
        ValueKind::String => "str",
        ValueKind::Bytes => "bytes",
        ValueKind::Seq | ValueKind::Iterable => "list",
        ValueKind::Map => "dict",
        _ => "object",
    }
}

/// Reads what Ansible takes for a boolean.
pub fn boolean(value: &Value) -> Option<bool> {
    match str(value).trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "t" | "on" | "1" | "1.0" => Some(true),
        "false" | "no" | "n" | "f" | "off" | "0" | "0.0" => Some(false),
        _ => None,
    }
}
