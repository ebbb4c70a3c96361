//! Making one live object match its manifest.

use std::collections::HashMap;
use std::sync::OnceLock;

use objects::merge::{Mode, merge, replacement, stated_fields};
use objects::patch::{covers, differences, keep_live, merge_patch, replaces_list};
use objects::{Fields, IgnoredFields, Object, ObjectId, map_at};
use serde_json::Value;

use super::api::{Api, ApiError, Effect};
use super::autoscaling::Autoscalers;
use super::ownership::Owner;

/// Other controllers write to the same objects, so a conflict is read again and retried.
const ATTEMPTS: u32 = 6;

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it exists and belongs to {0}")]
    Foreign(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfGone {
    Create,
    Fail,
}

/// The step from one manifest to another.
pub struct Patcher<'a> {
    pub api: &'a Api,
    pub owner: &'a Owner,
    pub ignored: &'a [IgnoredFields],
    pub manifests: Manifests<'a>,
    pub mode: Mode,
    /// Replace objects whole, as `helm upgrade --force` does.
    pub replace: bool,
}

/// The objects before and after a step, indexed on first use so that no object costs a scan of all.
pub struct Manifests<'a> {
    previous: &'a [Object],
    next: &'a [Object],
    previous_by_id: OnceLock<HashMap<&'a ObjectId, Vec<&'a Object>>>,
    autoscalers: OnceLock<Autoscalers<'a>>,
}

impl<'a> Manifests<'a> {
    /// `previous` has the objects of every revision that may have left fields behind.
    pub fn new(previous: &'a [Object], next: &'a [Object]) -> Self {
        Self { previous, next, previous_by_id: OnceLock::new(), autoscalers: OnceLock::new() }
    }

    fn previous(&self, id: &ObjectId) -> Vec<Value> {
        let index = self.previous_by_id.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            self.previous.iter().for_each(|object| index.entry(object.id()).or_default().push(object));
            index
        });
        index.get(id).into_iter().flatten().map(|object| stated_fields(object)).collect()
    }

    fn autoscalers(&self) -> &Autoscalers<'a> {
        self.autoscalers.get_or_init(|| Autoscalers::of(self.previous, self.next))
    }
}

impl Patcher<'_> {
    /// Creates or patches the object, given its state when last read, and returns what the server then holds.
    pub async fn apply(&self, object: &Object, live: Option<Value>, effect: Effect) -> Result<Value, ApplyError> {
        self.write_with_retries(object, live, effect, IfGone::Create).await
    }

    /// As [`Self::apply`], but an object that has been deleted meanwhile stays so.
    pub async fn update(&self, object: &Object, live: Value) -> Result<Value, ApplyError> {
        self.write_with_retries(object, Some(live), Effect::Persist, IfGone::Fail).await
    }

    async fn write_with_retries(
        &self,
        object: &Object,
        mut live: Option<Value>,
        effect: Effect,
        if_gone: IfGone,
    ) -> Result<Value, ApplyError> {
        let mut attempt = 1;
        loop {
            let wanted = self.wanted(object, live.as_ref()).await?;
            let error = match self.write(object, live.as_ref(), &wanted, effect).await {
                Ok(written) => return Ok(written),
                Err(error) => error,
            };
            let is_stale = error.is_conflict() || (error.is_not_found() && live.is_some());
            if attempt == ATTEMPTS || !(is_stale || self.owner.learn_from_refusal(self.api, &error, &wanted).await) {
                return Err(error.into());
            }
            attempt += 1;
            let found = self.api.get(&object.target).await?;
            if let Some(newcomer) = found.as_ref().filter(|found| live.is_none() && !self.owner.owns(found)) {
                return Err(ApplyError::Foreign(self.owner.describe_owner_of(newcomer)));
            }
            if found.is_none() && if_gone == IfGone::Fail {
                return Err(error.into());
            }
            live = found;
        }
    }

    /// The object as it should be, with its marks: the manifest itself where nothing is live, else merged into `live`.
    pub async fn wanted(&self, object: &Object, live: Option<&Value>) -> Result<Value, ApiError> {
        let Some(live) = live else {
            let mut wanted = object.body.clone();
            self.owner.mark(object.id(), &mut wanted);
            return Ok(wanted);
        };
        let mut wanted = self.merged(object, live);
        if wanted.at("/spec/replicas") != live.at("/spec/replicas")
            && self.manifests.autoscalers().scale(self.api, object.id()).await?
        {
            keep_live(&mut wanted, live, &["spec".into(), "replicas".into()]);
        }
        Ok(wanted)
    }

    /// Whether the live object has another number of replicas than it should, were there no autoscaler.
    pub fn is_scaled(&self, object: &Object, live: &Value) -> bool {
        let differs = |body: &Value| {
            !body.at("/spec/replicas").is_null() && body.at("/spec/replicas") != live.at("/spec/replicas")
        };
        differs(&object.body) && differs(&self.merged(object, live))
    }

    fn merged(&self, object: &Object, live: &Value) -> Value {
        let mut merged = if self.replace {
            replacement(&object.body, live, self.mode)
        } else {
            let previous = self.manifests.previous(object.id());
            merge(&previous.iter().collect::<Vec<_>>(), &stated_fields(object), live, self.mode)
        };
        for path in self.ignored.iter().filter(|rule| rule.objects.matches(object.id())).flat_map(|rule| &rule.paths) {
            keep_live(&mut merged, live, path);
        }
        self.owner.mark(object.id(), &mut merged);
        merged
    }

    async fn write(
        &self,
        object: &Object,
        live: Option<&Value>,
        wanted: &Value,
        effect: Effect,
    ) -> Result<Value, ApiError> {
        let Some(live) = live else { return self.api.create(&object.target, wanted, effect).await };
        if self.replace {
            return self.api.replace(&object.target, &pinned(wanted.clone(), live), effect).await;
        }
        let Some(patch) = merge_patch(live, wanted) else { return Ok(live.clone()) };
        if replaces_list(&patch) {
            return self.api.patch(&object.target, &pinned(patch, live), effect).await;
        }
        let written = self.api.patch(&object.target, &patch, effect).await?;
        if effect == Effect::DryRun {
            return Ok(written);
        }
        // An edit between the read and the patch must not be taken for the server's normalisation.
        match merge_patch(&written, &self.wanted(object, Some(&written)).await?) {
            Some(rest) if !covers(&patch, &rest) => {
                self.api.patch(&object.target, &pinned(rest, &written), effect).await
            }
            _ => Ok(written),
        }
    }
}

/// Makes the write fail with a conflict unless the object is still as in `live`.
fn pinned(mut body: Value, live: &Value) -> Value {
    map_at(&mut body, &["metadata"]).insert("resourceVersion".into(), live["metadata"]["resourceVersion"].clone());
    body
}

/// A digest of where an object differs from what was wanted. Taken when the server has just accepted the object, it
/// stands for values that were normalised and fields that were dropped; the same digest later on means no drift.
pub fn normalisation_digest(live: &Value, wanted: &Value) -> Option<String> {
    let found: Vec<String> = differences(live, wanted).iter().map(|(at, value)| format!("{at}={value}")).collect();
    (!found.is_empty()).then(|| objects::digest::short(&[&found.join("\n")]))
}
