//! Splits the templates' output into documents and hooks.

use goyaml::Head;

use crate::fields::yaml_problem;
use crate::{Document, Hook, Rendered, install_rank};

const HOOK_EVENTS: [&str; 9] = [
    "pre-install",
    "post-install",
    "pre-delete",
    "post-delete",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "test",
];

/// For all documents of a render together. Aliases count as what they stand for.
const MAX_NODES: usize = 3_000_000;
const MAX_DOCUMENTS: usize = 50_000;

/// A template's output that is not a series of YAML mappings.
#[derive(thiserror::Error)]
#[error("{path}: invalid YAML{}: {problem}", line.map(|line| format!(" on line {line} of its output")).unwrap_or_default())]
pub struct ManifestError {
    pub(crate) path: String,
    pub(crate) line: Option<usize>,
    problem: String,
    pub(crate) output: String,
}

/// Leaves out the output, which may hold secrets.
impl std::fmt::Debug for ManifestError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, out)
    }
}

/// The documents of a manifest as Helm finds them: trimmed, and cut at any line that starts with `---`.
pub fn split_documents(text: &str) -> impl Iterator<Item = &str> {
    fn after_marker(text: &str) -> &str {
        text.trim_start_matches(|c: char| c.is_ascii_whitespace())
    }
    let text = text.trim();
    let mut rest = text.strip_prefix("---").map_or(text, after_marker);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        // The white space after a marker goes with it, so a second marker straight after stays in the document.
        let end = memchr::memmem::find(rest.as_bytes(), b"\n---");
        let (document, after) = end.map_or((rest, ""), |end| (&rest[..end], after_marker(&rest[end + 4..])));
        rest = after;
        Some(document.trim())
    })
}

impl Rendered {
    /// Adds the documents that the template at `path` wrote. `nodes` counts those of all documents so far.
    pub(crate) fn add_output(&mut self, path: &str, output: &[u8], nodes: &mut usize) -> Result<(), ManifestError> {
        let line_at = |offset: usize| 1 + memchr::memchr_iter(b'\n', &output[..offset]).count();
        let invalid = |line, problem| ManifestError {
            path: path.to_owned(),
            line,
            problem,
            output: String::from_utf8_lossy(output).into_owned(),
        };
        let output = str::from_utf8(output)
            .map_err(|error| invalid(Some(line_at(error.valid_up_to())), "the text is not UTF-8".into()))?;
        for text in split_documents(output) {
            let head = Head::parse(text.as_bytes(), nodes).map_err(|error| {
                let first_line = line_at(text.as_ptr().addr() - output.as_ptr().addr());
                invalid(Some(first_line + error.line().unwrap_or(1) - 1), yaml_problem(text.as_bytes(), &error))
            })?;
            if *nodes > MAX_NODES || self.documents.len() + self.hooks.len() >= MAX_DOCUMENTS {
                let problem = format!("the output exceeds the limit of {MAX_DOCUMENTS} documents or {MAX_NODES} nodes");
                return Err(invalid(None, problem));
            }
            if head.annotations.contains_key("helm.sh/hook") {
                self.hooks.extend(hook(head, path, text));
            } else {
                self.documents.push(Document { path: path.to_owned(), kind: head.kind, text: text.to_owned() });
            }
        }
        Ok(())
    }

    /// Orders by kind, and leaves the order within a kind as it is.
    pub(crate) fn sort(&mut self) {
        self.documents.sort_by_cached_key(|document| (install_rank(&document.kind), document.kind.clone()));
        self.hooks.sort_by_cached_key(|hook| (install_rank(&hook.kind), hook.kind.clone()));
    }
}

/// `None` if any event is unknown, as Helm 2's `crd-install` is: Helm drops such a document.
fn hook(head: Head, path: &str, text: &str) -> Option<Hook> {
    let list = |annotation: &str| -> Vec<String> {
        let items = head.annotations.get(annotation).into_iter().flat_map(|list| list.split(','));
        items.map(|item| item.trim().to_lowercase()).collect()
    };
    let known = |event: String| match event.as_str() {
        "test-success" => Some("test".to_owned()),
        name => HOOK_EVENTS.contains(&name).then_some(event),
    };
    Some(Hook {
        events: list("helm.sh/hook").into_iter().map(known).collect::<Option<_>>()?,
        weight: head.annotations.get("helm.sh/hook-weight").and_then(|text| text.parse().ok()).unwrap_or(0),
        delete_policies: list("helm.sh/hook-delete-policy"),
        output_log_policies: list("helm.sh/hook-output-log-policy"),
        name: head.name,
        kind: head.kind,
        path: path.to_owned(),
        manifest: text.to_owned(),
    })
}
