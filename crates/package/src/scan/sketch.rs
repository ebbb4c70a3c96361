//! A sketch is what a template could print if all of its branches ran: text with private-use characters as marks.

use serde_json::Value;

/// Text that only a render can know.
pub const UNKNOWN: &str = "\u{E000}";
/// These enclose and part the alternatives within one line.
const ONE_OF: char = '\u{E001}';
const OR: char = '\u{E002}';
const END_ONE_OF: char = '\u{E003}';
/// These enclose lines that are printed only under some condition.
const MAYBE: char = '\u{E004}';
const END_MAYBE: char = '\u{E005}';

/// Past these limits a line's further alternatives count as unknown.
const MAX_CHOICE_BYTES: usize = 4096;
const MAX_READINGS: usize = 64;

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Whether the sketch has exactly one reading, and that is known.
pub fn is_fixed(sketch: &str) -> bool {
    is_known(sketch) && !sketch.contains([ONE_OF, MAYBE])
}

/// Joins the outputs of branches: as alternatives if they fit in a line, otherwise one after the other.
pub fn either(branches: impl IntoIterator<Item = String>) -> String {
    let mut distinct: Vec<String> = Vec::new();
    for branch in branches {
        if !distinct.contains(&branch) {
            distinct.push(branch);
        }
    }
    if distinct.len() <= 1 {
        return distinct.pop().unwrap_or_default();
    }
    if distinct.iter().any(|branch| branch.contains('\n')) {
        return distinct.iter().filter(|branch| !branch.is_empty()).map(|branch| optional_lines(branch)).collect();
    }
    if distinct.iter().map(String::len).sum::<usize>() > MAX_CHOICE_BYTES {
        return UNKNOWN.to_owned();
    }
    format!("{ONE_OF}{}{END_ONE_OF}", distinct.join(&OR.to_string()))
}

fn optional_lines(branch: &str) -> String {
    let last_line = branch.rsplit('\n').next().unwrap_or_default();
    let ends_line = last_line.chars().all(|c| c == ' ' || c == MAYBE || c == END_MAYBE);
    format!("{MAYBE}{branch}{END_MAYBE}{}", if ends_line { "" } else { "\n" })
}

/// One reading of one line.
pub struct Line {
    pub text: String,
    /// How many conditions it stands under.
    pub conditions: usize,
}

impl Line {
    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start_matches(' ').len()
    }
}

/// Every reading of every line that is neither blank nor a comment.
pub fn lines(sketch: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut open = 0usize;
    for marked in sketch.lines() {
        let mut conditions = None;
        let mut line = String::with_capacity(marked.len());
        for c in marked.chars() {
            match c {
                MAYBE => open += 1,
                END_MAYBE => open = open.saturating_sub(1),
                _ => {
                    conditions = conditions.or((c != ' ').then_some(open));
                    line.push(c);
                }
            }
        }
        let conditions = conditions.unwrap_or(open) + usize::from(line.trim_start().starts_with(ONE_OF));
        let has_content = |text: &String| !text.trim().is_empty() && !text.trim_start().starts_with('#');
        lines.extend(readings(&line).into_iter().filter(has_content).map(|text| Line { text, conditions }));
    }
    lines
}

/// The texts that one line of a sketch can stand for.
pub fn readings(line: &str) -> Vec<String> {
    if !line.contains(ONE_OF) {
        return vec![line.to_owned()];
    }
    // For each open choice: the readings before it, and those of its finished alternatives.
    let mut open: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut current = vec![String::new()];
    for c in line.chars() {
        match (c, open.last_mut()) {
            (ONE_OF, _) => open.push((std::mem::replace(&mut current, vec![String::new()]), Vec::new())),
            (OR, Some((_, finished))) => finished.extend(std::mem::replace(&mut current, vec![String::new()])),
            (END_ONE_OF, Some((before, finished))) => {
                finished.append(&mut current);
                current = product(before, finished);
                open.pop();
            }
            _ => current.iter_mut().for_each(|reading| reading.push(c)),
        }
    }
    current
}

fn product(starts: &[String], ends: &[String]) -> Vec<String> {
    let mut readings: Vec<String> = Vec::new();
    for (start, end) in starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end))) {
        let full = readings.len() == MAX_READINGS;
        let reading = format!("{start}{}", if full { UNKNOWN } else { end }).replace(&UNKNOWN.repeat(2), UNKNOWN);
        if !readings.contains(&reading) {
            readings.push(reading);
        }
        if full {
            break;
        }
    }
    readings
}

/// Block YAML whose strings may be sketches.
pub fn yaml(value: &Value) -> String {
    let nested = |value: &Value| yaml(value).replace('\n', "\n  ");
    let lines: Vec<String> = match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(|item| format!("- {}", nested(item))).collect(),
        Value::Object(members) if !members.is_empty() => {
            let space = |value: &Value| if value.is_array() || value.is_object() { "\n  " } else { " " };
            members.iter().map(|(key, value)| format!("{key}:{}{}", space(value), nested(value))).collect()
        }
        Value::String(text) if text.contains('\n') => return UNKNOWN.to_owned(),
        Value::String(text) => return format!("\"{text}\""),
        scalar => return scalar.to_string(),
    };
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_of<const N: usize>(branches: [&str; N]) -> String {
        either(branches.map(String::from))
    }

    #[test]
    fn choices_nest_and_multiply() {
        let line = format!("{}Role{}", one_of(["Cluster", ""]), one_of(["", &one_of(["Binding", UNKNOWN])]));
        let known: Vec<String> = readings(&line).into_iter().filter(|reading| is_known(reading)).collect();
        assert_eq!(known, ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]);
    }

    #[test]
    fn a_line_of_many_choices_is_cut_short() {
        let readings = readings(&one_of(["a", "b"]).repeat(200));
        assert!(readings.len() <= MAX_READINGS + 1 && readings.iter().any(|reading| !is_known(reading)));
    }

    #[test]
    fn branches_of_several_lines_follow_each_other() {
        let lines = lines(&format!("a:{}b: 3", one_of(["\n  x: 1", "\n  y: 2"])));
        let seen: Vec<_> = lines.iter().map(|line| (line.text.as_str(), line.conditions)).collect();
        assert_eq!(seen, [("a:", 0), ("  x: 1", 1), ("  y: 2", 1), ("b: 3", 0)]);
    }
}
