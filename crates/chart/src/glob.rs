//! Path patterns, in the two dialects that charts use.

/// A compiled pattern over `/`-separated paths.
#[derive(Debug)]
pub struct Glob(Vec<Token>);

#[derive(Debug)]
enum Token {
    Literal(char),
    /// `?`
    One,
    /// `*`, or `**` when it crosses folders.
    Many {
        crosses_folders: bool,
    },
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    /// `{a,b}`
    Either(Vec<Vec<Token>>),
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

const MAX_BRACE_DEPTH: usize = 32;

impl Glob {
    /// The dialect of `.helmignore` and `--show-only`: `*`, `?`, `[^a-z0]` and `\`. `None` if malformed.
    pub fn shell(pattern: &str) -> Option<Self> {
        let mut chars = pattern.chars().peekable();
        let mut tokens = Vec::new();
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' => Token::Many { crosses_folders: false },
                '?' => Token::One,
                '[' => shell_class(&mut chars)?,
                '\\' => Token::Literal(chars.next()?),
                c => Token::Literal(c),
            });
        }
        Some(Self(tokens))
    }

    /// The dialect of `.Files.Glob`, which adds `**` and `{a,b}` and negates with `[!a]`. `None` if malformed.
    pub(crate) fn extended(pattern: &str) -> Option<Self> {
        extended_sequence(&mut pattern.chars().peekable(), 0).map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        // Most paths fail on the plain text at one of the pattern's ends.
        let agrees =
            |(token, c): (&Token, char)| if let Token::Literal(literal) = token { Some(*literal == c) } else { None };
        self.0.iter().zip(path.chars()).map_while(agrees).all(|same| same)
            && self.0.iter().rev().zip(path.chars().rev()).map_while(agrees).all(|same| same)
            && advance(&self.0, path, vec![0]).last() == Some(&path.len())
    }
}

fn shell_class(chars: &mut Chars) -> Option<Token> {
    let member = |chars: &mut Chars| match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    };
    let negated = chars.next_if_eq(&'^').is_some();
    let mut ranges = Vec::new();
    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
        let low = member(chars)?;
        let high = if chars.next_if_eq(&'-').is_some() { member(chars)? } else { low };
        ranges.push((low, high));
    }
    Some(Token::Class { negated, ranges })
}

fn extended_sequence(chars: &mut Chars, depth: usize) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while let Some(c) = chars.next_if(|c| depth == 0 || !matches!(c, ',' | '}')) {
        tokens.push(match c {
            '*' => Token::Many { crosses_folders: chars.next_if_eq(&'*').is_some() },
            '?' => Token::One,
            '[' => extended_class(chars)?,
            '{' if depth == MAX_BRACE_DEPTH => return None,
            '{' => {
                let mut choices = vec![extended_sequence(chars, depth + 1)?];
                while chars.next() == Some(',') {
                    choices.push(extended_sequence(chars, depth + 1)?);
                }
                Token::Either(choices)
            }
            '\\' => match chars.next() {
                Some(escaped) => Token::Literal(escaped),
                None => break,
            },
            c => Token::Literal(c),
        });
    }
    Some(tokens)
}

/// In this dialect a class is either one range or a list of characters.
fn extended_class(chars: &mut Chars) -> Option<Token> {
    let negated = chars.next_if_eq(&'!').is_some();
    let mut ahead = chars.clone();
    if let (Some(low), Some('-')) = (ahead.next(), ahead.next()) {
        let high = ahead.next().filter(|high| low <= *high)?;
        ahead.next_if_eq(&']')?;
        *chars = ahead;
        return Some(Token::Class { negated, ranges: vec![(low, high)] });
    }
    let mut ranges = Vec::new();
    loop {
        let member = match chars.next()? {
            ']' => return (!ranges.is_empty()).then_some(Token::Class { negated, ranges }),
            '\\' => chars.next()?,
            c => c,
        };
        ranges.push((member, member));
    }
}

/// Maps the ascending offsets in `path` where `tokens` may start to those where they may end. Following all of them at
/// once needs no backtracking, so no pattern takes exponential time.
fn advance(tokens: &[Token], path: &str, mut offsets: Vec<usize>) -> Vec<usize> {
    for token in tokens {
        if offsets.is_empty() {
            break;
        }
        let mut step = |accepts: &dyn Fn(char) -> bool| {
            offsets.retain_mut(|offset| {
                path[*offset..].chars().next().filter(|c| accepts(*c)).map(|c| *offset += c.len_utf8()).is_some()
            })
        };
        match token {
            Token::Literal(literal) => step(&|c| c == *literal),
            Token::One => step(&|c| c != '/'),
            Token::Class { negated, ranges } => {
                step(&|c| ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *negated)
            }
            Token::Many { crosses_folders } => {
                let mut ends = Vec::with_capacity(path.len() + 1);
                for &start in &offsets {
                    if ends.last().is_none_or(|last| *last < start) {
                        let rest = &path[start..];
                        let length = rest.find('/').filter(|_| !crosses_folders).unwrap_or(rest.len());
                        ends.extend((start..=start + length).filter(|end| path.is_char_boundary(*end)));
                    }
                }
                offsets = ends;
            }
            Token::Either(choices) => {
                offsets = choices.iter().flat_map(|choice| advance(choice, path, offsets.clone())).collect();
                offsets.sort_unstable();
                offsets.dedup();
            }
        }
    }
    offsets
}
