//! Letter case, and the spelling of names made of several words.

use gotemplate::{Context, Result, Str};

use crate::go::unicode::{
    is_digit, is_letter, is_lower, is_punctuation, is_title, is_upper, rune_slices, runes, to_lower, to_title, to_upper,
};

pub fn upper(text: Str) -> Str {
    if text.is_ascii() { text.to_ascii_uppercase().into() } else { map_after(&text, |_, c| to_upper(c)).into() }
}

pub fn lower(text: Str) -> Str {
    if text.is_ascii() { text.to_ascii_lowercase().into() } else { map_after(&text, |_, c| to_lower(c)).into() }
}

/// Maps each character, given the one before it; a space stands before the first.
fn map_after(text: &[u8], map: impl Fn(char, char) -> char) -> String {
    let mut previous = ' ';
    runes(text).map(|c| map(std::mem::replace(&mut previous, c), c)).collect()
}

pub fn title(text: Str) -> String {
    let separates = |c: char| match c {
        '_' => false,
        _ if c.is_ascii() => !c.is_ascii_alphanumeric(),
        _ => !is_letter(c) && !is_digit(c) && c.is_whitespace(),
    };
    map_after(&text, |previous, c| if separates(previous) { to_title(c) } else { c })
}

pub fn untitle(text: Str) -> String {
    map_after(&text, |previous, c| if previous.is_whitespace() { to_lower(c) } else { c })
}

pub fn swap(text: Str) -> String {
    map_after(&text, |previous, c| match c {
        _ if is_upper(c) || is_title(c) => to_lower(c),
        _ if !is_lower(c) => c,
        _ if previous.is_whitespace() => to_title(c),
        _ => to_upper(c),
    })
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// The characters, after a check that they and the words made of them fit in memory.
fn characters(context: &Context, text: &[u8]) -> Result<Vec<char>> {
    context.budget().reserve_items(text.len())?;
    Ok(runes(text).collect())
}

/// `http_server` becomes `HttpServer`. One connector before each word but the first goes; all others stay.
pub fn camel(context: &mut Context, text: Str) -> Result<String> {
    let characters = characters(context, &text)?;
    let mut out = String::new();
    let mut seen_word = false;
    for run in characters.chunk_by(|a, b| is_connector(*a) == is_connector(*b)) {
        if is_connector(run[0]) {
            out.extend(run);
            continue;
        }
        if std::mem::replace(&mut seen_word, true) {
            out.pop();
        }
        let capitals = run.iter().take_while(|&&c| is_upper(c)).count().max(1);
        out.push(to_upper(run[0]));
        out.extend(run[1..capitals].iter().map(|&c| to_lower(c)));
        out.extend(&run[capitals..]);
    }
    if !seen_word {
        // Helm doubles the last of a string of nothing but connectors.
        out.extend(characters.last());
    }
    Ok(out)
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Upper,
    Lower,
    Number,
    Connector,
    Punctuation,
    Other,
}

fn class(c: char) -> Class {
    let is_ideograph = matches!(c, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    match c {
        _ if is_connector(c) => Class::Connector,
        _ if is_punctuation(c) => Class::Punctuation,
        _ if is_upper(c) => Class::Upper,
        _ if is_letter(c) && !is_ideograph => Class::Lower,
        _ if c.is_numeric() => Class::Number,
        _ => Class::Other,
    }
}

/// Cuts a name into runs of one class, except that a capital stays with the small letters after it.
fn words(mut rest: &[char]) -> Vec<(Class, &[char])> {
    let mut words = Vec::new();
    while let Some(kind) = rest.first().map(|&c| class(c)) {
        let run = |from: usize, of: Class| {
            let continues = |&&c: &&char| class(c) == of || of == Class::Punctuation && is_punctuation(c);
            rest[from..].iter().take_while(continues).count()
        };
        let length = match (kind, run(0, kind)) {
            (Class::Upper, 1) => 1 + run(1, Class::Lower),
            (Class::Upper, capitals) if run(capitals, Class::Lower) > 0 => capitals - 1,
            (_, length) => length,
        };
        words.push((kind, &rest[..length]));
        rest = &rest[length..];
    }
    words
}

/// Lower case with `connector` between words. A number ends the word before it (`Bld4Floor`), unless small letters
/// follow: then it starts a word that takes in all further small letters and numbers (`Duration2m3s`).
fn connected(context: &Context, text: &[u8], connector: char) -> Result<Vec<u8>> {
    use Class::{Connector, Lower, Number, Punctuation, Upper};

    let mut characters = characters(context, text)?;
    // A byte that is not UTF-8 belongs to the character after it, or at the end to the one before.
    let is_valid = |c: &char| *c != char::REPLACEMENT_CHARACTER;
    let mut neighbour = characters.iter().copied().rfind(is_valid).unwrap_or(char::REPLACEMENT_CHARACTER);
    for c in characters.iter_mut().rev() {
        neighbour = Some(*c).filter(is_valid).unwrap_or(neighbour);
        *c = neighbour;
    }
    let words = words(&characters);
    let mut spellings = rune_slices(text).zip(runes(text));
    let mut out = Vec::new();
    let push = |out: &mut Vec<u8>, c: char| out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    let mut previous = Connector;
    let mut in_numbered_word = false;
    for (position, &(kind, word)) in words.iter().enumerate() {
        let continues = in_numbered_word && matches!(kind, Lower | Number);
        let is_suffix = kind == Number && !matches!(words.get(position + 1), Some((Lower, _)));
        let touches_mark = [previous, kind].iter().any(|class| matches!(class, Connector | Punctuation));
        if !continues && !is_suffix && !touches_mark {
            push(&mut out, connector);
        }
        for (spelling, c) in spellings.by_ref().take(word.len()) {
            match kind {
                Connector if is_connector(c) => push(&mut out, connector),
                Upper if is_upper(c) => push(&mut out, to_lower(c)),
                _ => out.extend_from_slice(spelling),
            }
        }
        in_numbered_word = continues || kind == Number;
        previous = kind;
    }
    Ok(out)
}

pub fn snake(context: &mut Context, text: Str) -> Result<Vec<u8>> {
    connected(context, &text, '_')
}

pub fn kebab(context: &mut Context, text: Str) -> Result<Vec<u8>> {
    connected(context, &text, '-')
}
