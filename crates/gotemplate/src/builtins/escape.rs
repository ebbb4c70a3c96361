//! `html`, `js` and `urlquery`.

use crate::{Budget, Result, Value, fmt};

/// The most bytes that an escaper makes of one.
const MAX_GROWTH: usize = 6;

/// Prints the arguments as `print` does, except for nil, and escapes the text.
pub fn apply(budget: &Budget, arguments: &[Value], escape: fn(&[u8], &mut Vec<u8>)) -> Result<Value> {
    let printable = |value: &Value| if value.is_nil() { fmt::NO_VALUE.into() } else { value.clone() };
    let text = fmt::sprint(budget, &arguments.iter().map(printable).collect::<Vec<_>>())?;
    budget.reserve(text.len() * MAX_GROWTH)?;
    budget.step(4 + text.len() / 3)?;
    let mut out = Vec::with_capacity(text.len());
    escape(&text, &mut out);
    Ok(out.into())
}

pub fn html(text: &[u8], out: &mut Vec<u8>) {
    for byte in text {
        out.extend_from_slice(match byte {
            0 => "\u{fffd}".as_bytes(),
            b'"' => b"&#34;",
            b'\'' => b"&#39;",
            b'&' => b"&amp;",
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            _ => std::slice::from_ref(byte),
        });
    }
}

pub fn javascript(mut text: &[u8], out: &mut Vec<u8>) {
    for (rune, width) in fmt::runes(text) {
        match rune {
            '\\' | '\'' | '"' => out.extend([b'\\', rune as u8]),
            _ if matches!(rune, '<' | '>' | '&' | '=') || (rune != '\x7f' && !fmt::is_printable(rune)) => {
                out.extend(b"\\u");
                write_hexadecimal(out, rune.into(), 4.max(u32::from(rune).max(1).ilog(16) + 1));
            }
            _ => out.extend_from_slice(&text[..width]),
        }
        text = &text[width..];
    }
}

pub fn query(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte),
            _ => {
                out.push(b'%');
                write_hexadecimal(out, byte.into(), 2);
            }
        }
    }
}

fn write_hexadecimal(out: &mut Vec<u8>, code: u32, digits: u32) {
    out.extend((0..digits).rev().map(|place| b"0123456789ABCDEF"[(code >> (4 * place)) as usize & 15]));
}
