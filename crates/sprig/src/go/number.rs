//! Numbers in Go's literal syntax.

/// Reads an integer with an optional sign, base prefix (`0x`, `0o`, `0b`, `0`) and underscores.
pub fn parse_int(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        [b'1'..=b'9', ..] => (10, unsigned),
        _ => return None,
    };
    if digits.ends_with('_') || digits.contains("__") || digits.contains(['+', '-']) {
        return None;
    }
    let magnitude = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if text.starts_with('-') { -magnitude } else { magnitude }).ok()
}

/// Reads a decimal or hexadecimal float, `Inf` or `NaN`. A number too large for a float is refused.
pub fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let hexadecimal = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let is_digit = |byte: &u8| if hexadecimal.is_some() { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() };
    let between_digits = |at: usize| {
        let after_prefix = hexadecimal.is_some() && at == 2;
        (after_prefix || unsigned.as_bytes()[..at].last().is_some_and(is_digit))
            && unsigned.as_bytes().get(at + 1).is_some_and(is_digit)
    };
    if !unsigned.match_indices('_').all(|(at, _)| between_digits(at)) {
        return None;
    }
    let number: f64 = match hexadecimal {
        Some(digits) => parse_hexadecimal(&digits.replace('_', ""))? * if text.starts_with('-') { -1.0 } else { 1.0 },
        None => text.replace('_', "").parse().ok()?,
    };
    let overflowed = number.is_infinite() && !unsigned.starts_with(['i', 'I']);
    let signed_nan = number.is_nan() && unsigned != text;
    (!overflowed && !signed_nan).then_some(number)
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok().filter(|_| !mantissa.contains('+'))?;
    let exponent = exponent.parse::<f64>().ok().filter(|_| exponent.parse::<i32>().is_ok())?;
    Some(digits as f64 * (exponent - 4.0 * fraction.len() as f64).exp2())
}

/// Go's `int64(f)` on amd64, where whatever does not fit becomes the smallest integer.
pub fn truncate(number: f64) -> i64 {
    if number < i64::MAX as f64 { number as i64 } else { i64::MIN }
}
