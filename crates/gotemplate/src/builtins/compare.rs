//! `eq`, `lt` and their relatives: integers of all types compare with each other, but as a rule not with floats.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::{Context, Error, Kind, Result, Value, fmt};

pub fn equals_any(context: &Context, left: &Value, candidates: &[Value]) -> Result<bool> {
    if candidates.is_empty() {
        return Err(Error::new("missing argument for comparison"));
    }
    for right in candidates {
        if equals(context, left, right)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn equals(context: &Context, left: &Value, right: &Value) -> Result<bool> {
    match (&*left.plain()?, &*right.plain()?) {
        (Value::Str(left), Value::Str(right)) => Ok(left == right),
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        (Value::Complex(a, b), Value::Complex(c, d)) => Ok((a, b) == (c, d)),
        (Value::Nil, other) | (other, Value::Nil) => Ok(is_nil(other)),
        (a, b) if is_scalar(a) || is_scalar(b) => match order(context, a, b) {
            Some(order) => Ok(order == Some(Ordering::Equal)),
            None => Err(incompatible(left, right)),
        },
        (a, b) if a.kind() != b.kind() => {
            Err(Error::new(format_args!("non-comparable types {} and {}", left.type_name(), right.type_name())))
        }
        (a, b) if is_nil(a) || is_nil(b) => Ok(is_nil(a) == is_nil(b)),
        (Value::Object(a), Value::Object(b)) if a.kind() == Kind::Pointer => Ok(Rc::ptr_eq(a, b)),
        (Value::Object(_), Value::Object(_)) => {
            let shown = |value: &Value| fmt::sprintf(context.budget(), b"%T %[1]v", std::slice::from_ref(value));
            Ok(shown(left)? == shown(right)?)
        }
        _ => Err(Error::new(format_args!("non-comparable type {}", right.type_name()))),
    }
}

pub fn is_less(context: &Context, left: &Value, right: &Value) -> Result<bool> {
    Ok(checked_order(context, left, right)? == Some(Ordering::Less))
}

pub fn is_at_most(context: &Context, left: &Value, right: &Value) -> Result<bool> {
    Ok(checked_order(context, left, right)?.is_some_and(Ordering::is_le))
}

fn checked_order(context: &Context, left: &Value, right: &Value) -> Result<Option<Ordering>> {
    let (a, b) = (left.plain()?, right.plain()?);
    order(context, &a, &b).ok_or_else(|| match is_scalar(&a) && is_scalar(&b) && a.kind() != b.kind() {
        true => incompatible(left, right),
        false => Error::new("invalid type for comparison"),
    })
}

/// `None` if the types have no common order, and `Some(None)` for NaN.
fn order(context: &Context, left: &Value, right: &Value) -> Option<Option<Ordering>> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => Some(left.partial_cmp(right)),
        (Value::Float(left), Value::Float(right)) => Some(left.partial_cmp(right)),
        (Value::Int64(left), Value::Float(right)) if context.mixes_numbers => Some((*left as f64).partial_cmp(right)),
        (Value::Float(left), Value::Int64(right)) if context.mixes_numbers => Some(left.partial_cmp(&(*right as f64))),
        _ => Some(left.as_integer()?.partial_cmp(&right.as_integer()?)),
    }
}

fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::Nil | Value::List(_) | Value::Map(_) | Value::Object(_))
}

fn is_nil(value: &Value) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        other => other.is_nil(),
    }
}

fn incompatible(left: &Value, right: &Value) -> Error {
    Error::new(format_args!("incompatible types for comparison: {} and {}", left.type_name(), right.type_name()))
}
