//! Unquoted scalars.

use super::cursor::is_gap;
use super::{Indent, Parsed, Parser};
use crate::tree::{Id, Kind};

impl Parser<'_> {
    /// Reads the commonest kind of key, text that a colon follows at once, and stops on the colon.
    #[inline]
    pub(super) fn plain_key(&mut self) -> Option<Id> {
        let start = self.at;
        let end = self.block_text_end();
        self.at.offset = end;
        if self.byte() == b':' && !is_gap(self.bytes[end - 1]) && self.within_key_span(start) {
            return Some(self.push(Kind::Plain, start.offset, start.offset, end - start.offset, false));
        }
        self.at = start;
        None
    }

    /// Reads a scalar and the white space after it.
    pub(super) fn plain(&mut self, indent: Indent, flow: bool) -> Parsed<Id> {
        let start = self.at.offset;
        let mut end = self.plain_line(flow);
        if !self.plain_continues(indent, flow)? {
            return Ok(self.push(Kind::Plain, start, start, end - start, false));
        }
        let decoded = self.tree.decoded.len();
        self.tree.decoded.push_str(&self.source[start..end]);
        loop {
            let line = self.at.offset;
            self.fold(end..line);
            end = self.plain_line(flow);
            self.tree.decoded.push_str(&self.source[line..end]);
            if !self.plain_continues(indent, flow)? {
                return Ok(self.push_decoded(Kind::Plain, start, decoded));
            }
        }
    }

    /// Moves past the scalar's text on this line, and returns where it ends without trailing blanks.
    #[inline]
    fn plain_line(&mut self, flow: bool) -> usize {
        let start = self.at.offset;
        self.at.fresh = false;
        self.at.offset = if flow { self.flow_text_end() } else { self.block_text_end() };
        start + self.bytes[start..self.at.offset].trim_ascii_end().len()
    }

    #[inline]
    fn block_text_end(&self) -> usize {
        let mut offset = self.at.offset;
        while let Some(len) = memchr::memchr3(b'\n', b':', b'#', &self.bytes[offset..]) {
            offset += len;
            if self.ends_text(offset, false) {
                return offset;
            }
            offset += 1;
        }
        self.bytes.len()
    }

    fn flow_text_end(&self) -> usize {
        (self.at.offset..self.bytes.len()).find(|&offset| self.ends_text(offset, true)).unwrap_or(self.bytes.len())
    }

    #[inline]
    fn ends_text(&self, offset: usize, flow: bool) -> bool {
        match self.byte_at(offset) {
            0 | b'\n' => true,
            b':' => is_gap(self.byte_at(offset + 1)),
            b'#' => is_gap(self.bytes[offset - 1]),
            b',' | b'?' | b'[' | b']' | b'{' | b'}' => flow,
            _ => false,
        }
    }

    /// Moves to the next line with content, if this one is over, and tells whether the scalar goes on there.
    #[inline]
    fn plain_continues(&mut self, indent: Indent, flow: bool) -> Parsed<bool> {
        if self.byte() != b'\n' {
            return Ok(false);
        }
        self.at.fresh = true;
        while self.byte() == b'\n' {
            self.next_line();
            self.at.offset += self.spaces();
            if self.byte() == b'\t' {
                if self.at.column() <= indent {
                    return self.bad_token("found a tab character that violates indentation");
                }
                self.skip_blanks();
            }
        }
        Ok((flow || self.at.column() > indent) && !self.ends_text(self.at.offset, flow) && !self.at_document_marker())
    }
}
