//! What a failed render tells the user.

use super::{assert_fails_as_helm, chart};
use crate::harness::assert_contains;

#[test]
fn a_nil_pointer_shows_source_path_spelling_and_calls() {
    let scratch = chart(&[
        ("values.yaml", "image: {tag: v1}"),
        ("templates/_helpers.tpl", "{{ define \"image\" -}}\napp:{{ .Values.imgae.tag }}\n{{- end }}"),
        ("templates/pod.yaml", "kind: Pod\nimage: {{ include \"image\" . }}"),
    ]);
    let expected = r#"Error: nil pointer evaluating interface {}.tag
 --> app/templates/_helpers.tpl:2:8
  |
2 | app:{{ .Values.imgae.tag }}
  |        ^^^^^^^^^^^^^^^^^ .Values.imgae is not set; did you mean .Values.image?
  in "image", called from app/templates/pod.yaml:2:11
"#;
    assert_eq!(assert_fails_as_helm(&scratch, &["app"]), expected);
}

#[test]
fn an_unset_value_is_named_wherever_it_fails() {
    for (action, hint) in [
        ("{{ .Values.db.pasword | b64enc }}", ".Values.db.pasword is not set; did you mean .Values.db.password?\n"),
        ("{{ $db := .Values.db }}{{ upper $db.user }}", ".Values.db.user is not set\n"),
        ("{{ with .Values.db }}{{ .Release.Name }}{{ end }}", "did you mean $.Release?\n"),
        ("{{ .Values.db.port | b64enc }}", "^^^^^^\n"),
        ("{{ .Values.AsMap | b64enc }}", "^^^^^^\n"),
    ] {
        let scratch = chart(&[("values.yaml", "db: {password: x, user: null, port: 1}"), ("templates/a.yaml", action)]);
        assert_contains(&assert_fails_as_helm(&scratch, &["app"]), hint);
    }
}

#[test]
fn a_charts_own_message_is_verbatim() {
    let message = "Set \"host\":\n\n    --set host=é\t100%";
    for call in ["fail `MESSAGE`", "required `MESSAGE` .Values.host", "tpl .Values.text ."] {
        let scratch = chart(&[("templates/a.yaml", &format!("{{{{ {} }}}}", call.replace("MESSAGE", message)))]);
        let text = format!("text={{{{ fail `{message}` }}}}");
        let error = assert_fails_as_helm(&scratch, &["app", "--set-literal", &text]);
        assert_contains(&error, &format!("Error: {message}\n"));
        assert_contains(&error, "app/templates/a.yaml:1:4");
    }
}

#[test]
fn a_syntax_error_shows_its_line() {
    let error = assert_fails_as_helm(&chart(&[("templates/a.yaml", "a: 1\r\né: {{ toYml . }}\r\n")]), &["app"]);
    assert_contains(&error, "function \"toYml\" not defined");
    assert_contains(&error, "2 | é: {{ toYml . }}\n  |       ^^^^^");
}

#[test]
fn invalid_yaml_shows_the_rendered_lines() {
    let scratch = chart(&[("templates/a.yaml", "kind: A\n---\nkind: B\ndata:\n  url: {{ `a: b` }}\n  other: 1\n")]);
    let error = assert_fails_as_helm(&scratch, &["app"]);
    assert_contains(
        &error,
        "app/templates/a.yaml: invalid YAML on line 5 of its output: mapping values are not allowed",
    );
    assert_contains(&error, "4 | data:\n5 |   url: a: b\n  |   ^^^^^^^^^\n6 |   other: 1\n");

    let assert_prints_as_helm = |args: &[&str]| {
        let (ours, helm) = (scratch.run(args), scratch.helm(args));
        assert_eq!((ours.status, ours.stdout), (Some(1), helm.stdout));
    };
    assert_prints_as_helm(&["template", "app", "--debug"]);
    scratch.write("app/templates/b.yaml", "a: b: c");
    assert_prints_as_helm(&["template", "app", "--debug", "-s", "templates/b.yaml"]);
}

#[test]
fn output_that_is_not_a_manifest_is_refused() {
    for text in ["just text", "- item", "metadata: {annotations: {a: [1]}}", "kind: {}", r#"a: {{ "\xff" }}"#] {
        let error = assert_fails_as_helm(&chart(&[("templates/a.yaml", text)]), &["app"]);
        assert_contains(&error, "app/templates/a.yaml: invalid YAML on line 1");
    }
}

#[test]
fn an_endless_recursion_is_reported_briefly() {
    let scratch = chart(&[("templates/a.yaml", r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#)]);
    let error = assert_fails_as_helm(&scratch, &["app"]);
    assert_contains(&error, "more calls");
    assert!(error.lines().count() < 25, "{error}");
}

#[test]
fn a_faulty_values_file_is_named_with_its_line() {
    let scratch = chart(&[]);
    scratch.write("mine.yaml", "a: 1\n\tb: 2\n");
    assert_contains(&assert_fails_as_helm(&scratch, &["app", "-f", "mine.yaml"]), "Error: mine.yaml:2: ");
    assert_contains(&assert_fails_as_helm(&scratch, &["app", "-f", "absent.yaml"]), "cannot read absent.yaml");
}

#[test]
fn a_tab_in_the_indentation_is_named() {
    for file in ["values.yaml", "templates/a.yaml"] {
        assert_contains(&assert_fails_as_helm(&chart(&[(file, "a:\n\tb: 1")]), &["app"]), "not tabs");
    }
}

#[test]
fn a_tab_that_is_not_the_cause_is_not_named() {
    let error = assert_fails_as_helm(&chart(&[("values.yaml", "{\n\t\"a\": \"x\\qy\"\n}")]), &["app"]);
    assert_contains(&error, "unknown escape character");
    assert!(!error.contains("not tabs"), "{error}");
}
