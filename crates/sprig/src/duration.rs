//! Go's duration notation, such as `1h30m` or `-1.5s`.

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;

/// The text is not a duration, or is beyond about 292 years.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid duration {0:?}: expected numbers with units (ns, us, ms, s, m, h), such as 1h30m")]
pub struct Error(String);

/// Reads a duration as Go's `time.ParseDuration` does, and returns its nanoseconds.
pub fn parse(text: &str) -> Result<i64, Error> {
    let magnitude = magnitude(text.strip_prefix(['+', '-']).unwrap_or(text));
    let sign = if text.starts_with('-') { -1 } else { 1 };
    magnitude.and_then(|nanos| i64::try_from(sign * nanos).ok()).ok_or_else(|| Error(text.into()))
}

fn magnitude(mut text: &str) -> Option<i128> {
    if text == "0" {
        return Some(0);
    }
    let in_number = |c: char| c == '.' || c.is_ascii_digit();
    let mut total = 0i128;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !in_number(c))?);
        let (unit, rest) = rest.split_at(rest.find(in_number).unwrap_or(rest.len()));
        total = total.checked_add(term(number, unit)?)?;
        if rest.is_empty() {
            return Some(total);
        }
        text = rest;
    }
}

fn term(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return None;
    }
    let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u64>().ok() };
    let fraction = &fraction[..fraction.len().min(18)];
    let part = digits(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Some(i128::from(digits(whole)?) * i128::from(unit) + part as i128)
}

/// Writes nanoseconds as Go's `Duration.String` does.
pub fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let nanos = nanoseconds.unsigned_abs();
    let (minutes, below_minute) = (nanos / MINUTE as u64, nanos % MINUTE as u64);
    match nanos {
        0 => "0s".into(),
        1..1_000 => format!("{sign}{nanos}ns"),
        1_000..1_000_000 => format!("{sign}{}\u{b5}s", shifted(nanos, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", shifted(nanos, 6)),
        _ if minutes == 0 => format!("{sign}{}s", shifted(nanos, 9)),
        _ if minutes < 60 => format!("{sign}{minutes}m{}s", shifted(below_minute, 9)),
        _ => format!("{sign}{}h{}m{}s", minutes / 60, minutes % 60, shifted(below_minute, 9)),
    }
}

/// `number / 10^places` without trailing zeros.
fn shifted(number: u64, places: usize) -> String {
    let unit = 10u64.pow(places as u32);
    format!("{}.{:0places$}", number / unit, number % unit).trim_end_matches('0').trim_end_matches('.').into()
}
