//! The operator. For each resource it repeats three steps until nothing is to do, and then reports:
//!
//! ```text
//! observe   reads and renders; never writes        observe.rs, draft.rs
//! plan      pure; the only code that decides       plan.rs
//! act       writes; never decides                  actions/
//! report    pure; gives the status                 status.rs
//! ```

mod actions;
mod activity;
pub mod conditions;
pub mod draft;
mod fleet;
mod membership;
pub mod observation;
pub mod observe;
pub mod plan;
mod progress;
mod reconciler;
mod relations;
mod resource;
mod retry;
mod state;
mod status;
mod summary;
mod watching;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde::de::IgnoredAny;
use tokio::task::{LocalSet, spawn_local};

use crate::cluster::Cluster;
use crate::cluster::api::Detail;
use crate::cluster::ownership::CHART_LABEL;
use crate::metrics::Metrics;
use crate::release::store;
use crate::render::LoadedWatch;
use crate::runtime::{Budget, Controller, Informers, Key, Pool, Readiness, Resources, Selection, WatchState};
use activity::Activity;
use fleet::Fleet;
use reconciler::ReleaseReconciler;
pub use resource::has_finalizer;

/// Within the ten seconds that operator-sdk's manifests give a pod. Whatever is cut off is resumed by the next start.
const TIME_TO_FINISH: Duration = Duration::from_secs(8);

/// What the flags say.
#[derive(Debug, Clone)]
pub struct Settings {
    /// None for all.
    pub namespaces: Vec<String>,
    pub reconcile_period: Duration,
    /// For each watch.
    pub max_concurrent_reconciles: usize,
    pub max_history: usize,
    pub hook_timeout: Duration,
    /// In bytes.
    pub memory_budget: usize,
    pub external_service_accounts: Vec<String>,
}

/// What is watched besides the resources.
struct Selections {
    /// The objects of releases, by the operator's label. Readiness needs them whole.
    objects: Selection,
    /// Release Secrets, under the name of their release.
    records: Selection,
    /// The Secrets and ConfigMaps that hold values.
    sources: Selection,
}

pub struct Operator {
    pub cluster: Cluster,
    pub pool: Pool,
    pub memory: Budget,
    pub watches: Vec<Arc<LoadedWatch>>,
    pub settings: Settings,
    pub activity: Activity,
    metrics: Metrics,
    readiness: Readiness,
}

impl Operator {
    pub fn new(
        cluster: Cluster,
        watches: Vec<Arc<LoadedWatch>>,
        settings: Settings,
        metrics: Metrics,
        pool: Pool,
    ) -> Arc<Self> {
        Arc::new(Self {
            cluster,
            pool,
            memory: Budget::new(settings.memory_budget),
            watches,
            settings,
            activity: Activity::default(),
            metrics,
            readiness: Readiness::default(),
        })
    }

    /// Whether the resources of every watch are known.
    pub fn has_listed_all(&self) -> bool {
        self.watches.iter().all(|watch| self.readiness.is_working(&watch.qualified()))
    }

    /// Whether at least one watch works, or would if this replica led. `cluster` is the caller's own connection.
    pub async fn check(&self, cluster: &Cluster) -> Result<(), String> {
        match self.readiness.overall() {
            WatchState::Working => return Ok(()),
            WatchState::Failing(causes) => return Err(causes),
            WatchState::Starting => {}
        }
        let mut faults = Vec::new();
        for watch in &self.watches {
            match Self::try_to_list(cluster, &self.resources(watch)).await {
                Ok(()) => return Ok(()),
                Err(fault) => faults.push(format!("cannot watch {}: {fault}", watch.qualified())),
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
    }

    async fn try_to_list(cluster: &Cluster, resources: &Resources) -> anyhow::Result<()> {
        let kind = cluster.discovery.find(&resources.api_version, &resources.kind).await??;
        let (api, mut outcome) = (&cluster.api, Ok(IgnoredAny));
        for namespace in resources.scopes(&kind) {
            outcome = api.get_path(&format!("{}?limit=1", kind.collection_path(namespace)?), "application/json").await;
            if outcome.is_ok() {
                break;
            }
        }
        Ok(outcome.map(drop)?)
    }

    /// Reconciles until `stop`, and says whether the work in flight then ended in time.
    /// Dropping it stops every write at once.
    pub async fn run(self: &Arc<Self>, stop: impl Future<Output = ()>) -> bool {
        let work = async {
            let (Cluster { api, clock, .. }, is_cluster_wide) = (&self.cluster, self.settings.namespaces.is_empty());
            let informers = Rc::new(Informers::new(api.clone(), is_cluster_wide, self.metrics.clone(), *clock));
            let selections = Rc::new(self.selections());
            let controllers: Vec<_> = self.watches.iter().map(|it| self.start(it, &informers, &selections)).collect();
            self.activity.set_reconciling(true);
            stop.await;
            self.activity.set_reconciling(false);
            let finished = clock.timeout(TIME_TO_FINISH, join_all(controllers.iter().map(|it| it.stop()))).await;
            if finished.is_none() {
                tracing::warn!("Leaving unfinished work for the next start");
            }
            finished.is_some()
        };
        LocalSet::new().run_until(work).await
    }

    fn start(
        self: &Arc<Self>,
        watch: &Arc<LoadedWatch>,
        informers: &Rc<Informers>,
        selections: &Rc<Selections>,
    ) -> Rc<Controller<ReleaseReconciler>> {
        let metrics = self.metrics.controller(&watch.group, &watch.version, &watch.kind);
        let fleet = watch.rollout.clone().map(|it| Rc::new(Fleet::new(it, metrics.clone(), self.cluster.clock)));
        if let Some(fleet) = fleet.clone() {
            spawn_local(async move { fleet.run().await });
        }
        let reconciler = ReleaseReconciler {
            fleet,
            operator: self.clone(),
            watch: watch.clone(),
            informers: informers.clone(),
            selections: selections.clone(),
            metrics: metrics.clone(),
            has_warned_of_finalizers: false.into(),
            orphaning: Default::default(),
        };
        let controller =
            Controller::new(reconciler, self.settings.max_concurrent_reconciles, metrics, self.cluster.clock);
        let (operator, watch, informers, running) =
            (self.clone(), watch.clone(), informers.clone(), controller.clone());
        spawn_local(async move {
            let resources = operator.resources(&watch);
            let kind = running.until_served(&resources, &operator.cluster, &informers).await;
            if kind.namespaced && watch.target_namespace.is_some() {
                tracing::warn!(kind = kind.qualified(), "targetNamespace has no effect on a namespaced kind");
            }
            running.run(kind, &resources, &operator.cluster, &informers, &operator.readiness).await;
        });
        controller
    }

    fn resources(&self, watch: &LoadedWatch) -> Resources {
        Resources {
            api_version: watch.api_version(),
            kind: watch.kind.clone(),
            qualified: watch.qualified(),
            labels: watch.selector.to_string(),
            namespaces: self.settings.namespaces.clone(),
        }
    }

    fn selections(&self) -> Selections {
        let charts: Vec<_> = self.watches.iter().map(|watch| watch.label()).collect();
        let labels = format!("{CHART_LABEL} in ({})", charts.join(",")).into();
        Selections {
            objects: Selection { labels, detail: Detail::Whole, key: Key::Name },
            records: Selection { labels: store::SELECTOR.into(), detail: Detail::Metadata, key: Key::Label("name") },
            sources: Selection { labels: "".into(), detail: Detail::Metadata, key: Key::Name },
        }
    }
}
