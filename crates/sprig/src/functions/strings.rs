//! Cutting, joining and searching strings. Lengths and positions count bytes.

use bstr::ByteSlice;
use gotemplate::{Budget, Context, GoType, List, Map, Rest, Result, Str, Value, fmt};

use super::convert;
use crate::go::unicode::{rune_slices, runes};

pub fn trim(context: &mut Context, text: Str) -> Result<Str> {
    let kept = text.trim_with(char::is_whitespace);
    context.budget().step((text.len() - kept.len()) / 4)?;
    Ok(kept.into())
}

pub fn trim_all(context: &mut Context, cutset: Str, text: Str) -> Result<Str> {
    context.budget().step(cutset.len() + text.len() / 8)?;
    let mut cut: Vec<char> = runes(&cutset).collect();
    cut.sort_unstable();
    Ok(text.trim_with(|c| cut.binary_search(&c).is_ok()).into())
}

pub fn trim_prefix(prefix: Str, text: Str) -> Str {
    text.strip_prefix(&*prefix).map_or_else(|| text.clone(), Str::from)
}

pub fn trim_suffix(suffix: Str, text: Str) -> Str {
    text.strip_suffix(&*suffix).map_or_else(|| text.clone(), Str::from)
}

/// A search studies what it looks for before it reads the text.
fn charge_search(budget: &Budget, wanted: &[u8], text: &[u8]) -> Result<()> {
    budget.step(wanted.len() / 4 + text.len() / 32)
}

pub fn contains(context: &mut Context, part: Str, text: Str) -> Result<bool> {
    charge_search(context.budget(), &part, &text)?;
    Ok(text.contains_str(part))
}

/// The first `count` bytes, or the last ones if it is negative.
pub fn trunc(count: i64, text: Str) -> Str {
    match count.unsigned_abs() as usize {
        length if length >= text.len() => text,
        length if count < 0 => text[text.len() - length..].into(),
        length => text[..length].into(),
    }
}

pub fn substr(start: i64, end: i64, text: Str) -> Result<Str> {
    let length = text.len() as i64;
    let end = if start >= 0 && !(0..=length).contains(&end) { length } else { end };
    let part = text.get(start.max(0) as usize..end as usize);
    Ok(part.ok_or_else(|| format!("slice bounds out of range [{start}:{end}] with length {length}"))?.into())
}

fn count(number: i64) -> Result<usize> {
    Ok(usize::try_from(number).map_err(|_| "negative repeat count")?)
}

pub fn repeat(context: &mut Context, times: i64, text: Str) -> Result<Vec<u8>> {
    context.budget().reserve(text.len().saturating_mul(count(times)?))?;
    Ok(text.repeat(count(times)?))
}

pub fn indent(context: &mut Context, spaces: i64, text: Str) -> Result<Vec<u8>> {
    indented(context.budget(), b"", count(spaces)?, &text)
}

pub fn nindent(context: &mut Context, spaces: i64, text: Str) -> Result<Vec<u8>> {
    indented(context.budget(), b"\n", count(spaces)?, &text)
}

fn indented(budget: &Budget, start: &[u8], spaces: usize, text: &[u8]) -> Result<Vec<u8>> {
    let lines = 1 + memchr::memchr_iter(b'\n', text).count();
    let size = spaces.saturating_mul(lines).saturating_add(start.len() + text.len());
    budget.step(lines / 3)?;
    budget.reserve(size)?;
    let mut out = Vec::with_capacity(size);
    out.extend_from_slice(start);
    let mut line_start = 0;
    for line_end in memchr::memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]) {
        out.resize(out.len() + spaces, b' ');
        out.extend_from_slice(&text[line_start..line_end]);
        line_start = line_end;
    }
    Ok(out)
}

/// An empty `old` is found around every character.
pub fn replace(context: &mut Context, old: Str, new: Str, text: Str) -> Result<Vec<u8>> {
    charge_search(context.budget(), &old, &text)?;
    if old.is_empty() {
        let edge = [&b""[..]];
        return joined(context.budget(), &new, edge.into_iter().chain(rune_slices(&text)).chain(edge));
    }
    joined(context.budget(), &new, text.split_str(&old))
}

fn joined(budget: &Budget, separator: &[u8], parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (position, part) in parts.into_iter().enumerate() {
        let separator = if position == 0 { &[] } else { separator };
        budget.step(1)?;
        budget.reserve(out.len() + separator.len() + part.as_ref().len())?;
        out.extend_from_slice(separator);
        out.extend_from_slice(part.as_ref());
    }
    Ok(out)
}

pub fn join(context: &mut Context, separator: Str, list: Value) -> Result<Vec<u8>> {
    joined(context.budget(), &separator, convert::texts(context.budget(), &list)?)
}

/// Writes each value that is not nil, with a space between them.
fn spaced(budget: &Budget, values: &[Value], write: impl Fn(&mut Vec<u8>, &Value) -> Result<()>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for value in values.iter().filter(|value| !value.is_nil()) {
        write(&mut out, value)?;
        out.push(b' ');
        budget.reserve(out.len())?;
    }
    out.pop();
    Ok(out)
}

pub fn quote(context: &mut Context, values: Rest<Value>) -> Result<Vec<u8>> {
    let budget = context.budget();
    spaced(budget, &values, |out, value| {
        let text = convert::text(budget, value)?;
        let escaped =
            goyaml::cost::count(&text, |byte| !(b' '..=b'~').contains(&byte) | (byte == b'"') | (byte == b'\\'));
        budget.step(1 + text.len() / 16 + escaped / 2)?;
        // A byte grows to `\xNN` at most.
        budget.reserve(out.len() + 4 * text.len())?;
        fmt::write_quoted(out, &text);
        Ok(())
    })
}

pub fn squote(context: &mut Context, values: Rest<Value>) -> Result<Vec<u8>> {
    spaced(context.budget(), &values, |out, value| {
        out.push(b'\'');
        fmt::write_value(context.budget(), out, value)?;
        out.push(b'\'');
        Ok(())
    })
}

pub fn cat(context: &mut Context, values: Rest<Value>) -> Result<Vec<u8>> {
    spaced(context.budget(), &values, |out, value| fmt::write_value(context.budget(), out, value))
}

/// At most `limit` pieces, or all if it is negative. An empty separator splits into characters.
fn pieces(budget: &Budget, separator: &[u8], limit: i64, text: &[u8]) -> Result<Vec<Value>> {
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    charge_search(budget, separator, text)?;
    let mut pieces = Vec::new();
    let mut push = |piece: &[u8]| {
        pieces.push(Value::from(piece));
        budget.step(1)?;
        budget.reserve_items(pieces.len())
    };
    if !separator.is_empty() {
        text.splitn_str(limit, separator).try_for_each(push)?;
    } else if limit > 0 {
        let mut rest = text;
        for character in rune_slices(text).take(limit - 1) {
            push(character)?;
            rest = &rest[character.len()..];
        }
        if !rest.is_empty() {
            push(rest)?;
        }
    }
    Ok(pieces)
}

pub fn split_list(context: &mut Context, separator: Str, text: Str) -> Result<List> {
    Ok(List::typed(GoType::STRINGS, pieces(context.budget(), &separator, -1, &text)?))
}

pub fn split(context: &mut Context, separator: Str, text: Str) -> Result<Map> {
    splitn(context, separator, -1, text)
}

/// The pieces under the keys `_0`, `_1` and so on.
pub fn splitn(context: &mut Context, separator: Str, limit: i64, text: Str) -> Result<Map> {
    let numbered = Map::new().with_type(GoType::STRING_MAP);
    for (position, piece) in pieces(context.budget(), &separator, limit, &text)?.into_iter().enumerate() {
        context.budget().step(8)?;
        numbered.insert(format!("_{position}"), piece);
    }
    Ok(numbered)
}
