use std::collections::HashMap;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::*;

fn archive(version: &str) -> Vec<u8> {
    [b"\x1f\x8b", version.as_bytes()].concat()
}

/// Serves files by path and query, to requests with exactly this `Authorization`. Returns the server's URL.
async fn serve(authorization: Option<&'static str>, files: Vec<(&str, Vec<u8>)>) -> String {
    let files: Arc<HashMap<_, _>> = Arc::new(files.into_iter().map(|(path, body)| (path.to_owned(), body)).collect());
    let answer = move |uri: Uri, headers: HeaderMap| async move {
        if headers.get("authorization").map(|value| value.to_str().unwrap()) != authorization {
            return Err(StatusCode::UNAUTHORIZED);
        }
        files.get(&uri.to_string()).cloned().ok_or(StatusCode::NOT_FOUND)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

fn index(entries: &str) -> Vec<u8> {
    format!("\u{feff}apiVersion: v1\r\nentries:\r\n  app: [{entries}]\r\n").into()
}

async fn failure(reference: &str, repository: Option<&str>, version: Option<&str>) -> String {
    format!("{:#}", chart(reference, repository, version).await.unwrap_err())
}

#[test]
fn versions_are_chosen_as_by_helm() {
    let versions = ["1.9.0", "v1.10.0", "2.0.0-rc.1", "1.2.3+a", "1.2.3+b", "nightly"];
    for (wanted, chosen) in [
        (None, "v1.10.0"),
        (Some("1.10.0"), "v1.10.0"),
        (Some("~1.9"), "1.9.0"),
        (Some(">0.0.0-0"), "2.0.0-rc.1"),
        (Some("1.2.3+b"), "1.2.3+b"),
    ] {
        assert_eq!(choose(&versions, wanted).unwrap(), chosen);
    }
    let error = choose(&versions, Some("3")).unwrap_err().to_string();
    assert!(error.starts_with("no version matches \"3\"; the newest are 2.0.0-rc.1, v1.10.0"), "{error}");
}

#[tokio::test]
async fn a_repository_gives_the_version_asked_for_if_its_digest_is_right() {
    let digest = package::digest(archive("2")).replace("sha256:", "");
    let entries = format!(
        "{{version: 1.0, urls: [1.tgz]}}, null, {{version: 2.0.0, urls: [../2.tgz], digest: {digest}}}, \
         {{version: 0.1.0, urls: [1.tgz], digest: {digest}}}"
    );
    let files = vec![("/a/index.yaml", index(&entries)), ("/a/1.tgz", archive("1")), ("/2.tgz", archive("2"))];
    let url = serve(None, files).await + "/a";
    assert_eq!(chart("app", Some(&url), None).await.unwrap(), archive("2"));
    assert_eq!(chart("app", Some(&format!("{url}/")), Some("^1")).await.unwrap(), archive("1"));
    assert_eq!(chart(&format!("{url}/1.tgz"), None, None).await.unwrap(), archive("1"));
    assert!(failure("app", Some(&url), Some("0.1.0")).await.ends_with(&format!("the index says sha256:{digest}")));
    assert!(failure(&format!("{url}/1.tgz"), None, Some("2.0.0")).await.contains("does not apply"));
    assert!(failure("other", Some(&url), None).await.ends_with("/a/index.yaml has no chart other"));
    assert!(failure(&format!("{url}/index.yaml"), None, None).await.contains("not a chart archive"));
    assert!(failure(&format!("{url}/3.tgz"), None, None).await.ends_with("404 Not Found"));
}

#[tokio::test]
async fn a_login_stays_with_its_host_and_out_of_errors() {
    let elsewhere = serve(None, vec![("/1.tgz", archive("1"))]).await;
    let entries = format!("{{version: 1.0.0, urls: ['{elsewhere}/1.tgz']}}, {{version: 2.0.0, urls: [2.tgz]}}");
    let files = vec![("/index.yaml?sig=hush", index(&entries)), ("/2.tgz?sig=hush", archive("2"))];
    let plain = serve(Some("Basic bWU6aHVzaEA="), files).await + "?sig=hush";
    let url = plain.replace("://", "://me:hush%40@");
    assert_eq!(chart("app", Some(&url), Some("1")).await.unwrap(), archive("1"));
    assert_eq!(chart("app", Some(&url), Some("2")).await.unwrap(), archive("2"));
    assert!(!failure("app", Some(&url.replace("%40", "")), None).await.contains("hush"));

    let settings = json!({"url": plain, "username": "me", "password": "hush@", "pass_credentials_all": true});
    let error = Repository::from_settings(&settings).unwrap().chart("app", Some("1")).await.unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        format!("cannot download {elsewhere}/1.tgz: the server answered 401 Unauthorized")
    );
}

#[tokio::test]
async fn an_oversized_archive_is_refused_before_it_is_read() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/big.tgz", listener.local_addr().unwrap());
    let server = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.readable().await.unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n").await.unwrap();
        stream
    };
    let (error, _open) = tokio::join!(failure(&url, None, None), server);
    assert!(error.ends_with("larger than the limit of 100 MiB"), "{error}");
}
