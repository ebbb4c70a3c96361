//! Holds the engine and the functions to Helm's recorded answers; see `fixtures/README.md`.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

struct Case {
    place: String,
    template: String,
    answer: String,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt")) {
        let text = std::fs::read_to_string(&path).unwrap();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            let place = format!("{}:{number}", path.file_name().unwrap().display());
            let (template, answer) = line.split_once(" ⇒ ").unwrap_or_else(|| panic!("{place}: run `make fixtures`"));
            cases.push(Case { place, template: template.replace('␤', "\n"), answer: answer.into() });
        }
    }
    cases
}

fn quoted(output: &[u8]) -> String {
    let mut text = String::new();
    for chunk in output.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\\' => text.push_str("\\\\"),
                '\n' => text.push_str("\\n"),
                _ if c.is_ascii_control() => write!(text, "\\x{:02x}", c as u8).unwrap(),
                _ => text.push(c),
            }
        }
        chunk.invalid().iter().for_each(|byte| write!(text, "\\x{byte:02x}").unwrap());
    }
    format!("\"{text}\"")
}

#[test]
fn every_case_comes_out_as_in_helm() {
    let functions = sprig::functions();
    let mut differences = String::new();
    for Case { place, template, answer } in cases() {
        let ours = match crate::render_with(&functions, &template, false) {
            Err(_) if answer == "error" => continue,
            Err(error) => format!("error: {error}"),
            Ok(output) => quoted(&output),
        };
        if ours != answer {
            writeln!(differences, "{place}: {template}\n  Helm: {answer}\n  ours: {ours}").unwrap();
        }
    }
    assert!(differences.is_empty(), "\n{differences}");
}

#[test]
fn every_function_has_a_case_that_works_and_one_that_fails() {
    let cases = cases();
    for failing in [false, true] {
        let chosen = cases.iter().filter(|case| (case.answer == "error") == failing);
        let words: HashSet<&str> = chosen.flat_map(|case| case.template.split([' ', '(', ')'])).collect();
        let mut missing: Vec<&str> = sprig::functions().names().filter(|name| !words.contains(name)).collect();
        // These take any arguments, and `fail` never works.
        let exempt: &[&str] = match failing {
            true => &["add", "all", "any", "cat", "coalesce", "dict", "list", "quote", "squote", "tuple"],
            false => &["fail"],
        };
        missing.retain(|name| !exempt.contains(name));
        assert!(missing.is_empty(), "no case with failing = {failing} for {missing:?}");
    }
}
