//! Regular expressions with Go's syntax and Go's rules for successive matches.
//!
//! Charts mostly run a pattern once or twice over a short name, so compiling costs more than matching. Such text gets
//! a backtracker over the ASCII part of the pattern, which is quick to build; other text gets the full engine.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use regex_automata::nfa::thompson::backtrack::{self, BoundedBacktracker};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, meta, nfa::thompson};
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::{re2, unicode};

const SHORT_TEXT: usize = 1024;
const MAX_PATTERN_BYTES: usize = 32 << 10;
const MAX_STATES: usize = 100_000;
const MAX_PROGRAM_BYTES: usize = 4 << 20;
const CACHED_PATTERNS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("error parsing regexp: {0}")]
    Dialect(#[from] re2::Error),
    #[error("error parsing regexp: {0}")]
    Syntax(String),
    #[error("error parsing regexp: expression too large")]
    TooLarge,
}

/// A regular expression in Go's dialect.
pub struct Regex {
    hir: Hir,
    size: usize,
    group_names: Vec<String>,
    quick: OnceCell<Option<(BoundedBacktracker, RefCell<backtrack::Cache>)>>,
    full: OnceCell<Option<meta::Regex>>,
}

thread_local! {
    static CACHE: RefCell<HashMap<Box<[u8]>, Rc<Regex>>> = RefCell::default();
}

impl Regex {
    /// The parsed pattern, from this thread's cache if it is there.
    pub fn cached(pattern: &[u8]) -> Result<Rc<Regex>, Error> {
        CACHE.with_borrow_mut(|cache| {
            if let Some(regex) = cache.get(pattern) {
                return Ok(regex.clone());
            }
            let regex = Rc::new(Regex::parse(pattern)?);
            if cache.len() >= CACHED_PATTERNS {
                cache.clear();
            }
            cache.insert(pattern.into(), regex.clone());
            Ok(regex)
        })
    }

    fn parse(pattern: &[u8]) -> Result<Regex, Error> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(Error::TooLarge);
        }
        let pattern = str::from_utf8(pattern).map_err(|_| Error::Syntax("invalid UTF-8".into()))?;
        let re2::Translation { pattern, group_names } = re2::translate(pattern)?;
        let hir = regex_syntax::ParserBuilder::new().utf8(false).build().parse(&pattern).map_err(|error| {
            Error::Syntax(match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                other => other.to_string(),
            })
        })?;
        let size = Some(size(&hir)).filter(|&size| size <= MAX_STATES).ok_or(Error::TooLarge)?;
        Ok(Regex { size, hir, group_names, quick: OnceCell::new(), full: OnceCell::new() })
    }

    /// About how many states the pattern has once its counted repetitions are written out.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The numbers of the groups with this name.
    pub(crate) fn groups_named(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        self.group_names.iter().enumerate().filter(move |(_, own)| own.as_bytes() == name).map(|(group, _)| group)
    }

    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(&self, text: &[u8]) -> Result<bool, Error> {
        Ok(self.matches(text)?.next().is_some())
    }

    /// The matches in `text` that do not overlap, from left to right.
    pub(crate) fn matches<'a>(&'a self, text: &'a [u8]) -> Result<Matches<'a>, Error> {
        let quick =
            (text.len() <= SHORT_TEXT && text.is_ascii()).then(|| self.quick.get_or_init(|| self.build_quick()));
        let (engine, captures) = match quick {
            Some(Some((quick, cache))) if text.len() < quick.max_haystack_len() => {
                (Engine::Quick(quick, cache), quick.create_captures())
            }
            _ => {
                let full = self.full.get_or_init(|| self.build_full()).as_ref().ok_or(Error::TooLarge)?;
                (Engine::Full(full), full.create_captures())
            }
        };
        Ok(Matches { engine, text, captures, position: 0, last_end: None })
    }

    fn build_quick(&self) -> Option<(BoundedBacktracker, RefCell<backtrack::Cache>)> {
        let config = thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_PROGRAM_BYTES));
        let program = thompson::Compiler::new().configure(config).build_from_hir(&ascii_part(&self.hir)).ok()?;
        let backtracker = BoundedBacktracker::new_from_nfa(program).ok()?;
        let cache = RefCell::new(backtracker.create_cache());
        Some((backtracker, cache))
    }

    fn build_full(&self) -> Option<meta::Regex> {
        let config = meta::Config::new().nfa_size_limit(Some(MAX_PROGRAM_BYTES));
        meta::Builder::new().configure(config).build_from_hir(&self.hir).ok()
    }
}

fn size(hir: &Hir) -> usize {
    let inner = hir.kind().subs().iter().map(size).fold(1, usize::saturating_add);
    match hir.kind() {
        HirKind::Repetition(repeat) => inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize),
        _ => inner,
    }
}

/// The pattern with every class cut down to ASCII, which spares building automata for UTF-8.
fn ascii_part(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let mut ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
            ascii.intersect(class);
            Hir::class(Class::Unicode(ascii))
        }
        HirKind::Repetition(repeat) => Hir::repetition(Repetition { sub: ascii_part(&repeat.sub).into(), ..*repeat }),
        HirKind::Capture(group) => {
            Hir::capture(Capture { index: group.index, name: None, sub: ascii_part(&group.sub).into() })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(ascii_part).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(ascii_part).collect()),
        _ => hir.clone(),
    }
}

enum Engine<'a> {
    Quick(&'a BoundedBacktracker, &'a RefCell<backtrack::Cache>),
    Full(&'a meta::Regex),
}

/// Yields the range of each match; [`Matches::group`] gives the groups of the latest one.
pub struct Matches<'a> {
    engine: Engine<'a>,
    text: &'a [u8],
    captures: Captures,
    position: usize,
    last_end: Option<usize>,
}

impl<'a> Matches<'a> {
    pub fn group(&self, number: usize) -> Option<&'a [u8]> {
        self.captures.get_group(number).map(|span| &self.text[span.range()])
    }
}

impl Iterator for Matches<'_> {
    type Item = std::ops::Range<usize>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.position <= self.text.len() {
            let input = Input::new(self.text).range(self.position..);
            match self.engine {
                Engine::Quick(quick, cache) => {
                    quick.try_search(&mut cache.borrow_mut(), &input, &mut self.captures).ok()?;
                }
                Engine::Full(full) => full.search_captures(&input, &mut self.captures),
            }
            let found = self.captures.get_match()?.range();
            self.position = found.end;
            if found.is_empty() {
                let next_character = &self.text[found.end..self.text.len().min(found.end + 4)];
                self.position += unicode::rune_slices(next_character).next().map_or(1, <[u8]>::len);
            }
            // An empty match that touches the match before it does not count.
            if self.last_end.replace(found.end) != Some(found.start) || !found.is_empty() {
                return Some(found);
            }
        }
        None
    }
}
