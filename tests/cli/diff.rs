//! `diff` with no cluster, and the habits that the day-two commands share.

use crate::harness::{BINARY, Run, Scratch, assert_contains, repository};

const TEMPLATE: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  colour: {{ .Values.colour }}
  licence: {{ .Values.licence | quote }}
  token: {{ randAlphaNum 8 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ .Values.password | quote }}
"#;
const WATCHES: &str = "- {group: a.io, version: v1, kind: App, chart: v1, overrideValues: {licence: licence-key}}\n";

fn resource(spec: &str) -> String {
    format!("apiVersion: a.io/v1\nkind: App\nmetadata:\n  name: demo\nspec: {spec}\n")
}

fn project() -> Scratch {
    let scratch = Scratch::with(&[("watches.yaml", WATCHES)]);
    for (chart, colour) in [("v1", "red"), ("v2", "blue")] {
        scratch.write(&format!("{chart}/Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0\n");
        scratch.write(&format!("{chart}/values.yaml"), format!("colour: {colour}\n"));
        scratch.write(&format!("{chart}/templates/all.yaml"), TEMPLATE);
    }
    scratch.write("v2/templates/new.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: new}\n");
    scratch.write("old.yaml", resource("{password: old-password}"));
    scratch.write("new/demo.yaml", resource("{password: new-password, colour: green}"));
    scratch
}

#[track_caller]
fn differs(run: Run) -> String {
    assert_eq!(run.status, Some(1), "{}{}", run.stdout, run.stderr);
    run.stdout
}

#[test]
fn two_resources_differ_with_their_secrets_masked() {
    let project = project();
    let expected = "Change Secret demo
@@ -3 +3 @@
-  password: REDACTED-1
+  password: REDACTED-2

Change ConfigMap demo
@@ -3 +3 @@
-  colour: red
+  colour: green

0 to add, 2 to change, 0 to remove
";
    assert_eq!(differs(project.run(&["diff", "--from", "old.yaml", "-f", "new", "-U0"])), expected);
    assert_contains(&differs(project.run(&["diff", "--from", "old.yaml", "-f", "new"])), "   licence: REDACTED-1\n");
    let shown = differs(project.run(&["diff", "--from", "old.yaml", "-f", "new", "--show-secrets"]));
    assert_contains(&shown, "-  password: old-password\n+  password: new-password\n");
}

#[test]
fn a_resource_saved_on_windows_does_not_differ_from_itself() {
    let saved = format!("\u{feff}---\n{}---\n", resource("{password: old-password}")).replace('\n', "\r\n");
    assert_eq!(project().run_with_input(&["diff", "--from", "old.yaml", "-f", "-"], saved).success(), "");
}

#[test]
fn two_charts_differ_with_or_without_a_resource_and_a_watch() {
    let project = project();
    let json = differs(project.run(&["diff", "--to-chart", "v2", "-f", "old.yaml", "-o", "json"]));
    let objects = serde_json::from_str::<serde_json::Value>(&json).unwrap()["objects"].take();
    assert_eq!((&objects[0]["action"], &objects[0]["kind"]), (&"add".into(), &"ServiceAccount".into()));
    assert_eq!(objects[1]["fields"], serde_json::json!(["/data/colour"]));

    std::fs::remove_file(project.path("watches.yaml")).unwrap();
    let text = differs(project.run(&["diff", "--from-chart", "v2", "--to-chart", "v1"]));
    assert_contains(&text, "-  colour: blue\n+  colour: red\n");
    assert_contains(&text, "Remove ServiceAccount new\n");
    let text = differs(project.run(&["diff", "--from-chart", "v1", "--to-chart", "v2", "-f", "new/demo.yaml"]));
    assert_contains(&text, "1 to add, 0 to change, 0 to remove");
}

#[test]
fn a_hook_that_only_helm_test_runs_is_left_out() {
    let project = project();
    for (name, events) in [("tested", "test"), ("old", "test-success"), ("both", "test,post-install")] {
        let metadata = format!("{{name: {name}, annotations: {{helm.sh/hook: '{events}'}}}}");
        project
            .write(&format!("v2/templates/{name}.yaml"), format!("apiVersion: v1\nkind: Pod\nmetadata: {metadata}\n"));
    }
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: t, annotations: {helm.sh/hook: test}}, stringData: {a: blue}}";
    project.write("v2/templates/secret.yaml", secret);
    let text = differs(project.run(&["diff", "--to-chart", "v2", "-f", "old.yaml"]));
    assert_contains(&text, "+  colour: REDACTED-");
    assert_eq!(text.lines().filter(|line| line.starts_with("Add Pod")).collect::<Vec<_>>(), ["Add Pod both"]);
}

#[test]
fn a_misspelt_key_of_a_resource_is_warned_of() {
    let project = project();
    project.write("typo.yaml", resource("{colour: green}\nstatus: {}").replace("spec:", "spce:"));
    let warning = "Warning: typo.yaml: App demo has the unknown key \"spce\"; values belong under \"spec\"\n";
    assert_eq!(project.run(&["template", "--cr", "typo.yaml"]).stderr, warning);
    assert_eq!(project.run(&["diff", "--from", "old.yaml", "-f", "typo.yaml"]).stderr, warning);
}

#[test]
fn the_flags_of_kubectl_may_come_before_the_command() {
    let project = project();
    for flags in [&["-n", "shop"][..], &["-nshop"], &["--context", "status", "--namespace=shop"]] {
        project.write("v1/templates/all.yaml", "place: {{ .Release.Namespace }}\n");
        assert_contains(&project.run(&[flags, &["template", "--cr", "old.yaml"]].concat()).success(), "place: shop\n");
    }
    assert_contains(&project.run(&["--kubeconfig", "absent", "status", "app/demo"]).failure(), "kubeconfig");
    assert_eq!(project.run(&["-n"]).status, Some(2));
}

#[test]
fn two_resources_of_a_role_differ() {
    let [watches, sample, role] = ["watches.yaml", "config/sample.yaml", "roles/welcome"]
        .map(|path| repository("examples/welcome").join(path).display().to_string());
    let more = std::fs::read_to_string(&sample).unwrap().replace("instances: 2", "instances: 3");
    for source in [&["--watches-file", &watches][..], &["--from-chart", &role, "--to-chart", &role]] {
        let run = Scratch::new().run_with_input(&[&["diff", "--from", &sample, "-f", "-"], source].concat(), &more);
        assert_contains(&differs(run), "-  replicas: 2\n+  replicas: 3\n");
    }
}

#[test]
fn an_error_ends_a_diff_with_2() {
    let project = project();
    for (args, cause) in [
        ("diff", "required"),
        ("diff demo", "expected KIND/NAME"),
        ("diff app/demo -f old.yaml", "cannot be used with"),
        ("diff --from absent.yaml -f old.yaml", "cannot read absent.yaml"),
        ("diff --from-chart v1", "needs --to-chart"),
        ("diff --from-chart v1 --to-chart v3", "v3"),
        ("diff app/demo --kubeconfig absent", "kubeconfig"),
    ] {
        let run = project.run(&args.split(' ').collect::<Vec<_>>());
        assert_eq!((run.status, run.stdout.as_str()), (Some(2), ""), "{args}");
        assert_contains(&run.stderr, cause);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = project();
    for args in [&["diff", "--from", "old.yaml", "-f", "new"][..], &["completion", "bash"]] {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(Run::of(project.command(BINARY, args).stdout(writer)).stderr, "");
    }
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let scratch = Scratch::new();
    for command in ["diff", "status", "history", "rollback", "pause", "resume", "completion"] {
        let help = scratch.run(&[command, "--help"]).success();
        assert_contains(help.split_once("Examples:").unwrap().1, &format!("helm-operator {command} "));
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_contains(&scratch.run(&["completion", shell]).success(), "show-secrets");
    }
}
