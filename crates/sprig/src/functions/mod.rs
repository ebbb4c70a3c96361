//! Sprig's functions, a file per family. The Rust signatures give the Go signatures that arguments are checked by.

pub mod case;
pub mod convert;
pub mod crypto;
pub mod dates;
pub mod defaults;
pub mod dicts;
pub mod encoding;
pub mod environment;
pub mod lists;
pub mod math;
pub mod random;
pub mod reflection;
pub mod regex;
pub mod semver;
pub mod strings;
pub mod time_objects;
pub mod urls;
pub mod words;

use gotemplate::{Context, Result, Str};

/// Checks the memory for a function whose result is at most three times as long as its string: a byte that is not UTF-8
/// can become U+FFFD.
pub fn growing<Out>(function: fn(Str) -> Out) -> impl Fn(&mut Context, Str) -> Result<Out> {
    move |context, text| context.budget().reserve(3 * text.len()).map(|()| function(text))
}
