//! Slash-separated paths, treated as text.

use bstr::ByteSlice;

/// Everything up to and with the last slash, and the rest.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

pub fn base(path: &[u8]) -> &[u8] {
    let fallback: &[u8] = if path.is_empty() { b"." } else { b"/" };
    path.rsplit_str("/").find(|part| !part.is_empty()).unwrap_or(fallback)
}

pub fn dir(path: &[u8]) -> Vec<u8> {
    clean(split(path).0)
}

pub fn ext(path: &[u8]) -> &[u8] {
    let name = split(path).1;
    &name[name.rfind_byte(b'.').unwrap_or(name.len())..]
}

/// The shortest path that names the same place.
pub fn clean(path: &[u8]) -> Vec<u8> {
    let root = usize::from(path.starts_with(b"/"));
    let mut cleaned = path[..root].to_vec();
    for part in path.split_str("/") {
        let (parent, last) = split(&cleaned);
        match part {
            b"" | b"." => {}
            b".." if !matches!(last, b"" | b"..") => cleaned.truncate(parent.len().saturating_sub(1).max(root)),
            b".." if root == 1 => {}
            _ => {
                if cleaned.len() > root {
                    cleaned.push(b'/');
                }
                cleaned.extend_from_slice(part);
            }
        }
    }
    if cleaned.is_empty() { b".".to_vec() } else { cleaned }
}
