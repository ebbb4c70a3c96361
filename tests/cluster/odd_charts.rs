//! Charts that are large, bring definitions, or hold what only Helm 3 lets through.

use crate::charts::*;
use crate::harness::*;

#[test]
fn a_release_past_the_limit_of_a_secret_is_stored_in_parts() {
    let noise = "{{ range until (int .Values.count) }}\n---\napiVersion: v1\nkind: ConfigMap\n\
                 metadata: {name: noise-{{ . }}}\ndata: {a: a{{ randBytes 300000 }}}\n{{ end }}";
    let t = test_with(&[noise]);
    let mut operator = t.operator().start();
    let demo = t.resource("demo", json!({"count": 4}));
    assert_eq!(demo.wait_deployed(1)["status"]["deployedRelease"]["manifest"], Value::Null);
    assert_eq!(t.helm(&["list", "-o", "json"]).json()[0]["status"], "deployed");
    assert!(t.names("Secret").len() > 1);
    assert_restart_is_quiet(&mut operator);

    demo.set_spec(json!({"count": 1}));
    demo.wait_deployed(2);
    assert_eq!(t.names("ConfigMap"), ["noise-0"]);
    assert_has(&t.helm(&["get", "manifest", "demo"]).ok(), &["name: noise-0"]);
    demo.annotate(&key("rollback-to"), "1");
    demo.wait_deployed(3);
    assert_eq!(t.names("ConfigMap").len(), 4);
    demo.delete();
    demo.wait_gone();
    assert_eq!((t.names("Secret"), t.names("ConfigMap")), (vec![], vec![]));
}

#[test]
fn definitions_follow_the_watchs_policy_and_are_never_deleted() {
    let t = Test::new();
    let widget = "{{ if .Capabilities.APIVersions.Has \"test.example.com/v1/Widget\" }}\n\
                  {apiVersion: test.example.com/v1, kind: Widget, metadata: {name: {{ .Release.Name }}}}\n{{ end }}";
    let mut source = Kind::new("Widget", true).crd();
    t.chart(&[("templates/widget.yaml", widget), ("crds/widget.yaml", &source.to_string())]);
    let definition = t.object("CustomResourceDefinition", &format!("widgets.{GROUP}"));
    let with_policy = |policy: &str| {
        let _operator = t.operator().watch(json!({"crds": policy})).start();
        let resource = t.resource(policy, json!({}));
        resource.wait_deployed(1);
        let manifest = resource.release(1)["manifest"].to_string();
        resource.delete();
        resource.wait_gone();
        manifest.contains("kind: Widget")
    };
    assert!(!with_policy("skip") && !definition.exists());
    assert!(with_policy("create") && definition.exists());

    source["spec"]["names"]["shortNames"] = json!(["wdg"]);
    t.write("app/crds/widget.yaml", source.to_string());
    assert!(with_policy("create") && definition.at("/spec/names/shortNames").is_null());
    assert!(with_policy("update") && definition.at("/spec/names/shortNames") == json!(["wdg"]));
}

#[test]
fn a_kind_that_is_not_served_fails_before_any_write() {
    let t = test_with(&[GREETING, "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: old}}"]);
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    let message = demo.wait_reason("ReleaseFailed", "InstallError");
    assert_has(&message, &["templates/1.yaml", "PodSecurityPolicy", "1.25", "Pod Security"]);
    assert_eq!((t.names("ConfigMap"), demo.history()), (vec![], vec![]));
}

#[test]
fn a_broken_aggregated_api_stops_nothing() {
    let t = Test::isolated(&[]);
    write_chart(&t, &[GREETING, "# {{ .Capabilities.APIVersions.Has \"none/v1\" }}"]);
    let service = json!({"namespace": t.namespace, "name": "missing"});
    let spec = json!({"group": "broken.example.com", "version": "v1", "service": service, "groupPriorityMinimum": 1, "versionPriority": 1});
    let api = t.create(json!({"kind": "APIService", "metadata": {"name": "v1.broken.example.com"}, "spec": spec}));
    api.wait_condition("Available", "False");
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    demo.delete_with("Foreground");
    demo.wait_gone();
}

#[test]
fn misplaced_fields_duplicates_and_nulls_come_out_as_under_helm() {
    let sloppy = r#"apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations:
  creationTimestamp: null
spec:
  misplaced: true
  minReadySeconds: {{ .Values.ready }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      resources:
      nodeSelector: {}
      containers:
        - name: web
          image: {{ .Values.image }}
          imagePullSecrets: [{name: misplaced}]
          args:
          ports: [{containerPort: 80}, {containerPort: 80}]
          env: [{name: A, value: "1"}, {name: B, value: null}, {name: A, value: "2"}]
status: {}
"#;
    let t = test_with(&[sloppy]);
    let mut operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    let assert_same =
        || assert_eq!(t.object("Deployment", "demo").at("/spec"), t.object("Deployment", "helm").at("/spec"));
    demo.wait_reason("ReleaseFailed", "InstallError");
    for (revision, spec) in [(2, json!({"image": "web:1", "ready": 5})), (3, json!({"image": "web:2", "ready": null}))]
    {
        // A fresh install, since Helm's upgrade moves duplicate entries about.
        t.helm(&["uninstall", "helm", "--ignore-not-found"]).ok();
        t.helm(&["install", "helm", "app", "-f", "-"]).stdin(&spec).ok();
        demo.set_spec(spec);
        demo.wait_deployed(revision);
        assert_same();
        assert_restart_is_quiet(&mut operator);
    }
}
