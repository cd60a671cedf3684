//! A persistent map from unknown bytes: a radix tree that skips the levels where it cannot branch.
//!
//! A clone shares everything, and a change copies one leaf and its ancestors. Eight neighbouring
//! bytes share a leaf, so a short input is a single allocation.

use triomphe::Arc;

use crate::term::Byte;

const DIGIT_BITS: u32 = 3;
const FAN: usize = 1 << DIGIT_BITS;

#[derive(Clone, Default)]
pub(crate) enum ByteMap<T> {
    #[default]
    Empty,
    Leaf(Arc<Level<T>>),
    Branch(Arc<Level<ByteMap<T>>>),
}

/// Holds the keys that agree with `key` above the digit at `shift`, by that digit.
#[derive(Clone)]
pub(crate) struct Level<T> {
    key: u64,
    shift: u32,
    slots: [T; FAN],
}

impl<T> Level<T> {
    fn new(key: u64, shift: u32) -> Level<T>
    where
        T: Default,
    {
        Level {
            key,
            shift,
            slots: Default::default(),
        }
    }

    #[inline]
    fn digit(&self, key: u64) -> usize {
        (key >> self.shift) as usize % FAN
    }

    #[inline]
    fn covers(&self, key: u64) -> bool {
        (key ^ self.key) >> self.shift >> DIGIT_BITS == 0
    }
}

impl<T: Clone + Default> ByteMap<T> {
    /// A byte that was never changed has either no entry or the default one.
    #[inline]
    pub fn get(&self, Byte(key): Byte) -> Option<&T> {
        let mut map = self;
        loop {
            match map {
                ByteMap::Empty => return None,
                ByteMap::Leaf(leaf) => {
                    return leaf.covers(key).then(|| &leaf.slots[key as usize % FAN]);
                }
                ByteMap::Branch(branch) => map = &branch.slots[branch.digit(key)],
            }
        }
    }

    pub fn get_mut(&mut self, Byte(key): Byte) -> &mut T {
        let mut map = self;
        loop {
            let stranger = match map {
                ByteMap::Leaf(leaf) if !leaf.covers(key) => Some(leaf.key),
                ByteMap::Branch(branch) if !branch.covers(key) => Some(branch.key),
                _ => None,
            };
            if let Some(other) = stranger {
                let mut branch = Level::new(key, (key ^ other).ilog2() / DIGIT_BITS * DIGIT_BITS);
                branch.slots[branch.digit(other)] = std::mem::take(map);
                *map = ByteMap::Branch(Arc::new(branch));
            }
            match map {
                ByteMap::Empty => *map = ByteMap::Leaf(Arc::new(Level::new(key, 0))),
                ByteMap::Leaf(leaf) => return &mut Arc::make_mut(leaf).slots[key as usize % FAN],
                ByteMap::Branch(branch) => {
                    let digit = branch.digit(key);
                    map = &mut Arc::make_mut(branch).slots[digit];
                }
            }
        }
    }

    /// Visits the entries in order, except under the nodes whose address `enter` refuses.
    pub fn walk(&self, enter: &mut impl FnMut(usize) -> bool, visit: &mut impl FnMut(Byte, &T)) {
        match self {
            ByteMap::Leaf(leaf) if enter(Arc::as_ptr(leaf) as usize) => {
                let first = leaf.key & !(FAN as u64 - 1);
                leaf.slots
                    .iter()
                    .zip(first..)
                    .for_each(|(entry, key)| visit(Byte(key), entry));
            }
            ByteMap::Branch(branch) if enter(Arc::as_ptr(branch) as usize) => {
                branch
                    .slots
                    .iter()
                    .for_each(|child| child.walk(enter, visit));
            }
            _ => {}
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(Byte, &T)) {
        self.walk(&mut |_| true, &mut visit);
    }
}
