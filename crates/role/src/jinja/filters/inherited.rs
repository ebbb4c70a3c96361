//! The engine's own filters, under Ansible's rules for what they are given.

use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, filters};

use crate::limits;
use crate::value::{self, Value};

/// Those that Python fails on `None`, where the engine would see an empty list.
const NEED_ITEMS: [&str; 7] = ["batch", "list", "max", "min", "sort", "sum", "unique"];

pub fn register(engine: &mut Environment) {
    for (name, filter) in [
        ("abs", Value::from_function(filters::abs)),
        ("batch", Value::from_function(filters::batch)),
        ("capitalize", Value::from_function(filters::capitalize)),
        ("count", Value::from_function(filters::length)),
        ("dictsort", Value::from_function(filters::dictsort)),
        ("first", Value::from_function(filters::first)),
        ("last", Value::from_function(filters::last)),
        ("length", Value::from_function(filters::length)),
        ("list", Value::from_function(filters::list)),
        ("lower", Value::from_function(filters::lower)),
        ("max", Value::from_function(filters::max)),
        ("min", Value::from_function(filters::min)),
        ("reject", Value::from_function(filters::reject)),
        ("reverse", Value::from_function(filters::reverse)),
        ("round", Value::from_function(filters::round)),
        ("select", Value::from_function(filters::select)),
        ("sort", Value::from_function(filters::sort)),
        ("sum", Value::from_function(filters::sum)),
        ("title", Value::from_function(filters::title)),
        ("trim", Value::from_function(filters::trim)),
        ("unique", Value::from_function(filters::unique)),
        ("upper", Value::from_function(filters::upper)),
    ] {
        let call = move |state: &mut State, values: Rest<ValueOrKwargs>| -> Result<Value, Error> {
            let mut values = values.into_values();
            let Some(input) = values.first_mut() else { return Err(minijinja::ErrorKind::MissingArgument.into()) };
            // As `x | lower | default('a')` expects.
            if input.is_undefined() {
                return Ok(input.clone());
            }
            if input.is_none() && NEED_ITEMS.contains(&name) {
                return Err(value::wrong_type("a list", input).during(name).into());
            }
            // The engine's public forms of these take no fuel.
            if matches!(name, "count" | "dictsort" | "last" | "length" | "reverse") {
                *input = value::settle(input)?;
                limits::spend(input.len().unwrap_or(0) / 8)?;
            }
            filter.call(state, &values)
        };
        engine.add_filter(format!("ansible.builtin.{name}"), call.clone());
        engine.add_filter(name, call);
    }
}
