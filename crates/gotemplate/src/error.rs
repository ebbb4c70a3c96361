//! The one error type of parsing and rendering.

use std::fmt;
use std::ops::Range;

use crate::Str;

/// A longer trace loses its middle.
const MAX_TRACE: usize = 32;
/// A longer message loses its end.
pub(crate) const MAX_MESSAGE: usize = 64 << 10;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Execution,
    /// The template's own words, through `fail` or `required`.
    Raised,
    /// The [`Budget`](crate::Budget) ran out.
    Limit,
}

/// A failure with its place and the calls that led there. `Display` gives `file:line:column: message`.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    trace: Vec<Location>,
    missing: Option<MissingPath>,
}

/// A stretch of a template's source.
#[derive(Clone)]
pub struct Location {
    /// The name that the file was parsed or added under.
    pub file: Str,
    /// The template that was running: a `define`'s name, or else the file's.
    pub template: Str,
    /// The whole text of the file.
    pub source: Str,
    /// Byte offsets into `source`.
    pub span: Range<usize>,
    /// Whether the source is text given to [`Context::render`](crate::Context::render), as by `tpl`, and not a file.
    pub is_inline: bool,
}

/// The nil value that a template asked for a field, or gave to a function that takes none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingPath {
    /// From the outermost dot where it can be reached from there, else as the template spells it: `.Values.imgae`.
    pub path: String,
    /// The path with a similar key that does exist, such as `.Values.image`.
    pub suggestion: Option<String>,
}

impl Error {
    /// A function's failure. The evaluator adds the place, and Go's `error calling NAME: `.
    pub fn new(message: impl fmt::Display) -> Error {
        Error::of_kind(ErrorKind::Execution, message.to_string())
    }

    /// A message of the template's own, which stays verbatim.
    pub fn raised(message: impl fmt::Display) -> Error {
        // The precision spares copying all of a huge message.
        Error::of_kind(ErrorKind::Raised, format!("{message:.*}", MAX_MESSAGE - 1))
    }

    pub fn limit(message: impl fmt::Display) -> Error {
        Error::of_kind(ErrorKind::Limit, message.to_string())
    }

    pub(crate) fn of_kind(kind: ErrorKind, mut message: String) -> Error {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        message.shrink_to_fit();
        Error(Box::new(Details { kind, message, trace: Vec::new(), missing: None }))
    }

    /// Adds the next place outwards.
    pub(crate) fn at(mut self, location: Location) -> Error {
        let Details { kind, trace, .. } = &mut *self.0;
        // Only inline text is parsed while something runs.
        if let (ErrorKind::Syntax, [parsed]) = (*kind, trace.as_mut_slice()) {
            parsed.is_inline = true;
        }
        trace.truncate(MAX_TRACE - 1);
        trace.push(location);
        self
    }

    /// Names the function whose own failure this is.
    pub(crate) fn calling(mut self, function: &[u8]) -> Error {
        if self.0.kind == ErrorKind::Execution && self.0.trace.is_empty() {
            self.0.message = format!("error calling {}: {}", Str::from(function), self.0.message);
        }
        self
    }

    pub(crate) fn with_missing_path(mut self, missing: MissingPath) -> Error {
        self.0.missing = Some(missing);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, in Go's words where Go has the same error.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then each `include`, `tpl` or `template` that led there, innermost first.
    pub fn trace(&self) -> &[Location] {
        &self.0.trace
    }

    pub fn missing_path(&self) -> Option<&MissingPath> {
        self.0.missing.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.trace().first() {
            write!(out, "{location}: ")?;
        }
        out.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::of_kind(ErrorKind::Execution, message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Error {
        Error::new(message)
    }
}

impl Location {
    /// The line on which the span starts, from 1.
    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.source[..self.span.start]).count()
    }

    /// The byte of that line at which the span starts, from 1.
    pub fn column(&self) -> usize {
        self.span.start - memchr::memrchr(b'\n', &self.source[..self.span.start]).map_or(0, |newline| newline + 1) + 1
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line(), self.column())
    }
}

/// Leaves out the source, which may hold secrets.
impl fmt::Debug for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
