//! Reads from a sketch what matters for RBAC: each document's kinds, place, rules and bindings.
//!
//! A sketch is not valid YAML. Where a key stands several times, each value is a possibility.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::sketch::{self, Line, UNKNOWN, is_known};

type Texts = BTreeSet<String>;

const RULE_KEYS: [&str; 5] = ["apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"];

#[derive(Default)]
pub struct Outline {
    pub api_versions: Texts,
    pub kinds: Texts,
    pub names: Texts,
    pub namespaces: Texts,
    /// The known part of each rule.
    pub rules: Vec<Value>,
    /// Some rule, or some part of one, is unknown.
    pub open_rules: bool,
    pub aggregated: bool,
    pub role_kinds: Texts,
    pub role_names: Texts,
    pub subjects: Vec<Subject>,
    /// Something unknown stands where a whole object could.
    pub opaque: bool,
    /// It has more than a header.
    has_body: bool,
}

#[derive(Default)]
pub struct Subject {
    pub kinds: Texts,
    pub names: Texts,
    pub namespaces: Texts,
}

pub fn outlines(sketch: &str) -> Vec<Outline> {
    let lines: Vec<Line> = sketch::lines(sketch).into_iter().flat_map(in_block_style).collect();
    let mut outlines = Vec::new();
    for document in lines.split(|line| line.text.starts_with("---")) {
        read_document(document, &mut outlines, true);
    }
    outlines
}

/// The lines that say in block style what this one says of an object's header in flow style.
fn in_block_style(line: Line) -> Vec<Line> {
    let content = line.text.trim_start();
    let starts = ["{", "- {", "metadata: {", "roleRef: {", "subjects: [", "items: ["];
    let parsed = starts.iter().any(|start| content.starts_with(start)).then(|| goyaml::to_json(content.as_bytes()));
    let Some(Ok(value)) = parsed else { return vec![line] };
    let indented = |text| Line { text: format!("{}{text}", &line.text[..line.indent()]), conditions: line.conditions };
    sketch::yaml(&value).lines().map(indented).collect()
}

fn read_document(lines: &[Line], outlines: &mut Vec<Outline>, outermost: bool) {
    let mut outline = Outline::default();
    let margin = lines.iter().filter(|line| entry(&line.text).is_some()).map(Line::indent).min().unwrap_or(0);
    let is_key = |line: &Line| line.indent() == margin && entry(&line.text).is_some();
    for section in lines.chunk_by(|_, next| !is_key(next)) {
        let Some((key, value)) = entry(&section[0].text).filter(|_| is_key(&section[0])) else {
            outline.opaque |= section.iter().any(|line| line.text.trim() == UNKNOWN);
            continue;
        };
        // Branches that exclude each other need no `---` between their objects.
        if matches!(key, "apiVersion" | "kind")
            && outline.has_body
            && !outline.kinds.is_empty()
            && !outline.api_versions.is_empty()
        {
            outlines.push(std::mem::take(&mut outline));
        }
        let body = &section[1..];
        // A scalar may stand on the lines below its key.
        let scalars =
            || [value].into_iter().chain(body.iter().map(|line| scalar(&line.text))).filter(|text| is_word(text));
        match key {
            "apiVersion" => outline.api_versions.extend(scalars().map(String::from)),
            "kind" => outline.kinds.extend(scalars().map(String::from)),
            "metadata" => {
                outline.names.extend(children(body, "name"));
                outline.namespaces.extend(children(body, "namespace"));
            }
            "roleRef" => {
                outline.role_kinds.extend(children(body, "kind"));
                outline.role_names.extend(children(body, "name"));
            }
            "subjects" => outline.subjects.extend(list_items(body).iter().map(|item| Subject {
                kinds: children(item, "kind"),
                names: children(item, "name"),
                namespaces: children(item, "namespace"),
            })),
            "rules" => read_rules(section, &mut outline),
            "aggregationRule" => outline.aggregated = true,
            "items" if outermost => {
                outline.opaque |= body.iter().all(|line| entry(line.text.trim_start_matches([' ', '-'])).is_none());
                list_items(body).iter().for_each(|item| read_document(item, outlines, false));
            }
            _ => {}
        }
        outline.has_body |= !matches!(key, "apiVersion" | "kind" | "metadata");
    }
    outlines.push(outline);
}

/// The key and scalar of a line `key: value`.
fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_entry = !key.is_empty() && key.chars().all(char::is_alphanumeric);
    is_entry.then(|| (key, scalar(value)))
}

fn scalar(text: &str) -> &str {
    text.split(" #").next().unwrap_or_default().trim().trim_end_matches(',').trim_matches(['"', '\''])
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains([' ', ':'])
}

/// The values of `key` among the least indented entries.
fn children(lines: &[Line], key: &str) -> Texts {
    let entries = || lines.iter().filter_map(|line| Some((line.indent(), entry(&line.text)?)));
    let margin = entries().map(|(indent, _)| indent).min();
    let matching =
        entries().filter(|(indent, (name, value))| Some(*indent) == margin && *name == key && !value.is_empty());
    matching.map(|(_, (_, value))| value.to_owned()).collect()
}

/// The items of a block list, with each dash turned into a space.
fn list_items(lines: &[Line]) -> Vec<Vec<Line>> {
    let has_dash = |line: &Line| line.text.trim_start().starts_with('-');
    let margin = lines.iter().filter(|line| has_dash(line)).map(Line::indent).min();
    let starts_item = |line: &Line| has_dash(line) && Some(line.indent()) == margin;
    let undashed = |line: &Line| {
        let text = if starts_item(line) { line.text.replacen('-', " ", 1) } else { line.text.clone() };
        Line { text, conditions: line.conditions }
    };
    lines.chunk_by(|_, next| !starts_item(next)).map(|item| item.iter().map(undashed).collect()).collect()
}

/// For each key of a rule: its values, and the fewest conditions that one of them stands under.
type Rule = BTreeMap<&'static str, (Texts, usize)>;

/// Reads rules word by word, so that block and flow style come out alike.
fn read_rules(section: &[Line], outline: &mut Outline) {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"]*":?|'[^']*':?|#.*|\{|[^\s\[\]{},]+"#).expect("valid"));
    let mut rule = Rule::new();
    let (mut key, mut item_starts) = (None, false);
    for line in section {
        // An unknown line left of the keys stands for more rules; one further in, for more values of a key.
        let key_indent = key.map_or(usize::MAX, |(_, indent)| indent);
        if line.text.trim() == UNKNOWN && line.indent() < key_indent {
            outline.open_rules = true;
            continue;
        }
        for word in WORD.find_iter(&line.text).filter(|word| !word.as_str().starts_with('#')) {
            let (indent, word) = (word.start(), word.as_str());
            let name = word.strip_suffix(':').map(scalar);
            if let Some(name) = RULE_KEYS.into_iter().find(|key| Some(*key) == name) {
                // Alternatives for an item's first line start it several times.
                if item_starts && rule.contains_key("verbs") && rule.len() > 1 {
                    finish_rule(std::mem::take(&mut rule), outline);
                }
                key = Some((name, indent));
            } else if let Some((name, _)) = key.filter(|_| !matches!(word, "-" | "{")) {
                let (values, conditions) = rule.entry(name).or_insert((Texts::new(), line.conditions));
                values.insert(scalar(word).to_owned());
                *conditions = line.conditions.min(*conditions);
            } else {
                outline.open_rules |= !is_known(word);
            }
            item_starts = matches!(word, "-" | "{");
        }
    }
    finish_rule(rule, outline);
}

fn finish_rule(mut rule: Rule, outline: &mut Outline) {
    // Names narrow a rule, so they count only if all are known and they are there whenever the rule is.
    let rule_conditions = rule.get("verbs").map_or(0, |(_, conditions)| *conditions);
    rule.retain(|key, (values, conditions)| {
        *key != "resourceNames" || (*conditions <= rule_conditions && values.iter().all(|name| is_known(name)))
    });
    let mut known_rule = json!({});
    for (key, (values, _)) in rule {
        outline.open_rules |= values.iter().any(|value| !is_known(value));
        let usable = |value: &String| is_known(value) && (key == "apiGroups" || !value.is_empty());
        known_rule[key] = values.into_iter().filter(usable).collect();
    }
    outline.rules.push(known_rule);
}
