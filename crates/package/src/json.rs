//! Forgiving reads of JSON objects, where a missing field is an empty one.

use serde_json::Value;

pub trait Json {
    /// The string, or `""`.
    fn text(&self) -> &str;
    /// The list's items, or none.
    fn items(&self) -> &[Value];
    /// A Kubernetes object's `kind`.
    fn kind(&self) -> &str;
    /// A Kubernetes object's `metadata.name`.
    fn name(&self) -> &str;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn kind(&self) -> &str {
        self["kind"].text()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }
}
