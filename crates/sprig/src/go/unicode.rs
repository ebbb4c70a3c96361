//! Characters as Go sees them: general categories, and case mappings from one character to one.

use unicode_general_category::{GeneralCategory as Category, get_general_category as category};

/// The characters of `text`, with one U+FFFD for each byte that is not UTF-8.
pub fn runes(text: &[u8]) -> impl Iterator<Item = char> {
    text.utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER)))
}

/// `text` cut into characters, each byte that is not UTF-8 on its own.
pub fn rune_slices(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.utf8_chunks()
        .flat_map(|chunk| chunk.valid().split_inclusive(|_| true).map(str::as_bytes).chain(chunk.invalid().chunks(1)))
}

pub fn is_upper(c: char) -> bool {
    category(c) == Category::UppercaseLetter
}

pub fn is_lower(c: char) -> bool {
    category(c) == Category::LowercaseLetter
}

pub fn is_title(c: char) -> bool {
    category(c) == Category::TitlecaseLetter
}

pub fn is_letter(c: char) -> bool {
    category(c).abbreviation().starts_with('L')
}

pub fn is_digit(c: char) -> bool {
    category(c) == Category::DecimalNumber
}

pub fn is_punctuation(c: char) -> bool {
    category(c).abbreviation().starts_with('P')
}

pub fn to_upper(c: char) -> char {
    // Greek letters with a subscript iota have a single capital besides their two-letter one.
    let shifted = |distance: u32| char::from_u32(c as u32 + distance).unwrap_or(c);
    match c {
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if c.to_uppercase().len() == 1 => c.to_uppercase().next().unwrap_or(c),
        _ => c,
    }
}

pub fn to_lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

pub fn to_title(c: char) -> char {
    match c {
        '\u{1c4}'..='\u{1c6}' => '\u{1c5}',
        '\u{1c7}'..='\u{1c9}' => '\u{1c8}',
        '\u{1ca}'..='\u{1cc}' => '\u{1cb}',
        '\u{1f1}'..='\u{1f3}' => '\u{1f2}',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => to_upper(c),
    }
}
