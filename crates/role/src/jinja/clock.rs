//! `now()` and `strftime`, in UTC. In a stable render the clock stands still.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::value::{Object, ObjectRepr, Rest, ValueOrKwargs};
use minijinja::{Environment, ErrorKind, State};

use super::Session;
use super::arguments::Arguments;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{Value, python};

pub fn register(engine: &mut Environment) {
    engine.add_function("now", |values: Rest<ValueOrKwargs>| {
        Arguments::call("now", values, |arguments| {
            arguments.optional("utc")?;
            match arguments.optional("fmt")? {
                Some(layout) => format(now()?, &python::str(&layout)),
                None => Ok(Value::from_object(Moment(now()?))),
            }
        })
    });
}

pub fn strftime(layout: &Value, arguments: &mut Arguments) -> Result<Value> {
    let moment = match arguments.optional("second")? {
        Some(second) => {
            let second = python::str(&second).parse::<f64>().ok();
            let moment = second.and_then(|second| Timestamp::from_second(second as i64).ok());
            moment.ok_or_else(|| Error::invalid("the time is not a number of seconds since 1970"))?
        }
        None => now()?,
    };
    arguments.optional("utc")?;
    format(moment, &python::str(layout))
}

fn now() -> Result<Timestamp> {
    Ok(if Session::current()?.stable { Timestamp::UNIX_EPOCH } else { Timestamp::now() })
}

fn format(moment: Timestamp, layout: &str) -> Result<Value> {
    // A field of a few bytes may be padded to 255.
    limits::check_size(layout.len() * 64)?;
    let text = jiff::fmt::strtime::format(layout.replace("%f", "%6f"), &moment.to_zoned_datetime(TimeZone::UTC));
    text.map(Value::from).map_err(|_| Error::invalid("the time format is invalid"))
}

/// A Python `datetime`.
#[derive(Debug)]
struct Moment(Timestamp);

impl Object for Moment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let time = self.0.to_zoned_datetime(TimeZone::UTC);
        Some(match key.as_str()? {
            "year" => time.year().into(),
            "month" => time.month().into(),
            "day" => time.day().into(),
            "hour" => time.hour().into(),
            "minute" => time.minute().into(),
            "second" => time.second().into(),
            _ => return None,
        })
    }

    fn call_method(self: &Arc<Self>, _: &mut State, method: &str, args: &[Value]) -> Result<Value, minijinja::Error> {
        match (method, args) {
            ("strftime", [layout]) => Ok(format(self.0, &layout.to_string())?),
            ("isoformat", []) => Ok(format(self.0, "%Y-%m-%dT%H:%M:%S.%f")?),
            ("timestamp", []) => Ok(Value::from(self.0.as_microsecond() as f64 / 1e6)),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", format(self.0, "%Y-%m-%d %H:%M:%S.%f").map_err(|_| fmt::Error)?)
    }
}
