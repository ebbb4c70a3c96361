//! Filters and tests over Python's regular expressions.

use std::ops::Range;

use fancy_regex::{Regex, RegexBuilder};

use super::Arguments;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Value, python};

const COMPILE_STEPS: usize = 200;
const BACKTRACK_LIMIT: usize = 100_000;
const PROGRAM_SIZE: usize = 2 << 20;

struct Pattern(Regex);

/// Where each group matched; the first is the whole match.
type Groups = Vec<Option<Range<usize>>>;

impl Pattern {
    fn new(source: &str, subject: &str, ignore_case: bool, multiline: bool) -> Result<Pattern> {
        limits::spend(COMPILE_STEPS + source.len())?;
        let flags =
            [(ignore_case, "(?i)"), (multiline, "(?m)")].map(|(set, flag)| if set { flag } else { "" }).concat();
        // Python's `$` also matches before a final newline. Looking ahead is slow, so only where there is one.
        let end = if subject.ends_with('\n') && !multiline { r"(?:$|(?=\n\z))" } else { "$" };
        let mut builder = RegexBuilder::new(&format!("{flags}{}", translate(source, end)));
        let regex = builder.backtrack_limit(BACKTRACK_LIMIT).delegate_size_limit(PROGRAM_SIZE).build();
        regex.map(Pattern).map_err(|_| Error::invalid("the regular expression is invalid or too large"))
    }

    /// The matches as Python finds them: an empty one may directly follow another.
    fn matches(&self, text: &str, at_most: usize) -> Result<Vec<Groups>> {
        limits::allocate(text.len())?;
        let (mut found, mut from) = (Vec::new(), 0);
        while from <= text.len() && found.len() < at_most {
            let captures = self.0.captures_from_pos(text, from);
            let captures = captures.map_err(|_| Error::limit("a regular expression backtracks too much"))?;
            let Some(captures) = captures else { break };
            limits::spend(10 + captures.len())?;
            let groups: Groups = captures.iter().map(|group| group.map(|group| group.range())).collect();
            let whole = groups[0].clone().unwrap_or_default();
            let skipped = if whole.is_empty() { text[whole.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            from = whole.end + skipped;
            found.push(groups);
        }
        Ok(found)
    }

    fn group(&self, name: &str) -> Result<usize> {
        let index = name.parse().ok().or_else(|| self.0.capture_names().position(|known| known == Some(name)));
        index.filter(|index| *index < self.0.captures_len()).ok_or_else(|| Error::invalid("there is no such group"))
    }

    /// Splits a replacement into text, each piece followed by the group that it refers to.
    fn replacement(&self, mut source: &str) -> Result<Vec<(String, Option<usize>)>> {
        let mut pieces = Vec::new();
        while let Some((text, escape)) = source.split_once('\\') {
            let digits = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
            let named = escape.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
            if let Some((name, rest)) = named.or((digits > 0).then(|| escape.split_at(digits))) {
                pieces.push((text.to_owned(), Some(self.group(name)?)));
                source = rest;
                continue;
            }
            let (meaning, length) = match escape.chars().next() {
                Some('n') => ('\n', 1),
                Some('r') => ('\r', 1),
                Some('t') => ('\t', 1),
                Some('\\') => ('\\', 1),
                Some(other) if !other.is_ascii_alphabetic() => ('\\', 0),
                _ => return Err(Error::invalid("the replacement has a bad escape")),
            };
            pieces.push((format!("{text}{meaning}"), None));
            source = &escape[length..];
        }
        pieces.push((source.to_owned(), None));
        Ok(pieces)
    }
}

/// Rewrites what Python reads as plain characters but the regex crate as syntax.
fn translate(source: &str, end: &str) -> String {
    let (mut out, mut class_start) = (String::new(), None);
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match (character, class_start) {
            ('\\', _) => match characters.next() {
                Some('Z') => out.push_str(r"\z"),
                Some(plain @ ('<' | '>')) => out.push(plain),
                escaped => out.extend(['\\'].into_iter().chain(escaped)),
            },
            ('$', None) => out.push_str(end),
            ('[', None) => {
                out.push('[');
                class_start = Some(out.len());
            }
            (']', Some(start)) if !matches!(&out[start..], "" | "^") => {
                out.push(']');
                class_start = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

fn text_of<'a>(text: &'a str, group: &Option<Range<usize>>) -> Option<&'a str> {
    group.clone().map(|range| &text[range])
}

pub fn replace(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let text = python::str(input);
    let (source, replacement) = (arguments.text_or("pattern", "")?, arguments.text_or("replacement", "")?);
    let pattern =
        Pattern::new(&source, &text, arguments.flag("ignorecase", false)?, arguments.flag("multiline", false)?)?;
    let pieces = pattern.replacement(&replacement)?;
    let matches = pattern.matches(&text, arguments.size("count")?.filter(|count| *count > 0).unwrap_or(usize::MAX))?;
    if arguments.size("mandatory_count")?.is_some_and(|count| count > 0 && count != matches.len()) {
        return Err(Error::invalid(format!("{} matches are not the mandatory_count", matches.len())));
    }
    limits::spend(matches.len().saturating_mul(pieces.len()))?;
    let (mut out, mut done) = (String::new(), 0);
    for groups in matches {
        let whole = groups[0].clone().unwrap_or_default();
        out.push_str(&text[done..whole.start.max(done)]);
        for (literal, group) in &pieces {
            out.push_str(literal);
            out.extend(group.and_then(|group| text_of(&text, &groups[group])));
            limits::check_size(out.len())?;
        }
        done = whole.end;
    }
    Ok((out + &text[done..]).into())
}

pub fn search(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (text, source, wanted) = (python::str(input), arguments.text("regex")?, arguments.rest()?);
    let pattern =
        Pattern::new(&source, &text, arguments.flag("ignorecase", false)?, arguments.flag("multiline", false)?)?;
    let Some(groups) = pattern.matches(&text, 1)?.pop() else { return Ok(Value::from(())) };
    if wanted.is_empty() {
        return Ok(text_of(&text, &groups[0]).into());
    }
    let pick = |reference: &Value| match pattern.replacement(&python::str(reference))?.first() {
        Some((_, Some(group))) => Ok(text_of(&text, &groups[*group])),
        _ => Err(Error::invalid(r"a group is named as \1 or \g<name>")),
    };
    value::list(wanted.iter().map(pick).collect::<Result<Vec<_>>>()?)
}

pub fn find_all(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (text, source, multiline) = (python::str(input), arguments.text("regex")?, arguments.flag("multiline", false)?);
    let pattern = Pattern::new(&source, &text, arguments.flag("ignorecase", false)?, multiline)?;
    let part = |group| {
        let part = text_of(&text, group).unwrap_or_default();
        limits::allocate(part.len()).map(|()| Value::from(part))
    };
    let matches = pattern.matches(&text, usize::MAX)?;
    let results = matches.iter().map(|groups| match groups.as_slice() {
        [only] | [_, only] => part(only),
        _ => value::list(groups[1..].iter().map(part).collect::<Result<Vec<_>>>()?),
    });
    value::list(results.collect::<Result<Vec<_>>>()?)
}

pub fn escape(input: &Value, _: &mut Arguments) -> Result<Value> {
    let special = |character| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character);
    let text = python::str(input);
    Ok(text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect::<String>().into())
}

/// The `match`, `search` and `regex` tests; the last takes its `mode` as an argument.
pub fn test(input: &Value, arguments: &mut Arguments, mode: Option<&str>) -> Result<Value> {
    let (text, source) = (python::str(input), arguments.text_or("pattern", "")?);
    let (ignore_case, multiline) = (arguments.flag("ignorecase", false)?, arguments.flag("multiline", false)?);
    let mode = mode.map_or_else(|| arguments.text_or("match_type", "search"), |mode| Ok(mode.to_owned()))?;
    let source = match mode.as_str() {
        "search" => source,
        "match" => format!(r"\A(?:{source})"),
        "fullmatch" => format!(r"\A(?:{source})\Z"),
        other => return Err(Error::unsupported("the match_type", other)),
    };
    Ok((!Pattern::new(&source, &text, ignore_case, multiline)?.matches(&text, 1)?.is_empty()).into())
}
