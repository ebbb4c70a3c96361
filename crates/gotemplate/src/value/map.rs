use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use super::{GoType, List, Str, Value, memory};

/// What the shared header, the tree's first node and each further entry take, roughly.
const HEADER_BYTES: usize = 96;
const NODE_BYTES: usize = 560;
const ENTRY_BYTES: usize = 96;

thread_local! {
    /// The maps that may have become part of a cycle during the current render; `None` outside one.
    static SUSPECTS: RefCell<Option<Vec<Weak<Entries>>>> = const { RefCell::new(None) };
}

/// A Go map with string keys, in byte order. Clones are references: a change through one shows in all.
#[derive(Clone)]
pub struct Map {
    entries: Rc<Entries>,
    go_type: &'static GoType,
}

struct Entries {
    tree: RefCell<BTreeMap<Str, Value>>,
    is_nil: bool,
    is_suspect: Cell<bool>,
}

impl Entries {
    fn clear(&self) {
        let tree = self.tree.take();
        memory::release(tree.len() * ENTRY_BYTES);
        memory::drop_children(tree.into_values());
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        memory::release(HEADER_BYTES + NODE_BYTES);
        self.clear();
    }
}

impl Map {
    /// An empty `map[string]interface {}`.
    pub fn new() -> Map {
        Map::from(BTreeMap::new())
    }

    /// A nil map: empty, but `null` in JSON. Go refuses to write to one, which is for the writer to check.
    pub fn nil(go_type: &'static GoType) -> Map {
        Map::build(BTreeMap::new(), go_type, true)
    }

    fn build(tree: BTreeMap<Str, Value>, go_type: &'static GoType, is_nil: bool) -> Map {
        memory::acquire(HEADER_BYTES + NODE_BYTES + tree.len() * ENTRY_BYTES);
        Map { entries: Rc::new(Entries { tree: RefCell::new(tree), is_nil, is_suspect: Cell::new(false) }), go_type }
    }

    pub fn go_type(&self) -> &'static GoType {
        self.go_type
    }

    /// The same shared entries under another type, as a Go conversion gives.
    pub fn with_type(self, go_type: &'static GoType) -> Map {
        Map { go_type, ..self }
    }

    pub fn is_nil(&self) -> bool {
        self.entries.is_nil
    }

    /// Whether both refer to the same entries.
    pub fn is_same(&self, other: &Map) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }

    pub fn len(&self) -> usize {
        self.borrow().len()
    }

    pub fn is_empty(&self) -> bool {
        self.borrow().is_empty()
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.borrow().get(key.as_ref()).cloned()
    }

    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> bool {
        self.borrow().contains_key(key.as_ref())
    }

    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) {
        let value = value.into();
        // A value can lead back to this map only through a second reference to it.
        if value.is_container() && Rc::strong_count(&self.entries) > 1 && !self.entries.is_suspect.get() {
            self.suspect_of_cycle();
        }
        let replaced = self.entries.tree.borrow_mut().insert(key.into(), value);
        if replaced.is_none() {
            memory::acquire(ENTRY_BYTES);
        }
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries.tree.borrow_mut().remove(key.as_ref()).inspect(|_| memory::release(ENTRY_BYTES))
    }

    /// The entries in place. Writing to the map while this is held panics: use [`Map::entries`] if that can happen.
    pub fn borrow(&self) -> Ref<'_, BTreeMap<Str, Value>> {
        self.entries.tree.borrow()
    }

    /// A snapshot of the entries, in key order.
    pub fn entries(&self) -> Vec<(Str, Value)> {
        self.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Keys and values in turn, in a list so that the copy counts as memory.
    pub(crate) fn snapshot(&self) -> List {
        let mut items = Vec::with_capacity(2 * self.len());
        items.extend(self.borrow().iter().flat_map(|(key, value)| [Value::Str(key.clone()), value.clone()]));
        List::new(items)
    }

    /// A new map of the same type that shares this one's values.
    pub fn shallow_copy(&self) -> Map {
        Map::build(self.borrow().clone(), self.go_type, false)
    }

    fn suspect_of_cycle(&self) {
        SUSPECTS.with_borrow_mut(|suspects| {
            let Some(suspects) = suspects else { return };
            if suspects.len() == suspects.capacity() {
                suspects.retain(|suspect| suspect.strong_count() > 0);
                suspects.reserve(suspects.len());
            }
            suspects.push(Rc::downgrade(&self.entries));
            self.entries.is_suspect.set(true);
        });
    }
}

impl Default for Map {
    fn default() -> Map {
        Map::new()
    }
}

impl From<BTreeMap<Str, Value>> for Map {
    fn from(tree: BTreeMap<Str, Value>) -> Map {
        Map::build(tree, GoType::MAP, false)
    }
}

/// Of equal keys, the last wins.
impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map::from(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<BTreeMap<_, _>>())
    }
}

/// When dropped, empties the maps that may have become part of a cycle since it was made, so that they are freed.
pub(crate) struct CycleBreaker {
    outer: Option<Vec<Weak<Entries>>>,
}

impl CycleBreaker {
    pub(crate) fn new() -> CycleBreaker {
        CycleBreaker { outer: SUSPECTS.replace(Some(Vec::new())) }
    }
}

impl Drop for CycleBreaker {
    fn drop(&mut self) {
        let suspects = SUSPECTS.replace(self.outer.take()).unwrap_or_default();
        for entries in suspects.iter().filter_map(Weak::upgrade) {
            entries.is_suspect.set(false);
            entries.clear();
        }
    }
}
