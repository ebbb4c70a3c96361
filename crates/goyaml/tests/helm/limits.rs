//! Input that would exhaust the stack or the memory. Tests run on threads with 2 MiB of stack.

use gotemplate::{Budget, ErrorKind, Limits, Map, Value};
use goyaml::{JsonStyle, functions, to_json};

fn cause(text: &str) -> String {
    to_json(text.as_bytes()).unwrap_err().cause().to_owned()
}

#[test]
fn nesting_is_bounded() {
    for opener in ["[", "{a: ", "- ", "? ", "[a: ", "- a:\n"] {
        let text: String =
            (0..2000).map(|level| opener.replace('\n', &format!("\n{}", "  ".repeat(level + 1)))).collect();
        assert_eq!(cause(&text), "exceeded max depth of 500", "{opener}");
    }
    let read = goyaml::read_json("[".repeat(100_000).as_bytes(), &Budget::default()).unwrap();
    assert_eq!(read.error.unwrap(), "invalid character '[' exceeded max depth");
}

#[test]
fn the_deepest_document_reads_and_writes() {
    let text =
        (0..500).map(|level| format!("{}a:\n", "  ".repeat(level))).collect::<String>().trim_end().to_owned() + " x\n";
    assert_eq!(goyaml::from_json(&to_json(text.as_bytes()).unwrap()), text);
}

#[test]
fn aliases_cannot_add_depth() {
    let (open, close) = ("[".repeat(300), "]".repeat(300));
    assert_eq!(cause(&format!("a: &a {open}{close}\nb: {open}*a{close}")), "exceeded max depth of 500");
}

#[test]
fn alias_expansion_is_bounded() {
    let levels: String = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let merges: String = (1..60).map(|n| format!("a{n}: &a{n} {{<<: [*a{0}, *a{0}]}}\n", n - 1)).collect();
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
    for text in [format!("a0: &a0 x\n{levels}"), format!("a0: &a0 {{}}\n{merges}"), long_text] {
        assert_eq!(cause(&text), "document contains excessive aliasing");
    }
}

#[test]
fn an_error_quotes_only_the_start_of_a_large_node() {
    let text = format!("a: &a {}\n~: [{}]", "x".repeat(100_000), "*a,".repeat(100));
    let error = to_json(text.as_bytes()).unwrap_err();
    assert!(error.helm_text().contains("value: []interface {}{\"xxx") && error.helm_text().len() < 3000);
}

#[test]
fn the_number_of_nodes_is_bounded() {
    assert_eq!(cause(&"-\n".repeat(1_000_100)), "exceeded max size of 1000000 nodes");
}

#[test]
fn a_map_that_contains_itself_exhausts_the_budget() {
    let map = Map::new();
    map.insert("self", map.clone());
    let value = Value::from(map);
    let budget = || Budget::new(Limits { nesting: 100, ..Limits::default() });
    assert_eq!(goyaml::write_yaml(&value, &budget()).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(goyaml::write_pretty_yaml(&value, &budget()).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(goyaml::write_json(&value, JsonStyle::Pretty, &budget()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn reading_stops_when_memory_runs_out() {
    let text = format!("[{}0]", r#"{"a": 1},"#.repeat(10_000));
    let budget = || Budget::new(Limits { memory: 100_000, ..Limits::default() });
    assert_eq!(functions::from_yaml_array(text.as_bytes(), &budget()).err().unwrap().kind(), ErrorKind::Limit);
    assert_eq!(functions::from_json_array(text.as_bytes(), &budget()).err().unwrap().kind(), ErrorKind::Limit);
}
