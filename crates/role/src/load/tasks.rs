//! The keywords of a task.

use std::sync::Arc;

use goyaml::Node as Yaml;

use super::modules::Module;
use super::source::{Entry, Source};
use crate::error::{Error, Place, Result};
use crate::limits;
use crate::task::{Action, Loop, LoopForm, Task};
use crate::value::{self, python};

/// Ansible's other keywords, so that the refusal does not call them modules.
const UNSUPPORTED_KEYWORDS: &str = "action always any_errors_fatal async become become_exe become_flags become_method \
    become_user check_mode collections connection debugger delay delegate_facts delegate_to diff environment \
    failed_when hosts ignore_errors ignore_unreachable local_action module_defaults notify poll port remote_user \
    rescue retries throttle timeout until";

impl Source<'_> {
    pub fn tasks(&mut self, list: Yaml, depth: usize) -> Result<Vec<Task>> {
        limits::check_nesting(depth, "blocks").map_err(|error| error.at(&self.place(list)))?;
        self.items(list)?.into_iter().map(|task| self.task(task, depth)).collect()
    }

    fn task(&mut self, node: Yaml, depth: usize) -> Result<Task> {
        let mut entries = self.entries(node)?;
        let mut take =
            |name: &str| entries.iter().position(|entry| entry.name == name).map(|index| entries.remove(index));
        // These only label a task or its outcome, and there is one host.
        let _ = ["name", "changed_when", "run_once"].map(&mut take);
        let [when, vars, register, no_log, tags, args, control] =
            ["when", "vars", "register", "no_log", "tags", "args", "loop_control"].map(&mut take);
        let forms = [
            ("loop", LoopForm::List),
            ("with_list", LoopForm::List),
            ("with_items", LoopForm::Items),
            ("with_dict", LoopForm::Entries),
        ];
        let loops: Vec<_> = forms.into_iter().filter_map(|(name, form)| Some((take(name)?, form))).collect();

        let (place, action) = self.action(node, &entries, args, depth)?;
        if let Some(tags) = tags {
            self.check_tags(&tags)?;
        }
        let repeat = match (loops.as_slice(), &action) {
            ([], _) => None,
            ([(entry, _), ..], Action::Block(_) | Action::Import(_)) => {
                return Err(Error::invalid("a block or import cannot loop: use include_tasks").at(&entry.place));
            }
            ([(entry, form)], _) => Some(self.repeat(entry, *form, control)?),
            ([_, (second, _), ..], _) => return Err(Error::invalid("the task has two loops").at(&second.place)),
        };
        let conditions = when.map(|when| self.conditions(when.value)).transpose()?.unwrap_or_default();
        Ok(Task {
            place,
            action,
            repeat,
            conditions: conditions.into_iter().map(|(_, condition)| condition).collect(),
            vars: Arc::new(vars.map(|vars| self.variables(vars.value)).transpose()?.unwrap_or_default()),
            register: register.map(|register| self.identifier(register.value)).transpose()?,
            no_log: no_log.map(|no_log| self.compile(no_log.value)).transpose()?,
        })
    }

    /// `entries` are those of the task that are no supported keyword.
    fn action(&mut self, task: Yaml, entries: &[Entry], args: Option<Entry>, depth: usize) -> Result<(Place, Action)> {
        let is_keyword =
            |name: &str| name.starts_with("with_") || UNSUPPORTED_KEYWORDS.split(' ').any(|keyword| keyword == name);
        let unknown = entries.iter().filter(|entry| entry.name != "block" && Module::named(&entry.name).is_none());
        // An unknown module says more about the task than its keywords do.
        if let Some(entry) = unknown.min_by_key(|entry| (entry.name != "hosts", is_keyword(&entry.name))) {
            let what = if is_keyword(&entry.name) { "the keyword" } else { "the module" };
            return Err(Error::unsupported(what, &entry.name).at(&entry.place));
        }
        let [entry] = entries else {
            return Err(Error::invalid("a task must have exactly one module").at(&self.place(task)));
        };
        let action = match Module::named(&entry.name) {
            Some(module) => self.module(module, entry, args).map_err(|error| error.at(&entry.place))?,
            None => Action::Block(self.tasks(entry.value, depth + 1)?),
        };
        Ok((entry.place.clone(), action))
    }

    /// Every tag runs, except the one that Ansible would leave out.
    fn check_tags(&self, tags: &Entry) -> Result<()> {
        let data = self.data(tags.value)?;
        let names = value::one_or_many(&data);
        match names.iter().any(|names| python::str(names).split(',').any(|name| name.trim() == "never")) {
            true => Err(Error::unsupported("the tag", "never").at(&tags.place)),
            false => Ok(()),
        }
    }

    fn repeat(&mut self, entry: &Entry, form: LoopForm, control: Option<Entry>) -> Result<Loop> {
        let source = self.compile(entry.value)?;
        let mut repeat = Loop { source, form, variable: "item".into(), index_variable: None, extended: false };
        for option in control.map(|control| self.entries(control.value)).transpose()?.unwrap_or_default() {
            match option.name.as_str() {
                "loop_var" => repeat.variable = self.identifier(option.value)?,
                "index_var" => repeat.index_variable = Some(self.identifier(option.value)?),
                "extended" => repeat.extended = python::boolean(&self.data(option.value)?) != Some(false),
                "label" => {}
                _ => return Err(Error::unsupported("the loop_control option", option.name).at(&option.place)),
            }
        }
        Ok(repeat)
    }
}
