use super::*;

const USES_SECRETS: &str = r#"apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  pin: {{ .Values.pin | default "1" | quote }}
  same: never-changes
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting | default "hello" }}
  url: db://{{ .Values.password }}@db/{{ .Values.licence }}
  {{- with .Values.lookup }}
  copied: is {{ (lookup "v1" "Secret" $.Release.Namespace .).data.password | b64dec }}
  {{- end }}
{{ if .Values.fail }}{{ fail .Values.password }}{{ end }}
"#;
const HIDDEN: [&str; 7] = [
    "first-password",
    "second-password",
    "licence-key",
    "never-changes",
    "bmV2ZXItY2hhbmdlcw",
    "pin: Mg==",
    "pin: \"2\"",
];

fn secret(t: &Test, name: &str, password: &str) -> Object {
    t.create(json!({"kind": "Secret", "metadata": {"name": name}, "stringData": {"password": password}}))
}

#[test]
fn secret_values_are_masked_but_show_as_changed() {
    let t = Test::new();
    t.chart(&[("templates/all.yaml", USES_SECRETS)]);
    let _operator = operate(&t, json!({"overrideValues": {"licence": "licence-key"}, "drift": "report"}));
    secret(&t, "first", "first-password");
    secret(&t, "second", "second-password");
    let file = |source: &str, spec: Value| {
        let mut file = t.manifest("demo", spec);
        file["metadata"]["annotations"] =
            json!({annotation("values-from"): format!("password=secret/{source}/password")});
        file
    };
    let resource = t.create(file("first", json!({})));
    resource.wait_deployed(1);

    let next = file("second", json!({"pin": "2"}));
    let changes = [
        "-  url: db://REDACTED-",
        "+  url: db://REDACTED-",
        "-  pin: REDACTED-",
        "+  pin: REDACTED-",
        "   same: REDACTED-",
    ];
    let masked = differs(t.cli(&["diff", "-f", "-"]).stdin(&next));
    assert_has(&masked, &changes);
    assert_lacks(&(masked + &differs(t.cli(&["diff", "-f", "-", "-o", "yaml"]).stdin(&next))), &HIDDEN);
    let shown = differs(t.cli(&["diff", "-f", "-", "--show-secrets"]).stdin(&next));
    assert_has(
        &shown,
        &["-  url: db://first-password@db/licence-key", "+  url: db://second-password@", "+  pin: \"2\""],
    );
    let failure = t.cli(&["diff", "-f", "-"]).stdin(file("second", json!({"fail": true}))).fails();
    assert_has(&failure, &["REDACTED"]);
    assert_lacks(&failure, &HIDDEN);

    resource.patch(next);
    resource.wait_deployed(2);
    std::fs::remove_file(t.folder.join("watches.yaml")).unwrap();
    let masked = differs(t.cli(&["diff", &demo(&t), "1", "2"]));
    assert_has(&masked, &changes);
    assert_lacks(&masked, &HIDDEN);

    t.object("Secret", "demo").patch(json!({"stringData": {"same": "typed-by-hand"}}));
    t.object("ConfigMap", "demo").patch(json!({"data": {"url": "db://first-password@db"}}));
    let drift = differs(t.cli(&["diff", &demo(&t)]));
    assert_has(&drift, &["-  same: REDACTED-", "+  same: REDACTED-", "-  url: db://REDACTED-"]);
    assert_lacks(&drift, &[&HIDDEN[..], &["typed-by-hand", "dHlwZWQ"]].concat());
}

#[test]
fn a_looked_up_secret_stays_masked_after_it_has_changed() {
    let t = Test::new();
    t.chart(&[("templates/all.yaml", USES_SECRETS)]);
    let _operator = operate(&t, json!({}));
    let source = secret(&t, "source", "first-password");
    let resource = t.resource("demo", json!({"lookup": "source"}));
    resource.wait_deployed(1);
    resource.set_spec(json!({"greeting": "hi"}));
    resource.wait_deployed(2);
    let revisions = || t.cli(&["diff", &demo(&t), "1", "2"]);
    assert_has(&differs(revisions()), &["   copied: is REDACTED-1\n", "+  greeting: hi"]);

    source.patch(json!({"stringData": {"password": "second-password"}}));
    let output = revisions().output();
    assert_has(&output.stdout, &["+  greeting: REDACTED-"]);
    assert_has(&output.stderr, &["all text is masked", "/source"]);
    assert_lacks(&output.stdout, &HIDDEN);
}
