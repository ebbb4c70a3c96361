//! The Ready condition, and what a watch can do about it.

use crate::charts::*;
use crate::harness::*;

#[test]
fn ready_follows_the_live_objects_without_reading_them() {
    let t = test_with(&[GREETING, DEPLOYMENT]);
    let operator = t.operator().args(&["--reconcile-period=0"]).start();
    let (demo, deployment) = (t.resource("demo", json!({"replicas": 2})), t.object("Deployment", "demo"));
    wait_message(&demo, "Ready", &[&format!("Deployment {}/demo: 0 of 2 replicas", t.namespace)]);
    operator.settle();
    operator.forget_requests();
    deployment.make_ready();
    t.kubectl(&["wait", "--for=condition=Ready", &format!("{}/demo", t.kind.plural)]).ok();
    assert!(
        operator.requests().iter().all(|request| request.resource.ends_with("/status")),
        "{:?}",
        operator.requests()
    );

    deployment.set_status(json!({"readyReplicas": 1, "availableReplicas": 1}));
    wait_message(&demo, "Ready", &["1 of 2 replicas available"]);
    deployment.make_ready();
    demo.set_spec(json!({"image": "web:2"}));
    demo.wait_deployed(2);
    assert_eq!(demo.condition("Ready")["status"], "False");
}

#[test]
fn an_upgrade_that_does_not_become_ready_is_rolled_back_and_not_repeated() {
    let t = test_with(&[DEPLOYMENT]);
    let mut operator = t.operator().watch(json!({"rollbackIfNotReady": "1s"})).start();
    let (demo, deployment) = (t.resource("demo", json!({})), t.object("Deployment", "demo"));
    deployment.make_ready();
    demo.wait_condition("Ready", "True");

    demo.set_spec(json!({"image": "web:broken"}));
    assert_has(&demo.wait_reason("ReleaseFailed", "UpgradeError"), &["not ready within 1s", "Deployment"]);
    assert_eq!(demo.history(), ["1 superseded", "2 failed", "3 deployed"]);
    assert_eq!(deployment.at("/spec/template/spec/containers/0/image"), "web:1");
    assert_restart_is_quiet(&mut operator);
    operator.stop();

    let _patient = t.operator().watch(json!({"rollbackIfNotReady": "1h"})).start();
    demo.set_spec(json!({"image": "web:2"}));
    demo.wait_deployed(4);
    let is_on_probation = || demo.release_secret(4).at("/metadata/annotations").to_string().contains("probation");
    assert!(is_on_probation());
    deployment.make_ready();
    demo.wait_condition("Ready", "True");
    assert!(!is_on_probation());
}

#[test]
fn a_watch_publishes_fields_from_a_template() {
    let t = Test::new();
    t.chart(&[("templates/app.yaml", DEPLOYMENT), ("values.yaml", "port: 80")]);
    let template = "url: http://{{ .Release.Name }}:{{ .Values.port }}\n\
        ready: {{ (lookup \"apps/v1\" \"Deployment\" .Release.Namespace .Release.Name).status.readyReplicas }}\n\
        {{ if .Values.greedy }}conditions: []{{ end }}";
    let _operator = t.operator().watch(json!({"statusTemplate": template})).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_for("/status/url", "http://demo:80");
    t.object("Deployment", "demo").make_ready();
    demo.wait_for("/status/ready", 1);
    demo.set_spec(json!({"greedy": true}));
    assert_has(&demo.wait_reason("Irreconcilable", "ReconcileError"), &["statusTemplate", "conditions"]);
}

#[test]
fn a_job_that_removes_itself_is_not_run_again_and_its_failure_is_remembered() {
    let t = test_with(&["apiVersion: batch/v1\nkind: Job\nmetadata: {name: {{ .Release.Name }}}\nspec:\n  \
        ttlSecondsAfterFinished: 5\n  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"]);
    let mut operator = t.operator().start();
    let [good, bad] = ["good", "bad"].map(|name| t.resource(name, json!({})));
    t.object("Job", "good").succeed();
    t.object("Job", "bad").fail();
    wait_message(&bad, "Ready", &["BackoffLimitExceeded"]);
    t.kubectl(&["delete", "jobs", "--all"]).ok();
    wait_message(&bad, "Ready", &["has failed, and has removed itself"]);
    assert_restart_is_quiet(&mut operator);
    assert!(good.condition("Ready")["status"] == "True" && t.names("Job").is_empty());
}
