//! Random-path search, and the coverage-guided search that builds on it.
//!
//! The guided search takes turns between a random walk down the tree of forks, so that no state
//! starves, and the state that waits where the fewest have gone on from: the outcome of a branch, in
//! the context of its callers. An outcome that no path has taken is therefore next.
//!
//! It follows each choice with a dive, a short depth-first search below that state. Dives finish
//! paths while their memory is in the cache, and grow with the frontier, which keeps it small.
//!
//! All three choices go by the work that was spent, and not by the turns that were taken. So a path that
//! never ends, or whose queries grow ever dearer, gets its share of the time and no more.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::Searcher;
use super::balance::Balance;
use super::tree::{NodeId, Tree};
use lodestone_merge::MergeState;

/// In about nanoseconds: a dear turn counts as a visit to its place for each of these.
const WORK_PER_VISIT: u64 = 100_000;
const MOST_WORK_OF_A_DIVE: u64 = 50_000_000;

/// A dive stops at a place whose last turn took this long, or else every dive that passes would pay it.
const WORK_OF_A_DEAR_TURN: u64 = 3_000_000;

/// The outcomes of a fork start with a visit for each so many of them, so that those of one huge
/// `switch` do not all go before the rest of the program.
const OUTCOMES_PER_VISIT: usize = 16;

/// How many frames tell one waiting place from another.
const CONTEXT_FRAMES: usize = 3;

/// A dive makes at most one fork for this many waiting states, and a few more.
const STATES_PER_DIVE_FORK: usize = 4;
const SHORTEST_DIVE: usize = 16;

pub struct Guided<'p> {
    tree: Tree<(MergeState<'p>, Place)>,
    random: fastrand::Rng,
    /// The vacant leaf that the dive started from.
    dive_root: Option<NodeId>,
    /// The states below it, shallowest first.
    dive: Vec<MergeState<'p>>,
    forks_left: usize,
    /// The work of the dive so far, and whether the walk down the tree chose it.
    dive_work: u64,
    is_dive_from_walk: bool,
    /// How much more work has gone to the rarest places than to walks.
    balance: Balance,
    /// Where the running state waited.
    last_place: Place,
    is_frugal: bool,
    rarity: Option<Rarity>,
}

type Place = u64;

#[derive(Default)]
struct Rarity {
    places: FxHashMap<Place, Visits>,
    /// The places that may have a waiting state, by their count when they were put here.
    queue: BTreeSet<(u64, Place)>,
    has_dear_places: bool,
}

#[derive(Default)]
struct Visits {
    count: u64,
    is_dear: bool,
    /// Leaves that had a state waiting here. They are checked when they are used.
    leaves: Vec<NodeId>,
    waiting: usize,
}

fn place(state: &MergeState) -> Place {
    let mut hasher = FxHasher::default();
    for frame in state.thread.frames.iter().rev().take(CONTEXT_FRAMES) {
        frame.site().hash(&mut hasher);
    }
    hasher.finish()
}

impl<'p> Guided<'p> {
    pub fn random_path(seed: u64) -> Self {
        Guided {
            tree: Tree::new(),
            random: fastrand::Rng::with_seed(seed),
            dive_root: None,
            dive: Vec::new(),
            forks_left: 0,
            dive_work: 0,
            is_dive_from_walk: false,
            balance: Balance::default(),
            last_place: 0,
            is_frugal: false,
            rarity: None,
        }
    }

    pub fn coverage(seed: u64) -> Self {
        Guided {
            rarity: Some(Rarity::default()),
            ..Guided::random_path(seed)
        }
    }

    /// Hangs what is left of the dive in the tree, each state beside all the deeper ones.
    fn surface(&mut self) {
        let work = std::mem::take(&mut self.dive_work);
        self.balance.charge(self.is_dive_from_walk, work);
        if let Some(leaf) = self.dive_root.filter(|_| self.is_dive_from_walk) {
            self.tree.charge(leaf, work);
        }
        let mut leaf = match self.dive_root.take() {
            Some(leaf) if self.dive.is_empty() => return self.tree.prune(leaf),
            Some(leaf) => leaf,
            None if self.dive.is_empty() => return,
            None => self.tree.graft(),
        };
        let mut states = self.dive.drain(..).peekable();
        while let Some(state) = states.next() {
            let mut here = leaf;
            if states.peek().is_some() {
                [here, leaf] = self.tree.fork(leaf);
            }
            let place = place(&state);
            self.tree.fill(here, (state, place));
            if let Some(rarity) = &mut self.rarity {
                rarity.add(place, here, &self.tree);
            }
        }
    }

    fn take(&mut self, leaf: NodeId) -> Option<MergeState<'p>> {
        let (state, place) = self.tree.take(leaf)?;
        if let Some(visits) = self
            .rarity
            .as_mut()
            .and_then(|rarity| rarity.places.get_mut(&place))
        {
            visits.waiting -= 1;
        }
        Some(state)
    }

    #[inline]
    fn is_next_dear(&self) -> bool {
        let rarity = self.rarity.as_ref().filter(|rarity| rarity.has_dear_places);
        let visits = (rarity.zip(self.dive.last()))
            .and_then(|(rarity, next)| rarity.places.get(&place(next)));
        visits.is_some_and(|visits| visits.is_dear)
    }

    fn start_dive(&mut self) -> Option<MergeState<'p>> {
        self.surface();
        let rarest = match &mut self.rarity {
            Some(rarity) if !self.balance.choose(&mut self.random) => {
                rarity.rarest(&self.tree, &mut self.random)
            }
            _ => None,
        };
        self.is_dive_from_walk = rarest.is_none();
        let leaf = rarest.or_else(|| self.tree.random_leaf(&mut self.random))?;
        self.dive_root = Some(leaf);
        if self.rarity.is_some() {
            // Most dives are short, and each doubling of the length is as likely as the last.
            let longest = SHORTEST_DIVE + self.tree.len() / STATES_PER_DIVE_FORK;
            self.forks_left = longest >> self.random.u32(..=(longest / SHORTEST_DIVE).ilog2());
        }
        self.take(leaf)
    }
}

impl Rarity {
    fn add<T>(&mut self, place: Place, leaf: NodeId, tree: &Tree<(T, Place)>) {
        let visits = self.places.entry(place).or_default();
        if visits.leaves.is_empty() {
            self.queue.insert((visits.count, place));
        }
        if visits.leaves.len() > 2 * visits.waiting + 16 {
            visits
                .leaves
                .retain(|&leaf| tree.get(leaf).is_some_and(|(_, here)| *here == place));
            visits.leaves.sort_unstable_by_key(|leaf| leaf.as_u32());
            visits.leaves.dedup();
        }
        visits.leaves.push(leaf);
        visits.waiting += 1;
    }

    fn rarest<T>(&mut self, tree: &Tree<(T, Place)>, random: &mut fastrand::Rng) -> Option<NodeId> {
        loop {
            let (count, place) = self.queue.pop_first()?;
            let visits = self.places.get_mut(&place)?;
            let mut found = None;
            while count == visits.count && found.is_none() && !visits.leaves.is_empty() {
                let leaf = visits
                    .leaves
                    .swap_remove(random.usize(..visits.leaves.len()));
                found = tree
                    .get(leaf)
                    .filter(|(_, here)| *here == place)
                    .map(|_| leaf);
            }
            if !visits.leaves.is_empty() {
                self.queue.insert((visits.count, place));
            }
            if found.is_some() {
                return found;
            }
        }
    }
}

impl<'p> Searcher<'p> for Guided<'p> {
    fn select(&mut self) -> Option<MergeState<'p>> {
        let goes_on = (self.forks_left > 0 && !self.is_next_dear()) || self.is_frugal;
        let state = goes_on
            .then(|| self.dive.pop())
            .flatten()
            .or_else(|| self.start_dive())?;
        if let Some(rarity) = &mut self.rarity {
            self.last_place = place(&state);
            let visits = rarity.places.entry(self.last_place).or_default();
            (visits.count, visits.is_dear) = (visits.count + 1, false);
        }
        Some(state)
    }

    #[inline]
    fn charge(&mut self, work: u64) {
        self.dive_work += work;
        if self.dive_work > MOST_WORK_OF_A_DIVE {
            self.forks_left = 0;
        }
        if work >= WORK_PER_VISIT
            && let Some(rarity) = &mut self.rarity
        {
            let visits = rarity.places.entry(self.last_place).or_default();
            visits.count += work / WORK_PER_VISIT;
            visits.is_dear = work >= WORK_OF_A_DEAR_TURN;
            rarity.has_dear_places |= visits.is_dear;
        }
    }

    fn update(&mut self, current: Option<MergeState<'p>>, spawned: &mut Vec<MergeState<'p>>) {
        if current.is_some() && spawned.is_empty() {
            // It used its whole turn without forking, and may never end.
            self.forks_left = 0;
        }
        self.forks_left = self.forks_left.saturating_sub(spawned.len());
        let visits = (spawned.len() / OUTCOMES_PER_VISIT) as u64;
        if let Some(rarity) = self.rarity.as_mut().filter(|_| visits > 0) {
            for state in spawned.iter() {
                let count = &mut rarity.places.entry(place(state)).or_default().count;
                *count = visits.max(*count);
            }
        }
        let first = self.dive.len();
        self.dive.extend(spawned.drain(..).chain(current));
        self.random.shuffle(&mut self.dive[first..]);
    }

    fn give_away(&mut self) -> Option<MergeState<'p>> {
        self.surface();
        let leaf = self.tree.random_leaf(&mut self.random)?;
        let state = self.take(leaf);
        self.tree.prune(leaf);
        state
    }

    fn drain(&mut self) -> Vec<MergeState<'p>> {
        self.dive_root = None;
        if let Some(rarity) = &mut self.rarity {
            rarity.queue.clear();
            for visits in rarity.places.values_mut() {
                (visits.leaves, visits.waiting) = (Vec::new(), 0);
            }
        }
        let values = std::mem::replace(&mut self.tree, Tree::new()).into_values();
        values
            .map(|(state, _)| state)
            .chain(std::mem::take(&mut self.dive))
            .collect()
    }

    fn set_frugal(&mut self, frugal: bool) {
        self.is_frugal = frugal;
    }

    fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        self.tree
            .values()
            .map(|(state, _)| state)
            .chain(&self.dive)
            .for_each(visit);
    }
}
