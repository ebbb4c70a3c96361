//! Template values to and from JSON text, as Go's `encoding/json` has it.

mod read;
mod write;

pub(crate) use read::read_valid_json;
pub use read::{Decoded, read_json};
pub use write::{JsonStyle, write_json};
