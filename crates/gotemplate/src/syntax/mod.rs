//! From a template's text to its tree.

mod lexer;
mod literal;
mod parser;
mod pipeline;
mod scope;
pub(crate) mod tree;

pub(crate) use parser::parse;

use tree::Span;

/// A syntax error, before it is given its file.
pub(crate) struct Fault {
    pub span: Span,
    pub message: String,
}

type Parsed<T> = Result<T, Box<Fault>>;

#[cold]
fn fault<T>(span: Span, message: impl std::fmt::Display) -> Parsed<T> {
    Err(Box::new(Fault { span, message: message.to_string() }))
}
