//! Filters that convert and compute.

use minijinja::value::ValueKind;

use super::Arguments;
use crate::error::{Error, Result};
use crate::value::{self, Value, json, python};

pub fn bool(input: &Value, _: &mut Arguments) -> Result<Value> {
    Ok(matches!(python::str(input).to_lowercase().as_str(), "true" | "yes" | "on" | "1" | "1.0").into())
}

/// Python's `float()`.
pub fn number(input: &Value) -> Result<f64> {
    let number = match input.kind() {
        ValueKind::Bool => Some(f64::from(input.is_true())),
        ValueKind::Number | ValueKind::String => python::str(input).trim().replace('_', "").parse().ok(),
        _ => None,
    };
    number.ok_or_else(|| value::wrong_type("a number", input))
}

pub fn float(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let fallback = arguments.any("default").unwrap_or(Value::from(0.0));
    Ok(number(input).map_or(fallback, Value::from))
}

pub fn int(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let fallback = arguments.any("default").unwrap_or(Value::from(0));
    let base = arguments.integer("base")?.unwrap_or(10);
    if input.is_integer() {
        return Ok(input.clone());
    }
    let exact = input.as_str().and_then(|text| {
        let (base, prefix) = match base {
            2 => (2, "0b"),
            8 => (8, "0o"),
            16 => (16, "0x"),
            3..=36 => (base as u32, ""),
            _ => return None,
        };
        i128::from_str_radix(&text.trim().to_lowercase().replace('_', "").replacen(prefix, "", 1), base).ok()
    });
    let truncated = || number(input).ok().filter(|number| number.is_finite()).map(|number| number as i128);
    Ok(exact.or_else(truncated).map_or(fallback, json::integer))
}

pub fn log(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let base = arguments.optional("base")?.map_or(Ok(std::f64::consts::E), |base| number(&base))?;
    Ok(Value::from(if base == 10.0 { number(input)?.log10() } else { number(input)?.log(base) }))
}

pub fn root(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let degree = arguments.optional("base")?.map_or(Ok(2.0), |degree| number(&degree))?;
    Ok(number(input)?.powf(degree.recip()).into())
}

/// Each stands for 1024 times the one before.
const UNITS: &str = "BKMGTPEZY";

pub fn human_to_bytes(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let text = python::str(input);
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let default_unit = arguments.text_or("default_unit", "B")?;
    let symbol = if arguments.flag("isbits", false)? { "b" } else { "B" };
    let mut unit = if unit.is_empty() { &default_unit } else { unit.trim() }.chars();
    let power = unit.next().and_then(|prefix| UNITS.find(prefix.to_ascii_uppercase()));
    let word = if symbol == "b" { "bit" } else { "byte" };
    let well_formed = ["", symbol].contains(&unit.as_str()) || text.to_lowercase().contains(word);
    match (digits.trim().parse::<f64>(), power) {
        (Ok(amount), Some(power)) if well_formed => {
            Ok(json::integer((amount * 1024f64.powi(power as i32)).round_ties_even() as i128))
        }
        _ => Err(Error::invalid("the input is not a size such as `2 GB`")),
    }
}

pub fn human_readable(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let size = number(input)?;
    let (word, symbol) = if arguments.flag("isbits", false)? { ("bits", "b") } else { ("Bytes", "B") };
    let chosen =
        arguments.optional("unit")?.and_then(|unit| UNITS.find(python::str(&unit).to_uppercase().chars().next()?));
    let power = chosen.or_else(|| (0..UNITS.len()).rfind(|&power| size >= 1024f64.powi(power as i32))).unwrap_or(0);
    let unit = if power == 0 { word.to_owned() } else { format!("{}{symbol}", &UNITS[power..=power]) };
    Ok(format!("{:.2} {unit}", size / 1024f64.powi(power as i32)).into())
}
