mod write;

use gotemplate::{Context, ErrorKind, GoType, List, Map, Result, Str, Type, Value};
use toml::value::{Datetime, Offset};

use crate::go::time::{Civil, Zone};

static TABLES: GoType = GoType::new("[]map[string]interface {}", Type::Map);

pub fn must_to_toml(context: &mut Context, value: Value) -> Result<Vec<u8>> {
    write::document(context.budget(), &value)
}

/// For a value that TOML cannot hold, the complaint is the result.
pub fn to_toml(context: &mut Context, value: Value) -> Result<Vec<u8>> {
    match must_to_toml(context, value.clone()) {
        Err(error) if error.kind() != ErrorKind::Limit && !value.is_nil() => Ok(error.message().into()),
        written => written,
    }
}

/// For text that is not TOML, a map with the complaint under `Error`.
pub fn from_toml(context: &mut Context, text: Str) -> Result<Map> {
    context.budget().step(text.len())?;
    // The parser's tokens and tree, for text of nothing but tiny values.
    context.budget().reserve_items(8 * text.len())?;
    Ok(match toml::from_slice(&text) {
        Ok(entries) => table(entries),
        Err(error) => {
            let line = 1 + text.iter().take(error.span().unwrap_or_default().start).filter(|&&b| b == b'\n').count();
            Map::from_iter([("Error", format!("toml: line {line}: {}", error.message()))])
        }
    })
}

fn table(entries: toml::Table) -> Map {
    entries.into_iter().map(|(key, item)| (key, value(item))).collect()
}

/// The parser bounds the depth.
fn value(item: toml::Value) -> Value {
    match item {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => Value::Int64(number),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(datetime) => time(datetime),
        toml::Value::Table(entries) => table(entries).into(),
        toml::Value::Array(items) => {
            let are_tables = !items.is_empty() && items.iter().all(toml::Value::is_table);
            List::typed(if are_tables { &TABLES } else { GoType::LIST }, items.into_iter().map(value).collect()).into()
        }
    }
}

/// Zones that mark a time as written without an offset, with the layout that writes it so again.
const LOCAL_DATETIME: (&str, &str) = ("datetime-local", "2006-01-02T15:04:05.999999999");
const LOCAL_DATE: (&str, &str) = ("date-local", "2006-01-02");
const LOCAL_TIME: (&str, &str) = ("time-local", "15:04:05.999999999");

fn time(Datetime { date, time, offset }: Datetime) -> Value {
    let mut civil = Civil { month: 1, day: 1, ..Civil::default() };
    if let Some(date) = date {
        (civil.year, civil.month, civil.day) = (date.year.into(), date.month.into(), date.day.into());
    }
    if let Some(time) = time {
        (civil.hour, civil.minute) = (time.hour.into(), time.minute.into());
        (civil.second, civil.nanosecond) = (time.second.unwrap_or(0).into(), time.nanosecond.unwrap_or(0).into());
    }
    let local = |(name, _): (&str, &str)| Zone::Fixed(name.into(), 0);
    let zone = match (offset, date, time) {
        (Some(Offset::Z), ..) => Zone::Utc,
        (Some(Offset::Custom { minutes }), ..) => Zone::Fixed(String::new(), i64::from(minutes) * 60),
        (None, None, _) => local(LOCAL_TIME),
        (None, _, None) => local(LOCAL_DATE),
        (None, ..) => local(LOCAL_DATETIME),
    };
    civil.in_zone(zone).into()
}
