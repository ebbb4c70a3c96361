//! Go's ways of printing a float.

use std::fmt::{Display, LowerExp};

/// `strconv.FormatFloat(float, 'g', -1, bits)`, with YAML's names for what is not a number.
pub(crate) fn yaml(float: impl Display + LowerExp) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => float.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.replace("inf", ".inf").replace("NaN", ".nan"),
    }
}

/// A finite float as `encoding/json` prints it.
pub(crate) fn json(float: f64) -> String {
    match float.abs() {
        0.0 | 1e-6..1e21 => float.to_string(),
        1e21.. => format!("{float:e}").replace('e', "e+"),
        _ => format!("{float:e}"),
    }
}

/// `encoding/json`'s complaint about a float that is not finite.
pub(crate) fn unsupported(float: f64) -> String {
    let name = match float {
        f64::INFINITY => "+Inf",
        f64::NEG_INFINITY => "-Inf",
        _ => "NaN",
    };
    format!("json: unsupported value: {name}")
}

/// The integer that a whole float turns into on its way through JSON text.
pub(crate) fn whole(float: f64) -> Option<i128> {
    match float.abs() {
        _ if float.fract() != 0.0 => None,
        ..9e15 => Some(float as i128),
        // JSON holds the shortest digits that identify the float, padded with zeros.
        ..1e21 => float.to_string().parse().ok(),
        _ => None,
    }
}
