use std::fmt;

/// Why a document could not be read or a value not written.
///
/// `Display` gives the line and the cause, and never quotes the document, which may hold a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    line: Option<usize>,
    cause: String,
    helm_text: String,
}

impl Error {
    pub(crate) fn new(line: Option<usize>, cause: impl Into<String>, helm_text: String) -> Self {
        Error(Box::new(Details { line, cause: cause.into(), helm_text }))
    }

    /// An error that has no place in a text, and whose Go wording quotes none.
    pub(crate) fn plain(text: impl Into<String>) -> Self {
        let text = text.into();
        Error::new(None, text.clone(), text)
    }

    /// An error from Go's YAML reader, which says `yaml: {go_text}`.
    pub(crate) fn yaml(line: usize, cause: impl Into<String>, go_text: &str) -> Self {
        Error::new(Some(line), cause, format!("error converting YAML to JSON: yaml: {go_text}"))
    }

    /// JSON of one type, such as `array`, where Go expects `target`.
    pub(crate) fn mismatch(line: usize, cause: String, found: &str, target: &str) -> Self {
        let go_text =
            format!("error unmarshaling JSON: while decoding JSON: json: cannot unmarshal {found} into Go {target}");
        Error::new(Some(line), cause, go_text)
    }

    pub(crate) fn after_lines(mut self, lines: usize) -> Self {
        self.0.line = self.0.line.map(|line| line + lines);
        self
    }

    /// The 1-based line at fault.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// What is wrong, without the line.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The error as Helm words it, which templates see in `fromYaml`'s `.Error`. It may quote the document, and its
    /// line number is Go's, which is often one too low.
    pub fn helm_text(&self) -> &str {
        &self.0.helm_text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "line {line}: {}", self.cause()),
            None => f.write_str(self.cause()),
        }
    }
}
