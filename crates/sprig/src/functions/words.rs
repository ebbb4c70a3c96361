//! Shortening and wrapping text.
//!
//! These read a string byte by byte, so that `initials` and `nospace` take UTF-8 for Latin-1, as they do in Helm.

use bstr::ByteSlice;
use gotemplate::{Budget, Context, Result, Str};

const ELLIPSIS: &[u8] = b"...";

fn is_space(byte: &u8) -> bool {
    char::from(*byte).is_whitespace()
}

pub fn nospace(text: Str) -> Str {
    if !text.iter().any(is_space) {
        return text;
    }
    text.iter().filter(|byte| !is_space(byte)).map(|&byte| char::from(byte)).collect::<String>().into()
}

pub fn initials(text: Str) -> String {
    text.split(is_space).filter_map(<[u8]>::first).map(|&byte| char::from(byte)).collect()
}

pub fn abbrev(width: i64, text: Str) -> Str {
    abbrev_both(0, width, text)
}

/// At most `width` bytes that show the text from `offset` on, with dots for what is left out on either side.
pub fn abbrev_both(offset: i64, width: i64, text: Str) -> Str {
    let narrowest = if offset > 0 { 7 } else { 4 };
    if width < narrowest || text.len() as i64 <= width {
        return text;
    }
    let room = width as usize - ELLIPSIS.len();
    let last_start = text.len() - room;
    match (offset.max(0) as usize).min(last_start) {
        ..=4 => [&text[..room], ELLIPSIS].concat(),
        start if start == last_start => [ELLIPSIS, &text[start..]].concat(),
        start => [ELLIPSIS, &text[start..start + room - ELLIPSIS.len()], ELLIPSIS].concat(),
    }
    .into()
}

pub fn wrap(context: &mut Context, width: i64, text: Str) -> Result<Vec<u8>> {
    wrapped(context.budget(), width, b"\n", false, &text)
}

/// Unlike `wrap`, this also breaks words that are longer than a line.
pub fn wrap_with(context: &mut Context, width: i64, newline: Str, text: Str) -> Result<Vec<u8>> {
    wrapped(context.budget(), width, if newline.is_empty() { b"\n" } else { &newline }, true, &text)
}

fn wrapped(budget: &Budget, width: i64, newline: &[u8], break_words: bool, mut rest: &[u8]) -> Result<Vec<u8>> {
    let width = width.max(1) as usize;
    budget.step(rest.len() / 8)?;
    let mut out = Vec::new();
    while rest.len() > width {
        if let Some(after) = rest.strip_prefix(b" ") {
            rest = after;
            continue;
        }
        let space = rest[..=width].rfind_byte(b' ').or_else(|| if break_words { None } else { rest.find_byte(b' ') });
        let (line, after) = match space {
            Some(space) => (&rest[..space], &rest[space + 1..]),
            None if break_words => rest.split_at(width),
            None => break,
        };
        budget.step(1)?;
        budget.reserve(out.len() + line.len() + newline.len())?;
        out.extend_from_slice(line);
        out.extend_from_slice(newline);
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(out)
}
