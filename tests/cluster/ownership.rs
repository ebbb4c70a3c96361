//! Objects and releases that are someone else's.

use crate::charts::*;
use crate::harness::*;

#[test]
fn an_object_of_no_release_or_of_another_is_taken_only_on_request() {
    let t = test_with(&[CLUSTER_ROLE, OBJECTS]);
    let shared = t.create(config_map("shared", json!({"a": "theirs"})));
    let _operator = t.operator().start();
    let spec = json!({"objects": [config_map("shared", json!({"a": "ours"}))]});
    let first = t.resource("first", spec.clone());
    let object = format!("ConfigMap {}/shared", t.namespace);
    assert_has(&first.wait_reason("ReleaseFailed", "InstallError"), &[&object, "no release", "take-ownership"]);
    assert!(first.history().is_empty() && !cluster_role(&t, "first").exists());

    first.annotate(&key("take-ownership"), "true");
    first.wait_deployed(1);
    assert_eq!(shared.at("/data/a"), "ours");

    let second = t.resource("second", spec);
    assert_has(
        &second.wait_reason("ReleaseFailed", "InstallError"),
        &[&object, &format!("release {}/first", t.namespace)],
    );
    second.delete();
    second.wait_gone();
    assert!(shared.exists());
}

#[test]
fn two_kinds_never_share_a_release() {
    let t = test_with(&[GREETING]);
    let _operator = t.operator().watch(json!({})).watch(json!({"kind": t.other_kind.name})).start();
    let (first, map) = (t.resource("demo", json!({"greeting": "first"})), t.object("ConfigMap", "demo"));
    first.wait_deployed(1);
    let create_second = || {
        let second = t.resource_of(&t.other_kind, "demo", json!({"greeting": "second"}));
        assert_has(&second.wait_reason("ReleaseFailed", "InstallError"), &[&format!("{} demo", t.kind.name)]);
        second
    };
    let second = create_second();
    second.delete();
    second.wait_gone();
    assert_eq!((first.history(), map.at("/data/greeting")), (vec!["1 deployed".to_owned()], json!("first")));

    let second = create_second();
    first.delete();
    second.wait_deployed(1);
    assert_eq!(map.at("/data/greeting"), "second");
}

#[test]
fn a_helm_release_of_another_chart_is_left_alone() {
    let t = test_with(&[GREETING]);
    t.named_chart("database", &[("templates/a.yaml", DEPLOYMENT)]);
    t.helm(&["install", "demo", "database"]).ok();
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    assert_has(&demo.wait_reason("ReleaseFailed", "InstallError"), &["chart database"]);
    demo.delete();
    demo.wait_gone();
    assert!(t.object("Deployment", "demo").exists() && demo.history() == ["1 deployed"]);
}

#[test]
fn without_the_right_to_finalizers_references_do_not_block() {
    let t = test_with(&[GREETING]);
    let account = t.account("limited");
    let resources = format!("{0} {0}/status", t.kind.plural);
    account.allow(&[rule(GROUP, &resources, "*"), rule("", "secrets configmaps events", "*")]);
    let operator = t.operator().account(&account).start();
    for name in ["one", "two"] {
        t.resource(name, json!({})).wait_deployed(1);
        let reference = t.object("ConfigMap", name).at("/metadata/ownerReferences/0");
        assert_eq!((&reference["controller"], &reference["blockOwnerDeletion"]), (&json!(true), &Value::Null));
    }
    assert_eq!(operator.logs().matches(&format!("{}/finalizers", t.kind.plural)).count(), 1);
}

#[test]
fn a_cluster_scoped_resource_needs_and_uses_a_target_namespace() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let lost = t.operator().watch(json!({"kind": t.cluster_kind.name})).start();
    t.resource_of(&t.cluster_kind, "demo", json!({}));
    let demo = t.object(&t.cluster_kind.name, "demo");
    assert_has(&demo.wait_reason("Irreconcilable", "ReconcileError"), &["targetNamespace"]);
    lost.stop();

    let _operator = t.operator().watch(json!({"kind": t.cluster_kind.name, "targetNamespace": t.namespace})).start();
    demo.wait_deployed(1);
    demo.wait_event("InstallSuccessful");
    let objects = [t.object("ConfigMap", "demo"), cluster_role(&t, "demo")];
    assert!(objects.iter().all(|object| object.at("/metadata/ownerReferences/0/uid") == demo.at("/metadata/uid")));
    demo.delete();
    demo.wait_gone();
    assert!(!objects.iter().any(Object::exists));
}

#[test]
fn a_comment_in_a_chart_removes_nothing() {
    let t = test_with(&[&format!("{GREETING}# {{{{ .Values.remark }}}}")]);
    let theirs = t.create(config_map("theirs", json!({})));
    let _operator = t.operator().start();
    t.resource("demo", json!({"remark": format!("Absent: {}", config_map("theirs", json!({})))})).wait_deployed(1);
    assert!(theirs.exists());
}
