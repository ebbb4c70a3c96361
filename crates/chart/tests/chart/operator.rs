use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use chart::{Chart, Cluster, KubeVersion, Offline, Options, Snippet, Values, install_rank, set_string, uninstall_rank};
use serde_json::{Value, json};

use crate::{load, render, request};

#[derive(Default)]
struct Recorder(RefCell<Vec<String>>);

impl Cluster for Recorder {
    fn kube_version(&self) -> Result<KubeVersion, String> {
        self.0.borrow_mut().push("version".into());
        Offline::default().kube_version()
    }

    fn api_versions(&self) -> Result<Vec<String>, String> {
        Err("discovery is down".into())
    }

    fn has_api(&self, name: &str) -> Result<bool, String> {
        self.0.borrow_mut().push(format!("has {name}"));
        Ok(true)
    }

    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>, String> {
        self.0.borrow_mut().push(format!("lookup {api_version} {kind} {namespace} {name}"));
        Ok(Some(json!({"port": 1000000})))
    }
}

/// `guestbook-release.json` is the record that the Go operator wrote for this chart.
#[test]
fn the_release_record_is_the_go_operators() {
    let chart = Chart::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/chart/guestbook")).unwrap();
    let record: Value = include_str!("guestbook-release.json").parse().unwrap();
    assert_eq!(chart.release_json().parse::<Value>().unwrap(), record["chart"]);

    let rendered = render(&chart, record["config"].clone()).unwrap();
    assert_eq!(rendered.manifest(), record["manifest"]);
    assert_eq!(rendered.notes, record["info"]["notes"]);
    let [hook] = rendered.hooks.as_slice() else { panic!("{:?}", rendered.hooks) };
    let fields = json!({"name": hook.name, "kind": hook.kind, "path": hook.path, "manifest": hook.manifest,
        "events": hook.events, "weight": hook.weight});
    fields.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(*value, record["hooks"][0][key]));
}

#[test]
fn the_cluster_is_asked_only_for_what_a_template_reads() {
    let calls = |template: &str| {
        let cluster = Rc::new(Recorder::default());
        let rendered = load(&[("templates/a.yaml", template)]).render(&Default::default(), &request(cluster.clone()));
        (
            rendered.map(|rendered| rendered.documents[0].text.clone()).map_err(|error| error.to_string()),
            cluster.0.take(),
        )
    };
    assert_eq!(calls("a: {{ $_ := deepCopy . }}{{ with .Capabilities }}1{{ end }}"), (Ok("a: 1".into()), vec![]));
    assert_eq!(calls(r#"a: {{ .Capabilities.APIVersions.Has "x/v1" }}"#).1, ["has x/v1"]);
    assert_eq!(calls("a: {{ .Capabilities.KubeVersion.Major }}{{ .Capabilities.KubeVersion.Minor }}").1, ["version"]);
    assert_eq!(
        calls(r#"a: {{ (lookup "v1" "Service" "ns" "db").port }}"#),
        (Ok("a: 1000000".into()), vec!["lookup v1 Service ns db".into()])
    );
    assert!(calls("a: {{ len .Capabilities.APIVersions }}").0.unwrap_err().contains("discovery is down"));
}

#[test]
fn integers_of_a_spec_stay_integers_and_defaults_are_floats() {
    let chart = load(&[("values.yaml", "default: 1000000"), ("templates/a.yaml", "a: {{ .Values }}")]);
    let rendered = render(&chart, json!({"spec": 1000000})).unwrap();
    assert_eq!(rendered.documents[0].text, "a: map[default:1e+06 spec:1000000]");
}

#[test]
fn one_render_leaves_nothing_for_the_next() {
    let template = r#"seen: {{ .Values.m.seen }}{{ $_ := set .Values.m "seen" true }}"#;
    let chart = load(&[("values.yaml", "m: {seen: false}"), ("templates/a.yaml", template)]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(render(&chart, json!({})).unwrap().documents[0].text, "seen: false"));
        }
    });
}

#[test]
fn hooks_carry_their_weight_and_policies() {
    let hook = "kind: Job\nmetadata:\n  annotations: {helm.sh/hook: test-success, helm.sh/hook-weight: '-3', \
                helm.sh/hook-delete-policy: 'Hook-Failed, hook-succeeded', helm.sh/hook-output-log-policy: hook-failed}";
    let hook = render(&load(&[("templates/a.yaml", hook)]), json!({})).unwrap().hooks.remove(0);
    assert_eq!((hook.events, hook.weight), (vec!["test".to_owned()], -3));
    assert_eq!(hook.delete_policies, ["hook-failed", "hook-succeeded"]);
    assert_eq!(hook.output_log_policies, ["hook-failed"]);
}

#[test]
fn crds_come_from_enabled_subcharts() {
    let chart = load(&[
        ("Chart.yaml", "name: app\nversion: 1.0.0\ndependencies: [{name: db, version: '*', condition: withDb}]"),
        ("charts/db/Chart.yaml", "name: db\nversion: 1.0.0"),
        ("charts/db/crds/a.yaml", "kind: CustomResourceDefinition"),
    ]);
    let crds = |values: Value| chart.crds(values.as_object().unwrap()).unwrap();
    assert_eq!(crds(json!({}))[0].path, "app/charts/db/crds/a.yaml");
    assert_eq!(crds(json!({"withDb": false})), []);
}

#[test]
fn the_one_line_form_of_an_error_shows_no_rendered_text() {
    let one_line = |template, values| render(&load(&[("templates/a.yaml", template)]), values).unwrap_err().to_string();
    for secret in ["*hunter2", "hunter2: [", "!!int hunter2", "{{hunter2}}"] {
        let error = one_line("password: {{ .Values.password }}", json!({"password": secret}));
        assert!(
            error.starts_with("app/templates/a.yaml: invalid YAML on line 1") && !error.contains("hunter2"),
            "{error}"
        );
    }
    assert_eq!(
        one_line("{{ define `check` }}\n{{ fail `one\n  two` }}{{ end }}\n{{ include `check` . }}", json!({})),
        "app/templates/a.yaml:2:4: one two (called from app/templates/a.yaml:4:4)"
    );
}

#[test]
fn set_string_changes_only_what_it_names() {
    let mut values = json!({"image": {"tag": 1, "pull": 1.5}}).as_object().unwrap().clone();
    set_string(&mut values, "image.tag=2,list[1]=true").unwrap();
    let expected = json!({"image": {"tag": "2", "pull": 1.5}, "list": [null, "true"]});
    assert_eq!(Value::from(values.clone()), expected);
    set_string(&mut values, "other=1,broken").unwrap_err();
    assert_eq!(Value::from(values), expected);
}

#[test]
fn a_snippet_reads_the_environment_only_when_allowed() {
    let text = r#"{{ .n }}{{ .none }} {{ tpl "{{ env `CARGO_PKG_NAME` }}" . }} {{ env "CARGO_PKG_NAME" | upper }}"#;
    let output = Snippet::parse("s", text, true).unwrap().render(&json!({"n": 1000000}), Rc::new(Offline::default()));
    assert_eq!(output.unwrap(), "1000000 chart CHART");
    assert!(Snippet::parse("s", text, false).unwrap_err().to_string().contains(r#""env" not defined"#));
}

#[test]
fn services_are_deleted_before_their_workloads_and_unknown_kinds_come_last() {
    let ordered = |rank: fn(&str) -> usize| {
        let mut kinds = ["Widget", "Service", "Deployment", "Namespace", "Ingress", "ServiceAccount"];
        kinds.sort_by_key(|kind| rank(kind));
        kinds
    };
    assert_eq!(ordered(install_rank), ["Namespace", "ServiceAccount", "Service", "Deployment", "Ingress", "Widget"]);
    assert_eq!(ordered(uninstall_rank), ["Ingress", "Service", "Deployment", "ServiceAccount", "Namespace", "Widget"]);
}

#[test]
fn an_integer_of_a_spec_compares_with_a_float_only_in_the_operator() {
    let template = "a: {{ gt .Values.count 1.0 }} {{ eq 2.0 .Values.count }} {{ le .Values.count .Values.limit }}";
    let chart = load(&[("values.yaml", "limit: 1.5"), ("templates/a.yaml", template)]);
    let spec = json!({"count": 2});
    assert_eq!(render(&chart, spec.clone()).unwrap().documents[0].text, "a: true true false");

    let values = Values::from_json(spec.as_object().unwrap());
    let as_helm = chart.execute(values, &request(Rc::new(Offline::default())), Options::default());
    assert!(as_helm.err().unwrap().to_string().contains("incompatible types for comparison: int64 and float64"));
}
