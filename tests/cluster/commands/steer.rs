use super::*;

#[test]
fn rollback_sets_the_annotation_and_can_ask_again() {
    let t = Test::with_greeting();
    let _operator = t.operator().start();
    let (resource, name) = (t.resource("demo", json!({"greeting": "one"})), demo(&t));
    resource.wait_deployed(1);
    assert_has(&t.cli(&["rollback", &name]).fails(), &["no earlier revision"]);
    resource.set_spec(json!({"greeting": "two"}));
    resource.wait_deployed(2);
    assert_has(&t.cli(&["rollback", &name, "7"]).fails(), &["no revision 7; it has [1, 2]"]);
    let request = || resource.at("/metadata/annotations")[annotation("rollback-to")].clone();
    let greeting = || t.object("ConfigMap", "demo").at("/data/greeting");
    assert_eq!(request(), Value::Null);

    assert_has(&t.cli(&["rollback", &name]).ok(), &["will be rolled back to revision 1"]);
    resource.wait_deployed(3);
    resource.wait_condition("Held", "True");
    assert_eq!((request(), greeting()), (json!("1"), json!("one")));

    resource.set_spec(json!({"greeting": "three"}));
    resource.wait_deployed(4);
    t.cli(&["rollback", &name, "1"]).ok();
    resource.wait_deployed(5);
    assert!(request().as_str().unwrap().starts_with("1/"));
    assert_eq!(greeting(), "one");

    let printed = t.cli(&["rollback", &name, "2", "-o", "json"]).json();
    assert_eq!(printed["metadata"]["annotations"][annotation("rollback-to")], "2");
    resource.wait_deployed(6);
    assert_eq!(greeting(), "two");
}

#[test]
fn a_paused_resource_is_left_alone_until_it_is_resumed_or_deleted() {
    let t = Test::with_greeting();
    let operator = t.operator().start();
    let (resource, name) = (t.resource("demo", json!({})), demo(&t));
    resource.wait_deployed(1);
    assert!(t.cli(&["pause", &name]).ok().ends_with(&format!(".{GROUP}/demo paused\n")));
    resource.wait_condition("Paused", "True");
    resource.set_spec(json!({"greeting": "hi"}));
    operator.settle();
    assert_eq!(resource.history(), ["1 deployed"]);
    assert_has(&t.cli(&["status", &name]).ok(), &["Paused", "has not acted on the latest spec"]);

    assert_has(&t.cli(&["resume", &name]).ok(), &["demo resumed"]);
    resource.wait_deployed(2);
    assert_has(&t.cli(&["resume", &name]).ok(), &["was not paused"]);

    t.cli(&["pause", &name]).ok();
    resource.delete();
    resource.wait_gone();
    t.object("ConfigMap", "demo").wait_gone();
}
