//! Regular expressions. A bad pattern fails every function here but `regexMatch`, which says no unless the pattern
//! only passes a limit.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use gotemplate::{Budget, Context, Error, ErrorKind, GoType, List, Result, Str, Value, fmt};

use crate::go::regex::{self, Matches, Regex};
use crate::go::unicode::{is_digit, is_letter};

/// Charges the same whether or not the pattern is cached, so that a render does not depend on those before it.
fn compile(budget: &Budget, pattern: &[u8], text: &[u8]) -> Result<Rc<Regex>> {
    budget.step(parsing_steps(pattern))?;
    budget.step(unicode_steps(pattern))?;
    let regex = Regex::cached(pattern).map_err(failure)?;
    budget.step(regex.fitting_steps(text))?;
    let regex = regex.fitted_to(text).map_err(failure)?;
    budget.step(regex.building_steps(text))?;
    budget.step(text.len().saturating_mul(regex.size()) / 256)?;
    Ok(regex)
}

/// An escape may stand for a class, and each level of groups copies what is in it.
fn parsing_steps(pattern: &[u8]) -> usize {
    let count = |mark| memchr::memchr_iter(mark, pattern).count();
    16 + 64 * count(b'\\') + 32 * count(b'.') + pattern.len().saturating_mul(12 + count(b'(') / 2)
}

fn failure(error: regex::Error) -> Error {
    match error {
        regex::Error::Dialect(_) | regex::Error::Syntax(_) => Error::new(error),
        regex::Error::Limit(..) | regex::Error::TooSlow => Error::limit(error),
    }
}

/// What building the pattern's Unicode classes may cost, also for a pattern that turns out to be bad. Ignoring case goes
/// over every character of a class.
fn unicode_steps(pattern: &[u8]) -> usize {
    let named = pattern.find_iter(r"\p").chain(pattern.find_iter(r"\P")).count();
    let ignores_case =
        pattern.split_str("(?").skip(1).any(|rest| rest.iter().find(|flag| !b"msU".contains(flag)) == Some(&b'i'));
    if !ignores_case {
        return 1_000 * named;
    }
    let wide = [r"\x{", r"\D", r"\S", r"\W", "[:^"].iter().map(|start| pattern.find_iter(start).count()).sum::<usize>();
    let range_ends = pattern.windows(2).filter(|pair| pair[0] == b'-' && !pair[1].is_ascii()).count();
    100_000 * (named + wide + range_ends)
}

fn next_match(budget: &Budget, matches: &mut Matches) -> Result<Option<Range<usize>>> {
    let found = matches.next();
    budget.step(2 + matches.take_steps())?;
    Ok(found)
}

fn first_match(context: &Context, pattern: &[u8], text: &[u8]) -> Result<Option<Range<usize>>> {
    Ok(all_matches(context, pattern, text, 1)?.pop())
}

/// The first `limit` matches, or all if it is negative.
fn all_matches(context: &Context, pattern: &[u8], text: &[u8], limit: i64) -> Result<Vec<Range<usize>>> {
    let regex = compile(context.budget(), pattern, text)?;
    let mut matches = regex.matches(text).map_err(failure)?;
    let mut all = Vec::new();
    while all.len() as i64 != limit
        && let Some(found) = next_match(context.budget(), &mut matches)?
    {
        context.budget().reserve_items(all.len())?;
        all.push(found);
    }
    Ok(all)
}

pub fn must_match(context: &mut Context, pattern: Str, text: Str) -> Result<bool> {
    Ok(first_match(context, &pattern, &text)?.is_some())
}

pub fn is_match(context: &mut Context, pattern: Str, text: Str) -> Result<bool> {
    must_match(context, pattern, text)
        .or_else(|error| if error.kind() == ErrorKind::Limit { Err(error) } else { Ok(false) })
}

pub fn find(context: &mut Context, pattern: Str, text: Str) -> Result<Str> {
    Ok(text[first_match(context, &pattern, &text)?.unwrap_or_default()].into())
}

pub fn find_all(context: &mut Context, pattern: Str, text: Str, limit: i64) -> Result<List> {
    let found = all_matches(context, &pattern, &text, limit)?;
    Ok(if found.is_empty() { List::nil(GoType::STRINGS) } else { List::strings(found.into_iter().map(|at| &text[at])) })
}

/// At most `limit` pieces, or all if it is negative. Empty matches at either end split nothing off.
pub fn split(context: &mut Context, pattern: Str, text: Str, limit: i64) -> Result<List> {
    let separators = all_matches(context, &pattern, &text, limit)?;
    if limit == 0 {
        return Ok(List::nil(GoType::STRINGS));
    }
    let mut pieces = Vec::new();
    let mut last = 0..0;
    for separator in separators {
        if pieces.len() as i64 + 1 == limit {
            break;
        }
        if separator.end > 0 {
            pieces.push(Value::from(&text[last.end..separator.start]));
        }
        last = separator;
    }
    if last.start < text.len() || text.is_empty() && !pattern.is_empty() {
        pieces.push(text[last.end..].into());
    }
    Ok(List::typed(GoType::STRINGS, pieces))
}

enum Piece<'a> {
    Text(&'a [u8]),
    /// The first of these groups that took part in the match.
    Group(Vec<usize>),
}

impl<'a> Piece<'a> {
    fn steps(&self) -> usize {
        if let Piece::Group(numbers) = self { 1 + numbers.len() / 4 } else { 1 }
    }

    fn resolve(&self, text: &'a [u8], matches: &mut Matches) -> &'a [u8] {
        match self {
            Piece::Text(literal) => literal,
            Piece::Group(numbers) => {
                &text[numbers.iter().find_map(|&number| matches.group(number)).unwrap_or_default()]
            }
        }
    }
}

/// Reads `$1`, `$name`, `${name}` and `$$`. A name runs as far as it can, so `$1x` is the group named `1x`.
fn pieces<'a>(regex: &Regex, mut rest: &'a [u8]) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once_str("$") {
        let brace = usize::from(after.starts_with(b"{"));
        let in_name =
            fmt::runes(&after[brace..]).map(|(c, _)| c).take_while(|&c| c == '_' || is_letter(c) || is_digit(c));
        let (name, tail) = after[brace..].split_at(in_name.map(char::len_utf8).sum());
        pieces.push(Piece::Text(before));
        if name.is_empty() || brace == 1 && !tail.starts_with(b"}") {
            pieces.push(Piece::Text(b"$"));
            rest = after.strip_prefix(b"$").unwrap_or(after);
            continue;
        }
        let number = name.to_str_lossy().parse().ok().filter(|_| name == b"0" || name[0] != b'0');
        pieces.push(Piece::Group(number.map_or_else(|| regex.groups_named(name).collect(), |number| vec![number])));
        rest = &tail[brace..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

fn replaced(budget: &Budget, regex: &Regex, text: &[u8], replacement: &[Piece]) -> Result<Vec<u8>> {
    let mut matches = regex.matches(text).map_err(failure)?;
    let mut out = Vec::new();
    let mut copied = 0;
    let uses_groups = replacement.iter().any(|piece| matches!(piece, Piece::Group(_)));
    let pieces: usize = replacement.iter().map(Piece::steps).sum();
    while let Some(found) = next_match(budget, &mut matches)? {
        budget.step(pieces + if uses_groups { matches.group_steps() } else { 0 })?;
        out.extend_from_slice(&text[copied..found.start]);
        for piece in replacement.iter().map(|piece| piece.resolve(text, &mut matches)) {
            budget.reserve(out.len() + piece.len())?;
            out.extend_from_slice(piece);
        }
        copied = found.end;
    }
    out.extend_from_slice(&text[copied..]);
    Ok(out)
}

pub fn replace_all(context: &mut Context, pattern: Str, text: Str, replacement: Str) -> Result<Vec<u8>> {
    let regex = compile(context.budget(), &pattern, &text)?;
    let references = replacement.find_iter("$").count();
    context.budget().step(replacement.len() / 2 + (8 + regex.group_count() / 2) * references)?;
    context.budget().reserve_items((2 + regex.group_count() / 4) * references)?;
    replaced(context.budget(), &regex, &text, &pieces(&regex, &replacement))
}

pub fn replace_all_literal(context: &mut Context, pattern: Str, text: Str, replacement: Str) -> Result<Vec<u8>> {
    let regex = compile(context.budget(), &pattern, &text)?;
    replaced(context.budget(), &regex, &text, &[Piece::Text(&replacement)])
}

pub fn quote_meta(text: Str) -> Vec<u8> {
    let escape = |byte| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\');
    text.iter().flat_map(|byte| escape(byte).into_iter().chain([*byte])).collect()
}
