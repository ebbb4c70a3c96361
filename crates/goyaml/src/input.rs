//! Turns a file's bytes into text whose only line break is `\n`, so that the parser can search for one byte.

use std::borrow::Cow;

/// Go checks its input in blocks of this size, so a bad byte well past the first document goes unnoticed.
const CHECKED_BLOCK: usize = 512;

pub(crate) struct Input<'a> {
    /// Everything before the first forbidden character.
    pub text: Cow<'a, str>,
    /// Offsets of the `\n`s that stand for U+2028 or U+2029, which end a line but survive in scalars.
    pub separators: Vec<(usize, char)>,
    /// Why `text` stops short of the input's end.
    pub flaw: Option<&'static str>,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (text, flaw) = decode(bytes);
        let mut input = Input { text, separators: Vec::new(), flaw };
        if find_unusual(input.text.as_bytes()).is_some() {
            input.normalize();
        }
        input
    }

    /// The flaw, if a reader that got as far as `offset` has come across it.
    pub fn flaw_seen_from(&self, offset: usize) -> Option<&'static str> {
        self.flaw.filter(|_| offset + 4 > self.text.len() / CHECKED_BLOCK * CHECKED_BLOCK)
    }

    fn normalize(&mut self) {
        let mut clean = String::with_capacity(self.text.len());
        let mut rest = &*self.text;
        loop {
            let (usual, tail) = rest.split_at(find_unusual(rest.as_bytes()).unwrap_or(rest.len()));
            clean.push_str(usual);
            let Some(unusual) = tail.chars().next() else { break };
            rest = &tail[unusual.len_utf8()..];
            match unusual {
                '\r' if rest.starts_with('\n') => {}
                '\r' | '\u{85}' => clean.push('\n'),
                '\u{2028}' | '\u{2029}' => {
                    self.separators.push((clean.len(), unusual));
                    clean.push('\n');
                }
                _ if is_forbidden(unusual) => {
                    self.flaw = Some("control characters are not allowed");
                    break;
                }
                _ => clean.push(unusual),
            }
        }
        self.text = Cow::Owned(clean);
    }
}

/// Whether a YAML file may not hold this character unescaped.
pub(crate) fn is_forbidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}')) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// The offset of the first character that is forbidden or is a line break other than `\n`.
fn find_unusual(text: &[u8]) -> Option<usize> {
    const LANES: usize = 64;
    let unusual_at = |at: usize| match text[at..] {
        [b'\t' | b'\n', ..] => false,
        [..0x20 | 0x7f, ..] | [0xc2, ..0xa0, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..] | [0xef, 0xbf, 0xbe | 0xbf, ..] => {
            true
        }
        _ => false,
    };
    let (blocks, tail) = text.as_chunks::<LANES>();
    // Free of branches, so that it compiles to vector instructions.
    let suspect =
        |block: &[u8; LANES]| block.iter().fold(false, |any, &b| any | ((b.wrapping_sub(0x20) > 0x5e) & (b != b'\n')));
    (blocks.iter().enumerate().filter(|(_, block)| suspect(block)))
        .flat_map(|(index, _)| index * LANES..(index + 1) * LANES)
        .chain(text.len() - tail.len()..text.len())
        .find(|&at| unusual_at(at))
}

/// The text up to the first encoding error, without byte order mark, and Go's name for that error.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<&'static str>) {
    match bytes {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => (text.into(), None),
            Err(error) => {
                let (valid, invalid) = rest.split_at(error.valid_up_to());
                (String::from_utf8_lossy(valid), Some(utf8_flaw(invalid)))
            }
        },
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (Cow<'static, str>, Option<&'static str>) {
    let (units, odd) = bytes.as_chunks::<2>();
    match String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>()) {
        Ok(text) => (text.into(), (!odd.is_empty()).then_some("incomplete UTF-16 character")),
        Err(_) => ("".into(), Some("invalid UTF-16 surrogate pair")),
    }
}

fn utf8_flaw(invalid: &[u8]) -> &'static str {
    let width = invalid[0].leading_ones() as usize;
    match invalid.get(1..width) {
        _ if !(2..=4).contains(&width) => "invalid leading UTF-8 octet",
        None => "incomplete UTF-8 octet sequence",
        Some(trail) if trail.iter().any(|byte| byte & 0xc0 != 0x80) => "invalid trailing UTF-8 octet",
        Some(_) if matches!(invalid[0], 0xc0 | 0xc1 | 0xe0 | 0xf0) => "invalid length of a UTF-8 sequence",
        Some(_) => "invalid Unicode character",
    }
}

/// The 1-based line that holds `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}
