//! Literal (`|`) and folded (`>`) scalars.

use super::{Indent, Parsed, Parser};
use crate::tree::{Id, Kind};

impl Parser<'_> {
    pub(super) fn block_scalar(&mut self, parent: Indent) -> Parsed<Id> {
        let (start, folded) = (self.at.offset, self.byte() == b'>');
        self.step(1, true);
        let (chomping, extra_indent) = self.block_scalar_header()?;

        let decoded = self.tree.decoded.len();
        // Where the line breaks that are still to be decoded begin.
        let mut gap = self.at.offset;
        let stated = extra_indent.map(|extra| parent.max(0) as usize + extra);
        let deepest = self.skip_empty_lines(stated.unwrap_or(usize::MAX))?;
        let indent = stated.unwrap_or(deepest.max((parent + 1) as usize).max(1));
        let mut previous_folds = None;
        while self.at.column() as usize == indent && self.byte() != 0 {
            let folds = folded && !matches!(self.byte(), b' ' | b'\t');
            if folds && previous_folds == Some(true) {
                self.fold(gap..self.at.line_start);
            } else {
                self.keep_breaks(gap..self.at.line_start);
            }
            previous_folds = Some(folds);
            gap = self.line_end();
            self.tree.decoded.push_str(&self.source[self.at.offset..gap]);
            self.at.offset = gap;
            self.skip_empty_lines(indent)?;
        }
        match chomping {
            Some(b'+') => self.keep_breaks(gap..self.at.offset),
            None if previous_folds.is_some() => self.keep_breaks(gap..self.at.offset.min(gap + 1)),
            _ => {}
        }
        Ok(self.push_decoded(Kind::Text, start, decoded))
    }

    /// Reads the chomping and indentation indicators, which come in either order.
    fn block_scalar_header(&mut self) -> Parsed<(Option<u8>, Option<usize>)> {
        let (mut chomping, mut extra_indent) = (None, None);
        loop {
            match self.byte() {
                sign @ (b'+' | b'-') if chomping.is_none() => chomping = Some(sign),
                b'0' if extra_indent.is_none() => return self.bad_token("found an indentation indicator equal to 0"),
                digit @ b'1'..=b'9' if extra_indent.is_none() => extra_indent = Some(usize::from(digit - b'0')),
                _ => return self.finish_line().map(|()| (chomping, extra_indent)),
            }
            self.at.offset += 1;
        }
    }

    /// Moves past at most `indent` spaces on each line, up to one that holds more. Returns the most that a line had.
    #[inline]
    fn skip_empty_lines(&mut self, indent: usize) -> Parsed<usize> {
        let mut deepest = 0;
        loop {
            let spaces = self.spaces().min(indent);
            self.at.offset += spaces;
            deepest = deepest.max(spaces);
            match self.byte() {
                b'\n' => self.next_line(),
                b'\t' if spaces < indent => {
                    return self.bad_token("found a tab character where an indentation space is expected");
                }
                _ => return Ok(deepest),
            }
        }
    }
}
