//! The values of Go's string, character and number literals.

use super::tree::Number;
use crate::Str;
use crate::fmt::first_rune;

/// The value of a `"..."` or a raw literal, given with its quotes.
pub fn string(literal: &[u8]) -> Option<Str> {
    let mut rest = &literal[1..literal.len() - 1];
    if literal[0] == b'`' {
        return Some(rest.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<u8>>().into());
    }
    if rest.is_ascii() && memchr::memchr(b'\\', rest).is_none() {
        return Some(rest.into());
    }
    let mut text = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        match unit(&mut rest, b'"')? {
            Unit::Byte(byte) => text.push(byte),
            Unit::Rune(rune) => text.extend_from_slice(rune.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Some(text.into())
}

/// The value of a `'.'` literal, given with its quotes.
pub fn character(literal: &[u8]) -> Option<Number> {
    let mut rest = &literal[1..literal.len() - 1];
    let code = match unit(&mut rest, b'\'')? {
        Unit::Byte(byte) => u32::from(byte),
        Unit::Rune(rune) => u32::from(rune),
    };
    rest.is_empty().then(|| from_integer(code.into()))?
}

enum Unit {
    Byte(u8),
    Rune(char),
}

fn unit(rest: &mut &[u8], quote: u8) -> Option<Unit> {
    let [b'\\', escape, tail @ ..] = *rest else {
        let (rune, width) = (!rest.is_empty()).then(|| first_rune(rest))?;
        *rest = &rest[width..];
        return Some(Unit::Rune(rune));
    };
    let is_octal = escape.is_ascii_digit();
    *rest = if is_octal { &rest[1..] } else { tail };
    let mut code = |count: usize, radix: u32| {
        let digits = rest.split_off(..count)?;
        digits.iter().try_fold(0, |code: u32, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))
    };
    Some(match escape {
        _ if is_octal => Unit::Byte(code(3, 8)?.try_into().ok()?),
        b'x' => Unit::Byte(code(2, 16)? as u8),
        b'u' => Unit::Rune(char::from_u32(code(4, 16)?)?),
        b'U' => Unit::Rune(char::from_u32(code(8, 16)?)?),
        _ if *escape == quote || *escape == b'\\' => Unit::Byte(*escape),
        _ => Unit::Byte(b"abtnvfr".iter().position(|letter| letter == escape)? as u8 + 7),
    })
}

/// The value of a number, or the words for what is wrong with it.
pub fn number(text: &str) -> Result<Number, &'static str> {
    const ILLEGAL: &str = "illegal number syntax";
    if let Some(parts) = text.strip_suffix('i') {
        let (real, imaginary) = complex(parts).ok_or(ILLEGAL)?;
        let simple = if imaginary == 0.0 { from_float(real) } else { Number::default() };
        return Ok(Number { complex: Some((real, imaginary)), ..simple });
    }
    // Go takes the `e` of a signed hexadecimal integer for an exponent too.
    let is_hex_integer = (text.starts_with("0x") || text.starts_with("0X")) && !text.contains(['p', 'P']);
    let looks_like_float = !is_hex_integer && text.contains(['.', 'e', 'E', 'p', 'P']);
    let number = match integer(text).and_then(from_integer) {
        Some(number) => number,
        None if looks_like_float => from_float(float(text).ok_or(ILLEGAL)?),
        None => return Err(if float(text).is_some() { "integer overflow" } else { ILLEGAL }),
    };
    Ok(Number { looks_like_float, ..number })
}

fn from_integer(value: i128) -> Option<Number> {
    let (int, unsigned) = (value.try_into().ok(), value.try_into().ok());
    (int.is_some() || unsigned.is_some()).then(|| Number {
        int,
        unsigned,
        float: Some(value as f64),
        ..Number::default()
    })
}

fn from_float(value: f64) -> Number {
    let whole = if value.fract() == 0.0 { from_integer(value as i128) } else { None };
    Number { float: Some(value), ..whole.unwrap_or_default() }
}

/// Splits a number into its sign, the radix that its prefix gives, and the rest without underscores.
fn split(text: &str) -> Option<(bool, Option<u32>, String)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let radix = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let digits = if radix.is_some() { &unsigned[2..] } else { unsigned };
    let is_digit =
        |at: usize| digits.as_bytes().get(at).is_some_and(|byte| char::from(*byte).is_digit(radix.unwrap_or(10)));
    let separates = |at: usize| is_digit(at + 1) && at.checked_sub(1).map_or(radix.is_some(), is_digit);
    digits
        .match_indices('_')
        .all(|(at, _)| separates(at))
        .then(|| (text.starts_with('-'), radix, digits.replace('_', "")))
}

fn integer(text: &str) -> Option<i128> {
    let (is_negative, radix, digits) = split(text)?;
    let radix = radix.unwrap_or(if digits.starts_with('0') { 8 } else { 10 });
    let magnitude = i128::from(u64::from_str_radix(&digits, radix).ok()?);
    Some(if is_negative { -magnitude } else { magnitude })
}

fn float(text: &str) -> Option<f64> {
    let (is_negative, radix, digits) = split(text)?;
    let magnitude = match radix {
        None => digits.parse().ok()?,
        Some(16) => hex_float(&digits)?,
        Some(_) => return None,
    };
    f64::is_finite(magnitude).then_some(if is_negative { -magnitude } else { magnitude })
}

fn hex_float(digits: &str) -> Option<f64> {
    let (mantissa, exponent) = digits.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    // In two steps, since the scale alone may be out of range where the product is not.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

fn complex(text: &str) -> Option<(f64, f64)> {
    let both = |(at, _)| Some((float(&text[..at])?, float(&text[at..])?));
    text.match_indices(['+', '-']).find_map(both).or_else(|| Some((0.0, float(text)?)))
}
