//! Several replicas: one leader on a Lease, or shards by selector.

use rustix::process::Signal;

use crate::harness::*;

fn replica(t: &Test) -> Launch<'_> {
    t.operator().args(&["--leader-elect", "--leader-election-id=shop", "--leader-election-namespace", &t.namespace])
}

fn leads(operator: &Operator) -> bool {
    operator.metric("leader_election_master_status", &[r#"name="shop""#]) == 1.0
}

/// The record of a Go operator whose clock is far behind.
fn go_record(seconds: u32, tick: u32) -> Value {
    json!({
        "holderIdentity": "go-operator_1", "leaseDurationSeconds": seconds, "leaseTransitions": 4,
        "acquireTime": "2020-01-01T00:00:00.000000Z", "renewTime": format!("2020-01-01T00:00:00.{tick:06}Z"),
    })
}

#[test]
fn a_standby_is_ready_writes_nothing_and_takes_over_after_sigterm() {
    let t = Test::with_greeting();
    let leader = replica(&t).start();
    eventually("the first leads", || leads(&leader));
    let standby = replica(&t).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    consistently("the second stands by", || !leads(&standby) && standby.writes().is_empty());

    leader.stop();
    demo.set_spec(json!({"greeting": "from the standby"}));
    demo.wait_deployed(2);
    let lease = t.object("Lease", "shop").at("/spec");
    assert_eq!((&lease["leaseTransitions"], &lease["leaseDurationSeconds"]), (&json!(1), &json!(15)));
}

#[test]
fn a_leader_that_stops_with_a_write_on_its_way_lets_the_lease_run_out() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let leader = replica(&t).through(&proxy).start();
    proxy.on(&["POST", "/configmaps"], Fault::Hold);
    t.resource("demo", json!({}));
    proxy.wait_fired();
    leader.stop();
    leader.wait_log(&["Leaving unfinished work"]);
    assert_ne!(t.object("Lease", "shop").at("/spec/holderIdentity"), "");
}

#[test]
fn operator_sdks_leader_election_role_is_enough() {
    let t = Test::with_greeting();
    let (account, verbs) = (t.account("manager"), "get list watch create update patch delete");
    account.allow(&[rule(GROUP, "*", "*"), rule("", "secrets configmaps", "*")]);
    account.allow_in(&t.namespace, &[rule("coordination.k8s.io", "leases", verbs), rule("", "events", "create patch")]);
    let operator = replica(&t).account(&account).start();
    t.resource("demo", json!({})).wait_deployed(1);
    let lease = t.object("Lease", "shop");
    lease.wait_until("it is renewed", |lease| lease["spec"]["renewTime"] != lease["spec"]["acquireTime"]);
    operator.stop();
    assert_eq!(lease.at("/spec/holderIdentity"), "");
}

#[test]
fn the_go_operator_keeps_the_lease_for_as_long_as_it_renews() {
    let t = Test::with_greeting();
    let lease = t.create(json!({"kind": "Lease", "metadata": {"name": "shop"}, "spec": go_record(5, 0)}));
    let demo = t.resource("demo", json!({}));
    let operator = replica(&t).spawn();
    let mut tick = 0;
    // Five looks are at least eight seconds: longer than the Lease lasts without renewal.
    eventually("the Lease has been looked at five times", || {
        tick += 1;
        let renewed = lease.patch(json!({"spec": {"renewTime": go_record(5, tick)["renewTime"]}}));
        assert_eq!(renewed["spec"]["holderIdentity"], "go-operator_1");
        operator.requests().iter().filter(|request| request.resource == "leases").count() >= 5
    });
    assert_eq!(operator.writes(), []);

    demo.wait_deployed(1);
    assert_eq!(lease.at("/spec/leaseTransitions"), 5);
}

#[test]
fn a_leader_whose_lease_is_taken_exits_in_the_middle_of_its_work() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let operator = replica(&t).through(&proxy).start();
    proxy.on(&["POST", "/secrets"], Fault::Hold);
    t.resource("demo", json!({}));
    proxy.wait_fired();
    t.object("Lease", "shop").set_spec(go_record(15, 0));
    assert_eq!(operator.wait_exit(), Some(1));
    operator.wait_log(&["lost the Lease shop to go-operator_1"]);
    assert_eq!(t.object("Lease", "shop").at("/spec/holderIdentity"), "go-operator_1");
    assert!(!t.object("ConfigMap", "demo").exists());
}

#[test]
fn a_leader_that_cannot_renew_is_gone_before_the_standby_starts() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let leader = replica(&t).through(&proxy).start();
    eventually("the first leads", || leads(&leader));
    let standby = replica(&t).start();
    proxy.on(&["/leases"], Fault::Hold);
    eventually("the standby leads", || leads(&standby));
    assert!(!leader.is_running());
    leader.wait_log(&["could not be renewed"]);
}

#[test]
fn a_leader_survives_a_lost_renewal() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let leader = replica(&t).through(&proxy).start();
    eventually("it leads", || leads(&leader));
    proxy.on(&["PUT", "/leases"], Fault::LoseReply);
    leader.wait_log(&["Cannot claim the Lease"]);
    proxy.heal();
    let lease = t.object("Lease", "shop");
    let renewed = lease.at("/spec/renewTime");
    lease.wait_until("it is renewed again", |lease| lease["spec"]["renewTime"] != renewed);
    assert!(leads(&leader));
    assert_eq!(lease.at("/spec/leaseTransitions"), 0);
}

#[test]
fn a_frozen_leader_writes_nothing_when_it_wakes() {
    let t = Test::with_greeting();
    let leader = replica(&t).start();
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);
    leader.settle();
    leader.signal(Signal::STOP);
    leader.forget_requests();
    let _standby = replica(&t).start();
    demo.set_spec(json!({"greeting": "meanwhile"}));
    demo.wait_deployed(2);

    leader.signal(Signal::CONT);
    assert_eq!(leader.wait_exit(), Some(1));
    assert_eq!(leader.writes(), []);
}

#[test]
fn shards_keep_to_their_own_resources_and_hand_one_over() {
    let t = Test::with_greeting();
    let [east, west] = ["east", "west"]
        .map(|shard| t.operator().watch(json!({"selector": {"matchLabels": {"shard": shard}}})).start());
    let [moving, staying] = [("moving", "east"), ("staying", "west")].map(|(name, shard)| {
        t.create(json!({"kind": t.kind.name, "metadata": {"name": name, "labels": {"shard": shard}}}))
    });
    moving.wait_deployed(1);
    staying.wait_deployed(1);
    east.settle();
    let touches = |operator: &Operator, name| operator.writes().iter().any(|write| write.name.contains(name));
    assert!(touches(&east, "moving") && !touches(&east, "staying") && !touches(&west, "moving"));

    let greeting = t.object("ConfigMap", "moving");
    let uid = greeting.at("/metadata/uid");
    east.forget_requests();
    moving.label("shard", "west");
    eventually_eq(|| [&east, &west].map(|shard| shard.metrics().contains(r#"name="moving""#)), [false, true]);
    west.settle();
    assert_eq!((moving.history(), greeting.at("/metadata/uid")), (vec!["1 deployed".to_owned()], uid));

    greeting.delete();
    greeting.wait();
    moving.set_spec(json!({"greeting": "from the west"}));
    moving.wait_deployed(2);
    moving.delete();
    moving.wait_gone();
    assert!(!greeting.exists());
    assert_eq!(east.writes(), []);
}
