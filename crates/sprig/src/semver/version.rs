use std::cmp::Ordering;
use std::fmt;

use super::{Error, MAX_LENGTH};

/// A semantic version. Build metadata takes no part in order or equality.
#[derive(Debug, Clone, Default)]
pub struct Version {
    /// The first number.
    pub major: u64,
    /// The second number, 0 if it was left out.
    pub minor: u64,
    /// The third number, 0 if it was left out.
    pub patch: u64,
    /// What follows `-`, or empty.
    pub prerelease: String,
    /// What follows `+`, or empty.
    pub metadata: String,
}

impl Version {
    /// Reads a version leniently: `v1.2` and `01.2.3` are versions too.
    pub fn parse(text: &str) -> Result<Version, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::TooLong);
        }
        let (text, metadata) = split_identifiers(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (text, prerelease) = split_identifiers(text, '-')?;
        let mut numbers = [0; 3];
        for (position, part) in text.split('.').enumerate() {
            *numbers.get_mut(position).ok_or(Error::Version)? = number(part).ok_or(Error::Version)?;
        }
        if prerelease.split('.').any(|part| part.len() > 1 && part.starts_with('0') && is_numeric(part)) {
            return Err(Error::LeadingZero);
        }
        let [major, minor, patch] = numbers;
        Ok(Version { major, minor, patch, prerelease: prerelease.into(), metadata: metadata.into() })
    }

    pub(super) fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }
}

/// Splits off the dot-separated identifiers that follow `mark`.
pub(super) fn split_identifiers(text: &str, mark: char) -> Result<(&str, &str), Error> {
    let is_identifier = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    match text.split_once(mark) {
        None => Ok((text, "")),
        Some((head, tail)) if tail.split('.').all(is_identifier) => Ok((head, tail)),
        Some(_) => Err(Error::Version),
    }
}

fn is_numeric(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| is_numeric(text))
}

/// Numbers sort before words.
fn identifier_rank(identifier: &str) -> Result<u64, &str> {
    number(identifier).ok_or(identifier)
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |version: &Version| (version.numbers(), version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| {
            self.prerelease.split('.').map(identifier_rank).cmp(other.prerelease.split('.').map(identifier_rank))
        })
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (mark, text) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !text.is_empty() {
                write!(f, "{mark}{text}")?;
            }
        }
        Ok(())
    }
}
