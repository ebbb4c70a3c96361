//! Kubernetes' label and field selectors, applied to objects that were listed without them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use crate::error::{Error, Result};

pub struct Selector {
    labels: Vec<Requirement>,
    fields: Vec<Requirement>,
}

struct Requirement {
    key: String,
    /// `None` asks only that the key exists.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    pub fn parse(labels: &str, fields: &str) -> Result<Selector> {
        Ok(Selector { labels: requirements(labels)?, fields: requirements(fields)? })
    }

    pub fn matches(&self, object: &Json) -> bool {
        let field = |path: &str| match path.split('.').fold(object, |parent, name| &parent[name]) {
            Json::Null => String::new(),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        };
        self.labels.iter().all(|label| label.accepts(object["metadata"]["labels"][&label.key].as_str()))
            && self.fields.iter().all(|requirement| requirement.accepts(Some(&field(&requirement.key))))
    }
}

impl Requirement {
    fn accepts(&self, actual: Option<&str>) -> bool {
        let is_wanted = |actual| self.values.as_ref().is_none_or(|values| values.iter().any(|value| value == actual));
        actual.is_some_and(is_wanted) != self.negated
    }
}

fn requirements(selector: &str) -> Result<Vec<Requirement>> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| {
        let test = r"\s*(?<sign>==|=|!=)\s*(?<value>[^\s,()=!]*)|\s+(?<word>in|notin)\s*\((?<set>[^()]*)\)";
        Regex::new(&format!(r"^\s*(?<absent>!)?\s*(?<key>[A-Za-z0-9_./-]+)(?:{test})?\s*(?:,|$)"))
            .expect("the pattern is valid")
    });
    let (mut requirements, mut rest) = (Vec::new(), selector.trim());
    while !rest.is_empty() {
        let term = TERM.captures(rest).ok_or_else(|| Error::invalid("a label or field selector is invalid"))?;
        let part = |name| term.name(name).map(|part| part.as_str());
        requirements.push(Requirement {
            key: term["key"].to_owned(),
            values: part("value")
                .or(part("set"))
                .map(|set| set.split(',').map(|value| value.trim().to_owned()).collect()),
            negated: part("absent").is_some() || part("sign") == Some("!=") || part("word") == Some("notin"),
        });
        rest = &rest[term[0].len()..];
    }
    Ok(requirements)
}
