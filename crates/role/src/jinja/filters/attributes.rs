//! Filters that follow a path such as `metadata.labels.app` into each item. A missing step gives undefined.

use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State};

use super::collections::{dig, dotted};
use crate::value::{self, Value, python};

pub fn register(engine: &mut Environment) {
    for (name, wanted) in [("selectattr", true), ("rejectattr", false)] {
        engine.add_filter(name, move |state: &mut State, input: &Value, path: &Value, test: Rest<ValueOrKwargs>| {
            select(state, input, &python::str(path), &test.into_values(), wanted)
        });
    }
    engine.add_filter("map", map);
}

/// As in Jinja, `None` counts as an empty list.
fn items(input: &Value) -> Result<Vec<Value>, Error> {
    Ok(if input.is_none() { Vec::new() } else { value::iterate(input)? })
}

/// `test` is a test's name and its arguments, or empty for the member's truth.
fn select(state: &mut State, input: &Value, path: &str, test: &[Value], wanted: bool) -> Result<Value, Error> {
    if input.is_undefined() {
        return Ok(input.clone());
    }
    let mut kept = Vec::new();
    for item in items(input)? {
        let member = dig(&item, dotted(path));
        let name = test.first().map_or_else(|| "truthy".to_owned(), python::str);
        let asks_for_presence = matches!(name.as_str(), "defined" | "undefined" | "none" | "string" | "mapping");
        if member.is_undefined() && !asks_for_presence {
            return Err(Error::new(minijinja::ErrorKind::UndefinedError, format!("an item has no `{path}`")));
        }
        if state.perform_test(&name, &[&[member], test.get(1..).unwrap_or_default()].concat())? == wanted {
            kept.push(item);
        }
    }
    Ok(value::list(kept)?)
}

fn map(state: &mut State, input: &Value, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    if input.is_undefined() {
        return Ok(input.clone());
    }
    let arguments = arguments.into_values();
    let (first, rest) = arguments.split_first().ok_or(minijinja::ErrorKind::MissingArgument)?;
    let mut mapped = Vec::new();
    if first.is_kwargs() {
        let options = Kwargs::try_from(first.clone())?;
        let (path, fallback) = (python::str(options.get("attribute")?), options.get::<Option<Value>>("default")?);
        options.assert_all_used()?;
        let members = items(input)?.into_iter().map(|item| dig(&item, dotted(&path)));
        mapped.extend(members.map(|member| fallback.clone().filter(|_| member.is_undefined()).unwrap_or(member)));
    } else {
        for item in items(input)? {
            let result = state.apply_filter(&python::str(first), &[&[item], rest].concat())?;
            crate::limits::allocate(value::size_of(&result))?;
            mapped.push(result);
        }
    }
    Ok(value::list(mapped)?)
}
