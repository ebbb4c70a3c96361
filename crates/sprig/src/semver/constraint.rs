use super::version::split_identifiers;
use super::{Error, Version};

/// A version range such as `>=1.14-0, <2 || ^3.1`.
#[derive(Debug, Clone)]
pub struct Constraint {
    alternatives: Vec<Vec<Bound>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Tilde,
    Caret,
}

/// Longer spellings come before their prefixes.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::GreaterOrEqual),
    ("=>", Operator::GreaterOrEqual),
    ("<=", Operator::LessOrEqual),
    ("=<", Operator::LessOrEqual),
    ("!=", Operator::NotEqual),
    ("~>", Operator::Tilde),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("=", Operator::Equal),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

#[derive(Debug, Clone)]
struct Bound {
    operator: Operator,
    /// Wildcards and missing numbers count as 0.
    version: Version,
    /// How many numbers stand before the first wildcard or the end: 0 to 3.
    given: usize,
}

impl Constraint {
    /// Reads a range. Commas and spaces mean "and", `||` means "or".
    pub fn parse(text: &str) -> Result<Constraint, Error> {
        let alternatives = text.split("||").map(|part| bounds(part).ok_or_else(|| Error::Constraint(part.into())));
        Ok(Constraint { alternatives: alternatives.collect::<Result<_, _>>()? })
    }

    /// Whether `version` is in the range. A pre-release only matches an alternative that names one itself.
    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|bounds| {
            (version.prerelease.is_empty() || bounds.iter().any(|bound| !bound.version.prerelease.is_empty()))
                && bounds.iter().all(|bound| bound.admits(version))
        })
    }
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds = Vec::new();
    let mut rest = text.trim_ascii();
    loop {
        let written = OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling));
        let (spelling, operator) = written.copied().unwrap_or(("", Operator::Equal));
        let (version, after) = word(&rest[spelling.len()..]);
        rest = after;
        match rest.strip_prefix('-').filter(|upper| upper.starts_with(|c: char| c.is_ascii_whitespace())) {
            Some(upper) if written.is_none() => {
                let (upper, after) = word(upper);
                bounds.push(Bound::new(Operator::GreaterOrEqual, version)?);
                bounds.push(Bound::new(Operator::LessOrEqual, upper)?);
                rest = after;
            }
            _ => bounds.push(Bound::new(operator, version)?),
        }
        if rest.is_empty() {
            return Some(bounds);
        }
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    }
}

/// The text up to the next space or comma, and what follows the spaces after it.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.find(|c: char| c == ',' || c.is_ascii_whitespace()).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

impl Bound {
    fn new(operator: Operator, text: &str) -> Option<Bound> {
        let (text, _) = split_identifiers(text.strip_prefix('v').unwrap_or(text), '+').ok()?;
        let (numbers, prerelease) = text.split_at(text.find('-').unwrap_or(text.len()));
        let mut parts: Vec<&str> = numbers.splitn(3, '.').collect();
        if parts.iter().any(|part| part.is_empty() || !part.bytes().all(|b| b"0123456789xX*|".contains(&b))) {
            return None;
        }
        let given = parts.iter().take_while(|part| !matches!(**part, "x" | "X" | "*")).count();
        parts.truncate(given);
        parts.resize(3, "0");
        let version = Version::parse(&(parts.join(".") + prerelease)).ok()?;
        Some(Bound { operator, version, given })
    }

    fn admits(&self, candidate: &Version) -> bool {
        let (own, theirs) = (self.version.numbers(), candidate.numbers());
        let first = |count: usize| theirs[..count].cmp(&own[..count]);
        let order = candidate.cmp(&self.version);
        match (self.operator, self.given) {
            (Operator::Equal, 3) => order.is_eq(),
            (Operator::Equal | Operator::Tilde, 0 | 3) if own == [0; 3] => order.is_ge(),
            (Operator::Equal | Operator::Tilde, given) => order.is_ge() && first(given.min(2)).is_eq(),
            (Operator::NotEqual, 1) => first(1).is_ne(),
            (Operator::NotEqual, 2) => first(2).is_ne() || candidate.prerelease != self.version.prerelease,
            (Operator::NotEqual, _) => order.is_ne(),
            (Operator::Greater, given @ (1 | 2)) => first(given).is_gt(),
            (Operator::Greater, _) => order.is_gt(),
            (Operator::GreaterOrEqual, _) => order.is_ge(),
            (Operator::Less, _) => order.is_lt(),
            (Operator::LessOrEqual, 3) => order.is_le(),
            (Operator::LessOrEqual, 1) => first(1).is_le(),
            (Operator::LessOrEqual, _) => first(2).is_le(),
            (Operator::Caret, given) => {
                // Everything up to the first number that is not 0 is fixed.
                let leading = own.iter().position(|&number| number > 0).map_or(3, |position| position + 1);
                order.is_ge() && first(if given == 0 { 3 } else { leading.min(given) }).is_eq()
            }
        }
    }
}
