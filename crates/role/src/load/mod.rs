//! Reads a role's variables and every task file and template that it can reach.

mod modules;
mod source;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use self::source::Source;
use crate::error::{Error, Place, Result};
use crate::files::Files;
use crate::jinja::{Library, Node, Reference, Variables};
use crate::task::Task;
use crate::value::json;

pub struct Program {
    pub library: Library,
    pub defaults: Variables,
    pub vars: Variables,
    /// The path of `tasks/main.yml`.
    pub main: String,
    pub task_files: HashMap<String, Vec<Task>>,
}

pub fn program(files: Arc<Files>) -> Result<Program> {
    let mut library = Library::new(files.clone());
    let main = files.main("tasks").ok_or_else(|| Error::invalid(format!("{} has no tasks/main.yml", files.root())))?;
    refuse_other_parts(&files, &mut library)?;
    let defaults = variables("defaults", &files, &mut library)?;
    let vars = variables("vars", &files, &mut library)?;

    let mut task_files = HashMap::new();
    let mut waiting = vec![main];
    while let Some(path) = waiting.pop() {
        if !task_files.contains_key(path) {
            task_files.insert(path.to_owned(), Source::read(path, &mut library, |source, root| source.tasks(root, 0))?);
            for reference in std::mem::take(&mut library.needs.tasks) {
                waiting.extend(candidates(&files, &reference, "tasks", &[".yml", ".yaml"])?);
            }
        }
    }
    compile_templates(&files, &mut library)?;
    Ok(Program { library, defaults, vars, main: main.to_owned(), task_files })
}

/// Compiles the `vars` of a watch, whose author is trusted like the role's.
pub fn watch_variables(vars: &Map<String, Json>, library: &mut Library) -> Result<Variables> {
    let compile = |(name, data): (&String, _)| {
        Ok((name.clone(), compile_json(data, &Place::new(&format!("vars.{name}"), 1), library)?))
    };
    let variables = vars.iter().map(compile).collect::<Result<_>>()?;
    compile_templates(&library.files.clone(), library)?;
    Ok(Arc::new(variables))
}

fn compile_json(data: &Json, place: &Place, library: &mut Library) -> Result<Node> {
    match data {
        Json::String(text) => library.add_string(text, place),
        Json::Array(items) => {
            Node::list(items.iter().map(|item| compile_json(item, place, library)).collect::<Result<_>>()?)
        }
        Json::Object(entries) => {
            let entry = |(key, item): (&String, _)| Ok((Node::Data(key.into()), compile_json(item, place, library)?));
            Node::dict(entries.iter().map(entry).collect::<Result<_>>()?)
        }
        _ => json::import(data).map(Node::Data),
    }
}

/// The file that `reference` names or, if its name is computed, all that it may mean.
fn candidates<'f>(files: &'f Files, reference: &Reference, folder: &str, endings: &[&str]) -> Result<Vec<&'f str>> {
    let Some(name) = &reference.name else {
        let is_candidate =
            |path: &&str| path.starts_with(&format!("{folder}/")) && endings.iter().any(|end| path.ends_with(end));
        return Ok(files.iter().map(|(path, _)| path).filter(is_candidate).collect());
    };
    Ok(vec![files.find_from(&reference.place.file, folder, name).map_err(|error| error.at(&reference.place))?])
}

fn compile_templates(files: &Files, library: &mut Library) -> Result<()> {
    let mut tried_all = false;
    while let Some(reference) = library.needs.templates.pop() {
        let named = reference.name.as_ref().and_then(|name| files.find("templates", name).ok());
        let mut paths = candidates(files, &reference, "templates", &[".j2"])?;
        paths.extend(named);
        for path in paths {
            if !library.has_file(path) {
                library.add_file(path).map_err(|error| error.at(&reference.place))?;
            }
        }
        if reference.name.is_none() && !std::mem::replace(&mut tried_all, true) {
            // A file without `.j2` need not be Jinja, so its faults count only if a render asks for it.
            for (path, _) in
                files.iter().filter(|(path, _)| path.starts_with("templates/") || path.starts_with("files/"))
            {
                let needs = library.needs.clone();
                if !library.has_file(path) && library.add_file(path).is_err() {
                    library.needs = needs;
                }
            }
        }
    }
    Ok(())
}

/// `folder/main.yml`, or else the files of `folder/main/` in order.
fn variables(folder: &str, files: &Files, library: &mut Library) -> Result<Variables> {
    let prefix = format!("{folder}/main/");
    let is_part =
        |path: &&str| path.starts_with(&prefix) && [".yml", ".yaml", ".json"].iter().any(|end| path.ends_with(end));
    let parts = files.iter().map(|(path, _)| path).filter(is_part);
    let mut variables = HashMap::new();
    for path in files.main(folder).map_or_else(|| parts.collect(), |main| vec![main]) {
        variables.extend(Source::read(path, library, |source, root| source.variables(root))?);
    }
    Ok(Arc::new(variables))
}

/// The parts of a role that Ansible would act on, and that must therefore be empty.
fn refuse_other_parts(files: &Files, library: &mut Library) -> Result<()> {
    if let Some(path) = files.main("handlers") {
        Source::read(path, library, |source, root| match source.items(root)?.first() {
            Some(first) => Err(Error::unsupported("the role folder", "handlers").at(&source.place(*first))),
            None => Ok(()),
        })?;
    }
    if let Some(path) = files.main("meta") {
        Source::read(path, library, |source, root| {
            for entry in source.entries(root)? {
                let acts = matches!(entry.name.as_str(), "dependencies" | "argument_specs");
                if acts && source.data(entry.value)?.is_true() {
                    return Err(Error::unsupported("the role metadata", entry.name).at(&entry.place));
                }
            }
            Ok(())
        })?;
    }
    match files.iter().find(|(path, _)| path.starts_with("meta/argument_specs.")) {
        Some((path, _)) => Err(Error::unsupported("the role metadata", "argument_specs").at(&Place::new(path, 1))),
        None => Ok(()),
    }
}
