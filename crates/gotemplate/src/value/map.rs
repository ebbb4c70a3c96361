use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};

use super::{Entries, FrozenMap, GoType, List, Str, Value, memory};

/// What an empty map with room for a few entries takes, and each entry, roughly.
const MAP_BYTES: usize = 288;
const ENTRY_BYTES: usize = 96;

thread_local! {
    /// The maps that may have become part of a cycle during the current render; `None` outside one.
    static SUSPECTS: RefCell<Option<Vec<Weak<Shared>>>> = const { RefCell::new(None) };
}

/// A Go map with string keys, in byte order. Clones are references: a change through one shows in all.
#[derive(Clone)]
pub struct Map {
    shared: Rc<Shared>,
    go_type: &'static GoType,
}

struct Shared {
    entries: RefCell<Entries>,
    /// What the map holds, until its first use fills `entries`.
    frozen: RefCell<Option<FrozenMap>>,
    is_nil: bool,
    is_suspect: Cell<bool>,
}

impl Shared {
    #[inline]
    fn entries(&self) -> &RefCell<Entries> {
        if self.frozen.borrow().is_some() {
            self.thaw();
        }
        &self.entries
    }

    #[inline(never)]
    fn thaw(&self) {
        let Some(frozen) = self.frozen.take() else { return };
        memory::acquire(frozen.entries().len() * ENTRY_BYTES);
        self.entries.replace(frozen.thaw_entries());
    }

    fn clear(&self) {
        let entries = self.entries.take();
        if !entries.is_empty() {
            memory::release(entries.len() * ENTRY_BYTES);
            memory::drop_children(entries);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        memory::release(MAP_BYTES);
        self.clear();
    }
}

impl Map {
    /// An empty `map[string]interface {}`.
    pub fn new() -> Map {
        Map::build(Entries::default(), GoType::MAP, false)
    }

    /// A nil map: empty, but `null` in JSON. Go refuses to write to one, which is for the writer to check.
    pub fn nil(go_type: &'static GoType) -> Map {
        Map::build(Entries::default(), go_type, true)
    }

    pub(super) fn thawing(frozen: FrozenMap) -> Map {
        let map = Map::new();
        map.shared.frozen.replace(Some(frozen));
        map
    }

    #[inline]
    fn build(entries: Entries, go_type: &'static GoType, is_nil: bool) -> Map {
        memory::acquire_container(MAP_BYTES + entries.len() * ENTRY_BYTES);
        let shared = Shared { entries: entries.into(), frozen: None.into(), is_nil, is_suspect: false.into() };
        Map { shared: Rc::new(shared), go_type }
    }

    /// A deep copy at no cost, if this map was thawed and has not been used since.
    pub fn copy_if_unused(&self) -> Option<Map> {
        self.shared.frozen.borrow().as_ref().map(|frozen| frozen.thaw().with_type(self.go_type))
    }

    pub fn go_type(&self) -> &'static GoType {
        self.go_type
    }

    /// The same shared entries under another type, as a Go conversion gives.
    pub fn with_type(self, go_type: &'static GoType) -> Map {
        Map { go_type, ..self }
    }

    pub fn is_nil(&self) -> bool {
        self.shared.is_nil
    }

    /// Whether both refer to the same entries.
    pub fn is_same(&self, other: &Map) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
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
        self.borrow().get(key.as_ref()).is_some()
    }

    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) {
        let value = value.into();
        // A value can lead back to this map only through a second reference to it.
        if value.is_container() && Rc::strong_count(&self.shared) > 1 && !self.shared.is_suspect.get() {
            self.suspect_of_cycle();
        }
        let replaced = self.shared.entries().borrow_mut().insert(key.into(), value);
        if replaced.is_none() {
            memory::acquire(ENTRY_BYTES);
        }
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.shared.entries().borrow_mut().remove(key.as_ref()).inspect(|_| memory::release(ENTRY_BYTES))
    }

    /// The entries in place. Writing to the map while this is held panics: use [`Map::entries`] if that can happen.
    #[inline]
    pub fn borrow(&self) -> Ref<'_, Entries> {
        self.shared.entries().borrow()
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
            suspects.push(Rc::downgrade(&self.shared));
            self.shared.is_suspect.set(true);
        });
    }
}

impl Default for Map {
    fn default() -> Map {
        Map::new()
    }
}

/// Of equal keys, the last wins.
impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map::build(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect(), GoType::MAP, false)
    }
}

/// When dropped, empties the maps that may have become part of a cycle since it was made, so that they are freed.
pub(crate) struct CycleBreaker {
    outer: Option<Vec<Weak<Shared>>>,
}

impl CycleBreaker {
    pub(crate) fn new() -> CycleBreaker {
        CycleBreaker { outer: SUSPECTS.replace(Some(Vec::new())) }
    }
}

impl Drop for CycleBreaker {
    fn drop(&mut self) {
        let suspects = SUSPECTS.replace(self.outer.take()).unwrap_or_default();
        for shared in suspects.iter().filter_map(Weak::upgrade) {
            shared.is_suspect.set(false);
            shared.clear();
        }
    }
}
