//! The operator under the rights that existing projects give it.

use crate::charts::DEPLOYMENT;
use crate::harness::*;

const ALL_VERBS: &str = "create delete get list patch update watch";

/// What `operator-sdk create api` grants for a chart with ConfigMaps and Deployments.
fn sdk_rules(kind: &Kind) -> Vec<Value> {
    let plural = &kind.plural;
    vec![
        rule("", "namespaces", "get"),
        rule("", "secrets", "*"),
        rule("", "events", "create"),
        rule(GROUP, &format!("{plural} {plural}/status {plural}/finalizers"), ALL_VERBS),
        rule("", "configmaps", "*"),
        rule("apps", "deployments", "*"),
    ]
}

fn with_chart() -> Test {
    let t = Test::new();
    t.chart(&[("templates/greeting.yaml", GREETING), ("templates/workload.yaml", DEPLOYMENT)]);
    t
}

/// Installs, upgrades, repairs and uninstalls, and asserts that the operator saw no error.
fn live_a_whole_life(t: &Test, operator: &Operator) {
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    demo.set_spec(json!({"greeting": "upgraded", "replicas": 2}));
    demo.wait_deployed(2);
    let (greeting, workload) = (t.object("ConfigMap", "demo"), t.object("Deployment", "demo"));
    workload.patch(json!({"spec": {"replicas": 5}}));
    workload.wait_for("/spec/replicas", 2);
    greeting.delete();
    greeting.wait_for("/data/greeting", "upgraded");
    eventually("both revisions have an Event", || demo.events().len() >= 2);
    assert_eq!(operator.probe("/readyz").0, 200);

    demo.delete();
    demo.wait_gone();
    assert!(!greeting.exists() && !workload.exists() && demo.history().is_empty());
    assert!(!operator.logs().contains(r#""level":"error""#));
    assert_eq!(operator.metric("controller_runtime_reconcile_errors_total", &[]), 0.0);
}

#[test]
fn operator_sdks_role_is_enough() {
    let t = with_chart();
    let account = t.account("manager");
    account.allow(&sdk_rules(&t.kind));
    live_a_whole_life(&t, &t.operator().account(&account).start());
}

#[test]
fn a_namespaced_role_alone_is_enough() {
    let t = with_chart();
    let account = t.account("manager");
    account.allow_in(&t.namespace, &sdk_rules(&t.kind));
    live_a_whole_life(&t, &t.operator().account(&account).env("WATCH_NAMESPACE", &t.namespace).start());
}

#[test]
fn a_forbidden_watch_is_reported_while_the_rest_go_on_and_starts_once_allowed() {
    let t = with_chart();
    let account = t.account("manager");
    account.allow(&sdk_rules(&t.kind));
    let operator = t.operator().account(&account).watch(json!({"kind": t.other_kind.name})).watch(json!({})).spawn();
    t.resource("demo", json!({})).wait_deployed(1);
    operator.wait_log(&[r#""level":"error""#, &t.other_kind.plural, "forbidden"]);
    assert_eq!(operator.metric("helm_operator_watch_failing", &[&t.other_kind.name]), 1.0);

    account.allow(&sdk_rules(&t.other_kind));
    t.resource_of(&t.other_kind, "late", json!({})).wait_deployed(1);
    eventually_eq(|| operator.metric("helm_operator_watch_failing", &[]), 0.0);
}

#[test]
fn a_watch_without_its_crd_is_reported_while_the_rest_go_on_and_starts_once_it_is_there() {
    let t = with_chart();
    let late = Kind::new("Latecomer", true);
    let operator = t.operator().watch(json!({"kind": late.name})).watch(json!({})).spawn();
    t.resource("demo", json!({})).wait_deployed(1);
    operator.wait_log(&[r#""level":"error""#, "Latecomer"]);
    assert_eq!(operator.metric("helm_operator_watch_failing", &["Latecomer"]), 1.0);

    t.create(late.crd()).wait_condition("Established", "True");
    t.resource_of(&late, "late", json!({})).wait_deployed(1);
}

#[test]
fn a_kind_that_may_be_written_but_not_watched_still_installs() {
    let t = with_chart();
    let mut rules = sdk_rules(&t.kind);
    *rules.last_mut().unwrap() = rule("apps", "deployments", "get create patch delete");
    let account = t.account("manager");
    account.allow(&rules);
    let operator = t.operator().account(&account).start();
    t.resource("demo", json!({})).wait_deployed(1);
    operator.wait_log(&["deployments", "forbidden"]);
    assert_eq!(operator.metric("helm_operator_watch_failing", &["Deployment"]), 1.0);
}
