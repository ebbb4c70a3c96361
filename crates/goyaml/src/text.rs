//! Facts about characters that reading and writing share.

use std::borrow::Cow;

/// The letter after the backslash, and the character that it stands for in double quotes.
pub(crate) const NAMED_ESCAPES: [(u8, char); 13] = [
    (b'n', '\n'),
    (b't', '\t'),
    (b'r', '\r'),
    (b'0', '\0'),
    (b'a', '\x07'),
    (b'b', '\x08'),
    (b'v', '\x0b'),
    (b'f', '\x0c'),
    (b'e', '\x1b'),
    (b'N', '\u{85}'),
    (b'_', '\u{a0}'),
    (b'L', '\u{2028}'),
    (b'P', '\u{2029}'),
];

/// Unlike Rust's lossy conversion, Go's replaces each byte of an invalid sequence.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let replaced = |invalid: &[u8]| std::iter::repeat_n("\u{fffd}", invalid.len());
        bytes.utf8_chunks().flat_map(|chunk| std::iter::once(chunk.valid()).chain(replaced(chunk.invalid()))).collect()
    })
}

/// The character's code in so many small digits.
pub(crate) fn hexadecimal(character: char, digits: u32) -> impl Iterator<Item = char> {
    (0..digits).rev().filter_map(move |place| char::from_digit(u32::from(character) >> (4 * place) & 15, 16))
}

pub(crate) fn push_spaces(out: &mut String, count: usize) {
    const SPACES: &str = "                                ";
    (0..count / SPACES.len()).for_each(|_| out.push_str(SPACES));
    out.push_str(&SPACES[..count % SPACES.len()]);
}
