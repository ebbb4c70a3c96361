//! Splits a template into text and the tokens of its actions.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::tree::Span;
use super::{Parsed, fault};
use crate::fmt::{describe_rune, first_rune};

static OPENING: LazyLock<Finder> = LazyLock::new(|| Finder::new("{{"));

/// Digits and the underscore count as letters.
static IS_ASCII_LETTER: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `}}`
    Close,
    Assign,
    Declare,
    Pipe,
    LeftParen,
    RightParen,
    Comma,
    Dot,
    /// A whole chain, `.a.b.c`.
    Fields,
    Variable,
    /// A keyword or the name of a function.
    Word,
    String,
    RawString,
    Character,
    Number,
    /// Punctuation that means nothing.
    Other,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    pub follows_space: bool,
}

/// What ends a stretch of text.
#[derive(PartialEq, Eq)]
pub enum Boundary {
    Action,
    Comment,
    End,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a [u8],
    position: usize,
    action_start: usize,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Lexer<'a> {
        Lexer { source, position: 0, action_start: 0 }
    }

    /// Reads text, trimmed as the markers ask, and the `{{` or whole comment after it.
    pub fn text(&mut self) -> Parsed<(Span, Boundary)> {
        let start = self.position;
        let found = if self.rest().starts_with(b"{{") { Some(0) } else { OPENING.find(self.rest()) };
        let Some(length) = found else {
            self.position = self.source.len();
            return Ok((Span::new(start, self.position), Boundary::End));
        };
        let mut end = start + length;
        self.action_start = end;
        self.position = end + 2;
        if matches!(self.rest(), [b'-', space, ..] if is_space(*space)) {
            self.position += 2;
            end -= self.source[start..end].iter().rev().take_while(|byte| is_space(**byte)).count();
        }
        let boundary = if self.rest().starts_with(b"/*") { self.comment()? } else { Boundary::Action };
        Ok((Span::new(start, end), boundary))
    }

    /// The `{{` of the current action.
    pub fn opening(&self) -> Span {
        Span::new(self.action_start, self.action_start + 2)
    }

    fn comment(&mut self) -> Parsed<Boundary> {
        let Some(length) = memmem::find(&self.rest()[2..], b"*/") else {
            return fault(self.opening(), "unclosed comment");
        };
        self.position += length + 4;
        let end = Span::new(self.position - 2, self.position);
        match self.close() {
            Some(_) => Ok(Boundary::Comment),
            None => fault(end, "comment ends before closing delimiter"),
        }
    }

    /// Reads `}}`, or ` -}}` and the white space after it.
    #[inline]
    fn close(&mut self) -> Option<Span> {
        let (length, trims) = match self.rest() {
            [b'}', b'}', ..] => (2, false),
            [space, b'-', b'}', b'}', ..] if is_space(*space) => (4, true),
            _ => return None,
        };
        self.position += length;
        let span = Span::new(self.position - 2, self.position);
        if trims {
            self.skip(is_space);
        }
        Some(span)
    }

    /// Reads the next token of an action.
    pub fn token(&mut self) -> Parsed<Token> {
        let before = self.position;
        while matches!(self.rest(), [space, next @ ..] if is_space(*space) && !next.starts_with(b"-}}")) {
            self.position += 1;
        }
        let start = self.position;
        let follows_space = start > before;
        if let Some(span) = self.close() {
            return Ok(Token { kind: Kind::Close, span, follows_space });
        }
        let Some(first) = self.peek() else { return fault(self.opening(), "unclosed action") };
        self.position += 1;
        let kind = self.finish_token(first, start)?;
        Ok(Token { kind, span: self.since(start), follows_space })
    }

    #[inline]
    fn finish_token(&mut self, first: u8, start: usize) -> Parsed<Kind> {
        Ok(match first {
            b'=' => Kind::Assign,
            b':' if self.accept(b"=") => Kind::Declare,
            b':' => return fault(self.since(start), "expected :="),
            b'|' => Kind::Pipe,
            b'(' => Kind::LeftParen,
            b')' => Kind::RightParen,
            b',' => Kind::Comma,
            b'"' => self.quoted(start, Kind::String, "unterminated quoted string")?,
            b'\'' => self.quoted(start, Kind::Character, "unterminated character constant")?,
            b'`' => {
                let Some(length) = memchr::memchr(b'`', self.rest()) else {
                    return fault(self.since(start), "unterminated raw quoted string");
                };
                self.position += length + 1;
                Kind::RawString
            }
            b'$' => self.name().map(|_| Kind::Variable)?,
            b'.' if !self.peek().is_some_and(|next| next.is_ascii_digit()) => self.fields()?,
            b'.' | b'+' | b'-' | b'0'..=b'9' => self.number(start)?,
            _ if letter_width(&self.source[start..]) > 0 => {
                self.position = start;
                self.name().map(|_| Kind::Word)?
            }
            _ if first.is_ascii_graphic() => Kind::Other,
            _ => return self.refuse_rune(start, "unrecognized character in action:"),
        })
    }

    fn fields(&mut self) -> Parsed<Kind> {
        if self.name()? == 0 {
            return Ok(Kind::Dot);
        }
        while matches!(self.rest(), [b'.', next @ ..] if letter_width(next) > 0 && !next[0].is_ascii_digit()) {
            self.position += 1;
            self.name()?;
        }
        Ok(Kind::Fields)
    }

    /// Reads letters and digits up to something that may follow a name, and gives their length.
    #[inline(always)]
    fn name(&mut self) -> Parsed<usize> {
        let start = self.position;
        self.skip(|byte| IS_ASCII_LETTER[usize::from(byte)]);
        if self.peek().is_some_and(|byte| !byte.is_ascii()) {
            self.skip_letters();
        }
        match self.rest() {
            [] | [b'.' | b',' | b'|' | b':' | b'(' | b')', ..] | [b'}', b'}', ..] => Ok(self.position - start),
            [space, ..] if is_space(*space) => Ok(self.position - start),
            _ => self.refuse_rune(self.position, "bad character"),
        }
    }

    #[cold]
    fn skip_letters(&mut self) {
        while let width @ 1.. = letter_width(self.rest()) {
            self.position += width;
        }
    }

    #[cold]
    fn refuse_rune<T>(&self, at: usize, problem: &str) -> Parsed<T> {
        let (rune, width) = first_rune(&self.source[at..]);
        fault(Span::new(at, at + width), format_args!("{problem} {}", describe_rune(rune)))
    }

    fn quoted(&mut self, start: usize, kind: Kind, unterminated: &str) -> Parsed<Kind> {
        loop {
            self.position +=
                memchr::memchr3(self.source[start], b'\\', b'\n', self.rest()).unwrap_or(self.rest().len());
            match self.rest() {
                [] | [b'\n', ..] | [b'\\'] | [b'\\', b'\n', ..] => return fault(self.since(start), unterminated),
                [b'\\', ..] => self.position += 2,
                _ => {
                    self.position += 1;
                    return Ok(kind);
                }
            }
        }
    }

    /// Reads what looks like a number, or like a complex one (`1+2i`); the parser judges it.
    #[inline(never)]
    fn number(&mut self, start: usize) -> Parsed<Kind> {
        self.position = start;
        let mut is_plausible = self.number_part();
        if is_plausible && matches!(self.peek(), Some(b'+' | b'-')) {
            is_plausible = self.number_part() && self.source[self.position - 1] == b'i';
        }
        if !is_plausible {
            let text = String::from_utf8_lossy(&self.source[start..self.position]);
            return fault(self.since(start), format_args!("bad number syntax: {text:?}"));
        }
        Ok(Kind::Number)
    }

    fn number_part(&mut self) -> bool {
        self.accept(b"+-");
        let (radix, exponent): (u32, &[u8]) = match self.rest() {
            [b'0', b'x' | b'X', ..] => (16, b"pP"),
            [b'0', b'o' | b'O', ..] => (8, b""),
            [b'0', b'b' | b'B', ..] => (2, b""),
            _ => (10, b"eE"),
        };
        if radix != 10 {
            self.position += 2;
        }
        let digits = |radix| move |byte| byte == b'_' || char::from(byte).is_digit(radix);
        self.skip(digits(radix));
        if self.accept(b".") {
            self.skip(digits(radix));
        }
        if self.accept(exponent) {
            self.accept(b"+-");
            self.skip(digits(10));
        }
        self.accept(b"i");
        let stray = letter_width(self.rest());
        self.position += stray;
        stray == 0
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    fn accept(&mut self, choices: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| choices.contains(&byte));
        self.position += usize::from(found);
        found
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        self.position += self.rest().iter().take_while(|byte| wanted(**byte)).count();
    }

    fn since(&self, start: usize) -> Span {
        Span::new(start, self.position)
    }
}

/// The width of the letter, digit or underscore that `text` starts with, or 0.
#[inline]
fn letter_width(text: &[u8]) -> usize {
    match text.first() {
        Some(&byte) if IS_ASCII_LETTER[usize::from(byte)] => 1,
        Some(0x80..) => match first_rune(text) {
            (rune, width) if rune.is_alphanumeric() => width,
            _ => 0,
        },
        _ => 0,
    }
}
