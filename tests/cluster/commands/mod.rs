//! The commands that read or steer a resource in a cluster.

mod diff;
mod dry_run;
mod secrets;
mod status;
mod steer;

use crate::charts::DEPLOYMENT;
use crate::harness::*;

/// A ConfigMap for each name in `extras`.
const EXTRAS: &str = r#"{{- range .Values.extras }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  {{- if eq . "kept" }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
"#;

fn with_web() -> Test {
    let t = Test::new();
    t.chart(&[
        ("templates/greeting.yaml", GREETING),
        ("templates/web.yaml", DEPLOYMENT),
        ("templates/extras.yaml", EXTRAS),
    ]);
    t
}

/// Writes `watches.yaml` for the commands, with these further fields, and starts an operator on it.
fn operate(t: &Test, fields: Value) -> Operator<'_> {
    write_watches(t, fields);
    t.operator().args(&["--watches-file=watches.yaml"]).start()
}

fn write_watches(t: &Test, mut watch: Value) {
    let source = if watch["role"].is_null() { ("chart", "app") } else { ("version", VERSION) };
    for (key, value) in [("group", GROUP), ("version", VERSION), ("kind", &t.kind.name), source] {
        watch.as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    t.write("watches.yaml", json!([watch]).to_string());
}

/// `KIND/demo`
fn demo(t: &Test) -> String {
    format!("{}/demo", t.kind.name.to_lowercase())
}

/// `diff -f` of the resource `demo` with this spec.
fn diff_of(t: &Test, spec: Value, flags: &[&str]) -> Run {
    t.cli(&[&["diff", "-f", "-"], flags].concat()).stdin(t.manifest("demo", spec))
}

/// Standard output of a diff that must find differences.
#[track_caller]
fn differs(mut run: Run) -> String {
    let output = run.output();
    assert_eq!(output.code, Some(1), "{}{}", output.stdout, output.stderr);
    output.stdout
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

fn annotation(name: &str) -> String {
    format!("helm.sdk.operatorframework.io/{name}")
}
