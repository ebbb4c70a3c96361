//! Filters over lists and dictionaries.

use indexmap::IndexSet;

use super::Arguments;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Dict, Value, as_dict, as_list, dict, expect_dict, iterate, list, python};

pub fn combine(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let terms = flattened(&[vec![input.clone()], arguments.rest()?].concat(), Some(1), true)?;
    let merge =
        Merge { recursive: arguments.flag("recursive", false)?, lists: arguments.text_or("list_merge", "replace")? };
    // Ansible folds from the right, which shows where lists are merged.
    let mut result = Dict::new();
    for term in terms.iter().rev() {
        result = merge.dicts(expect_dict(term)?, &result)?;
    }
    dict(result)
}

struct Merge {
    recursive: bool,
    lists: String,
}

impl Merge {
    fn dicts(&self, base: &Dict, over: &Dict) -> Result<Dict> {
        limits::spend(base.len() + over.len())?;
        let mut merged = base.clone();
        if base == over {
            return Ok(merged);
        }
        for (key, new) in over {
            let old = base.get(key);
            let item = match (old.and_then(as_dict).zip(as_dict(new)), old.and_then(as_list).zip(as_list(new))) {
                (Some((old, new)), _) if self.recursive => dict(self.dicts(old, new)?)?,
                (_, Some((old, new))) => list(self.lists(old, new)?)?,
                _ => new.clone(),
            };
            merged.insert(key.clone(), item);
        }
        Ok(merged)
    }

    fn lists(&self, old: &[Value], new: &[Value]) -> Result<Vec<Value>> {
        let only_old = || {
            let new: IndexSet<_> = new.iter().map(identity).collect();
            old.iter().filter(|item| !new.contains(&identity(item))).cloned().collect::<Vec<_>>()
        };
        Ok(match self.lists.as_str() {
            "replace" => new.to_vec(),
            "keep" => old.to_vec(),
            "append" => [old, new].concat(),
            "prepend" => [new, old].concat(),
            "append_rp" => [&only_old(), new].concat(),
            "prepend_rp" => [new, &only_old()].concat(),
            other => return Err(Error::unsupported("the list_merge", other)),
        })
    }
}

/// Text that is equal for equal values, whatever the order of their keys.
fn identity(item: &Value) -> String {
    value::json::export(item).map_or_else(|_| python::repr(item), |json| json.to_string())
}

pub fn dict2items(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (key_name, value_name) = (arguments.text_or("key_name", "key")?, arguments.text_or("value_name", "value")?);
    let entry = |(key, item): (&Value, &Value)| dict([(&key_name, key.clone()), (&value_name, item.clone())]);
    list(expect_dict(input)?.iter().map(entry).collect::<Result<Vec<_>>>()?)
}

pub fn items2dict(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (key_name, value_name) = (arguments.text_or("key_name", "key")?, arguments.text_or("value_name", "value")?);
    let field = |item: &Value, name: &str| {
        let found = expect_dict(item)?.get(&Value::from(name)).cloned();
        found.ok_or_else(|| Error::invalid(format!("an item has no `{name}`")))
    };
    let entry = |item: &Value| Ok((field(item, &key_name)?, field(item, &value_name)?));
    dict(iterate(input)?.iter().map(entry).collect::<Result<Vec<_>>>()?)
}

pub fn rekey_on_member(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (name, overwrite) = (arguments.required("key")?, arguments.text_or("duplicates", "error")? == "overwrite");
    let mut keyed = Dict::new();
    for item in values_or_items(input)? {
        let key = expect_dict(&item)?.get(&name).ok_or_else(|| Error::invalid("an item lacks that key"))?.clone();
        if keyed.insert(key, item).is_some() && !overwrite {
            return Err(Error::invalid("two items have the same key"));
        }
    }
    dict(keyed)
}

fn values_or_items(input: &Value) -> Result<Vec<Value>> {
    as_dict(input).map_or_else(|| iterate(input), |entries| Ok(entries.values().cloned().collect()))
}

pub fn flatten(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    list(flattened(&iterate(input)?, arguments.size("levels")?, arguments.flag("skip_nulls", true)?)?)
}

fn flattened(items: &[Value], levels: Option<usize>, skip_nulls: bool) -> Result<Vec<Value>> {
    limits::spend(items.len())?;
    let mut flat = Vec::new();
    for item in items {
        match as_list(item) {
            Some(inner) if levels != Some(0) => flat.extend(flattened(inner, levels.map(|n| n - 1), skip_nulls)?),
            _ if skip_nulls && (item.is_none() || matches!(item.as_str(), Some("None" | "null"))) => {}
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

/// The distinct items of both lists, in order, for which `keep(in_first, in_second)` holds.
fn select_distinct(input: &Value, arguments: &mut Arguments, keep: fn(bool, bool) -> bool) -> Result<Value> {
    let other = arguments.required("b")?;
    limits::allocate(value::size_of(input).max(value::size_of(&other)))?;
    let mut seen = indexmap::IndexMap::new();
    for (side, items) in [iterate(input)?, iterate(&other)?].into_iter().enumerate() {
        for item in items {
            seen.entry(identity(&item)).or_insert((item, [false; 2])).1[side] = true;
        }
    }
    list(seen.into_values().filter(|(_, [first, second])| keep(*first, *second)).map(|(item, _)| item))
}

pub fn union(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    select_distinct(input, arguments, |_, _| true)
}

pub fn intersect(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    select_distinct(input, arguments, |first, second| first && second)
}

pub fn difference(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    select_distinct(input, arguments, |first, second| first && !second)
}

pub fn symmetric_difference(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    select_distinct(input, arguments, |first, second| first != second)
}

fn all_lists(input: &Value, arguments: &mut Arguments) -> Result<Vec<Vec<Value>>> {
    [input].into_iter().chain(&arguments.rest()?).map(iterate).collect()
}

pub fn zip(input: &Value, arguments: &mut Arguments, longest: bool) -> Result<Value> {
    let lists = all_lists(input, arguments)?;
    let filler = Value::from(if longest { arguments.optional("fillvalue")? } else { None });
    let lengths = lists.iter().map(Vec::len);
    let length = if longest { lengths.max() } else { lengths.min() }.unwrap_or(0);
    let row = |index| list(lists.iter().map(|items| items.get(index).unwrap_or(&filler)));
    list((0..length).map(row).collect::<Result<Vec<_>>>()?)
}

pub fn product(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let lists = all_lists(input, arguments)?;
    let mut rows = vec![Vec::new()];
    for _ in 0..arguments.size("repeat")?.unwrap_or(1) {
        for items in &lists {
            let width = rows.first().map_or(0, Vec::len) + 2;
            limits::spend(rows.len().saturating_mul(items.len()).saturating_mul(width).max(1))?;
            rows =
                rows.iter().flat_map(|row| items.iter().map(move |item| [row, &[item.clone()][..]].concat())).collect();
        }
    }
    list(rows.into_iter().map(list).collect::<Result<Vec<_>>>()?)
}

/// The member at `path`, or undefined.
pub fn dig(start: &Value, path: impl IntoIterator<Item = Value>) -> Value {
    path.into_iter().fold(start.clone(), |container, key| container.get_item(&key).unwrap_or_default())
}

pub fn dotted(path: &str) -> impl Iterator<Item = Value> {
    path.split('.').map(|key| key.parse::<i64>().map_or_else(|_| key.into(), Value::from))
}

pub fn extract(key: &Value, arguments: &mut Arguments) -> Result<Value> {
    let container = arguments.required("container")?;
    let more = arguments.optional("morekeys")?.map(|keys| value::one_or_many(&keys).to_vec());
    Ok(dig(&container, [key.clone()].into_iter().chain(more.unwrap_or_default())))
}

pub fn subelements(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let path = arguments.required("subelements")?;
    let path = path.as_str().map_or_else(|| iterate(&path), |text| Ok(dotted(text).collect()))?;
    let skip_missing = arguments.flag("skip_missing", false)?;
    let mut pairs = Vec::new();
    for parent in values_or_items(input)? {
        let children = dig(&parent, path.clone());
        if !(skip_missing && children.is_undefined()) {
            for child in as_list(&children).ok_or_else(|| Error::invalid("an item has no list at that key"))? {
                pairs.push(list([&parent, child])?);
            }
        }
    }
    list(pairs)
}
