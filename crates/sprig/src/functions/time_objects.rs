//! The types of Go's `time` package, with the methods that a template can call.

use std::rc::Rc;

use gotemplate::{Cost, Error, Function, Int64, JsonForm, Kind, Object, Result, Str, Value};

use crate::duration::{self, HOUR, MINUTE, SECOND};
use crate::go::time::{Civil, MONTHS, Time, WEEKDAYS, Zone};

pub const RFC_3339: &[u8] = b"2006-01-02T15:04:05.999999999Z07:00";
const DEFAULT_LAYOUT: &[u8] = b"2006-01-02 15:04:05.999999999 -0700 MST";

/// What writing a whole time takes.
const TIME_TEXT_STEPS: usize = 64;

/// The nearest multiple of `step`, halves away from zero; unchanged unless `step` is positive.
pub fn rounded(nanos: i64, step: i64) -> i64 {
    let excess = if step > 0 { nanos % step } else { return nanos };
    let toward_zero = nanos - excess;
    if excess.abs() < step - excess.abs() { toward_zero } else { toward_zero.saturating_add(step * nanos.signum()) }
}

/// A duration argument is another duration or an integer literal.
fn nanoseconds(value: Value) -> Result<i64> {
    match (&value, value.downcast::<Duration>()) {
        (Value::Int(nanos), _) | (_, Some(Duration(nanos))) => Ok(*nanos),
        _ => Err(Error::new(format!("wrong type for value; expected time.Duration; got {}", value.type_name()))),
    }
}

fn string_method<T: Object>() -> Function {
    Function::new(|this: Rc<T>| this.string()).costing(Cost::of_call(TIME_TEXT_STEPS))
}

fn civil_field(read: fn(Civil) -> Value) -> Function {
    Function::new(move |this: Rc<Time>| read(this.civil()))
}

fn unix_in(unit: i64) -> Function {
    Function::new(move |this: Rc<Time>| Int64(this.unix_nanos().div_euclid(unit.into()) as i64))
}

impl From<Time> for Value {
    fn from(time: Time) -> Value {
        Value::object(time)
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn method(&self, name: &str) -> Option<Function> {
        type This = Rc<Time>;
        Some(match name {
            "String" => string_method::<Time>(),
            "Format" => Function::new(|this: This, layout: Str| this.format(&layout)).costing(crate::cost::DATE),
            "Unix" => unix_in(SECOND),
            "UnixMilli" => unix_in(1_000_000),
            "UnixMicro" => unix_in(1_000),
            "UnixNano" => unix_in(1),
            "Year" => civil_field(|civil| civil.year.into()),
            "Month" => civil_field(|civil| Value::object(Calendar::Month(civil.month))),
            "Day" => civil_field(|civil| civil.day.into()),
            "Hour" => civil_field(|civil| civil.hour.into()),
            "Minute" => civil_field(|civil| civil.minute.into()),
            "Second" => civil_field(|civil| civil.second.into()),
            "Nanosecond" => civil_field(|civil| civil.nanosecond.into()),
            "YearDay" => civil_field(|civil| civil.year_day().into()),
            "Weekday" => civil_field(|civil| Value::object(Calendar::Weekday(civil.weekday() as i64))),
            "IsZero" => Function::new(|this: This| this.since(&Time::ZERO) == 0),
            "IsDST" => Function::new(|this: This| this.zone.is_daylight_saving(this.unix)),
            "UTC" => Function::new(|this: This| this.with_zone(Zone::Utc)),
            "Local" => Function::new(|this: This| this.with_zone(Zone::Local)),
            "Location" => Function::new(|this: This| Value::object(this.zone.clone())),
            "In" => Function::new(|this: This, zone: Rc<Zone>| this.with_zone((*zone).clone())),
            "After" => Function::new(|this: This, other: This| this.since(&other) > 0),
            "Before" => Function::new(|this: This, other: This| this.since(&other) < 0),
            "Equal" => Function::new(|this: This, other: This| this.since(&other) == 0),
            "Compare" => Function::new(|this: This, other: This| this.since(&other).signum()),
            "Sub" => Function::new(|this: This, other: This| Duration(this.since(&other))),
            "Add" => Function::new(|this: This, change: Value| nanoseconds(change).map(|nanos| this.plus(nanos))),
            "AddDate" => Function::new(add_date),
            "Truncate" => Function::new(|this: This, step: Value| {
                nanoseconds(step).map(|step| on_wall_clock(&this, -this.excess(step)))
            }),
            "Round" => Function::new(|this: This, step: Value| {
                nanoseconds(step).map(|step| on_wall_clock(&this, rounded(this.excess(step), step) - this.excess(step)))
            }),
            _ => return None,
        })
    }

    fn string(&self) -> Result<Option<Str>> {
        let mut text = self.format(DEFAULT_LAYOUT);
        if let Some(nanos) = self.monotonic {
            let sign = if nanos < 0 { '-' } else { '+' };
            text.extend(format!(" m={sign}{}.{:09}", (nanos / SECOND).abs(), (nanos % SECOND).abs()).bytes());
        }
        Ok(Some(text.into()))
    }

    fn steps(&self) -> usize {
        TIME_TEXT_STEPS
    }

    fn json(&self) -> Result<JsonForm> {
        Ok(JsonForm::Value(self.format(RFC_3339).into()))
    }
}

/// The time so much later, without its monotonic reading.
fn on_wall_clock(time: &Time, nanos: i64) -> Time {
    Time { monotonic: None, ..time.plus(nanos) }
}

fn add_date(time: Rc<Time>, years: i64, months: i64, days: i64) -> Result<Time> {
    let plus = |field: i64, change: i64| {
        i32::try_from(change).map(|change| field + i64::from(change)).map_err(|_| "the date is out of range")
    };
    let civil = time.civil();
    let (year, month, day) = (plus(civil.year, years)?, plus(civil.month, months)?, plus(civil.day, days)?);
    Ok(Civil { year, month, day, ..civil }.in_zone(time.zone.clone()))
}

impl Object for Zone {
    fn type_name(&self) -> &'static str {
        "*time.Location"
    }

    fn method(&self, name: &str) -> Option<Function> {
        (name == "String").then(string_method::<Zone>)
    }

    fn string(&self) -> Result<Option<Str>> {
        Ok(Some(self.name().into()))
    }
}

/// Nanoseconds.
struct Duration(i64);

impl From<Duration> for Value {
    fn from(duration: Duration) -> Value {
        Value::object(duration)
    }
}

impl Object for Duration {
    fn type_name(&self) -> &'static str {
        "time.Duration"
    }

    fn kind(&self) -> Kind {
        Kind::Int64
    }

    fn method(&self, name: &str) -> Option<Function> {
        type This = Rc<Duration>;
        let whole = |unit: i64| Function::new(move |this: This| Int64(this.0 / unit));
        let exact =
            |unit: i64| Function::new(move |this: This| (this.0 / unit) as f64 + (this.0 % unit) as f64 / unit as f64);
        Some(match name {
            "String" => string_method::<Duration>(),
            "Nanoseconds" => whole(1),
            "Microseconds" => whole(1_000),
            "Milliseconds" => whole(1_000_000),
            "Seconds" => exact(SECOND),
            "Minutes" => exact(MINUTE),
            "Hours" => exact(HOUR),
            "Abs" => Function::new(|this: This| Duration(this.0.saturating_abs())),
            "Round" => Function::new(|this: This, step: Value| nanoseconds(step).map(|s| Duration(rounded(this.0, s)))),
            "Truncate" => Function::new(|this: This, step: Value| {
                nanoseconds(step).map(|step| Duration(this.0 - this.0 % step.max(1)))
            }),
            _ => return None,
        })
    }

    fn string(&self) -> Result<Option<Str>> {
        Ok(Some(duration::format(self.0).into()))
    }

    fn underlying(&self) -> Result<Option<Value>> {
        Ok(Some(Value::Int64(self.0)))
    }
}

/// A number that prints as its name.
pub enum Calendar {
    Month(i64),
    Weekday(i64),
}

impl Calendar {
    pub fn number(&self) -> i64 {
        let (Calendar::Month(number) | Calendar::Weekday(number)) = self;
        *number
    }
}

impl Object for Calendar {
    fn type_name(&self) -> &'static str {
        match self {
            Calendar::Month(_) => "time.Month",
            Calendar::Weekday(_) => "time.Weekday",
        }
    }

    fn kind(&self) -> Kind {
        Kind::Int
    }

    fn method(&self, name: &str) -> Option<Function> {
        (name == "String").then(string_method::<Calendar>)
    }

    fn string(&self) -> Result<Option<Str>> {
        Ok(Some(match *self {
            Calendar::Month(month) => MONTHS[month as usize - 1].into(),
            Calendar::Weekday(day) => WEEKDAYS[day as usize].into(),
        }))
    }

    fn underlying(&self) -> Result<Option<Value>> {
        Ok(Some(self.number().into()))
    }
}
