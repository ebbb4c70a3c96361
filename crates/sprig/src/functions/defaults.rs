//! Choosing by emptiness. What is empty is what `if` takes for false.

use gotemplate::{Rest, Result, Value};

pub fn default(fallback: Value, given: Rest<Value>) -> Result<Value> {
    Ok(match given.0.into_iter().next() {
        Some(value) if value.is_true()? => value,
        _ => fallback,
    })
}

pub fn empty(value: Value) -> Result<bool> {
    Ok(!value.is_true()?)
}

fn first_with_truth(values: Rest<Value>, truth: bool) -> Result<Option<Value>> {
    for value in values.0 {
        if value.is_true()? == truth {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

pub fn coalesce(values: Rest<Value>) -> Result<Option<Value>> {
    first_with_truth(values, true)
}

pub fn any(values: Rest<Value>) -> Result<bool> {
    Ok(first_with_truth(values, true)?.is_some())
}

pub fn all(values: Rest<Value>) -> Result<bool> {
    Ok(first_with_truth(values, false)?.is_none())
}
