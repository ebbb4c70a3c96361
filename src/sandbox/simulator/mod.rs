//! Stands in for the scheduler, the kubelet and a volume provisioner. It writes status, and runs nothing.
//!
//! [`pods`] and [`volumes`] map an object to its next writes. This file sends them whenever something changes.

mod cache;
mod pods;
mod volumes;

use std::fs::File;
use std::io::Write as _;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::Method;
use jiff::Timestamp;
use objects::{Fields, Kind};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::cluster::api::Api;
use cache::Cache;

/// Kubernetes' own controllers that make and delete pods.
///
/// Its volume binder is left out: it would delete this machine's folder for a released `hostPath` volume.
pub const CONTROLLERS: &str =
    "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,ttl-after-finished,ephemeral-volume";

/// On a pod or a claim: `succeed`, `fail` or `hang`.
const ANNOTATION: &str = "helm.sdk.operatorframework.io/simulate";
/// The name of the node, and of the storage class.
const NAME: &str = "sandbox";
/// How soon a refused write is tried again when nothing changes.
const RESYNC: Duration = Duration::from_secs(1);
const CONCURRENT_WRITES: usize = 16;

pub struct Simulator {
    client: kube::Client,
}

impl Simulator {
    /// Creates the node and the default storage class.
    pub async fn new(client: kube::Client) -> kube::Result<Self> {
        let simulator = Self { client };
        for write in pods::add_node(Timestamp::now()).into_iter().chain([volumes::add_storage_class()]) {
            simulator.send(&write).await?;
        }
        Ok(simulator)
    }

    /// Never returns. Refused writes go to `log`.
    pub async fn run(self, mut log: File) {
        let (api, changed) = (Api::new(self.client.clone()), Notify::new());
        let cache = |kind, plural| Cache::new(Kind::builtin("v1", kind, plural));
        let pods = cache("Pod", "pods");
        let claims = cache("PersistentVolumeClaim", "persistentvolumeclaims");
        let volumes = cache("PersistentVolume", "persistentvolumes");
        let rounds = async {
            loop {
                // One round serves all the events that have arrived.
                let _ = tokio::time::timeout(RESYNC, changed.notified()).await;
                let (claims, now) = (claims.objects(), Timestamp::now());
                let mut sequences: Vec<Vec<Write>> = claims.iter().map(|claim| volumes::provision(claim)).collect();
                sequences.extend(volumes.objects().iter().map(|volume| volumes::reclaim(volume, &claims)));
                sequences.extend(pods.objects().iter().map(|pod| pods::advance(pod, &claims, now)));
                let sent = stream::iter(sequences).map(|writes| self.send_all(writes));
                for result in sent.buffer_unordered(CONCURRENT_WRITES).collect::<Vec<_>>().await {
                    if let Err(error) = result {
                        let _ = writeln!(log, "{now} {error}");
                    }
                }
            }
        };
        tokio::join!(pods.fill(&api, &changed), claims.fill(&api, &changed), volumes.fill(&api, &changed), rounds);
    }

    async fn send_all(&self, writes: Vec<Write>) -> kube::Result<()> {
        for write in &writes {
            match self.send(write).await {
                Err(kube::Error::Api(status)) if status.reason == "AlreadyExists" => {}
                // The cache was stale, so an event is on its way.
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => break,
                result => result?,
            }
        }
        Ok(())
    }

    async fn send(&self, write: &Write) -> kube::Result<()> {
        let media = if write.method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(&write.method).uri(&write.path).header("content-type", media);
        let request = request.body(write.body.to_string().into_bytes()).map_err(kube::Error::HttpError)?;
        self.client.request_text(request).await.map(drop)
    }
}

/// One request to the API server.
struct Write {
    method: Method,
    path: String,
    body: Value,
}

impl Write {
    fn create(collection: impl Into<String>, body: Value) -> Self {
        Self { method: Method::POST, path: collection.into(), body }
    }

    fn patch(path: impl Into<String>, body: Value) -> Self {
        Self { method: Method::PATCH, path: path.into(), body }
    }

    /// Refused if the object has changed since it was read.
    fn set_status(path: &str, object: &Value, status: Value) -> Self {
        let body = json!({"metadata": {"resourceVersion": object.text("/metadata/resourceVersion")}, "status": status});
        Self::patch(format!("{path}/status"), body)
    }

    /// With no grace period. Refused if another object has taken the name.
    fn delete(path: impl Into<String>, object: &Value) -> Self {
        let body = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": object.uid()}});
        Self { method: Method::DELETE, path: path.into(), body }
    }
}

type Claims = [Arc<Value>];

fn namespaced_path(plural: &str, object: &Value) -> String {
    format!("/api/v1/namespaces/{}/{plural}/{}", object.namespace(), object.name())
}

/// The value of [`ANNOTATION`].
fn annotated_outcome(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][ANNOTATION].as_str()
}
