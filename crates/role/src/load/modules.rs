//! The supported modules and their parameters.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::source::{Entry, Source};
use crate::error::{Error, Place, Result};
use crate::jinja::{Node, Reference, is_template};
use crate::kinds::{Access, KindUse};
use crate::run::State;
use crate::task::Action;
use crate::value::{Value, python};
use crate::yaml::Shape;

#[derive(Clone, Copy, PartialEq)]
pub enum Module {
    K8s,
    K8sInfo,
    SetFact,
    Include,
    Import,
    Fail,
    Assert,
    Debug,
}

impl Module {
    pub fn named(full_name: &str) -> Option<Module> {
        let (collection, name) = full_name.rsplit_once('.').unwrap_or(("", full_name));
        let builtin = matches!(collection, "" | "ansible.builtin" | "ansible.legacy");
        let kubernetes = builtin || matches!(collection, "kubernetes.core" | "community.kubernetes");
        let openshift = matches!(collection, "community.okd" | "redhat.openshift");
        Some(match name {
            "k8s" if kubernetes || openshift => Module::K8s,
            "k8s_info" | "k8s_facts" if kubernetes => Module::K8sInfo,
            "set_fact" if builtin => Module::SetFact,
            "include_tasks" if builtin => Module::Include,
            "import_tasks" if builtin => Module::Import,
            "fail" if builtin => Module::Fail,
            "assert" if builtin => Module::Assert,
            "debug" if builtin => Module::Debug,
            _ => return None,
        })
    }

    /// The main name of a parameter, if the module takes it.
    fn parameter(self, name: &str) -> Option<&str> {
        match (self, name) {
            (Module::K8s | Module::K8sInfo, "api_version" | "api" | "version") => Some("api_version"),
            (Module::K8s, "definition" | "resource_definition" | "inline") => Some("definition"),
            (Module::Assert, "fail_msg" | "msg") => Some("msg"),
            (Module::K8s | Module::K8sInfo, "kind" | "name" | "namespace" | "wait")
            | (Module::K8s, "state" | "src" | "template" | "apply" | "force" | "merge_type")
            | (Module::K8sInfo, "label_selectors" | "field_selectors")
            | (Module::Include | Module::Import, "file")
            | (Module::Fail, "msg")
            | (Module::Assert, "that" | "success_msg" | "quiet")
            | (Module::Debug, "msg" | "var" | "verbosity")
            | (Module::SetFact, _) => Some(name),
            _ => None,
        }
    }
}

/// A parameter's value: YAML, or a word of the `name=value` shorthand.
enum Given<'d> {
    Yaml(goyaml::Node<'d>),
    Word(String),
}

type Parameters<'d> = IndexMap<String, (Place, Given<'d>)>;

impl Source<'_> {
    pub fn module(&mut self, module: Module, entry: &Entry, args: Option<Entry>) -> Result<Action> {
        let mut given = Parameters::new();
        for entry in args.iter().chain([entry]) {
            for (name, (place, value)) in self.parameters(module, entry)? {
                let refusal = || Error::unsupported("the parameter", &name).at(&place);
                given.insert(module.parameter(&name).ok_or_else(refusal)?.to_owned(), (place, value));
            }
        }
        let missing = |name: &str| Error::invalid(format!("`{}` needs `{name}`", entry.name));
        Ok(match module {
            Module::Include | Module::Import => {
                let file = self.compile_all(given)?.member("file").ok_or_else(|| missing("file"))?;
                self.library.needs.tasks.push(Reference { name: file.text(), place: entry.place.clone() });
                if module == Module::Include { Action::Include(file) } else { Action::Import(file) }
            }
            Module::K8s => Action::K8s(self.k8s(given, Access::Write, &entry.place)?),
            Module::K8sInfo if !given.contains_key("kind") => return Err(missing("kind")),
            Module::K8sInfo => Action::K8sInfo(self.k8s(given, Access::Read, &entry.place)?),
            Module::SetFact => {
                // Nothing outlives a render, so there is no cache for facts.
                given.shift_remove("cacheable");
                Action::SetFact(self.compile_all(given)?)
            }
            Module::Fail => Action::Fail(self.compile_all(given)?),
            Module::Assert => {
                let that = given.shift_remove("that").ok_or_else(|| missing("that"))?;
                Action::Assert(self.expressions(that)?, self.compile_all(given)?)
            }
            Module::Debug => match given
                .shift_remove("var")
                .map(|var| self.expressions(var))
                .transpose()?
                .and_then(|mut all| all.pop())
            {
                Some((source, expression)) => Action::DebugVariable(source, expression),
                None => Action::DebugMessage(self.compile_all(given)?),
            },
        })
    }

    fn parameters<'d>(&self, module: Module, entry: &Entry<'d>) -> Result<Parameters<'d>> {
        let shape = self.shape(entry.value)?;
        let Some(text) = (if let Shape::Scalar(scalar) = &shape { scalar.as_str() } else { None }) else {
            let entries = self.entries(entry.value)?.into_iter();
            return Ok(entries.map(|entry| (entry.name, (entry.place, Given::Yaml(entry.value)))).collect());
        };
        let words = match module {
            Module::Include | Module::Import if !text.starts_with("file=") => vec![("file", text.trim())],
            _ => shorthand(text)?,
        };
        Ok(words
            .into_iter()
            .map(|(name, word)| (name.into(), (entry.place.clone(), Given::Word(word.into()))))
            .collect())
    }

    fn expressions(&mut self, (place, given): (Place, Given)) -> Result<Vec<(String, Node)>> {
        match given {
            Given::Yaml(node) => self.conditions(node),
            Given::Word(word) => Ok(vec![(word.clone(), self.library.add_expression(&word, &place)?)]),
        }
    }

    /// Only `set_fact` takes any name, so only its names can be templates.
    fn compile_all(&mut self, given: Parameters) -> Result<Node> {
        let compile = |(name, (place, given)): (String, (Place, Given))| {
            let value = match given {
                Given::Yaml(node) => self.compile(node)?,
                Given::Word(word) => self.library.add_string(&word, &place)?,
            };
            Ok((self.library.add_string(&name, &place)?, value))
        };
        Node::dict(given.into_iter().map(compile).collect::<Result<_>>()?)
    }

    /// Checks what is known before a render, and notes the files and kinds that the task names.
    fn k8s(&mut self, given: Parameters, access: Access, place: &Place) -> Result<Node> {
        let places: IndexMap<_, _> = given.iter().map(|(name, (place, _))| (name.clone(), place.clone())).collect();
        let parameters = self.compile_all(given)?;
        let text = |name| parameters.member(name).and_then(|node| node.text());
        if parameters.member("wait").is_some_and(|wait| wait.data().and_then(python::boolean) != Some(false)) {
            return Err(Error::unsupported("the parameter", "wait").at(&places["wait"]));
        }
        if let Some(state) = text("state") {
            State::named(&state).map_err(|error| error.at(&places["state"]))?;
        }
        if let Some(name) = text("src") {
            self.library.files.find("files", &name).map_err(|error| error.at(&places["src"]))?;
        }
        if ["definition", "src", "template"].iter().filter(|name| places.contains_key(**name)).count() > 1 {
            return Err(Error::invalid("`definition`, `src` and `template` exclude one another").at(place));
        }
        for template in parameters.member("template").iter().flat_map(Node::one_or_many) {
            if let Some(option) = template.keys().into_iter().find(|key| key != "path") {
                return Err(Error::unsupported("the template option", option).at(&places["template"]));
            }
            let name = template.member("path").unwrap_or(template).text();
            self.library.needs.templates.push(Reference { name, place: places["template"].clone() });
        }
        let definitions = parameters.member("definition").map(|node| node.one_or_many());
        for definition in definitions.unwrap_or_else(|| vec![Node::Data(Value::from(()))]) {
            let field = |name, parameter| definition.member(name).or(parameters.member(parameter));
            let api_version = field("apiVersion", "api_version").map_or(Some("v1".into()), |node| node.text());
            let kind = field("kind", "kind").and_then(|node| node.text()).filter(|kind| kind != "List");
            self.library
                .needs
                .kinds
                .extend(api_version.zip(kind).map(|(version, kind)| KindUse::new(&version, &kind, access)));
        }
        Ok(parameters)
    }
}

/// Splits `a=1 b="two words" c={{ x | f }}`.
fn shorthand(text: &str) -> Result<Vec<(&str, &str)>> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let tag = r"\{\{.*?\}\}|\{%.*?%\}";
        Regex::new(&format!(r#"(?s)^(\w+)=(?:"((?:{tag}|[^"])*)"|'((?:{tag}|[^'])*)'|((?:{tag}|\S)*))\s*"#))
            .expect("the pattern is valid")
    });
    let (mut pairs, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let Some(found) = PAIR.captures(rest) else {
            let what =
                if is_template(rest) { "a template in place of the parameters" } else { "a parameter without a name" };
            return Err(Error::invalid(format!("{what} is not supported")));
        };
        let (whole, [name, value]) = found.extract();
        pairs.push((name, value));
        rest = &rest[whole.len()..];
    }
    Ok(pairs)
}
