//! The storage of a map.

use std::collections::BTreeMap;

use super::{Str, Value, memory};

/// Adding to or removing from a longer array would move too much of it.
const MAX_SHIFTED: usize = 128;

/// Keys and values in byte order of the keys.
///
/// Nearly all maps are small or are only read, and a sorted array is quickest to build, search and free. A large map
/// that gains or loses a key moves to a tree, so that filling it stays linear. One of the two is always empty.
#[derive(Clone, Default)]
pub struct Entries {
    array: Vec<(Str, Value)>,
    tree: BTreeMap<Str, Value>,
}

impl Entries {
    /// The keys must be distinct and in order.
    pub(super) fn sorted(array: Vec<(Str, Value)>) -> Entries {
        Entries { array, tree: BTreeMap::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.array.iter().map(|(key, value)| (key, value)).chain(&self.tree)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.iter().map(|(_, value)| value)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.array.len() + self.tree.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.charge_search();
        if self.tree.is_empty() { self.position(key).ok().map(|at| &self.array[at].1) } else { self.tree.get(key) }
    }

    pub(super) fn insert(&mut self, key: Str, value: Value) -> Option<Value> {
        self.charge_search();
        match self.position(&key) {
            Ok(at) => Some(std::mem::replace(&mut self.array[at].1, value)),
            Err(at) if self.is_small() => {
                self.array.insert(at, (key, value));
                None
            }
            Err(_) => self.as_tree().insert(key, value),
        }
    }

    pub(super) fn remove(&mut self, key: &[u8]) -> Option<Value> {
        self.charge_search();
        if self.is_small() { Some(self.array.remove(self.position(key).ok()?).1) } else { self.as_tree().remove(key) }
    }

    fn is_small(&self) -> bool {
        self.tree.is_empty() && self.array.len() < MAX_SHIFTED
    }

    fn as_tree(&mut self) -> &mut BTreeMap<Str, Value> {
        if !self.array.is_empty() {
            self.tree = std::mem::take(&mut self.array).into_iter().collect();
        }
        &mut self.tree
    }

    /// Searching a large map takes several steps, and is done in too many places for each to charge them.
    #[inline]
    fn charge_search(&self) {
        if self.len() > MAX_SHIFTED {
            memory::touch(self.len().ilog2().pow(2) as usize * 2);
        }
    }

    fn position(&self, key: &[u8]) -> Result<usize, usize> {
        let prefix = Str::prefix_of(key);
        let (mut low, mut high) = (0, self.array.len());
        while low < high {
            let middle = (low + high) / 2;
            match self.array[middle].0.compare(prefix, key) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}

/// Of equal keys, the last wins.
impl FromIterator<(Str, Value)> for Entries {
    fn from_iter<I: IntoIterator<Item = (Str, Value)>>(entries: I) -> Entries {
        let mut array: Vec<_> = entries.into_iter().collect();
        if !array.is_sorted_by(|a, b| a.0 < b.0) {
            array.reverse();
            array.sort_by(|a, b| a.0.cmp(&b.0));
            array.dedup_by(|a, b| a.0 == b.0);
        }
        // The keys may have been mostly repeats, and only those that stay count as memory.
        array.shrink_to(2 * array.len().max(2));
        Entries::sorted(array)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(entries: &Entries) -> Vec<(Str, i128)> {
        entries.iter().map(|(key, value)| (key.clone(), value.as_integer().unwrap())).collect()
    }

    #[test]
    fn agrees_with_a_tree_while_it_grows_and_shrinks() {
        let stems = ["", "a", "a\0", "seven77", "eight888", "a key too long to be stored inline"];
        let key = |n: usize| Str::from(format!("{}{}", stems[n % 6], "\0b".repeat(n * 7 % 53)));
        let (mut entries, mut model) = (Entries::default(), BTreeMap::new());
        for n in 0..1500 {
            let (ours, expected) = if n % 750 < 400 {
                (entries.insert(key(n), n.into()), model.insert(key(n), n as i128))
            } else {
                (entries.remove(&key(n)), model.remove(&key(n)))
            };
            assert_eq!(ours.and_then(|value| value.as_integer()), expected);
            assert_eq!(entries.get(&key(n / 2)).and_then(Value::as_integer), model.get(&key(n / 2)).copied());
            assert_eq!(listed(&entries), Vec::from_iter(model.clone()));
            assert!(entries.keys().map(Str::as_bytes).is_sorted());
        }
    }

    #[test]
    fn the_last_of_equal_keys_wins() {
        let entries = ["b", "a", "b"].into_iter().zip(0..).map(|(key, n)| (key.into(), Value::Int(n))).collect();
        assert_eq!(listed(&entries), [("a".into(), 1), (Str::from("b"), 2)]);
    }
}
