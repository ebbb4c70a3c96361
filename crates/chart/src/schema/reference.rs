//! Finds what a `$ref` points to within the schema's own file.

use std::collections::HashMap;

use serde_json::Value as Json;

/// The subschemas that have an address.
pub(super) struct Addresses<'a> {
    /// `$id`, or `id` in draft 4.
    id_keyword: &'static str,
    /// By `URI` for a resource and by `URI#name` for an anchor, each with the base URI that holds inside it.
    known: HashMap<String, (&'a Json, String)>,
}

impl<'a> Addresses<'a> {
    pub(super) fn of(root: &'a Json, id_keyword: &'static str) -> Self {
        let mut addresses = Self { id_keyword, known: HashMap::new() };
        let base = base_of(root, id_keyword, "").unwrap_or_default();
        addresses.known.insert(base.clone(), (root, base));
        addresses.collect(root, "");
        addresses
    }

    /// The target of `reference`, and the base URI that holds inside it.
    pub(super) fn resolve(&self, base: &str, reference: &str) -> Option<(&'a Json, String)> {
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let uri = join(base, uri);
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.known.get(&format!("{uri}#{fragment}")).cloned();
        }
        let (mut target, mut base) = self.known.get(&uri)?.clone();
        for token in fragment.split('/').skip(1) {
            target = target.pointer(&format!("/{token}"))?;
            base = base_of(target, self.id_keyword, &base).unwrap_or(base);
        }
        Some((target, base))
    }

    fn collect(&mut self, value: &'a Json, base: &str) {
        let own_base = base_of(value, self.id_keyword, base);
        let base = own_base.as_deref().unwrap_or(base);
        match value {
            Json::Array(items) => items.iter().for_each(|item| self.collect(item, base)),
            Json::Object(members) => {
                let text = |keyword| members.get(keyword).and_then(Json::as_str);
                let in_id = text(self.id_keyword).and_then(|id| id.split_once('#')).map(|(_, name)| name);
                let anchors = [in_id, text("$anchor"), text("$dynamicAnchor")].into_iter().flatten();
                for address in anchors.map(|name| format!("{base}#{name}")).chain(own_base.clone()) {
                    self.known.entry(address).or_insert_with(|| (value, base.to_owned()));
                }
                members.values().for_each(|member| self.collect(member, base));
            }
            _ => {}
        }
    }
}

/// The base URI inside `schema`, if its identifier changes it.
pub(super) fn base_of(schema: &Json, id_keyword: &str, outer: &str) -> Option<String> {
    let uri = schema.get(id_keyword)?.as_str()?.split('#').next()?;
    (!uri.is_empty()).then(|| join(outer, uri))
}

/// Resolves a URI against a base. The results are only compared with each other, so the file itself is the empty URI.
fn join(base: &str, uri: &str) -> String {
    let uri = uri.trim_start_matches("./");
    let folder = &base[..base.rfind('/').map_or(0, |slash| slash + 1)];
    if uri.is_empty() || (base.is_empty() && uri == "values.schema.json") {
        base.to_owned()
    } else if uri.split('/').next().is_some_and(|first| first.contains(':')) {
        uri.to_owned()
    } else if uri.starts_with('/') {
        base.split('/').take(3).collect::<Vec<_>>().join("/") + uri
    } else if let Some(rest) = uri.strip_prefix("../") {
        join(folder.trim_end_matches('/'), rest.trim_start_matches('/'))
    } else {
        format!("{folder}{uri}")
    }
}
