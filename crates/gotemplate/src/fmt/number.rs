//! Numbers under each verb. The functions tell whether the verb applies, and write nothing if it does not.

use std::io::Write;

use super::{Spec, format_float, is_printable, text};

pub fn is_integer_verb(verb: char) -> bool {
    matches!(verb, 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U')
}

pub fn signed(spec: &Spec, out: &mut Vec<u8>, number: i64, verb: char) -> bool {
    integer(spec, out, number.into(), verb)
}

pub fn unsigned(spec: &Spec, out: &mut Vec<u8>, number: u64, verb: char) -> bool {
    if verb == 'v' && spec.go_syntax {
        return integer(&Spec { sharp: true, ..*spec }, out, number.into(), 'x');
    }
    integer(spec, out, number.into(), verb)
}

fn integer(spec: &Spec, out: &mut Vec<u8>, number: i128, verb: char) -> bool {
    let rune = || u32::try_from(number).ok().and_then(char::from_u32);
    match verb {
        'v' | 'd' if spec.width == 0 && spec.precision.is_none() => {
            // Writing to a vector cannot fail.
            let _ = write!(out, "{}{}", spec.sign(number < 0), number.unsigned_abs() as u64);
        }
        'c' => spec.pad(out, rune().unwrap_or(char::REPLACEMENT_CHARACTER).to_string().as_bytes()),
        'q' => spec.pad(out, &text::quote_rune(rune().unwrap_or(char::REPLACEMENT_CHARACTER), spec.plus)),
        'U' => {
            let mut code = format!("U+{}", zero_fill(format!("{:04X}", number as u64), spec.precision.unwrap_or(0)));
            code.extend(rune().filter(|rune| spec.sharp && is_printable(*rune)).map(|rune| format!(" '{rune}'")));
            spec.pad_with_spaces(out, code.as_bytes());
        }
        _ if is_integer_verb(verb) => spec.pad_with_spaces(out, in_radix(spec, number, verb).as_bytes()),
        _ => return false,
    }
    true
}

fn in_radix(spec: &Spec, number: i128, verb: char) -> String {
    let (sign, magnitude) = (spec.sign(number < 0), number.unsigned_abs());
    let least_digits = match spec.precision {
        Some(0) if number == 0 => return String::new(),
        Some(precision) => precision,
        None if spec.pads_with_zeros() => spec.width.saturating_sub(sign.len()),
        None => 0,
    };
    let (digits, prefix) = match verb {
        'b' => (format!("{magnitude:b}"), "0b"),
        'o' | 'O' => (format!("{magnitude:o}"), "0"),
        'x' => (format!("{magnitude:x}"), "0x"),
        'X' => (format!("{magnitude:X}"), "0X"),
        _ => (magnitude.to_string(), ""),
    };
    let digits = zero_fill(digits, least_digits);
    let shows_prefix = spec.sharp && !(prefix == "0" && digits.starts_with('0'));
    [sign, if verb == 'O' { "0o" } else { "" }, if shows_prefix { prefix } else { "" }, &digits].concat()
}

fn zero_fill(digits: String, length: usize) -> String {
    if digits.len() >= length { digits } else { "0".repeat(length - digits.len()) + &digits }
}

/// The `strconv` format of a verb, and its precision when the directive gives none.
fn float_format(verb: char) -> Option<(u8, Option<usize>)> {
    match verb {
        'v' => Some((b'g', None)),
        'b' | 'g' | 'G' | 'x' | 'X' => Some((verb as u8, None)),
        'e' | 'E' | 'f' => Some((verb as u8, Some(6))),
        'F' => Some((b'f', Some(6))),
        _ => None,
    }
}

pub fn float(spec: &Spec, out: &mut Vec<u8>, number: f64, verb: char) -> bool {
    let Some((format, default_precision)) = float_format(verb) else { return false };
    let sign = spec.sign(number.is_sign_negative() && !number.is_nan());
    if !number.is_finite() {
        let parts = if number.is_nan() { [sign, "NaN"] } else { [if sign.is_empty() { "+" } else { sign }, "Inf"] };
        spec.pad_with_spaces(out, parts.concat().as_bytes());
        return true;
    }
    let precision = spec.precision.or(default_precision);
    let mut digits = format_float(number.abs(), format, precision);
    if spec.sharp && format != b'b' {
        keep_point_and_zeros(&mut digits, format, precision);
    }
    if spec.pads_with_zeros() {
        digits = zero_fill(digits, spec.width.saturating_sub(sign.len()));
    }
    digits.insert_str(0, sign);
    spec.pad(out, digits.as_bytes());
    true
}

/// The `#` flag: always a point, and for `g` and `x` as many significant digits as the precision.
fn keep_point_and_zeros(text: &mut String, format: u8, precision: Option<usize>) {
    let markers = if matches!(format, b'x' | b'X') { ['p', 'P'] } else { ['e', 'E'] };
    let exponent = text.split_off(text.find(markers).unwrap_or(text.len()));
    let wanted = if matches!(format, b'g' | b'G' | b'x') { precision.unwrap_or(6) } else { 0 };
    let significant = text.bytes().filter(|byte| *byte != b'.').skip_while(|byte| *byte == b'0').count();
    let present = if text == "0" { 1 } else { significant };
    if !text.contains('.') {
        text.push('.');
    }
    text.push_str(&"0".repeat(wanted.saturating_sub(present)));
    text.push_str(&exponent);
}

pub fn complex(spec: &Spec, out: &mut Vec<u8>, real: f64, imaginary: f64, verb: char) -> bool {
    if float_format(verb).is_none() {
        return false;
    }
    out.push(b'(');
    float(spec, out, real, verb);
    float(&Spec { plus: true, ..*spec }, out, imaginary, verb);
    out.extend_from_slice(b"i)");
    true
}
