//! One resource's dealings with the fleet of a rollout.

use std::rc::Rc;

use objects::readiness::condition;
use objects::{Fields, ObjectId};
use serde_json::Value;

use super::conditions::Reason;
use super::fleet::{self, Fleet, Key};
use super::observation::Observation;
use super::plan::rollout::{self, Turn};
use super::resource::ResourceClient;
use crate::redact::Redacted;

pub struct Membership {
    fleet: Rc<Fleet>,
    key: Key,
    /// As the latest reconcile saw it.
    turn: Turn,
}

impl Membership {
    /// Tells the fleet that a reconcile of the resource begins.
    pub fn enter(fleet: &Rc<Fleet>, id: &ObjectId, resource: &Value) -> Self {
        let key = fleet::key(id);
        fleet.enter(&key);
        // Until the fleet is known, what the status says stands, so that a restart rewrites none.
        let shown = condition(resource, "UpToDate", "False").map_or("", |it| it.text("/reason"));
        let shown = if shown == Reason::RolloutHalted.to_string() { Turn::Halted } else { Turn::Wait };
        Self { turn: fleet.turn(&key).unwrap_or(shown), fleet: fleet.clone(), key }
    }

    /// Whether the resource must be reconciled for the rollout's sake.
    pub fn has_news(&self) -> bool {
        self.fleet.has_news(&self.key, self.turn)
    }

    pub fn refresh_turn(&mut self) -> Turn {
        self.turn = self.fleet.turn(&self.key).unwrap_or(self.turn);
        self.turn
    }

    /// See [`Fleet::take_turn`].
    pub fn take_turn(&self) -> bool {
        self.fleet.take_turn(&self.key)
    }

    /// See [`Fleet::skip`].
    pub fn skip(&self) {
        self.fleet.skip(&self.key);
    }

    /// Makes an Event if this resource's failure is what halts the rollout.
    pub async fn report_phase(&self, client: &ResourceClient<'_>, observed: &Observation, is_at_rest: bool) {
        let Some(phase) = rollout::phase(observed, is_at_rest) else { return };
        if self.fleet.report(&self.key, phase) {
            let chart = &observed.settings.charts[0].label;
            let message = format!(
                "This upgrade has failed, so the rollout of {chart} is halted. Deploy a fixed chart or the old one, or \
                 run `helm-operator retry`"
            );
            client.announce(Reason::RolloutHalted, &Redacted::public(message)).await;
        }
    }
}
