use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use super::{GoType, Str, Value, memory};

/// A Go slice: shared, read as a `[Value]`, and changed by nothing but [`List::sort_strings`].
#[derive(Clone)]
pub struct List {
    items: Option<Rc<Items>>,
    go_type: &'static GoType,
}

struct Items {
    given: Vec<Value>,
    /// Takes the place of `given`, which may still be borrowed.
    sorted: OnceCell<Rc<Items>>,
}

impl Items {
    fn new(given: Vec<Value>) -> Rc<Items> {
        let items = Items { given, sorted: OnceCell::new() };
        memory::acquire_container(items.footprint());
        Rc::new(items)
    }

    fn footprint(&self) -> usize {
        64 + self.given.capacity() * size_of::<Value>()
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        memory::release(self.footprint());
        memory::drop_children(std::mem::take(&mut self.given));
    }
}

impl List {
    /// A `[]interface {}`.
    pub fn new(items: Vec<Value>) -> List {
        List::typed(GoType::LIST, items)
    }

    pub fn typed(go_type: &'static GoType, items: Vec<Value>) -> List {
        List { items: Some(Items::new(items)), go_type }
    }

    /// A nil slice: empty, but `null` in JSON.
    pub fn nil(go_type: &'static GoType) -> List {
        List { items: None, go_type }
    }

    /// A `[]string`.
    pub fn strings<T: Into<Str>>(items: impl IntoIterator<Item = T>) -> List {
        List::typed(GoType::STRINGS, items.into_iter().map(|item| Value::Str(item.into())).collect())
    }

    /// A `[]byte`.
    pub fn bytes(bytes: &[u8]) -> List {
        List::typed(GoType::BYTES, bytes.iter().copied().map(Value::Uint8).collect())
    }

    /// The content of a `[]byte`, and `None` for any other type.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let byte = |item: &Value| if let Value::Uint8(byte) = item { Some(*byte) } else { None };
        (self.go_type == GoType::BYTES).then(|| self.iter().filter_map(byte).collect())
    }

    /// Sorts a list of strings for everyone who holds it.
    pub fn sort_strings(&self) {
        let Some(items) = &self.items else { return };
        items.sorted.get_or_init(|| {
            let mut sorted = items.given.clone();
            sorted.sort_unstable_by(|a, b| a.as_str().cmp(&b.as_str()));
            Items::new(sorted)
        });
    }

    pub fn go_type(&self) -> &'static GoType {
        self.go_type
    }

    /// The same items under another type.
    pub fn with_type(self, go_type: &'static GoType) -> List {
        List { go_type, ..self }
    }

    pub fn is_nil(&self) -> bool {
        self.items.is_none()
    }
}

impl Default for List {
    fn default() -> List {
        List::new(Vec::new())
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.items.as_ref().map_or(&[], |items| &items.sorted.get().unwrap_or(items).given)
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> List {
        List::new(items.into_iter().collect())
    }
}
