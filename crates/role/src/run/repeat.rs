//! A task's loop.

use super::{Frame, Run, TASK_STEPS, skipped};
use crate::error::Result;
use crate::jinja::Scope;
use crate::limits;
use crate::task::{Loop, LoopForm, Task};
use crate::value::{self, Value, one_or_many};

impl<'a> Run<'a> {
    /// Returns what `register` stores.
    pub(super) fn repeat(&mut self, task: &'a Task, repeat: &Loop, frame: &Frame<'a>) -> Result<Value> {
        let items = match self.evaluate(&repeat.source, frame).and_then(|source| items(&source, repeat.form)) {
            Ok(items) => items,
            // `when: x is defined` guards `loop: "{{ x }}"`.
            Err(error) if error.is_undefined() && !self.applies(frame).unwrap_or(true) => return value::dict(skipped()),
            Err(error) => return Err(error),
        };
        let all_items = value::list(&items)?;
        let mut results = Vec::new();
        for (index, item) in items.iter().enumerate() {
            limits::spend(TASK_STEPS)?;
            let mut round =
                vec![(repeat.variable.clone(), item.clone()), ("ansible_loop_var".into(), (&repeat.variable).into())];
            round.extend(repeat.index_variable.clone().map(|name| (name, index.into())));
            if repeat.extended {
                round.push(("ansible_loop".into(), position(&items, &all_items, index)?));
            }
            let outcome = self.once(task, frame, Some(Scope::layer(round.clone())));
            let outcome = outcome.map_err(|error| error.with_notes([format!("In item {} of the loop.", index + 1)]))?;
            if task.register.is_some() {
                let result =
                    value::dict(outcome.into_iter().map(|(name, entry)| (name.to_owned(), entry)).chain(round))?;
                self.register(task, result.clone());
                results.push(result);
            }
        }
        let has = |result: &Value, flag| result.get_attr(flag).is_ok_and(|flag| flag.is_true());
        value::dict([
            ("changed", results.iter().any(|result| has(result, "changed")).into()),
            ("skipped", results.iter().all(|result| has(result, "skipped")).into()),
            ("results", value::list(results)?),
        ])
    }
}

fn items(source: &Value, form: LoopForm) -> Result<Vec<Value>> {
    match form {
        LoopForm::List => {
            value::as_list(source).map(<[_]>::to_vec).ok_or_else(|| value::wrong_type("a list to loop over", source))
        }
        LoopForm::Items if source.is_none() => Ok(Vec::new()),
        LoopForm::Items => Ok(one_or_many(source).iter().flat_map(one_or_many).cloned().collect()),
        LoopForm::Entries => {
            let dictionaries = one_or_many(source).iter().map(value::expect_dict).collect::<Result<Vec<_>>>()?;
            let entry = |(key, item): (&Value, &Value)| value::dict([("key", key.clone()), ("value", item.clone())]);
            dictionaries.into_iter().flatten().map(entry).collect()
        }
    }
}

/// `ansible_loop`.
fn position(items: &[Value], all_items: &Value, index: usize) -> Result<Value> {
    let length = items.len();
    let mut entries = vec![
        ("allitems", all_items.clone()),
        ("index", (index + 1).into()),
        ("index0", index.into()),
        ("first", (index == 0).into()),
        ("last", (index + 1 == length).into()),
        ("length", length.into()),
        ("revindex", (length - index).into()),
        ("revindex0", (length - index - 1).into()),
    ];
    entries.extend(items.get(index + 1).map(|item| ("nextitem", item.clone())));
    entries.extend(items[..index].last().map(|item| ("previtem", item.clone())));
    value::dict(entries)
}
