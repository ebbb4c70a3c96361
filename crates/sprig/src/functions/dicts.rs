//! Dictionaries. `set`, `unset` and the merges change their first argument, for everyone who holds it.

use gotemplate::{Budget, Context, GoType, List, Map, Rest, Result, Str, Type, Value};

use super::convert;

/// A key without a value gets an empty string.
pub fn dict(context: &mut Context, pairs: Rest<Value>) -> Result<Map> {
    let dict = Map::new();
    let mut pairs = pairs.0.into_iter();
    while let Some(key) = pairs.next() {
        dict.insert(convert::text(context.budget(), &key)?, pairs.next().unwrap_or_else(|| "".into()));
    }
    Ok(dict)
}

pub fn get(dict: Map, key: Str) -> Value {
    dict.get(key).unwrap_or_else(|| "".into())
}

pub fn set(dict: Map, key: Str, value: Value) -> Result<Map> {
    if dict.is_nil() {
        return Err("assignment to entry in nil map".into());
    }
    dict.insert(key, value);
    Ok(dict)
}

pub fn unset(dict: Map, key: Str) -> Map {
    dict.remove(key);
    dict
}

pub fn pluck(context: &mut Context, key: Str, dicts: Rest<Map>) -> Result<List> {
    context.budget().scan(key.len() * dicts.len())?;
    Ok(dicts.iter().filter_map(|dict| dict.get(&key)).collect())
}

/// In order within each dictionary, where Helm's order is random.
pub fn keys(context: &mut Context, dicts: Rest<Map>) -> Result<List> {
    let count = dicts.iter().map(Map::len).sum();
    context.budget().step(count / 2)?;
    context.budget().reserve_items(count)?;
    let mut keys = Vec::with_capacity(count);
    for dict in dicts.iter() {
        keys.extend(dict.borrow().keys().cloned().map(Value::Str));
    }
    Ok(List::typed(GoType::STRINGS, keys))
}

/// In the order of the keys, where Helm's order is random.
pub fn values(context: &mut Context, dict: Map) -> Result<List> {
    context.budget().step(dict.len() / 2)?;
    Ok(dict.borrow().values().cloned().collect())
}

pub fn pick(dict: Map, keys: Rest<Str>) -> Map {
    keys.0.into_iter().filter_map(|key| dict.get(&key).map(|value| (key, value))).collect()
}

pub fn omit(dict: Map, keys: Rest<Str>) -> Map {
    keys.0.into_iter().fold(dict.shallow_copy(), unset)
}

/// `dig KEY... DEFAULT DICT`. Each level must be a plain dictionary, which `.Values` itself is not.
pub fn dig(arguments: Rest<Value>) -> Result<Value> {
    let (keys @ [_, ..], [fallback, root]) = arguments.split_at(arguments.len().saturating_sub(2)) else {
        return Err("dig needs at least three arguments".into());
    };
    let mismatch = |value: &Value, expected| format!("interface {{}} is {}, not {expected}", value.type_name());
    let keys = keys.iter().map(|key| key.as_str().ok_or_else(|| mismatch(key, "string")));
    let mut found = root.clone();
    for key in keys.collect::<Result<Vec<_>, _>>()? {
        let dict = found.as_map().filter(|dict| dict.go_type() == GoType::MAP);
        match dict.ok_or_else(|| mismatch(&found, GoType::MAP.name))?.get(key) {
            Some(value) => found = value,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(found)
}

/// Whose value stays when both sides have one that is not empty.
#[derive(Clone, Copy, PartialEq)]
enum Winner {
    Target,
    Source,
}

pub fn merge(context: &mut Context, target: Map, sources: Rest<Map>) -> Result<Map> {
    merge_all(context.budget(), target, &sources, Winner::Target)
}

pub fn merge_overwrite(context: &mut Context, target: Map, sources: Rest<Map>) -> Result<Map> {
    merge_all(context.budget(), target, &sources, Winner::Source)
}

fn merge_all(budget: &Budget, target: Map, sources: &[Map], winner: Winner) -> Result<Map> {
    let target = if target.is_nil() && !sources.iter().all(Map::is_nil) { Map::new() } else { target };
    sources.iter().try_for_each(|source| merge_into(budget, &target, source, winner))?;
    Ok(target)
}

/// Nothing is copied: a map that only `source` has becomes shared between the two.
fn merge_into(budget: &Budget, target: &Map, source: &Map, winner: Winner) -> Result<()> {
    let _nesting = budget.nest()?;
    if target.is_same(source) {
        return Ok(());
    }
    budget.step(2 + 4 * source.len())?;
    for (key, offered) in source.entries() {
        budget.step(key.len() / 16)?;
        let present = target.get(&key).unwrap_or_default();
        let takes_offer = match (&present, &offered) {
            (Value::Map(inner_target), Value::Map(inner_source)) => {
                merge_into(budget, inner_target, inner_source, winner)?;
                inner_target.is_empty()
            }
            _ if winner == Winner::Source => true,
            _ => !offered.is_nil() && !present.is_true()?,
        };
        if takes_offer {
            let element = target.go_type().element;
            if element != Type::Any && element != source.go_type().element {
                return Err(format!("cannot merge {} into {}", source.go_type().name, target.go_type().name).into());
            }
            set(target.clone(), key, offered)?;
        }
    }
    Ok(())
}
