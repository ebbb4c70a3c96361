//! Installs and upgrades that the API server refuses.

use crate::charts::*;
use crate::harness::*;

fn failed_reconciles(operator: &Operator) -> f64 {
    operator.metric("helm_operator_release_actions_total", &[r#"result="error""#])
}

#[test]
fn a_failed_upgrade_is_undone_once_and_retried_without_a_trace() {
    let t = test_with(&[GREETING, DEPLOYMENT, OBJECTS]);
    let operator = t.operator().start();
    let (demo, map) = (t.resource("demo", json!({})), t.object("ConfigMap", "demo"));
    demo.wait_deployed(1);
    let uid = map.at("/metadata/uid");

    demo.set_spec(json!({"greeting": "new", "app": "other", "objects": [config_map("added", json!({}))]}));
    let message = demo.wait_reason("ReleaseFailed", "UpgradeError");
    assert_has(&message, &[&format!("Deployment {}/demo", t.namespace), "spec.selector", "field is immutable"]);
    let history = ["1 superseded", "2 failed", "3 deployed"];
    assert_eq!(demo.history(), history);
    assert_eq!((map.at("/data/greeting"), map.at("/metadata/uid")), (json!("hello"), uid));
    assert!(!t.object("ConfigMap", "added").exists());
    assert_eq!(
        (demo.condition("Deployed")["status"].take(), demo.condition("Ready")["status"].take()),
        (json!("True"), json!("False"))
    );

    let version = map.at("/metadata/resourceVersion");
    eventually("it has tried twice more", || failed_reconciles(&operator) >= 3.0);
    assert_eq!((demo.history(), map.at("/metadata/resourceVersion")), (history.map(String::from).into(), version));
    assert!(operator.writes().iter().all(|write| write.verb != "update" || write.resource == "secrets"));

    map.patch(json!({"data": {"greeting": "drifted"}}));
    map.wait_for("/data/greeting", "hello");
    demo.set_spec(json!({"app": null}));
    demo.wait_deployed(4);
    wait_no_condition(&demo, "ReleaseFailed");
}

#[test]
fn going_back_to_the_old_spec_ends_a_failure_with_no_revision() {
    let t = test_with(&[DEPLOYMENT]);
    let operator = t.operator().start();
    let demo = annotated(&t, "demo", json!({}), "rollback-force", "true");
    demo.wait_deployed(1);
    demo.set_spec(json!({"replicas": -1}));
    demo.wait_reason("ReleaseFailed", "UpgradeError");
    assert!(operator.writes().iter().any(|write| write.verb == "update" && write.resource == "deployments"));
    demo.set_spec(json!({"replicas": null}));
    wait_no_condition(&demo, "ReleaseFailed");
    demo.wait_deployed(3);
}

#[test]
fn a_failed_install_keeps_its_volume_and_goes_on_when_the_cause_is_gone() {
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, labels: {x: a{{ randAlphaNum 9 }}}}\n\
                 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: {{ .Release.Namespace }}-later}\n\
                   spec: {clusterIP: None}";
    let t = test_with(&[claim, service]);
    let operator = t.operator().start();
    let (demo, claim) = (t.resource("demo", json!({})), t.object("PersistentVolumeClaim", "data"));
    assert_has(&demo.wait_reason("ReleaseFailed", "InstallError"), &["cannot create Service", "not found"]);
    let first = claim.at("/metadata");
    eventually("it has tried twice more", || failed_reconciles(&operator) >= 3.0);
    assert_eq!(demo.history(), ["1 failed"]);

    t.create(json!({"kind": "Namespace", "metadata": {"name": format!("{}-later", t.namespace)}}));
    demo.wait_deployed(1);
    assert_eq!((&claim.at("/metadata/uid"), &claim.at("/metadata/labels")), (&first["uid"], &first["labels"]));
}

#[test]
fn a_failure_never_deletes_what_it_only_found() {
    let t = test_with(&[DEPLOYMENT, OBJECTS]);
    let found = t.create(config_map("found", json!({"theirs": "x"})));
    let _operator = t.operator().start();
    let spec = json!({"replicas": -1, "objects": [config_map("found", json!({}))]});
    let demo = annotated(&t, "demo", spec, "take-ownership", "true");
    demo.wait_reason("ReleaseFailed", "InstallError");
    demo.delete();
    demo.wait_gone();
    consistently("it stays", || found.exists());
}
