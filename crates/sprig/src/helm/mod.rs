//! JSON, YAML and TOML: Helm's own functions that need no chart, with Sprig's JSON functions beside them.

pub mod json;
pub mod toml;
pub mod yaml;

use gotemplate::{ErrorKind, Result};

/// Helm's writers print nothing for a value that they cannot write. An exhausted budget still ends the render.
fn or_empty(written: Result<String>) -> Result<String> {
    written.or_else(|error| if error.kind() == ErrorKind::Limit { Err(error) } else { Ok(String::new()) })
}
