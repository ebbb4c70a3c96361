use base64::prelude::{BASE64_STANDARD, Engine};
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::json;

use super::*;
use crate::harness::assert_contains;

/// The rules of an account in `permissions` or `clusterPermissions`.
fn rules_of<'a>(csv: &'a Value, section: &str, account: &str) -> &'a Value {
    let mut entries = items(&csv["spec"]["install"]["spec"][section]);
    entries.find(|entry| entry["serviceAccountName"] == account).map_or(&Value::Null, |entry| &entry["rules"])
}

fn manager(csv: &Value) -> &Value {
    &csv["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"]["containers"][0]
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    items(list).map(|item| &item[key]).collect()
}

const OPERATOR: &str = "shop-operator-controller-manager";

#[test]
fn a_bundle_describes_the_chart() {
    let project = shop();
    project.line(&format!("{BUNDLE} --channels stable,fast --replaces 0.9.0 --skip-range <0.9.0")).success();
    let csv = project.yaml(CSV);
    let (spec, annotations) = (&csv["spec"], &csv["metadata"]["annotations"]);
    assert_eq!([&csv["metadata"]["name"], &spec["replaces"]], ["shop-operator.v1.0.0", "shop-operator.v0.9.0"]);
    assert_eq!([&annotations["olm.skipRange"], &spec["minKubeVersion"]], ["<0.9.0", "1.23.0"]);
    assert_eq!(spec["maintainers"], json!([{"name": "Shop maintainers", "email": "shop@example.com"}]));
    assert_eq!(column(&spec["links"], "url"), ["https://shop.example.com"]);
    let examples: Value = serde_json::from_str(annotations["alm-examples"].as_str().unwrap()).unwrap();
    assert_eq!(column(&examples, "kind"), ["Shop"]);
    let images =
        ["example.com/shop-operator:v1.0.0", "registry.example.com/shop/cache:7", "registry.example.com/shop/web:2.0"];
    assert_eq!(column(&spec["relatedImages"], "image"), images);
    assert_eq!(column(&spec["installModes"], "supported"), [true; 4]);
    assert_eq!(
        manager(&csv)["env"][0]["valueFrom"]["fieldRef"]["fieldPath"],
        "metadata.annotations['olm.targetNamespaces']"
    );
    assert_eq!(spec["webhookdefinitions"], Value::Null);
    assert_contains(
        &project.read("bundle.Dockerfile"),
        "LABEL operators.operatorframework.io.bundle.channels.v1=stable,fast\n",
    );

    project.line("generate bundle --version 1.1.0").success();
    assert_eq!(project.yaml(CSV)["spec"]["replaces"], Value::Null);
}

#[test]
fn olm_owns_the_crds_of_the_chart() {
    let project = shop();
    project.line(BUNDLE).success();
    let csv = project.yaml(CSV);
    let owned = column(&csv["spec"]["customresourcedefinitions"]["owned"], "name");
    assert_eq!(owned, ["shops.apps.example.com", "orderbook.retail.example.com"]);
    assert_eq!(
        project.yaml("bundle/manifests/retail.example.com_orderbook.yaml"),
        project.yaml("helm-charts/shop/crds/order.yaml")
    );
    assert_eq!(column(rules_of(&csv, "clusterPermissions", OPERATOR), "resources"), [&json!(["priorityclasses"])]);
}

#[test]
fn a_crd_that_serves_nothing_stays_with_the_operator() {
    let project = shop();
    project.edit("helm-charts/shop/crds/order.yaml", "served: true", "served: false");
    project.line(BUNDLE).success();
    project.line("bundle validate ./bundle").success();
    let csv = project.yaml(CSV);
    let rules = rules_of(&csv, "clusterPermissions", OPERATOR);
    assert_eq!(verbs(rules, "customresourcedefinitions.apiextensions.k8s.io"), "create");
}

#[test]
fn an_old_crd_in_a_group_of_kubernetes_becomes_valid() {
    let crd = "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: zones.dns.k8s.io}\n\
               spec: {group: dns.k8s.io, version: v1, names: {kind: Zone, plural: zones}}\n";
    let (project, _) = project_of(&[("crds/zone.yaml", crd)]);
    assert_contains(&project.line(BUNDLE).stderr, "zones.dns.k8s.io is v1beta1");
    project.line("bundle validate ./bundle").success();
}

#[test]
fn a_crd_too_large_for_olm_loses_only_its_descriptions() {
    let mut noise = vec![0; 900 << 10];
    StdRng::seed_from_u64(1).fill_bytes(&mut noise);
    let schema = |field| json!({"type": "object", "description": "Kept", "properties": {"description": field}});
    let project = shop();
    let mut crd = project.yaml("helm-charts/shop/crds/order.yaml");
    let at = "/spec/versions/0/schema/openAPIV3Schema";
    *crd.pointer_mut(at).unwrap() = schema(json!({"type": "string", "description": BASE64_STANDARD.encode(noise)}));
    project.write("helm-charts/shop/crds/order.yaml", crd.to_string());
    assert_contains(&project.line(BUNDLE).stderr, "describes no fields of orderbook.retail.example.com\n");
    project.line("bundle validate ./bundle").success();
    let bundled = project.yaml("bundle/manifests/retail.example.com_orderbook.yaml");
    assert_eq!(bundled.pointer(at), Some(&schema(json!({"type": "string"}))));
}

#[test]
fn an_extra_account_and_its_rules_go_to_olm() {
    let project = shop();
    project.line(&format!("{BUNDLE} --extra-service-accounts shop")).success();
    let csv = project.yaml(CSV);
    let (handed, kept) = (rules_of(&csv, "permissions", "shop"), rules_of(&csv, "permissions", OPERATOR));
    assert_eq!(
        [verbs(handed, "pods/log"), verbs(handed, "securitycontextconstraints.security.openshift.io")],
        ["get", "use"]
    );
    for resource in ["pods/log", "serviceaccounts", "roles.rbac.authorization.k8s.io"] {
        assert_eq!(verbs(kept, resource), "", "{resource}");
    }
    assert_eq!(manager(&csv)["args"][2], "--external-service-accounts=shop");
    assert_eq!(column(&csv["spec"]["installModes"], "supported"), [true, false, false, false]);

    project.line("generate bundle --extra-service-accounts=").success();
    assert_eq!(rules_of(&project.yaml(CSV), "permissions", "shop"), &Value::Null);
}

#[test]
fn the_example_is_named_so_that_the_chart_uses_the_account_of_olm() {
    let account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: {{ .Release.Name }}-app-worker}\n";
    let optional = "{{ if .Values.rbac.create }}\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n\
                    metadata: {name: a}\nrules: [{apiGroups: [''], resources: [pods], verbs: [get]}]\n---\n\
                    apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: a}\n\
                    roleRef: {kind: Role, name: a}\n\
                    subjects: [{kind: ServiceAccount, name: {{ .Release.Name }}-app-worker}]\n{{ end }}";
    let values = ("values.yaml", "rbac: {create: false}");
    let (project, _) = project_of(&[("templates/account.yaml", account), ("templates/rbac.yaml", optional), values]);
    let run = project.line(&format!("{BUNDLE} --extra-service-accounts main-app-worker"));
    assert_contains(&run.stderr, "serves only a resource named \"main\"");
    let csv = project.yaml(CSV);
    let examples = parse(csv["metadata"]["annotations"]["alm-examples"].as_str().unwrap()).remove(0);
    assert_eq!(examples[0]["metadata"]["name"], "main");
    assert_eq!(verbs(rules_of(&csv, "permissions", "main-app-worker"), "pods"), "get");
}

#[test]
fn a_bundle_of_operator_sdk_keeps_its_version_and_what_it_replaces() {
    let project = shop();
    let spec = json!({"version": "2.1.0", "replaces": "shop-operator.v2.0.0"});
    let metadata = json!({"annotations": {"olm.skipRange": "<2.1.0"}});
    let present = json!({"kind": "ClusterServiceVersion", "metadata": metadata, "spec": spec});
    project.write(CSV, present.to_string());
    project.line("generate bundle").success();
    let csv = project.yaml(CSV);
    assert_eq!([&csv["spec"]["version"], &csv["spec"]["replaces"]], ["2.1.0", "shop-operator.v2.0.0"]);
    assert_eq!(csv["metadata"]["annotations"]["olm.skipRange"], "<2.1.0");
}

#[test]
fn a_fixed_user_is_warned_of_until_an_scc_is_granted() {
    let project = shop();
    let warnings = project.line(BUNDLE).stderr;
    assert_contains(
        &warnings,
        "restricted-v2 SCC would refuse the pods of Deployment shop-sample: runAsUser is fixed at 1001",
    );
    assert_contains(
        &warnings,
        "Pod Security level would refuse the pods of Deployment shop-sample: allowPrivilegeEscalation",
    );
    assert!(!project.line("generate bundle --scc shop=anyuid --psp shop=loose").stderr.contains("restricted-v2"));
    let csv = project.yaml(CSV);
    assert_eq!(
        column(rules_of(&csv, "clusterPermissions", "shop"), "resourceNames"),
        [&json!(["loose"]), &json!(["anyuid"])]
    );
    assert_eq!(manager(&csv)["args"][2], "--external-service-accounts=shop");
}

#[test]
fn the_webhook_names_the_deployment_however_it_is_turned_on() {
    let (by_flag, by_config) = (shop(), shop());
    by_flag.line(&format!("{BUNDLE} --enable-webhook")).success();
    by_config.edit("config/manager/manager.yaml", "        env:", "        - --enable-webhook\n        env:");
    by_config.line(BUNDLE).success();
    let spec = &by_flag.yaml(CSV)["spec"];
    assert_eq!(*spec, by_config.yaml(CSV)["spec"]);
    let webhook = &spec["webhookdefinitions"][0];
    assert_eq!(webhook["deploymentName"], spec["install"]["spec"]["deployments"][0]["name"]);
    assert_eq!((&webhook["targetPort"], &webhook["rules"][0]["resources"]), (&json!(9443), &json!(["shops"])));
}

#[test]
fn the_flag_turns_off_a_webhook_that_config_turns_on() {
    let project = shop();
    project.edit("config/manager/manager.yaml", "        env:", "        - --enable-webhook=1\n        env:");
    for (flags, is_on) in [("", true), ("--enable-webhook=false", false), ("", false), ("--enable-webhook", true)] {
        project.line(&format!("{BUNDLE} {flags}")).success();
        let csv = project.yaml(CSV);
        assert_eq!(csv["spec"]["webhookdefinitions"].is_array(), is_on, "{flags}");
        assert_eq!(manager(&csv).to_string().contains("webhook"), is_on, "{flags}");
    }
}

#[test]
fn the_webhooks_of_long_kinds_get_valid_and_distinct_names() {
    let (project, long) = (empty_project(), "Long".repeat(14));
    for kind in ["Short", "PrometheusBlackboxExporter", &format!("{long}One"), &format!("{long}Two")] {
        project.line(&format!("create api --group monitoring --kind {kind}")).success();
    }
    project.line(&format!("{BUNDLE} --enable-webhook")).success();
    project.line("bundle validate ./bundle").success();
    let csv = project.yaml(CSV);
    let names = column(&csv["spec"]["webhookdefinitions"], "generateName");
    assert_eq!((names.len(), names[0]), (4, &json!("validate-v1alpha1.shorts.monitoring.example.com")));
}

#[test]
fn a_second_grant_is_advised_with_the_first_and_does_not_drop_it_unsaid() {
    let pod = |name| {
        let spec = json!({"serviceAccountName": name, "securityContext": {"runAsUser": 1}, "containers": [{}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}).to_string()
    };
    let (project, _) = project_of(&[("templates/web.yaml", &pod("web")), ("templates/job.yaml", &pod("job"))]);
    let warnings = |grants: &str| project.line(&format!("{BUNDLE} --scc={grants}")).stderr;
    assert_contains(&warnings("web=anyuid"), "`generate bundle --scc web=anyuid,job=NAME`");
    assert_contains(&warnings("job=anyuid"), "web=anyuid is dropped; `--scc web=anyuid,job=anyuid` keeps all");
    assert!(!warnings("web=anyuid,job=nonroot").contains("--scc"));
    assert!(!warnings("").contains("dropped"));
}

#[test]
fn bad_settings_are_refused() {
    let project = shop();
    for (flags, message) in [
        ("--version 1.0", "invalid version"),
        ("--version 0.0.0", "invalid version"),
        ("--version 1.0.0+Build", "no capital"),
        ("--image Example.com/Op", "invalid image"),
        ("--version 1.0.0 --replaces 1.0.0", "older than 1.0.0"),
        ("--skip-range ^1", "invalid skip range"),
        ("--channels a=b", "invalid channel"),
        ("--scc anyuid", "expected SERVICE-ACCOUNT=NAME"),
        ("--extra-service-accounts shoq", "the samples make {\"shop\"}"),
    ] {
        project.refuses(|it| it.line(&format!("generate bundle {flags}")), message);
    }
    project.refuses(|it| it.line("generate catalog"), "run `generate bundle` first");
    empty_project().refuses(|it| it.line(BUNDLE), "no kind yet");
}

#[test]
fn the_catalog_keeps_earlier_bundles_under_one_head() {
    let project = shop();
    for command in [BUNDLE, "generate bundle --version 1.10.0", "generate bundle --version 1.2.0"] {
        project.line(command).success();
        project.line("generate catalog --namespace tools").success();
    }
    let blobs = Value::from(parse(&project.read("catalog/shop-operator/catalog.yaml")));
    assert_eq!(column(&blobs, "schema"), ["olm.package", "olm.channel", "olm.bundle", "olm.bundle", "olm.bundle"]);
    let entries = json!([
        {"name": "shop-operator.v1.0.0"},
        {"name": "shop-operator.v1.2.0"},
        {"name": "shop-operator.v1.10.0", "replaces": "shop-operator.v1.0.0", "skips": ["shop-operator.v1.2.0"]},
    ]);
    assert_eq!(blobs[1]["entries"], entries);
    assert_eq!(blobs[4]["image"], "example.com/shop-operator-bundle:v1.2.0");
    let objects = Value::from(parse(&project.read("dist/olm.yaml")));
    assert_eq!(column(&objects, "kind"), ["Namespace", "CatalogSource", "OperatorGroup", "Subscription"]);
    let subscription =
        json!({"name": "shop-operator", "channel": "stable", "source": "shop-operator", "sourceNamespace": "tools"});
    assert_eq!(objects[3]["spec"], subscription);
}

/// Adds a bundle to the catalog, and returns the warnings of that and the catalog's blobs.
fn release(project: &Scratch, flags: &str) -> (String, Vec<Value>) {
    project.line(&format!("generate bundle --version {flags}")).success();
    let run = project.line("generate catalog");
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    (run.stderr, parse(&project.read("catalog/shop-operator/catalog.yaml")))
}

#[test]
fn no_bundle_is_stranded_where_the_chain_of_replaces_ends_early() {
    let project = shop();
    let name = |minor: u8| format!("shop-operator.v1.{minor}.0");
    assert_eq!(release(&project, "1.0.0 --replaces 0.9.0").0, "");
    release(&project, "1.1.0");
    let (warnings, blobs) = release(&project, "1.3.0 --replaces 1.2.0");
    assert_contains(&warnings, "replaces shop-operator.v1.2.0, which the channel stable lacks");
    assert_eq!(blobs[1]["entries"][2], json!({"name": name(3), "replaces": name(2), "skips": [name(1), name(0)]}));

    // `opm` does not go on from 1.1.0, since 1.3.0 skips it.
    let (warnings, blobs) = release(&project, "1.4.0 --replaces 1.1.0");
    assert_eq!(blobs[1]["entries"][3], json!({"name": name(4), "replaces": name(1), "skips": [name(3), name(0)]}));
    assert_eq!(warnings, "");
}

#[test]
fn the_default_channel_and_the_subscription_move_only_when_told() {
    let project = shop();
    for (flags, default, is_warned) in [
        ("1.0.0", "stable", false),
        ("2.0.0-rc.1 --channels candidate", "stable", true),
        ("2.0.0-rc.2 --default-channel stable", "stable", false),
        ("2.0.0-rc.3 --default-channel candidate", "candidate", false),
    ] {
        let (warnings, blobs) = release(&project, flags);
        let subscription = parse(&project.read("dist/olm.yaml")).remove(3);
        assert_eq!([&blobs[0]["defaultChannel"], &subscription["spec"]["channel"]], [default; 2], "{flags}");
        assert_eq!(warnings.contains("--default-channel candidate` moves them"), is_warned, "{flags}");
    }
}

#[test]
fn a_bundle_without_an_image_leaves_the_placeholder_to_the_manifests() {
    let project = shop();
    for command in ["generate bundle", "generate bundle --image="] {
        assert_contains(&project.line(command).stderr, "the operator's image is controller:latest");
        let run = project.line("generate manifests --output -");
        assert_contains(&run.stderr, "the operator's image is controller:latest");
        assert_contains(&run.success(), "image: controller:latest\n");
        project.line(BUNDLE).success();
    }
}

#[test]
fn a_bundle_of_operator_sdk_keeps_its_channels_and_other_annotations() {
    let (project, file) = (shop(), "bundle/metadata/annotations.yaml");
    let present = json!({
        "operators.operatorframework.io.bundle.package.v1": "shop-operator",
        "operators.operatorframework.io.bundle.channels.v1": "alpha,beta",
        "operators.operatorframework.io.bundle.channel.default.v1": "beta",
        "operators.operatorframework.io.test.config.v1": "tests/scorecard/",
        "com.redhat.openshift.versions": "v4.12",
    });
    project.write(file, json!({"annotations": present}).to_string());
    project.write("bundle/tests/scorecard/config.yaml", "kind: Configuration\n");
    for command in [BUNDLE, "generate bundle --version 1.1.0"] {
        project.line(command).success();
        let written = project.yaml(file);
        for (key, value) in present.as_object().unwrap() {
            assert_eq!(&written["annotations"][key], value, "{key}");
        }
    }
    project.line("bundle validate ./bundle").success();
    project.line("generate bundle --channels fast").success();
    for line in ["channels.v1=fast\n", "versions=v4.12\n", "COPY bundle/tests/scorecard /tests/scorecard/\n"] {
        assert_contains(&project.read("bundle.Dockerfile"), line);
    }
}

fn operator_group(project: &Scratch, flags: &str) -> Value {
    project.line(&format!("generate catalog {flags}")).success();
    parse(&project.read("dist/olm.yaml")).remove(2)
}

#[test]
fn the_catalog_remembers_its_namespace() {
    let project = shop();
    project.line(BUNDLE).success();
    for (flags, namespace) in [("--namespace prod", "prod"), ("", "prod"), ("--namespace=", "shop-operator-system")] {
        let group = operator_group(&project, flags);
        assert_eq!((&group["metadata"]["namespace"], &group["spec"]), (&json!(namespace), &json!({})), "{flags}");
    }
}

#[test]
fn a_namespace_scoped_operator_is_subscribed_for_its_own_namespace() {
    let project = Scratch::new();
    project.line("init --project-name shop-operator --namespace-scoped --kind Shop").success();
    project.line(BUNDLE).success();
    assert_eq!(operator_group(&project, "--namespace prod")["spec"], json!({"targetNamespaces": ["prod"]}));
}

#[test]
fn a_cluster_scoped_kind_outweighs_a_handed_over_account_with_a_warning() {
    let project = shop();
    let warning = "Gate is cluster-scoped, so the bundle is for AllNamespaces, but OLM creates the accounts [\"shop\"]";
    project.line("create api --kind Gate --namespaced=false").success();
    assert!(!project.line(BUNDLE).stderr.contains("AllNamespaces"));
    assert_contains(&project.line("generate bundle --extra-service-accounts shop").stderr, warning);
    assert_eq!(column(&project.yaml(CSV)["spec"]["installModes"], "supported"), [false, false, false, true]);
}
