use super::*;

/// Each object of a diff as `action Kind name`, with `!` after one that restarts.
#[track_caller]
fn actions(run: Run) -> Vec<String> {
    let report: Value = serde_json::from_str(&differs(run)).unwrap();
    let line = |it: &Value| {
        let [action, kind, name] = ["action", "kind", "name"].map(|field| it[field].as_str().unwrap());
        format!("{action} {kind} {name}{}", if it["restarts"] == true { "!" } else { "" })
    };
    let mut lines: Vec<_> = report["objects"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn a_diff_foretells_an_install_and_an_upgrade() {
    let t = with_web();
    let _operator = operate(&t, json!({}));
    assert_eq!(actions(diff_of(&t, json!({}), &["-o", "json"])), ["add ConfigMap demo", "add Deployment demo"]);
    assert!(t.names(&t.kind.name).is_empty() && t.names("Deployment").is_empty());

    let spec = json!({"extras": ["old", "kept"]});
    let resource = t.resource("demo", spec.clone());
    resource.wait_deployed(1);
    assert_eq!(diff_of(&t, spec, &[]).ok(), "");
    let scaled = json!({"extras": ["old", "kept"], "replicas": 2});
    assert_eq!(actions(diff_of(&t, scaled, &["-o", "json"])), ["change Deployment demo"]);

    let next = json!({"extras": ["new"], "image": "web:2"});
    let expected = ["add ConfigMap new", "change Deployment demo!", "remove ConfigMap old"];
    assert_eq!(actions(diff_of(&t, next.clone(), &["-o", "json"])), expected);
    let text = differs(diff_of(&t, next.clone(), &[]));
    let restart = format!("Would restart: Deployment {}/demo\n", t.namespace);
    assert_has(
        &text,
        &["-      - image: web:1\n+      - image: web:2\n", "1 to add, 1 to change, 1 to remove\n", &restart],
    );
    assert_lacks(&text, &["\x1b", "managedFields", "generation"]);
    assert_eq!(resource.history(), ["1 deployed"]);

    resource.set_spec(next.clone());
    resource.wait_deployed(2);
    assert!(t.object("ConfigMap", "kept").exists() && !t.object("ConfigMap", "old").exists());
    assert_eq!(diff_of(&t, next, &[]).ok(), "");
}

#[test]
fn random_values_are_no_change_where_the_operator_makes_no_revision() {
    let t = Test::new();
    t.chart(&[("templates/greeting.yaml", &format!("{GREETING}  token: {{{{ randAlphaNum 16 | quote }}}}\n"))]);
    let _operator = operate(&t, json!({}));
    let resource = t.resource("demo", json!({}));
    resource.wait_deployed(1);
    for spec in [json!({}), json!({"unused": 1}), json!({"greeting": "hello"})] {
        assert_eq!(diff_of(&t, spec.clone(), &[]).ok(), "");
        resource.set_spec(spec);
        resource.wait_deployed(1);
    }
    assert_has(&differs(diff_of(&t, json!({"greeting": "hi"}), &[])), &["+  greeting: hi", "+  token: "]);
}

#[test]
fn a_diff_merges_the_file_as_kubectl_apply_does() {
    let t = with_web();
    let _operator = operate(&t, json!({}));
    t.kubectl(&["apply", "-f", "-"]).stdin(t.manifest("demo", json!({"greeting": "hi"}))).ok();
    let resource = t.object(&t.kind.name, "demo");
    resource.wait_deployed(1);
    resource.set_spec(json!({"replicas": 3}));
    resource.wait_deployed(2);
    assert_eq!(actions(diff_of(&t, json!({}), &["-o", "json"])), ["change ConfigMap demo"]);
}

#[test]
fn a_diff_names_hooks_and_ends_with_2_where_the_change_would_fail() {
    let t = with_web();
    let hook = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: note\n  annotations: {helm.sh/hook: pre-upgrade}\n";
    t.write("app/templates/hook.yaml", hook);
    let _operator = operate(&t, json!({}));
    t.resource("demo", json!({})).wait_deployed(1);
    t.create(json!({"kind": "ConfigMap", "metadata": {"name": "taken"}}));

    let output = diff_of(&t, json!({"app": "other"}), &[]).output();
    assert_eq!(output.code, Some(2));
    assert_has(&output.stdout, &["+      app: other", "Would run the hook: ConfigMap"]);
    assert_has(&output.stderr, &["cannot update Deployment", "immutable"]);
    for (spec, flags, cause) in [
        (json!({"extras": ["taken"]}), &[][..], "taken exists and belongs to no release"),
        (json!({"extras": 1.5}), &[], "templates/extras.yaml"),
        (json!({}), &["-n", "default"], "is not in the namespace default"),
        (json!({}), &["--context", "none"], "none"),
    ] {
        let output = diff_of(&t, spec, flags).output();
        assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
        assert_has(&output.stderr, &[cause]);
    }
}

#[test]
fn a_user_who_may_only_read_gets_a_diff() {
    let t = Test::new();
    t.chart(&[("templates/greeting.yaml", GREETING)]);
    let _operator = operate(&t, json!({}));
    t.resource("demo", json!({})).wait_deployed(1);
    let reader = t.account("reader");
    reader.allow(&[rule("*", "*", "get"), rule("*", "*", "list")]);
    let mut config: Value = t.kubectl(&["config", "view", "--raw", "-o", "json"]).json();
    config["users"][0]["user"]["token"] = reader.token.clone().into();
    t.write("reader", config.to_string());
    let output = diff_of(&t, json!({"greeting": "hi"}), &["--kubeconfig", "reader"]).output();
    assert_eq!(output.code, Some(1), "{}", output.stderr);
    assert_has(&output.stdout, &["-  greeting: hello\n+  greeting: hi\n", "0 to add, 1 to change"]);
    assert_has(&output.stderr, &["Warning:", "forbidden"]);
}

#[test]
fn drift_and_revisions_need_no_watches_file() {
    let t = with_web();
    let _operator = t.operator().watch(json!({"drift": "report"})).start();
    let resource = t.resource("demo", json!({}));
    resource.wait_deployed(1);
    resource.set_spec(json!({"greeting": "hi", "extras": ["new"]}));
    resource.wait_deployed(2);
    let name = demo(&t);
    t.object("Deployment", "demo").label("someone", "else");
    assert_eq!(t.cli(&["diff", &name]).ok(), "");

    t.object("Deployment", "demo").patch(json!({"spec": {"replicas": 7}}));
    t.object("ConfigMap", "new").delete();
    assert_eq!(actions(t.cli(&["diff", &name, "-o", "json"])), ["add ConfigMap new", "change Deployment demo"]);
    assert_has(&differs(t.cli(&["diff", &name])), &["-  replicas: 7\n+  replicas: 1\n"]);
    write_watches(&t, json!({"ignoreFields": [{"kind": "Deployment", "paths": ["/spec/replicas"]}]}));
    assert_eq!(actions(t.cli(&["diff", &name, "-o", "json"])), ["add ConfigMap new"]);

    assert_eq!(actions(t.cli(&["diff", &name, "1", "-o", "json"])), ["add ConfigMap new", "change ConfigMap demo"]);
    assert_has(
        &differs(t.cli(&["diff", &name, "2", "1"])),
        &["-  greeting: hi\n+  greeting: hello\n", "Remove ConfigMap new"],
    );
    assert_eq!(t.cli(&["diff", &name, "2", "2"]).ok(), "");
    let output = t.cli(&["diff", &name, "1", "9"]).output();
    assert_eq!(output.code, Some(2));
    assert_has(&output.stderr, &["no revision 9"]);
}

#[test]
fn a_diff_follows_a_hold_and_looks_past_a_pause() {
    let t = with_web();
    let _operator = operate(&t, json!({}));
    let resource = t.resource("demo", json!({}));
    resource.wait_deployed(1);
    resource.set_spec(json!({"greeting": "hi"}));
    resource.wait_deployed(2);
    let mut file = t.manifest("demo", json!({"greeting": "hi"}));
    file["metadata"]["annotations"] = json!({annotation("rollback-to"): "1"});
    assert_has(&differs(t.cli(&["diff", "-f", "-"]).stdin(&file)), &["+  greeting: hello"]);
    resource.annotate(&annotation("rollback-to"), "1");
    resource.wait_deployed(3);
    assert_eq!(t.cli(&["diff", "-f", "-"]).stdin(&file).ok(), "");

    resource.annotate(&annotation("paused"), "true");
    let output = diff_of(&t, json!({"greeting": "hey"}), &[]).output();
    assert_has(&output.stdout, &["-  greeting: hello\n+  greeting: hey\n"]);
    assert_has(&output.stderr, &["it is paused"]);
}

#[test]
fn diff_and_status_work_for_a_role() {
    let t = Test::new();
    let role = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/welcome/roles/welcome");
    let _operator = operate(&t, json!({"role": role, "drift": "report"}));
    assert_eq!(actions(diff_of(&t, json!({}), &["-o", "json"])).len(), 2);
    t.resource("demo", json!({})).wait_deployed(1);
    assert_eq!(diff_of(&t, json!({}), &[]).ok(), "");
    assert_eq!(t.cli(&["diff", &demo(&t)]).ok(), "");
    assert_has(&differs(diff_of(&t, json!({"instances": 2}), &[])), &["-  replicas: 1\n+  replicas: 2\n"]);
    t.object("Deployment", &t.names("Deployment")[0]).patch(json!({"spec": {"replicas": 5}}));
    assert_has(&differs(t.cli(&["diff", &demo(&t)])), &["-  replicas: 5\n+  replicas: 1\n"]);
    assert_has(&t.cli(&["status", &demo(&t)]).ok(), &["revision 1 of welcome-", "─ Deployment/", "─ Service/"]);
}
