//! Ansible's tests, and those of Jinja's in which the engine differs.

use std::cmp::Ordering;

use minijinja::Environment;
use minijinja::value::{Rest, ValueKind, ValueOrKwargs};

use super::arguments::{Arguments, Function};
use super::filters::pattern;
use crate::error::{Error, Result};
use crate::value::{self, Value, iterate, python};

const TESTS: &[(&[&str], Function)] = &[
    (&["match"], |input, arguments| pattern::test(input, arguments, Some("match"))),
    (&["search"], |input, arguments| pattern::test(input, arguments, Some("search"))),
    (&["regex"], |input, arguments| pattern::test(input, arguments, None)),
    (&["version", "version_compare"], version),
    (&["contains"], |input, arguments| contains(input, &arguments.required("value")?).map(Value::from)),
    (&["subset", "issubset"], |input, arguments| is_subset(input, &arguments.required("b")?)),
    (&["superset", "issuperset"], |input, arguments| is_subset(&arguments.required("b")?, input)),
    (&["any"], |input, _| Ok(iterate(input)?.iter().any(Value::is_true).into())),
    (&["all"], |input, _| Ok(iterate(input)?.iter().all(Value::is_true).into())),
    (&["truthy"], |input, arguments| truthy(input, arguments).map(Value::from)),
    (&["falsy"], |input, arguments| truthy(input, arguments).map(|truthy| Value::from(!truthy))),
    (&["changed", "change"], |input, _| outcome(input, "changed").map(Value::from)),
    (&["skipped", "skip"], |input, _| outcome(input, "skipped").map(Value::from)),
    (&["failed", "failure"], |input, _| outcome(input, "failed").map(Value::from)),
    (&["succeeded", "success", "successful"], |input, _| outcome(input, "failed").map(|failed| Value::from(!failed))),
    (&["number"], |input, _| Ok(matches!(input.kind(), ValueKind::Number | ValueKind::Bool).into())),
    (&["sequence", "iterable"], |input, _| {
        Ok(matches!(input.kind(), ValueKind::String | ValueKind::Seq | ValueKind::Map).into())
    }),
];

pub fn register(engine: &mut Environment) {
    // The engine's own, which Ansible lacks.
    ["endingwith", "int", "safe", "startingwith"].into_iter().for_each(|name| engine.remove_test(name));
    for &(names, test) in TESTS {
        for &name in names {
            let call = move |values: Rest<ValueOrKwargs>| {
                Arguments::call(name, values, |arguments| {
                    let input = arguments.any("").unwrap_or_default();
                    if !matches!(name, "number" | "sequence" | "iterable") {
                        value::require_complete(&input)?;
                    }
                    test(&input, arguments)
                })
            };
            engine.add_test(name, call);
            engine.add_test(format!("ansible.builtin.{name}"), call);
        }
    }
}

fn contains(container: &Value, item: &Value) -> Result<bool> {
    match (container.as_str(), item.as_str()) {
        (Some(text), Some(part)) => Ok(text.contains(part)),
        _ => Ok(iterate(container)?.contains(item)),
    }
}

fn is_subset(part: &Value, whole: &Value) -> Result<Value> {
    let whole: indexmap::IndexSet<_> = iterate(whole)?.into_iter().collect();
    Ok(iterate(part)?.iter().all(|item| whole.contains(item)).into())
}

fn truthy(input: &Value, arguments: &mut Arguments) -> Result<bool> {
    let converted = arguments.flag("convert_bool", false)?.then(|| python::boolean(input)).flatten();
    Ok(converted.unwrap_or(input.is_true()))
}

fn outcome(result: &Value, field: &str) -> Result<bool> {
    Ok(value::expect_dict(result)?.get(&Value::from(field)).is_some_and(Value::is_true))
}

fn version(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (left, right) = (python::str(input), arguments.text("version")?);
    let operator = arguments.text_or("operator", "eq")?;
    let default_type = if arguments.flag("strict", false)? { "strict" } else { "loose" };
    if left.is_empty() || right.is_empty() {
        return Err(Error::invalid("a version is empty"));
    }
    let order = match arguments.text_or("version_type", default_type)?.as_str() {
        "loose" => compare_loose(&left, &right)?,
        "strict" => staged(&left, &['a', 'b'])?.cmp(&staged(&right, &['a', 'b'])?),
        "semver" | "semantic" => staged(&left, &['-'])?.cmp(&staged(&right, &['-'])?),
        other => return Err(Error::unsupported("the version_type", other)),
    };
    Ok(Value::from(match operator.as_str() {
        "==" | "=" | "eq" => order.is_eq(),
        "!=" | "<>" | "ne" => order.is_ne(),
        "<" | "lt" => order.is_lt(),
        "<=" | "le" => order.is_le(),
        ">" | "gt" => order.is_gt(),
        ">=" | "ge" => order.is_ge(),
        other => return Err(Error::unsupported("the version operator", other)),
    }))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Number(u128),
    Word(&'a [u8]),
}

/// Runs of digits, of small letters and of anything else; dots only separate.
fn parts(version: &str) -> impl Iterator<Item = Part<'_>> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs = version.split('.').flat_map(move |piece| piece.as_bytes().chunk_by(move |a, b| class(a) == class(b)));
    runs.map(|run| String::from_utf8_lossy(run).parse().map_or(Part::Word(run), Part::Number))
}

fn compare_loose(left: &str, right: &str) -> Result<Ordering> {
    match parts(left).zip(parts(right)).find(|(a, b)| a != b) {
        Some((Part::Number(_), Part::Word(_)) | (Part::Word(_), Part::Number(_))) => {
            Err(Error::invalid("the versions cannot be compared: one has a word where the other has a number"))
        }
        _ => Ok(parts(left).cmp(parts(right))),
    }
}

/// A sort key in which a pre-release, which begins at one of `markers`, comes before its release.
fn staged<'a>(version: &'a str, markers: &[char]) -> Result<(Vec<u64>, bool, Vec<Part<'a>>)> {
    let version = version.split_once('+').map_or(version, |(version, _build)| version);
    let (release, stage) = version.split_at(version.find(markers).unwrap_or(version.len()));
    let numbers: Result<Vec<u64>, _> = release.split('.').map(str::parse).collect();
    let numbers = numbers.ok().filter(|numbers| (2..=3).contains(&numbers.len()));
    let mut numbers = numbers.ok_or_else(|| Error::invalid("a version is not of the given type"))?;
    numbers.resize(3, 0);
    Ok((numbers, stage.is_empty(), parts(stage).collect()))
}
