//! A new revision needs a reason.

use crate::charts::*;
use crate::harness::*;

const UNSTABLE: &str = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  kept: {{ if $old }}{{ $old.data.kept | b64dec }}{{ else }}p{{ randAlphaNum 20 }}{{ end }}
  random: r{{ randAlphaNum 20 }} {{ uuidv4 }}
  time: {{ now | quote }}
  revision: "{{ .Release.Revision }} {{ .Release.IsInstall }}"
  certificate: {{ (genCAWithKey "ca" 1 (genPrivateKey "ecdsa")).Cert | quote }}
"#;

#[test]
fn randomness_restarts_and_unused_values_make_no_revision() {
    let t = test_with(&[UNSTABLE, GREETING]);
    let mut operator = t.operator().args(&["--reconcile-period=200ms"]).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    let secret = t.object("Secret", "demo");
    let first = secret.at("/data");

    assert_restart_is_quiet(&mut operator);
    demo.set_spec(json!({"unused": 1}));
    demo.wait_deployed(1);
    consistently("there is one revision", || demo.history() == ["1 deployed"]);
    assert_eq!(secret.at("/data"), first);

    demo.set_spec(json!({"greeting": "hi"}));
    demo.wait_deployed(2);
    assert_eq!(secret.at("/data/kept"), first["kept"]);
    assert_ne!(secret.at("/data/random"), first["random"]);
    assert_restart_is_quiet(&mut operator);
}

#[test]
fn a_changed_chart_upgrades_only_if_it_renders_differently() {
    let t = test_with(&[GREETING, UNSTABLE]);
    let mut operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);

    t.write("app/README.md", "words");
    operator.forget_requests();
    operator.restart();
    eventually("the new chart is noted", || !operator.writes().is_empty());
    operator.settle();
    assert_eq!(demo.history(), ["1 deployed"]);

    t.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 0.2.0}");
    t.write("app/values.yaml", "greeting: newer");
    operator.restart();
    demo.wait_deployed(2);
    assert_eq!(
        demo.release(2)["info"]["description"],
        "Upgrade complete: the chart changed from app-0.1.0 to app-0.2.0"
    );
}

#[test]
fn what_the_render_read_from_the_cluster_is_an_input() {
    let t = test_with(&[r#"apiVersion: v1
kind: ConfigMap
metadata: {name: copy}
data:
  text: {{ dig "data" "text" "none" (lookup "v1" "ConfigMap" .Release.Namespace "original") }}
  served: "{{ .Capabilities.APIVersions.Has (printf "%s.example.com/v1" .Release.Namespace) }}"
"#]);
    let operator = t.operator().args(&["--reconcile-period=300ms"]).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);

    let original = t.create(config_map("original", json!({"text": "one"})));
    demo.wait_deployed(2);
    let cause = format!("what the chart reads from the cluster changed (ConfigMap {}/original)", t.namespace);
    assert_has(demo.release(2)["info"]["description"].as_str().unwrap(), &[&cause]);

    operator.settle();
    operator.forget_requests();
    original.label("unread", "yes");
    consistently("a change to no effect causes no write", || operator.writes().is_empty());

    let (group, mut definition) = (format!("{}.example.com", t.namespace), Kind::new("Thing", true).crd());
    definition["metadata"]["name"] = format!("things.{group}").into();
    definition["spec"]["group"] = group.into();
    t.create(definition);
    demo.wait_deployed(3);
    assert_eq!(t.object("ConfigMap", "copy").at("/data"), json!({"text": "one", "served": "true"}));
}

#[test]
fn the_history_is_limited_but_keeps_the_last_good_revision() {
    let t = test_with(&[DEPLOYMENT]);
    let _operator = t.operator().args(&["--max-history=3"]).start();
    let demo = t.resource("demo", json!({}));
    for revision in 1..=5 {
        demo.wait_deployed(revision);
        demo.set_spec(json!({"replicas": revision.min(4) + 1}));
    }
    eventually_eq(|| demo.history(), ["3 superseded", "4 superseded", "5 deployed"]);

    for replicas in [-1, -2, -3] {
        demo.set_spec(json!({"replicas": replicas}));
        wait_message(&demo, "ReleaseFailed", &[&replicas.to_string()]);
        assert!(demo.history().iter().any(|entry| entry.ends_with("deployed")) && demo.history().len() <= 3);
    }
    assert_eq!(t.object("Deployment", "demo").at("/spec/replicas"), 5);
}

#[test]
fn upgrade_force_replaces_objects_whole() {
    let t = test_with(&[GREETING]);
    let _operator = t.operator().start();
    let (demo, map) = (t.resource("demo", json!({})), t.object("ConfigMap", "demo"));
    demo.wait_deployed(1);
    map.patch(json!({"data": {"theirs": "x"}}));
    demo.set_spec(json!({"greeting": "patched"}));
    map.wait_for("/data", json!({"greeting": "patched", "theirs": "x"}));
    demo.patch(json!({"metadata": {"annotations": {key("upgrade-force"): "True"}}, "spec": {"greeting": "forced"}}));
    map.wait_for("/data", json!({"greeting": "forced"}));
}

#[test]
fn an_annotation_that_is_not_understood_warns_and_has_its_default() {
    let t = test_with(&[GREETING]);
    let _operator = t.operator().start();
    let demo = annotated(&t, "demo", json!({}), "reconcile-period", "soon");
    demo.wait_deployed(1);
    assert_has(demo.wait_event("InvalidAnnotation")["message"].as_str().unwrap(), &["reconcile-period", "90s"]);
}
