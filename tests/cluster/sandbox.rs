//! `helm-operator sandbox`

use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::harness::*;

#[test]
fn the_collector_deletes_what_a_custom_resource_owned() {
    let t = Test::new();
    let owner = t.resource("owner", json!({}));
    let reference = json!({
        "apiVersion": owner.at("/apiVersion"), "kind": t.kind.name, "name": "owner", "uid": owner.at("/metadata/uid"),
    });
    let owned = t.create(json!({"kind": "ConfigMap", "metadata": {"name": "owned", "ownerReferences": [reference]}}));
    owner.delete_with("Foreground");
    owned.wait_gone();
    owner.wait_gone();
}

#[test]
fn only_its_owner_gets_in() {
    let t = Test::new();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(t.sandbox.kubeconfig.parent().unwrap()), mode(&t.sandbox.kubeconfig)), (0o700, 0o600));
    let stranger = http_client(&t.sandbox.authority).build().unwrap();
    assert_eq!(send(stranger.get(format!("{}/api/v1/secrets", t.api.server))).unwrap().0, 403);
}

#[test]
fn kubectl_and_both_helms_work_on_it() {
    let t = Test::new();
    t.chart(&[("templates/greeting.yaml", GREETING)]);
    t.helm(&["install", "demo", "./app"]).ok();
    assert_eq!(t.helm4(&["list", "--short"]).ok(), "demo\n");
    assert_eq!(t.kubectl(&["get", "configmap/demo", "-o", "json"]).json()["data"]["greeting"], "hello");
    assert_eq!(t.object(&t.kind.name, "demo").release(1)["info"]["status"], "deployed");
}

#[test]
fn kubectl_believes_a_written_status() {
    let t = Test::new();
    t.kubectl(&["create", "deployment", "web", "--image=web"]).ok();
    t.object("Deployment", "web").make_ready();
    t.kubectl(&["rollout", "status", "deployment/web", "--timeout=30s"]).ok();
    for (name, finish) in [("complete", Object::succeed as fn(&Object)), ("failed", Object::fail)] {
        t.kubectl(&["create", "job", name, "--image=job"]).ok();
        finish(&t.object("Job", name));
        t.kubectl(&["wait", &format!("job/{name}"), &format!("--for=condition={name}")]).ok();
    }
}

#[test]
fn it_can_ignore_webhooks_survives_a_restart_and_leaves_nothing_after_sigkill() {
    let t = Test::isolated(&["--no-admission-webhooks"]);
    let webhook = json!({
        "name": "nobody.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": t.namespace, "name": "nobody"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}],
    });
    t.create(json!({"kind": "ValidatingWebhookConfiguration", "metadata": {"name": "nobody"}, "webhooks": [webhook]}));
    t.restart_api_server();
    assert!(t.object("ValidatingWebhookConfiguration", "nobody").exists());
    t.create(json!({"kind": "ConfigMap", "metadata": {"name": "admitted"}}));

    t.sandbox.signal(Signal::KILL);
    let address = t.api.server.trim_start_matches("https://");
    eventually("the API server is gone", || TcpStream::connect(address).is_err());
    assert!(!t.sandbox.kubeconfig.parent().unwrap().exists());
}

#[test]
fn a_missing_program_is_named() {
    let t = Test::new();
    let error = t.cli(&["sandbox"]).env("PATH", &t.folder).env("KUBEBUILDER_ASSETS", &t.folder).fails();
    assert_eq!(error, "Error: etcd is neither in KUBEBUILDER_ASSETS nor on PATH\n");
}
