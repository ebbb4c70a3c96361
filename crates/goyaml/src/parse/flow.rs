//! Collections in brackets and braces. Indentation means nothing inside them.

use super::cursor::Token;
use super::fault::NO_CONTENT;
use super::properties::Properties;
use super::{Indent, Parsed, Parser};
use crate::tree::{Id, Kind};

impl Parser<'_> {
    pub(super) fn flow_collection(&mut self, indent: Indent) -> Parsed<Id> {
        let start = self.at.offset;
        let (kind, closer, unclosed) = match self.byte() {
            b'[' => (Kind::Sequence, b']', "did not find expected ',' or ']'"),
            _ => (Kind::Mapping, b'}', "did not find expected ',' or '}'"),
        };
        let mut children = self.open()?;
        self.step(1, true);
        while !self.flow_reaches(closer) {
            let offset = self.at.offset;
            match (kind, self.flow_entry(indent, closer)?) {
                (Kind::Sequence, (item, None)) => self.append(&mut children, item)?,
                (Kind::Sequence, (key, Some(value))) => {
                    let mut pair = self.open()?;
                    self.append(&mut pair, key)?;
                    self.append(&mut pair, value)?;
                    let pair = self.close(Kind::Mapping, offset, pair);
                    self.append(&mut children, pair)?;
                }
                (_, (key, value)) => {
                    let value = value.unwrap_or_else(|| self.push_null());
                    self.append(&mut children, key)?;
                    self.append(&mut children, value)?;
                }
            }
            if self.flow_reaches(b',') {
                self.step(1, true);
            } else if self.byte() != closer {
                return self.unexpected_in(indent, 1, unclosed);
            }
        }
        self.step(1, false);
        Ok(self.close(kind, start, children))
    }

    fn flow_reaches(&mut self, indicator: u8) -> bool {
        self.next_token_in(true);
        self.byte() == indicator
    }

    /// Reads a lone node, or a key and its value.
    fn flow_entry(&mut self, indent: Indent, closer: u8) -> Parsed<(Id, Option<Id>)> {
        let start = self.at;
        let explicit = self.byte() == b'?';
        if explicit {
            self.step(1, false);
        }
        let key = if explicit && (self.flow_reaches(b':') || self.byte() == b',' || self.byte() == closer) {
            self.push_null()
        } else {
            self.flow_node(indent)?
        };
        if !(self.flow_reaches(b':') && (explicit || self.within_key_span(start))) {
            return Ok((key, explicit.then(|| self.push_null())));
        }
        self.step(1, false);
        let value =
            if self.flow_reaches(b',') || self.byte() == closer { self.push_null() } else { self.flow_node(indent)? };
        Ok((key, Some(value)))
    }

    fn flow_node(&mut self, indent: Indent) -> Parsed<Id> {
        let mut properties = Properties::NONE;
        let mut token = self.next_token_in(true);
        while token == Token::Property && self.property(&mut properties)? {
            token = self.next_token_in(true);
        }
        let node = match token {
            Token::Plain => self.plain(indent, true)?,
            Token::Quoted => self.quoted()?,
            Token::Open => self.flow_collection(indent)?,
            _ if !properties.is_empty() => self.push_null(),
            Token::Alias => self.alias()?,
            _ => return self.unexpected_in(indent, 1, NO_CONTENT),
        };
        self.attach(&properties, node);
        Ok(node)
    }
}
