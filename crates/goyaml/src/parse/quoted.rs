//! Scalars in single or double quotes.

use super::{Parsed, Parser};
use crate::text::NAMED_ESCAPES;
use crate::tree::{Id, Kind};

impl Parser<'_> {
    pub(super) fn quoted(&mut self) -> Parsed<Id> {
        let (start, quote) = (self.at.offset, self.byte());
        let escape = if quote == b'"' { b'\\' } else { quote };
        let decoded = self.tree.decoded.len();
        self.step(1, false);
        loop {
            let from = self.at.offset;
            let Some(len) = memchr::memchr3(quote, escape, b'\n', &self.bytes[from..]) else {
                self.at.offset = self.bytes.len();
                return self.bad_token_from(start, "found unexpected end of stream");
            };
            let text = &self.source[from..from + len];
            self.at.offset += len;
            match (self.byte(), self.byte_at(self.at.offset + 1)) {
                (b'\n', _) => {
                    self.tree.decoded.push_str(text.trim_ascii_end());
                    self.skip_quoted_gap(start)?;
                    self.fold(from + len..self.at.offset);
                }
                (b'\\', b'\n') => {
                    self.tree.decoded.push_str(text);
                    self.at.offset += 1;
                    self.skip_quoted_gap(start)?;
                    self.keep_breaks(from + len + 2..self.at.offset);
                }
                (b'\\', letter) => {
                    let character = self.escape(letter)?;
                    self.tree.decoded.push_str(text);
                    self.tree.decoded.push(character);
                }
                (b'\'', b'\'') => {
                    self.tree.decoded.push_str(&self.source[from..=from + len]);
                    self.at.offset += 2;
                }
                _ => {
                    self.at.offset += 1;
                    if from == start + 1 {
                        return Ok(self.push(Kind::Text, start, from, len, false));
                    }
                    self.tree.decoded.push_str(text);
                    return Ok(self.push_decoded(Kind::Text, start, decoded));
                }
            }
        }
    }

    fn skip_quoted_gap(&mut self, start: usize) -> Parsed<()> {
        while self.byte() == b'\n' {
            self.next_line();
            self.skip_blanks();
        }
        if self.at_document_marker() {
            self.bad_token_from(start, "found unexpected document indicator")
        } else {
            Ok(())
        }
    }

    fn escape(&mut self, letter: u8) -> Parsed<char> {
        self.at.offset += 1 + usize::from(letter.is_ascii() && letter != 0);
        Ok(match letter {
            b'\t' | b' ' | b'"' | b'\'' | b'\\' => letter.into(),
            b'x' => self.code_point(2)?,
            b'u' => self.code_point(4)?,
            b'U' => self.code_point(8)?,
            _ => match NAMED_ESCAPES.iter().find(|(name, _)| *name == letter) {
                Some(&(_, character)) => character,
                None => return self.bad_token("found unknown escape character"),
            },
        })
    }

    fn code_point(&mut self, digits: usize) -> Parsed<char> {
        let hex = self.source.get(self.at.offset..self.at.offset + digits).filter(|hex| !hex.starts_with('+'));
        let Some(code) = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok()) else {
            return self.bad_token("did not find expected hexdecimal number");
        };
        self.at.offset += digits;
        char::from_u32(code).map_or_else(|| self.bad_token("found invalid Unicode character escape code"), Ok)
    }
}
