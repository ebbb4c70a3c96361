use super::*;

fn dry_run(t: &Test, spec: Value) -> Run {
    t.cli(&["template", "--cr", "-", "--dry-run=server"]).stdin(t.manifest("demo", spec))
}

#[test]
fn a_dry_run_reads_the_cluster_and_writes_nothing() {
    let t = with_web();
    let reads = r#"  found: {{ (lookup "v1" "ConfigMap" .Release.Namespace "other").data.word }}
  served: {{ .Capabilities.APIVersions.Has .Values.api | quote }}
"#;
    t.write("app/templates/greeting.yaml", format!("{GREETING}{reads}"));
    write_watches(&t, json!({}));
    t.create(json!({"kind": "ConfigMap", "metadata": {"name": "other"}, "data": {"word": "live"}}));
    let text = dry_run(&t, json!({"api": format!("{GROUP}/{VERSION}")})).ok();
    assert_has(&text, &["# Source: app/templates/web.yaml", "found: live", "served: \"true\""]);
    assert!(!t.object("ConfigMap", "demo").exists());
    assert!([t.kind.name.as_str(), "Deployment", "Secret"].iter().all(|kind| t.names(kind).is_empty()));
}

#[test]
fn a_dry_run_names_every_object_that_the_server_refuses() {
    let t = with_web();
    let hook = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: BAD\n  annotations: {helm.sh/hook: pre-install}\n";
    t.write("app/templates/hook.yaml", hook);
    write_watches(&t, json!({}));
    let error = dry_run(&t, json!({"replicas": -1, "extras": ["No_Name"]})).fails();
    assert_has(&error, &["cannot create Deployment", "spec.replicas", "No_Name", "cannot create the hook Secret"]);
}

#[test]
fn what_depends_on_another_new_object_is_only_a_warning() {
    let t = Test::new();
    let objects = "apiVersion: v1\nkind: Namespace\nmetadata: {name: {{ .Release.Namespace }}-new}\n---\n\
                   apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: {{ .Release.Namespace }}-{{ .Values.in }}}\n";
    t.chart(&[("templates/all.yaml", objects)]);
    write_watches(&t, json!({}));
    let output = dry_run(&t, json!({"in": "new"})).output();
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    assert_has(&output.stderr, &["cannot be validated before Namespace"]);
    assert_has(&dry_run(&t, json!({"in": "absent"})).fails(), &["-absent\" not found"]);
}
