//! What the last reconcile of a resource found, so that an event can be judged without a request.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use objects::ObjectId;

use super::membership::Membership;
use super::retry::{LONGEST_RETRY, Retry};
use crate::cluster::snapshot::Snapshot;
use crate::release::metadata::Read;
use crate::runtime::{Backoff, Fingerprint, Instant, RateLimit, Subscription};

/// A tenant sets the period by annotation, and must not be able to keep a worker busy with it.
const SHORTEST_PERIOD: Duration = Duration::from_millis(200);

/// What a resource needs, from least to most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    #[default]
    None,
    /// The period is over, and the watches show that nothing has changed.
    Resync,
    /// Asking again what the render read from the cluster.
    Reads,
    /// Updating the Ready condition.
    Readiness,
    Full,
}

/// An object of the deployed revision.
pub struct WatchedObject {
    pub id: ObjectId,
    pub subscription: Option<Rc<Subscription>>,
    pub snapshot: Snapshot,
    /// It matched the manifest when it was as in `snapshot`, and has not changed since.
    pub is_in_sync: bool,
}

/// The release Secrets, and what the last reconcile knew of them.
pub struct WatchedRecords {
    pub subscription: Rc<Subscription>,
    /// See [`crate::release::history::History::digest`].
    pub digest: u64,
    /// Events before this resourceVersion are covered by `digest`.
    pub version: u64,
}

impl WatchedRecords {
    /// Whether someone else has written. A change between two of our writes shows once the watch reaches the second.
    fn have_changed(&mut self) -> bool {
        let Some(event) = self.subscription.take_event() else { return false };
        if self.subscription.group_digest() == self.digest {
            // Any difference is news from now on, even if a restore of etcd takes the versions back.
            self.version = 0;
            return false;
        }
        event.version >= self.version
    }
}

/// What a full reconcile leaves to be watched.
#[derive(Default)]
pub struct Watched {
    pub records: Option<WatchedRecords>,
    pub sources: Vec<Rc<Subscription>>,
    /// The deployed revision, and its objects.
    pub revision: u32,
    pub objects: Vec<WatchedObject>,
    /// Subscriptions of an unfinished attempt, kept so that a retry does not start their informers anew.
    pub parked: Vec<(ObjectId, Rc<Subscription>)>,
    pub reads: Vec<Read>,
    /// Something matters that no watch shows.
    pub needs_polling: bool,
    pub on_readiness_change: Work,
    pub on_any_change: Work,
    /// When a full reconcile is needed, whatever the events.
    pub due: Option<Instant>,
}

impl Watched {
    pub fn requeue_at(&mut self, moment: Instant) {
        self.due = Some(self.due.map_or(moment, |due| due.min(moment)));
    }

    fn is_synced(&self) -> bool {
        let mut others = self.records.iter().map(|records| &records.subscription).chain(&self.sources);
        others.all(|subscription| subscription.is_synced()) && self.objects.iter().all(WatchedObject::is_synced)
    }

    fn take_object_events(&mut self) -> Work {
        let mut work = Work::None;
        for object in &mut self.objects {
            let event = object.subscription.as_ref().and_then(|subscription| subscription.take_event());
            let Some(event) = event.filter(|event| event.replaces(object.snapshot.version)) else { continue };
            let Some(snapshot) = event.snapshot.filter(|snapshot| snapshot.content == object.snapshot.content) else {
                (object.is_in_sync, work) = (false, Work::Full);
                continue;
            };
            if snapshot.not_ready != object.snapshot.not_ready {
                work = work.max(self.on_readiness_change);
            }
            (object.snapshot, work) = (snapshot, work.max(self.on_any_change));
        }
        work
    }
}

impl WatchedObject {
    pub fn is_synced(&self) -> bool {
        self.subscription.as_ref().is_some_and(|subscription| subscription.is_synced())
    }
}

#[derive(Default)]
pub struct ReconcileState {
    /// Of the resource as the last reconcile left it.
    pub fingerprint: Option<Fingerprint>,
    pub watched: Watched,
    /// Zero for no resync.
    period: Duration,
    pub last_resync: Option<Instant>,
    pub retry: Option<Box<Retry>>,
    /// For faults other than a failed release action.
    pub errors: Backoff,
    pub repairs: HashMap<ObjectId, RateLimit>,
    /// The memory to reserve before the next reconcile, since the last one found the budget taken.
    pub memory_wanted: Option<usize>,
    /// The finalizer is off, whatever a late event may show.
    pub is_finalized: bool,
    /// What the events so far call for, until a reconcile takes it.
    pub work: Work,
    /// Present if the watch has a `rollout`.
    pub membership: Option<Membership>,
    pub first_reconcile: Option<super::activity::Underway>,
}

impl ReconcileState {
    pub fn period(&self) -> Duration {
        self.period
    }

    pub fn set_period(&mut self, period: Duration) {
        self.period = if period.is_zero() { period } else { period.max(SHORTEST_PERIOD) };
    }

    /// Takes in the events, and adds what they call for to [`Self::work`].
    pub fn take_events(&mut self, fingerprint: Fingerprint, now: Instant) {
        // Only a restore of etcd takes a deletion back.
        let is_restored = |known: Fingerprint| known.is_terminating && !fingerprint.is_terminating;
        if self.fingerprint.is_some_and(|known| known.uid != fingerprint.uid || is_restored(known)) {
            *self = Self::default();
        }
        if self.is_finalized {
            return;
        }
        let watched = &mut self.watched;
        let reasons = [
            self.fingerprint != Some(fingerprint),
            watched.due.is_some_and(|due| due <= now),
            watched.records.as_mut().is_some_and(WatchedRecords::have_changed),
            watched.sources.iter().filter_map(|source| source.take_event()).count() > 0,
        ];
        let changed = if reasons.contains(&true) { Work::Full } else { Work::None };
        for work in [changed, self.watched.take_object_events(), self.resync(now)] {
            // Each shortcut does one thing, so two of them make a full reconcile.
            let is_both = [self.work.min(work), self.work.max(work)] == [Work::Reads, Work::Readiness];
            self.work = if is_both { Work::Full } else { self.work.max(work) };
        }
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.next_resync().into_iter().chain(self.watched.due).min().filter(|_| !self.is_finalized)
    }

    /// Forgets what was found, and tries again after a while.
    pub fn start_over(&mut self, fingerprint: Fingerprint, now: Instant) {
        self.fingerprint = Some(fingerprint);
        self.watched = Watched { due: Some(now + self.errors.next(LONGEST_RETRY)), ..Watched::default() };
    }

    fn next_resync(&self) -> Option<Instant> {
        self.last_resync.filter(|_| !self.period.is_zero())?.checked_add(self.period)
    }

    fn resync(&mut self, now: Instant) -> Work {
        if self.next_resync().is_none_or(|next| now < next) {
            return Work::None;
        }
        self.last_resync = Some(now);
        if self.watched.needs_polling || !self.watched.is_synced() {
            return Work::Full;
        }
        if self.watched.reads.is_empty() { Work::Resync } else { Work::Reads }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finalized_resource_is_reconciled_again_when_a_restore_revives_it() {
        let deleted = Fingerprint { uid: 1, spec_hash: 1, status_hash: 1, is_terminating: true };
        let mut state = ReconcileState { fingerprint: Some(deleted), is_finalized: true, ..Default::default() };
        state.take_events(Fingerprint { spec_hash: 2, ..deleted }, Instant::now());
        assert_eq!(state.work, Work::None);
        state.take_events(Fingerprint { is_terminating: false, ..deleted }, Instant::now());
        assert_eq!(state.work, Work::Full);
    }

    #[test]
    fn a_tiny_period_has_a_floor_and_zero_means_never() {
        let (now, mut state) = (Instant::now(), ReconcileState::default());
        state.last_resync = Some(now);
        state.set_period(Duration::from_nanos(1));
        assert_eq!(state.next_wake(), Some(now + SHORTEST_PERIOD));
        state.set_period(Duration::ZERO);
        assert_eq!(state.next_wake(), None);
    }
}
