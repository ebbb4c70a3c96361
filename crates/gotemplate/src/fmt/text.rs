//! Strings and runes: decoding, quoting, and the verbs that apply to them.

use unicode_general_category::get_general_category;

use super::Spec;

/// The most bytes that a verb makes of one (`%# x`).
pub(super) const MAX_GROWTH: usize = 5;

/// The runes of a string as Go's `range` gives them, each with its width: an invalid byte is U+FFFD of width 1.
pub fn runes(mut text: &[u8]) -> impl Iterator<Item = (char, usize)> {
    std::iter::from_fn(move || {
        let (rune, width) = first_rune(text);
        text = text.get(width..)?;
        Some((rune, width))
    })
}

/// The first of [`runes`]; an empty text reads as an invalid byte.
#[inline]
pub(crate) fn first_rune(text: &[u8]) -> (char, usize) {
    if let Some(byte @ ..0x80) = text.first() {
        return (char::from(*byte), 1);
    }
    let rune = text[..text.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    rune.map_or((char::REPLACEMENT_CHARACTER, 1), |rune| (rune, rune.len_utf8()))
}

/// `strconv.IsPrint`: letters, marks, numbers, punctuation, symbols and the ASCII space.
pub fn is_printable(rune: char) -> bool {
    if rune.is_ascii() {
        return !rune.is_ascii_control();
    }
    matches!(get_general_category(rune).abbreviation().as_bytes(), [b'L' | b'M' | b'N' | b'P' | b'S', ..])
}

/// `%#U`.
pub(crate) fn describe_rune(rune: char) -> String {
    let code = format!("U+{:04X}", u32::from(rune));
    if is_printable(rune) { format!("{code} '{rune}'") } else { code }
}

/// Appends `strconv.Quote(text)`.
pub fn write_quoted(out: &mut Vec<u8>, text: &[u8]) {
    quote(out, text, b'"', false);
}

pub(super) fn quote_rune(rune: char, only_ascii: bool) -> Vec<u8> {
    let mut out = Vec::new();
    quote(&mut out, rune.encode_utf8(&mut [0; 4]).as_bytes(), b'\'', only_ascii);
    out
}

fn quote(out: &mut Vec<u8>, mut text: &[u8], mark: u8, only_ascii: bool) {
    out.reserve(text.len() + 2);
    out.push(mark);
    while let Some(special) =
        text.iter().position(|&byte| !matches!(byte, b' '..=b'~') || byte == mark || byte == b'\\')
    {
        out.extend_from_slice(&text[..special]);
        text = &text[special..];
        let (rune, width) = first_rune(text);
        match text[0] {
            byte @ b' '..=b'~' => out.extend([b'\\', byte]),
            byte @ 7..=13 => out.extend([b'\\', b"abtnvfr"[usize::from(byte) - 7]]),
            byte if width == 1 => write_escape(out, b'x', byte.into(), 2),
            _ if !only_ascii && is_printable(rune) => out.extend_from_slice(&text[..width]),
            _ if width < 4 => write_escape(out, b'u', rune.into(), 4),
            _ => write_escape(out, b'U', rune.into(), 8),
        }
        text = &text[width..];
    }
    out.extend_from_slice(text);
    out.push(mark);
}

fn write_escape(out: &mut Vec<u8>, letter: u8, code: u32, digits: u32) {
    out.extend([b'\\', letter]);
    out.extend((0..digits).rev().map(|place| hex_digit(code >> (4 * place))));
}

fn hex_digit(number: u32) -> u8 {
    b"0123456789abcdef"[number as usize & 15]
}

fn fits_backquotes(text: &[u8]) -> bool {
    let is_plain = |rune: char| rune == '\t' || !(rune.is_ascii_control() || rune == '`' || rune == '\u{feff}');
    str::from_utf8(text).is_ok_and(|text| text.chars().all(is_plain))
}

/// As many runes as the precision allows.
pub(super) fn truncate<'a>(spec: &Spec, text: &'a [u8]) -> &'a [u8] {
    spec.precision.map_or(text, |count| &text[..runes(text).take(count).map(|(_, width)| width).sum()])
}

/// Writes a string, and tells whether the verb applies to one.
pub(super) fn string(spec: &Spec, out: &mut Vec<u8>, text: &[u8], verb: char) -> bool {
    match verb {
        'v' if spec.go_syntax => return string(spec, out, text, 'q'),
        'v' | 's' => spec.pad(out, truncate(spec, text)),
        'q' => {
            let text = truncate(spec, text);
            let mut quoted = Vec::new();
            if spec.sharp && fits_backquotes(text) {
                quoted = [b"`", text, b"`"].concat();
            } else {
                quote(&mut quoted, text, b'"', spec.plus);
            }
            spec.pad(out, &quoted);
        }
        'x' => spec.pad(out, &hexadecimal(spec, text)),
        'X' => spec.pad(out, &hexadecimal(spec, text).to_ascii_uppercase()),
        _ => return false,
    }
    true
}

fn hexadecimal(spec: &Spec, text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for (position, &byte) in text.iter().take(spec.precision.unwrap_or(usize::MAX)).enumerate() {
        if spec.space && position > 0 {
            out.push(b' ');
        }
        if spec.sharp && (spec.space || position == 0) {
            out.extend_from_slice(b"0x");
        }
        out.extend([hex_digit(u32::from(byte) >> 4), hex_digit(byte.into())]);
    }
    out
}
