//! Lists and dictionaries that a template changes in place, as in `{% set _ = ports.append(80) %}`.
//!
//! Only the top level changes, and what is put in is settled, so a value can never contain itself.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{ErrorKind, State};

use super::{Dict, Items, Settled, Value, expect_dict, iterate, settle};
use crate::error::{Error, Result};

#[derive(Debug)]
struct Draft(Mutex<Arc<Settled>>);

/// A changeable copy of a settled list or dictionary. Other values come back as they are.
pub fn thaw(value: Value) -> Value {
    match value.downcast_object::<Settled>() {
        Some(settled) => Value::from_object(Draft(Mutex::new(settled))),
        None => value,
    }
}

/// What a draft holds now.
pub(super) fn current(value: &Value) -> Option<Value> {
    value.downcast_object_ref::<Draft>().map(|draft| Value::from_dyn_object(draft.content().clone()))
}

impl Draft {
    fn content(&self) -> MutexGuard<'_, Arc<Settled>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, method: &str, args: &[Value]) -> Result<Value> {
        let args = args.iter().map(settle).collect::<Result<Vec<_>>>()?;
        let mut items = self.content().items.clone();
        let result = match &mut items {
            Items::List(items) => change_list(items, method, &args)?,
            Items::Dict(entries) => change_dict(entries, method, &args)?,
        };
        if let Some(changed) = items.seal()?.downcast_object() {
            *self.content() = changed;
        }
        Ok(result)
    }
}

fn change_list(items: &mut Vec<Value>, method: &str, args: &[Value]) -> Result<Value> {
    let length = items.len() as i64;
    let position = |index: &Value| {
        let index = index.as_i64().ok_or_else(|| misuse(method))?;
        Ok::<_, Error>(if index < 0 { index + length } else { index })
    };
    match (method, args) {
        ("append", [item]) => items.push(item.clone()),
        ("extend", [more]) => items.extend(iterate(more)?),
        ("insert", [index, item]) => items.insert(position(index)?.clamp(0, length) as usize, item.clone()),
        ("remove", [item]) => drop(items.remove(items.iter().position(|x| x == item).ok_or_else(|| absent(method))?)),
        ("pop", []) => return items.pop().ok_or_else(|| absent(method)),
        ("pop", [index]) => {
            let index = Some(position(index)?).filter(|index| (0..length).contains(index));
            return Ok(items.remove(index.ok_or_else(|| absent(method))? as usize));
        }
        ("sort", []) => items.sort(),
        ("reverse", []) => items.reverse(),
        ("clear", []) => items.clear(),
        _ => return Err(misuse(method)),
    }
    Ok(Value::from(()))
}

fn change_dict(entries: &mut Dict, method: &str, args: &[Value]) -> Result<Value> {
    match (method, args) {
        ("update", others) => {
            for other in others {
                entries.extend(expect_dict(other)?.clone());
            }
        }
        ("setdefault", [key, item]) => return Ok(entries.entry(key.clone()).or_insert(item.clone()).clone()),
        ("pop", [key]) => return entries.shift_remove(key).ok_or_else(|| absent(method)),
        ("pop", [key, fallback]) => return Ok(entries.shift_remove(key).unwrap_or(fallback.clone())),
        ("clear", []) => entries.clear(),
        _ => return Err(misuse(method)),
    }
    Ok(Value::from(()))
}

fn misuse(method: &str) -> Error {
    Error::invalid(format!("`{method}` does not take this value or these arguments"))
}

fn absent(method: &str) -> Error {
    Error::invalid(format!("`{method}` found no such item"))
}

/// The methods that change their list or dictionary.
pub const CHANGING_METHODS: [&str; 10] =
    ["append", "extend", "insert", "remove", "pop", "sort", "reverse", "clear", "update", "setdefault"];

impl Object for Draft {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.content().repr()
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.content().get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.content().enumerate()
    }

    fn call_method(self: &Arc<Self>, _: &mut State, method: &str, args: &[Value]) -> Result<Value, minijinja::Error> {
        if CHANGING_METHODS.contains(&method) {
            Ok(self.change(method, args)?)
        } else {
            Err(ErrorKind::UnknownMethod.into())
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.content().render(f)
    }
}
