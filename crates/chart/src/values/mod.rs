//! Values: a chart's defaults, the user's overrides, and how the two combine.

mod coalesce;
mod defaults;
mod set;

use gotemplate::{Budget, Map, Numbers, Value};
use serde_json::Value as Json;

pub(crate) use coalesce::{Nulls, apply_defaults, copy_only, deep_copy, fill, share_globals, table_at, value_at};
pub(crate) use defaults::Defaults;
pub use set::{SetError, SetSyntax};

use crate::{Error, LoadError, fields};

/// The values that a user gives, built up as Helm's command line builds them.
#[derive(Default)]
pub struct Values(pub(crate) Map);

impl Values {
    /// Takes values as a resource's spec gives them: integers are `int64`, other numbers `float64`.
    pub fn from_json(members: &serde_json::Map<String, Json>) -> Self {
        Self(Map::from_json(members, Numbers::Int64))
    }

    /// Lays a values file over these values. All its numbers are `float64`. `name` names the file in errors.
    pub fn merge_file(&mut self, name: &str, text: &[u8]) -> Result<(), Error> {
        let file = fields::decode(text, Defaults::read).map_err(|error| LoadError::in_file(name.into(), error))?;
        overlay(&self.0, &file.thaw());
        Ok(())
    }

    /// Applies one argument of `--set` or its relatives.
    pub fn set(&mut self, syntax: SetSyntax, expression: &str) -> Result<(), Error> {
        Ok(set::apply(&self.0, syntax, expression)?)
    }
}

/// Applies one argument of `--set-string`. On an error `values` is unchanged.
pub fn set_string(values: &mut serde_json::Map<String, Json>, expression: &str) -> Result<(), Error> {
    let mut changed = Values::from_json(values);
    changed.set(SetSyntax::String, expression)?;
    if let Json::Object(members) = Value::Map(changed.0).to_json(&Budget::default())? {
        *values = members;
    }
    Ok(())
}

fn overlay(base: &Map, top: &Map) {
    for (key, value) in top.entries() {
        match (base.get(&key), value) {
            (Some(Value::Map(base)), Value::Map(top)) => overlay(&base, &top),
            (_, value) => base.insert(key, value),
        }
    }
}
