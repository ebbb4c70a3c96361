//! Finding and repairing objects that no longer match the deployed revision.

use objects::kinds::is_built_in_group;
use objects::merge::Mode;
use objects::patch::differences;
use objects::{Fields, Object};
use serde_json::{Value, json};

use super::{Applier, Patcher, verb};
use crate::cluster::api::{ApiError, Effect};
use crate::cluster::apply::{ApplyError, normalisation_digest};
use crate::cluster::ownership::{is_kept, mark_kept, release_of};
use crate::cluster::snapshot::Snapshot;
use crate::release::Error;

const ATTEMPTS: u32 = 5;
const FIELDS_NAMED: usize = 5;

/// A live object against its manifest.
pub enum Comparison {
    InSync(InSync),
    /// A Job that has deleted itself, as it was told to. Restoring it would run it for ever.
    Expired,
    Missing,
    Edited {
        live: Value,
        expected: Value,
    },
}

pub struct InSync {
    pub snapshot: Snapshot,
    /// A digest of what the server normalised or dropped.
    pub normalisation: Option<String>,
    /// It can drift with no event of its own: when its autoscaler goes, or its CRD starts to accept a field.
    pub needs_polling: bool,
}

impl Comparison {
    /// What differs, without any value.
    pub fn summary(&self) -> String {
        let Self::Edited { live, expected } = self else { return "missing".to_owned() };
        let found = differences(live, expected).into_iter().map(|(pointer, _)| pointer);
        let is_bookkeeping = |at: &String| at == "/metadata/generation" || at.starts_with("/metadata/managedFields");
        found.filter(|pointer| !is_bookkeeping(pointer)).take(FIELDS_NAMED).collect::<Vec<_>>().join(", ")
    }
}

/// See [`Comparison::Expired`].
pub fn expires(object: &Object) -> bool {
    object.id().is("batch", "Job") && !object.body.at("/spec/ttlSecondsAfterFinished").is_null()
}

impl<'a> Applier<'a> {
    /// For comparing and repairing `objects`, which are all of the deployed revision's.
    pub fn drift_patcher<'b>(&self, objects: &'b [Object]) -> Patcher<'b>
    where
        'a: 'b,
    {
        self.patcher(&[], objects, Mode::Drift)
    }

    /// Compares one of the deployed revision's objects with the cluster, and changes nothing. `known` is its stored
    /// normalisation digest.
    pub async fn compare(
        &self,
        patcher: &Patcher<'_>,
        object: &Object,
        known: Option<&String>,
    ) -> Result<Comparison, Error> {
        for _ in 0..ATTEMPTS {
            if let Some(comparison) = self.compare_once(patcher, object, known).await? {
                return Ok(comparison);
            }
        }
        let cause =
            ApiError::Refused { code: 409, message: "something else keeps changing it".into(), causes: Vec::new() };
        Err(Error::on("compare", object.id())(cause))
    }

    /// Finds with no request that an object is in sync, if a watch has listed it so. Nothing else is concluded.
    pub async fn compare_listed(
        &self,
        patcher: &Patcher<'_>,
        object: &Object,
        known: Option<&String>,
    ) -> Option<InSync> {
        let live = self.0.host.listed(object).await.filter(|live| self.0.owner.owns(live))?;
        let state = in_sync(patcher, object, &live, &patcher.wanted(object, Some(&live)).await.ok()?);
        let is_known = state.normalisation.is_none() || state.normalisation.as_ref() == known;
        (is_known && !state.needs_polling).then_some(state)
    }

    /// Gives `None` if the object changed between the read and the dry run, so that the two cannot be compared.
    async fn compare_once(
        &self,
        patcher: &Patcher<'_>,
        object: &Object,
        known: Option<&String>,
    ) -> Result<Option<Comparison>, Error> {
        let (id, owner) = (object.id(), self.0.owner);
        let Some(live) = self.0.read(&object.target).await? else {
            return Ok(Some(if expires(object) { Comparison::Expired } else { Comparison::Missing }));
        };
        // Taking it back would start a fight with whoever took it.
        if release_of(&live).is_some() && !owner.owns(&live) && !owner.has_marked(&live) {
            return Err(Error::on("restore", id)(ApplyError::Foreign(owner.describe_owner_of(&live))));
        }
        let wanted = patcher.wanted(object, Some(&live)).await.map_err(Error::on("compare", id))?;
        let state = in_sync(patcher, object, &live, &wanted);
        let is_known = state.normalisation.as_ref() == known && !is_pruned(object, &live, &wanted);
        if state.normalisation.is_none() || is_known {
            return Ok(Some(Comparison::InSync(state)));
        }
        // Only the server knows whether `0.5` is `500m`.
        let expected = match patcher.apply(object, Some(live.clone()), Effect::DryRun).await {
            Ok(expected) => expected,
            Err(ApplyError::Api(cause)) if cause.is_transient() || cause.is_conflict() => {
                return Err(Error::on("compare", id)(cause));
            }
            Err(_) => wanted,
        };
        if Snapshot::of(id, &expected).content == state.snapshot.content {
            return Ok(Some(Comparison::InSync(state)));
        }
        Ok((expected.version() == live.version()).then_some(Comparison::Edited { live, expected }))
    }

    pub async fn repair(&self, patcher: &Patcher<'_>, object: &Object, live: Option<Value>) -> Result<InSync, Error> {
        let on_error = Error::on(verb(live.as_ref()), object.id());
        let written = patcher.apply(object, live, Effect::Persist).await.map_err(on_error)?;
        accepted(patcher, object, &written).await
    }

    /// Whether the object has lost the marks by which it is watched, and collected or kept.
    pub fn lacks_marks(&self, object: &Object, live: &Value) -> bool {
        let mut marked = live.clone();
        self.0.owner.mark(object.id(), &mut marked);
        marked != *live || (is_kept(&object.body) && !is_kept(live))
    }

    /// Restores the marks and nothing else.
    pub async fn mark(&self, object: &Object, live: Value) -> Result<(), Error> {
        let mut bare = Object { target: object.target.clone(), body: json!({}) };
        if is_kept(&object.body) {
            mark_kept(&mut bare.body);
        }
        match self.patcher(&[], &[], Mode::Drift).update(&bare, live).await {
            Err(ApplyError::Api(cause)) if cause.is_not_found() => Ok(()),
            applied => applied.map(drop).map_err(Error::on("mark", object.id())),
        }
    }

    /// Whether the garbage collector has taken the resource's reference off the objects, as `--cascade=orphan` asks.
    pub async fn are_orphaned(&self, objects: &[Object]) -> Result<bool, Error> {
        let (owner, mut has_orphan) = (self.0.owner, false);
        for object in objects {
            let Some(live) = self.0.read(&object.target).await? else { continue };
            if owner.is_referenced_by(&live) {
                return Ok(false);
            }
            has_orphan |= owner.owns(&live) && !owner.has_marked(&live);
        }
        Ok(has_orphan)
    }
}

/// The state of an object that the server has just accepted.
pub(super) async fn accepted(patcher: &Patcher<'_>, object: &Object, written: &Value) -> Result<InSync, Error> {
    let wanted = patcher.wanted(object, Some(written)).await.map_err(Error::on("compare", object.id()))?;
    Ok(in_sync(patcher, object, written, &wanted))
}

fn in_sync(patcher: &Patcher<'_>, object: &Object, live: &Value, wanted: &Value) -> InSync {
    InSync {
        snapshot: Snapshot::of(object.id(), live),
        normalisation: normalisation_digest(live, wanted),
        needs_polling: patcher.is_scaled(object, live) || is_pruned(object, live, wanted),
    }
}

/// Whether a custom resource lacks a field of its manifest, which its CRD may accept one day.
fn is_pruned(object: &Object, live: &Value, wanted: &Value) -> bool {
    !is_built_in_group(&object.id().group) && differences(live, wanted).iter().any(|(_, found)| found.is_null())
}
