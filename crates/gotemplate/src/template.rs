//! Parsed templates and sets of them.

use crate::{Error, Functions, Result, Str};

/// A parsed file with its `define`s: `Send + Sync` and cheap to clone.
#[derive(Clone)]
pub struct Template {}

impl Template {
    /// `name` labels syntax errors, and errors of [`Context::render`](crate::Context::render).
    pub fn parse(name: impl Into<Str>, _source: impl Into<Str>, _functions: &Functions) -> Result<Template> {
        Err(Error::new(format_args!("{}: the parser is not linked", name.into())))
    }
}

/// Templates by name: `Send + Sync`, cheap to clone, and cheap enough to build for each render.
#[derive(Clone, Default)]
pub struct Templates {}

impl Templates {
    pub fn new() -> Templates {
        Templates::default()
    }

    /// Adds a file under `name`, and its `define`s under theirs. One parsed file may be added under many names.
    /// As in Go, a later definition replaces an earlier one unless it is only white space and comments.
    pub fn add(&mut self, _name: impl Into<Str>, _template: &Template) {}
}
