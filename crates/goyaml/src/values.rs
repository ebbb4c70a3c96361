//! Reading YAML into the values that templates compute with.

use gotemplate::{Budget, Map, Result, Str, Value};

use crate::{Content, Error, Mapping, Node};

impl<'d> Node<'d> {
    /// A fresh copy, as Helm reads a values file: every number is a `float64`. Fails only when the budget runs out.
    pub fn to_value(self, budget: &Budget) -> Result<Value> {
        Ok(match self.content() {
            Content::Null => Value::Nil,
            Content::Bool(value) => Value::Bool(value),
            Content::Int(value) => Value::Float(value as f64),
            Content::Uint(value) => Value::Float(value as f64),
            Content::Float(value) => budget.step(gotemplate::fmt::float_steps(value)).map(|()| Value::Float(value))?,
            Content::String(text) => text.into(),
            Content::Sequence(items) => {
                budget.step(items.len())?;
                let mut values = Vec::with_capacity(items.len());
                for item in items {
                    values.push(item.to_value(budget)?);
                }
                values.into()
            }
            Content::Mapping(mapping) => mapping.to_map(budget)?.into(),
        })
    }

    /// The node as the root of a values file, which must be a mapping or empty.
    pub fn as_values(self) -> Result<Option<Mapping<'d>>, Error> {
        self.expect_mapping("the document", "value of type map[string]interface {}")
    }

    pub(crate) fn expect_mapping(self, name: &str, go_target: &str) -> Result<Option<Mapping<'d>>, Error> {
        match self.content() {
            Content::Null => Ok(None),
            Content::Mapping(mapping) => Ok(Some(mapping)),
            _ => Err(self.mismatch(name, "a map", go_target)),
        }
    }

    pub(crate) fn mismatch(self, name: &str, wanted: &str, go_target: &str) -> Error {
        let found = self.content().json_type();
        Error::mismatch(self.line(), format!("{name} must be {wanted}, but its type is {found}"), found, go_target)
    }
}

impl Mapping<'_> {
    /// See [`Node::to_value`].
    pub fn to_map(self, budget: &Budget) -> Result<Map> {
        let mut entries = Vec::new();
        let mut outcome = Ok(());
        self.for_each(|key, node| {
            if outcome.is_ok() {
                outcome = node.to_value(budget).map(|value| entries.push((Str::from(&*key), value)));
            }
        });
        outcome?;
        budget.step(entries.len())?;
        Ok(Map::from_iter(entries))
    }
}
