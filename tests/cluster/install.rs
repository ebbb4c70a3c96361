//! A release's plain life, and how it looks to Helm.

use crate::charts::*;
use crate::harness::*;

#[test]
fn a_resource_installs_upgrades_and_uninstalls_a_release_that_helm_can_read() {
    let t = Test::new();
    t.chart(&[
        ("templates/app.yaml", DEPLOYMENT),
        ("templates/role.yaml", CLUSTER_ROLE),
        ("templates/more.yaml", OBJECTS),
        ("templates/NOTES.txt", "Welcome, {{ .Release.Name }}"),
    ]);
    let _operator = t.operator().start();
    let env = json!([{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]);
    let demo = t.resource("demo", json!({"env": env, "objects": [config_map("extra", json!({}))]}));
    let status = demo.wait_deployed(1)["status"].take();
    assert_eq!(demo.wait_reason("Deployed", "InstallSuccessful"), "Welcome, demo");
    assert_eq!(demo.condition("Initialized")["status"], "True");
    assert_eq!(status["deployedRelease"]["name"], "demo");
    assert_eq!(status["deployedRelease"]["manifest"], demo.release(1)["manifest"]);

    demo.set_spec(json!({"env": [{"name": "B", "value": "2"}], "objects": null}));
    demo.wait_deployed(2);
    demo.wait_reason("Deployed", "UpgradeSuccessful");
    let live = t.object("Deployment", "demo").at("/spec/template/spec/containers/0/env");
    assert_eq!(live, json!([{"name": "B", "value": "2"}]));
    assert!(!t.object("ConfigMap", "extra").exists());
    for helm in [Test::helm, Test::helm4] {
        let listed = helm(&t, &["list", "-o", "json"]).json();
        assert_eq!((&listed[0]["chart"], &listed[0]["status"]), (&json!("app-0.1.0"), &json!("deployed")));
        let history = helm(&t, &["history", "demo", "-o", "json"]).json();
        assert_eq!(history[0]["status"], "superseded");
        assert_eq!(history[1]["description"], "Upgrade complete: the values changed (env, objects)");
        assert_has(&helm(&t, &["get", "all", "demo"]).ok(), &["kind: Deployment", "Welcome, demo", "name: B"]);
    }
    assert_has(demo.wait_event("UpgradeSuccessful")["message"].as_str().unwrap(), &["the values changed"]);

    demo.delete();
    demo.wait_gone();
    assert!(!cluster_role(&t, "demo").exists() && !t.object("Deployment", "demo").exists());
    assert_eq!(demo.history(), [""; 0]);
}

#[test]
fn the_finalizer_comes_first_and_objects_follow_helms_order() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}";
    let t = test_with(&[DEPLOYMENT, CLUSTER_ROLE, account]);
    let operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    assert_eq!(demo.at("/metadata/finalizers"), json!([key("uninstall-release")]));
    let written: Vec<_> = operator.writes().into_iter().map(|write| write.resource).collect();
    assert_eq!(written[..6], [&t.kind.plural, "secrets", "serviceaccounts", "clusterroles", "deployments", "secrets"]);
}

#[test]
fn only_what_the_collector_can_reach_gets_an_owner_reference() {
    let t = test_with(&[GREETING, CLUSTER_ROLE, OBJECTS]);
    let elsewhere = t.another_namespace();
    let (mut far, mut kept) = (config_map("far", json!({})), config_map("kept", json!({})));
    far["metadata"]["namespace"] = elsewhere.as_str().into();
    kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({"objects": [far, kept]}));
    let uid = demo.wait_deployed(1)["metadata"]["uid"].take();

    let near = t.object("ConfigMap", "demo").at("/metadata");
    assert_eq!((&near["ownerReferences"][0]["uid"], &near["ownerReferences"][0]["controller"]), (&uid, &json!(true)));
    let (far, kept) = (t.object("ConfigMap", "far").in_namespace(&elsewhere), t.object("ConfigMap", "kept"));
    for metadata in [&far, &kept, &cluster_role(&t, "demo")].map(|object| object.at("/metadata")) {
        assert_eq!(metadata["ownerReferences"], Value::Null);
        assert_eq!(metadata["labels"], json!({"app.kubernetes.io/managed-by": "Helm", key("chart"): "app"}));
        let annotations = &metadata["annotations"];
        assert_eq!(annotations["operator-sdk/primary-resource"], format!("{}/demo", t.namespace));
        assert_eq!(annotations["operator-sdk/primary-resource-type"], format!("{}.{GROUP}", t.kind.name));
        assert_eq!(annotations["meta.helm.sh/release-name"], "demo");
        assert_eq!(annotations["meta.helm.sh/release-namespace"], t.namespace);
    }

    demo.delete();
    demo.wait_gone();
    assert!(!far.exists() && !cluster_role(&t, "demo").exists());
    consistently("the kept object stays", || kept.exists());
}

#[test]
fn a_render_sees_the_live_cluster_and_whole_numbers() {
    let t = test_with(&[r#"apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: {{ .Capabilities.KubeVersion.Version }}
  apis: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}"
  one: {{ (lookup "v1" "Namespace" "" .Release.Namespace).metadata.name }}
  list: {{ (first (lookup "v1" "ServiceAccount" .Release.Namespace "").items).kind }}
  none: "{{ lookup "v1" "Secret" .Release.Namespace "missing" | len }}"
  number: "{{ .Values.number }}"
"#]);
    let _operator = t.operator().start();
    t.resource("demo", json!({"number": 1000000})).wait_deployed(1);
    let version = t.api.ok("GET", "/version", &Value::Null)["gitVersion"].take();
    let expected = json!({
        "version": version, "apis": "true false", "one": t.namespace, "list": "ServiceAccount", "none": "0",
        "number": "1000000",
    });
    assert_eq!(t.object("ConfigMap", "seen").at("/data"), expected);
}

#[test]
fn bad_resources_say_why_and_stop_no_other() {
    let t = test_with(&[GREETING, "{{ tpl (.Values.snippet | default \"\") . }}"]);
    let deep = format!("{}1{}", r#"{"a":"#.repeat(500), "}".repeat(500));
    let mut text = t.manifest("deep", json!({"nested": "HERE"})).to_string();
    text = text.replace("\"HERE\"", &deep);
    t.kubectl(&["create", "--validate=false", "-f", "-"]).stdin(text).ok();
    let _operator = t.operator().start();

    let long = "x".repeat(54);
    for (name, spec, cause) in [
        ("failing", json!({"snippet": "{{ fail \"no licence key\" }}"}), "no licence key"),
        ("endless", json!({"snippet": "{{ tpl .Values.snippet . }}"}), "templates/1.yaml"),
        ("greedy", json!({"snippet": "{{ repeat 9999999999 \"x\" }}"}), "templates/1.yaml"),
        ("listed", json!(["a"]), "the spec is not a map"),
        (&long, json!({}), "53 characters"),
    ] {
        assert_has(&t.resource(name, spec).wait_reason("ReleaseFailed", "InstallError"), &[cause]);
    }
    t.resource("fine", Value::Null).wait_deployed(1);
    let message = || t.kubectl(&["get", &t.kind.plural, "deep", "-o", "jsonpath={.status.conditions[*].message}"]).ok();
    eventually("the deep resource says why", || message().contains("nest deeper than 100 levels"));
    t.kubectl(&["delete", &t.kind.plural, "deep", &long]).ok();
}
