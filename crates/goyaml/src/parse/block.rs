//! Collections that indentation delimits.

use super::cursor::{Cursor, Token};
use super::fault::NO_CONTENT;
use super::properties::Properties;
use super::{Indent, Parsed, Parser};
use crate::tree::{Id, Kind};

const NO_KEY: &str = "did not find expected key";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parent {
    Document,
    Mapping,
    Sequence,
    /// A sequence whose dashes are in the column of its parent's keys.
    FlushSequence,
}

impl Parser<'_> {
    /// Reads the node, possibly empty, that follows a `-`, `?` or `:` of the collection in column `indent`.
    pub(super) fn block_node(&mut self, indent: Indent, parent: Parent) -> Parsed<Id> {
        // Properties on earlier lines belong to a mapping that begins here, those on its first line to its first key.
        let mut above = Properties::NONE;
        let node = loop {
            let token = self.next_token();
            let start = self.at;
            let flush = start.column() == indent;
            match token {
                _ if start.column() < indent || token.ends_document() => break self.push_null(),
                Token::Plain if !start.fresh => break self.plain(indent, false)?,
                Token::BlockScalar => break self.block_scalar(indent)?,
                Token::Dash if start.fresh && !flush => break self.block_sequence(Parent::Sequence)?,
                Token::Dash if start.fresh && parent == Parent::Mapping => {
                    break self.block_sequence(Parent::FlushSequence)?;
                }
                Token::Dash if start.fresh => break self.push_null(),
                Token::Question | Token::Colon if start.fresh && !flush => break self.block_mapping(start, None)?,
                _ if start.fresh
                    && flush
                    && (token.may_begin_key() || matches!(token, Token::Question | Token::Colon)) =>
                {
                    if parent == Parent::Sequence && above.is_empty() {
                        return self.unexpected(indent, NO_CONTENT);
                    }
                    break self.push_null();
                }
                _ if token.may_begin_key() => {
                    if let Some(node) = self.node_or_mapping(token, indent, &mut above)? {
                        break node;
                    }
                }
                _ if above.is_empty() => return self.unexpected(indent, NO_CONTENT),
                _ => break self.push_null(),
            }
        };
        self.attach(&above, node);
        Ok(node)
    }

    /// Reads what begins on this line and, if that turns out to be a key, its mapping. Returns `None` if the line has
    /// only properties. Those that are not the key's are added to `above`.
    fn node_or_mapping(&mut self, token: Token, indent: Indent, above: &mut Properties) -> Parsed<Option<Id>> {
        let start = self.at;
        let mut own = Properties::NONE;
        let node = self.line_node(token, indent, &mut own).map_err(|fault| self.first_fault(fault, start, indent))?;
        if let Some(key) = node
            && start.fresh
            && self.colon_follows(start)
        {
            if self.is_overlooked_key(token, key) {
                // The colon is a valid token, though one that belongs to nothing.
                self.at.fresh = true;
                return Ok(node);
            }
            self.attach(&own, key);
            return self.block_mapping(start, Some(key)).map(Some);
        }
        if (token == Token::Alias && !above.is_empty()) || !above.absorb(own) {
            // This begins a second node, which the parent will refuse.
            self.at = start;
            return Ok(Some(self.push_null()));
        }
        Ok(node)
    }

    /// Reads the properties on this line into `own`, and the node if it begins there too.
    fn line_node(&mut self, mut token: Token, indent: Indent, own: &mut Properties) -> Parsed<Option<Id>> {
        let line = self.at.line_start;
        while token == Token::Property && self.property(own)? {
            token = self.next_token();
            if self.at.line_start != line {
                return Ok(None);
            }
        }
        Ok(Some(match token {
            Token::Plain => self.plain(indent, false)?,
            Token::Quoted => self.quoted()?,
            Token::Open => self.flow_collection(indent)?,
            Token::BlockScalar => self.block_scalar(indent)?,
            Token::Alias if own.is_empty() => self.alias()?,
            _ => self.push_null(),
        }))
    }

    #[inline]
    fn colon_follows(&mut self, key_start: Cursor) -> bool {
        self.next_token() == Token::Colon && self.within_key_span(key_start)
    }

    /// Go's reader does not take a bare `{}` or `[]` for a key. `first` is the token that `key` began with.
    fn is_overlooked_key(&self, first: Token, key: Id) -> bool {
        first == Token::Open && self.tree.slots[key as usize].len == 0
    }

    /// With `first_key`, the cursor is on that key's colon.
    fn block_mapping(&mut self, start: Cursor, mut first_key: Option<Id>) -> Parsed<Id> {
        let indent = start.column();
        let mut children = self.open()?;
        loop {
            let (key, explicit) = match first_key.take() {
                Some(key) => (key, false),
                None => match self.next_token() {
                    token if self.at.column() < indent || token.ends_document() => break,
                    _ if self.at.column() > indent || !self.at.fresh => return self.unexpected(indent, NO_KEY),
                    Token::Question => {
                        self.step(1, true);
                        (self.block_node(indent, Parent::Mapping)?, true)
                    }
                    token if token.may_begin_key() => (self.implicit_key(token, indent)?, false),
                    _ => return self.unexpected(indent, NO_KEY),
                },
            };
            let value =
                if !explicit || (self.next_token() == Token::Colon && self.at.fresh && self.at.column() == indent) {
                    self.step(1, explicit);
                    self.block_node(indent, Parent::Mapping)?
                } else {
                    self.push_null()
                };
            self.append(&mut children, key)?;
            self.append(&mut children, value)?;
        }
        Ok(self.close(Kind::Mapping, start.offset, children))
    }

    /// Reads a key, and stops on its colon.
    #[inline]
    fn implicit_key(&mut self, token: Token, indent: Indent) -> Parsed<Id> {
        if token == Token::Plain
            && let Some(key) = self.plain_key()
        {
            return Ok(key);
        }
        let start = self.at;
        let mut own = Properties::NONE;
        let key = self.line_node(token, indent, &mut own).map_err(|fault| self.first_fault(fault, start, indent))?;
        match key {
            Some(key) if self.colon_follows(start) && !self.is_overlooked_key(token, key) => {
                self.attach(&own, key);
                Ok(key)
            }
            _ => {
                self.at = start;
                self.unexpected(indent, NO_KEY)
            }
        }
    }

    fn block_sequence(&mut self, kind: Parent) -> Parsed<Id> {
        let (start, indent) = (self.at.offset, self.at.column());
        let mut children = self.open()?;
        loop {
            match self.next_token() {
                Token::Dash if self.at.column() == indent && self.at.fresh => {
                    self.step(1, true);
                    let item = self.block_node(indent, kind)?;
                    self.append(&mut children, item)?;
                }
                token if kind == Parent::FlushSequence || self.at.column() < indent || token.ends_document() => break,
                _ => return self.unexpected(indent, "did not find expected '-' indicator"),
            }
        }
        Ok(self.close(Kind::Sequence, start, children))
    }
}
