//! Reads a format string and matches its directives with the arguments.

use super::printer::Printer;
use super::{Spec, first_rune, write_value};
use crate::{Budget, Result, Str, Value};

/// Go's bound on widths and precisions.
const MAX_NUMBER: usize = 1_000_000;

/// `fmt.Sprintf`. As in Go, a bad directive is no error but shows in the text, like `%!d(string=a)`.
pub fn sprintf(budget: &Budget, format: &[u8], arguments: &[Value]) -> Result<Str> {
    let out = Vec::with_capacity(format.len() + 64);
    let mut reader = Reader {
        rest: format,
        arguments,
        next: 0,
        is_reordered: false,
        has_bad_index: false,
        may_close_index: true,
        out,
    };
    while let Some(percent) = memchr::memchr(b'%', reader.rest) {
        reader.out.extend_from_slice(&reader.rest[..percent]);
        reader.rest = &reader.rest[percent + 1..];
        budget.step(2)?;
        budget.check_output(reader.out.len())?;
        reader.directive(budget)?;
    }
    reader.out.extend_from_slice(reader.rest);
    reader.report_unused(budget)?;
    Ok(reader.out.into())
}

struct Reader<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    /// Whether any directive had an `[n]`, after which unused arguments are no fault.
    is_reordered: bool,
    has_bad_index: bool,
    /// False once a search found no `]`, so that a run of `%[` takes linear time.
    may_close_index: bool,
    out: Vec<u8>,
}

impl Reader<'_> {
    fn directive(&mut self, budget: &Budget) -> Result<()> {
        self.has_bad_index = false;
        let mut spec = self.spec();
        if self.rest.is_empty() {
            self.out.extend_from_slice(b"%!(NOVERB)");
            return Ok(());
        }
        let (verb, width) = first_rune(self.rest);
        self.rest = &self.rest[width..];
        match self.arguments.get(self.next) {
            _ if verb == '%' => self.out.push(b'%'),
            _ if self.has_bad_index => self.out.extend(format!("%!{verb}(BADINDEX)").bytes()),
            None => self.out.extend(format!("%!{verb}(MISSING)").bytes()),
            Some(argument) => {
                self.next += 1;
                if matches!(verb, 'v' | 'w') {
                    spec = Spec { go_syntax: spec.sharp, field_names: spec.plus, sharp: false, plus: false, ..spec };
                }
                Printer::new(budget, &mut self.out, spec).argument(argument, verb)?;
            }
        }
        Ok(())
    }

    /// Reads everything between the `%` and the verb.
    fn spec(&mut self) -> Spec {
        let mut spec = Spec::default();
        loop {
            *match self.rest.first() {
                Some(b'#') => &mut spec.sharp,
                Some(b'0') => &mut spec.zero,
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.minus,
                Some(b' ') => &mut spec.space,
                _ => break,
            } = true;
            self.rest = &self.rest[1..];
        }
        let mut is_index_pending = self.index();
        if self.accept(b'*') {
            is_index_pending = false;
            let width = self.number_argument();
            self.complain_unless(width.is_some(), "%!(BADWIDTH)");
            spec.width = width.map_or(0, isize::unsigned_abs);
            spec.minus |= width.is_some_and(isize::is_negative);
        } else if let Some(width) = number(&mut self.rest) {
            spec.width = width;
            self.has_bad_index |= is_index_pending;
        }
        if self.rest.len() > 1 && self.accept(b'.') {
            self.has_bad_index |= is_index_pending;
            is_index_pending = self.index();
            if self.accept(b'*') {
                is_index_pending = false;
                spec.precision = self.number_argument().and_then(|precision| precision.try_into().ok());
                self.complain_unless(spec.precision.is_some(), "%!(BADPREC)");
            } else {
                spec.precision = number(&mut self.rest).or(Some(0));
            }
        }
        if !is_index_pending {
            self.index();
        }
        spec
    }

    fn complain_unless(&mut self, is_fine: bool, complaint: &str) {
        if !is_fine {
            self.out.extend_from_slice(complaint.as_bytes());
        }
    }

    fn accept(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    /// Reads an `[n]` if there is one, and tells whether it was well formed.
    fn index(&mut self) -> bool {
        if !self.accept(b'[') {
            return false;
        }
        self.is_reordered = true;
        let close = self.may_close_index.then(|| memchr::memchr(b']', self.rest)).flatten();
        self.may_close_index = close.is_some();
        let position = close.filter(|_| self.rest.len() > 1).and_then(|close| {
            let mut digits = &self.rest[..close];
            self.rest = &self.rest[close + 1..];
            number(&mut digits).filter(|_| digits.is_empty())
        });
        match position {
            Some(position) if (1..=self.arguments.len()).contains(&position) => self.next = position - 1,
            _ => self.has_bad_index = true,
        }
        position.is_some()
    }

    /// Takes the argument of a `*`.
    fn number_argument(&mut self) -> Option<isize> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        argument.as_integer().filter(|number| number.unsigned_abs() <= MAX_NUMBER as u128).map(|number| number as isize)
    }

    fn report_unused(&mut self, budget: &Budget) -> Result<()> {
        if self.is_reordered || self.next == self.arguments.len() {
            return Ok(());
        }
        for (position, argument) in self.arguments[self.next..].iter().enumerate() {
            self.out.extend_from_slice(if position == 0 { b"%!(EXTRA " } else { b", " });
            if !argument.is_nil() {
                self.out.extend(argument.type_name().bytes().chain([b'=']));
            }
            write_value(budget, &mut self.out, argument)?;
        }
        self.out.push(b')');
        Ok(())
    }
}

/// Reads digits. Like Go, gives up on the whole of `text` when they grow absurd.
fn number(text: &mut &[u8]) -> Option<usize> {
    let mut number = None;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        if number > Some(MAX_NUMBER) {
            *text = &[];
            return None;
        }
        number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
        *text = rest;
    }
    number
}
