//! Template values to and from JSON text, as Go's `encoding/json` has it.

mod read;
mod write;

pub use read::{Decoded, read_json};
pub use write::{JsonStyle, write_json};
