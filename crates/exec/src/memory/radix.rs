//! A sparse, persistent array: a clone shares everything, and a write copies one path of nodes.

use std::ops::Range;

use triomphe::Arc;

const FANOUT_BITS: u32 = 4;
const FANOUT: usize = 1 << FANOUT_BITS;

#[derive(Debug)]
pub struct Radix<T> {
    root: Node<T>,
    /// How many bits of an index the tree has room for.
    bits: u32,
}

#[derive(Debug, Default)]
enum Node<T> {
    #[default]
    Empty,
    Leaf(Arc<T>),
    /// Never without a leaf below it.
    Branch(Arc<[Node<T>; FANOUT]>),
}

impl<T> Default for Radix<T> {
    fn default() -> Self {
        Radix {
            root: Node::Empty,
            bits: 0,
        }
    }
}

impl<T> Clone for Radix<T> {
    fn clone(&self) -> Self {
        Radix {
            root: self.root.clone(),
            bits: self.bits,
        }
    }
}

impl<T> Clone for Node<T> {
    fn clone(&self) -> Self {
        match self {
            Node::Empty => Node::Empty,
            Node::Leaf(leaf) => Node::Leaf(leaf.clone()),
            Node::Branch(children) => Node::Branch(children.clone()),
        }
    }
}

#[inline(always)]
fn digit(index: u64, shift: u32) -> usize {
    (index >> shift) as usize % FANOUT
}

/// As `Arc::make_mut`, but with the copy out of line, so that a store needs no call.
#[inline(always)]
fn make_mut<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    #[inline(never)]
    fn copy<T: Clone>(shared: &mut Arc<T>) {
        Arc::make_mut(shared);
    }
    if !shared.is_unique() {
        copy(shared);
    }
    Arc::get_mut(shared).expect("it has one owner")
}

impl<T: Clone> Radix<T> {
    #[inline(always)]
    pub fn get(&self, index: u64) -> Option<&T> {
        if index >> self.bits != 0 {
            return None;
        }
        let (mut node, mut shift) = (&self.root, self.bits);
        loop {
            match node {
                Node::Empty => return None,
                Node::Leaf(leaf) => return Some(leaf),
                Node::Branch(children) => {
                    shift -= FANOUT_BITS;
                    node = &children[digit(index, shift)];
                }
            }
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u64) -> Option<&mut T> {
        if index >> self.bits != 0 {
            return None;
        }
        let (mut node, mut shift) = (&mut self.root, self.bits);
        loop {
            match node {
                Node::Empty => return None,
                Node::Leaf(leaf) => return Some(make_mut(leaf)),
                Node::Branch(children) => {
                    shift -= FANOUT_BITS;
                    node = &mut make_mut(children)[digit(index, shift)];
                }
            }
        }
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, index: u64, new: impl FnOnce() -> T) -> &mut T {
        if self.get(index).is_none() {
            self.insert_new(index, new);
        }
        self.get_mut(index).expect("the entry is there")
    }

    #[inline(never)]
    fn insert_new(&mut self, index: u64, new: impl FnOnce() -> T) {
        self.insert(index, new());
    }

    pub fn insert(&mut self, index: u64, value: T) {
        *self.node_mut(index) = Node::Leaf(Arc::new(value));
    }

    /// Gives each index the same entry, or none. Equal subtrees are shared, so the length hardly matters.
    pub fn fill(&mut self, indices: Range<u64>, value: Option<T>) {
        while value.is_some() && indices.end > 1 << self.bits {
            self.grow();
        }
        let mut full = vec![value.map_or(Node::Empty, |value| Node::Leaf(Arc::new(value)))];
        while 1 << (FANOUT_BITS * full.len() as u32) <= indices.end - indices.start {
            full.push(match &full[full.len() - 1] {
                Node::Empty => Node::Empty,
                below => Node::Branch(Arc::new(std::array::from_fn(|_| below.clone()))),
            });
        }
        self.root.fill(0, self.bits, &indices, &full);
    }

    #[inline]
    fn node_mut(&mut self, index: u64) -> &mut Node<T> {
        while index >> self.bits != 0 {
            self.grow();
        }
        let (mut node, mut shift) = (&mut self.root, self.bits);
        while shift > 0 {
            if matches!(node, Node::Empty) {
                *node = Node::Branch(Arc::new(Default::default()));
            }
            let Node::Branch(children) = node else {
                unreachable!("leaves are all at the lowest level")
            };
            shift -= FANOUT_BITS;
            node = &mut make_mut(children)[digit(index, shift)];
        }
        node
    }

    #[cold]
    fn grow(&mut self) {
        self.bits += FANOUT_BITS;
        if !matches!(self.root, Node::Empty) {
            let mut children: [Node<T>; FANOUT] = Default::default();
            children[0] = std::mem::take(&mut self.root);
            self.root = Node::Branch(Arc::new(children));
        }
    }

    pub fn remove(&mut self, index: u64) {
        if index >> self.bits == 0 {
            self.root.remove(index, self.bits);
        }
    }

    /// Visits the entries in the order of their indices.
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(u64, &'a T)) {
        self.root.for_each(0, &mut visit);
    }

    /// Whether the test holds for each entry in a range, or for `None` where there is none. Runs that
    /// share an entry are tested once.
    pub fn all_in(&self, indices: Range<u64>, test: &mut impl FnMut(Option<&T>) -> bool) -> bool {
        indices.is_empty()
            || ((indices.end <= 1 << self.bits || test(None))
                && self.root.all_in(0, self.bits, &indices, test))
    }

    /// Visits the entries, but for those in a shared part whose address `enter` refuses.
    pub fn walk<C>(
        &self,
        context: &mut C,
        enter: fn(&mut C, usize) -> bool,
        visit: &mut impl FnMut(&mut C, u64, &T),
    ) {
        self.root.walk(0, context, enter, visit);
    }

    /// The last entry that passes a test which holds for the entries up to some index.
    pub fn last_where(&self, test: impl Fn(&T) -> bool) -> Option<&T> {
        let mut node = &self.root;
        while let Node::Branch(children) = node {
            node = children
                .iter()
                .rfind(|child| child.first().is_some_and(&test))?;
        }
        node.first().filter(|entry| test(entry))
    }

    /// Whether the test holds at each index where the two arrays do not share their entry.
    pub fn all_unshared(
        &self,
        other: &Self,
        test: &mut impl FnMut(u64, Option<&T>, Option<&T>) -> bool,
    ) -> bool {
        if self.bits == other.bits {
            return self.root.all_unshared(&other.root, 0, test);
        }
        let (mut ours, mut theirs) = (self.clone(), other.clone());
        if ours.bits < theirs.bits {
            ours.grow()
        } else {
            theirs.grow()
        }
        ours.all_unshared(&theirs, test)
    }

    /// A copy that shares no inner node, and only the entries for which `replace` gives `None`.
    pub fn map(&self, mut replace: impl FnMut(&T) -> Option<T>) -> Self {
        Radix {
            root: self.root.map(&mut replace),
            bits: self.bits,
        }
    }
}

impl<T: Clone> Node<T> {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Node::Empty, Node::Empty) => true,
            (Node::Leaf(a), Node::Leaf(b)) => Arc::ptr_eq(a, b),
            (Node::Branch(a), Node::Branch(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// `full` has, by level, a subtree that holds the entry everywhere.
    fn fill(&mut self, start: u64, bits: u32, indices: &Range<u64>, full: &[Node<T>]) {
        let end = start + (1 << bits);
        if indices.start <= start && end <= indices.end {
            *self = full[(bits / FANOUT_BITS) as usize].clone();
        } else if indices.start < end && start < indices.end && !self.is(&full[0]) {
            if matches!(self, Node::Empty) {
                *self = Node::Branch(Arc::new(Default::default()));
            }
            let Node::Branch(children) = self else {
                unreachable!("a leaf is inside the range or outside it")
            };
            let (children, bits) = (Arc::make_mut(children), bits - FANOUT_BITS);
            for (digit, child) in (0..).zip(children.iter_mut()) {
                child.fill(start + (digit << bits), bits, indices, full);
            }
            if children.iter().all(|child| matches!(child, Node::Empty)) {
                *self = Node::Empty;
            }
        }
    }

    fn all_in(
        &self,
        start: u64,
        bits: u32,
        indices: &Range<u64>,
        test: &mut impl FnMut(Option<&T>) -> bool,
    ) -> bool {
        match self {
            _ if indices.end <= start || start + (1 << bits) <= indices.start => true,
            Node::Empty => test(None),
            Node::Leaf(leaf) => test(Some(leaf)),
            Node::Branch(children) => (0..FANOUT).all(|digit| {
                let bits = bits - FANOUT_BITS;
                let first = start + ((digit as u64) << bits);
                let is_repeat = digit > 0
                    && indices.start <= first - (1 << bits)
                    && children[digit].is(&children[digit - 1]);
                is_repeat || children[digit].all_in(first, bits, indices, test)
            }),
        }
    }

    fn walk<C>(
        &self,
        index: u64,
        context: &mut C,
        enter: fn(&mut C, usize) -> bool,
        visit: &mut impl FnMut(&mut C, u64, &T),
    ) {
        match self {
            Node::Leaf(leaf) if leaf.is_unique() || enter(context, Arc::as_ptr(leaf) as usize) => {
                visit(context, index, leaf)
            }
            Node::Branch(children)
                if children.is_unique() || enter(context, Arc::as_ptr(children) as usize) =>
            {
                for (digit, child) in (0..).zip(children.iter()) {
                    child.walk(index << FANOUT_BITS | digit, context, enter, visit);
                }
            }
            _ => {}
        }
    }

    fn first(&self) -> Option<&T> {
        match self {
            Node::Empty => None,
            Node::Leaf(leaf) => Some(leaf),
            Node::Branch(children) => children.iter().find_map(Node::first),
        }
    }

    fn all_unshared(
        &self,
        other: &Self,
        index: u64,
        test: &mut impl FnMut(u64, Option<&T>, Option<&T>) -> bool,
    ) -> bool {
        fn child<T>(node: &Node<T>, digit: usize) -> &Node<T> {
            if let Node::Branch(children) = node {
                &children[digit]
            } else {
                node
            }
        }
        match (self, other) {
            _ if self.is(other) => true,
            (Node::Branch(_), _) | (_, Node::Branch(_)) => (0..FANOUT).all(|digit| {
                child(self, digit).all_unshared(
                    child(other, digit),
                    index << FANOUT_BITS | digit as u64,
                    test,
                )
            }),
            _ => test(index, self.first(), other.first()),
        }
    }

    fn remove(&mut self, index: u64, bits: u32) {
        if let Node::Branch(children) = self {
            let shift = bits - FANOUT_BITS;
            let children = Arc::make_mut(children);
            children[digit(index, shift)].remove(index, shift);
            if children.iter().any(|child| !matches!(child, Node::Empty)) {
                return;
            }
        }
        *self = Node::Empty;
    }

    fn for_each<'a>(&'a self, index: u64, visit: &mut impl FnMut(u64, &'a T)) {
        match self {
            Node::Empty => {}
            Node::Leaf(leaf) => visit(index, leaf),
            Node::Branch(children) => {
                for (digit, child) in (0..).zip(children.iter()) {
                    child.for_each(index << FANOUT_BITS | digit, visit);
                }
            }
        }
    }

    fn map(&self, replace: &mut impl FnMut(&T) -> Option<T>) -> Self {
        match self {
            Node::Empty => Node::Empty,
            Node::Leaf(leaf) => Node::Leaf(replace(leaf).map_or_else(|| leaf.clone(), Arc::new)),
            Node::Branch(children) => {
                let mut copies: [Node<T>; FANOUT] = Default::default();
                for digit in 0..FANOUT {
                    copies[digit] = match digit > 0 && children[digit].is(&children[digit - 1]) {
                        true => copies[digit - 1].clone(),
                        false => children[digit].map(replace),
                    };
                }
                Node::Branch(Arc::new(copies))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn entries(radix: &Radix<u64>) -> BTreeMap<u64, u64> {
        let mut entries = BTreeMap::new();
        radix.for_each(|index, &value| {
            entries.insert(index, value);
        });
        entries
    }

    #[test]
    fn behaves_as_an_ordered_map_and_leaves_clones_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut radix, mut model) = (Radix::default(), BTreeMap::new());
        let mut earlier = Vec::new();
        for step in 0..3000 {
            let index = random.u64(..1 + step / 4);
            if random.bool() {
                *radix.get_or_insert_with(index, || 0) = index;
                model.insert(index, index);
            } else {
                radix.remove(index);
                model.remove(&index);
            }
            let probe = random.u64(..1000);
            assert_eq!(radix.get(probe), model.get(&probe));
            assert_eq!(
                radix.last_where(|&value| value <= probe),
                model.range(..=probe).next_back().map(|(_, value)| value)
            );
            if step % 100 == 0 {
                earlier.push((radix.clone(), model.clone()));
            }
        }
        for (radix, model) in earlier {
            assert_eq!(entries(&radix), model);
        }
    }

    #[test]
    fn ranges_are_filled_and_tested_as_their_entries_would_be() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut range = || {
            let start = random.u64(..700);
            start..start + (random.u64(..900) >> random.u32(..9))
        };
        let (mut radix, mut model) = (Radix::default(), BTreeMap::new());
        for step in 0..600 {
            let (indices, value) = (range(), Some(step % 3).filter(|&value| value > 0));
            radix.fill(indices.clone(), value);
            model.retain(|index, _| !indices.contains(index));
            model.extend(indices.filter_map(|index| Some((index, value?))));
            assert_eq!(entries(&radix.map(|_| None)), model);
            let probe = range();
            assert_eq!(
                radix.all_in(probe.clone(), &mut |entry| entry != value.as_ref()),
                probe
                    .into_iter()
                    .all(|index| model.get(&index) != value.as_ref())
            );
        }
    }
}
