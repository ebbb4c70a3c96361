//! Rolling back and pausing by annotation.

use crate::charts::*;
use crate::harness::*;

#[test]
fn a_rollback_across_chart_versions_holds_until_the_spec_changes_or_the_annotation_goes() {
    let t = test_with(&[GREETING]);
    let mut operator = t.operator().start();
    let (demo, map) = (t.resource("demo", json!({"greeting": "one"})), t.object("ConfigMap", "demo"));
    demo.wait_deployed(1);
    write_chart(&t, &[GREETING, DEPLOYMENT]);
    t.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 0.2.0}");
    operator.restart();
    demo.wait_deployed(2);

    demo.annotate(&key("rollback-to"), "1");
    wait_message(&demo, "Held", &["revision 1"]);
    assert_eq!(demo.release(3)["chart"]["metadata"]["version"], "0.1.0");
    assert!(!t.object("Deployment", "demo").exists());
    assert_restart_is_quiet(&mut operator);
    map.delete();
    map.wait();

    demo.set_spec(json!({"greeting": "two"}));
    demo.wait_deployed(4);
    assert!(demo.condition("Held").is_null() && t.object("Deployment", "demo").exists());
    demo.set_spec(json!({"greeting": "one"}));
    demo.wait_deployed(5);

    demo.annotate(&key("rollback-to"), "1/again");
    demo.wait_deployed(6);
    demo.annotate(&key("rollback-to"), Value::Null);
    demo.wait_deployed(7);
    wait_no_condition(&demo, "Held");
}

#[test]
fn a_rollback_to_no_revision_says_so_and_blocks_nothing() {
    let t = test_with(&[GREETING]);
    let _operator = t.operator().start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    demo.annotate(&key("rollback-to"), "2");
    assert_has(&demo.wait_reason("ReleaseFailed", "RollbackError"), &["no revision 2"]);
    demo.set_spec(json!({"greeting": "hi"}));
    demo.wait_deployed(2);
    consistently("the stale request stays spent", || demo.history().len() == 2);
}

#[test]
fn a_paused_resource_changes_nothing_but_can_be_deleted() {
    let t = test_with(&[GREETING, CLUSTER_ROLE]);
    let _operator = t.operator().start();
    let (demo, map) = (t.resource("demo", json!({})), t.object("ConfigMap", "demo"));
    demo.wait_deployed(1);
    demo.annotate(&key("paused"), "true");
    demo.wait_condition("Paused", "True");
    demo.set_spec(json!({"greeting": "later"}));
    map.patch(json!({"data": {"greeting": "edited"}}));
    demo.wait_condition("Drifted", "True");
    consistently("nothing changes", || {
        map.at("/data/greeting") == "edited" && demo.at("/status/observedGeneration") == 1
    });

    demo.annotate(&key("paused"), Value::Null);
    demo.wait_deployed(2);
    assert!(map.at("/data/greeting") == "later" && demo.condition("Paused").is_null());
    demo.annotate(&key("paused"), "true");
    demo.delete();
    demo.wait_gone();
    assert!(!cluster_role(&t, "demo").exists());
}
