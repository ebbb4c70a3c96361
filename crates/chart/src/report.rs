//! Lays out errors that have a place in a text.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gotemplate::{Location, MissingPath};

use crate::ManifestError;

/// Of a longer chain of calls, as in a recursion, the middle is left out.
const CALLS_AT_EACH_END: usize = 6;
const RENDERED_LINES_BEFORE: usize = 4;
const RENDERED_LINES_AFTER: usize = 2;

/// The failure's place in a file, its cause and the manifest that was being rendered, on one line.
pub(crate) fn template_line(error: &gotemplate::Error) -> String {
    let mut files = error.trace().iter().filter(|location| !location.is_inline);
    let mut line = files.next().map(|location| format!("{location}: ")).unwrap_or_default();
    line += &error.message().lines().map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some(missing) = error.missing_path() {
        line += &format!("; {}", hint(missing));
    }
    if let Some(outermost) = files.next_back() {
        line += &format!(" (called from {outermost})");
    }
    line
}

pub(crate) fn template(error: &gotemplate::Error) -> String {
    let mut lines = vec![error.message().to_owned()];
    if let [location, callers @ ..] = error.trace() {
        lines.push(source_excerpt(location, error.missing_path().map(hint)));
        let hidden = CALLS_AT_EACH_END..callers.len().saturating_sub(CALLS_AT_EACH_END);
        for (index, (caller, callee)) in callers.iter().zip(error.trace()).enumerate() {
            if !hidden.contains(&index) {
                let callee =
                    if callee.is_inline { "text given to tpl".into() } else { format!("{:?}", callee.template) };
                lines.push(format!("  in {callee}, called from {caller}"));
            } else if index == hidden.start {
                lines.push(format!("  ... {} more calls", hidden.len()));
            }
        }
    }
    lines.join("\n")
}

pub(crate) fn manifest(error: &ManifestError) -> String {
    let Some(line) = error.line else { return error.to_string() };
    let lines: Vec<&str> = error.output.split_inclusive('\n').collect();
    let index = line.min(lines.len()).saturating_sub(1);
    let first = index.saturating_sub(RENDERED_LINES_BEFORE);
    let shown = lines[first..lines.len().min(index + RENDERED_LINES_AFTER + 1)].concat();
    let start: usize = lines[first..index].iter().map(|line| line.len()).sum();
    let faulty = lines.get(index).map_or("", |line| line.trim_end());
    let span = start + faulty.len() - faulty.trim_start().len()..start + faulty.len();
    format!("{error}\n{}", excerpt(&format!("{} (rendered)", error.path), &shown, first + 1, span, None))
}

fn hint(missing: &MissingPath) -> String {
    match &missing.suggestion {
        Some(suggestion) => format!("{} is not set; did you mean {suggestion}?", missing.path),
        None => format!("{} is not set", missing.path),
    }
}

/// The line on which `location` starts.
fn source_excerpt(location: &Location, label: Option<String>) -> String {
    let Location { source, span, .. } = location;
    let line_start = span.start + 1 - location.column();
    let line_end =
        source[span.start..].iter().position(|byte| *byte == b'\n').map_or(source.len(), |at| span.start + at);
    let span_end = span.end.clamp(span.start, line_end);
    // Converted apart, so that the span stays right beside bytes that are not UTF-8.
    let parts = [line_start..span.start, span.start..span_end, span_end..line_end];
    let [before, marked, after] = parts.map(|part| String::from_utf8_lossy(&source[part]));
    let text = format!("{before}{marked}{}", after.trim_end());
    excerpt(&location.file.to_text(), &text, location.line(), before.len()..before.len() + marked.len(), label)
}

fn excerpt(path: &str, text: &str, first_line: usize, span: Range<usize>, label: Option<String>) -> String {
    let mark = AnnotationKind::Primary.span(span).label(label);
    let snippet = Snippet::source(text).path(path).line_start(first_line).fold(false).annotation(mark);
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
}
