//! Python's methods, and the hooks that [`super::prepare`] inserts.

use std::sync::Arc;

use minijinja::value::{Kwargs, Object, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, ErrorKind, State};
use minijinja_contrib::{globals, pycompat};

use super::arguments::Arguments;
use super::filters::text;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Dict, Value, python};

/// In place of `.name` and `[key]`: a member of something undefined is undefined, so `a.b.c | default(1)` works.
pub const MEMBER: &str = "__member";
/// After a list or dictionary literal and the value of a `set`: measures it and makes it changeable.
pub const OWN: &str = "__own";
/// As [`OWN`] for a namespace's member, which must be a copy lest the namespace contain itself.
pub const COPY: &str = "__copy";
/// In place of `%`, which also formats strings.
pub const MODULO: &str = "__modulo";
/// In place of `<` and its like, which the engine would answer for a string and a number.
pub const ORDER: &str = "__order";

type EngineResult = Result<Value, minijinja::Error>;

/// Answers any subscript with the member, so the subscript is free to name it for error messages.
#[derive(Debug)]
struct Member(Option<Value>);

impl Object for Member {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        self.0.clone().filter(|member| !member.is_undefined())
    }
}

pub fn register(engine: &mut Environment) {
    engine.add_function(MODULO, modulo);
    engine.add_function(ORDER, order);
    engine.add_function("joiner", globals::joiner);
    engine.add_function("cycler", |items: Rest<Value>| globals::cycler(items.0));
    engine.add_function("namespace", |members: Option<ValueOrKwargs>| -> EngineResult {
        let members = members.map_or_else(|| value::dict(Dict::new()), |given| value::settle(&given))?;
        let thawed =
            value::expect_dict(&members)?.iter().map(|(key, item)| (key.to_string(), value::thaw(item.clone())));
        minijinja::functions::namespace(Some(Value::from(Kwargs::from_iter(thawed)).into()))
    });
    engine.add_function("dict", |values: Rest<ValueOrKwargs>| {
        Arguments::call("dict", values, |arguments| {
            let mut entries = arguments.any("").map_or(Ok(Dict::new()), |source| entries_of(&source))?;
            entries.extend(arguments.options());
            value::dict(entries)
        })
    });
}

fn entries_of(source: &Value) -> Result<Dict> {
    let entry = |pair: &Value| match value::as_list(pair) {
        Some([key, item]) => Ok((key.clone(), item.clone())),
        _ => Err(value::wrong_type("a pair", pair)),
    };
    value::as_dict(source).cloned().map_or_else(|| value::iterate(source)?.iter().map(entry).collect(), Ok)
}

pub fn call(state: &mut State, receiver: &Value, method: &str, args: &[Value]) -> EngineResult {
    match (method, receiver.kind()) {
        (MEMBER, _) => Ok(Value::from_object(Member(args.first().and_then(|key| receiver.get_item(key).ok())))),
        // A draft, namespace, macro or module keeps its identity.
        (OWN, ValueKind::Map) if value::as_dict(receiver).or(receiver.downcast_object_ref()).is_none() => {
            Ok(receiver.clone())
        }
        (OWN | COPY, _) | ("copy", ValueKind::Map | ValueKind::Seq) => {
            limits::allocate(receiver.as_str().map_or(0, str::len))?;
            let settled = value::settle(receiver)?;
            Ok(if receiver.is_tuple() && method == OWN { receiver.clone() } else { value::thaw(settled) })
        }
        (_, ValueKind::String) => string_method(state, receiver, method, args),
        ("index", ValueKind::Seq | ValueKind::Iterable) => {
            let position = value::iterate(receiver)?.iter().position(|item| Some(item) == args.first());
            Ok(position.ok_or_else(|| Error::invalid("`index` found no such item"))?.into())
        }
        (_, ValueKind::Map | ValueKind::Seq) if value::CHANGING_METHODS.contains(&method) => {
            let message =
                format!("`{method}` can only change a variable itself, not an item within one: `set` a copy first");
            Err(Error::invalid(message).into())
        }
        _ => pycompat::unknown_method_callback(state, receiver, method, args),
    }
}

fn string_method(state: &mut State, receiver: &Value, method: &str, args: &[Value]) -> EngineResult {
    let subject = receiver.as_str().unwrap_or_default();
    let mut arguments = Arguments::new(args)?;
    let result = match method {
        "join" => text::join_items(&arguments.required("iterable")?, subject)?,
        "replace" => text::replace(receiver, &mut arguments)?,
        "index" => {
            let offset = subject.find(&arguments.text("sub")?);
            subject[..offset.ok_or_else(|| Error::invalid("`index` found no such text"))?].chars().count().into()
        }
        "split" => text::split(receiver, &mut arguments)?,
        "rsplit" => text::split_from_right(subject, &mut arguments)?,
        "removeprefix" => subject.strip_prefix(&arguments.text("prefix")?).unwrap_or(subject).into(),
        "removesuffix" => subject.strip_suffix(&arguments.text("suffix")?).unwrap_or(subject).into(),
        "partition" | "rpartition" => {
            let separator = arguments.text("sep")?;
            let parts =
                if method == "partition" { subject.split_once(&separator) } else { subject.rsplit_once(&separator) };
            value::list(match parts {
                Some((before, after)) => [before, &separator, after],
                None if method == "partition" => [subject, "", ""],
                None => ["", "", subject],
            })?
        }
        "zfill" => {
            let (sign, digits) = subject.split_at(usize::from(subject.starts_with(['-', '+'])));
            format!("{sign}{}{digits}", text::padding(subject, arguments.size("width")?, "0")?).into()
        }
        "ljust" | "rjust" => {
            let padding = text::padding(subject, arguments.size("width")?, &arguments.text_or("fillchar", " ")?)?;
            if method == "ljust" { format!("{subject}{padding}") } else { format!("{padding}{subject}") }.into()
        }
        _ => {
            limits::check_size(match method {
                "format" => formatted_size(subject, args)?,
                "splitlines" => subject.lines().count() * size_of::<Value>(),
                _ => 0,
            })?;
            return pycompat::unknown_method_callback(state, receiver, method, args);
        }
    };
    arguments.finish()?;
    Ok(result)
}

/// An upper bound on the size of `pattern.format(*args)`.
fn formatted_size(pattern: &str, args: &[Value]) -> Result<usize> {
    let largest =
        args.iter().try_fold(0, |largest, arg| value::settle(arg).map(|arg| value::size_of(&arg).max(largest)))?;
    let fields = pattern.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    Ok(fields.fold(0, |total: usize, field| {
        let widths = field.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        total.saturating_add(widths.fold(largest, usize::max))
    }))
}

fn order(left: &Value, right: &Value) -> EngineResult {
    let comparable = |operand: &Value| match operand.kind() {
        ValueKind::Bool => Ok(Value::from(i64::from(operand.is_true()))),
        _ => value::settle(operand).and_then(|settled| value::require_complete(&settled).map(|()| settled)),
    };
    if let Some(undefined) = [left, right].into_iter().find(|operand| operand.is_undefined()) {
        return Ok(undefined.clone());
    }
    let (left, right) = (comparable(left)?, comparable(right)?);
    if left.kind() != right.kind() || matches!(left.kind(), ValueKind::None | ValueKind::Map) {
        let (left, right) = (python::type_name(&left), python::type_name(&right));
        return Err(Error::invalid(format!("cannot compare {left} with {right}")).into());
    }
    limits::allocate(value::size_of(&left).min(value::size_of(&right)))?;
    Ok(Value::from(left.cmp(&right) as i8))
}

fn modulo(state: &mut State, left: &Value, right: &Value) -> EngineResult {
    if left.as_str().is_some() {
        let values = if right.is_tuple() { value::iterate(right)? } else { vec![right.clone()] };
        return state.apply_filter("format", &[vec![left.clone()], values].concat());
    }
    let number = |operand: &Value| f64::try_from(operand.clone()).map_err(|_| value::wrong_type("a number", operand));
    let (dividend, divisor) = (number(left)?, number(right)?);
    if divisor == 0.0 {
        return Err(minijinja::Error::new(ErrorKind::InvalidOperation, "modulo by zero"));
    }
    // The result has the divisor's sign.
    Ok(match (i128::try_from(left.clone()), i128::try_from(right.clone())) {
        (Ok(a), Ok(b)) if left.is_integer() && right.is_integer() => {
            let rest = a.wrapping_rem(b);
            value::json::integer(if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
        }
        _ => Value::from(dividend - divisor * (dividend / divisor).floor()),
    })
}
