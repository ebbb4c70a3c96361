//! A task as the loader has checked it.

use crate::error::Place;
use crate::jinja::{Node, Variables};

pub struct Task {
    pub place: Place,
    pub action: Action,
    pub conditions: Vec<Node>,
    pub vars: Variables,
    pub repeat: Option<Loop>,
    pub register: Option<String>,
    pub no_log: Option<Node>,
}

/// A module's `Node` is the dictionary of its parameters, under their main names.
pub enum Action {
    Block(Vec<Task>),
    Import(Node),
    Include(Node),
    K8s(Node),
    K8sInfo(Node),
    SetFact(Node),
    Fail(Node),
    /// Each condition comes with its source.
    Assert(Vec<(String, Node)>, Node),
    DebugMessage(Node),
    DebugVariable(String, Node),
}

pub struct Loop {
    pub source: Node,
    pub form: LoopForm,
    pub variable: String,
    pub index_variable: Option<String>,
    pub extended: bool,
}

#[derive(Clone, Copy)]
pub enum LoopForm {
    /// `loop` and `with_list`.
    List,
    /// `with_items`, which flattens one level.
    Items,
    /// `with_dict`.
    Entries,
}
