//! `bundle validate`, on a sound bundle with one fault at a time.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::harness::{Scratch, assert_contains, repository};

const CSV: &str = "bundle/manifests/csv.yaml";
const CRD: &str = "bundle/manifests/crd.yaml";
const ANNOTATIONS: &str = "bundle/metadata/annotations.yaml";
const EXTRA: &str = "bundle/manifests/extra.yaml";
const VALIDATE: &[&str] = &["bundle", "validate", "bundle"];

fn sound() -> Scratch {
    let scratch = Scratch::new();
    for file in [CSV, CRD, ANNOTATIONS] {
        scratch.write(file, fs::read(repository("tests/cli/validate").join(file)).unwrap());
    }
    scratch
}

#[track_caller]
fn changed(file: &str, from: &str, to: &str) -> Scratch {
    let scratch = sound();
    assert_contains(&scratch.read(file), from);
    scratch.write(file, scratch.read(file).replacen(from, to, 1));
    scratch
}

fn with(file: &str, content: &str) -> Scratch {
    let scratch = sound();
    scratch.write(file, content);
    scratch
}

/// Asserts a finding that starts with `expected`, and the exit status that goes with its severity.
#[track_caller]
fn finds(scratch: &Scratch, expected: &str) {
    let run = scratch.run(VALIDATE);
    assert_contains(&run.stdout, &format!(": {expected}"));
    assert_eq!(run.status, Some(i32::from(expected.starts_with("error"))), "{}", run.stdout);
}

#[test]
fn a_sound_bundle_has_no_findings_however_it_was_saved() {
    let scratch = sound();
    assert_eq!(scratch.run(VALIDATE).success(), "bundle is valid\n");
    for file in [CSV, CRD, ANNOTATIONS] {
        scratch.write(file, format!("\u{feff}---\n{}---\n# end\n", scratch.read(file)).replace('\n', "\r\n"));
    }
    scratch.write("bundle/manifests/.DS_Store", [0, 255]);
    let strict = [VALIDATE, &["--select-optional", "suite=operatorframework"]].concat();
    assert_eq!(scratch.run(&strict).success(), "bundle is valid\n");
}

#[test]
fn a_webhook_without_its_deployment_is_reported_with_line_and_cause() {
    let scratch = changed(CSV, "deploymentName: cache-manager", "deploymentName: manager");
    scratch.write(CSV, scratch.read(CSV).replace("webhook-cert", "scratch"));
    let message = "spec.webhookdefinitions[0].deploymentName: \"manager\" matches no deployment, so OLM mounts no \
                   certificate and retries the install for ever; the deployments are: cache-manager";
    let run = scratch.run(VALIDATE);
    assert_eq!(run.stdout, format!("{CSV}:53: error: {message}\nbundle is not valid: 1 error\n"));
    assert_eq!(run.status, Some(1));

    let report: Value = serde_json::from_str(&scratch.run(&[VALIDATE, &["-o", "json"]].concat()).stdout).unwrap();
    let finding = json!({"severity": "error", "file": CSV, "line": 53, "message": message});
    assert_eq!(report, json!({"passed": false, "findings": [finding]}));
}

/// Each line of the table is `FILE | TEXT | REPLACEMENT | FINDING`.
#[test]
fn each_fault_is_found() {
    for line in include_str!("faults.txt").lines() {
        let [file, from, to, expected] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let file = [CSV, CRD, ANNOTATIONS].into_iter().find(|path| path.ends_with(&format!("{file}.yaml"))).unwrap();
        finds(&changed(file, from, to), expected);
    }
}

#[test]
fn olm_limits_the_other_objects() {
    let rule = "rules: [{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], \
                resourceNames: [anyuid], verbs: [patch]}]";
    for (api_version, kind, rest, expected) in [
        ("batch/v1", "Job", "", "error: kind: OLM does not accept a Job"),
        ("apps/v1", "Deployment", "", "error: kind: OLM does not accept a Deployment in a bundle; list it"),
        ("serving.knative.dev/v1", "Service", "", "error: apiVersion: OLM accepts a Service only"),
        ("v2", "ConfigMap", "", "error: apiVersion: \"v2\" is not served; a ConfigMap has the version v1"),
        ("networking.k8s.io/v1", "NetworkPolicy", "", "warning: kind: releases of OLM"),
        ("v1", "ServiceAccount", "", "error: metadata.name: cache is the account of a deployment"),
        ("policy/v1", "PodDisruptionBudget", "spec: {maxUnavailable: 0}", "error: spec.maxUnavailable"),
        ("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 100%}", "error: spec.minAvailable"),
        ("scheduling.k8s.io/v1", "PriorityClass", "globalDefault: true", "error: globalDefault"),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", rule, "error: rules[0]: a bundle must not allow"),
        ("v1", "ConfigMap", "---\nkind: Secret", "error: it holds 2 documents"),
        ("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "", "error: a bundle has one"),
    ] {
        finds(
            &with(EXTRA, &format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: cache}}\n{rest}")),
            expected,
        );
    }
    finds(&with(EXTRA, &sound().read(CRD)), "error: metadata.name: another file has the CustomResourceDefinition");
}

#[test]
fn a_name_follows_the_rule_of_its_kind() {
    let long = "a".repeat(70);
    for (api_version, kind, good, bad) in [
        ("v1", "ConfigMap", long.as_str(), "Bad_Name"),
        ("v1", "Service", "web-1", "web.1"),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", "cache:Read_All", "cache/read"),
    ] {
        let named = |name: &str| {
            with(EXTRA, &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).to_string())
        };
        named(good).run(VALIDATE).success();
        finds(&named(bad), &format!("error: metadata.name: {bad:?} is not"));
    }
}

#[test]
fn a_request_may_equal_its_limit_in_any_notation() {
    let resources = "{cpu: 700m, memory: 0.5Gi}, limits: {cpu: 0.7, memory: 512Mi, ephemeral-storage: 1E}";
    changed(CSV, "{cpu: 10m, memory: 64Mi}", resources).run(VALIDATE).success();
}

#[test]
fn a_removed_api_passes_only_for_an_older_kubernetes() {
    let scratch = with(EXTRA, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}");
    finds(&scratch, "error: apiVersion: PodDisruptionBudget of policy/v1beta1 was removed in Kubernetes 1.25");
    let on = |version| scratch.run(&[VALIDATE, &["--kube-version", version]].concat());
    assert_contains(&on("1.24").success(), "bundle is valid: 1 warning\n");
    on("v1.25.3").failure();
}

#[test]
fn operator_hub_rules_are_errors_on_request() {
    let scratch = changed(CSV, "Basic Install", "Basic");
    finds(&scratch, "warning: metadata.annotations.capabilities: OperatorHub wants one of Basic Install");
    scratch.run(&[VALIDATE, &["--select-optional", "suite=operatorframework"]].concat()).failure();
}

#[test]
fn missing_and_unreadable_parts_are_named() {
    for (file, expected) in [
        (CSV, "error: there is no ClusterServiceVersion"),
        (CRD, "error: spec.customresourcedefinitions.owned[0].name: the owned CRD \"caches.example.com\" is missing"),
        (ANNOTATIONS, "error: the bundle's `annotations` are missing"),
    ] {
        let scratch = sound();
        fs::remove_file(scratch.path(file)).unwrap();
        finds(&scratch, expected);
    }
    finds(&with(EXTRA, ""), "error: it holds no object");
    finds(&with(EXTRA, "a: 1\nb: [\n"), "error: ");
    finds(&with("bundle/manifests/more/a.yaml", ""), "error: it is not a file");
    finds(&Scratch::with(&[("bundle/README", "")]), "error: this folder is missing");
    assert_contains(&Scratch::new().run(VALIDATE).failure(), "bundle: No such file");

    let dependencies = "dependencies:\n- {type: olm.package, value: {packageName: a, version: '^1'}}\n- {type: gvk}";
    let scratch = with("bundle/metadata/dependencies.yaml", dependencies);
    finds(&scratch, "error: dependencies[0].value.version");
    finds(&scratch, "error: dependencies[1].type");
}

#[test]
fn the_size_that_counts_is_the_gzipped_one_in_base64() {
    let config_map = |bytes: &[u8]| {
        let content = BASE64_STANDARD.encode(bytes);
        with(EXTRA, &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {content}}}}}"))
    };
    let mut bytes = vec![0; 1 << 20];
    config_map(&bytes).run(VALIDATE).success();
    // Gzipped, these take about 800 KiB. It is base64 that makes them too many.
    StdRng::seed_from_u64(1).fill_bytes(&mut bytes[..800 << 10]);
    finds(&config_map(&bytes), "error: the files take");
}
