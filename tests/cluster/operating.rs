//! Probes, metrics, logs, HTTPS and SIGTERM.

use rustix::process::Signal;

use crate::harness::*;

const SLOW_HOOK: &str = r#"apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: migrate}
"#;

/// Writes a new `tls.crt` and `tls.key` for 127.0.0.1, and returns the certificate.
fn write_certificate(t: &Test, folder: &str) -> String {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    t.write(format!("{folder}/tls.key"), made.signing_key.serialize_pem());
    t.write(format!("{folder}/tls.crt"), made.cert.pem());
    made.cert.pem()
}

#[test]
fn it_is_alive_at_once_and_ready_when_it_can_see_its_resources() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    proxy.on(&["/"], Fault::Refuse(503));
    let operator = t.operator().through(&proxy).spawn();
    assert_eq!(operator.probe("/healthz"), (200, "ok".into()));
    let (code, why) = operator.probe("/readyz");
    assert!(code == 503 && !why.is_empty(), "{code} {why}");
    proxy.heal();
    operator.wait_ready();
}

#[test]
fn metrics_follow_a_release() {
    let t = Test::with_greeting();
    let operator = t.operator().start();
    let controller = format!(r#"controller="{}-controller""#, t.kind.name.to_lowercase());
    let metric = |name: &str, label: &str| operator.metric(name, &[&controller, label]);
    let demo = t.resource("demo", json!({}));
    let created = demo.wait_deployed(1)["metadata"]["creationTimestamp"].as_str().unwrap().parse::<jiff::Timestamp>();
    t.object("ConfigMap", "demo").delete();
    eventually_eq(|| metric("helm_operator_drift_total", r#"kind="ConfigMap",result="repaired""#), 1.0);
    operator.settle();

    assert_eq!(
        operator.metric("resource_created_at_seconds", &[r#"name="demo""#]),
        created.unwrap().as_second() as f64
    );
    assert_eq!(operator.metric("helm_operator_build_info", &[]), 1.0);
    assert!(operator.metric("process_resident_memory_bytes", &[]) > 1e6);
    assert_eq!(metric("helm_operator_release_actions_total", r#"action="install""#), 1.0);
    assert_eq!(metric("controller_runtime_max_concurrent_reconciles", ""), 8.0);
    assert_eq!(metric("controller_runtime_reconcile_errors_total", ""), 0.0);
    for counted in [
        "controller_runtime_reconcile_total",
        "controller_runtime_reconcile_time_seconds_count",
        "workqueue_adds_total",
        "workqueue_queue_duration_seconds_count",
        "workqueue_work_duration_seconds_count",
        "helm_operator_render_duration_seconds_count",
    ] {
        assert!(metric(counted, "") >= 1.0, "{counted}");
    }

    demo.delete();
    eventually_eq(|| operator.metric("resource_created_at_seconds", &[]), 0.0);
    eventually_eq(|| metric("helm_operator_release_actions_total", r#"action="uninstall""#), 1.0);
}

#[test]
fn failures_are_counted() {
    let t = Test::new();
    t.chart(&[("templates/broken.yaml", r#"{{ fail "no good" }}"#)]);
    let operator = t.operator().start();
    t.resource("demo", json!({}));
    for name in ["controller_runtime_reconcile_errors_total", "workqueue_retries_total"] {
        eventually(name, || operator.metric(name, &[]) >= 1.0);
    }
    operator.wait_log(&[r#""level":"error""#, "no good", "demo", r#""stacktrace":"#]);
}

#[test]
fn guarded_metrics_need_a_token_that_may_get_them() {
    let t = Test::with_greeting();
    let operator = t.operator().args(&["--metrics-secure", "--metrics-require-rbac"]).start();
    let url = format!("https://{}/metrics", operator.address("metrics"));
    // The certificate is self-signed, and scaffolded ServiceMonitors skip its check too.
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    let scrape = |token: &str| send(client.get(&url).bearer_auth(token)).unwrap();
    let prometheus = t.account("prometheus");
    assert_eq!(send(client.get(&url)).unwrap().0, 401);
    assert_eq!(scrape("not-a-token").0, 401);
    assert_eq!(scrape(&prometheus.token).0, 403);

    prometheus.allow(&[json!({"nonResourceURLs": ["/metrics"], "verbs": ["get"]})]);
    assert!(scrape(&prometheus.token).1.contains("helm_operator_build_info"));
    assert!(send(client.get(url.replace("https", "http"))).is_err());
    assert!(!operator.logs().contains(&prometheus.token));
}

#[test]
fn guarded_metrics_stay_shut_when_the_operator_may_not_review_tokens() {
    let t = Test::with_greeting();
    let certificate = write_certificate(&t, "k8s-metrics-server/serving-certs");
    let account = t.account("manager");
    let operator = t.operator().account(&account).args(&["--metrics-secure", "--metrics-require-rbac"]).spawn();
    let request =
        http_client(&certificate).build().unwrap().get(format!("https://{}/metrics", operator.address("metrics")));
    assert_eq!(send(request.bearer_auth(&account.token)).unwrap().0, 500);
    operator.wait_log(&["tokenreviews", "forbidden"]);
}

#[test]
fn http2_is_offered_only_on_request() {
    let t = Test::with_greeting();
    let certificate = write_certificate(&t, "k8s-metrics-server/serving-certs");
    for (flag, expected) in [("--enable-http2=false", "http/1.1"), ("--enable-http2", "h2")] {
        let operator = t.operator().args(&["--metrics-secure", flag]).start();
        assert_eq!(negotiated_protocol(&operator.address("metrics"), &certificate), expected);
    }
}

fn negotiated_protocol(address: &str, certificate: &str) -> String {
    use rustls::pki_types::{CertificateDer, pem::PemObject};
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let mut config =
        builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let mut connection = rustls::ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    connection.complete_io(&mut std::net::TcpStream::connect(address).unwrap()).unwrap();
    String::from_utf8_lossy(connection.alpn_protocol().unwrap()).into_owned()
}

#[test]
fn the_webhook_takes_up_a_rotated_certificate_and_outlives_a_broken_one() {
    let t = Test::with_greeting();
    let folder = "k8s-webhook-server/serving-certs";
    let first = write_certificate(&t, folder);
    let operator = t.operator().args(&["--enable-webhook"]).start();
    let url = format!("https://{}/healthz", operator.address("webhook"));
    let serves = |certificate: &str| send(http_client(certificate).build().unwrap().get(&url)).is_ok();
    assert!(serves(&first));

    let second = write_certificate(&t, folder);
    assert!(serves(&second) && !serves(&first));
    t.write(format!("{folder}/tls.crt"), &first);
    assert!(serves(&second), "a certificate that does not match the key was taken");
    operator.wait_log(&["Keeping the last good certificate"]);
}

#[test]
fn a_webhook_without_a_certificate_says_where_it_looked() {
    let t = Test::with_greeting();
    let operator = t.operator().args(&["--enable-webhook"]).spawn();
    assert_eq!(operator.wait_exit(), Some(1));
    operator
        .wait_log(&["k8s-webhook-server/serving-certs/tls.crt", "/apiserver.local.config/certificates/apiserver.crt"]);
}

#[test]
fn every_log_line_is_json_and_holds_no_secret_at_any_level() {
    let t = Test::new();
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ .Values.password }} }}";
    t.chart(&[("templates/secret.yaml", secret)]);
    let operator = t.operator().args(&["--zap-log-level=99"]).env("RUST_LOG", "trace").start();
    let demo = t.resource("demo", json!({"password": "hunter2hunter2"}));
    demo.wait_deployed(1);
    t.object("Secret", "login").patch(json!({"stringData": {"password": "edited"}}));
    t.object("Secret", "login").wait_for("/data/password", "aHVudGVyMmh1bnRlcjI=");
    operator.stop();

    let logs = operator.logs();
    assert!(
        !logs.contains("hunter2") && !logs.contains("aHVudGVyMmh1bnRlcjI") && !logs.contains(&operator.account.token)
    );
    let lines: Vec<Value> = logs.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| ["level", "ts", "logger", "msg"].iter().all(|key| line[key].is_string())));
    assert!(lines.iter().any(|line| line["name"] == "demo" && line["namespace"] == t.namespace));
}

#[test]
fn the_zap_flags_shape_the_log() {
    let t = Test::with_greeting();
    let console = t.operator().args(&["--zap-devel", "--zap-time-encoding=epoch"]).start();
    let line = console.wait_log(&["\tINFO\t", "Starting"]);
    assert!(line.split('\t').next().unwrap().parse::<f64>().is_ok(), "{line}");
    console.stop();

    let quiet = t.operator().args(&["--zap-log-level=error"]).spawn();
    t.resource("demo", json!({})).wait_deployed(1);
    quiet.stop();
    assert_eq!(quiet.logs(), "");
}

#[test]
fn sigterm_lets_an_install_finish() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let operator = t.operator().through(&proxy).start();
    proxy.on(&["POST", "/configmaps"], Fault::Hold);
    let demo = t.resource("demo", json!({}));
    proxy.wait_fired();
    operator.signal(Signal::TERM);
    operator.wait_log(&["Stopping"]);
    let late = t.resource("late", json!({}));
    proxy.heal();
    assert_eq!(operator.wait_exit(), Some(0));
    assert_eq!(demo.history(), ["1 deployed"]);
    assert_eq!(demo.condition("Deployed")["status"], "True");
    assert!(late.history().is_empty());
}

#[test]
fn sigterm_does_not_wait_for_a_hook_and_the_next_start_goes_on() {
    let t = Test::new();
    t.chart(&[("templates/greeting.yaml", GREETING), ("templates/hook.yaml", SLOW_HOOK)]);
    let mut operator = t.operator().start();
    let (demo, job) = (t.resource("demo", json!({})), t.object("Job", "migrate"));
    job.wait();
    operator.stop();
    assert!(!t.object("ConfigMap", "demo").exists());

    operator.restart();
    // The hook may be waited for or run anew.
    eventually("the release is deployed", || {
        if job.find().is_some_and(|job| job["status"]["succeeded"].is_null()) {
            job.succeed();
        }
        demo.condition("Deployed")["status"] == "True"
    });
    assert!(t.object("ConfigMap", "demo").exists());
}

#[test]
fn a_second_signal_ends_it_at_once() {
    let t = Test::with_greeting();
    let proxy = t.proxy();
    let operator = t.operator().through(&proxy).start();
    proxy.on(&["POST", "/configmaps"], Fault::Hold);
    t.resource("demo", json!({}));
    proxy.wait_fired();
    operator.signal(Signal::TERM);
    operator.wait_log(&["Stopping"]);
    operator.signal(Signal::INT);
    assert_eq!(operator.wait_exit(), Some(1));
    operator.wait_log(&["second signal"]);
}
