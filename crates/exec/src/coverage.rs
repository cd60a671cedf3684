//! Which outcomes of the user's branches were taken, and which of them have a test.
//!
//! An edge is the entry of a function, one outcome of a branch or the landing of an exception. A path remembers the edges that had
//! no test when it took them. They count as tested only once a test is written, so a path that an
//! assumption later excludes takes no coverage with it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use cranelift_entity::SecondaryMap;
use lodestone_cases::Coverage;
use lodestone_ir::{BlockId, Body, FunctionId, Program, Terminator};
use serde::{Deserialize, Serialize};
use triomphe::Arc;

use crate::value::ones;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdgeId(u32);

impl EdgeId {
    /// This and the next stand for every edge in the C runtime.
    pub const UNCOUNTED: EdgeId = EdgeId(0);

    #[inline(always)]
    pub fn next(self) -> EdgeId {
        EdgeId(self.0 + 1)
    }

    pub fn new(number: u32) -> EdgeId {
        EdgeId(number)
    }

    pub fn number(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn word_and_bit(self) -> (usize, u64) {
        (self.0 as usize / 64, 1 << (self.0 % 64))
    }
}

/// The edges of one program, shared by all workers.
#[derive(Debug)]
pub struct Edges {
    /// A function's other edges follow its entry, in the order of its blocks.
    entries: SecondaryMap<FunctionId, EdgeId>,
    /// After all others. A path takes it when it reaches the run's target.
    target: EdgeId,
    taken: Vec<AtomicU64>,
    taken_count: AtomicU32,
    /// In any test.
    tested: Vec<AtomicU64>,
    /// In a test that ends normally. Any other may stop short of the code behind the edge.
    passed: Vec<AtomicU64>,
}

/// The same as plain data. Words that are missing are zero.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EdgeSets {
    taken: Vec<u64>,
    tested: Vec<u64>,
    passed: Vec<u64>,
}

impl EdgeSets {
    pub fn unite(&mut self, other: &EdgeSets) {
        for (ours, theirs) in [
            (&mut self.taken, &other.taken),
            (&mut self.tested, &other.tested),
            (&mut self.passed, &other.passed),
        ] {
            ours.resize(ours.len().max(theirs.len()), 0);
            (ours.iter_mut().zip(theirs)).for_each(|(ours, theirs)| *ours |= theirs);
        }
    }

    /// Whether our tests cover all that the other's do.
    pub fn has_tests_of(&self, other: &EdgeSets) -> bool {
        let includes = |ours: &[u64], theirs: &[u64]| {
            let ours = ours.iter().chain(std::iter::repeat(&0));
            (theirs.iter().zip(ours)).all(|(theirs, ours)| theirs & !ours == 0)
        };
        includes(&self.tested, &other.tested) && includes(&self.passed, &other.passed)
    }

    /// Says whether the test covers something that no test as good covers.
    pub fn add_test(&mut self, edges: &[u32], passes: bool) -> bool {
        let add_to = |set: &mut Vec<u64>| {
            let places = edges.iter().map(|&edge| EdgeId(edge).word_and_bit());
            places.fold(false, |is_new, (word, bit)| {
                set.resize(set.len().max(word + 1), 0);
                let was_clear = set[word] & bit == 0;
                set[word] |= bit;
                is_new || was_clear
            })
        };
        let is_untested = add_to(&mut self.tested);
        if passes {
            add_to(&mut self.passed)
        } else {
            is_untested
        }
    }
}

/// The edges that a path took while they were in no passing test.
#[derive(Clone, Debug, Default)]
pub struct Trail(Option<Arc<Vec<u64>>>);

/// Those in one word of a set.
fn edges_in(index: usize, word: u64) -> impl Iterator<Item = EdgeId> {
    ones(word).map(move |bit| EdgeId(64 * index as u32 + bit))
}

fn outcomes(terminator: &Terminator) -> impl Iterator<Item = BlockId> {
    terminator.outcomes().map(|edge| edge.target)
}

impl Edges {
    pub fn new(program: &Program) -> Edges {
        let mut entries = SecondaryMap::new();
        let mut count = 2;
        for (id, body) in program.user_bodies() {
            entries[id] = EdgeId(count);
            count += 1 + body
                .blocks
                .values()
                .flat_map(|block| outcomes(&block.terminator))
                .count() as u32;
        }
        let set = || {
            (0..=count / 64)
                .map(|word| AtomicU64::new(if word == 0 { 0b11 } else { 0 }))
                .collect()
        };
        Edges {
            entries,
            target: EdgeId(count),
            taken: set(),
            taken_count: AtomicU32::new(2),
            tested: set(),
            passed: set(),
        }
    }

    pub fn sets(&self) -> EdgeSets {
        let plain = |set: &[AtomicU64]| set.iter().map(|word| word.load(Relaxed)).collect();
        EdgeSets {
            taken: plain(&self.taken),
            tested: plain(&self.tested),
            passed: plain(&self.passed),
        }
    }

    pub fn restore(&self, sets: &EdgeSets) {
        for (ours, theirs) in [
            (&self.taken, &sets.taken),
            (&self.tested, &sets.tested),
            (&self.passed, &sets.passed),
        ] {
            for (ours, &theirs) in ours.iter().zip(theirs) {
                ours.fetch_or(theirs, Relaxed);
            }
        }
        let taken = self
            .taken
            .iter()
            .map(|word| word.load(Relaxed).count_ones());
        self.taken_count.store(taken.sum(), Relaxed);
    }

    /// Every edge has a number below this.
    pub fn count(&self) -> u32 {
        self.target.0
    }

    pub fn entry(&self, function: FunctionId) -> EdgeId {
        self.entries[function]
    }

    pub fn target(&self) -> EdgeId {
        self.target
    }

    /// Whether a test of this path would be the first to reach the target.
    #[inline]
    pub fn reaches_target_first(&self, trail: &Trail) -> bool {
        trail.contains(self.target) && !self.is_tested(self.target, false)
    }

    #[inline(always)]
    pub fn take(&self, edge: EdgeId, trail: &mut Trail) {
        let (word, bit) = edge.word_and_bit();
        if self.passed[word].load(Relaxed) & bit == 0
            && trail.0.as_ref().is_none_or(|words| words[word] & bit == 0)
        {
            self.take_first(edge, trail);
        }
    }

    /// The words of the two sets of which `take` needs an edge to be in one.
    #[inline]
    pub(crate) fn known(&self, trail: &Trail) -> [*const u64; 2] {
        let passed = self.passed.as_ptr().cast();
        [
            passed,
            trail.0.as_ref().map_or(passed, |words| words[..].as_ptr()),
        ]
    }

    #[cold]
    fn take_first(&self, edge: EdgeId, trail: &mut Trail) {
        let (word, bit) = edge.word_and_bit();
        Arc::make_mut(
            trail
                .0
                .get_or_insert_with(|| Arc::new(vec![0; self.taken.len()])),
        )[word] |= bit;
        self.mark_taken(edge);
    }

    pub(crate) fn mark_taken(&self, edge: EdgeId) {
        let (word, bit) = edge.word_and_bit();
        if !self.is_taken(edge) && self.taken[word].fetch_or(bit, Relaxed) & bit == 0 {
            self.taken_count.fetch_add(1, Relaxed);
        }
    }

    /// Whether a test of this path would cover something that no test as good covers.
    pub fn is_new(&self, trail: &Trail, passes: bool) -> bool {
        let known = self.in_tests(passes);
        trail
            .words()
            .iter()
            .zip(known)
            .any(|(word, known)| word & !known.load(Relaxed) != 0)
    }

    /// Whether the trail has an edge that is neither in `known` nor in any test.
    pub fn is_new_beside(&self, trail: &Trail, known: &Trail) -> bool {
        let known = known.words().iter().chain(std::iter::repeat(&0));
        let mut words = trail.words().iter().zip(known).zip(&self.tested);
        words.any(|((word, known), tested)| word & !known & !tested.load(Relaxed) != 0)
    }

    fn in_tests(&self, passing: bool) -> &[AtomicU64] {
        if passing { &self.passed } else { &self.tested }
    }

    pub fn is_tested(&self, edge: EdgeId, passes: bool) -> bool {
        let (word, bit) = edge.word_and_bit();
        self.in_tests(passes)[word].load(Relaxed) & bit != 0
    }

    /// The trail's edges that are still in no passing test.
    pub fn untested(&self, trail: &Trail) -> impl Iterator<Item = EdgeId> {
        trail
            .used_words()
            .flat_map(|(index, word)| edges_in(index, word & !self.passed[index].load(Relaxed)))
    }

    pub fn mark_tested(&self, trail: &Trail, passes: bool) {
        for (index, word) in trail.used_words() {
            self.tested[index].fetch_or(word, Relaxed);
            if passes {
                self.passed[index].fetch_or(word, Relaxed);
            }
        }
    }

    pub fn taken_count(&self) -> u32 {
        self.taken_count.load(Relaxed)
    }

    pub fn is_taken(&self, edge: EdgeId) -> bool {
        let (word, bit) = edge.word_and_bit();
        self.taken[word].load(Relaxed) & bit != 0
    }

    /// The blocks of one of the user's functions that end in an outcome which no path has taken, and
    /// its first if no path has called it.
    pub fn blocks_with_untaken(
        &self,
        function: FunctionId,
        body: &Body,
    ) -> impl Iterator<Item = BlockId> {
        let blocks = body.blocks.iter();
        let sources = blocks.flat_map(|(id, block)| outcomes(&block.terminator).map(move |_| id));
        (body.blocks.keys().take(1).chain(sources))
            .zip(self.entry(function).0..)
            .filter_map(|(block, edge)| (!self.is_taken(EdgeId(edge))).then_some(block))
    }

    pub fn summary(&self, program: &Program) -> Coverage {
        let mut coverage = Coverage::default();
        for (function, body) in program.user_bodies() {
            let mut edge = self.entry(function);
            let mut entered: Vec<BlockId> = body
                .blocks
                .keys()
                .take(self.is_taken(edge).into())
                .collect();
            // The source does not show what only runs destructors for an exception.
            let mut is_cleanup: SecondaryMap<BlockId, bool> = SecondaryMap::new();
            body.reachable(true).for_each(|id| is_cleanup[id] = true);
            body.reachable(false).for_each(|id| is_cleanup[id] = false);
            let length =
                |id| u64::from(body.blocks[id].original_length) * u64::from(!is_cleanup[id]);
            for (id, block) in &body.blocks {
                coverage.instructions += length(id);
                let (mut all, before) = (0, entered.len());
                for target in outcomes(&block.terminator) {
                    all += 1;
                    edge = edge.next();
                    entered.extend(self.is_taken(edge).then_some(target));
                }
                if block.terminator.fall_through().is_some() || is_cleanup[id] {
                    continue;
                }
                let taken = entered.len() - before;
                coverage.branches += u64::from(all > 0);
                coverage.branches_full += u64::from(all > 0 && taken == all);
                coverage.branches_partial += u64::from(0 < taken && taken < all);
            }
            let mut seen: SecondaryMap<BlockId, bool> = SecondaryMap::new();
            while let Some(id) = entered.pop() {
                if !std::mem::replace(&mut seen[id], true) {
                    coverage.instructions_covered += length(id);
                    if let Some(edge) = body.blocks[id].terminator.fall_through() {
                        entered.push(edge.target);
                    }
                }
            }
        }
        coverage
    }
}

impl Trail {
    fn words(&self) -> &[u64] {
        self.0.as_ref().map_or(&[], |words| words)
    }

    /// In a large program nearly all are zero.
    fn used_words(&self) -> impl Iterator<Item = (usize, u64)> {
        let words = self.words().iter().copied().enumerate();
        words.filter(|&(_, word)| word != 0)
    }

    pub fn contains(&self, edge: EdgeId) -> bool {
        let (word, bit) = edge.word_and_bit();
        self.words().get(word).is_some_and(|word| word & bit != 0)
    }

    pub fn edges(&self) -> impl Iterator<Item = EdgeId> {
        self.used_words()
            .flat_map(|(index, word)| edges_in(index, word))
    }

    pub fn intersect(&mut self, other: &Trail) {
        match (&mut self.0, &other.0) {
            (Some(ours), Some(theirs)) if Arc::ptr_eq(ours, theirs) => {}
            (Some(ours), Some(theirs)) => Arc::make_mut(ours)
                .iter_mut()
                .zip(theirs.iter())
                .for_each(|(ours, theirs)| *ours &= theirs),
            _ => self.0 = None,
        }
    }

    pub fn unite(&mut self, other: &Trail) {
        match &mut self.0 {
            Some(ours) => Arc::make_mut(ours)
                .iter_mut()
                .zip(other.words())
                .for_each(|(ours, theirs)| *ours |= theirs),
            None => *self = other.clone(),
        }
    }

    /// A copy that shares nothing, for another worker.
    pub(crate) fn detached(&self) -> Trail {
        Trail(self.0.as_ref().map(|words| Arc::new(Vec::clone(words))))
    }
}
