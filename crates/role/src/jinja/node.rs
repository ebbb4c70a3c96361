//! A YAML value of a role, whose strings may be templates.

use crate::error::Result;
use crate::value::{self, Value, python};

#[derive(Debug, Clone)]
pub enum Node {
    /// Settled, and never evaluated.
    Data(Value),
    /// The name of a template in the [`super::Library`].
    Template(String),
    List(Vec<Node>),
    Dict(Vec<(Node, Node)>),
}

impl Node {
    /// A list, as data if no item holds a template.
    pub fn list(items: Vec<Node>) -> Result<Node> {
        match items.iter().map(Node::data).collect::<Option<Vec<_>>>() {
            Some(data) => value::list(data).map(Node::Data),
            None => Ok(Node::List(items)),
        }
    }

    /// A dictionary, as data if no entry holds a template.
    pub fn dict(entries: Vec<(Node, Node)>) -> Result<Node> {
        match entries.iter().map(|(key, item)| key.data().zip(item.data().cloned())).collect::<Option<Vec<_>>>() {
            Some(data) => value::dict(data).map(Node::Data),
            None => Ok(Node::Dict(entries)),
        }
    }

    pub fn data(&self) -> Option<&Value> {
        if let Node::Data(data) = self { Some(data) } else { None }
    }

    /// The string, if this is one without a template.
    pub fn text(&self) -> Option<String> {
        self.data()?.as_str().map(str::to_owned)
    }

    pub fn member(&self, name: &str) -> Option<Node> {
        match self {
            Node::Data(data) => value::as_dict(data)?.get(&Value::from(name)).cloned().map(Node::Data),
            Node::Dict(entries) => {
                entries.iter().find(|(key, _)| key.text().as_deref() == Some(name)).map(|(_, item)| item.clone())
            }
            _ => None,
        }
    }

    pub fn keys(&self) -> Vec<String> {
        match self {
            Node::Data(data) => value::as_dict(data).into_iter().flatten().map(|(key, _)| python::str(key)).collect(),
            Node::Dict(entries) => entries.iter().filter_map(|(key, _)| key.text()).collect(),
            _ => Vec::new(),
        }
    }

    /// The items of a list, or else the node itself.
    pub fn one_or_many(&self) -> Vec<Node> {
        match self {
            Node::List(items) => items.clone(),
            Node::Data(data) => value::one_or_many(data).iter().cloned().map(Node::Data).collect(),
            _ => vec![self.clone()],
        }
    }
}
