//! Regular expressions with Go's syntax and Go's rules for successive matches.
//!
//! Charts mostly run a pattern once or twice over a short name, so compiling costs more than matching. Such text gets
//! a backtracker over the ASCII part of the pattern, which is quick to build. Other text gets a lazy DFA.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::backtrack::{self, BoundedBacktracker};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind, hybrid};
use regex_syntax::ast::ErrorKind::NestLimitExceeded;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::{re2, unicode};

const SHORT_TEXT: usize = 512;
/// About how many pairs of a state and a place in the text the backtracker has room for.
const QUICK_STATES: usize = 1 << 20;
const MAX_PATTERN_BYTES: usize = 32 << 10;
const MAX_GROUPS: usize = 250;
const MAX_NESTING: u32 = 250;
const MAX_SIZE: usize = 20_000;
const MAX_WEIGHT: usize = 200_000;
/// With the next, this bounds what a thread keeps between renders.
const MAX_CACHED_WEIGHT: usize = 1_000;
const CACHED_PATTERNS: usize = 64;
/// A lazy DFA that keeps outgrowing its cache is no faster than trying every state, and no real pattern makes it.
const MAX_CACHE_CLEARS: usize = 16;
const STEPS_PER_CACHE_CLEAR: usize = 1_000_000;
/// What a search costs that was given up: more than any budget.
const GAVE_UP: usize = usize::MAX / 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("error parsing regexp: {0}")]
    Dialect(#[from] re2::Error),
    #[error("error parsing regexp: {0}")]
    Syntax(String),
    /// A limit that Go does not have.
    #[error("limit exceeded: a regular expression may have at most {0} {1}")]
    Limit(usize, &'static str),
    #[error("limit exceeded: a regular expression takes too many steps to match")]
    TooSlow,
}

const TOO_MANY_STATES: Error = Error::Limit(MAX_SIZE, "states with its repeats written out");

/// A regular expression in Go's dialect.
pub struct Regex {
    hir: Hir,
    size: usize,
    /// As `size`, but with a state for each range of a class, as the automata for all of Unicode have.
    weight: usize,
    wide_classes: usize,
    group_names: Vec<String>,
    quick: OnceCell<Option<BoundedBacktracker>>,
    full: OnceCell<Option<(hybrid::regex::Regex, PikeVM)>>,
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
            if regex.weight + pattern.len() <= MAX_CACHED_WEIGHT {
                cache.insert(pattern.into(), regex.clone());
            }
            Ok(regex)
        })
    }

    fn parse(pattern: &[u8]) -> Result<Regex, Error> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(Error::Limit(MAX_PATTERN_BYTES, "bytes"));
        }
        let pattern = str::from_utf8(pattern).map_err(|_| Error::Syntax("invalid UTF-8".into()))?;
        let re2::Translation { pattern, group_names } = re2::translate(pattern)?;
        let mut parser = regex_syntax::ParserBuilder::new().utf8(false).nest_limit(MAX_NESTING).build();
        let hir = parser.parse(&pattern).map_err(|error| match error {
            regex_syntax::Error::Parse(error) if matches!(error.kind(), NestLimitExceeded(_)) => {
                Error::Limit(MAX_NESTING as usize, "levels of nesting")
            }
            regex_syntax::Error::Parse(error) => Error::Syntax(error.kind().to_string()),
            regex_syntax::Error::Translate(error) => Error::Syntax(error.kind().to_string()),
            other => Error::Syntax(other.to_string()),
        })?;
        if most_repeats(&hir) > re2::MAX_REPEAT {
            return Err(re2::Error::RepeatCount.into());
        }
        if group_names.len() > 1 + MAX_GROUPS {
            return Err(Error::Limit(MAX_GROUPS, "groups"));
        }
        if size(&hir, usize::MAX) > MAX_SIZE {
            return Err(TOO_MANY_STATES);
        }
        Ok(Regex::new(hir, group_names))
    }

    fn new(hir: Hir, group_names: Vec<String>) -> Regex {
        let (size, weight, wide_classes) = (size(&hir, 16), size(&hir, 1), wide_classes(&hir));
        Regex { hir, size, weight, wide_classes, group_names, quick: OnceCell::new(), full: OnceCell::new() }
    }

    fn is_within_limits(&self) -> bool {
        self.size <= MAX_SIZE && self.weight <= MAX_WEIGHT
    }

    /// What [`Regex::fitted_to`] costs.
    pub(crate) fn fitting_steps(&self, text: &[u8]) -> usize {
        if self.is_within_limits() { 0 } else { 4_000 + 8 * text.len() }
    }

    /// A pattern within the limits that matches alike in `text`. Of a large class that is repeated often, as in
    /// `\pL{1,1000}`, it has only the ranges that the text uses.
    pub(crate) fn fitted_to(self: Rc<Self>, text: &[u8]) -> Result<Rc<Regex>, Error> {
        if self.is_within_limits() {
            return Ok(self);
        }
        let mut used = BTreeSet::new();
        used.extend(String::from_utf8_lossy(&searchable(text)).chars());
        let is_used = |range: &ClassUnicodeRange| used.range(range.start()..=range.end()).next().is_some();
        let hir = with_classes(&self.hir, &|class| ClassUnicode::new(class.iter().copied().filter(is_used)));
        let fitted = Regex::new(hir, self.group_names.clone());
        if fitted.is_within_limits() { Ok(Rc::new(fitted)) } else { Err(TOO_MANY_STATES) }
    }

    /// About how many states the pattern has once its counted repetitions are written out.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// What building the automata for this text costs, were they not kept.
    pub(crate) fn building_steps(&self, text: &[u8]) -> usize {
        match self.wide_classes {
            _ if is_short(text) && text.len() * self.size < QUICK_STATES => 4 * self.size + self.weight / 8,
            0 => 256 + 4 * self.weight + text.len() / 8,
            wide => 2_000 + 80 * wide + 10 * self.weight + text.len() / 8,
        }
    }

    pub(crate) fn group_count(&self) -> usize {
        self.group_names.len()
    }

    /// The numbers of the groups with this name.
    pub(crate) fn groups_named(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        self.group_names.iter().enumerate().filter(move |(_, own)| own.as_bytes() == name).map(|(group, _)| group)
    }

    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(self: Rc<Self>, text: &[u8]) -> Result<bool, Error> {
        let fitted = self.fitted_to(text)?;
        let mut matches = fitted.matches(text)?;
        let found = matches.next();
        if matches.steps >= GAVE_UP { Err(Error::TooSlow) } else { Ok(found.is_some()) }
    }

    /// The matches in `text` that do not overlap, from left to right. Call [`Regex::fitted_to`] first.
    pub(crate) fn matches<'a>(&'a self, text: &'a [u8]) -> Result<Matches<'a>, Error> {
        let (engine, captures) = match is_short(text).then(|| self.quick.get_or_init(|| self.build_quick())) {
            Some(Some(quick)) if text.len() < quick.max_haystack_len() => {
                (Engine::Quick(quick, quick.create_cache()), quick.create_captures())
            }
            _ => {
                let (finder, groups) = self.full.get_or_init(|| self.build_full()).as_ref().ok_or(TOO_MANY_STATES)?;
                let full = Full { finder, finder_cache: finder.create_cache(), groups, groups_cache: None };
                (Engine::Full(Box::new(full)), groups.create_captures())
            }
        };
        Ok(Matches { engine, text: searchable(text), captures, position: 0, latest: None, size: self.size, steps: 0 })
    }

    fn build_quick(&self) -> Option<BoundedBacktracker> {
        BoundedBacktracker::new_from_nfa(compile(&ascii_part(&self.hir), NFA::config())?).ok()
    }

    fn build_full(&self) -> Option<(hybrid::regex::Regex, PikeVM)> {
        let forward = compile(&self.hir, NFA::config())?;
        let backward = compile(&self.hir, NFA::config().reverse(true).which_captures(WhichCaptures::None))?;
        let dfa = |program, kind| {
            let config = DFA::config()
                .match_kind(kind)
                .skip_cache_capacity_check(true)
                .minimum_cache_clear_count(Some(MAX_CACHE_CLEARS));
            DFA::builder().configure(config).build_from_nfa(program).ok()
        };
        let (to_end, to_start) = (dfa(forward.clone(), MatchKind::LeftmostFirst)?, dfa(backward, MatchKind::All)?);
        Some((hybrid::regex::Builder::new().build_from_dfas(to_end, to_start), PikeVM::new_from_nfa(forward).ok()?))
    }
}

fn compile(hir: &Hir, config: thompson::Config) -> Option<NFA> {
    thompson::Compiler::new().configure(config).build_from_hir(hir).ok()
}

fn is_short(text: &[u8]) -> bool {
    text.len() <= SHORT_TEXT && text.is_ascii()
}

/// How many classes reach beyond ASCII once the repeats are written out. Each becomes an automaton for UTF-8.
fn wide_classes(hir: &Hir) -> usize {
    let own = matches!(hir.kind(), HirKind::Class(Class::Unicode(class)) if !class.is_ascii());
    usize::from(own) + hir.kind().subs().iter().map(wide_classes).sum::<usize>() * repeats(hir) as usize
}

fn repeats(hir: &Hir) -> u32 {
    if let HirKind::Repetition(repeat) = hir.kind() { repeat.max.unwrap_or(repeat.min).max(1) } else { 1 }
}

/// The largest product of repetition counts that are nested in each other.
fn most_repeats(hir: &Hir) -> u32 {
    hir.kind().subs().iter().map(most_repeats).max().unwrap_or(1).saturating_mul(repeats(hir))
}

fn size(hir: &Hir, ranges_per_state: usize) -> usize {
    let own = match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => 1 + class.ranges().len() / ranges_per_state,
        HirKind::Literal(literal) => literal.0.len(),
        _ => 1,
    };
    own + hir.kind().subs().iter().map(|sub| size(sub, ranges_per_state)).sum::<usize>() * repeats(hir) as usize
}

/// The pattern with every class cut down to ASCII, which spares building automata for UTF-8.
fn ascii_part(hir: &Hir) -> Hir {
    with_classes(hir, &|class| {
        let mut ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
        ascii.intersect(class);
        ascii
    })
}

fn with_classes(hir: &Hir, change: &dyn Fn(&ClassUnicode) -> ClassUnicode) -> Hir {
    let part = |hir: &Hir| with_classes(hir, change);
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => Hir::class(Class::Unicode(change(class))),
        HirKind::Repetition(repeat) => Hir::repetition(Repetition { sub: part(&repeat.sub).into(), ..*repeat }),
        HirKind::Capture(group) => {
            Hir::capture(Capture { index: group.index, name: None, sub: part(&group.sub).into() })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(part).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(part).collect()),
        _ => hir.clone(),
    }
}

/// Go takes a byte that is not UTF-8 for one character, which `.` and negated classes match. So does ASCII's SUB.
fn searchable(text: &[u8]) -> Cow<'_, [u8]> {
    if str::from_utf8(text).is_ok() {
        return text.into();
    }
    let mut replaced = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        replaced.extend_from_slice(chunk.valid().as_bytes());
        replaced.extend(chunk.invalid().iter().map(|_| 0x1a));
    }
    replaced.into()
}

enum Engine<'a> {
    Quick(&'a BoundedBacktracker, backtrack::Cache),
    Full(Box<Full<'a>>),
}

/// The DFA finds a match; the slower machine goes over it again only if its groups are wanted.
struct Full<'a> {
    finder: &'a hybrid::regex::Regex,
    finder_cache: hybrid::regex::Cache,
    groups: &'a PikeVM,
    groups_cache: Option<pikevm::Cache>,
}

impl Full<'_> {
    /// The work so far: text read, and states built.
    fn steps(&self) -> usize {
        let steps = |cache: &hybrid::dfa::Cache| {
            cache.clear_count() * STEPS_PER_CACHE_CLEAR + cache.memory_usage() / 4 + cache.search_total_len() / 16
        };
        let (forward, backward) = self.finder_cache.as_parts();
        steps(forward) + steps(backward)
    }
}

/// Yields the range of each match.
pub(crate) struct Matches<'a> {
    engine: Engine<'a>,
    text: Cow<'a, [u8]>,
    captures: Captures,
    position: usize,
    latest: Option<Range<usize>>,
    size: usize,
    steps: usize,
}

impl Matches<'_> {
    /// A group of the latest match.
    pub fn group(&mut self, number: usize) -> Option<Range<usize>> {
        if let (Engine::Full(full), false) = (&mut self.engine, self.captures.is_match()) {
            let input = Input::new(&self.text).range(self.latest.clone()?).anchored(Anchored::Yes);
            let cache = full.groups_cache.get_or_insert_with(|| full.groups.create_cache());
            full.groups.search(cache, &input, &mut self.captures);
        }
        self.captures.get_group(number).map(|span| span.range())
    }

    /// What asking for groups of the latest match will cost. Every state carries its own copy of them.
    pub fn group_steps(&self) -> usize {
        let Engine::Full(full) = &self.engine else { return 0 };
        let (length, groups) = (self.latest.as_ref().map_or(0, Range::len), self.captures.group_info().all_group_len());
        let start = if full.groups_cache.is_none() { self.size * groups / 2 } else { 0 };
        start + (1 + length) * self.size * (40 + groups) / 48
    }

    /// The work since the last call. A search may read far past its match, and the next one again.
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    fn search(&mut self) -> Option<Range<usize>> {
        let input = Input::new(&self.text).range(self.position..);
        let remaining = self.text.len() - self.position;
        let (found, steps) = match &mut self.engine {
            Engine::Quick(quick, cache) => {
                quick.try_search(cache, &input, &mut self.captures).ok()?;
                (self.captures.get_match(), remaining * self.size / 12)
            }
            Engine::Full(full) => {
                let before = full.steps();
                let found = full.finder.try_search(&mut full.finder_cache, &input);
                self.captures.set_pattern(None);
                found.map_or((None, GAVE_UP), |found| (found, full.steps().saturating_sub(before)))
            }
        };
        self.steps += steps;
        found.map(|found| found.range())
    }
}

impl Iterator for Matches<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        while self.position <= self.text.len() {
            let found = self.search()?;
            self.position = found.end;
            if found.is_empty() {
                let next_character = &self.text[found.end..self.text.len().min(found.end + 4)];
                self.position += unicode::rune_slices(next_character).next().map_or(1, <[u8]>::len);
            }
            // An empty match that touches the match before it does not count.
            let previous = self.latest.replace(found.clone());
            if !found.is_empty() || previous.is_none_or(|previous| previous.end != found.start) {
                return Some(found);
            }
        }
        None
    }
}
