//! Writing a string in the style chosen for it.

use std::borrow::Cow;

use super::Dialect;
use super::layout::{Place, Writer};
use super::style::{Style, choose, is_break, is_printable};
use crate::text::{NAMED_ESCAPES, hexadecimal};

/// go-yaml v2 folds a line at the first fitting space past this column.
const WIDTH: usize = 80;
const BASE64_WIDTH: usize = 70;

impl Writer {
    pub fn string(&mut self, text: &str, place: Place) {
        self.word("", place);
        self.scalar(text, place.indent(), self.dialect == Dialect::V2);
    }

    pub fn key(&mut self, text: &str) {
        if self.quotes_merge_key && text == "<<" {
            return self.out.push_str("\"<<\"");
        }
        self.scalar(text, 0, false);
    }

    pub fn binary(&mut self, base64: &str, place: Place) {
        self.word("!!binary ", place);
        if base64.len() < BASE64_WIDTH {
            return self.out.push_str(base64);
        }
        let lines = (0..base64.len()).step_by(BASE64_WIDTH).map(|at| &base64[at..base64.len().min(at + BASE64_WIDTH)]);
        self.literal(&lines.flat_map(|line| [line, "\n"]).collect::<String>(), place.indent());
    }

    fn scalar(&mut self, text: &str, indent: usize, folds: bool) {
        let style = choose(text, self.dialect);
        let (quote, body) = match style {
            Style::Literal => return self.literal(text, indent),
            Style::Plain => ("", Cow::Borrowed(text)),
            Style::Single => ("'", text.replace('\'', "''").into()),
            Style::Double => ("\"", escaped(text).into()),
        };
        self.out.push_str(quote);
        if style == Style::Single && body.contains(is_break) {
            self.lines(&body, indent, folds);
        } else if folds {
            self.folded(&body, indent, style == Style::Double);
        } else {
            self.out.push_str(&body);
        }
        self.out.push_str(quote);
    }

    /// Breaks at a space that has text on both sides. In double quotes more spaces may follow it, the first escaped.
    fn folded(&mut self, text: &str, indent: usize, double_quoted: bool) {
        if self.out.len() - self.line_start + text.len() <= WIDTH {
            return self.out.push_str(text);
        }
        let bytes = text.as_bytes();
        let mut column = self.out[self.line_start..].chars().count();
        let mut written = 0;
        for (at, character) in text.char_indices() {
            let breaks = character == ' '
                && column > WIDTH
                && at > 0
                && bytes[at - 1] != b' '
                && bytes.get(at + 1).is_some_and(|&next| double_quoted || next != b' ');
            column += 1;
            if breaks {
                self.out.push_str(&text[written..at]);
                self.start_line(indent);
                if bytes[at + 1] == b' ' {
                    self.out.push('\\');
                }
                (written, column) = (at + 1, self.out.len() - self.line_start);
            }
        }
        self.out.push_str(&text[written..]);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.out.push('|');
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.out.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
        self.line_break('\n');
        self.lines(text, indent, false);
    }

    /// Keeps the text's own line breaks, and indents each line that is not empty.
    fn lines(&mut self, text: &str, indent: usize, folds: bool) {
        for piece in text.split_inclusive(is_break) {
            let line = piece.strip_suffix(is_break).unwrap_or(piece);
            if !line.is_empty() && self.out.len() == self.line_start {
                self.start_line(indent);
            }
            if folds {
                self.folded(line, indent, false)
            } else {
                self.out.push_str(line)
            }
            if let Some(line_break) = piece[line.len()..].chars().next() {
                self.line_break(line_break);
            }
        }
    }
}

fn escaped(text: &str) -> String {
    // Go looks for a byte order mark at the start of the string when it means to look at each character.
    let escapes_all = text.starts_with('\u{feff}');
    let mut out = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if matches!(character, '"' | '\\') {
            out.extend(['\\', character]);
        } else if is_printable(character) && !is_break(character) && !escapes_all {
            out.push(character);
        } else if let Some(&(letter, _)) = NAMED_ESCAPES.iter().find(|(_, named)| *named == character) {
            out.extend(['\\', letter.into()]);
        } else {
            let (letter, digits) = match character {
                ..='\u{ff}' => ('x', 2),
                '\u{100}'..='\u{ffff}' => ('u', 4),
                _ => ('U', 8),
            };
            out.extend(['\\', letter]);
            out.extend(hexadecimal(character, digits).map(|digit| digit.to_ascii_uppercase()));
        }
    }
    out
}
