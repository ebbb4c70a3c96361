use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::memory;

const INLINE_CAPACITY: usize = 22;

/// A Go string: immutable bytes that need not be UTF-8. Cheap to clone, and `Send + Sync` unlike other values.
#[derive(Clone)]
pub struct Str(Storage);

#[derive(Clone)]
enum Storage {
    Inline { length: u8, bytes: [u8; INLINE_CAPACITY] },
    Shared(Shared),
}

#[derive(Clone)]
struct Shared(Arc<[u8]>);

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        if Arc::strong_count(&self.0) == 1 {
            memory::release(self.0.len());
        }
    }
}

impl Str {
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Storage::Shared(shared) => &shared.0,
        }
    }

    /// The text, with U+FFFD in place of invalid UTF-8.
    pub fn to_text(&self) -> Cow<'_, str> {
        str::from_utf8(self).map_or_else(|_| String::from_utf8_lossy(self), Cow::Borrowed)
    }

    /// The first eight bytes, padded with zeros, as a number. Where two of these differ, they give the texts' order.
    #[inline]
    pub(super) fn prefix_of(text: &[u8]) -> u64 {
        match text.first_chunk() {
            Some(first) => u64::from_be_bytes(*first),
            None => text.iter().enumerate().fold(0, |prefix, (at, &byte)| prefix | u64::from(byte) << (56 - 8 * at)),
        }
    }

    #[inline]
    fn prefix(&self) -> u64 {
        match &self.0 {
            Storage::Inline { bytes, .. } => Str::prefix_of(bytes),
            Storage::Shared(shared) => Str::prefix_of(&shared.0),
        }
    }

    /// Compares with a text whose prefix is known, which mostly spares a call to memcmp.
    #[inline]
    pub(super) fn compare(&self, prefix: u64, text: &[u8]) -> Ordering {
        self.prefix().cmp(&prefix).then_with(|| match (self.len(), text.len()) {
            (ours @ ..=8, theirs @ ..=8) => ours.cmp(&theirs),
            _ => self.as_bytes().cmp(text),
        })
    }
}

impl From<&[u8]> for Str {
    #[inline]
    fn from(source: &[u8]) -> Str {
        if source.len() > INLINE_CAPACITY {
            memory::acquire(source.len());
            return Str(Storage::Shared(Shared(source.into())));
        }
        let mut bytes = [0; INLINE_CAPACITY];
        bytes[..source.len()].copy_from_slice(source);
        Str(Storage::Inline { length: source.len() as u8, bytes })
    }
}

/// Keeps the buffer, where the other conversions copy.
impl From<Arc<[u8]>> for Str {
    fn from(source: Arc<[u8]>) -> Str {
        memory::acquire(source.len());
        Str(Storage::Shared(Shared(source)))
    }
}

impl From<Vec<u8>> for Str {
    fn from(source: Vec<u8>) -> Str {
        source.as_slice().into()
    }
}

impl From<&str> for Str {
    fn from(source: &str) -> Str {
        source.as_bytes().into()
    }
}

impl From<String> for Str {
    fn from(source: String) -> Str {
        source.as_bytes().into()
    }
}

impl Default for Str {
    fn default() -> Str {
        Str(Storage::Inline { length: 0, bytes: [0; INLINE_CAPACITY] })
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Str {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl<T: AsRef<[u8]> + ?Sized> PartialEq<T> for Str {
    #[inline]
    fn eq(&self, other: &T) -> bool {
        self.as_bytes() == other.as_ref()
    }
}

impl Eq for Str {}

impl Ord for Str {
    #[inline]
    fn cmp(&self, other: &Str) -> Ordering {
        self.compare(other.prefix(), other)
    }
}

impl PartialOrd for Str {
    #[inline]
    fn partial_cmp(&self, other: &Str) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl std::fmt::Display for Str {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&self.to_text())
    }
}

/// For messages, and so no longer than one can be.
impl std::fmt::Debug for Str {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}", String::from_utf8_lossy(&self[..self.len().min(crate::error::MAX_MESSAGE)]))
    }
}
