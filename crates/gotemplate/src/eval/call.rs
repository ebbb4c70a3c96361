//! Calls functions and methods, converting their arguments as Go does.

use super::Frame;
use crate::function::wrong_type;
use crate::syntax::tree::{Base, Callee, Number, Span, Term};
use crate::{Error, Function, Kind, Result, Type, Value};

/// Calls with up to this many arguments allocate nothing for them.
const INLINE_ARGUMENTS: usize = 4;

/// The arguments of a command: those written, then the result of the stage before, with that stage's first term.
pub(super) struct Call<'a> {
    pub span: Span,
    pub arguments: &'a [Term],
    pub piped: Option<(Value, &'a Term)>,
}

impl Call<'_> {
    pub fn bare(span: Span) -> Call<'static> {
        Call { span, arguments: &[], piped: None }
    }

    pub fn has_arguments(&self) -> bool {
        self.count() > 0
    }

    fn count(&self) -> usize {
        self.arguments.len() + usize::from(self.piped.is_some())
    }
}

impl Frame<'_> {
    pub(super) fn call(&mut self, callee: &Callee, name: Span, call: Call, dot: &Value) -> Result<Value> {
        match callee {
            Callee::Function(function) => self.invoke(function, name, None, call, dot),
            Callee::ShortCircuit(decisive) => self.short_circuit(*decisive, name, call, dot),
        }
    }

    fn short_circuit(&mut self, decisive: bool, name: Span, call: Call, dot: &Value) -> Result<Value> {
        self.check_count(name, 1, true, call.count())?;
        let mut value = Value::Missing;
        for term in call.arguments {
            value = self.argument(term, Type::Any, dot)?;
            if self.at(term.span, value.is_true())? == decisive {
                return Ok(value);
            }
        }
        Ok(call.piped.map_or(value, |(piped, _)| piped))
    }

    #[inline]
    fn check_count(&self, name: Span, wanted: usize, is_variadic: bool, given: usize) -> Result<()> {
        if given == wanted || (is_variadic && given > wanted) {
            return Ok(());
        }
        let bound = if is_variadic { "at least " } else { "" };
        self.fail(
            name,
            format_args!("wrong number of args for {}: want {bound}{wanted} got {given}", self.source(name)),
        )
    }

    pub(super) fn invoke(
        &mut self,
        function: &Function,
        name: Span,
        receiver: Option<Value>,
        call: Call,
        dot: &Value,
    ) -> Result<Value> {
        let first = usize::from(receiver.is_some());
        let fixed = function.parameters.len().saturating_sub(first + usize::from(function.is_variadic));
        self.check_count(name, fixed, function.is_variadic, call.count())?;

        let count = first + call.count();
        let mut inline = [const { Value::Nil }; INLINE_ARGUMENTS];
        let mut spilled = Vec::new();
        let values = if count <= INLINE_ARGUMENTS {
            &mut inline[..count]
        } else {
            // Deep recursion may hold many of these at once.
            self.at(call.span, self.context.budget.reserve_per_level(count * size_of::<Value>()))?;
            spilled.resize(count, Value::Nil);
            &mut spilled[..]
        };
        let type_at = |position: usize| function.parameters[position.min(function.parameters.len() - 1)];
        if let Some(receiver) = receiver {
            values[0] = receiver;
        }
        for (position, term) in (first..).zip(call.arguments) {
            values[position] = self.argument(term, type_at(position), dot)?;
        }
        if let Some((piped, term)) = call.piped {
            let converted = self.at(call.span, convert(piped, type_at(count - 1)));
            values[count - 1] = converted.map_err(|error| self.blame_unset(error, term, dot))?;
        }

        // A method has also been looked up and boxed.
        self.at(call.span, self.context.budget.step(function.cost.steps(values) + 4 * first))?;
        // The check afterwards finds a limit that the function passed without asking, or whose error it swallowed.
        (function.body)(self.context, values)
            .and_then(|value| self.context.budget.reserve(0).map(|()| value))
            .map_err(|error| self.locate(call.span, error.calling(self.tree.text(name))))
    }

    fn argument(&mut self, term: &Term, wanted: Type, dot: &Value) -> Result<Value> {
        match &term.base {
            Base::Nil if wanted.can_be_nil() => Ok(wanted.zero()),
            Base::Nil => self.fail(term.span, format_args!("cannot assign nil to {}", wanted.name())),
            Base::String(text) if matches!(wanted, Type::Any | Type::String) => Ok(Value::Str(text.clone())),
            Base::Bool(_) | Base::String(_) | Base::Number(_) if wanted != Type::Any => self.constant(term, wanted),
            _ => {
                let value = self.term(term, Call::bare(term.span), dot)?;
                self.at(term.span, convert(value, wanted)).map_err(|error| self.blame_unset(error, term, dot))
            }
        }
    }

    /// A literal takes the parameter's type if it can.
    fn constant(&self, term: &Term, wanted: Type) -> Result<Value> {
        let number = if let Base::Number(number) = &term.base { number } else { &Number::default() };
        let (value, expected) = match wanted {
            Type::Bool => (if let Base::Bool(truth) = term.base { Some(Value::Bool(truth)) } else { None }, "bool"),
            Type::Int => (number.int.map(Value::Int), "integer"),
            Type::Int64 => (number.int.map(Value::Int64), "integer"),
            Type::Uint8 => (number.unsigned.map(|number| Value::Uint8(number as u8)), "unsigned integer"),
            Type::Uint32 => (number.unsigned.map(Value::Uint64), "unsigned integer"),
            Type::Float => (number.float.map(Value::Float), "float"),
            _ => (None, wanted.name()),
        };
        value.map_or_else(
            || self.fail(term.span, format_args!("expected {expected}; found {}", self.source(term.span))),
            Ok,
        )
    }
}

/// Checks that a computed value is assignable to a parameter; Go converts nothing but a missing value.
#[inline]
fn convert(value: Value, wanted: Type) -> Result<Value> {
    match (&value, wanted) {
        (Value::Missing, _) if wanted.can_be_nil() => Ok(wanted.zero()),
        _ if wanted.accepts(&value) => Ok(value),
        _ => convert_unlike(&value, wanted),
    }
}

#[cold]
fn convert_unlike(value: &Value, wanted: Type) -> Result<Value> {
    match value {
        Value::Missing => Err(Error::new(format_args!("invalid value; expected {}", wanted.name()))),
        Value::Nil => Err(wrong_type(wanted.name(), Type::Any.name())),
        Value::Object(object) if matches!(object.kind(), Kind::Slice | Kind::Map) => {
            let plain = object.underlying()?.filter(|plain| wanted.accepts(plain));
            plain.ok_or_else(|| wrong_type(wanted.name(), value.type_name()))
        }
        _ => Err(wrong_type(wanted.name(), value.type_name())),
    }
}

impl Type {
    fn can_be_nil(self) -> bool {
        matches!(self, Type::Any | Type::List | Type::Strings | Type::Bytes | Type::Map)
    }

    #[inline]
    fn accepts(self, value: &Value) -> bool {
        match (self, value) {
            (Type::Any, _)
            | (Type::String, Value::Str(_))
            | (Type::Bool, Value::Bool(_))
            | (Type::Int, Value::Int(_))
            | (Type::Int64, Value::Int64(_))
            | (Type::Uint8, Value::Uint8(_))
            | (Type::Float, Value::Float(_)) => true,
            (Type::Map, Value::Map(map)) => map.go_type().element == Type::Any,
            (Type::List, Value::List(list)) => list.go_type().element == Type::Any,
            (Type::Strings, Value::List(list)) => list.go_type().element == Type::String,
            (Type::Bytes, Value::List(list)) => list.go_type().element == Type::Uint8,
            _ => false,
        }
    }
}
