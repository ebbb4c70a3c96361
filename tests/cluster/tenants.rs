//! What a spec can reach with the operator's rights, and how a watch limits that.

use crate::charts::*;
use crate::harness::*;

const SNIPPET: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, \
                       data: {text: {{ tpl (.Values.snippet | default \"\") . | quote }}}}";

fn lookup(kind: &str, namespace: &str, name: &str) -> Value {
    json!({"snippet": format!("{{{{ lookup \"v1\" {kind:?} {namespace:?} {name:?} | toJson }}}}")})
}

#[test]
fn a_confined_resource_neither_reads_nor_writes_outside() {
    let t = test_with(&[SNIPPET, OBJECTS]);
    let elsewhere = t.another_namespace();
    let operator = t.operator().watch(json!({"confineToNamespace": true})).start();
    let mut far = config_map("far", json!({}));
    far["metadata"]["namespace"] = elsewhere.as_str().into();
    let mut hook = far.clone();
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "wide", "namespace": t.namespace}});
    let escaping_name = format!("../../{elsewhere}/secrets/a");
    for (number, (spec, cause)) in [
        (lookup("Secret", &elsewhere, "a"), "confined"),
        (lookup("Secret", "", ""), "confined"),
        (lookup("Namespace", &t.namespace, &elsewhere), "confined"),
        (lookup("Secret", &t.namespace, &escaping_name), "cannot be a name"),
        (json!({"objects": [far]}), "confined"),
        (json!({"objects": [{"apiVersion": "v1", "kind": "List", "items": [far]}]}), "confined"),
        (json!({"objects": [hook]}), "confined"),
        (json!({"objects": [role]}), "confined"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_has(&t.resource(&format!("case-{number}"), spec).wait_reason("ReleaseFailed", "InstallError"), &[cause]);
    }
    t.resource("inside", lookup("ServiceAccount", &t.namespace, "default")).wait_deployed(1);
    assert!(
        operator
            .requests()
            .iter()
            .all(|request| !request.uri.contains(&elsewhere) && request.resource != "clusterroles")
    );
}

#[test]
fn a_watch_can_act_as_a_service_account() {
    let t = test_with(&[SNIPPET, OBJECTS]);
    t.account("deployer").allow_in(&t.namespace, &[rule("", "configmaps", "*")]);
    let _operator = outside_operator(&t).watch(json!({"serviceAccountName": "deployer"})).start();
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}});
    for refused in [
        t.resource("reading", lookup("Secret", &t.namespace, "")),
        t.resource("writing", json!({"objects": [service]})),
        annotated(&t, "sourcing", json!({}), "values-from", "secret/a"),
    ] {
        assert_has(&refused.wait_reason("ReleaseFailed", "InstallError"), &["forbidden", ":deployer"]);
    }
    let demo = t.resource("demo", json!({}));
    demo.wait_deployed(1);

    // The account's rights go with the namespace, which must not wait for them.
    t.object("Namespace", &t.namespace).delete();
    demo.wait_gone();
}
