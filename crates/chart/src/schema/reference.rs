//! Finds what a `$ref` points to.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{Draft, Files, SchemaError};
use crate::chart::SCHEMA_FILE;

/// A subschema, with the base URI and the draft that hold inside it.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub json: &'a Json,
    pub base: String,
    pub draft: Draft,
}

impl<'a> Place<'a> {
    /// The top of a file. The URI of a file in the chart is its path.
    pub(super) fn of_file(json: &'a Json, uri: &str, default: Draft) -> Result<Self, SchemaError> {
        let draft = Draft::of_file(json, default)?;
        Ok(Self::resource(json, uri, draft).unwrap_or(Self { json, base: uri.to_owned(), draft }))
    }

    /// The place of `json`, if its identifier makes it a resource of its own.
    pub(super) fn resource(json: &'a Json, outer_base: &str, outer_draft: Draft) -> Option<Self> {
        let text = |keyword| json.get(keyword).and_then(Json::as_str);
        let uri = text(outer_draft.id_keyword())?.split('#').next().filter(|uri| !uri.is_empty())?;
        // Older drafts ignore whatever stands beside a `$ref`.
        if outer_draft < Draft::Of2019 && text("$ref").is_some() {
            return None;
        }
        let draft = text("$schema").and_then(Draft::named).unwrap_or(outer_draft);
        Some(Self { json, base: join(outer_base, uri), draft })
    }
}

/// The subschemas that have an address, in the files that have been referred to so far.
pub(super) struct Addresses<'a> {
    files: &'a Files<'a>,
    root: Place<'a>,
    /// By `URI` for a resource, and by `URI#name` for an anchor.
    known: HashMap<String, Place<'a>>,
    /// By the URI of their resource. `$recursiveAnchor` has the empty name.
    dynamic_anchors: HashMap<String, Vec<(&'a str, Place<'a>)>>,
}

impl<'a> Addresses<'a> {
    pub(super) fn new(root: Place<'a>, files: &'a Files<'a>) -> Self {
        Self { files, root, known: HashMap::new(), dynamic_anchors: HashMap::new() }
    }

    pub(super) fn resolve(&mut self, base: &str, reference: &str) -> Result<Place<'a>, SchemaError> {
        if self.known.is_empty() {
            self.add_file(SCHEMA_FILE, self.root.clone());
        }
        let missing = || SchemaError::Reference(reference.to_owned());
        let (relative, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let uri = join(base, relative);
        if !self.known.contains_key(&uri) {
            let (json, draft) = match Draft::named(&uri) {
                Some(draft) if !fragment.is_empty() => (draft.meta_definitions(), draft),
                _ => (self.files.find(self.as_path(&uri, relative))?, self.root.draft),
            };
            self.add_file(&uri, Place::of_file(json.ok_or_else(missing)?, &uri, draft)?);
        }
        let mut place = self.known.get(&uri).ok_or_else(missing)?.clone();
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.known.get(&format!("{}#{fragment}", place.base)).cloned().ok_or_else(missing);
        }
        for token in fragment.split('/').skip(1) {
            let json = place.json.pointer(&format!("/{token}")).ok_or_else(missing)?;
            place = Place::resource(json, &place.base, place.draft).unwrap_or(Place { json, ..place });
        }
        Ok(place)
    }

    pub(super) fn dynamic_anchors(&self, base: &str) -> &[(&'a str, Place<'a>)] {
        self.dynamic_anchors.get(base).map_or(&[], Vec::as_slice)
    }

    /// Where the schema's `$id` is a URL, a relative reference still means the file beside it.
    fn as_path<'u>(&self, uri: &'u str, reference: &str) -> &'u str {
        if has_scheme(reference) { uri } else { uri.strip_prefix(folder(&self.root.base)).unwrap_or(uri) }
    }

    fn add_file(&mut self, uri: &str, top: Place<'a>) {
        for address in [uri, &top.base] {
            self.known.entry(address.to_owned()).or_insert_with(|| top.clone());
        }
        self.collect(top.json, &top.base, top.draft);
    }

    /// `base` and `draft` are those that hold inside `json`.
    fn collect(&mut self, json: &'a Json, base: &str, draft: Draft) {
        let place = || Place { json, base: base.to_owned(), draft };
        let text = |keyword| json.get(keyword).and_then(Json::as_str);
        let in_id = text(draft.id_keyword()).and_then(|id| id.split_once('#')).map(|(_, name)| name);
        for name in [in_id, text("$anchor"), text("$dynamicAnchor")].into_iter().flatten() {
            self.known.entry(format!("{base}#{name}")).or_insert_with(place);
        }
        if let Some(name) = dynamic_anchor(json, draft) {
            self.dynamic_anchors.entry(base.to_owned()).or_default().push((name, place()));
        }
        let members = json.as_object().into_iter().flat_map(|members| members.values());
        for inner in members.chain(json.as_array().into_iter().flatten()) {
            match Place::resource(inner, base, draft) {
                Some(resource) => {
                    self.known.entry(resource.base.clone()).or_insert_with(|| resource.clone());
                    self.collect(inner, &resource.base, resource.draft);
                }
                None => self.collect(inner, base, draft),
            }
        }
    }
}

/// The name of the schema's dynamic anchor. That of `$recursiveAnchor` is empty.
pub(super) fn dynamic_anchor(json: &Json, draft: Draft) -> Option<&str> {
    match draft {
        Draft::Of2020 => json.get("$dynamicAnchor")?.as_str(),
        Draft::Of2019 => (*json.get("$recursiveAnchor")? == true).then_some(""),
        _ => None,
    }
}

fn has_scheme(uri: &str) -> bool {
    uri.split('/').next().is_some_and(|first| first.contains(':'))
}

fn folder(uri: &str) -> &str {
    &uri[..uri.rfind('/').map_or(0, |slash| slash + 1)]
}

/// Resolves a URI against a base. A path that leaves the chart keeps its `..` or `/` in front, and so names no file.
fn join(base: &str, uri: &str) -> String {
    if uri.is_empty() {
        return base.to_owned();
    }
    if has_scheme(uri) {
        return uri.to_owned();
    }
    let host_end = |(scheme, rest): (&str, &str)| scheme.len() + 3 + rest.find('/').unwrap_or(rest.len());
    let (origin, base_path) = base.split_at(base.split_once("://").map_or(0, host_end));
    let start = if base_path.is_empty() && !origin.is_empty() { "/" } else { folder(base_path) };
    let path = if uri.starts_with('/') { uri.to_owned() } else { format!("{start}{uri}") };
    let cleaned = sprig::clean_path(path.as_bytes());
    format!("{origin}{}{}", String::from_utf8_lossy(&cleaned), if uri.ends_with('/') { "/" } else { "" })
}
