//! An operator's requests, as the API server recorded them.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`.
    pub verb: String,
    /// The plural, as in `secrets` or `deployments/status`; empty for discovery.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub uri: String,
    pub code: u64,
}

impl Request {
    /// Dry runs, reviews and the renewal of Leases change nothing that a test looks at.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch") && changes_something(&self.uri)
    }
}

pub(super) fn changes_something(uri: &str) -> bool {
    !["dryRun=", "/coordination.k8s.io/", "/authentication.k8s.io/", "/authorization.k8s.io/"]
        .iter()
        .any(|part| uri.contains(part))
}

/// The part of the audit log after a mark.
pub(super) struct Audit {
    path: PathBuf,
    start: u64,
}

impl Audit {
    pub fn from_now(path: PathBuf) -> Self {
        Self { start: path.metadata().unwrap().len(), path }
    }

    /// A watch counts when it opens.
    pub fn requests_of(&self, user: &str) -> Vec<Request> {
        let mut file = File::open(&self.path).unwrap();
        file.seek(SeekFrom::Start(self.start)).unwrap();
        let needle = format!(r#""user":{{"username":"{user}""#);
        let lines = BufReader::new(file).lines().map_while(Result::ok).filter(|line| line.contains(&needle));
        // The first and the last line may be cut.
        let events = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        events
            .filter(|event| (event["verb"] == "watch") == (event["stage"] == "ResponseStarted"))
            .map(request)
            .collect()
    }
}

fn request(event: Value) -> Request {
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let resource = format!("{}/{}", text("/objectRef/resource"), text("/objectRef/subresource"));
    Request {
        verb: text("/verb"),
        resource: resource.trim_end_matches('/').to_owned(),
        namespace: text("/objectRef/namespace"),
        name: text("/objectRef/name"),
        uri: text("/requestURI"),
        code: event["responseStatus"]["code"].as_u64().unwrap_or(0),
    }
}
