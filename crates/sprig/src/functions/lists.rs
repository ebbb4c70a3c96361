//! Lists. These take a slice of any type, and none but `sortAlpha` changes its argument.

use gotemplate::{Budget, Context, GoType, List, Rest, Result, Value};

use super::convert;
use super::reflection::equal;

fn as_list(value: &Value) -> Result<List> {
    let list = value.plain()?.as_list().cloned();
    Ok(list.ok_or_else(|| format!("expected a list, got {}", value.type_name()))?)
}

fn chained(budget: &Budget, parts: &[&[Value]]) -> Result<List> {
    budget.reserve_items(parts.iter().map(|part| part.len()).sum())?;
    Ok(List::new(parts.concat()))
}

pub fn append(context: &mut Context, list: Value, item: Value) -> Result<List> {
    chained(context.budget(), &[&as_list(&list)?, &[item]])
}

pub fn prepend(context: &mut Context, list: Value, item: Value) -> Result<List> {
    chained(context.budget(), &[&[item], &as_list(&list)?])
}

pub fn concat(context: &mut Context, lists: Rest<Value>) -> Result<List> {
    let lists = lists.iter().map(as_list).collect::<Result<Vec<_>>>()?;
    let all = chained(context.budget(), &lists.iter().map(|list| &list[..]).collect::<Vec<_>>())?;
    Ok(if all.is_empty() { List::nil(GoType::LIST) } else { all })
}

pub fn first(list: Value) -> Result<Option<Value>> {
    Ok(as_list(&list)?.first().cloned())
}

pub fn last(list: Value) -> Result<Option<Value>> {
    Ok(as_list(&list)?.last().cloned())
}

pub fn rest(list: Value) -> Result<List> {
    Ok(as_list(&list)?.split_first().map_or(List::nil(GoType::LIST), |(_, rest)| List::new(rest.to_vec())))
}

pub fn initial(list: Value) -> Result<List> {
    Ok(as_list(&list)?.split_last().map_or(List::nil(GoType::LIST), |(_, initial)| List::new(initial.to_vec())))
}

pub fn reverse(list: Value) -> Result<List> {
    Ok(as_list(&list)?.iter().rev().cloned().collect())
}

fn includes(budget: &Budget, items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if equal(budget, item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn has(context: &mut Context, wanted: Value, list: Value) -> Result<bool> {
    Ok(!list.is_nil() && includes(context.budget(), &as_list(&list)?, &wanted)?)
}

/// The items that `keep` accepts, given those kept so far.
fn filtered(budget: &Budget, list: &Value, mut keep: impl FnMut(&[Value], &Value) -> Result<bool>) -> Result<List> {
    let mut kept = Vec::new();
    for item in as_list(list)?.iter() {
        budget.step(1)?;
        if keep(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(List::new(kept))
}

pub fn compact(context: &mut Context, list: Value) -> Result<List> {
    filtered(context.budget(), &list, |_, item| item.is_true())
}

pub fn uniq(context: &mut Context, list: Value) -> Result<List> {
    let budget = context.budget();
    // Long lists are of strings, for which a set keeps the work linear.
    let mut strings = std::collections::HashSet::new();
    filtered(budget, &list, |kept, item| match item {
        Value::Str(text) => budget.step(4 + text.len() / 16).map(|()| strings.insert(text.clone())),
        _ => Ok(!includes(budget, kept, item)?),
    })
}

pub fn without(context: &mut Context, list: Value, unwanted: Rest<Value>) -> Result<List> {
    filtered(context.budget(), &list, |_, item| Ok(!includes(context.budget(), &unwanted, item)?))
}

/// Takes the place of Go's built-in `slice`, and so refuses strings. Any slice of an empty list is nil.
pub fn slice(list: Value, bounds: Rest<Value>) -> Result<Option<List>> {
    let list = as_list(&list)?;
    if list.is_empty() {
        return Ok(None);
    }
    let start = bounds.first().map_or(0, convert::integer);
    let end = bounds.get(1).map_or(list.len() as i64, convert::integer);
    let items = list.get(start as usize..end as usize);
    let items = items.ok_or_else(|| format!("slice bounds out of range [{start}:{end}] with length {}", list.len()))?;
    Ok(Some(List::typed(list.go_type(), items.to_vec())))
}

pub fn chunk(context: &mut Context, size: i64, list: Value) -> Result<List> {
    let size = usize::try_from(size).ok().filter(|&size| size > 0).ok_or("the size of a chunk must be positive")?;
    let list = as_list(&list)?;
    let chunks = list.chunks(size).map(|chunk| context.budget().step(2).map(|()| chunk.to_vec().into()));
    Ok(List::typed(GoType::LISTS, chunks.collect::<Result<_>>()?))
}

/// A `[]string` is sorted in place.
pub fn sort_alpha(context: &mut Context, list: Value) -> Result<List> {
    let list = if list.is_nil() { convert::text(context.budget(), &list)?.into() } else { list };
    let texts = convert::to_strings(context, list)?;
    // Sorting compares each string about this often.
    let rounds = texts.len().max(1).ilog2() as usize;
    let bytes: usize = texts.iter().filter_map(Value::as_str).map(|text| 32 + text.len()).sum();
    context.budget().step(rounds * bytes / 128)?;
    context.budget().reserve_items(texts.len())?;
    texts.sort_strings();
    Ok(texts)
}
