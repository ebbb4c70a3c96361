//! Where the parts of block collections go.

use std::borrow::Cow;

use super::Dialect;
use super::style::fits_before_colon;
use crate::text::push_spaces;

/// What comes just before a node, and in which column that collection's entries begin.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Root,
    /// `key:`
    AfterKey(usize),
    /// A lone `-`, `?` or `:`, on whose line a nested collection begins.
    AfterIndicator(usize),
}

impl Place {
    /// The column of the node's own lines, if it is a scalar.
    pub fn indent(self) -> usize {
        match self {
            Place::Root => 2,
            Place::AfterKey(column) | Place::AfterIndicator(column) => column + 2,
        }
    }
}

pub(super) struct Writer {
    pub out: String,
    pub line_start: usize,
    pub dialect: Dialect,
    /// Go leaves the key `<<` bare, so that it reads back as a merge.
    pub quotes_merge_key: bool,
}

impl Writer {
    pub fn new(dialect: Dialect) -> Writer {
        Writer { out: String::with_capacity(256), line_start: 0, dialect, quotes_merge_key: false }
    }

    pub fn len(&self) -> usize {
        self.out.len()
    }

    pub fn finish(mut self) -> String {
        self.start_line(0);
        self.out
    }

    /// Writes a scalar that needs no quotes, or the beginning of one that does.
    pub fn word(&mut self, word: &str, place: Place) {
        if !matches!(place, Place::Root) {
            self.out.push(' ');
        }
        self.out.push_str(word);
    }

    /// Indents a new line, or this one if it is still empty.
    pub fn start_line(&mut self, indent: usize) {
        if self.out.len() > self.line_start {
            self.line_break('\n');
        }
        push_spaces(&mut self.out, indent);
    }

    pub fn line_break(&mut self, character: char) {
        self.out.push(character);
        self.line_start = self.out.len();
    }

    pub fn sequence<T, E>(
        &mut self,
        items: &[T],
        place: Place,
        mut write: impl FnMut(&mut Writer, &T, Place) -> Result<(), E>,
    ) -> Result<(), E> {
        let column = match place {
            Place::Root => 0,
            Place::AfterKey(column) if self.dialect == Dialect::V2 => column,
            _ => place.indent(),
        };
        if items.is_empty() {
            self.word("[]", place);
        }
        for (index, item) in items.iter().enumerate() {
            self.start_entry(index, column, place);
            self.out.push('-');
            write(self, item, Place::AfterIndicator(column))?;
        }
        Ok(())
    }

    pub fn mapping<T: Copy, E>(
        &mut self,
        entries: &[(Cow<str>, T)],
        place: Place,
        mut write: impl FnMut(&mut Writer, T, Place) -> Result<(), E>,
    ) -> Result<(), E> {
        let column = if matches!(place, Place::Root) { 0 } else { place.indent() };
        if entries.is_empty() {
            self.word("{}", place);
        }
        for (index, (key, value)) in entries.iter().enumerate() {
            self.start_entry(index, column, place);
            let value_place = if fits_before_colon(key) {
                self.key(key);
                Place::AfterKey(column)
            } else {
                self.out.push('?');
                self.string(key, Place::AfterIndicator(column));
                self.start_line(column);
                Place::AfterIndicator(column)
            };
            self.out.push(':');
            write(self, *value, value_place)?;
        }
        Ok(())
    }

    fn start_entry(&mut self, index: usize, column: usize, place: Place) {
        match (index, place) {
            (0, Place::AfterIndicator(_)) => self.out.push(' '),
            _ => self.start_line(column),
        }
    }
}
