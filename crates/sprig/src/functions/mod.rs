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
