//! `len`, `index` and `slice`.

use crate::{Error, List, Result, Value};

pub fn length(item: &Value) -> Result<Value> {
    match &*item.plain()? {
        Value::Str(text) => Ok(text.len().into()),
        Value::List(list) => Ok(list.len().into()),
        Value::Map(map) => Ok(map.len().into()),
        Value::Nil => Err(Error::new("len of nil pointer")),
        _ => Err(Error::new(format_args!("len of type {}", item.type_name()))),
    }
}

pub fn index(item: &Value, keys: &[Value]) -> Result<Value> {
    if item.is_nil() {
        return Err(Error::new("index of untyped nil"));
    }
    keys.iter().try_fold(item.clone(), |item, key| match (&*item.plain()?, key) {
        (Value::Map(map), Value::Str(key)) => Ok(map.get(key).unwrap_or_else(|| map.go_type().element.zero())),
        (Value::Map(_), Value::Nil) => Err(Error::new("value is nil; should be of type string")),
        (Value::Map(_), _) => Err(Error::new(format_args!("value has type {}; should be string", key.type_name()))),
        (Value::List(list), _) => Ok(list[position(key, list.len())?].clone()),
        (Value::Str(text), _) => Ok(Value::Uint8(text[position(key, text.len())?])),
        (Value::Nil, _) => Err(Error::new("index of nil pointer")),
        _ => Err(Error::new(format_args!("can't index item of type {}", item.type_name()))),
    })
}

pub fn slice(item: &Value, bounds: &[Value]) -> Result<Value> {
    let range = |length: usize| {
        let mut positions = [0, length, length];
        for (slot, bound) in positions.iter_mut().zip(bounds) {
            *slot = position(bound, length + 1)?;
        }
        match positions.windows(2).find(|pair| pair[0] > pair[1]) {
            Some(pair) => Err(Error::new(format_args!("invalid slice index: {} > {}", pair[0], pair[1]))),
            None => Ok(positions[0]..positions[1]),
        }
    };
    match &*item.plain()? {
        Value::Nil => Err(Error::new("slice of untyped nil")),
        _ if bounds.len() > 3 => Err(Error::new(format_args!("too many slice indexes: {}", bounds.len()))),
        Value::Str(_) if bounds.len() == 3 => Err(Error::new("cannot 3-index slice a string")),
        Value::Str(text) => Ok(text[range(text.len())?].into()),
        Value::List(list) => Ok(List::typed(list.go_type(), list[range(list.len())?].to_vec()).into()),
        _ => Err(Error::new(format_args!("can't slice item of type {}", item.type_name()))),
    }
}

/// An integer below `limit`.
fn position(key: &Value, limit: usize) -> Result<usize> {
    let Some(number) = key.plain()?.as_integer() else {
        let what = if key.is_nil() { "nil".to_owned() } else { format!("type {}", key.type_name()) };
        return Err(Error::new(format_args!("cannot index slice/array with {what}")));
    };
    let position = usize::try_from(number).ok().filter(|position| *position < limit);
    position.ok_or_else(|| Error::new(format_args!("index out of range: {number}")))
}
