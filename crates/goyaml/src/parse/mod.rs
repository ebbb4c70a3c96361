//! A recursive-descent parser that works straight on the text.
//!
//! It reads a node first and learns from a following `:` that the node was a key. Nodes are linked by index, so the
//! mapping can then be built around it, and nothing is read twice. Where Go's reader strays from the YAML
//! specification, this one follows Go.

mod block;
mod block_scalar;
mod cursor;
mod directive;
mod fault;
mod flow;
mod plain;
mod properties;
mod quoted;

use std::collections::HashMap;

use self::cursor::{Cursor, Token};
use self::fault::Parsed;
use crate::input::{Input, line_at};
use crate::tree::{Id, Kind, Slot};
use crate::{Error, MAX_DEPTH, MAX_NODES};

/// The column of the innermost block collection.
type Indent = isize;
const TOP_LEVEL: Indent = -1;

#[derive(Debug, Clone, Default)]
pub(crate) struct Tree {
    pub slots: Vec<Slot>,
    /// The text of the scalars that escapes or folding make differ from their source.
    pub decoded: String,
    pub root: Id,
    /// The tags outside YAML's core schema, and for each node that has one, its index among them.
    pub tag_names: Vec<String>,
    pub tagged: HashMap<Id, usize>,
}

pub(crate) fn first_document(input: &Input) -> Result<Tree, Error> {
    let mut parser = Parser {
        source: &input.text,
        bytes: input.text.as_bytes(),
        separators: &input.separators,
        at: Cursor::START,
        depth: 0,
        tree: Tree { slots: Vec::with_capacity((input.text.len() / 24).min(4096) + 8), ..Tree::default() },
        anchors: HashMap::new(),
        anchored: Vec::new(),
        tag_prefixes: HashMap::new(),
        bad_value: None,
    };
    let root = parser.document();
    if let Some(flaw) = input.flaw_seen_from(parser.at.offset) {
        return Err(Error::yaml(line_at(&input.text, input.text.len()), flaw, flaw));
    }
    parser.tree.root = root.map_err(|fault| fault.into_error(&input.text))?;
    parser.bad_value.map_or(Ok(parser.tree), Err)
}

struct Parser<'a> {
    source: &'a str,
    bytes: &'a [u8],
    separators: &'a [(usize, char)],
    at: Cursor,
    depth: usize,
    tree: Tree,
    /// The latest definition of each name, as an index into `anchored`.
    anchors: HashMap<&'a str, usize>,
    /// The node of each anchor definition, once that node is complete.
    anchored: Vec<Option<Id>>,
    tag_prefixes: HashMap<&'a str, String>,
    /// The first node without a meaning. A syntax error anywhere in the document is reported instead.
    bad_value: Option<Error>,
}

/// The children of a collection that is being read.
#[derive(Default)]
struct Children {
    first: Id,
    last: Id,
    len: u32,
}

impl Parser<'_> {
    fn document(&mut self) -> Parsed<Id> {
        let has_directives = self.directives()?;
        match self.next_token() {
            Token::DocumentStart => self.step(3, false),
            _ if has_directives => return self.unexpected(TOP_LEVEL, "did not find expected <document start>"),
            Token::DocumentEnd => return self.unexpected(TOP_LEVEL, fault::NO_CONTENT),
            _ => {}
        }
        let root = self.block_node(TOP_LEVEL, block::Parent::Document)?;
        // Whatever follows the root is ignored, provided that its beginning is made of valid tokens.
        self.next_token();
        self.look_ahead(TOP_LEVEL, 0)?;
        Ok(root)
    }

    #[inline]
    fn push(&mut self, kind: Kind, offset: usize, start: usize, len: usize, decoded: bool) -> Id {
        let (offset, start, len) = (offset as u32, start as u32, len as u32);
        self.tree.slots.push(Slot { kind, decoded, offset, start, len, next: 0 });
        (self.tree.slots.len() - 1) as Id
    }

    /// Adds a scalar whose text is everything that was put into the `decoded` buffer from `start` on.
    fn push_decoded(&mut self, kind: Kind, offset: usize, start: usize) -> Id {
        self.push(kind, offset, start, self.tree.decoded.len() - start, true)
    }

    fn push_null(&mut self) -> Id {
        self.push(Kind::Plain, self.at.offset, 0, 0, false)
    }

    fn open(&mut self) -> Parsed<Children> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return self.bad_token(format!("exceeded max depth of {MAX_DEPTH}"));
        }
        Ok(Children::default())
    }

    #[inline]
    fn append(&mut self, children: &mut Children, child: Id) -> Parsed<()> {
        if self.tree.slots.len() > MAX_NODES {
            return self.bad_token(format!("exceeded max size of {MAX_NODES} nodes"));
        }
        if children.len == 0 {
            children.first = child;
        } else {
            self.tree.slots[children.last as usize].next = child;
        }
        children.last = child;
        children.len += 1;
        Ok(())
    }

    fn close(&mut self, kind: Kind, offset: usize, children: Children) -> Id {
        self.depth -= 1;
        self.push(kind, offset, children.first as usize, children.len as usize, false)
    }
}
