//! Dates and durations. In a stable render the clock stands still.

use std::rc::Rc;

use gotemplate::{Context, Error, Result, Str, Value};

use super::convert::atoi;
use super::time_objects::rounded;
use crate::duration::{self, HOUR, MINUTE, SECOND};
use crate::go::time::{Time, Zone};

/// The start of 2025.
const STABLE_CLOCK: i64 = 1_735_689_600;
const HTML_LAYOUT: &str = "2006-01-02";

pub fn now(context: &mut Context) -> Time {
    if context.is_stable() { Time::from_unix(STABLE_CLOCK) } else { Time::now() }
}

/// A time, or an integer of Unix seconds. All else, even a number from a values file, means now.
fn instant(context: &mut Context, value: &Value) -> Time {
    match value {
        Value::Int(unix) | Value::Int64(unix) => Time::from_unix(*unix),
        other => other.downcast::<Time>().cloned().unwrap_or_else(|| now(context)),
    }
}

pub fn date_in_zone(context: &mut Context, layout: Str, time: Value, zone: Str) -> Vec<u8> {
    instant(context, &time).with_zone(Zone::named(&zone.to_text())).format(&layout)
}

pub fn date(context: &mut Context, layout: Str, time: Value) -> Vec<u8> {
    date_in_zone(context, layout, time, "Local".into())
}

pub fn html_date(context: &mut Context, time: Value) -> Vec<u8> {
    date(context, HTML_LAYOUT.into(), time)
}

pub fn html_date_in_zone(context: &mut Context, time: Value, zone: Str) -> Vec<u8> {
    date_in_zone(context, HTML_LAYOUT.into(), time, zone)
}

pub fn must_to_date(layout: Str, text: Str) -> Result<Time> {
    Ok(Time::parse(&layout, &text).ok_or_else(|| format!("cannot parse {text:?} as a time like {layout:?}"))?)
}

pub fn to_date(layout: Str, text: Str) -> Time {
    Time::parse(&layout, &text).unwrap_or(Time::ZERO)
}

pub fn must_modify(change: Str, time: Rc<Time>) -> Result<Time> {
    Ok(time.plus(duration::parse(&change.to_text()).map_err(Error::new)?))
}

pub fn modify(change: Str, time: Rc<Time>) -> Time {
    time.plus(duration::parse(&change.to_text()).unwrap_or(0))
}

pub fn ago(context: &mut Context, time: Value) -> String {
    let then = instant(context, &time);
    duration::format(rounded(now(context).since(&then), SECOND))
}

/// Seconds count only as a string or an `int64`; an `int` or a `float64` is 0, as in Helm.
pub fn duration(seconds: Value) -> String {
    let seconds = match seconds {
        Value::Str(text) => atoi(text),
        Value::Int64(seconds) => seconds,
        _ => 0,
    };
    duration::format(seconds.wrapping_mul(SECOND))
}

/// The length in the largest unit that it exceeds, without its sign.
pub fn duration_round(context: &mut Context, length: Value) -> String {
    const DAY: i64 = 24 * HOUR;
    const UNITS: [(i64, &str); 6] =
        [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let nanos = match length {
        Value::Str(text) => duration::parse(&text.to_text()).unwrap_or(0),
        Value::Int64(nanos) => nanos,
        other => other.downcast::<Time>().map_or(0, |time| now(context).since(time)),
    }
    .saturating_abs();
    let unit = UNITS.iter().find(|(unit, _)| nanos > *unit);
    unit.map_or_else(|| "0s".into(), |(unit, name)| format!("{}{name}", nanos / unit))
}
