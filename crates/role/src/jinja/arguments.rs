//! Python's calling convention, where a parameter is given by position or by name.

use std::collections::VecDeque;

use minijinja::value::{Rest, ValueOrKwargs};

use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Dict, Value, python};

/// The settled arguments of a call. A function takes its parameters in order; what it leaves is an error.
#[derive(Default)]
pub struct Arguments {
    positional: VecDeque<Value>,
    named: Dict,
}

/// A filter or test, given its input and its other arguments.
pub type Function = fn(&Value, &mut Arguments) -> Result<Value>;

impl Arguments {
    pub fn new(values: &[Value]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for given in values {
            let settled = value::settle(given)?;
            match value::as_dict(&settled) {
                Some(named) if given.is_kwargs() => arguments.named = named.clone(),
                _ => arguments.positional.push_back(settled),
            }
        }
        Ok(arguments)
    }

    /// Calls `function` for the engine, and names it in any error.
    pub fn call(
        name: &str,
        values: Rest<ValueOrKwargs>,
        function: impl FnOnce(&mut Arguments) -> Result<Value>,
    ) -> Result<Value, minijinja::Error> {
        let result = Arguments::new(&values.into_values()).and_then(|mut arguments| {
            let result = function(&mut arguments)?;
            arguments.finish()?;
            limits::allocate(result.as_str().map_or(0, str::len))?;
            Ok(result)
        });
        Ok(result.map_err(|error| error.during(name))?)
    }

    pub fn finish(&self) -> Result<()> {
        match self.named.keys().next() {
            Some(name) => Err(Error::unsupported("the argument", name.to_string())),
            None if self.positional.is_empty() => Ok(()),
            None => Err(Error::invalid("too many arguments")),
        }
    }

    /// The next parameter, which may be undefined or `None`.
    pub fn any(&mut self, name: &str) -> Option<Value> {
        self.positional.pop_front().or_else(|| self.named.shift_remove(&Value::from(name)))
    }

    pub fn required(&mut self, name: &str) -> Result<Value> {
        let given = self.any(name).ok_or_else(|| Error::invalid(format!("the argument `{name}` is missing")))?;
        value::require_complete(&given).map(|()| given)
    }

    /// The next parameter, unless it is left out or `None`.
    pub fn optional(&mut self, name: &str) -> Result<Option<Value>> {
        let given = self.any(name).filter(|given| !given.is_none());
        given.iter().try_for_each(value::require_complete).map(|()| given)
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.required(name).map(|given| python::str(&given))
    }

    pub fn text_or(&mut self, name: &str, default: &str) -> Result<String> {
        Ok(self.optional(name)?.map_or_else(|| default.to_owned(), |given| python::str(&given)))
    }

    pub fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        Ok(self.optional(name)?.map_or(default, |given| given.is_true()))
    }

    pub fn integer(&mut self, name: &str) -> Result<Option<i64>> {
        let convert = |given: Value| given.as_i64().ok_or_else(|| value::wrong_type("an integer", &given));
        self.optional(name)?.map(convert).transpose()
    }

    /// A width or count; Python reads a negative one as zero.
    pub fn size(&mut self, name: &str) -> Result<Option<usize>> {
        Ok(self.integer(name)?.map(|number| usize::try_from(number).unwrap_or(0)))
    }

    /// The remaining positional arguments.
    pub fn rest(&mut self) -> Result<Vec<Value>> {
        self.positional.drain(..).map(|given| value::require_complete(&given).map(|()| given)).collect()
    }

    /// The remaining named arguments.
    pub fn options(&mut self) -> Dict {
        std::mem::take(&mut self.named)
    }
}
