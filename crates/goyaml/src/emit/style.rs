//! Which quotes a string gets.

use super::Dialect;
use crate::resolve::{Resolved, is_sexagesimal, is_timestamp, resolve};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Single,
    Double,
    Literal,
}

pub(super) fn choose(text: &str, dialect: Dialect) -> Style {
    // Nearly every string is one line of ASCII, for which the costlier questions need not be asked.
    let simple = text.bytes().fold(true, |simple, byte| simple & matches!(byte, b' '..=b'~'));
    if !simple {
        let multiline = text.contains('\n');
        let tab_allowed = multiline && dialect == Dialect::V3;
        let space_by = |(at, found): (usize, &str)| {
            text[..at].ends_with(' ') || (!multiline && text[at + found.len()..].starts_with(' '))
        };
        if text.contains(|c| !(is_printable(c) || (tab_allowed && c == '\t')))
            || text.match_indices(is_break).any(space_by)
        {
            return Style::Double;
        }
        if multiline {
            return if text.ends_with(' ') { Style::Double } else { Style::Literal };
        }
        if text.contains(is_break) {
            return Style::Single;
        }
    }
    if reads_as_other_type(text) || (dialect == Dialect::V3 && is_octal_with_inner_sign(text)) {
        Style::Double
    } else if reads_as_syntax(text.as_bytes()) {
        Style::Single
    } else {
        Style::Plain
    }
}

/// Whether a key can do without `?`.
pub(super) fn fits_before_colon(key: &str) -> bool {
    key.len() <= 128 && !key.contains(is_break)
}

pub(super) fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Go escapes tabs, and everything beyond the basic plane.
pub(super) fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn reads_as_other_type(text: &str) -> bool {
    resolve(text) != Resolved::Text
        || (matches!(text.as_bytes(), [b'0'..=b'9' | b'+' | b'-', ..]) && (is_timestamp(text) || is_sexagesimal(text)))
}

/// Such as `0o-7`, which only go-yaml v3 takes for a number.
fn is_octal_with_inner_sign(text: &str) -> bool {
    text.starts_with('0')
        && text.replace('_', "").strip_prefix("0o").is_some_and(|signed| i64::from_str_radix(signed, 8).is_ok())
}

fn reads_as_syntax(text: &[u8]) -> bool {
    match text {
        [b' ', ..] | [.., b' ' | b':'] | [b'-' | b'?'] | [b'-' | b'?', b' ', ..] => true,
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [
            b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@'
            | b'`',
            ..,
        ] => true,
        _ => text.windows(2).any(|pair| matches!(pair, b": " | b" #")),
    }
}
