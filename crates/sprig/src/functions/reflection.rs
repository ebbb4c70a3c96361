//! Comparing and copying values whole.

use gotemplate::{Budget, Context, List, Map, Object, Result, Str, Value};

use super::semver;

pub fn type_is_like(name: Str, value: Value) -> bool {
    name == value.type_name() || value.type_name().strip_prefix('*').is_some_and(|pointee| name == pointee)
}

pub fn deep_equal(context: &mut Context, left: Value, right: Value) -> Result<bool> {
    equal(context.budget(), &left, &right)
}

/// Values of different Go types are never equal: not 1 and 1.0, nor a nil list and an empty one.
pub fn equal(budget: &Budget, left: &Value, right: &Value) -> Result<bool> {
    let _nesting = budget.nest()?;
    Ok(match (left, right) {
        (Value::Str(a), Value::Str(b)) => a.len() == b.len() && budget.scan(a.len()).map(|()| a == b)?,
        _ if left.type_name() != right.type_name() => false,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a), Value::Int(b)) | (Value::Int64(a), Value::Int64(b)) => a == b,
        (Value::Uint8(a), Value::Uint8(b)) => a == b,
        (Value::Uint64(a), Value::Uint64(b)) => a == b,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Complex(a, i), Value::Complex(b, j)) => (a, i) == (b, j),
        (Value::List(a), Value::List(b)) => {
            (a.is_nil(), a.len()) == (b.is_nil(), b.len()) && all_equal(budget, a.iter().zip(b.iter()))?
        }
        (Value::Map(a), Value::Map(b)) => {
            let (ours, theirs) = (a.borrow(), b.borrow());
            budget.step(key_steps(a))?;
            a.is_same(b)
                || a.is_nil() == b.is_nil()
                    && ours.keys().eq(theirs.keys())
                    && all_equal(budget, ours.values().zip(theirs.values()))?
        }
        (Value::Object(a), Value::Object(b)) => {
            budget.step(a.steps() + b.steps())?;
            semver::original(left) == semver::original(right)
                && all_equal(budget, contents(&**a)?.iter().zip(&contents(&**b)?))?
        }
        _ => left.is_nil() && right.is_nil(),
    })
}

/// What comparing each key of the map once costs.
fn key_steps(map: &Map) -> usize {
    map.borrow().keys().map(|key| 2 + key.len() / 64).sum()
}

fn all_equal<'a>(budget: &Budget, pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<bool> {
    for (left, right) in pairs {
        if !equal(budget, left, right)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// All that can be seen of an object.
fn contents(object: &dyn Object) -> Result<Vec<Value>> {
    let fields = object.field_names().iter().map(|name| object.field(name).map(Value::from));
    fields.chain([object.underlying().map(Value::from), object.string().map(Value::from)]).collect()
}

pub fn deep_copy(context: &mut Context, value: Value) -> Result<Value> {
    if value.is_nil() { Err("cannot copy nil".into()) } else { copy(context.budget(), &value) }
}

/// Only maps can change, so whatever cannot hold one is shared.
fn copy(budget: &Budget, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::List(list) if !list.is_empty() => {
            let _nesting = budget.nest()?;
            budget.step(list.len())?;
            budget.reserve_items(list.len())?;
            List::typed(list.go_type(), list.iter().map(|item| copy(budget, item)).collect::<Result<_>>()?).into()
        }
        Value::Map(map) if !map.is_nil() => {
            let _nesting = budget.nest()?;
            if let Some(copy) = map.copy_if_unused() {
                return Ok(copy.into());
            }
            budget.step(key_steps(map))?;
            let entries = map.borrow();
            let copies = entries.iter().map(|(key, value)| Ok((key.clone(), copy(budget, value)?)));
            copies.collect::<Result<Map>>()?.with_type(map.go_type()).into()
        }
        _ => value.clone(),
    })
}
