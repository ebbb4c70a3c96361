use super::*;

#[test]
fn history_agrees_with_helm() {
    let t = Test::with_greeting();
    let _operator = t.operator().start();
    let resource = t.resource("demo", json!({}));
    resource.wait_deployed(1);
    resource.set_spec(json!({"greeting": "hi"}));
    resource.wait_deployed(2);
    let helms = t.helm(&["history", "demo", "-o", "json"]).json();
    for kind in [t.kind.name.clone(), t.kind.plural.clone(), format!("{}.{GROUP}", t.kind.name)] {
        assert_eq!(t.cli(&["history", &format!("{kind}/demo"), "-o", "json"]).json(), helms);
    }
    let table = t.cli(&["history", &demo(&t), "--max", "1"]).ok();
    assert_has(&table, &["REVISION   UPDATED", "\n2   ", "deployed   app-0.1.0", "the values changed (greeting)\n"]);
    assert_lacks(&table, &["superseded"]);
    assert_has(&t.cli(&["history", &demo(&t), "-o", "yaml"]).ok(), &["  revision: 1\n  status: superseded\n"]);
}

#[test]
fn the_cluster_and_the_namespace_are_chosen_as_for_kubectl() {
    let t = Test::with_greeting();
    let (_operator, other) = (t.operator().start(), t.another_namespace());
    t.create(json!({"kind": t.kind.name, "metadata": {"name": "demo", "namespace": other}})).wait_deployed(1);
    let name = demo(&t);
    assert_has(&t.cli(&["history", &name]).fails(), &[&format!("{}/demo does not exist", t.namespace)]);
    t.cli(&["history", &name, "-n", &other]).ok();
    let mut config = t.kubectl(&["config", "view", "--raw", "-o", "json"]).json();
    let mut context = config["contexts"][0].clone();
    (context["name"], context["context"]["namespace"]) = ("other".into(), other.into());
    config["contexts"].as_array_mut().unwrap().push(context);
    t.write("two", config.to_string());
    t.cli(&["history", &name, "--kubeconfig", "two", "--context", "other"]).env("KUBECONFIG", "none").ok();
    assert_has(&t.cli(&["status", "nothing/demo"]).fails(), &["no kind of custom resource named \"nothing\""]);
}

#[test]
fn status_shows_a_tree_of_objects_and_their_readiness() {
    let t = with_web();
    let _operator = t.operator().watch(json!({"drift": "report"})).start();
    let resource = t.resource("demo", json!({"extras": ["extra"]}));
    resource.wait_deployed(1);
    let web = t.object("Deployment", "demo");
    let child = |kind: &str, name: &str, owner: Value, spec: &Value| {
        let reference = json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"],
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
        });
        let metadata = json!({"name": name, "labels": {"app": "web"}, "ownerReferences": [reference]});
        t.create(json!({"kind": kind, "metadata": metadata, "spec": spec}))
    };
    let set = child("ReplicaSet", "demo-1", web.get(), &web.at("/spec"));
    child("Pod", "demo-1-a", set.get(), &web.at("/spec/template/spec"));
    t.object("ConfigMap", "extra").delete();

    let text = t.cli(&["status", &demo(&t)]).ok();
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let rows = [
        "demo: revision 1 of app-0.1.0\n",
        "Ready False ObjectsNotReady",
        "├─ ConfigMap/demo Ready\n",
        "├─ ConfigMap/extra NotReady it is missing\n",
        "└─ Deployment/demo NotReady",
        "└─ ReplicaSet/demo-1 NotReady",
        "└─ Pod/demo-1-a NotReady",
    ];
    assert_has(&squeezed, &rows);

    web.make_ready();
    let data = t.cli(&["status", &demo(&t), "-o", "json"]).json();
    let deployment = data["objects"].as_array().unwrap().iter().find(|it| it["kind"] == "Deployment").unwrap();
    assert_eq!((&deployment["ready"], &data["release"]["revision"]), (&json!(true), &json!(1)));
    assert_eq!(deployment["children"][0]["children"][0]["name"], "demo-1-a");
}

#[test]
fn status_says_why_nothing_is_deployed() {
    let t = Test::new();
    t.chart(&[("templates/all.yaml", r#"{{ required "give a colour" .Values.colour }}"#)]);
    let _operator = t.operator().start();
    t.resource("demo", json!({})).wait_condition("ReleaseFailed", "True");
    assert_has(&t.cli(&["status", &demo(&t)]).ok(), &["ReleaseFailed", "give a colour"]);
    assert_has(&t.cli(&["history", &demo(&t)]).fails(), &["has no revision yet"]);
}

#[test]
fn a_cluster_scoped_resource_tells_where_its_release_is() {
    let t = Test::with_greeting();
    let _operator = t.operator().watch(json!({"kind": t.cluster_kind.name, "targetNamespace": t.namespace})).start();
    t.resource_of(&t.cluster_kind, "demo", json!({})).wait_deployed(1);
    let name = format!("{}/demo", t.cluster_kind.plural);
    assert_eq!(t.cli(&["history", &name, "-n", "default", "-o", "json"]).json()[0]["status"], "deployed");
    assert_has(&t.cli(&["status", &name, "-n", "default"]).ok(), &["└─ ConfigMap/demo "]);
    assert_eq!(t.cli(&["diff", &name, "-n", "default"]).ok(), "");
}
