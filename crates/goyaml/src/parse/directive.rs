//! The `%YAML` and `%TAG` lines before a document.

use super::cursor::{Token, is_gap};
use super::properties::is_word;
use super::{Parsed, Parser};

pub(super) enum Directive<'a> {
    Version { supported: bool },
    Tag { handle: &'a str, prefix: String },
}

impl<'a> Parser<'a> {
    /// Reads all directives, and tells whether there were any.
    pub(super) fn directives(&mut self) -> Parsed<bool> {
        let mut has_version = false;
        while self.next_token() == Token::Directive {
            let start = self.at.offset;
            match self.directive()? {
                Directive::Version { .. } if has_version => {
                    return self.bad_grammar(start, "found duplicate %YAML directive");
                }
                Directive::Version { supported: false } => {
                    return self.bad_grammar(start, "found incompatible YAML document");
                }
                Directive::Version { supported: true } => has_version = true,
                Directive::Tag { handle, prefix } => {
                    if self.tag_prefixes.insert(handle, prefix).is_some() {
                        return self.bad_grammar(start, "found duplicate %TAG directive");
                    }
                }
            }
        }
        Ok(has_version || !self.tag_prefixes.is_empty())
    }

    pub(super) fn directive(&mut self) -> Parsed<Directive<'a>> {
        self.step(1, false);
        let directive = match self.take_while(is_word) {
            "" => return self.bad_token("could not find expected directive name"),
            _ if !is_gap(self.byte()) => return self.bad_token("found unexpected non-alphabetical character"),
            "YAML" => self.version_directive()?,
            "TAG" => self.tag_directive()?,
            _ => return self.bad_token("found unknown directive name"),
        };
        self.finish_line().map(|()| directive)
    }

    fn version_directive(&mut self) -> Parsed<Directive<'a>> {
        self.skip_blanks();
        let major = self.version_number()?;
        if self.byte() != b'.' {
            return self.bad_token("did not find expected digit or '.' character");
        }
        self.at.offset += 1;
        Ok(Directive::Version { supported: (major, self.version_number()?) == (1, 1) })
    }

    fn version_number(&mut self) -> Parsed<u8> {
        match self.take_while(|byte| byte.is_ascii_digit()) {
            digits if digits.len() > 2 => self.bad_token("found extremely long version number"),
            digits => digits.parse().or_else(|_| self.bad_token("did not find expected version number")),
        }
    }

    fn tag_directive(&mut self) -> Parsed<Directive<'a>> {
        self.skip_blanks();
        let handle = self.take_while(|byte| byte == b'!' || is_word(byte));
        if !(handle.starts_with('!') && handle.ends_with('!')) {
            return self.bad_token("did not find expected '!'");
        }
        if !matches!(self.byte(), b' ' | b'\t') {
            return self.bad_token("did not find expected whitespace");
        }
        self.skip_blanks();
        let prefix = self.tag_uri()?;
        if !is_gap(self.byte()) {
            return self.bad_token("did not find expected whitespace or line break");
        }
        Ok(Directive::Tag { handle, prefix })
    }
}
