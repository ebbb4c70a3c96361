//! Moving through the text, and telling what comes next.

use super::{Indent, Parser};

/// An implicit key and its `:` must be on one line and at most this many characters apart.
const MAX_KEY_SPAN: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor {
    pub offset: usize,
    pub line_start: usize,
    /// Whether a block entry may begin here: only indentation and `-`, `?` or `:` come before it on the line.
    pub fresh: bool,
}

impl Cursor {
    pub const START: Cursor = Cursor { offset: 0, line_start: 0, fresh: true };

    pub fn column(self) -> Indent {
        (self.offset - self.line_start) as Indent
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    End,
    Directive,
    DocumentStart,
    DocumentEnd,
    Dash,
    Question,
    Colon,
    Comma,
    /// `[` or `{`.
    Open,
    /// `]` or `}`.
    Close,
    Alias,
    /// An anchor or a tag.
    Property,
    BlockScalar,
    Quoted,
    Plain,
    Invalid,
}

impl Token {
    pub fn ends_document(self) -> bool {
        matches!(self, Token::End | Token::Directive | Token::DocumentStart | Token::DocumentEnd)
    }

    pub fn may_begin_key(self) -> bool {
        matches!(self, Token::Plain | Token::Quoted | Token::Open | Token::Alias | Token::Property)
    }
}

/// Whether the byte is white space or marks the end of the text.
pub(super) fn is_gap(byte: u8) -> bool {
    // The input holds no control characters but tab and line feed.
    byte <= b' '
}

impl<'a> Parser<'a> {
    /// The byte at `offset`, or zero past the end.
    #[inline]
    pub(super) fn byte_at(&self, offset: usize) -> u8 {
        self.bytes.get(offset).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn byte(&self) -> u8 {
        self.byte_at(self.at.offset)
    }

    /// Moves past an indicator.
    #[inline]
    pub(super) fn step(&mut self, len: usize, fresh: bool) {
        self.at.offset += len;
        self.at.fresh = fresh;
    }

    /// Moves past the `\n` under the cursor.
    #[inline]
    pub(super) fn next_line(&mut self) {
        self.at.offset += 1;
        self.at.line_start = self.at.offset;
    }

    #[inline]
    pub(super) fn line_end(&self) -> usize {
        memchr::memchr(b'\n', &self.bytes[self.at.offset..]).map_or(self.bytes.len(), |len| self.at.offset + len)
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at.offset;
        self.at.offset += self.bytes[start..].iter().take_while(|&&byte| wanted(byte)).count();
        &self.source[start..self.at.offset]
    }

    /// The number of spaces under the cursor, counted eight at a time.
    #[inline]
    pub(super) fn spaces(&self) -> usize {
        let mut rest = &self.bytes[self.at.offset..];
        let all = rest.len();
        while let Some((word, tail)) = rest.split_first_chunk::<8>() {
            let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                return all - rest.len() + others.trailing_zeros() as usize / 8;
            }
            rest = tail;
        }
        all - rest.len() + rest.iter().take_while(|&&byte| byte == b' ').count()
    }

    pub(super) fn skip_blanks(&mut self) {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
    }

    /// Moves past the rest of a header line, which may hold only a comment.
    pub(super) fn finish_line(&mut self) -> super::Parsed<()> {
        self.skip_blanks();
        if self.byte() == b'#' {
            self.at.offset = self.line_end();
        }
        match self.byte() {
            b'\n' => self.next_line(),
            0 => {}
            _ => return self.bad_token("did not find expected comment or line break"),
        }
        Ok(())
    }

    /// Moves past white space and comments in block context, where a tab cannot indent.
    #[inline]
    pub(super) fn next_token(&mut self) -> Token {
        self.next_token_in(false)
    }

    #[inline]
    pub(super) fn next_token_in(&mut self, flow: bool) -> Token {
        loop {
            match self.byte() {
                b'a'..=b'z' => return Token::Plain,
                b' ' => self.at.offset += self.spaces(),
                b'\t' if flow || !self.at.fresh => self.at.offset += 1,
                b'#' => self.at.offset = self.line_end(),
                b'\n' => {
                    self.next_line();
                    self.at.fresh |= !flow;
                }
                byte => return self.token(byte, flow),
            }
        }
    }

    #[inline]
    fn token(&self, byte: u8, flow: bool) -> Token {
        let alone = || is_gap(self.byte_at(self.at.offset + 1));
        match byte {
            0 => Token::End,
            b'-' if alone() => Token::Dash,
            b'-' if self.at_document_marker() => Token::DocumentStart,
            b'.' if self.at_document_marker() => Token::DocumentEnd,
            b'%' if self.at.column() == 0 => Token::Directive,
            b'?' if flow || alone() => Token::Question,
            b':' if flow || alone() => Token::Colon,
            b',' => Token::Comma,
            b'[' | b'{' => Token::Open,
            b']' | b'}' => Token::Close,
            b'*' => Token::Alias,
            b'&' | b'!' => Token::Property,
            b'|' | b'>' if !flow => Token::BlockScalar,
            b'"' | b'\'' => Token::Quoted,
            b'|' | b'>' | b'%' | b'@' | b'`' | b'\t' => Token::Invalid,
            _ => Token::Plain,
        }
    }

    #[inline]
    pub(super) fn at_document_marker(&self) -> bool {
        self.at.column() == 0
            && matches!(self.bytes[self.at.offset..], [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..])
            && is_gap(self.byte_at(self.at.offset + 3))
    }

    /// Whether a `:` under the cursor could belong to a key that begins at `start`.
    #[inline]
    pub(super) fn within_key_span(&self, start: Cursor) -> bool {
        self.at.line_start == start.line_start
            && (self.at.offset - start.offset <= MAX_KEY_SPAN
                || self.source[start.offset..self.at.offset].chars().nth(MAX_KEY_SPAN).is_none())
    }

    /// The character that the `\n` at `offset` stands for.
    #[inline]
    pub(super) fn line_break_at(&self, offset: usize) -> char {
        self.separators.binary_search_by_key(&offset, |&(at, _)| at).map_or('\n', |index| self.separators[index].1)
    }

    /// Decodes every line break in `gap`, and nothing else of it.
    pub(super) fn keep_breaks(&mut self, gap: std::ops::Range<usize>) {
        for offset in gap {
            if self.bytes[offset] == b'\n' {
                self.tree.decoded.push(self.line_break_at(offset));
            }
        }
    }

    /// Decodes the white space between two lines of text: a lone break is a space, and of several the first is dropped.
    pub(super) fn fold(&mut self, gap: std::ops::Range<usize>) {
        let Some(first) = gap.clone().find(|&offset| self.bytes[offset] == b'\n') else { return };
        let before = self.tree.decoded.len();
        self.keep_breaks(first + usize::from(self.line_break_at(first) == '\n')..gap.end);
        if self.tree.decoded.len() == before {
            self.tree.decoded.push(' ');
        }
    }
}
