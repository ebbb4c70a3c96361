//! The variables that the Ansible operator makes of a resource.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value as Json, json};

use crate::Input;
use crate::error::{Cause, Error};

/// The resource's variables. They are data: no string in them is a template.
pub fn of(input: &Input, release_namespace: &str) -> Map<String, Json> {
    let resource = input.resource;
    let spec = resource["spec"].as_object().cloned().unwrap_or_default();
    let mut variables = if input.snake_case { snake_case_keys(&spec) } else { spec.clone() };

    let metadata = &resource["metadata"];
    let namespace = metadata["namespace"].as_str().unwrap_or(release_namespace);
    let meta = json!({"name": metadata["name"], "namespace": namespace});
    variables.insert("meta".into(), meta.clone());
    variables.insert("ansible_operator_meta".into(), meta);

    let group = resource["apiVersion"].as_str().and_then(|text| text.split_once('/')).map_or("", |(group, _)| group);
    let kind = resource["kind"].as_str().unwrap_or_default().to_lowercase();
    let name = format!("_{group}_{kind}").replace(['.', '-'], "_");
    variables.insert(format!("{name}_spec"), spec.into());
    variables.insert(name, resource.clone());
    variables
}

fn snake_case_keys(entries: &Map<String, Json>) -> Map<String, Json> {
    fn convert(value: &Json) -> Json {
        match value {
            Json::Object(entries) => snake_case_keys(entries).into(),
            Json::Array(items) => items.iter().map(convert).collect(),
            other => other.clone(),
        }
    }
    entries.iter().map(|(key, value)| (snake_case(key), convert(value))).collect()
}

/// The dotted paths of the keys that [`snake_case`] changes.
pub fn renamed_paths(entries: &Map<String, Json>) -> Vec<String> {
    let paths = |(key, value): (&String, &Json)| match value {
        _ if snake_case(key) != *key => vec![key.clone()],
        Json::Object(inner) => renamed_paths(inner).iter().map(|path| format!("{key}.{path}")).collect(),
        _ => Vec::new(),
    };
    entries.iter().flat_map(paths).collect()
}

/// Where the role misses a key of the spec because it was renamed, adds the new name to the error.
pub fn hint_at_renaming(mut error: Error, input: &Input) -> Error {
    fn has_key(value: &Json, wanted: &str) -> bool {
        match value {
            Json::Object(entries) => entries.iter().any(|(key, inner)| key == wanted || has_key(inner, wanted)),
            Json::Array(items) => items.iter().any(|item| has_key(item, wanted)),
            _ => false,
        }
    }
    if let (Cause::Undefined(message), true) = (&mut error.cause, input.snake_case) {
        let expression = message.split('`').nth(1).unwrap_or_default();
        let mut words = expression.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        if let Some(key) = words.find(|word| snake_case(word) != *word && has_key(&input.resource["spec"], word)) {
            *message = format!("{message}; a role sees the spec's `{key}` as `{}`", snake_case(key));
        }
    }
    error
}

const ACRONYMS: [&str; 3] = ["HTTP", "URL", "IP"];

/// The name under which a role sees a field of the spec, with the Ansible operator's quirks: a leading capital gives
/// a leading underscore, and `HTTP`, `URL` and `IP` are words of their own, also in the plural.
pub fn snake_case(key: &str) -> String {
    static NUMBERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("([a-zA-Z])([0-9]+)([a-zA-Z][0-9]+)").expect("the pattern is valid"));
    let spaced = NUMBERS.replace_all(key, "$1 $2 $3");
    let key = spaced.trim_matches(' ');
    let words = split_words(&ACRONYMS.iter().fold(key.to_owned(), |text, acronym| set_apart(text, acronym)));
    let starts_with_acronym = ACRONYMS.iter().any(|acronym| acronym.eq_ignore_ascii_case(&words[0]));
    let marked = key.starts_with(|first: char| first.is_ascii_uppercase()) && !starts_with_acronym;
    format!("{}{}", if marked { "_" } else { "" }, words.join("_").to_lowercase())
}

/// Puts underscores around the first `acronym` in `text`.
fn set_apart(text: String, acronym: &str) -> String {
    let Some((before, after)) = text.split_once(acronym) else { return text };
    let (plural, after) = after.strip_prefix('s').map_or(("", after), |rest| ("S", rest));
    let opening = if before.is_empty() && !after.is_empty() { "" } else { "_" };
    let closing = if after.is_empty() { "" } else { "_" };
    format!("{before}{opening}{acronym}{plural}{closing}{after}")
}

/// Splits at separators and changes of case. A word's first letter never ends it: `aB` is one word.
fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        let inside = !word.is_empty();
        if inside && letter.is_ascii_uppercase() && next.is_ascii_lowercase() {
            words.push(std::mem::take(&mut word));
        }
        let separator = matches!(letter, ' ' | '_' | '-');
        if !separator {
            word.push(letter);
        }
        if separator || (inside && letter.is_ascii_lowercase() && next.is_ascii_uppercase()) {
            words.push(std::mem::take(&mut word));
        }
    }
    words.push(word);
    words
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn keys_convert_as_under_the_ansible_operator() {
        for (key, expected) in [
            ("size", "size"),
            ("replicaCount", "replica_count"),
            ("already_snake", "already_snake"),
            ("dashed-key", "dashed_key"),
            ("Capital", "_capital"),
            ("egressIP", "egress_ip"),
            ("externalIPs", "external_ips"),
            ("HTTPProxy", "http_proxy"),
            ("baseURLPath", "base_url_path"),
            ("useTLS", "use_tls"),
            ("myJSONData", "my_json_data"),
            ("s3Bucket", "s3_bucket"),
            ("k8sVersion", "k8s_version"),
            ("", ""),
        ] {
            assert_eq!(snake_case(key), expected, "{key}");
        }
    }
}
