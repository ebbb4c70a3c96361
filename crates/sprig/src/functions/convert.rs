//! Conversions between types. They never fail for a wrong type: what is no number counts as 0.

use std::num::IntErrorKind;

use gotemplate::{Budget, Context, GoType, Int64, List, Result, Str, Value, fmt};

use super::time_objects::Calendar;
use crate::go::number;

/// A longer string is no number, so that reading one takes constant time.
pub const MAX_NUMBER_LENGTH: usize = 1024;

/// A string or `[]byte` as it is, and anything else as `%v` prints it.
pub fn text(budget: &Budget, value: &Value) -> Result<Str> {
    if let Value::Str(text) = value {
        return Ok(text.clone());
    }
    if let Value::Object(object) = value
        && let Some(bytes) = object.bytes()
    {
        return Ok(bytes);
    }
    match value.as_list().and_then(List::to_bytes) {
        Some(bytes) => Ok(bytes.into()),
        None => fmt::sprint(budget, std::slice::from_ref(value)),
    }
}

/// The text of each item of a list, or of a single value, leaving out nil.
pub fn texts(budget: &Budget, value: &Value) -> Result<Vec<Str>> {
    let plain = value.plain()?;
    let items = plain.as_list().map_or(std::slice::from_ref(value), |list| list);
    budget.step(items.len())?;
    budget.reserve_items(items.len())?;
    items.iter().filter(|item| !item.is_nil()).map(|item| text(budget, item)).collect()
}

pub fn to_string(context: &mut Context, value: Value) -> Result<Str> {
    text(context.budget(), &value)
}

/// A `[]string` is not copied.
pub fn to_strings(context: &mut Context, value: Value) -> Result<List> {
    match value {
        Value::List(list) if list.go_type() == GoType::STRINGS => Ok(list),
        other => texts(context.budget(), &other).map(List::strings),
    }
}

pub fn integer(value: &Value) -> i64 {
    match value {
        Value::Bool(truth) => i64::from(*truth),
        Value::Int(number) | Value::Int64(number) => *number,
        Value::Uint8(number) => i64::from(*number),
        Value::Uint64(number) => *number as i64,
        Value::Float(number) => number::truncate(*number),
        Value::Str(text) if text.len() <= MAX_NUMBER_LENGTH => {
            number::parse_int(without_zero_fraction(&text.to_text())).unwrap_or(0)
        }
        other => other.downcast::<Calendar>().map_or(0, Calendar::number),
    }
}

/// `1.00` is an integer, though `1.5` and `1.` are not.
fn without_zero_fraction(text: &str) -> &str {
    let split = text.trim_end_matches('.').rsplit_once('.');
    split.filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0')).map_or(text, |(whole, _)| whole)
}

pub fn float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Uint64(number) => *number as f64,
        Value::Str(text) if text.len() <= MAX_NUMBER_LENGTH => number::parse_float(&text.to_text()).unwrap_or(0.0),
        other => integer(other) as f64,
    }
}

/// A decimal integer; the nearest one that fits if it is too large, and 0 if it is none.
pub fn atoi(text: Str) -> i64 {
    text.to_text().parse::<i64>().unwrap_or_else(|error| match error.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

pub fn from_octal(context: &mut Context, value: Value) -> Result<Int64> {
    let text = fmt::sprint(context.budget(), &[value])?;
    Ok(Int64(str::from_utf8(&text).ok().and_then(|text| i64::from_str_radix(text, 8).ok()).unwrap_or(0)))
}
