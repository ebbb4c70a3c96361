//! The dynamic values that templates compute with, each of which knows its Go type.

mod entries;
mod frozen;
mod go_type;
mod json;
mod list;
mod map;
pub(crate) mod memory;
mod object;
mod string;

use std::any::Any;
use std::borrow::Cow;
use std::rc::Rc;

pub use entries::Entries;
pub use frozen::{Frozen, FrozenMap};
pub use go_type::{GoType, Kind};
pub use json::Numbers;
pub use list::List;
pub(crate) use map::CycleBreaker;
pub use map::Map;
pub use object::{JsonForm, Object};
pub use string::Str;

use crate::Result;

/// A Go value. Cloning is cheap: strings, lists, maps and objects are shared.
///
/// A value may be nested arbitrarily deep or contain itself, so whatever recurses into one must hold a
/// [`Budget::nest`](crate::Budget::nest) guard at each level.
#[derive(Clone, Default)]
pub enum Value {
    /// No value at all, as a pipeline yields for nil. Only the evaluator sees it: functions get [`Value::Nil`].
    Missing,
    /// A nil interface.
    #[default]
    Nil,
    Bool(bool),
    /// Go's `int`, which `i64::into` and `usize::into` give.
    Int(i64),
    Int64(i64),
    /// A byte of a string or of a `[]byte`.
    Uint8(u8),
    Uint64(u64),
    Float(f64),
    /// Real and imaginary part; only a literal such as `2i` makes one.
    Complex(f64, f64),
    Str(Str),
    List(List),
    Map(Map),
    Object(Rc<dyn Object>),
}

impl Value {
    pub fn object(object: impl Object) -> Value {
        Value::Object(Rc::new(object))
    }

    /// Whether this is the untyped nil. Nil lists and maps have a type, and are not.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil | Value::Missing)
    }

    pub fn as_str(&self) -> Option<&Str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    /// The number of any integer type.
    pub(crate) fn as_integer(&self) -> Option<i128> {
        match *self {
            Value::Int(number) | Value::Int64(number) => Some(number.into()),
            Value::Uint8(number) => Some(number.into()),
            Value::Uint64(number) => Some(number.into()),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Value::List(list) = self { Some(list) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        let Value::Object(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    /// The value as reflection sees it: an object's [`Object::underlying`] value where it has one, else itself.
    pub fn plain(&self) -> Result<Cow<'_, Value>> {
        Ok(match self {
            Value::Object(object) => object.underlying()?.map_or(Cow::Borrowed(self), Cow::Owned),
            _ => Cow::Borrowed(self),
        })
    }

    /// What `%T` prints.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Missing | Value::Nil => "<nil>",
            Value::List(list) => list.go_type().name,
            Value::Map(map) => map.go_type().name,
            Value::Object(object) => object.type_name(),
            scalar => scalar.kind().name(),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Value::Missing | Value::Nil => Kind::Invalid,
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::Int64(_) => Kind::Int64,
            Value::Uint8(_) => Kind::Uint8,
            Value::Uint64(_) => Kind::Uint64,
            Value::Float(_) => Kind::Float64,
            Value::Complex(..) => Kind::Complex128,
            Value::Str(_) => Kind::String,
            Value::List(_) => Kind::Slice,
            Value::Map(_) => Kind::Map,
            Value::Object(object) => object.kind(),
        }
    }

    /// Truth as `if` decides it. Fails only when a lazy object does.
    #[inline]
    pub fn is_true(&self) -> Result<bool> {
        Ok(match self {
            Value::Missing | Value::Nil => false,
            Value::Bool(truth) => *truth,
            Value::Int(number) | Value::Int64(number) => *number != 0,
            Value::Uint8(number) => *number != 0,
            Value::Uint64(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Value::Str(text) => !text.is_empty(),
            Value::List(list) => !list.is_empty(),
            Value::Map(map) => !map.is_empty(),
            Value::Object(object) => object.underlying()?.map_or(Ok(true), |value| value.is_true())?,
        })
    }

    /// A pipeline's result has no interface around it, so its nil is no value at all.
    #[inline]
    pub(crate) fn or_missing(self) -> Value {
        if let Value::Nil = self { Value::Missing } else { self }
    }

    fn is_container(&self) -> bool {
        matches!(self, Value::List(_) | Value::Map(_) | Value::Object(_))
    }
}

/// Shows scalars whole and containers by type alone, since they may contain themselves.
impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.type_name())?;
        match self {
            Value::Bool(truth) => write!(out, "({truth})"),
            Value::Int(number) | Value::Int64(number) => write!(out, "({number})"),
            Value::Uint8(number) => write!(out, "({number})"),
            Value::Uint64(number) => write!(out, "({number})"),
            Value::Float(number) => write!(out, "({number})"),
            Value::Str(text) => write!(out, "({text:?})"),
            _ => Ok(()),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $convert:expr),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Value {
                $convert(source)
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    i64 => Value::Int,
    usize => |count| Value::Int(count as i64),
    u64 => Value::Uint64,
    f64 => Value::Float,
    Str => Value::Str,
    &str => |text| Value::Str(Str::from(text)),
    String => |text| Value::Str(Str::from(text)),
    &[u8] => |text| Value::Str(Str::from(text)),
    Vec<u8> => |text| Value::Str(Str::from(text)),
    List => Value::List,
    Vec<Value> => |items| Value::List(List::new(items)),
    Map => Value::Map,
}

/// `None` is nil.
impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Value {
        source.map_or(Value::Nil, Into::into)
    }
}
