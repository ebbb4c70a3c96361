//! Values as Python has them, over the template engine's type.
//!
//! Whatever outlives an expression is *settled*: its lists and dictionaries are immutable and know their size and
//! depth, so the limits are checked without walking them, and no later walk can run away.

mod draft;
pub mod json;
pub mod python;

use std::fmt;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, ValueKind};

pub use self::draft::{CHANGING_METHODS, thaw};
use crate::error::{Cause, Error, Result};
use crate::limits;
pub use minijinja::Value;

pub type Dict = IndexMap<Value, Value>;

/// The value of `omit`. It is unguessable, so that no data is taken for it.
pub static OMIT: LazyLock<String> = LazyLock::new(|| format!("__omit_place_holder__{:032x}", rand::random::<u128>()));

/// What an item costs beside its text.
const ITEM_SIZE: usize = 16;

#[derive(Debug, Clone)]
enum Items {
    List(Vec<Value>),
    Dict(Dict),
}

#[derive(Debug)]
struct Settled {
    items: Items,
    size: usize,
    depth: usize,
    /// No item at any depth is undefined.
    complete: bool,
}

impl Items {
    /// The items must be settled already.
    fn seal(self) -> Result<Value> {
        let (mut size, mut depth, mut complete, mut count) = (0, 1, true, 1);
        let mut measure = |item: &Value| {
            size += size_of(item);
            count += 1;
            complete &= is_complete(item);
            depth = depth.max(item.downcast_object_ref::<Settled>().map_or(0, |inner| inner.depth + 1));
        };
        match &self {
            Items::List(items) => items.iter().for_each(&mut measure),
            Items::Dict(entries) => entries.iter().flat_map(|(key, item)| [key, item]).for_each(&mut measure),
        }
        limits::check_size(size)?;
        limits::check_depth(depth)?;
        limits::spend(count + 3)?;
        Ok(Value::from_object(Settled { items: self, size, depth, complete }))
    }
}

impl Object for Settled {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.items {
            Items::List(_) => ObjectRepr::Seq,
            Items::Dict(_) => ObjectRepr::Map,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match &self.items {
            Items::List(items) => items.get(key.as_usize()?).cloned(),
            Items::Dict(entries) => entries.get(key).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.items {
            Items::List(items) => Enumerator::Seq(items.len()),
            Items::Dict(_) => self.mapped_rev_enumerator(|this| match &this.items {
                Items::Dict(entries) => Box::new(entries.keys().cloned()),
                Items::List(items) => Box::new(items.iter().cloned()),
            }),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&python::repr(&Value::from_dyn_object(self.clone())))
    }
}

/// A settled copy of `value`; the value itself where it is settled already.
pub fn settle(value: &Value) -> Result<Value> {
    settle_at(value, 0)
}

fn settle_at(value: &Value, depth: usize) -> Result<Value> {
    if let Some(current) = draft::current(value) {
        return Ok(current);
    }
    if value.downcast_object_ref::<Settled>().is_some() {
        return Ok(value.clone());
    }
    limits::check_depth(depth)?;
    let mut size = 0;
    let mut settle_item = |item: &Value| {
        let item = settle_at(item, depth + 1)?;
        size += size_of(&item);
        limits::check_size(size).map(|()| item)
    };
    let members = || value.try_iter().map_err(|_| wrong_type("a list or dictionary", value));
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            Items::List(members()?.map(|item| settle_item(&item)).collect::<Result<_>>()?).seal()
        }
        ValueKind::Map => {
            let entry = |key: Value| Ok((settle_item(&key)?, settle_item(&value.get_item(&key).unwrap_or_default())?));
            Items::Dict(members()?.map(entry).collect::<Result<_>>()?).seal()
        }
        // The engine's lazy filters report a failure as an item.
        ValueKind::Invalid => Err(Error::invalid("a filter failed on an item of a list")),
        _ => limits::check_size(size_of(value)).map(|()| value.clone()),
    }
}

pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Result<Value> {
    Items::List(items.into_iter().map(|item| settle(&item.into())).collect::<Result<_>>()?).seal()
}

pub fn dict<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Result<Value> {
    let entry = |(key, item): (K, Value)| Ok((settle(&key.into())?, settle(&item)?));
    Items::Dict(entries.into_iter().map(entry).collect::<Result<_>>()?).seal()
}

/// The items of a settled list.
pub fn as_list(value: &Value) -> Option<&[Value]> {
    match &value.downcast_object_ref::<Settled>()?.items {
        Items::List(items) => Some(items),
        Items::Dict(_) => None,
    }
}

/// The items of a settled list, or else the value itself.
pub fn one_or_many(value: &Value) -> &[Value] {
    as_list(value).unwrap_or(std::slice::from_ref(value))
}

/// The entries of a settled dictionary.
pub fn as_dict(value: &Value) -> Option<&Dict> {
    match &value.downcast_object_ref::<Settled>()?.items {
        Items::Dict(entries) => Some(entries),
        Items::List(_) => None,
    }
}

pub fn expect_dict(value: &Value) -> Result<&Dict> {
    as_dict(value).ok_or_else(|| wrong_type("a dictionary", value))
}

/// What Python's `for` would go through.
pub fn iterate(value: &Value) -> Result<Vec<Value>> {
    limits::spend(value.len().unwrap_or(0))?;
    match value.try_iter() {
        Ok(items) if !value.is_none() && !value.is_undefined() => Ok(items.collect()),
        _ => Err(wrong_type("a list", value)),
    }
}

/// Roughly the bytes that a settled value takes when written out.
pub fn size_of(value: &Value) -> usize {
    let own = value.downcast_object_ref::<Settled>().map(|settled| settled.size);
    ITEM_SIZE + own.or(value.as_bytes().map(<[u8]>::len)).unwrap_or(0)
}

pub fn is_complete(value: &Value) -> bool {
    !value.is_undefined() && value.downcast_object_ref::<Settled>().is_none_or(|settled| settled.complete)
}

pub fn require_complete(value: &Value) -> Result<()> {
    if is_complete(value) {
        Ok(())
    } else {
        Err(Cause::Undefined("a value or one of its items is undefined".into()).into())
    }
}

pub fn is_omit(value: &Value) -> bool {
    value.as_str() == Some(OMIT.as_str())
}

/// A settled value without the entries and items that are `omit`, at any depth.
pub fn without_omitted(value: &Value) -> Result<Value> {
    if let Some(items) = as_list(value) {
        Items::List(items.iter().filter(|item| !is_omit(item)).map(without_omitted).collect::<Result<_>>()?).seal()
    } else if let Some(entries) = as_dict(value) {
        let kept = entries.iter().filter(|(_, item)| !is_omit(item));
        Items::Dict(kept.map(|(key, item)| Ok((key.clone(), without_omitted(item)?))).collect::<Result<_>>()?).seal()
    } else {
        Ok(value.clone())
    }
}

pub fn wrong_type(expected: &str, value: &Value) -> Error {
    match require_complete(value) {
        Ok(()) => Error::invalid(format!("expected {expected}, found {}", python::type_name(value))),
        Err(undefined) => undefined,
    }
}
