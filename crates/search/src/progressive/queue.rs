//! The walks that wait in one job, and the thinning of loops in which they multiply.
//!
//! They wait in groups, by where they stand. The next group is the one that is nearest to a wanted
//! path, counting against it each time that it was chosen before, so no loop can starve the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::{Hash, Hasher};

use lodestone_ir::{BlockId, FunctionId};
use rustc_hash::{FxHashMap, FxHasher};

use super::advance::Walk;
use super::analysis::Analysis;
use super::guide::Guide;
use crate::Search;

/// What a visit and a detour count for, in blocks. No distance counts for more than `FAR`.
const VISIT: u32 = 2;
const DETOUR: u32 = 4;
const FAR: u32 = 32;

/// The loops are looked at after this many new walks. One that has gained more than half of them
/// keeps a tenth of its walks.
const SAMPLE_INTERVAL: usize = 2048;
const MOST_WALKS: usize = 16_384;

type Loop = Option<(FunctionId, BlockId)>;

pub struct Queue<'p> {
    analysis: &'p Analysis<'p>,
    search: Search,
    /// Whether walks that can reach no wanted path are kept, for the bugs that they may meet.
    keeps_all: bool,
    groups: Vec<Group<'p>>,
    positions: FxHashMap<u64, usize>,
    /// Each group that has walks, with its score when it was put here. The latest wins a tie.
    order: BinaryHeap<(Reverse<u32>, usize, usize)>,
    pushed: usize,
    sampled: FxHashMap<Loop, usize>,
    random: fastrand::Rng,
    pub has_thinned: bool,
}

struct Group<'p> {
    walks: Vec<Walk<'p>>,
    visits: u32,
    is_in_order: bool,
    enclosing: Loop,
}

impl<'p> Queue<'p> {
    pub fn new(analysis: &'p Analysis<'p>, search: Search, keeps_all: bool, seed: u64) -> Self {
        Queue {
            analysis,
            search,
            keeps_all,
            groups: Vec::new(),
            positions: FxHashMap::default(),
            order: BinaryHeap::new(),
            pushed: 0,
            sampled: FxHashMap::default(),
            random: fastrand::Rng::with_seed(seed),
            has_thinned: false,
        }
    }

    pub fn len(&self) -> usize {
        self.groups.iter().map(|group| group.walks.len()).sum()
    }

    fn group_of(&mut self, walk: &Walk<'p>) -> usize {
        let (standpoint, mut hasher) = (walk.standpoint(), FxHasher::default());
        if self.search == Search::Coverage {
            (standpoint, walk.history.detours).hash(&mut hasher);
            (walk.state.thread.frames.iter().rev().take(3))
                .for_each(|frame| frame.site().hash(&mut hasher));
        }
        *self.positions.entry(hasher.finish()).or_insert_with(|| {
            let header =
                |at: super::guide::Standpoint| self.analysis.of(at.function).loop_of[at.block];
            self.groups.push(Group {
                walks: Vec::new(),
                visits: 0,
                is_in_order: false,
                enclosing: standpoint.and_then(|at| Some((at.function, header(at)?))),
            });
            self.groups.len() - 1
        })
    }

    fn score(&self, group: usize, walk: &Walk<'p>, distance: Option<u32>) -> u32 {
        distance.unwrap_or(FAR).min(FAR)
            + VISIT * self.groups[group].visits
            + DETOUR * walk.history.detours
    }

    /// Takes out the best of the successors of one fork.
    pub fn take_best(
        &mut self,
        guide: &mut Guide<'p>,
        walks: &mut Vec<Walk<'p>>,
    ) -> Option<Walk<'p>> {
        let scored = walks.iter().enumerate().map(|(index, walk)| {
            let (group, distance) = (self.group_of(walk), guide.distance(walk));
            (
                walk.history.detours,
                distance != Some(0),
                self.score(group, walk, distance),
                index,
                group,
            )
        });
        let (.., index, group) = scored.min()?;
        self.groups[group].visits += 1;
        Some(walks.swap_remove(index))
    }

    pub fn push(&mut self, guide: &mut Guide<'p>, walk: Walk<'p>) {
        let distance = guide.distance(&walk);
        if distance.is_none() && !self.keeps_all {
            return;
        }
        self.pushed += 1;
        let group = self.group_of(&walk);
        if !std::mem::replace(&mut self.groups[group].is_in_order, true) {
            self.order.push((
                Reverse(self.score(group, &walk, distance)),
                self.pushed,
                group,
            ));
        }
        self.groups[group].walks.push(walk);
        if self.pushed.is_multiple_of(SAMPLE_INTERVAL) {
            self.thin();
        }
    }

    pub fn pop(&mut self, guide: &mut Guide<'p>) -> Option<Walk<'p>> {
        loop {
            let (Reverse(queued), age, group) = self.order.pop()?;
            let walks = &mut self.groups[group].walks;
            let Some(last) = walks.len().checked_sub(1) else {
                self.groups[group].is_in_order = false;
                continue;
            };
            let walk = match self.search {
                Search::Dfs => walks.remove(last),
                Search::Bfs => walks.remove(0),
                Search::Coverage if self.random.bool() => walks.remove(last),
                _ => walks.swap_remove(self.random.usize(..=last)),
            };
            let distance = guide.distance(&walk);
            let score = self.score(group, &walk, distance);
            if distance.is_none() && !self.keeps_all {
                self.order.push((Reverse(queued), age, group));
            } else if score > queued && self.search == Search::Coverage {
                self.groups[group].walks.push(walk);
                self.order.push((Reverse(score), age, group));
            } else {
                self.groups[group].visits += 1;
                self.order.push((Reverse(score + VISIT), age, group));
                return Some(walk);
            }
        }
    }

    fn populations(&self) -> FxHashMap<Loop, usize> {
        let mut populations = FxHashMap::default();
        for group in &self.groups {
            *populations.entry(group.enclosing).or_default() += group.walks.len();
        }
        populations
    }

    fn thin(&mut self) {
        let populations = self.populations();
        let is_crowded = populations.values().sum::<usize>() > MOST_WALKS;
        for Group {
            walks, enclosing, ..
        } in &mut self.groups
        {
            let before = self.sampled.get(enclosing).copied().unwrap_or(0);
            let explodes =
                enclosing.is_some() && populations[enclosing] > before + SAMPLE_INTERVAL / 2;
            if (explodes || is_crowded) && !walks.is_empty() {
                // The last walk of a group may be the only one to stand there, and is kept.
                let kept = walks.pop().filter(|_| !is_crowded || self.random.bool());
                walks.retain(|_| self.random.u8(..10) == 0);
                walks.extend(kept);
                self.has_thinned = true;
            }
        }
        self.sampled = self.populations();
    }
}
