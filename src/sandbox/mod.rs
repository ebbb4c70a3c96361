//! A throwaway control plane on loopback: etcd, kube-apiserver and the garbage collector, and pods on request.

mod credentials;
mod process;
mod simulator;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::cluster::api::Api;
use crate::cluster::fence::Fence;
use crate::cluster::transport;
use process::{Group, Server};
use simulator::Simulator;

const START_TIMEOUT: Duration = Duration::from_secs(180);
/// A Unix socket in the private folder, since etcd asks for no credentials. Its URLs must have a port.
const ETCD: &str = "unix://etcd:0";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is neither in KUBEBUILDER_ASSETS nor on PATH")]
    Find(&'static str),
    #[error("cannot prepare the sandbox")]
    Prepare(#[from] io::Error),
    #[error("cannot make the sandbox's keys")]
    Keys(#[from] rcgen::Error),
    #[error("cannot start {program}")]
    Spawn { program: PathBuf, source: io::Error },
    #[error("{name} stopped ({status}); its log ends:\n{log}")]
    Exited { name: &'static str, status: String, log: String },
    #[error("cannot connect to the sandbox")]
    Connect(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot create the CRD {name}: {cause}")]
    CreateCrd { name: String, cause: String },
    #[error("cannot create the simulated node and storage class")]
    Simulate(#[source] Box<kube::Error>),
    #[error("{path} was not ready within {START_TIMEOUT:?}; the API server's log ends:\n{log}")]
    Wait { path: String, log: String },
}

#[derive(Default)]
pub struct Options {
    /// Where the API server records each request, one JSON object a line, without bodies.
    pub audit_log: Option<PathBuf>,
    /// The user whose requests are recorded with their bodies after all.
    pub audit_bodies_of: Option<String>,
    /// Ignore webhook configurations. No pod runs here, so a chart's webhook would refuse everything.
    pub no_admission_webhooks: bool,
    /// Created before the garbage collector starts, which otherwise takes up to 30 seconds to notice a kind.
    pub crds: Vec<Value>,
    /// Run the workload controllers, and report their pods and claims as a node would.
    pub simulate_pods: bool,
}

/// What a client needs to reach the sandbox as its administrator.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub kubeconfig: PathBuf,
    pub server: String,
    pub certificate_authority: PathBuf,
    pub token: String,
}

/// The servers and their files go when this is dropped, or when the process dies in any way.
pub struct Sandbox {
    access: Access,
    client: kube::Client,
    /// The simulator, if there is one. Dropping the set stops it.
    tasks: JoinSet<()>,
    servers: Vec<Server>,
    group: Group,
}

/// Positions in [`Sandbox::servers`].
const API_SERVER: usize = 1;

impl Sandbox {
    /// Returns once the API server is ready and the controllers are at work.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let [etcd, api_server, controllers] = ["etcd", "kube-apiserver", "kube-controller-manager"].map(Server::find);
        let (etcd, api_server, controllers) = (etcd?, api_server?, controllers?);
        let group = Group::new()?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let access = credentials::write(group.folder(), port)?;
        let client = connect(&access.kubeconfig).await.map_err(Error::Connect)?;
        let api_server_args = api_server_args(group.folder(), port, &options)?;
        let mut sandbox = Self { access, client, tasks: JoinSet::new(), servers: Vec::new(), group };

        sandbox.launch(etcd.with_args(etcd_args()))?;
        sandbox.launch(api_server.with_args(api_server_args))?;
        sandbox.wait_for("/readyz").await?;
        sandbox.create_crds(&options.crds).await?;
        if options.simulate_pods {
            sandbox.start_simulator().await?;
        }
        sandbox.launch(controllers.with_args(controller_args(&options)))?;
        sandbox.wait_for("/api/v1/namespaces/default/serviceaccounts/default").await?;
        Ok(sandbox)
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    /// Kills the API server as a crash would, and returns once a new one is ready on the same port.
    pub async fn restart_api_server(&mut self) -> Result<(), Error> {
        self.servers[API_SERVER].start(&self.group)?;
        self.wait_for("/readyz").await
    }

    /// Returns when one of the servers has stopped by itself.
    pub async fn failure(&mut self) -> Error {
        loop {
            if let Err(error) = self.check() {
                return error;
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    fn launch(&mut self, mut server: Server) -> Result<(), Error> {
        server.start(&self.group)?;
        self.servers.push(server);
        Ok(())
    }

    async fn start_simulator(&mut self) -> Result<(), Error> {
        // As the controllers' user, whose requests stay out of the audit log.
        let kubeconfig = self.group.folder().join(credentials::CONTROLLERS_KUBECONFIG);
        let client = connect(&kubeconfig).await.map_err(Error::Connect)?;
        let simulator = Simulator::new(client).await.map_err(|error| Error::Simulate(error.into()))?;
        self.tasks.spawn(simulator.run(fs::File::create(self.group.folder().join("simulator.log"))?));
        Ok(())
    }

    fn check(&mut self) -> Result<(), Error> {
        self.servers.iter_mut().try_for_each(|server| server.check(&self.group))
    }

    async fn wait_for(&mut self, path: &str) -> Result<(), Error> {
        self.wait_until(path, |_| true).await
    }

    async fn wait_until(&mut self, path: &str, ready: impl Fn(&str) -> bool) -> Result<(), Error> {
        let poll = async {
            loop {
                self.check()?;
                let request = http::Request::get(path).body(Vec::new()).map_err(io::Error::other)?;
                if self.client.request_text(request).await.is_ok_and(|body| ready(&body)) {
                    return Ok(());
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let result = tokio::time::timeout(START_TIMEOUT, poll).await;
        result.map_err(|_| Error::Wait { path: path.to_owned(), log: self.servers[API_SERVER].log_end(&self.group) })?
    }

    async fn create_crds(&mut self, crds: &[Value]) -> Result<(), Error> {
        let api = Api::new(self.client.clone());
        for crd in crds {
            if let Err(error) = api.post_path(CRDS.to_owned(), crd).await {
                let name = crd["metadata"]["name"].as_str().unwrap_or("without a name").to_owned();
                return Err(Error::CreateCrd { name, cause: error.to_string() });
            }
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let served = spec["versions"].as_array().into_iter().flatten().find(|version| version["served"] == true);
            if let (Some(group), Some(version)) = (spec["group"].as_str(), served.and_then(|v| v["name"].as_str())) {
                let entry = format!(r#""name":{}"#, spec["names"]["plural"]);
                self.wait_until(&format!("/apis/{group}/{version}"), |kinds| kinds.contains(&entry)).await?;
            }
        }
        Ok(())
    }
}

pub async fn connect(kubeconfig: &Path) -> Result<kube::Client, Box<dyn std::error::Error + Send + Sync>> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(transport::client(&config, Fence::default())?)
}

fn etcd_args() -> Vec<String> {
    let peer = "unix://etcd-peer:0";
    vec![
        "--data-dir=etcd-data".into(),
        "--unsafe-no-fsync".into(),
        "--quota-backend-bytes=8589934592".into(),
        format!("--listen-client-urls={ETCD}"),
        format!("--advertise-client-urls={ETCD}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
    ]
}

fn api_server_args(folder: &Path, port: u16, options: &Options) -> io::Result<Vec<String>> {
    let mut args = vec![format!("--etcd-servers={ETCD}"), format!("--secure-port={port}")];
    args.extend(credentials::api_server_args());
    args.extend(
        [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            // A chart's webhook or APIService then resolves to endpoints, of which there are none,
            // and no cluster IP is ever dialled.
            "--enable-aggregator-routing",
        ]
        .map(String::from),
    );
    if options.no_admission_webhooks {
        args.push("--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook".into());
    }
    if let Some(log) = &options.audit_log {
        let mut rules = vec![json!({"level": "None", "users": ["system:apiserver", credentials::CONTROLLERS]})];
        rules.extend(options.audit_bodies_of.iter().map(|user| json!({"level": "Request", "users": [user]})));
        rules.push(json!({"level": "Metadata"}));
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules});
        fs::write(folder.join("audit-policy.json"), policy.to_string())?;
        args.push("--audit-policy-file=audit-policy.json".into());
        args.push(format!("--audit-log-path={}", std::path::absolute(log)?.display()));
        // In megabytes. By default the file would be rotated at 100, under its readers.
        args.push("--audit-log-maxsize=100000".into());
    }
    Ok(args)
}

fn controller_args(options: &Options) -> Vec<String> {
    let mut controllers =
        vec!["garbagecollector,namespace,serviceaccount,clusterrole-aggregation,pvc-protection,pv-protection"];
    if options.simulate_pods {
        controllers.push(simulator::CONTROLLERS);
    }
    vec![
        format!("--kubeconfig={}", credentials::CONTROLLERS_KUBECONFIG),
        format!("--controllers={}", controllers.join(",")),
        "--secure-port=0".into(),
        "--leader-elect=false".into(),
        "--kube-api-qps=500".into(),
        "--kube-api-burst=1000".into(),
    ]
}
