//! Gives each variable a slot while parsing, so that rendering looks up no names.

use foldhash::HashMap;

/// The variables in scope. The slot of `$` is 0.
#[derive(Default)]
pub struct Scope<'a> {
    entries: Vec<Entry<'a>>,
    innermost: HashMap<&'a [u8], usize>,
    most_entries: usize,
}

struct Entry<'a> {
    name: &'a [u8],
    /// What the name means when rendering. Go knows a name earlier and longer than the variable exists (in its own
    /// initializer, in the `else` after its block, after an assignment alone); there it means an outer one, or none.
    slot: Option<u32>,
    shadowed: Option<usize>,
}

impl<'a> Scope<'a> {
    /// The name's slot, if the name is known.
    pub fn find(&self, name: &[u8]) -> Option<Option<u32>> {
        match self.innermost.get(name) {
            Some(&index) => Some(self.entries[index].slot),
            None => (name == b"$").then_some(Some(0)),
        }
    }

    /// Makes the name known without changing what it means, and gives its entry.
    pub fn mention(&mut self, name: &'a [u8]) -> usize {
        let (index, slot) = (self.entries.len(), self.find(name).flatten());
        self.entries.push(Entry { name, slot, shadowed: self.innermost.insert(name, index) });
        self.most_entries = self.most_entries.max(index + 1);
        index
    }

    /// Makes an entry a variable of its own, and gives its slot.
    pub fn declare(&mut self, mut entry: usize) -> u32 {
        // Its initializer may have declared the same name, which this one hides.
        let name = self.entries[entry].name;
        if self.innermost.get(name) != Some(&entry) {
            entry = self.mention(name);
        }
        *self.entries[entry].slot.insert(entry as u32 + 1)
    }

    pub fn mark(&self) -> usize {
        self.entries.len()
    }

    /// Ends the variables declared since `mark`, but keeps their names known.
    pub fn retire(&mut self, mark: usize) {
        let names: Vec<_> = self.entries[mark..].iter().map(|entry| entry.name).collect();
        self.forget(mark);
        for name in names {
            self.mention(name);
        }
    }

    pub fn forget(&mut self, mark: usize) {
        for entry in self.entries.drain(mark..).rev() {
            match entry.shadowed {
                Some(outer) => self.innermost.insert(entry.name, outer),
                None => self.innermost.remove(entry.name),
            };
        }
    }

    pub fn slots(&self) -> u32 {
        self.most_entries as u32 + 1
    }
}
