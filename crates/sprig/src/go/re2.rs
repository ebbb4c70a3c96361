//! Rewrites a pattern from Go's dialect into the one that `regex-syntax` reads.
//!
//! The two differ in what is a literal (`{{`, `[\w-.]`, `[a&&b]`, `\<`), in `\Q..\E` and octal escapes, and in that
//! Go's `\d`, `\s`, `\w` and `\b` know ASCII only. Every literal is therefore written out as a code point.

use std::fmt::Write;

pub const MAX_REPEAT: u32 = 1000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("invalid escape sequence")]
    Escape,
    #[error("missing closing ]")]
    OpenClass,
    #[error("invalid character class range")]
    Range,
    #[error("invalid repeat count")]
    RepeatCount,
    #[error("invalid nested repetition operator")]
    NestedRepeat,
    #[error("invalid or unsupported Perl syntax")]
    Group,
}

pub struct Translation {
    /// Its groups have no names, since Go allows names that `regex-syntax` does not.
    pub pattern: String,
    /// The name of each group, or an empty one, from group 0 on.
    pub group_names: Vec<String>,
}

pub fn translate(pattern: &str) -> Result<Translation, Error> {
    let last_name_end = pattern.rfind(":]").map_or(usize::MAX, |at| pattern.len() - at);
    let mut translator = Translator {
        rest: pattern,
        out: String::new(),
        flags: String::new(),
        group_names: vec![String::new()],
        last_name_end,
    };
    let mut after_repeat = false;
    while let Some(c) = translator.next() {
        let repeats = translator.repetition(c)?;
        if repeats && after_repeat {
            return Err(Error::NestedRepeat);
        }
        if !repeats {
            let start = translator.out.len();
            translator.atom(c)?;
            if translator.out.len() > start {
                translator.out.insert_str(start, &std::mem::take(&mut translator.flags));
            }
        }
        after_repeat = repeats;
    }
    Ok(Translation { pattern: translator.out, group_names: translator.group_names })
}

/// Go lets a flag come twice, and clearing it beats setting it.
fn distinct_flags(flags: &str) -> Result<String, Error> {
    let (set, cleared) = flags.split_once('-').unwrap_or((flags, ""));
    if flags.ends_with('-') || cleared.contains('-') {
        return Err(Error::Group);
    }
    let on = "imsU".chars().filter(|&flag| set.contains(flag) && !cleared.contains(flag));
    let off = "imsU".chars().filter(|&flag| cleared.contains(flag));
    Ok(on.chain((!cleared.is_empty()).then_some('-')).chain(off).collect())
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    /// Such as `(?i)`, held back until the next atom: a repetition after it applies to the atom before.
    flags: String,
    group_names: Vec<String>,
    /// How far from the end the last `:]` is. Not looking for one beyond it keeps a run of `[:` linear.
    last_name_end: usize,
}

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` with it.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    fn literal(&mut self, c: char) {
        if c.is_ascii_alphanumeric() {
            self.out.push(c);
        } else {
            _ = write!(self.out, "\\x{{{:x}}}", c as u32);
        }
    }

    /// Copies the repetition operator that starts with `c`, if there is one.
    fn repetition(&mut self, c: char) -> Result<bool, Error> {
        match c {
            '*' | '+' | '?' => self.out.push(c),
            '{' => {
                let length = self.rest.find(|c: char| c != ',' && !c.is_ascii_digit()).unwrap_or(self.rest.len());
                let (counts, after) = self.rest.split_at(length);
                let (least, most) = counts.split_once(',').filter(|(_, most)| !most.is_empty()).unwrap_or_else(|| {
                    let only = counts.strip_suffix(',').unwrap_or(counts);
                    (only, only)
                });
                let is_count = |text: &str| text == "0" || text.starts_with(|c| c > '0') && !text.contains(',');
                if !after.starts_with('}') || !is_count(least) || !is_count(most) {
                    return Ok(false);
                }
                if !most.parse().is_ok_and(|most: u32| most <= MAX_REPEAT) {
                    return Err(Error::RepeatCount);
                }
                _ = write!(self.out, "{{{counts}}}");
                self.rest = &after[1..];
            }
            _ => return Ok(false),
        }
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    fn atom(&mut self, c: char) -> Result<(), Error> {
        match c {
            '.' | '^' | '$' | '|' | ')' => self.out.push(c),
            '(' => self.group()?,
            '[' => self.class()?,
            '\\' if self.eat("Q") => {
                let text = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                text.chars().for_each(|c| self.literal(c));
            }
            '\\' if self.eat("A") => self.out.push_str("\\A"),
            '\\' if self.eat("z") => self.out.push_str("\\z"),
            '\\' if self.eat("b") => self.out.push_str("(?-u:\\b)"),
            '\\' if self.eat("B") => self.out.push_str("(?-u:\\B)"),
            '\\' => {
                if !self.class_escape()? {
                    let escaped = self.character_escape()?;
                    self.literal(escaped);
                }
            }
            _ => self.literal(c),
        }
        Ok(())
    }

    fn group(&mut self) -> Result<(), Error> {
        let name = if self.eat("?P<") || self.eat("?<") {
            let is_name =
                |name: &&str| !name.is_empty() && name.bytes().all(|b| b == b'_' || b.is_ascii_alphanumeric());
            self.until(">").filter(is_name).ok_or(Error::Group)?
        } else if self.eat("?") {
            let (flags, rest) = self.rest.split_at(self.rest.find(|c| !"imsU-".contains(c)).ok_or(Error::Group)?);
            self.rest = rest;
            match self.next() {
                Some(')') if flags.is_empty() => {}
                Some(')') => _ = write!(self.flags, "(?{})", distinct_flags(flags)?),
                Some(':') => _ = write!(self.out, "(?{}:", distinct_flags(flags)?),
                _ => return Err(Error::Group),
            }
            return Ok(());
        } else {
            ""
        };
        self.group_names.push(name.into());
        self.out.push('(');
        Ok(())
    }

    fn class(&mut self) -> Result<(), Error> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            self.class_item()?;
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_item(&mut self) -> Result<(), Error> {
        let named = self.rest.strip_prefix("[:").filter(|rest| rest.len() >= self.last_name_end);
        if let Some((name, rest)) = named.and_then(|rest| rest.split_once(":]")) {
            if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                return Err(Error::Range);
            }
            self.rest = rest;
            _ = write!(self.out, "[:{name}:]");
            return Ok(());
        }
        let start = self.rest;
        if self.eat("\\") && self.class_escape()? {
            return Ok(());
        }
        self.rest = start;
        self.class_character()?;
        if !self.rest.starts_with("-]") && self.eat("-") {
            self.out.push('-');
            self.class_character()?;
        }
        Ok(())
    }

    fn class_character(&mut self) -> Result<(), Error> {
        let c = if self.eat("\\") { self.character_escape()? } else { self.next().ok_or(Error::OpenClass)? };
        self.literal(c);
        Ok(())
    }

    /// After a backslash: copies an escape that stands for a set of characters, if there is one.
    fn class_escape(&mut self) -> Result<bool, Error> {
        let Some(letter) = self.rest.chars().next().filter(|&c| "dDsSwWpP".contains(c)) else { return Ok(false) };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".into(),
            's' => "\\t\\n\\f\\r ".into(),
            'w' => "0-9A-Za-z_".into(),
            _ if self.eat("{") => {
                negated ^= self.eat("^");
                format!("\\p{{{}}}", self.until("}").filter(|name| !name.contains(['=', ':'])).ok_or(Error::Range)?)
            }
            _ => format!("\\p{{{}}}", self.next().ok_or(Error::Range)?),
        };
        _ = write!(self.out, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    /// After a backslash: the one character that the escape stands for.
    fn character_escape(&mut self) -> Result<char, Error> {
        let octal = self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        // A lone digit from 1 up would be a back reference.
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (self.take(octal), 8)
        } else if self.eat("x{") {
            (self.until("}"), 16)
        } else if self.eat("x") {
            (self.take(2), 16)
        } else {
            return match self.next() {
                Some('a') => Ok('\x07'),
                Some('f') => Ok('\x0c'),
                Some('n') => Ok('\n'),
                Some('r') => Ok('\r'),
                Some('t') => Ok('\t'),
                Some('v') => Ok('\x0b'),
                Some(c) if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
                _ => Err(Error::Escape),
            };
        };
        let code = digits.filter(|digits| !digits.starts_with('+')).and_then(|d| u32::from_str_radix(d, radix).ok());
        code.and_then(char::from_u32).ok_or(Error::Escape)
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (text, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(text)
    }
}
