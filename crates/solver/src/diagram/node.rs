//! A set of inputs as an ordered decision diagram over bytes. It names no term, so workers can share it.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use triomphe::Arc;

use crate::path::ByteSet;
use crate::term::Byte;

/// A byte's place in the order. A diagram tests the higher ranks first.
///
/// Counters come first, the newest at the top, so a merge only adds one node above its members. Then comes
/// the first byte of each input, the oldest at the top, since a length is made before its string. Later cells come before earlier
/// ones, so the next step of a scan shares all that lies behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

/// Each class of bytes has this many places for inputs or counters.
const SOURCES: u32 = 1 << 30;

impl Rank {
    /// Below every byte.
    pub const NONE: Rank = Rank(0);

    /// `None` for a byte whose input or counter is too late to have a place.
    pub fn of(byte: Byte) -> Option<Rank> {
        let (class, source) = match byte.is_input() {
            _ if byte.is_uninitialised() => (0, 1),
            true if byte.index() > 0 => (1, byte.source()),
            true => (2, (SOURCES - 1).wrapping_sub(byte.source())),
            false => (3, byte.source() - Byte::variable(0, 0).source()),
        };
        (source < SOURCES).then(|| Rank(Byte::input(class * SOURCES + source, byte.index()).0))
    }

    #[inline]
    pub fn is_counter(self) -> bool {
        Byte(self.0).source() / SOURCES == 3
    }

    #[inline]
    pub fn byte(self) -> Byte {
        let (high, index) = (Byte(self.0).source(), Byte(self.0).index());
        match (high / SOURCES, high % SOURCES) {
            (0, _) => Byte::uninitialised(index),
            (1, source) => Byte::input(source, index),
            (2, source) => Byte::input(SOURCES - 1 - source, index),
            (_, ordinal) => Byte::variable(ordinal, index),
        }
    }
}

/// Never empty. The default has every input.
#[derive(Clone, Default)]
pub(super) struct Diagram(Option<Arc<Node>>);

/// Disjoint sets of a byte's values, each with what the lower bytes can then be.
pub(super) type Edges = SmallVec<[(ByteSet, Diagram); 2]>;

struct Node {
    rank: Rank,
    hash: u64,
    /// The most nodes on a way from it, with itself.
    depth: usize,
    edges: Edges,
}

impl PartialEq for Diagram {
    #[inline]
    fn eq(&self, other: &Diagram) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Diagram {}

impl Hash for Diagram {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.address().hash(hasher);
    }
}

impl Diagram {
    #[inline]
    fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |node| Arc::as_ptr(node) as usize)
    }

    /// Of the first byte that it tests.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.0.as_ref().map_or(Rank::NONE, |node| node.rank)
    }

    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |node| node.depth)
    }

    /// Its edges at a rank that is not below its own.
    #[inline]
    pub fn edges_at(&self, rank: Rank) -> impl Iterator<Item = (ByteSet, &Diagram)> + Clone {
        let node = self.0.as_ref().filter(|node| node.rank == rank);
        let own = node.map_or(&[][..], |node| &node.edges);
        let untested = node.is_none().then_some((ByteSet::ALL, self));
        own.iter().map(|(set, child)| (*set, child)).chain(untested)
    }

    pub fn contains(&self, value_of: impl Fn(Byte) -> u8) -> bool {
        let mut diagram = self;
        while let Some(node) = &diagram.0 {
            let value = value_of(node.rank.byte());
            match node.edges.iter().find(|(set, _)| set.contains(value)) {
                Some((_, child)) => diagram = child,
                None => return false,
            }
        }
        true
    }

    /// The changes that bring an input into the set. Each byte keeps its value if those above allow it.
    pub fn nearest(&self, value_of: impl Fn(Byte) -> u8) -> Vec<(Byte, u8)> {
        let (mut changes, mut diagram) = (Vec::new(), self);
        while let Some(node) = &diagram.0 {
            let (byte, first) = (node.rank.byte(), &node.edges[0]);
            let value = value_of(byte);
            let kept = node.edges.iter().find(|(set, _)| set.contains(value));
            if kept.is_none() {
                changes.extend(first.0.pick().map(|value| (byte, value)));
            }
            diagram = &kept.unwrap_or(first).1;
        }
        changes.sort_unstable();
        changes
    }
}

/// An edge is compared with this many before it, to find one with the same child.
const EDGES_COMPARED: usize = 8;

/// Adds an edge, unless no input takes it.
#[inline]
pub(super) fn add_edge(edges: &mut Edges, set: ByteSet, child: Option<Diagram>) {
    let Some(child) = child.filter(|_| !set.is_empty()) else {
        return;
    };
    let mut latest = edges.iter_mut().rev().take(EDGES_COMPARED);
    match latest.find(|(_, other)| *other == child) {
        Some((values, _)) => *values = *values | set,
        None => edges.push((set, child)),
    }
}

/// Makes equal nodes one. That only saves work, so it can be emptied at any time.
#[derive(Default)]
pub(super) struct Nodes(HashTable<Arc<Node>>);

impl Nodes {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `None` if there are no edges.
    pub fn node(&mut self, rank: Rank, mut edges: Edges) -> Option<Diagram> {
        match &edges[..] {
            [] => return None,
            [(ByteSet::ALL, only)] => return Some(only.clone()),
            [_] => {}
            _ => edges.sort_unstable_by_key(|(set, _)| set.least()),
        }
        let hash = FxBuildHasher.hash_one((rank.0, &edges[..]));
        let is_same =
            |node: &Arc<Node>| node.hash == hash && node.rank == rank && node.edges == edges;
        let depth = 1 + edges.iter().map(|(_, child)| child.depth()).max()?;
        let node = match self.0.entry(hash, is_same, |node| node.hash) {
            hashbrown::hash_table::Entry::Occupied(entry) => entry.into_mut(),
            hashbrown::hash_table::Entry::Vacant(entry) => entry
                .insert(Arc::new(Node {
                    rank,
                    hash,
                    depth,
                    edges,
                }))
                .into_mut(),
        };
        Some(Diagram(Some(node.clone())))
    }
}
