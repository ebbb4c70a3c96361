//! Deletion leaves nothing, or says what blocks it.

use crate::charts::*;
use crate::harness::*;

fn installed(t: &Test) -> Object {
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    demo
}

#[track_caller]
fn assert_nothing_is_left(t: &Test, demo: &Object) {
    demo.wait_gone();
    assert!(!cluster_role(t, "demo").exists());
    eventually("all is gone", || !t.object("ConfigMap", "demo").exists() && demo.history().is_empty());
}

#[test]
fn foreground_deletion() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let _operator = t.operator().start();
    let demo = installed(&t);
    demo.delete_with("Foreground");
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn the_collector_took_the_records_and_the_chart_no_longer_renders() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let mut operator = t.operator().start();
    let demo = installed(&t);
    operator.kill();
    demo.delete_with("Foreground");
    eventually("the records are gone", || demo.history().is_empty());
    write_chart(&t, &["{{ fail \"broken\" }}"]);
    operator.restart();
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn a_damaged_record() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let _operator = t.operator().start();
    let demo = installed(&t);
    demo.release_secret(1).patch(json!({"stringData": {"release": "rubbish"}}));
    assert_has(&demo.wait_reason("Irreconcilable", "ReconcileError"), &["sh.helm.release.v1.demo.v1", "damaged"]);
    demo.delete();
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn a_terminating_namespace_cannot_run_hooks() {
    let t = test_with(&[GREETING, CLUSTER_ROLE, &job_hook("farewell", "pre-delete,post-delete", "")]);
    let _operator = outside_operator(&t).start();
    let demo = installed(&t);
    t.object("Namespace", &t.namespace).delete();
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn a_kind_that_is_no_longer_served() {
    let t =
        test_with(&[GREETING, CLUSTER_ROLE, "{apiVersion: test.example.com/v1, kind: Fleeting, metadata: {name: a}}"]);
    let definition = t.create(Kind::new("Fleeting", true).crd());
    definition.wait_condition("Established", "True");
    let _operator = t.operator().start();
    let demo = installed(&t);
    definition.delete();
    definition.wait_gone();
    demo.delete();
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn orphan_deletion_keeps_a_release_that_a_new_resource_takes_up() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let mut operator = t.operator().start();
    let map = t.object("ConfigMap", "demo");
    for is_running in [true, false] {
        let demo = installed(&t);
        map.wait_for("/metadata/ownerReferences/0/uid", demo.at("/metadata/uid"));
        operator.settle();
        if !is_running {
            operator.kill();
        }
        demo.delete_with("Orphan");
        if !is_running {
            demo.wait_for("/metadata/finalizers", json!([key("uninstall-release")]));
            operator.restart();
        }
        demo.wait_gone();
        consistently("all stays", || {
            map.exists() && cluster_role(&t, "demo").exists() && demo.history() == ["1 deployed"]
        });
    }
}

#[test]
fn uninstall_wait_names_the_finalizer_that_blocks() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let _operator = t.operator().start();
    let (demo, map) = (installed(&t), t.object("ConfigMap", "demo"));
    map.patch(json!({"metadata": {"finalizers": ["example.com/backup"]}}));
    demo.annotate(&key("uninstall-wait"), "true");
    demo.delete();
    wait_message(&demo, "Ready", &["ConfigMap", "example.com/backup"]);
    map.patch(json!({"metadata": {"finalizers": null}}));
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn a_failing_delete_hook_blocks_until_it_is_skipped() {
    let t = test_with(&[GREETING, CLUSTER_ROLE, &job_hook("backup", "pre-delete", "")]);
    let _operator = t.operator().start();
    let demo = installed(&t);
    demo.delete();
    t.object("Job", "demo-backup").fail();
    assert_has(&demo.wait_reason("ReleaseFailed", "UninstallError"), &["pre-delete hook Job", "BackoffLimitExceeded"]);
    assert!(t.object("ConfigMap", "demo").exists());
    demo.annotate(&key("uninstall-skip-hooks"), "true");
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn an_object_that_may_not_be_deleted_is_named() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let proxy = t.proxy();
    let _operator = t.operator().through(&proxy).start();
    let demo = installed(&t);
    proxy.on(&["DELETE", "/clusterroles/"], Fault::Refuse(403));
    demo.delete();
    assert_has(&demo.wait_reason("ReleaseFailed", "UninstallError"), &["cannot delete ClusterRole"]);
    proxy.heal();
    assert_nothing_is_left(&t, &demo);
}

#[test]
fn a_hook_that_never_had_the_right_to_run_blocks_nothing() {
    let t = test_with(&[GREETING, &job_hook("migrate", "pre-upgrade", "")]);
    let account = t.account("limited");
    account.allow(&[rule(GROUP, "*", "*"), rule("", "secrets configmaps events", "*")]);
    let _operator = t.operator().account(&account).start();
    let demo = installed(&t);
    demo.delete();
    assert_nothing_is_left(&t, &demo);
}
