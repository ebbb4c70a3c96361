//! What an unquoted scalar means: YAML 1.1, with Go's syntax for numbers.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Resolved {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    Uint(u64),
    Float(f64),
    Text,
}

#[inline]
pub(crate) fn resolve(text: &str) -> Resolved {
    match text.as_bytes().first() {
        None => Resolved::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Resolved::Text),
        _ if text.len() > 5 => Resolved::Text,
        _ => match text {
            "~" | "null" | "Null" | "NULL" => Resolved::Null,
            "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Resolved::Bool(true),
            "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                Resolved::Bool(false)
            }
            _ => Resolved::Text,
        },
    }
}

fn number(text: &str) -> Option<Resolved> {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Some(Resolved::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(Resolved::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => return Some(Resolved::Float(f64::NEG_INFINITY)),
        _ => {}
    }
    let mut bare = Cow::Borrowed(text);
    if text.bytes().any(|byte| byte == b'_') {
        if text.starts_with('.') && !underscores_part_digits(text) {
            return None;
        }
        bare = text.replace('_', "").into();
    }
    integer(&bare).or_else(|| bare.parse().ok().filter(|float: &f64| float.is_finite()).map(Resolved::Float))
}

fn underscores_part_digits(text: &str) -> bool {
    let digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| digit_at(at - 1) && digit_at(at + 1))
}

fn integer(text: &str) -> Option<Resolved> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // Go takes a sign after the prefix of a binary number only.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Resolved::Int);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    match text.as_bytes()[0] {
        b'-' => 0i64.checked_sub_unsigned(magnitude).map(Resolved::Int),
        b'+' => i64::try_from(magnitude).ok().map(Resolved::Int),
        _ => Some(i64::try_from(magnitude).map_or(Resolved::Uint(magnitude), Resolved::Int)),
    }
}

/// Whether Go reads this as a date, or a date and time. Those stay strings, but are quoted when written.
pub(crate) fn is_timestamp(text: &str) -> bool {
    timestamp(&mut Fields(text)).is_some()
}

fn timestamp(fields: &mut Fields) -> Option<()> {
    let year = fields.number("", 4..=4, 9999)?;
    let month = fields.number("-", 1..=2, 12)?;
    let days = match month {
        0 => return None,
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    fields.number("-", 1..=2, days).filter(|&day| day > 0)?;
    if fields.0.is_empty() {
        return Some(());
    }
    let zoned = !fields.0.starts_with(' ');
    fields.0 = if zoned { fields.0.strip_prefix(['T', 't'])? } else { fields.0.trim_start_matches(' ') };
    fields.number("", 1..=2, 23)?;
    fields.number(":", 1..=2, 59)?;
    fields.number(":", 1..=2, 59)?;
    if let [b'.' | b',', b'0'..=b'9', ..] = fields.0.as_bytes() {
        fields.0 = fields.0[1..].trim_start_matches(|c: char| c.is_ascii_digit());
    }
    if zoned {
        if fields.0 == "Z" {
            return Some(());
        }
        fields.0 = fields.0.strip_prefix(['+', '-'])?;
        fields.number("", 2..=2, 24)?;
        fields.number(":", 2..=2, 60)?;
    }
    fields.0.is_empty().then_some(())
}

struct Fields<'a>(&'a str);

impl Fields<'_> {
    fn number(&mut self, prefix: &str, widths: std::ops::RangeInclusive<usize>, max: u32) -> Option<u32> {
        let rest = self.0.strip_prefix(prefix)?;
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits.parse().ok().filter(|&number| widths.contains(&digits.len()) && number <= max)
    }
}

/// Whether this is a YAML 1.1 base-60 number such as `1:30`. Go reads those as strings, but quotes them when writing.
pub(crate) fn is_sexagesimal(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|c: char| c.is_ascii_digit())
            && digits(first)
            && digits(fraction)
            && rest.split(':').all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
    })
}
