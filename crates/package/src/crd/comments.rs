//! Finds the descriptions of values in the comments of a values file.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

/// Descriptions by dotted path: from Bitnami's `@param PATH TEXT`, helm-docs' `-- TEXT` and `PATH -- TEXT`, the prose
/// right above a key, or the comment after it.
pub fn descriptions(values: &str) -> HashMap<String, String> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:@param +(\S+) +(?:\[[^\]]*\] *)?|([\w.-]+) +-- +)(.+)$").expect("valid"));
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^("[^"]*"|'[^']*'|[^\s:#"'][^:#]*):(?:\s+(.*))?$"#).expect("valid"));
    let (mut named, mut placed) = (HashMap::new(), HashMap::new());
    let mut parents: Vec<(usize, &str)> = Vec::new();
    let mut comment: Vec<(usize, &str)> = Vec::new();
    // Lines indented further than this belong to a block scalar or a list item.
    let mut skip_below = None;
    for line in values.trim_start_matches('\u{feff}').lines() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        if skip_below.is_some_and(|margin| indent > margin) || content.is_empty() {
            comment.clear();
            continue;
        }
        skip_below = None;
        if content.starts_with('#') {
            let text = content.trim_start_matches('#');
            match NAMED.captures(text.trim()) {
                Some(found) => {
                    let path = found.get(1).or(found.get(2)).map_or("", |path| path.as_str());
                    named.insert(path.to_owned(), found[3].to_owned());
                }
                None => comment.push((indent, text)),
            }
            continue;
        }
        match KEY.captures(content).filter(|_| !content.starts_with("- ")) {
            Some(found) => {
                let key = found.get(1).map_or("", |key| key.as_str().trim_matches(['"', '\'']));
                let value = found.get(2).map_or("", |value| value.as_str());
                parents.retain(|(margin, _)| *margin < indent);
                parents.push((indent, key));
                // Comments further in are examples for the key before.
                let above = prose(comment.iter().filter(|(margin, _)| *margin <= indent).map(|(_, text)| *text));
                let text = if above.is_empty() { prose(trailing_comment(value).into_iter()) } else { above };
                placed.insert(parents.iter().map(|(_, key)| *key).collect::<Vec<_>>().join("."), text);
                skip_below = value.starts_with(['|', '>']).then_some(indent);
            }
            None => skip_below = Some(indent),
        }
        comment.clear();
    }
    placed.extend(named);
    placed
}

fn trailing_comment(value: &str) -> Option<&str> {
    let after_string = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split_once(quote)?.1,
        _ => value,
    };
    after_string.strip_prefix('#').or_else(|| Some(after_string.split_once(" #")?.1))
}

/// Joins comment lines, without tools' annotations and commented-out YAML.
fn prose<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\s*@|\s*- |\s{3}|\s*[a-z][\w./-]*:(?: \S+| [\[{'\x22].*)?\s*$|[\s=*-]*$)").expect("valid")
    });
    let mut kept = Vec::new();
    for line in lines {
        if let Some(start) = line.trim_start().strip_prefix("-- ") {
            kept = vec![start.trim()];
        } else if !NOT_PROSE.is_match(line) {
            kept.push(line.trim());
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_of_comment_reaches_its_key() {
        let found = descriptions(
            "## @param image.tag [string] The tag\r\nimage:\r\n  tag: ''\r\n  # Ignored\n  # -- Where it\n  # comes from\n  \
             # @default -- none\n  repository: app\nresources: {}\n  # limits:\n  #   cpu: 1\n# How many pods\n\
             replicas: 1\nscript: |\n  # not a comment\n  port: 1\nlist:\n- name: a\n  # of an item\n  port: 2\n\
             port: 80 # To listen on\ncolour: \"a #b\"\n",
        );
        let mut described: Vec<_> =
            found.iter().filter(|(_, text)| !text.is_empty()).map(|(k, v)| format!("{k}={v}")).collect();
        described.sort();
        let expected = [
            "image.repository=Where it comes from",
            "image.tag=The tag",
            "port=To listen on",
            "replicas=How many pods",
        ];
        assert_eq!(described, expected);
    }
}
