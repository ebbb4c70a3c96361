//! A template outside any chart.

use std::rc::Rc;

use gotemplate::{Functions, Numbers, Template, Templates, Value};

use crate::{Cluster, Error, functions};

/// One stand-alone template with Sprig's and Helm's functions. Threads can share it.
#[derive(Clone)]
pub struct Snippet {
    name: String,
    templates: Templates,
    functions: &'static Functions,
}

impl Snippet {
    /// `name` stands for the file in errors. `with_env` adds `env` and `expandenv`, which charts do not have.
    pub fn parse(name: &str, text: &str, with_env: bool) -> Result<Self, Error> {
        let functions = if with_env { functions::with_env() } else { functions::for_charts() };
        let mut templates = Templates::new();
        templates.add(name, &Template::parse(name, text, functions)?);
        Ok(Self { name: name.to_owned(), templates, functions })
    }

    /// Integers in `dot` are `int64`, and nil prints as nothing.
    pub fn render(&self, dot: &serde_json::Value, cluster: Rc<dyn Cluster>) -> Result<String, Error> {
        let mut context = functions::context(self.templates.clone(), self.functions, cluster);
        let output = context.include(self.name.as_bytes(), Value::from_json(dot, Numbers::Int64))?;
        Ok(functions::without_no_value(output).to_text().into_owned())
    }
}

impl std::fmt::Debug for Snippet {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Snippet").field(&self.name).finish()
    }
}
