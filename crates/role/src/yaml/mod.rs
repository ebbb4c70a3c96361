//! YAML as PyYAML reads and writes it: keys keep their order, and scalars follow YAML 1.1.

mod scalar;
mod write;

use goyaml::{Content, Document, Node};
use indexmap::IndexMap;

pub use self::write::Style;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Value};

/// What a node holds.
pub enum Shape<'d> {
    Scalar(Value),
    List(Vec<Node<'d>>),
    /// Each key with its node and its value's node. Merges are expanded, and a repeated key has its last value.
    Dict(IndexMap<Value, (Node<'d>, Node<'d>)>),
}

pub fn shape(node: Node<'_>) -> Result<Shape<'_>> {
    limits::spend(1)?;
    if let Some(tag) = node.custom_tag().filter(|tag| *tag != "!unsafe") {
        return Err(Error::unsupported("the YAML tag", tag));
    }
    Ok(match (node.plain_text(), node.content()) {
        (Some(text), _) => Shape::Scalar(scalar::resolve(text).unwrap_or_else(|| text.into())),
        (_, Content::String(text)) => Shape::Scalar(limits::allocate(text.len()).map(|()| text.into())?),
        (_, Content::Sequence(items)) => Shape::List(items.collect()),
        (_, Content::Mapping(mapping)) => Shape::Dict(entries(mapping.keys_and_values())?),
        (_, Content::Float(number)) => Shape::Scalar(number.into()),
        (_, Content::Int(number)) => Shape::Scalar(number.into()),
        (_, Content::Uint(number)) => Shape::Scalar(number.into()),
        (_, Content::Bool(flag)) => Shape::Scalar(flag.into()),
        (_, Content::Null) => Shape::Scalar(Value::from(())),
    })
}

fn entries<'d>(mut children: impl Iterator<Item = Node<'d>>) -> Result<IndexMap<Value, (Node<'d>, Node<'d>)>> {
    let (mut merged, mut own) = (IndexMap::new(), Vec::new());
    while let (Some(key), Some(item)) = (children.next(), children.next()) {
        if key.plain_text() != Some("<<") {
            own.push((to_value(key, 0)?, (key, item)));
            continue;
        }
        let sources = if let Content::Sequence(sources) = item.content() { sources.collect() } else { vec![item] };
        for source in sources.into_iter().rev() {
            if let Shape::Dict(entries) = shape(source)? {
                merged.extend(entries);
            }
        }
    }
    merged.extend(own);
    Ok(merged)
}

pub fn to_value(node: Node, depth: usize) -> Result<Value> {
    limits::check_depth(depth)?;
    match shape(node)? {
        Shape::Scalar(scalar) => Ok(scalar),
        Shape::List(items) => {
            value::list(items.into_iter().map(|item| to_value(item, depth + 1)).collect::<Result<Vec<_>>>()?)
        }
        Shape::Dict(entries) => {
            let entries = entries.into_iter().map(|(key, (_, item))| Ok((key, to_value(item, depth + 1)?)));
            value::dict(entries.collect::<Result<Vec<_>>>()?)
        }
    }
}

/// The documents of a text. A first one that is only comments is left out.
pub fn split(text: &str) -> Vec<&str> {
    let (mut documents, mut start, mut offset, mut begun) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && begun {
            documents.push(&text[start..offset]);
            start = offset;
        }
        begun |= !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
        offset += line.len();
    }
    documents.extend(begun.then(|| &text[start..]));
    documents
}

/// Every document of rendered text or of a value, as data.
pub fn read_values(text: &str) -> Result<Vec<Value>> {
    limits::spend(text.len() / 16)?;
    let (mut values, mut lines_before) = (Vec::new(), 0);
    for part in split(text) {
        limits::spend(10)?;
        let document = Document::parse(part.as_bytes()).map_err(|error| {
            let line = lines_before + error.line().unwrap_or(1);
            Error::invalid(format!("invalid YAML at line {line} of the rendered text: {}", error.cause()))
                .with_notes(excerpt(text, line))
        })?;
        values.push(to_value(document.root(), 0)?);
        lines_before += part.lines().count();
    }
    Ok(values)
}

/// The lines of `text` around the 1-based line `faulty`.
fn excerpt(text: &str, faulty: usize) -> Vec<String> {
    const BEFORE: usize = 4;
    const AFTER: usize = 2;
    let near = text.lines().zip(1..=faulty + AFTER).skip(faulty.saturating_sub(BEFORE + 1));
    let shown =
        near.map(|(line, number)| format!("{}{number:>4} | {line:.200}", if number == faulty { '>' } else { ' ' }));
    std::iter::once("The rendered text:".to_owned()).chain(shown).collect()
}
