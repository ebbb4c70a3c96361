//! The result of a render.

/// One YAML document of the output, without its `---`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// The file that it came from, such as `app/templates/service.yaml`.
    pub path: String,
    /// Empty when the document names none.
    pub kind: String,
    pub text: String,
}

/// A document with a `helm.sh/hook` annotation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hook {
    pub name: String,
    pub kind: String,
    pub path: String,
    pub manifest: String,
    /// Such as `pre-install`.
    pub events: Vec<String>,
    pub weight: i64,
    pub delete_policies: Vec<String>,
    pub output_log_policies: Vec<String>,
}

/// Everything that a chart gives for one set of values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rendered {
    /// In install order.
    pub documents: Vec<Document>,
    /// In install order of their kinds; weights apply when they run.
    pub hooks: Vec<Hook>,
    /// The top chart's `NOTES.txt`.
    pub notes: String,
}

impl Rendered {
    /// The `manifest` of Helm's release record.
    pub fn manifest(&self) -> String {
        let parts =
            self.documents.iter().map(|document| ["---\n# Source: ", &document.path, "\n", &document.text, "\n"]);
        parts.flatten().collect()
    }
}
