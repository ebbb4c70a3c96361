//! Forgiving reads and writes of JSON objects, where a missing field is an empty one.

use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

pub trait Json {
    /// The string, or `""`.
    fn text(&self) -> &str;
    /// The list's items, or none.
    fn items(&self) -> &[Value];
    /// The list's strings.
    fn texts(&self) -> impl Iterator<Item = &str>;
    /// The object's members, or none.
    fn members(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A Kubernetes object's `kind`.
    fn kind(&self) -> &str;
    /// A Kubernetes object's `metadata.name`.
    fn name(&self) -> &str;
    /// A Kubernetes object's API group.
    fn group(&self) -> &str;
    /// Whether it is null, or an empty string, list or object.
    fn is_blank(&self) -> bool;
    /// The value at a path of keys. Whatever stands in the way and is no object becomes one.
    fn at(&mut self, path: &[&str]) -> &mut Value;
    /// The list at a path of keys, made if there is none.
    fn list_at(&mut self, path: &[&str]) -> &mut Vec<Value>;
    /// The items of the list under `key`, if there is one.
    fn items_mut(&mut self, key: &str) -> &mut [Value];
    fn remove(&mut self, key: &str) -> Option<Value>;
    /// Lays `other` over this value, object by object.
    fn overlay(&mut self, other: &Value);
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }

    fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn kind(&self) -> &str {
        self["kind"].text()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn group(&self) -> &str {
        group_of(self["apiVersion"].text())
    }

    fn is_blank(&self) -> bool {
        match self {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            _ => false,
        }
    }

    fn at(&mut self, path: &[&str]) -> &mut Value {
        path.iter().fold(self, |value, key| {
            if !value.is_object() {
                *value = Value::Object(Map::new());
            }
            &mut value[*key]
        })
    }

    fn list_at(&mut self, path: &[&str]) -> &mut Vec<Value> {
        let value = self.at(path);
        if !value.is_array() {
            *value = Value::Array(Vec::new());
        }
        value.as_array_mut().expect("just made a list")
    }

    fn items_mut(&mut self, key: &str) -> &mut [Value] {
        self.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    fn remove(&mut self, key: &str) -> Option<Value> {
        self.as_object_mut()?.remove(key)
    }

    fn overlay(&mut self, other: &Value) {
        match other {
            Value::Object(members) if self.is_object() => {
                members.iter().for_each(|(key, value)| self[key].overlay(value));
            }
            _ => *self = other.clone(),
        }
    }
}

/// `apps` for `apps/v1`, and `""` for `v1`.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The pod template's spec of a workload, or a Pod's own.
pub fn pod_spec(object: &Value) -> Option<&Value> {
    ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/spec"]
        .into_iter()
        .filter_map(|pointer| object.pointer(pointer))
        .find(|spec| spec["containers"].is_array())
}

/// A pod spec's containers, init containers included.
pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> + Clone {
    pod["containers"].items().iter().chain(pod["initContainers"].items())
}
