//! `create api` and `update chart` with a chart that Helm has published.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use super::registry::{LOGIN, Registry};
use super::{at_home, operator};
use crate::harness::{Scratch, assert_contains};

const VERSIONS: [&str; 4] = ["1.2.0", "1.10.0+build.1", "2.0.0", "3.0.0-rc.1"];

/// A project, with an archive of each version in repo/.
fn project() -> Scratch {
    let scratch = Scratch::with(&[("app/Chart.yaml", "{apiVersion: v2, name: app, version: 0.0.1}")]);
    for version in VERSIONS {
        at_home(&scratch, "helm", &format!("package app -d repo --version {version}")).success();
    }
    fs::remove_dir_all(scratch.path("app")).unwrap();
    operator(&scratch, "init --domain example.com --project-name app").success();
    scratch
}

/// The version that a new project gets with these flags.
fn fetched(scratch: &Scratch, flags: &str) -> String {
    let project = Scratch::new();
    operator(&project, "init --domain example.com --project-name app").success();
    fs::create_dir_all(scratch.path(".config")).unwrap();
    std::os::unix::fs::symlink(scratch.path(".config"), project.path(".config")).unwrap();
    operator(&project, &format!("create api --helm-chart {flags}")).success();
    version(&project)
}

/// Takes an old version into the project, and updates it without naming the chart again.
fn assert_updates(project: &Scratch, flags: &str) {
    operator(project, &format!("create api --helm-chart-version 1.2.0 --helm-chart {flags}")).success();
    operator(project, "update chart --helm-chart-version ^1").success();
    assert_eq!(version(project), "1.10.0+build.1");
    assert_contains(&operator(project, "update chart --helm-chart-version 9.x").failure(), "no version matches");
    assert_contains(&operator(project, "update chart").success(), "helm-charts/app is at version 1.10.0+build.1.\n");
    operator(project, "update chart --helm-chart-version=").success();
    assert_eq!(version(project), "2.0.0");
    operator(project, "update chart --helm-chart-version 3.0.0-rc.1").success();
    assert_contains(&operator(project, "update chart").failure(), "which is newer than 2.0.0");
    assert!(!project.read("PROJECT").contains("secret"));
    operator(project, "generate bundle --image example.com/app:v1").success();
    operator(project, "bundle validate bundle").success();
}

fn version(project: &Scratch) -> String {
    let chart = goyaml::to_json(project.read("helm-charts/app/Chart.yaml").as_bytes()).unwrap();
    chart["version"].as_str().unwrap().to_owned()
}

#[test]
fn a_registry_gives_the_version_that_helm_would_pull() {
    let (scratch, registry) = (project(), Registry::start());
    for version in VERSIONS {
        let push = format!("push repo/app-{version}.tgz oci://{}/charts --plain-http", registry.host);
        at_home(&scratch, "helm", &push).success();
    }
    let host = registry.gate().host;
    let chart = format!("oci://{host}/charts/app");
    assert_contains(&operator(&scratch, &format!("create api --helm-chart {chart}")).failure(), "wants a login");

    scratch.write(".config/helm/registry/config.json", format!(r#"{{"auths": {{"{host}": {{"auth": "{LOGIN}"}}}}}}"#));
    assert_eq!(fetched(&scratch, &chart), "2.0.0");
    assert_eq!(fetched(&scratch, &format!("{chart} --helm-chart-version ^1")), "1.10.0+build.1");
    assert_eq!(fetched(&scratch, &format!("{chart}:3.0.0-rc.1")), "3.0.0-rc.1");
    assert_eq!(
        fetched(&scratch, &format!("app --helm-chart-repo oci://{host}/charts --helm-chart-version 1.2.0")),
        "1.2.0"
    );
    let error = operator(&scratch, &format!("create api --helm-chart {chart} --helm-chart-version 4.x")).failure();
    assert_contains(&error, "no version matches \"4.x\"; the newest are 3.0.0-rc.1, 2.0.0");
    assert_updates(&scratch, &chart);
}

#[test]
fn a_repository_is_known_by_the_name_that_helm_gave_it() {
    let scratch = project();
    at_home(&scratch, "helm", "repo index repo").success();
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), scratch.path("repo"));
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let is_known = head.iter().any(|line| line.ends_with(LOGIN));
            let file = fs::read(folder.join(&head[0].split(' ').nth(1).unwrap()[1..])).ok().filter(|_| is_known);
            let (status, body) = file.map_or((403, Vec::new()), |body| (200, body));
            write!(stream, "HTTP/1.0 {status} -\r\n\r\n").and_then(|()| stream.write_all(&body)).unwrap();
        }
    });
    assert_contains(&operator(&scratch, "create api --helm-chart mine/app").failure(), "a repository that Helm knows");
    at_home(&scratch, "helm", &format!("repo add mine http://{address} --username me --password secret")).success();
    assert_eq!(fetched(&scratch, "mine/app"), "2.0.0");
    assert_eq!(fetched(&scratch, "mine/app --helm-chart-version ~1.2"), "1.2.0");
    assert_updates(&scratch, "mine/app");
}

#[test]
fn a_version_must_agree_with_a_tag_or_digest_as_in_helm() {
    let (scratch, registry) = (project(), Registry::start());
    for version in ["1.2.0", "2.0.0"] {
        at_home(&scratch, "helm", &format!("push repo/app-{version}.tgz oci://{} --plain-http", registry.host))
            .success();
    }
    let digest = at_home(&scratch, "crane", &format!("digest {}/app:1.2.0", registry.host)).success();
    let by_digest = &format!("@{}", digest.trim());
    operator(&scratch, &format!("create api --helm-chart oci://{}/app:1.2.0", registry.host)).success();
    for (pin, version, status) in [
        (":1.2.0", "1.2.0", 0),
        (":1.2.0", "2.0.0", 1),
        (":1.2.0", "^1", 1),
        (by_digest, "1.2.0", 0),
        (by_digest, "2.0.0", 1),
    ] {
        let chart = format!("oci://{}/app{pin}", registry.host);
        let ours = operator(&scratch, &format!("update chart --helm-chart {chart} --helm-chart-version {version}"));
        let helm = at_home(&scratch, "helm", &format!("show chart {chart} --version {version} --plain-http"));
        assert_eq!([ours.status, helm.status], [Some(status); 2], "{pin} {version}: {ours:?} {helm:?}");
    }
}
