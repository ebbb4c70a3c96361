//! Drafts of installs and upgrades.

use super::definitions::Definitions;
use super::history::Revision;
use super::marks::{Inputs, Marks, Operation};
use super::record::Record;
use super::{Draft, Error, Release};

impl Release<'_> {
    /// An upgrade where a revision is deployed, else an install, however many have failed.
    pub fn next_operation(&self) -> Operation {
        if self.store.history.deployed().is_some() { Operation::Upgrade } else { Operation::Install }
    }

    /// The next revision, made of a fresh render.
    pub async fn draft(&mut self, mut record: Record, marks: Marks, definitions: Definitions) -> Result<Draft, Error> {
        self.owner.release_name().clone_into(&mut record.name);
        record.namespace.clone_from(&self.owner.namespace);
        record.version = self.store.history.next_number();
        if let Some(earliest) = self.store.history.in_effect().first().map(|revision| revision.number) {
            record.info.first_deployed.clone_from(&self.store.load(earliest).await?.info.first_deployed);
        }
        let marks = Marks { operation: self.next_operation(), ..marks };
        Ok(Draft { record, marks, definitions, cause: String::new() })
    }

    /// The latest revision, if it is an unfinished try of these inputs. Resuming it keeps its random values, which
    /// may be live already, and adds nothing to the history.
    pub fn resumable(&self, inputs: &Inputs) -> Option<(u32, Marks)> {
        let Revision { number, marks, .. } = self.store.history.unfinished().last()?;
        let is_same = |marks: &Marks| marks.operation == self.next_operation() && marks.inputs.as_ref() == Some(inputs);
        Some((*number, marks.clone().filter(is_same)?))
    }
}
