//! The few fields that Helm reads of every rendered document.

use std::collections::BTreeMap;

use crate::{Document, Error, Mapping, Node};

const GO_METADATA: &str = r#"struct field SimpleHead.metadata of type struct { Name string "json:\"name\""; Annotations map[string]string "json:\"annotations\"" }"#;

/// Absent fields are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub annotations: BTreeMap<String, String>,
}

impl Head {
    /// Checks the whole first document as Helm does. Field names match in any case, and scalars of any type pass as
    /// strings. Adds to `size` the number of the document's nodes, with its aliases expanded.
    pub fn parse(text: &[u8], size: &mut usize) -> Result<Head, Error> {
        let document = Document::parse_measured(text, size)?;
        let mut head = Head::default();
        let root = document.root().expect_mapping("the document", "value of type releaseutil.SimpleHead")?;
        for (key, node) in root.map(Mapping::entries).unwrap_or_default() {
            if key.eq_ignore_ascii_case("apiVersion") {
                head.api_version = string(node, "apiVersion", "struct field SimpleHead.apiVersion of type string")?;
            } else if key.eq_ignore_ascii_case("kind") {
                head.kind = string(node, "kind", "struct field SimpleHead.kind of type string")?;
            } else if key.eq_ignore_ascii_case("metadata") {
                head.read_metadata(node)?;
            }
        }
        Ok(head)
    }

    fn read_metadata(&mut self, metadata: Node) -> Result<(), Error> {
        for (key, node) in metadata.expect_mapping("metadata", GO_METADATA)?.map(Mapping::entries).unwrap_or_default() {
            if key.eq_ignore_ascii_case("name") {
                self.name = string(node, "metadata.name", "struct field .metadata.name of type string")?;
            } else if key.eq_ignore_ascii_case("annotations") {
                let go_target = "struct field .metadata.annotations of type map[string]string";
                let annotations = node.expect_mapping("metadata.annotations", go_target)?;
                for (key, node) in annotations.map(Mapping::entries).unwrap_or_default() {
                    let value = string(node, "an annotation", "struct field .metadata.annotations of type string")?;
                    self.annotations.insert(key.into_owned(), value);
                }
            }
        }
        Ok(())
    }
}

fn string(node: Node, name: &str, go_target: &str) -> Result<String, Error> {
    node.coerce_to_string().map(String::from).ok_or_else(|| node.mismatch(name, "a string", go_target))
}
