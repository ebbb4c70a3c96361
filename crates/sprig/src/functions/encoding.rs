//! Base64, base32 and checksums.
//!
//! Bad input does not fail a decoder: the message, with the position that Go blames, becomes its result.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use gotemplate::{Context, Result, Str};
use sha2::Digest;

/// Go does not mind bits left over in the last character.
pub const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

fn is_line_break(byte: u8) -> bool {
    byte == b'\r' || byte == b'\n'
}

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| !is_line_break(byte)).collect()
}

pub fn b64enc(context: &mut Context, text: Str) -> Result<String> {
    context.budget().reserve(text.len() / 3 * 4)?;
    Ok(BASE64.encode(text))
}

pub fn decode_base64(text: &[u8]) -> Result<Vec<u8>, String> {
    let decoded = BASE64.decode(without_line_breaks(text));
    decoded.map_err(|_| format!("illegal base64 data at input byte {}", base64_fault(text)))
}

fn base64_fault(text: &[u8]) -> usize {
    let mut bytes = text.iter().copied().enumerate().filter(|&(_, byte)| !is_line_break(byte)).peekable();
    let is_digit = |&(_, byte): &(usize, u8)| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    let in_last_group = std::iter::from_fn(|| bytes.next_if(is_digit)).count() % 4;
    match (in_last_group, bytes.next(), bytes.next()) {
        (_, None, _) => text.len() - in_last_group,
        (2, Some((_, b'=')), Some((_, b'='))) => bytes.next().map_or(text.len(), |(position, _)| position),
        (2, Some((_, b'=')), None) => text.len(),
        (2, Some((_, b'=')), Some((position, _))) => position - 1,
        (3, Some((_, b'=')), Some((position, _))) | (_, Some((position, _)), _) => position,
    }
}

pub fn b64dec(text: Str) -> Vec<u8> {
    decode_base64(&text).unwrap_or_else(String::into_bytes)
}

pub fn b32enc(context: &mut Context, text: Str) -> Result<String> {
    context.budget().reserve(text.len() / 5 * 8)?;
    Ok(data_encoding::BASE32.encode(&text))
}

pub fn b32dec(text: Str) -> Vec<u8> {
    let text = without_line_breaks(&text);
    let digits = text.iter().take_while(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7')).count();
    if let Some(position) = base32_fault(&text, digits) {
        return format!("illegal base32 data at input byte {position}").into_bytes();
    }
    static LENIENT: LazyLock<Option<data_encoding::Encoding>> = LazyLock::new(|| {
        let mut lenient = data_encoding::BASE32_NOPAD.specification();
        lenient.check_trailing_bits = false;
        lenient.encoding().ok()
    });
    LENIENT.as_ref().and_then(|base32| base32.decode(&text[..digits]).ok()).unwrap_or_default()
}

/// What is wrong with the end of `text`, which starts with so many valid digits.
fn base32_fault(text: &[u8], digits: usize) -> Option<usize> {
    let (in_last_group, tail) = (digits % 8, &text[digits..]);
    let padding = tail.iter().take_while(|&&byte| byte == b'=').count();
    match in_last_group {
        _ if tail.is_empty() => (in_last_group > 0).then_some(digits - in_last_group),
        _ if padding == 0 || in_last_group < 2 || tail.len() > 8 => Some(digits),
        _ if in_last_group + tail.len() < 8 => Some(text.len()),
        _ if in_last_group + padding < 8 => Some(digits + padding - 1),
        3 | 6 => Some(digits),
        _ => None,
    }
}

pub fn checksum<Hash: Digest>(text: Str) -> String {
    hex::encode(Hash::digest(text))
}

pub fn adler32(text: Str) -> String {
    adler2::adler32_slice(&text).to_string()
}
