//! Finds the kinds that a role names, without rendering it, so that RBAC can cover every branch.

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KindUse {
    pub api_version: String,
    pub kind: String,
    pub access: Access,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// By `k8s_info` or the `k8s` lookup.
    Read,
    /// By `k8s`, present or absent.
    Write,
}

/// The keys of one block mapping. A key repeats where a template has alternatives.
#[derive(Default)]
struct Siblings<'a> {
    column: usize,
    api_versions: Vec<&'a str>,
    kinds: Vec<&'a str>,
    has_metadata: bool,
}

/// The kinds of the mappings in `text` that have `apiVersion`, `kind` and `metadata`. References to objects lack the last.
pub fn in_manifests(text: &str) -> Vec<KindUse> {
    let (mut open, mut closed) = (Vec::<Siblings>::new(), Vec::new());
    for line in text.trim_start_matches('\u{feff}').lines() {
        let content = line.trim_start_matches([' ', '-']);
        let column = line.len() - content.len();
        if line.starts_with("---") {
            closed.append(&mut open);
        }
        let Some((key, value)) = content.split_once(':').filter(|_| !content.starts_with(['#', '{'])) else { continue };
        let starts_item = line[..column].contains('-');
        while let Some(ended) = open.pop_if(|last| last.column > column || (last.column == column && starts_item)) {
            closed.push(ended);
        }
        if open.last().is_none_or(|last| last.column < column) {
            open.push(Siblings { column, ..Siblings::default() });
        }
        let value = value.split_whitespace().next().map(|word| word.trim_matches(['"', '\'']));
        let value = value.filter(|word| !word.is_empty() && !word.contains('{'));
        match (key, open.last_mut()) {
            ("apiVersion", Some(mapping)) => mapping.api_versions.extend(value),
            ("kind", Some(mapping)) => mapping.kinds.extend(value.filter(|kind| *kind != "List")),
            ("metadata", Some(mapping)) => mapping.has_metadata = true,
            _ => {}
        }
    }
    let mut found = Vec::new();
    for mapping in closed.iter().chain(&open).filter(|mapping| mapping.has_metadata) {
        for api_version in &mapping.api_versions {
            found.extend(mapping.kinds.iter().map(|kind| KindUse::new(api_version, kind, Access::Write)));
        }
    }
    found
}

impl KindUse {
    pub(crate) fn new(api_version: &str, kind: &str, access: Access) -> KindUse {
        KindUse { api_version: api_version.to_owned(), kind: kind.to_owned(), access }
    }
}
