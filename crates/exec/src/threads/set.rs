//! A set of threads' numbers.

use crate::value::ones;

/// A path that starts more is a gap.
pub const MOST_THREADS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadSet([u64; MOST_THREADS / 64]);

impl ThreadSet {
    pub fn contains(self, thread: usize) -> bool {
        self.0[thread / 64] >> (thread % 64) & 1 != 0
    }

    /// Says whether it is new.
    pub fn insert(&mut self, thread: usize) -> bool {
        let is_new = !self.contains(thread);
        self.0[thread / 64] |= 1 << (thread % 64);
        is_new
    }

    pub fn is_empty(self) -> bool {
        self == ThreadSet::default()
    }

    pub fn union(self, other: ThreadSet) -> ThreadSet {
        ThreadSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn intersection(self, other: ThreadSet) -> ThreadSet {
        ThreadSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub fn without(self, other: ThreadSet) -> ThreadSet {
        ThreadSet(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..)
            .zip(self.0)
            .flat_map(|(word, bits)| ones(bits).map(move |bit| 64 * word + bit as usize))
    }
}

impl FromIterator<usize> for ThreadSet {
    fn from_iter<I: IntoIterator<Item = usize>>(threads: I) -> Self {
        let mut set = ThreadSet::default();
        threads
            .into_iter()
            .for_each(|thread| _ = set.insert(thread));
        set
    }
}
