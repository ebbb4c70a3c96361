//! Jinja as Ansible configures it.

mod arguments;
mod clock;
mod filters;
mod literals;
mod lookups;
mod methods;
mod node;
mod predicates;
mod prepare;
mod scope;
mod session;

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};

pub use self::node::Node;
pub use self::scope::{Scope, Variables};
pub use self::session::Session;
use crate::error::{Cause, Error, Place, Result};
use crate::files::Files;
use crate::kinds::KindUse;
use crate::limits;
use crate::value;

/// What the tasks and templates compiled so far ask for.
#[derive(Clone, Default)]
pub struct Needs {
    pub tasks: Vec<Reference>,
    pub templates: Vec<Reference>,
    pub kinds: Vec<KindUse>,
}

/// A file that the role asks for.
#[derive(Debug, Clone)]
pub struct Reference {
    /// `None` where the name is only known at render time.
    pub name: Option<String>,
    pub place: Place,
}

/// Every template of a role, compiled. A file's name is its path; a string's is its index in `places`.
#[derive(Clone)]
pub struct Library {
    pub files: Arc<Files>,
    engine: Environment<'static>,
    places: Vec<Place>,
    pub needs: Needs,
}

pub fn is_template(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

pub fn check_variable_name(name: &str) -> Result<()> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_word && name.starts_with(|first: char| !first.is_ascii_digit()) {
        true => Ok(()),
        false => Err(Error::invalid(format!("`{name}` is not a valid name for a variable"))),
    }
}

impl Library {
    pub fn new(files: Arc<Files>) -> Library {
        let mut engine = Environment::new();
        // Debug information is what lets an error name the undefined variable.
        engine.set_debug(true);
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        engine.set_auto_escape_callback(|_| AutoEscape::None);
        engine.set_fuel(Some(limits::TEMPLATE_STEPS));
        engine.set_formatter(session::print);
        engine.set_unknown_method_callback(methods::call);
        let searched = files.clone();
        engine.set_path_join_callback(move |name, includer| {
            searched.find_from(includer, "templates", name).unwrap_or(name).to_owned().into()
        });
        engine.remove_global("debug");
        engine.add_global("omit", value::OMIT.as_str());
        engine.add_function("undef", |_: Option<&str>| value::Value::UNDEFINED);
        filters::register(&mut engine);
        predicates::register(&mut engine);
        lookups::register(&mut engine);
        clock::register(&mut engine);
        methods::register(&mut engine);
        Library { files, engine, places: Vec::new(), needs: Needs::default() }
    }

    /// Compiles a string of a YAML file.
    pub fn add_string(&mut self, text: &str, place: &Place) -> Result<Node> {
        if !is_template(text) {
            return Ok(Node::Data(text.into()));
        }
        self.add_inline(&literals::keep_backslashes(&literals::expand_embedded(text, false)), place)
    }

    /// Compiles a bare expression, as `when` takes.
    pub fn add_expression(&mut self, text: &str, place: &Place) -> Result<Node> {
        let text = text.trim();
        if text.starts_with("{{") && text.ends_with("}}") && text.matches("{{").count() == 1 {
            return self.add_string(text, place);
        }
        let template = literals::expand_embedded(&format!("{{{{ {text} }}}}"), true);
        if template[2..].contains("{{") && text.contains("}}") {
            let advice = "`{{ }}` inside a condition is not supported: name the variable without them";
            return Err(Error::invalid(advice).at(place));
        }
        self.add_inline(&template, place)
    }

    fn add_inline(&mut self, text: &str, place: &Place) -> Result<Node> {
        let name = self.places.len().to_string();
        self.places.push(place.clone());
        self.add(&name, text, place).map(|()| Node::Template(name))
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.engine.get_template(path).is_ok()
    }

    pub fn add_file(&mut self, path: &str) -> Result<()> {
        let files = self.files.clone();
        self.add(path, &literals::expand_embedded(files.text(path)?, false), &Place::new(path, 1))
    }

    fn add(&mut self, name: &str, text: &str, place: &Place) -> Result<()> {
        let (syntax, text) = read_header(&text.replace("\r\n", "\n")).map_err(|error| error.at(place))?;
        self.engine.set_syntax(syntax);
        let source = prepare::prepare(&text, place, &self.engine, &mut self.needs)?;
        self.engine.add_template_owned(name.to_owned(), source).map_err(|error| self.explain(&error).at(place))
    }

    /// The innermost cause of an engine's error, at the innermost place.
    fn explain(&self, outermost: &minijinja::Error) -> Error {
        let place_of = |error: &minijinja::Error| {
            let (name, line) = (error.name()?, error.line()?);
            let inline = name.parse().ok().and_then(|index: usize| self.places.get(index));
            Some(inline.map_or_else(|| Place::new(name, line), |place| place.within(line)))
        };
        let (mut error, mut place) = (outermost, place_of(outermost));
        while let Some(inner) = std::error::Error::source(error).and_then(|source| source.downcast_ref()) {
            error = inner;
            place = place_of(inner).or(place);
        }
        let explained = from_engine(error);
        place.map_or(explained.clone(), |place| explained.at(&place))
    }
}

fn from_engine(error: &minijinja::Error) -> Error {
    if let Some(own) = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>()) {
        return own.clone();
    }
    let detail = error.detail().map_or_else(|| error.kind().to_string(), prepare::without_hooks);
    match error.kind() {
        ErrorKind::OutOfFuel => Error::limit(format!("a template takes more than {} steps", limits::TEMPLATE_STEPS)),
        ErrorKind::UndefinedError => Cause::Undefined(detail).into(),
        _ if detail.contains("` is undefined") => Cause::Undefined(detail).into(),
        ErrorKind::SyntaxError => Error::invalid(format!("syntax error: {detail}")),
        _ => Error::invalid(detail),
    }
}

/// Applies a first line such as `#jinja2: lstrip_blocks: True`, and turns it into a comment so that lines still count.
fn read_header(text: &str) -> Result<(SyntaxConfig, String)> {
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true);
    let mut body = text.to_owned();
    if let Some((header, rest)) = text.strip_prefix("#jinja2:").and_then(|text| text.split_once('\n')) {
        for option in header.split(',').filter(|option| !option.trim().is_empty()) {
            let (name, setting) = option.split_once(':').unwrap_or((option, ""));
            let enabled = !matches!(setting.trim(), "False" | "false" | "0");
            match name.trim() {
                "trim_blocks" => syntax.trim_blocks(enabled),
                "lstrip_blocks" => syntax.lstrip_blocks(enabled),
                "keep_trailing_newline" => syntax.keep_trailing_newline(enabled),
                other => return Err(Error::unsupported("the #jinja2 option", other)),
            };
        }
        let trims = syntax.build().is_ok_and(|syntax| syntax.trim_blocks());
        body = format!("{}{rest}", if trims { "{# #}\n" } else { "{#\n#}" });
    }
    Ok((syntax.build().map_err(|error| from_engine(&error))?, body))
}
