//! Behaviour of Go's libraries that shows through the template functions. Nothing here knows template values.

pub mod decimal;
pub mod number;
pub mod path;
pub mod re2;
pub mod regex;
pub mod time;
pub mod unicode;
pub mod url;
