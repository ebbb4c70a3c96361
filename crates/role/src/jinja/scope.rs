//! The variables that a task sees, in Ansible's order of precedence.

use std::collections::HashMap;
use std::sync::Arc;

use super::Node;
use crate::value::Value;

pub type Variables = Arc<HashMap<String, Node>>;

/// Within each list a later layer wins, and a later field wins over an earlier one.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Defaults, role variables, then the `vars` of blocks, imports and the task.
    pub declared: Vec<Variables>,
    /// What `set_fact` and `register` have stored.
    pub facts: Variables,
    /// The `vars` and loop variables of `include_tasks`.
    pub included: Vec<Variables>,
    /// The resource and the watch's `vars`, which are Ansible's extra variables; then the task's loop variables.
    pub fixed: Vec<Variables>,
}

impl Scope {
    pub fn get(&self, name: &str) -> Option<&Node> {
        let layers = self.declared.iter().chain([&self.facts]).chain(&self.included).chain(&self.fixed);
        layers.rev().find_map(|layer| layer.get(name))
    }

    pub fn layer(entries: impl IntoIterator<Item = (String, Value)>) -> Variables {
        Arc::new(entries.into_iter().map(|(name, value)| (name, Node::Data(value))).collect())
    }
}
