//! Going back to a stored revision: on request, or to undo one that failed.

use std::future::ready;

use super::definitions::Definitions;
use super::history::Revision;
use super::marks::{Failure, Hold, Marks, Operation};
use super::record::{HookRun, Record};
use super::{Draft, Error, Release};

/// What an undo came to.
pub enum Undone {
    /// A new revision, which restores the given one.
    RolledBack(u32),
    /// The failure repeated one that the history holds, so its revision was dropped.
    Quietly,
}

impl Release<'_> {
    /// Restores revision `to` as a new revision, and notes the request so that it is acted on once.
    pub async fn roll_back(&mut self, to: u32, hold: Hold) -> Result<(), Error> {
        let marks = Marks { operation: Operation::Rollback { to }, hold: Some(hold), ..self.inherited(to) };
        self.restore(to, marks, "asked for by annotation".to_owned()).await
    }

    /// Gives up a deployed revision that did not become ready.
    pub async fn abandon(&mut self, fallback: u32, message: String) -> Result<(), Error> {
        let given_up = self.store.history.deployed().and_then(|deployed| deployed.marks.clone()).unwrap_or_default();
        let failure = Failure { attempt: given_up.attempt(), message, object: None, not_ready: true };
        let operation = Operation::Undo { to: fallback };
        let marks = Marks { operation, failure: Some(failure), hold: given_up.hold, ..self.inherited(fallback) };
        self.restore(fallback, marks, "the upgrade did not become ready".to_owned()).await
    }

    /// Puts the deployed revision back in force after the tries since, if there are any.
    pub async fn undo(&mut self) -> Result<Option<Undone>, Error> {
        let history = &self.store.history;
        let (Some(deployed), Some(latest)) = (history.deployed().cloned(), history.unfinished().last().cloned()) else {
            return Ok(None);
        };
        let earlier = &history.in_effect()[..history.in_effect().len() - 1];
        let is_undo = latest.marks.as_ref().is_some_and(|marks| matches!(marks.operation, Operation::Undo { .. }));
        let attempt = latest.marks.as_ref().map(Marks::attempt);
        if !is_undo && earlier.iter().filter_map(failure_of).any(|failure| Some(&failure.attempt) == attempt.as_ref()) {
            self.drop_repeated_try(&deployed, &latest).await?;
            if self.store.history.unfinished().is_empty() {
                return Ok(Some(Undone::Quietly));
            }
        }
        let to = deployed.number;
        let Marks { hold, probation, .. } = deployed.marks.unwrap_or_default();
        let failure = failure_of(&latest).cloned().map(|failure| Failure { not_ready: false, ..failure });
        let marks = Marks { operation: Operation::Undo { to }, failure, hold, probation, ..self.inherited(to) };
        self.restore(to, marks, "the revision after it failed".to_owned()).await?;
        Ok(Some(Undone::RolledBack(to)))
    }

    async fn drop_repeated_try(&mut self, deployed: &Revision, latest: &Revision) -> Result<(), Error> {
        let operation = Operation::Undo { to: deployed.number };
        let record = Record { hooks: Vec::new(), ..Record::clone(&*self.store.load(deployed.number).await?) };
        let mut change = self.preflight(&record, operation, &Definitions::default()).await?;
        let converged = self.converge(&mut change, operation).await;
        // With an earlier try left to undo, that one's record still names these objects.
        if converged.is_ok() || self.store.history.unfinished().len() > 1 {
            if let (Some(marks), Some(failure)) = (deployed.marks.clone(), failure_of(latest)) {
                self.store.mark(deployed.number, Marks { failure: Some(failure.clone()), ..marks }).await?;
            }
            self.store.delete(latest.number).await?;
        }
        converged.map(drop)
    }

    /// What a restored revision shares with the original.
    fn inherited(&self, number: u32) -> Marks {
        let original = self.store.history.get(number).and_then(|revision| revision.marks.clone()).unwrap_or_default();
        let Marks { inputs, reads, secret_paths, shape, .. } = original;
        Marks { inputs, reads, secret_paths, shape, ..Marks::default() }
    }

    async fn restore(&mut self, to: u32, marks: Marks, cause: String) -> Result<(), Error> {
        let history = &self.store.history;
        let is_same = |latest: &&Revision| latest.marks.as_ref().is_some_and(|m| m.operation == marks.operation);
        let resumed = history.unfinished().last().filter(is_same).map(|latest| latest.number);
        let version = resumed.unwrap_or(history.next_number());
        // The history may have dropped the original to make room for the copy.
        let mut record = Record::clone(&*self.store.load(resumed.unwrap_or(to)).await?);
        if resumed.is_none() {
            record = Record { version, parts: None, apply_method: None, ..record };
            record.info.deleted.clear();
            record.hooks.iter_mut().for_each(|hook| hook.last_run = HookRun::default());
        }
        let shape = ready(marks.shape.clone());
        self.deploy(Draft { record, marks, definitions: Definitions::default(), cause }, shape).await
    }
}

fn failure_of(revision: &Revision) -> Option<&Failure> {
    revision.marks.as_ref()?.failure.as_ref()
}
