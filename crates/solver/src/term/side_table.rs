//! A map from terms for one traversal: dense, and emptied in constant time.

use super::Term;

pub(crate) struct SideTable<T> {
    /// An entry counts only if its stamp is the current `epoch`.
    entries: Vec<(u32, T)>,
    epoch: u32,
}

impl<T> Default for SideTable<T> {
    fn default() -> Self {
        SideTable {
            entries: Vec::new(),
            epoch: 1,
        }
    }
}

impl<T: Copy> SideTable<T> {
    pub fn clear(&mut self) {
        if self.epoch == u32::MAX {
            *self = SideTable::default();
        }
        self.epoch += 1;
    }

    #[inline]
    pub fn get(&self, term: Term) -> Option<T> {
        let &(stamp, value) = self.entries.get(term.index())?;
        (stamp == self.epoch).then_some(value)
    }

    /// Returns whether the term is new to the table.
    #[inline]
    pub fn insert(&mut self, term: Term, value: T) -> bool {
        if term.index() >= self.entries.len() {
            self.entries.resize(term.index() + 256, (0, value));
        }
        std::mem::replace(&mut self.entries[term.index()], (self.epoch, value)).0 != self.epoch
    }
}
