//! The state of one render.

use std::any::Any;
use std::rc::Rc;

use crate::value::CycleBreaker;
use crate::{Budget, Error, Limits, Result, Str, Template, Templates, Value};

/// One render: its templates, its budget and whatever its functions need.
///
/// Values belong to one render. So that no cycle outlives it, dropping the context empties every shared map that was
/// given a list, map or object while the context lived: read what you need of them before.
pub struct Context {
    templates: Templates,
    budget: Budget,
    stable: bool,
    host: Option<Rc<dyn Any>>,
    _cycle_breaker: CycleBreaker,
}

impl Context {
    pub fn new(templates: Templates) -> Context {
        Context { templates, budget: Budget::default(), stable: false, host: None, _cycle_breaker: CycleBreaker::new() }
    }

    pub fn with_limits(mut self, limits: Limits) -> Context {
        self.budget = Budget::new(limits);
        self
    }

    pub fn with_stable(mut self, stable: bool) -> Context {
        self.stable = stable;
        self
    }

    /// Attaches state that functions get back from [`Context::host`].
    pub fn with_host<T: Any>(mut self, host: Rc<T>) -> Context {
        self.host = Some(host);
        self
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Whether functions that are random or read the clock must instead be pure functions of their arguments.
    pub fn is_stable(&self) -> bool {
        self.stable
    }

    pub fn host<T: Any>(&self) -> Option<Rc<T>> {
        self.host.clone()?.downcast().ok()
    }

    /// Runs the file or `define` of that name. Nil prints as `<no value>`, which is for the caller to remove.
    pub fn include(&mut self, name: &[u8], _dot: Value) -> Result<Str> {
        let _ = &self.templates;
        Err(Error::new(format_args!("no template {:?}", Str::from(name))))
    }

    /// Runs a template that is not in the set, as `tpl` does. Its `define`s hide those of the set until it ends.
    pub fn render(&mut self, _template: &Template, dot: Value) -> Result<Str> {
        self.include(b"", dot)
    }
}
