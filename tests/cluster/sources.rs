//! Values from Secrets and ConfigMaps.

use crate::charts::*;
use crate::harness::*;

const LOGIN: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: login}, data: {{ toJson .Values.login }}}";

#[test]
fn sources_win_over_the_spec_and_their_changes_upgrade() {
    let t = test_with(&[LOGIN]);
    let operator = t.operator().args(&["--reconcile-period=0"]).start();
    t.create(config_map("settings", json!({"values.yaml": "\u{feff}---\r\nlogin:\r\n  host: database\r\n"})));
    let spec = json!({"login": {"user": "admin", "password": ""}});
    let demo =
        annotated(&t, "demo", spec, "values-from", "configmap/settings, login.password=secret/database/password");
    assert_has(
        &demo.wait_reason("ReleaseFailed", "InstallError"),
        &[&format!("Secret {}/database does not exist", t.namespace)],
    );

    let secret = t.create(json!({"kind": "Secret", "metadata": {"name": "database"}, "stringData": {"other": "x"}}));
    wait_message(&demo, "ReleaseFailed", &["has no key password"]);
    secret.patch(json!({"stringData": {"password": "first-secret"}}));
    demo.wait_deployed(1);
    let login = t.object("ConfigMap", "login");
    assert_eq!(login.at("/data"), json!({"user": "admin", "host": "database", "password": "first-secret"}));
    secret.patch(json!({"stringData": {"password": "second-secret"}}));
    demo.wait_deployed(2);
    assert_eq!(login.at("/data/password"), "second-secret");

    // The old value is in no Secret any longer, and must stay hidden all the same.
    demo.annotate(&key("rollback-to"), "1");
    demo.wait_for("/status/deployedRelease/revision", 3);
    let shown = format!("{} {:?} {}", demo.get(), demo.events(), operator.logs());
    assert!(
        shown.contains("REDACTED") && !shown.contains("first-secret") && !shown.contains("second-secret"),
        "{shown}"
    );

    secret.delete();
    demo.annotate(&key("rollback-to"), Value::Null);
    assert_has(&demo.wait_reason("ReleaseFailed", "UpgradeError"), &["does not exist"]);
    assert!(login.exists());
}
