//! Runs a role's tasks for one resource.

mod k8s;
mod repeat;

use std::sync::Arc;

pub use self::k8s::State;
use crate::cluster::View;
use crate::error::{Cause, Error, Result};
use crate::jinja::{self, Node, Scope, Session, Variables};
use crate::load::{self, Program};
use crate::task::{Action, Task};
use crate::value::{self, Value, json, python};
use crate::{Input, Output, limits, parameters};

const TASK_STEPS: usize = 40;

pub fn role(program: &Program, input: &Input, request: &chart::Request) -> Result<Output> {
    let mut library = program.library.clone();
    let files = library.files.clone();
    let resource =
        parameters::of(input, request.namespace).into_iter().map(|(name, data)| Ok((name, json::import(&data)?)));
    let resource = Scope::layer(resource.collect::<Result<Vec<_>>>()?);
    let watch = load::watch_variables(input.vars, &mut library)?;
    let magic =
        Scope::layer([("role_name".into(), files.role_name().into()), ("role_path".into(), files.root().into())]);
    let scope = Scope {
        declared: vec![program.defaults.clone(), program.vars.clone(), magic],
        fixed: vec![resource, watch],
        ..Scope::default()
    };
    Session::run(library, View::new(request, input.resource), request.stable, |session| {
        let mut run = Run { program, session, facts: Variables::default(), included: Vec::new(), messages: Vec::new() };
        run.tasks(&program.task_files[&program.main], &Frame { scope, ..Frame::default() })?;
        let (rendered, absent) = session.cluster.finish(files.role_name())?;
        Ok(Output { rendered, absent, messages: run.messages })
    })
}

struct Run<'a> {
    program: &'a Program,
    session: &'a Session,
    facts: Variables,
    /// What the current task includes. Ansible ends its loop before it runs any of them.
    included: Vec<(&'a [Task], Frame<'a>)>,
    messages: Vec<String>,
}

/// What a task inherits from the blocks, imports and includes around it.
#[derive(Clone, Default)]
struct Frame<'a> {
    /// Without the facts, which change from task to task.
    scope: Scope,
    /// Those of blocks and imports are tested anew for each task.
    conditions: Vec<&'a Node>,
    no_log: Option<&'a Node>,
    depth: usize,
}

/// The entries of what `register` stores.
type Outcome = Vec<(&'static str, Value)>;

impl<'a> Run<'a> {
    fn tasks(&mut self, tasks: &'a [Task], frame: &Frame<'a>) -> Result<()> {
        limits::check_nesting(frame.depth, "includes and blocks")?;
        tasks.iter().try_for_each(|task| {
            let result = self.task(task, frame.clone()).map_err(|error| error.at(&task.place));
            if task.no_log.is_some() { result.map_err(Error::without_notes) } else { result }
        })
    }

    fn task(&mut self, task: &'a Task, mut frame: Frame<'a>) -> Result<()> {
        limits::spend(TASK_STEPS)?;
        frame.depth += 1;
        frame.conditions.extend(&task.conditions);
        frame.no_log = task.no_log.as_ref().or(frame.no_log);
        match task.action {
            Action::Include(_) => frame.scope.included.push(task.vars.clone()),
            _ => frame.scope.declared.push(task.vars.clone()),
        }
        let result = match (&task.action, &task.repeat) {
            (Action::Block(tasks), _) => return self.tasks(tasks, &frame),
            (Action::Import(file), _) => return self.tasks(self.task_file(task, file, &frame)?, &frame),
            (_, Some(repeat)) => self.repeat(task, repeat, &frame)?,
            (_, None) => value::dict(self.once(task, &frame, None)?)?,
        };
        self.register(task, result);
        std::mem::take(&mut self.included).into_iter().try_for_each(|(tasks, frame)| self.tasks(tasks, &frame))
    }

    fn register(&mut self, task: &Task, result: Value) {
        if let Some(name) = &task.register {
            Arc::make_mut(&mut self.facts).insert(name.clone(), Node::Data(result));
        }
    }

    fn scope(&self, frame: &Frame) -> Scope {
        Scope { facts: self.facts.clone(), ..frame.scope.clone() }
    }

    fn evaluate(&self, node: &Node, frame: &Frame) -> Result<Value> {
        self.session.evaluate(node, &self.scope(frame))
    }

    fn applies(&self, frame: &Frame) -> Result<bool> {
        let scope = self.scope(frame);
        frame.conditions.iter().try_fold(true, |all, condition| Ok(all && self.session.holds(condition, &scope)?))
    }

    fn task_file(&self, task: &Task, file: &Node, frame: &Frame) -> Result<&'a [Task]> {
        let name = python::str(&self.evaluate(file, frame)?);
        let path = self.program.library.files.find_from(&task.place.file, "tasks", &name)?;
        let tasks = self.program.task_files.get(path);
        Ok(tasks.ok_or_else(|| Error::invalid(format!("{path} is not a .yml file under tasks/")))?)
    }

    /// Runs the task, or one round of its loop with the variables `round`.
    fn once(&mut self, task: &'a Task, outer: &Frame<'a>, round: Option<Variables>) -> Result<Outcome> {
        let mut frame = outer.clone();
        frame.scope.fixed.extend(round.clone());
        if !self.applies(&frame)? {
            return Ok(skipped());
        }
        let mut outcome = vec![("changed", false.into()), ("failed", false.into())];
        match &task.action {
            Action::Block(_) | Action::Import(_) => {}
            Action::Include(file) => {
                let tasks = self.task_file(task, file, &frame)?;
                let mut inner = Frame { conditions: Vec::new(), ..outer.clone() };
                inner.scope.included.extend(round);
                self.included.push((tasks, inner));
            }
            Action::K8s(parameters) => {
                let parameters = self.evaluate(parameters, &frame)?;
                outcome.extend(k8s::declare(self.session, &parameters, &self.scope(&frame), &task.place)?);
            }
            Action::K8sInfo(parameters) => {
                outcome.extend(k8s::info(self.session, &self.evaluate(parameters, &frame)?)?)
            }
            Action::SetFact(facts) => {
                let facts = self.evaluate(facts, &frame)?;
                for (name, fact) in value::expect_dict(&facts)? {
                    let name = python::str(name);
                    jinja::check_variable_name(&name)?;
                    Arc::make_mut(&mut self.facts).insert(name, Node::Data(fact.clone()));
                }
                outcome.push(("ansible_facts", facts));
            }
            Action::Fail(parameters) => {
                return Err(Cause::Failed(self.message(parameters, "Failed as requested from task", &frame)?).into());
            }
            Action::Assert(conditions, parameters) => {
                for (source, condition) in conditions {
                    if !self.session.holds(condition, &self.scope(&frame))? {
                        let message = self.message(parameters, &format!("Assertion failed: {source}"), &frame)?;
                        return Err(Cause::Failed(message).into());
                    }
                }
            }
            Action::DebugMessage(parameters) => {
                let message = self.message(parameters, "Hello world!", &frame)?;
                outcome.push(("msg", message.as_str().into()));
                self.messages.push(message);
            }
            Action::DebugVariable(source, expression) => {
                let shown = match self.evaluate(expression, &frame) {
                    Err(error) if error.is_undefined() => "VARIABLE IS NOT DEFINED!".to_owned(),
                    result => python::str(&result?),
                };
                self.messages.push(self.unless_hidden(format!("{source}: {shown}"), &frame)?);
            }
        }
        Ok(outcome)
    }

    fn message(&self, parameters: &Node, default: &str, frame: &Frame) -> Result<String> {
        let message = parameters.member("msg").map(|message| self.evaluate(&message, frame)).transpose()?;
        let message = message.filter(|message| !value::is_omit(message));
        self.unless_hidden(message.map_or_else(|| default.to_owned(), |message| python::str(&message)), frame)
    }

    fn unless_hidden(&self, message: String, frame: &Frame) -> Result<String> {
        limits::allocate(message.len())?;
        let no_log = frame.no_log.map(|no_log| self.evaluate(no_log, frame)).transpose()?;
        let hidden = no_log.is_some_and(|no_log| python::boolean(&no_log) != Some(false));
        Ok(if hidden { "the message is hidden by no_log".to_owned() } else { message })
    }
}

fn skipped() -> Outcome {
    vec![("changed", false.into()), ("skipped", true.into()), ("skip_reason", "Conditional result was False".into())]
}
