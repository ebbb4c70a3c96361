//! What the rest of the operator relies on.

use goyaml::{Document, Head, Step, documents_to_json, from_json, line_of, to_json};
use serde_json::json;

#[test]
fn whole_numbers_are_integers() {
    let read = to_json(b"[1, 1.0, 1e6, 1.5, 9007199254740993, 1e20, 0755]").unwrap();
    assert_eq!(read, json!([1, 1, 1_000_000, 1.5, 9_007_199_254_740_993_i64, 1e20, 493]));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "a: |\n  é\n  x\nb: 1\n";
    let windows = format!("\u{feff}---\n{}", clean.trim_end()).replace('\n', "\r\n");
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [clean.as_bytes(), windows.as_bytes(), &utf16, br#"{"a":"\u00e9\nx\n","b":1}"#] {
        assert_eq!(to_json(text).unwrap(), json!({"a": "é\nx\n", "b": 1}));
        assert_eq!(documents_to_json(text).unwrap(), [json!({"a": "é\nx\n", "b": 1})]);
    }
}

#[test]
fn empty_documents_are_left_out() {
    let text = "---\n# none\n---\na: 1\n--- # next\nb: |\n  ---\n---\r\n\u{feff}c: 3\n...\n--- [4]\n---";
    let expected = [json!({"a": 1}), json!({"b": "---\n"}), json!({"c": 3}), json!([4])];
    assert_eq!(documents_to_json(text.as_bytes()).unwrap(), expected);
}

#[test]
fn errors_name_the_line_at_fault() {
    for (text, message) in [
        ("a: 1\n---\nb:\n  c: 1\n d: 2\n", "line 5: did not find expected key"),
        ("a: 1\nb\n\nc: 2\n", "line 2: could not find expected ':'"),
        ("a: 1\nb: \"open\n\nc: 2\n", "line 2: found unexpected end of stream"),
        ("a: 1\r\nb: \u{1}\r\n", "line 2: control characters are not allowed"),
    ] {
        assert_eq!(documents_to_json(text.as_bytes()).unwrap_err().to_string(), message);
    }
}

#[test]
fn errors_do_not_quote_the_document() {
    for text in ["a: *hunter2", "a: !!int hunter2", "a: {{ hunter2 }}", "~: hunter2", "a: &hunter2 [*hunter2]"] {
        let error = to_json(text.as_bytes()).unwrap_err();
        assert!(error.helm_text().contains("hunter2") && !error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn paths_lead_to_lines() {
    let text = b"# note\n- a: 1\n- b:\n    c:\n      - x\n      - z\n";
    assert_eq!(line_of(text, &[Step::Index(1), Step::Key("b"), Step::Key("c")]), Some(4));
    assert_eq!(line_of(text, &[Step::Index(1), Step::Key("b"), Step::Key("c"), Step::Index(1)]), Some(6));
    assert_eq!(line_of(text, &[Step::Index(0), Step::Key("b")]), None);
}

#[test]
fn any_string_survives_writing() {
    let value = json!({"a\u{85}b": "\u{7f}\u{85}", "list": ["x: y", "line\n"]});
    assert_eq!(to_json(from_json(&value).as_bytes()).unwrap(), value);
}

#[test]
fn a_document_can_be_shared_between_threads() {
    let document = Document::parse(String::from("a: [b]").as_bytes()).unwrap().into_owned();
    let read = std::thread::scope(|scope| scope.spawn(|| document.root().to_json()).join().unwrap());
    assert_eq!(read, json!({"a": ["b"]}));
}

#[test]
fn a_head_takes_any_scalar_for_a_string() {
    let head =
        Head::parse(b"apiVersion: v1\nKind: Pod\nmetadata: {name: 1.10, annotations: {a: yes, b: ~}}", &mut 0).unwrap();
    let annotations = [("a".into(), "true".into()), ("b".into(), String::new())].into();
    assert_eq!(head, Head { api_version: "v1".into(), kind: "Pod".into(), name: "1.1".into(), annotations });
    let error = Head::parse(b"metadata:\n  annotations:\n    a: [1]", &mut 0).unwrap_err();
    assert_eq!(error.to_string(), "line 3: an annotation must be a string, but its type is array");
}

#[test]
fn a_key_that_looks_like_a_merge_stays_a_key() {
    assert_eq!(goyaml::from_json(&serde_json::json!({"<<": "<<"})), "\"<<\": <<\n");
}
