//! A parsed document: one flat list of nodes that point into the text.

use std::borrow::Cow;

use crate::input::{Input, line_at};
use crate::resolve::{Resolved, resolve};
use crate::{Error, MAX_INPUT, check, float, parse};

/// An index into a document's nodes.
pub(crate) type Id = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An unquoted scalar, whose text decides its type.
    Plain,
    Text,
    /// A scalar tagged `!!float`, which may be spelled as an integer.
    Float,
    Sequence,
    /// Its children are keys and values in turn.
    Mapping,
    Alias,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    pub kind: Kind,
    /// Whether a scalar's text is in the document's `decoded` buffer, as opposed to its source.
    pub decoded: bool,
    /// Where the node begins in the source.
    pub offset: u32,
    /// A scalar's first byte, a collection's first child or an alias's target.
    pub start: u32,
    /// A scalar's bytes or a collection's children.
    pub len: u32,
    /// The following child of the same collection.
    pub next: Id,
}

/// The first document of a YAML text, known to convert to JSON. Cheap to build: scalars stay where they are in the
/// text, and get their type when they are read.
#[derive(Debug, Clone)]
pub struct Document<'a> {
    source: Cow<'a, str>,
    tree: parse::Tree,
}

impl<'a> Document<'a> {
    /// Accepts and refuses what `sigs.k8s.io/yaml` does. A text without a document reads as null.
    pub fn parse(text: &'a [u8]) -> Result<Self, Error> {
        Self::parse_measured(text, &mut 0)
    }

    /// Also adds to `size` the number of nodes with aliases expanded, which the length of the text does not tell.
    pub(crate) fn parse_measured(text: &'a [u8], size: &mut usize) -> Result<Self, Error> {
        if text.len() > MAX_INPUT {
            return Err(Error::plain(format!("the document is larger than {} MiB", MAX_INPUT >> 20)));
        }
        let input = Input::new(text);
        let tree = parse::first_document(&input)?;
        let document = Document { source: input.text, tree };
        check::convertible(document.root(), size)?;
        Ok(document)
    }

    pub fn into_owned(self) -> Document<'static> {
        Document { source: Cow::Owned(self.source.into_owned()), tree: self.tree }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(self.tree.root)
    }

    fn node(&self, id: Id) -> Node<'_> {
        Node { document: self, slot: &self.tree.slots[id as usize] }
    }
}

/// A place in a [`Document`].
#[derive(Debug, Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document<'d>,
    slot: &'d Slot,
}

/// What a [`Node`] holds.
#[derive(Debug, Clone)]
pub enum Content<'d> {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    Uint(u64),
    Float(f64),
    String(&'d str),
    Sequence(Items<'d>),
    Mapping(Mapping<'d>),
}

impl Content<'_> {
    /// The type as `encoding/json`'s errors name it.
    pub fn json_type(&self) -> &'static str {
        match self {
            Content::Null => "null",
            Content::Bool(_) => "bool",
            Content::Int(_) | Content::Uint(_) | Content::Float(_) => "number",
            Content::String(_) => "string",
            Content::Sequence(_) => "array",
            Content::Mapping(_) => "object",
        }
    }
}

impl<'d> Node<'d> {
    /// Follows an alias.
    #[inline]
    pub fn content(self) -> Content<'d> {
        let node = self.alias_target().unwrap_or(self);
        match node.slot.kind {
            Kind::Sequence => Content::Sequence(node.children()),
            Kind::Mapping => Content::Mapping(Mapping(node)),
            Kind::Text | Kind::Alias => Content::String(node.text()),
            Kind::Plain | Kind::Float => match resolve(node.text()) {
                Resolved::Null => Content::Null,
                Resolved::Bool(value) => Content::Bool(value),
                Resolved::Int(value) if node.slot.kind == Kind::Float => Content::Float(value as f64),
                Resolved::Int(value) => Content::Int(value),
                Resolved::Uint(value) => Content::Uint(value),
                Resolved::Float(value) => Content::Float(value),
                Resolved::Text => Content::String(node.text()),
            },
        }
    }

    /// The scalar as Helm stores it in a string field of a struct, or uses it as a key: `1.10` becomes `1.1`, `yes`
    /// becomes `true` and null becomes empty. `None` for a collection.
    #[inline]
    pub fn coerce_to_string(self) -> Option<Cow<'d, str>> {
        Some(match self.content() {
            Content::String(text) => text.into(),
            Content::Null => "".into(),
            Content::Bool(value) => value.to_string().into(),
            Content::Int(value) => value.to_string().into(),
            Content::Uint(value) => value.to_string().into(),
            Content::Float(value) => float::yaml(value as f32).into(),
            Content::Sequence(_) | Content::Mapping(_) => return None,
        })
    }

    /// The value under `key`, if this is a mapping that has one.
    pub fn get(self, key: &str) -> Option<Node<'d>> {
        self.entry(key).map(|(_, value)| value)
    }

    pub(crate) fn entry(self, name: &str) -> Option<(Node<'d>, Node<'d>)> {
        let Content::Mapping(mapping) = self.content() else { return None };
        let mut found = None;
        mapping.0.each_pair(&mut |key, value| {
            if key.coerce_to_string().is_some_and(|key| key == name) {
                found = Some((key, value));
            }
        });
        found
    }

    /// The text of an unquoted scalar, for a reader with its own rules for types.
    pub fn plain_text(self) -> Option<&'d str> {
        let node = self.alias_target().unwrap_or(self);
        (node.slot.kind == Kind::Plain).then(|| node.text())
    }

    /// A tag outside YAML's core schema, such as `!unsafe`.
    pub fn custom_tag(self) -> Option<&'d str> {
        let tree = &self.document.tree;
        let id = tree.slots.element_offset(self.alias_target().unwrap_or(self).slot)?;
        tree.tagged.get(&(id as Id)).map(|&name| tree.tag_names[name].as_str())
    }

    /// The 1-based line on which the node begins.
    pub fn line(self) -> usize {
        line_at(&self.document.source, self.slot.offset as usize)
    }

    pub(crate) fn kind(self) -> Kind {
        self.slot.kind
    }

    pub(crate) fn alias_target(self) -> Option<Node<'d>> {
        (self.slot.kind == Kind::Alias).then(|| self.document.node(self.slot.start))
    }

    /// A scalar's text.
    #[inline]
    pub(crate) fn text(self) -> &'d str {
        self.slot.text(&self.document.source, &self.document.tree.decoded)
    }

    /// A collection's children.
    pub(crate) fn children(self) -> Items<'d> {
        Items { document: self.document, next: self.slot.start, left: self.slot.len }
    }

    pub(crate) fn is_merge_key(self) -> bool {
        self.slot.len == 2 && self.slot.kind == Kind::Plain && self.text() == "<<"
    }

    /// Visits a mapping's pairs with merges expanded, so that of two equal keys the later one counts.
    pub(crate) fn each_pair(self, visit: &mut impl FnMut(Node<'d>, Node<'d>)) {
        let mut children = self.alias_target().unwrap_or(self).children();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            if !key.is_merge_key() {
                visit(key, value);
            } else if value.kind() == Kind::Sequence {
                value.children().collect::<Vec<_>>().into_iter().rev().for_each(|merged| merged.each_pair(visit));
            } else {
                value.each_pair(visit);
            }
        }
    }
}

impl Slot {
    #[inline]
    pub fn text<'t>(&self, source: &'t str, decoded: &'t str) -> &'t str {
        let buffer = if self.decoded { decoded } else { source };
        &buffer[self.start as usize..self.start as usize + self.len as usize]
    }
}

/// The items of a sequence.
#[derive(Debug, Clone)]
pub struct Items<'d> {
    document: &'d Document<'d>,
    next: Id,
    left: u32,
}

impl<'d> Iterator for Items<'d> {
    type Item = Node<'d>;

    #[inline]
    fn next(&mut self) -> Option<Node<'d>> {
        self.left = self.left.checked_sub(1)?;
        let node = self.document.node(self.next);
        self.next = node.slot.next;
        Some(node)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Items<'_> {}

/// The entries of a mapping.
#[derive(Debug, Clone, Copy)]
pub struct Mapping<'d>(Node<'d>);

impl<'d> Mapping<'d> {
    /// Visits the entries as written, with `<<` merges expanded. A key can come twice: the later value counts.
    pub fn for_each(self, mut visit: impl FnMut(Cow<'d, str>, Node<'d>)) {
        self.0.each_pair(&mut |key, value| visit(key.coerce_to_string().unwrap_or_default(), value));
    }

    /// Keys and values in turn, as written: `<<` is not expanded.
    pub fn keys_and_values(self) -> Items<'d> {
        self.0.children()
    }

    /// The entries sorted by key, each key once.
    pub fn entries(self) -> Vec<(Cow<'d, str>, Node<'d>)> {
        let mut entries = Vec::with_capacity(self.0.slot.len as usize / 2);
        self.for_each(|key, value| entries.push((key, value)));
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                kept.1 = later.1;
            }
            same
        });
        entries
    }
}
