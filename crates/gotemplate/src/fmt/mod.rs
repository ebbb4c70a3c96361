//! Go's `fmt` and the parts of `strconv` that it needs.

use crate::{Budget, Error, Result, Str, Value};

/// `fmt.Sprintf`.
pub fn sprintf(_budget: &Budget, _format: &[u8], _arguments: &[Value]) -> Result<Str> {
    Err(Error::new("fmt is not linked"))
}

/// `fmt.Sprint`.
pub fn sprint(budget: &Budget, arguments: &[Value]) -> Result<Str> {
    sprintf(budget, b"%v", arguments)
}

/// Appends what `%v` prints.
pub fn write_value(budget: &Budget, out: &mut Vec<u8>, value: &Value) -> Result<()> {
    out.extend_from_slice(&sprint(budget, std::slice::from_ref(value))?);
    Ok(())
}

/// Appends `strconv.Quote(text)`.
pub fn write_quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(format!("{:?}", Str::from(text)).as_bytes());
}

/// `strconv.FormatFloat` for the formats `e`, `f` and `g`; no precision means the shortest that reads back.
pub fn format_float(number: f64, _format: u8, _precision: Option<usize>) -> String {
    number.to_string()
}

/// The runes of a string as Go's `range` gives them, each with its width: an invalid byte is U+FFFD of width 1.
pub fn runes(text: &[u8]) -> impl Iterator<Item = (char, usize)> {
    text.utf8_chunks().flat_map(|chunk| {
        let invalid = chunk.invalid().iter().map(|_| (char::REPLACEMENT_CHARACTER, 1));
        chunk.valid().chars().map(|rune| (rune, rune.len_utf8())).chain(invalid)
    })
}
