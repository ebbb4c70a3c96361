//! Refuses a well-formed document that has no JSON form, or whose aliases expand beyond bounds. After this, reading a
//! document cannot fail.

use std::cell::Cell;

use crate::tree::{Content, Kind, Node};
use crate::{Error, MAX_DEPTH, MAX_NODES, cost, float};

/// Bytes of text that aliases may repeat. Go bounds only the number of nodes.
const MAX_ALIASED_TEXT: usize = 32 << 20;
/// About how much of a node an error quotes.
const MAX_QUOTED_BYTES: usize = 2048;
const ALIASED_BYTES_PER_NODE: usize = 16;

/// Adds the document's size to `size`, even if it is refused: see [`Document::parse_measured`](crate::Document::parse_measured).
pub(crate) fn convertible(root: Node, size: &mut usize) -> Result<(), Error> {
    let mut walk = Walk { nodes: 1, ..Walk::default() };
    let walked = walk.node(root, 0, false);
    *size += walk.nodes + walk.aliased_numbers + walk.aliased_text / ALIASED_BYTES_PER_NODE;
    walked?;
    match (walk.unsupported_key, walk.not_finite) {
        (Some((key, value)), _) => {
            let go_type = if matches!(key.content(), Content::Null) { "%!s(<nil>)" } else { "uint64" };
            let (key_text, value) = (go_syntax(key, "<nil>"), go_syntax(value, "<nil>"));
            let go_text = format!("unsupported map key of type: {go_type}, key: {key_text}, value: {value}");
            Err(not_json(key, "a key must not be null or an integer above 2^63", &go_text))
        }
        (_, Some((node, value))) => Err(not_json(node, "JSON cannot hold .inf or .nan", &float::unsupported(value))),
        _ => Ok(()),
    }
}

fn not_json(node: Node, cause: &str, go_text: &str) -> Error {
    Error::new(Some(node.line()), cause, format!("error converting YAML to JSON: {go_text}"))
}

fn refuse(node: Node, cause: &str) -> Error {
    Error::yaml(node.line(), cause, cause)
}

#[derive(Default)]
struct Walk<'d> {
    nodes: usize,
    aliased_nodes: usize,
    aliased_text: usize,
    /// The steps for reading long numbers again.
    aliased_numbers: usize,
    // Go meets these two in later passes, so any other fault comes first.
    unsupported_key: Option<(Node<'d>, Node<'d>)>,
    not_finite: Option<(Node<'d>, f64)>,
}

impl<'d> Walk<'d> {
    fn node(&mut self, node: Node<'d>, depth: usize, aliased: bool) -> Result<(), Error> {
        self.count(node, aliased)?;
        match node.kind() {
            Kind::Plain | Kind::Float if node.text().ends_with(['f', 'F', 'n', 'N']) => {
                if let Content::Float(value) = node.content()
                    && !value.is_finite()
                {
                    self.not_finite.get_or_insert((node, value));
                }
                Ok(())
            }
            Kind::Plain | Kind::Float | Kind::Text => Ok(()),
            Kind::Alias => self.node(node.alias_target().unwrap_or(node), depth, true),
            _ if depth >= MAX_DEPTH => Err(refuse(node, &format!("exceeded max depth of {MAX_DEPTH}"))),
            Kind::Sequence => node.children().try_for_each(|item| self.node(item, depth + 1, aliased)),
            Kind::Mapping => {
                let mut children = node.children();
                while let (Some(key), Some(value)) = (children.next(), children.next()) {
                    if key.is_merge_key() {
                        self.merge(value, depth + 1, aliased)?;
                    } else {
                        self.key(key, value, depth + 1, aliased)?;
                        self.node(value, depth + 1, aliased)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn key(&mut self, key: Node<'d>, value: Node<'d>, depth: usize, aliased: bool) -> Result<(), Error> {
        if matches!(key.kind(), Kind::Plain | Kind::Text) {
            self.count(key, aliased)?;
        } else {
            let not_finite = self.not_finite;
            self.node(key, depth, aliased)?;
            self.not_finite = not_finite;
        }
        match key.content() {
            Content::Null | Content::Uint(_) => _ = self.unsupported_key.get_or_insert((key, value)),
            Content::Sequence(_) | Content::Mapping(_) => {
                let go_text = format!("invalid map key: {}", go_syntax(key, ""));
                return Err(Error::yaml(key.line(), "invalid map key: a list or a map cannot be a key", &go_text));
            }
            _ => {}
        }
        Ok(())
    }

    fn merge(&mut self, value: Node<'d>, depth: usize, aliased: bool) -> Result<(), Error> {
        let mut merge_one = |merged: Node<'d>| match merged.content() {
            Content::Mapping(_) => self.node(merged, depth, aliased),
            _ => Err(refuse(merged, "map merge requires map or sequence of maps as the value")),
        };
        if value.kind() == Kind::Sequence { value.children().try_for_each(merge_one) } else { merge_one(value) }
    }

    #[inline]
    fn count(&mut self, node: Node, aliased: bool) -> Result<(), Error> {
        self.nodes += 1;
        if aliased { self.count_aliased(node) } else { Ok(()) }
    }

    /// Go lets 99% of a small document come from aliases, falling to 10% of one with four million nodes.
    fn count_aliased(&mut self, node: Node) -> Result<(), Error> {
        self.aliased_nodes += 1;
        if matches!(node.kind(), Kind::Plain | Kind::Text | Kind::Float) {
            self.aliased_text += node.text().len();
            self.aliased_numbers += cost::long_number_steps(node.text().as_bytes());
        }
        let nodes = self.nodes as f64;
        let too_large = self.nodes > MAX_NODES || self.aliased_text > MAX_ALIASED_TEXT;
        let share = 0.99 - 0.89 * ((nodes - 400_000.0) / 3_600_000.0).clamp(0.0, 1.0);
        if (self.nodes > 1000 && self.aliased_nodes as f64 > share * nodes) || too_large {
            return Err(refuse(node, "document contains excessive aliasing"));
        }
        Ok(())
    }
}

/// The node as Go's `%#v` prints it.
fn go_syntax(node: Node, null: &str) -> String {
    abridged_go_syntax(node, null, &Cell::new(MAX_QUOTED_BYTES))
}

fn abridged_go_syntax(node: Node, null: &str, room: &Cell<usize>) -> String {
    let Some(left) = room.get().checked_sub(8) else { return String::new() };
    room.set(left);
    let inner = |node| abridged_go_syntax(node, "interface {}(nil)", room);
    match node.content() {
        Content::Null => null.to_owned(),
        Content::Bool(value) => value.to_string(),
        Content::Int(value) => value.to_string(),
        Content::Uint(value) => format!("{value:#x}"),
        Content::Float(value) => float::yaml(value),
        Content::String(text) => {
            room.set(left.saturating_sub(text.len()));
            format!("{:?}", &text[..text.floor_char_boundary(left)])
        }
        Content::Sequence(items) => {
            let items: Vec<_> = items.map(inner).take_while(|item| !item.is_empty()).collect();
            format!("[]interface {{}}{{{}}}", items.join(", "))
        }
        Content::Mapping(_) => {
            let mut pairs = std::collections::BTreeMap::new();
            node.each_pair(&mut |key, value| _ = pairs.insert(inner(key), inner(value)));
            let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}:{value}")).collect();
            format!("map[interface {{}}]interface {{}}{{{}}}", pairs.join(", "))
        }
    }
}
