//! What status, Events and logs show of a release: no value of a Secret or an override.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::*;

const LOGIN: &str = r#"apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  password: {{ .Values.password | b64enc }}
stringData:
  generated: {{ randAlphaNum 20 }}
"#;

const HOOK: &str = r#"apiVersion: v1
kind: Secret
metadata:
  name: setup
  annotations: {helm.sh/hook: pre-install}
stringData:
  key: from-the-hook
"#;

fn verbose(t: &Test) -> Launch<'_> {
    t.operator().args(&["--zap-log-level=99"])
}

#[track_caller]
fn assert_hidden(operator: &Operator, resource: &Object, secrets: &[&str]) {
    let status = resource.at("/status");
    let shown = [status.to_string(), json!(resource.events()).to_string(), operator.logs(), operator.metrics()];
    for form in secrets.iter().flat_map(|secret| [secret.to_string(), BASE64_STANDARD.encode(secret)]) {
        assert_eq!(shown.iter().find(|text| text.contains(&form)), None, "{form} is shown");
    }
}

fn secret_value(t: &Test, name: &str, key: &str) -> String {
    let encoded = t.object("Secret", name).at(&format!("/data/{key}"));
    String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn the_manifest_in_the_status_lacks_only_the_secret_values() {
    let t = Test::new();
    let notes = "Log in with {{ .Values.password }} or from-the-hook.";
    let templates = [("templates/greeting.yaml", GREETING), ("templates/login.yaml", LOGIN)];
    t.chart(&[&templates[..], &[("templates/hook.yaml", HOOK), ("templates/NOTES.txt", notes)]].concat());
    let operator = verbose(&t).start();
    let demo = t.resource("demo", json!({"password": "first-password", "greeting": "db://me:first-password@db"}));
    let status = demo.wait_deployed(1)["status"].take();
    let manifest = status["deployedRelease"]["manifest"].as_str().unwrap();
    for kept in ["# Source: app/templates/login.yaml", "password: REDACTED", r#"greeting: "db://me:REDACTED@db""#] {
        assert!(manifest.contains(kept), "{kept} is not in {manifest}");
    }
    assert_eq!(status["deployedRelease"]["name"], "demo");
    assert_eq!(demo.condition("Deployed")["message"], "Log in with REDACTED or REDACTED.");
    let generated = secret_value(&t, "login", "generated");
    assert_hidden(&operator, &demo, &["first-password", "from-the-hook", &generated]);
    assert!(t.helm(&["get", "manifest", "demo"]).ok().contains(&generated));

    demo.set_spec(json!({"password": "second-password", "greeting": null}));
    demo.wait_deployed(2);
    t.object("Secret", "login").patch(json!({"stringData": {"password": "edited-password"}}));
    demo.wait_event("DriftRepaired");
    assert_hidden(&operator, &demo, &["first-password", "second-password", "edited-password", &generated]);
}

#[test]
fn overrides_are_hidden_wherever_the_chart_puts_them() {
    let t = Test::new();
    let notes = "{{ .Values.greeting }} {{ .Values.db.key | b64enc }}";
    t.chart(&[("templates/greeting.yaml", GREETING), ("templates/NOTES.txt", notes)]);
    let watch = json!({"overrideValues": {"greeting": "$TOKEN"}, "values": {"db": {"key": "typed-token"}}});
    let launch = |token| verbose(&t).watch(watch.clone()).env("TOKEN", token).start();
    let operator = launch("first-token");
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    demo.wait_event("OverrideValuesInUse");
    assert_eq!(t.object("ConfigMap", "demo").at("/data/greeting"), "first-token");
    assert_hidden(&operator, &demo, &["first-token", "typed-token"]);

    operator.stop();
    let operator = launch("second-token");
    demo.wait_for("/status/deployedRelease/revision", 2);
    demo.annotate("helm.sdk.operatorframework.io/rollback-to", "1");
    demo.wait_for("/status/deployedRelease/revision", 3);
    assert_hidden(&operator, &demo, &["first-token", "second-token", "typed-token"]);
}

#[test]
fn errors_that_quote_a_secret_are_redacted() {
    let t = Test::new();
    let template = r#"{{ if .Values.fail }}{{ fail (print "bad token " .Values.token) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: labelled
  labels: {password: {{ quote .Values.password }} }
"#;
    t.chart(&[("templates/login.yaml", LOGIN), ("templates/labelled.yaml", template)]);
    let operator = verbose(&t).watch(json!({"overrideValues": {"token": "overridden-token"}})).start();
    let demo = t.resource("demo", json!({"fail": true, "password": "not a label value"}));
    let secrets = ["overridden-token", "not a label value"];
    assert!(demo.wait_reason("ReleaseFailed", "InstallError").contains("bad token REDACTED"));
    assert_hidden(&operator, &demo, &secrets);

    demo.set_spec(json!({"fail": false}));
    eventually("the server refuses the label", || demo.condition("ReleaseFailed").to_string().contains("Invalid"));
    assert_hidden(&operator, &demo, &secrets);
}

#[test]
fn what_a_chart_looks_up_in_a_secret_is_hidden_too() {
    let t = Test::new();
    let lookup = r#"(lookup "v1" "Secret" .Release.Namespace "outside").data.key | b64dec"#;
    t.chart(&[("templates/greeting.yaml", &GREETING.replace(".Values.greeting", lookup))]);
    t.create(json!({"kind": "Secret", "metadata": {"name": "outside"}, "stringData": {"key": "looked-up-key"}}));
    let mut operator = verbose(&t).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    assert_eq!(t.object("ConfigMap", "demo").at("/data/greeting"), "looked-up-key");
    assert_hidden(&operator, &demo, &["looked-up-key"]);

    operator.kill();
    demo.set_status(json!({"deployedRelease": null}));
    operator.restart();
    demo.wait_for("/status/deployedRelease/name", "demo");
    assert_hidden(&operator, &demo, &["looked-up-key"]);
}

#[test]
fn a_manifest_too_large_for_the_status_is_left_out() {
    let t = Test::new();
    let template = r#"{{ range until 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: part-{{ . }} }
data: {text: {{ repeat (int $.Values.size) "x" }} }
{{ end }}"#;
    t.chart(&[("templates/parts.yaml", template)]);
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({"size": 1}));
    for (size, revision, is_shown) in [(1, 1, true), (900_000, 2, false), (2, 3, true)] {
        demo.set_spec(json!({"size": size}));
        let release = demo.wait_deployed(revision)["status"]["deployedRelease"].take();
        assert_eq!((&release["revision"], release["manifest"].is_string()), (&json!(revision), is_shown));
    }
}
