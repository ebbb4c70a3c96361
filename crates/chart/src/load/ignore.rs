//! `.helmignore`.

use super::LoadError;
use crate::glob::Glob;

/// Hidden files in `templates/`, such as an editor's swap files, are never part of a chart.
const BUILT_IN_RULE: &str = "templates/.?*";

pub(super) struct IgnoreRules(Vec<Rule>);

struct Rule {
    glob: Glob,
    negated: bool,
    folders_only: bool,
    /// Otherwise the rule looks at the last component alone.
    whole_path: bool,
}

impl IgnoreRules {
    /// `file` names the rules' file in errors.
    pub(super) fn parse(text: &str, file: &str) -> Result<Self, LoadError> {
        let lines = text.lines().chain([BUILT_IN_RULE]).map(str::trim).zip(1..);
        let rules = lines.filter(|(text, _)| !text.is_empty() && !text.starts_with('#')).map(|(text, line)| {
            Rule::parse(text).map_err(|problem| LoadError::Invalid {
                file: file.to_owned(),
                line: Some(line),
                problem: format!("{text:?}: {problem}"),
            })
        });
        rules.collect::<Result<_, _>>().map(Self)
    }

    /// Unlike in Git, `!pattern` brings nothing back: it ignores everything that does not match.
    pub(super) fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let base_name = crate::chart::base_name(path);
        self.0.iter().any(|rule| {
            let subject = if rule.whole_path { path } else { base_name };
            ((is_folder || !rule.folders_only) && rule.glob.matches(subject)) != rule.negated
        })
    }
}

impl Rule {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains("**") {
            return Err("double-star (**) syntax is not supported");
        }
        let pattern = text.strip_prefix('!').unwrap_or(text);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        Ok(Self {
            glob: Glob::shell(pattern.strip_prefix('/').unwrap_or(pattern)).ok_or("syntax error in pattern")?,
            negated: text.starts_with('!'),
            folders_only: text.ends_with('/'),
            whole_path: pattern.contains('/'),
        })
    }
}
