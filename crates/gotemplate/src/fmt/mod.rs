//! Go's `fmt` and the parts of `strconv` that it needs.

mod directive;
mod float;
mod number;
mod printer;
mod text;

pub use directive::sprintf;
pub use float::{float_steps, format_float};
pub(crate) use text::{describe_rune, first_rune};
pub use text::{is_printable, runes, write_quoted};

use crate::{Budget, Kind, Result, Str, Value};
use printer::Printer;

/// What an action prints for nil.
pub const NO_VALUE: &str = "<no value>";

/// The flags, width and precision of one directive.
#[derive(Clone, Copy, Default)]
struct Spec {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    /// `%+v`
    field_names: bool,
    /// `%#v`
    go_syntax: bool,
    width: usize,
    precision: Option<usize>,
}

impl Spec {
    fn pads_with_zeros(&self) -> bool {
        self.zero && !self.minus
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Spec { plus: true, .. } => "+",
            Spec { space: true, .. } => " ",
            _ => "",
        }
    }

    /// Appends `text`, filled to the width in runes.
    fn pad(&self, out: &mut Vec<u8>, text: &[u8]) {
        let fill = if self.width == 0 { 0 } else { self.width.saturating_sub(runes(text).count()) };
        if !self.minus {
            out.resize(out.len() + fill, if self.zero { b'0' } else { b' ' });
        }
        out.extend_from_slice(text);
        if self.minus {
            out.resize(out.len() + fill, b' ');
        }
    }

    fn pad_with_spaces(&self, out: &mut Vec<u8>, text: &[u8]) {
        Spec { zero: false, ..*self }.pad(out, text);
    }
}

/// `fmt.Sprint`: a space goes between two arguments of which neither is a string.
pub fn sprint(budget: &Budget, arguments: &[Value]) -> Result<Str> {
    if let [Value::Str(text)] = arguments {
        return Ok(text.clone());
    }
    let mut out = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        if position > 0 && argument.kind() != Kind::String && arguments[position - 1].kind() != Kind::String {
            out.push(b' ');
        }
        write_value(budget, &mut out, argument)?;
    }
    Ok(out.into())
}

/// `fmt.Sprintln`.
pub(crate) fn sprintln(budget: &Budget, arguments: &[Value]) -> Result<Str> {
    let mut out = Vec::new();
    for argument in arguments {
        write_value(budget, &mut out, argument)?;
        out.push(b' ');
    }
    out.pop();
    out.push(b'\n');
    Ok(out.into())
}

/// Appends what `%v` prints.
pub fn write_value(budget: &Budget, out: &mut Vec<u8>, value: &Value) -> Result<()> {
    Printer::new(budget, out, Spec::default()).argument(value, 'v')
}

/// Appends what an action prints: as `%v`, but with pointers followed.
pub(crate) fn write_result(budget: &Budget, out: &mut Vec<u8>, value: &Value) -> Result<()> {
    match value {
        Value::Missing | Value::Nil => write_value(budget, out, &NO_VALUE.into()),
        Value::Object(object) if object.kind() == Kind::Pointer && object.string()?.is_none() => {
            Printer::new(budget, out, Spec::default()).fields(&**object, 'v')
        }
        Value::Object(object) if let Some(text) = object.pointer_string()? => write_value(budget, out, &text.into()),
        _ => write_value(budget, out, value),
    }
}
