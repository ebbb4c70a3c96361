//! One reconcile from start to end: observe, plan and act until nothing is to do, then report.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use objects::readiness::condition;
use objects::{Fields, ObjectId};
use serde_json::Value;

use super::actions::{self, Actor, Error};
use super::conditions::{Conditions, Reason};
use super::fleet::{self, Fleet};
use super::membership::Membership;
use super::observation::{Deletion, Observation};
use super::observe::Observer;
use super::plan::{Action, State, Wait, plan};
use super::resource::{self, ResourceClient, has_finalizer};
use super::retry::{LONGEST_RETRY, Retry};
use super::state::{ReconcileState, Watched, WatchedObject, Work};
use super::status::{self, Report, Summary};
use super::summary::summarize;
use super::watching::{finish, watch_for};
use super::{Operator, Selections};
use crate::metrics::{ControllerMetrics, Outcome};
use crate::redact::Redacted;
use crate::release::store::StoreError;
use crate::release::{self, Policy};
use crate::render::{self, Context, LoadedWatch, Reader, spec};
use crate::runtime::{Backoff, Entry, Fingerprint, Informers, Instant, Next, Reconciler, Share, Tenant, Worker};

/// No plan takes half as many, so this only keeps a bug from writing for ever.
const MOST_ACTIONS: usize = 32;

pub struct ReleaseReconciler {
    pub operator: Arc<Operator>,
    pub watch: Arc<LoadedWatch>,
    pub informers: Rc<Informers>,
    pub selections: Rc<Selections>,
    pub metrics: ControllerMetrics,
    /// Present if the watch has a `rollout`.
    pub fleet: Option<Rc<Fleet>>,
    pub has_warned_of_finalizers: Cell<bool>,
    /// The uid of each resource that was seen with the finalizer `orphan`, which may be gone before its next reconcile.
    pub orphaning: RefCell<HashMap<ObjectId, String>>,
}

impl Reconciler for ReleaseReconciler {
    type State = ReconcileState;

    fn compact(resource: &mut Value) {
        resource::compact(resource);
    }

    fn on_seen(&self, entry: &Entry, resource: &Value) {
        if Deletion::of(resource) == Some(Deletion::Orphan) {
            self.orphaning.borrow_mut().insert(entry.target.id.clone(), resource.uid().to_owned());
        }
        if let Some(fleet) = &self.fleet {
            let is_paused = self.watch.annotations_of(resource).paused;
            fleet.seen(fleet::key(&entry.target.id), resource, is_paused, &entry.wake);
        }
    }

    fn on_gone(&self, entry: &Entry) {
        self.orphaning.borrow_mut().remove(&entry.target.id);
        self.fleet.iter().for_each(|fleet| fleet.gone(&fleet::key(&entry.target.id)));
    }

    fn on_synced(&self) {
        self.fleet
            .iter()
            .filter(|_| self.operator.readiness.is_working(&self.watch.qualified()))
            .for_each(|it| it.listed());
    }

    fn predicate(&self, state: &mut ReconcileState, fingerprint: Fingerprint, now: Instant) -> Next {
        state.take_events(fingerprint, now);
        if state.membership.as_ref().is_some_and(Membership::has_news) {
            state.work = Work::Full;
        }
        self.operator.activity.track_first_reconcile(state);
        if state.work > Work::Resync {
            return Next::Reconcile;
        }
        if std::mem::take(&mut state.work) == Work::Resync {
            self.metrics.reconciled(Outcome::RequeueAfter, Default::default());
        }
        Next::Sleep(state.next_wake())
    }

    async fn reconcile(&self, state: &mut ReconcileState, worker: &Worker<'_>) -> Outcome {
        let (Some(resource), Some(fingerprint)) = (worker.entry.resource(), worker.entry.fingerprint()) else {
            return Outcome::Success;
        };
        let cluster = &self.operator.cluster;
        // More may have happened while the resource was queued.
        state.take_events(fingerprint, cluster.clock.instant());
        let informers = self.watch.watches_dependents.then_some((&*self.informers, &self.selections.objects));
        let client = ResourceClient::new(cluster, worker, informers, &resource, fingerprint);
        let Some(memory) = self.memory(state, worker, &client).await else { return Outcome::Success };
        let is_done = match std::mem::take(&mut state.work) {
            Work::Readiness => update_readiness(&client, &state.watched).await,
            Work::Reads => self.are_reads_unchanged(state, worker, resource.clone(), &memory).await,
            _ => false,
        };
        let has_failed = !is_done && Box::pin(self.reconcile_fully(state, worker, &client, resource, &memory)).await;
        if let Some(bytes) = memory.wanted() {
            tracing::debug!(bytes, "Waiting for memory");
            (state.memory_wanted, state.work) = (Some(bytes), Work::Full);
        }
        state.fingerprint = Some(client.fingerprint());
        match (has_failed, state.next_wake()) {
            (true, _) => Outcome::Error,
            (false, Some(_)) => Outcome::RequeueAfter,
            (false, None) => Outcome::Success,
        }
    }

    fn recover(&self, state: &mut ReconcileState, fingerprint: Fingerprint, now: Instant) {
        state.start_over(fingerprint, now);
    }
}

/// Only for a release with no secret values, since another object's conditions may quote one.
async fn update_readiness(client: &ResourceClient<'_>, watched: &Watched) -> bool {
    let line = |it: &WatchedObject| Some(Redacted::public(format!("{}: {}", it.id, it.snapshot.not_ready.as_ref()?)));
    let not_ready: Vec<_> = watched.objects.iter().filter_map(line).collect();
    client.update_status(|status, now| Conditions { status, now }.set_readiness(&not_ready)).await.is_ok()
}

impl ReleaseReconciler {
    /// Gives `None` if the resource has changed during the wait, or the operator is stopping.
    async fn memory(
        &self,
        state: &mut ReconcileState,
        worker: &Worker<'_>,
        client: &ResourceClient<'_>,
    ) -> Option<Share> {
        let budget = &self.operator.memory;
        let Some(bytes) = state.memory_wanted.take() else { return Some(budget.share()) };
        worker.permit.release();
        let memory = tokio::select! {
            biased;
            memory = budget.reserve(Tenant::of(&worker.entry.target.id.namespace), bytes) => memory,
            () = client.until_outdated() => return None,
        };
        worker.permit.reacquire().await;
        if worker.entry.fingerprint() != Some(client.fingerprint()) || worker.permit.is_shutting_down() {
            return None;
        }
        Some(memory)
    }

    fn context(&self, worker: &Worker, mut resource: Value, memory: &Share) -> Result<Context, render::Error> {
        let (Operator { cluster, pool, .. }, kind) = (&*self.operator, worker.entry.target.kind.clone());
        let unread_spec = spec::parse(&mut resource, memory).err();
        let context = Context::new(self.watch.clone(), cluster, pool, kind, resource)?.charging(memory);
        Ok(Context { metrics: Some(self.metrics.clone()), permit: Some(worker.permit.clone()), unread_spec, ..context })
    }

    /// See [`Observer::resync_since`].
    pub(super) fn resync_since(&self, state: &ReconcileState) -> Instant {
        let now = self.operator.cluster.clock.instant();
        now.checked_sub(state.period() / 2).unwrap_or(now)
    }

    async fn are_reads_unchanged(
        &self,
        state: &ReconcileState,
        worker: &Worker<'_>,
        resource: Value,
        memory: &Share,
    ) -> bool {
        let Ok(context) = self.context(worker, resource, memory) else { return false };
        let answers = Reader::new(&context, self.resync_since(state)).compare(&state.watched.reads).await;
        answers.changed.is_empty() && answers.unanswered.is_none()
    }

    /// Says whether it failed.
    async fn reconcile_fully(
        &self,
        state: &mut ReconcileState,
        worker: &Worker<'_>,
        client: &ResourceClient<'_>,
        resource: Value,
        memory: &Share,
    ) -> bool {
        state.membership =
            self.fleet.as_ref().map(|fleet| Membership::enter(fleet, &worker.entry.target.id, &resource));
        if resource.is_terminating() && !has_finalizer(&resource) {
            state.is_finalized = true;
            return false;
        }
        let has_changed = state.fingerprint.is_none_or(|known| known.spec_hash != client.fingerprint().spec_hash);
        client.is_confirmed.set(has_changed);
        let annotations = self.watch.annotations_of(&resource);
        for warning in annotations.warnings.iter().filter(|_| has_changed) {
            client.announce(Reason::InvalidAnnotation, &Redacted::public(warning)).await;
        }
        let period = annotations.reconcile_period.or(self.watch.reconcile_period);
        state.set_period(period.unwrap_or(self.operator.settings.reconcile_period));

        let generation = worker.entry.target.kind.has_status.then(|| resource.number("/metadata/generation"));
        let report = match Box::pin(async { self.context(worker, resource, memory)?.located().await }).await {
            Ok(context) => Box::pin(self.converge(state, worker, client, &context, generation)).await,
            Err(error) => {
                if !error.is_transient() {
                    state.membership.iter().for_each(Membership::skip);
                }
                state.watched = Watched::default();
                let error = Some(Redacted::public(error.to_string()));
                Some(Report {
                    generation,
                    error,
                    is_paused: annotations.paused,
                    target_chart: self.watch.rollout.as_ref().map(|_| self.watch.stored.label()),
                    needs_retry: true,
                    ..Report::default()
                })
            }
        };
        let now = self.operator.cluster.clock.instant();
        state.last_resync = Some(now);
        if state.is_finalized || memory.wanted().is_some() {
            return false;
        }
        let (mut needs_retry, mut error, mut has_failed) = (true, None, false);
        if let Some(report) = report {
            (needs_retry, has_failed) = (report.needs_retry, report.failure.is_some() || report.error.is_some());
            error = report.error.clone().filter(|_| needs_retry);
            if let Err(cause) = client.update_status(|status, now| report.apply(status, now)).await {
                error = Some(Redacted::public(Error::Resource("write the status of", cause).to_string()));
                (needs_retry, has_failed) = (true, true);
            }
        }
        if let Some(error) = error {
            tracing::error!(%error, "Cannot reconcile");
        }
        if needs_retry {
            state.watched.requeue_at(now + state.errors.next_eagerly(LONGEST_RETRY));
        } else {
            state.errors = Backoff::default();
        }
        has_failed
    }

    /// Gives nothing to report where it lost a race, was interrupted, or must wait for memory.
    async fn converge(
        &self,
        state: &mut ReconcileState,
        worker: &Worker<'_>,
        client: &ResourceClient<'_>,
        context: &Context,
        generation: Option<i64>,
    ) -> Option<Report> {
        let settings = &self.operator.settings;
        let (max_history, timeout) = (settings.max_history, settings.hook_timeout);
        let policy = Policy { max_history, timeout, namespaces: &settings.namespaces, ..Policy::default() };
        let mut observer = Observer::new(context, context.scope(policy, client));
        if self.orphaning.borrow().get(&worker.entry.target.id) == Some(&context.owner.uid) {
            observer.observation.resource.deletion = Some(Deletion::Orphan);
        }
        let earlier_failure = state.retry.as_ref().map(|retry| (retry.until, retry.failure.clone()));
        let end = async {
            self.begin(state, worker, client, &mut observer).await?;
            let planned = self.run_plan(state, client, &mut observer).await;
            if let Some(membership) = &state.membership
                && planned.as_ref().is_err_and(Error::is_lasting)
            {
                membership.report_phase(client, &observer.observation, true).await;
            }
            let wait = planned?;
            let is_ours = !matches!(wait.state, State::Refused | State::HelmAtWork { .. });
            if !is_ours || observer.observation.resource.deletion.is_some() {
                return Ok((wait, Default::default()));
            }
            Ok::<_, Error>((wait, Box::pin(summarize(&mut observer, worker.entry.size())).await?))
        };
        let end = end.await;
        if end.as_ref().is_err_and(Error::is_lasting) {
            state.membership.iter().for_each(Membership::skip);
        }
        // No upgrade is tried on a damaged record, so the last try's failure is no longer what stands in the way.
        if let Err(Error::Release(release::Error::Store(StoreError::Damaged { .. }))) = &end {
            observer.observation.retry.take_if(|retry| retry.failure.reason == Reason::UpgradeError);
        }

        self.warn_of_finalizers(client, context).await;
        if let Some(retry) = &observer.observation.retry
            && earlier_failure.as_ref().is_none_or(|(until, _)| *until != retry.until)
        {
            tracing::error!(reason = %retry.failure.reason, "{}", retry.failure.message);
            if earlier_failure.is_none_or(|(_, failure)| failure != retry.failure) {
                client.record(retry.event_reason(), &retry.failure.message).await;
            }
        }
        let observed = &observer.observation;
        let report = match end {
            _ if context.memory.wanted().is_some() => None,
            Err(Error::Conflict | Error::Release(release::Error::Interrupted(_))) => None,
            // The same race twice in a row is worth a report.
            Err(error) if error.is_race() && state.errors.tries == 0 => None,
            Err(error) => {
                Some(status::report(observed, Err(context.redactor.redact(error)), Summary::default(), generation))
            }
            Ok((wait, (summary, has_lookups))) => {
                let report = status::report(observed, Ok(&wait.state), summary, generation);
                self.announce_drift(client, context, observed, &report).await;
                observed.objects.iter().flatten().for_each(|object| self.metrics.expect_drift(&object.id.kind));
                watch_for(&mut state.watched, &observer, &wait, &report, has_lookups);
                state.is_finalized = wait.state == State::Finalized;
                if !matches!(wait.state, State::BackingOff | State::Refused | State::Unknown(_)) {
                    observer.observation.retry = None;
                }
                Some(report)
            }
        };
        finish(state, client, observer);
        report
    }

    /// Every step is planned for the moment at which the first was. A deadline that passes meanwhile, such as the end
    /// of a backoff, is then left to the next reconcile, and this one ends with a report.
    async fn run_plan(
        &self,
        state: &mut ReconcileState,
        client: &ResourceClient<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<Wait, Error> {
        let clock = self.operator.cluster.clock;
        let (now, memory) = (clock.now(), &observer.context.memory);
        for _ in 0..MOST_ACTIONS {
            if let Some(membership) = &mut state.membership {
                observer.observation.turn = membership.refresh_turn();
            }
            // Observing writes nothing, so it can be dropped at any point.
            let action = tokio::select! {
                biased;
                action = observer.decide(|observed| plan(observed, now)) => action?,
                () = client.until_outdated() => return Err(Error::Conflict),
            };
            // Nothing may be concluded from a reading that had no room, and no failure counted.
            let had_room = || memory.wanted().map_or(Ok(()), |_| Err(Error::Conflict));
            had_room()?;
            if observer.store.is_recalled && !action.tolerates_stale_history() {
                observer.confirm_history().await?;
                continue;
            }
            if let Some(membership) = &state.membership {
                membership.report_phase(client, &observer.observation, matches!(action, Action::Wait(_))).await;
                if matches!(action, Action::TakeTurn(_)) && !membership.take_turn() {
                    continue;
                }
            }
            tracing::debug!(action = action.name(), "Planned");
            if let Action::Wait(wait) = action {
                return Ok(wait);
            }
            let _underway = self.operator.activity.track(&action, &observer.observation);
            let mut actor = Actor { observer, resource: client, metrics: &self.metrics };
            if let actions::Outcome::Failed(failed) = actions::act(&mut actor, &action).await? {
                had_room()?;
                let Observation { retry, attempt, .. } = &mut observer.observation;
                let earlier = retry.take().map(|earlier| *earlier);
                *retry = Some(Box::new(Retry::after(earlier, *attempt, failed, now.instant, clock.instant())));
            }
        }
        Err(Error::Endless)
    }

    /// Each difference that stays has one Event, for as long as the Drifted condition names it.
    async fn announce_drift(
        &self,
        client: &ResourceClient<'_>,
        context: &Context,
        observed: &Observation,
        report: &Report,
    ) {
        let reported = condition(&context.resource, "Drifted", "True").map_or("", |drifted| drifted.text("/message"));
        for object in observed.objects.iter().flatten().filter(|_| !report.drifted.is_empty()) {
            if let Some(drift) = object.drift().filter(|it| !reported.contains(&**it) && !reported.ends_with(" more")) {
                self.metrics.drift(&object.id.kind, false);
                client.announce(Reason::DriftDetected, &drift).await;
            }
        }
    }

    async fn warn_of_finalizers(&self, client: &ResourceClient<'_>, context: &Context) {
        if self.watch.cannot_block_deletion.load(Ordering::Relaxed) && !self.has_warned_of_finalizers.replace(true) {
            let kind = &context.owner.resource.kind;
            let message = format!(
                "Owner references are set without blockOwnerDeletion. To change that, allow the operator to update \
                 {}/finalizers in the API group {}",
                kind.plural, kind.group
            );
            client.announce(Reason::MissingPermission, &Redacted::public(message)).await;
        }
    }
}
