//! Floats as Go's `strconv` writes them.

/// No float has a non-zero digit further than this from its point or its first digit.
const MAX_DIGITS: usize = 1100;
const FRACTION_BITS: u32 = 52;

/// The steps for reading this number or writing its shortest form. At worst either takes arithmetic on integers that are
/// as long as the exponent says.
pub fn float_steps(number: f64) -> usize {
    10 + magnitude(number) / 2
}

/// The steps for writing it to a precision, for which every digit takes such arithmetic.
pub(super) fn exact_float_steps(number: f64, precision: usize) -> usize {
    let digits = precision.min(MAX_DIGITS) + magnitude(number) / 3;
    float_steps(number) + 8 + digits * (256 + magnitude(number)) / 512
}

/// How many powers of two lie between the number and 1.
fn magnitude(number: f64) -> usize {
    (binary_parts(number.abs()).1 + FRACTION_BITS as i32).unsigned_abs() as usize * usize::from(number != 0.0)
}

/// `strconv.FormatFloat` for the formats `b`, `e`, `E`, `f`, `g`, `G`, `x` and `X`. No precision means the fewest
/// digits that read back as the same number.
pub fn format_float(number: f64, format: u8, precision: Option<usize>) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .to_owned();
    }
    let magnitude = number.abs();
    let mut text = match format.to_ascii_lowercase() {
        b'b' => {
            let (mantissa, exponent) = binary_parts(magnitude);
            format!("{mantissa}p{exponent:+}")
        }
        b'e' => {
            let (mantissa, exponent) = scientific(magnitude, precision);
            format!("{mantissa}e{exponent:+03}")
        }
        b'f' => fixed(magnitude, precision),
        b'x' => hexadecimal(magnitude, precision),
        _ => general(magnitude, precision),
    };
    if format.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    if number.is_sign_negative() {
        text.insert(0, '-');
    }
    text
}

fn fixed(number: f64, precision: Option<usize>) -> String {
    match precision {
        None => number.to_string(),
        Some(precision) => format!("{number:.*}", precision.min(MAX_DIGITS)) + &excess_zeros(precision),
    }
}

/// The digits as `d.ddd`, and the power of ten.
fn scientific(number: f64, precision: Option<usize>) -> (String, i32) {
    let text = match precision {
        None => format!("{number:e}"),
        Some(precision) => format!("{number:.*e}", precision.min(MAX_DIGITS)),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned() + &excess_zeros(precision.unwrap_or(0)), exponent.parse().unwrap_or(0))
}

fn excess_zeros(precision: usize) -> String {
    "0".repeat(precision.saturating_sub(MAX_DIGITS))
}

/// `g`: an exponent only for large and small numbers, and no trailing zeros.
fn general(number: f64, precision: Option<usize>) -> String {
    if precision.is_none() && number < 1e6 && number.fract() == 0.0 {
        return (number as u32).to_string();
    }
    let digits = precision.map(|precision| precision.clamp(1, MAX_DIGITS));
    let (mantissa, exponent) = scientific(number, digits.map(|digits| digits - 1));
    if exponent < -4 || exponent >= digits.unwrap_or(6) as i32 {
        return format!("{}e{exponent:+03}", without_trailing_zeros(&mantissa));
    }
    without_trailing_zeros(&fixed(number, digits.map(|digits| (digits as i32 - 1 - exponent) as usize))).to_owned()
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// The integer and the power of two whose product is the number.
fn binary_parts(number: f64) -> (u64, i32) {
    let (fraction, biased) =
        (number.to_bits() & ((1 << FRACTION_BITS) - 1), (number.to_bits() >> FRACTION_BITS) as i32);
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << FRACTION_BITS, biased - 1075) }
}

fn hexadecimal(number: f64, precision: Option<usize>) -> String {
    const FRACTION_DIGITS: usize = FRACTION_BITS as usize / 4;
    let (mut mantissa, mut exponent) = binary_parts(number);
    let shift = mantissa.leading_zeros() - (63 - FRACTION_BITS);
    mantissa <<= shift;
    exponent = if mantissa == 0 { 0 } else { exponent + FRACTION_BITS as i32 - shift as i32 };
    if let Some(kept @ ..FRACTION_DIGITS) = precision {
        let unit = (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
        if mantissa >> FRACTION_BITS > 1 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let digits = format!("{mantissa:014x}");
    let (whole, fraction) = (&digits[..1], digits[1..].trim_end_matches('0'));
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{whole}{point}{fraction}{zeros}p{exponent:+03}")
}
