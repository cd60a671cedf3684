//! Random-path search, and the coverage-guided search that builds on it.
//!
//! The guided search takes turns between a random walk down the tree of forks, so that no state
//! starves, and the state that waits where the fewest have gone on from: the outcome of a branch, in
//! the context of its callers. An outcome that no path has taken is therefore next.
//!
//! It follows each choice with a dive, a short depth-first search below that state. Dives finish
//! paths while their memory is in the cache, and grow with the frontier, which keeps it small.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::tree::{NodeId, Tree};
use super::{Searcher, Waiting};
use crate::state::State;

/// How many frames tell one waiting place from another.
const CONTEXT_FRAMES: usize = 3;

/// A dive makes at most one fork for this many waiting states, and a few more.
const STATES_PER_DIVE_FORK: usize = 4;
const SHORTEST_DIVE: usize = 16;

pub struct Guided<'p> {
    tree: Tree<(Waiting<'p>, Place)>,
    random: fastrand::Rng,
    /// The vacant leaf that the dive started from.
    dive_root: Option<NodeId>,
    /// The states below it, shallowest first.
    dive: Vec<Waiting<'p>>,
    forks_left: usize,
    is_frugal: bool,
    rarity: Option<Rarity>,
}

type Place = u64;

#[derive(Default)]
struct Rarity {
    places: FxHashMap<Place, Visits>,
    /// The places that may have a waiting state, by their count when they were put here.
    queue: BTreeSet<(u64, Place)>,
}

#[derive(Default)]
struct Visits {
    count: u64,
    /// Leaves that had a state waiting here. They are checked when they are used.
    leaves: Vec<NodeId>,
    waiting: usize,
}

fn place(state: &State) -> Place {
    let mut hasher = FxHasher::default();
    for frame in state.frames.iter().rev().take(CONTEXT_FRAMES) {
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

    fn take(&mut self, leaf: NodeId) -> Option<Waiting<'p>> {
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

    fn start_dive(&mut self) -> Option<Waiting<'p>> {
        self.surface();
        let rarest = match &mut self.rarity {
            Some(rarity) if self.random.bool() => rarity.rarest(&self.tree, &mut self.random),
            _ => None,
        };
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
    fn select(&mut self) -> Option<Waiting<'p>> {
        let goes_on = self.forks_left > 0 || self.is_frugal;
        let state = goes_on
            .then(|| self.dive.pop())
            .flatten()
            .or_else(|| self.start_dive())?;
        if let Some(rarity) = &mut self.rarity {
            rarity.places.entry(place(&state)).or_default().count += 1;
        }
        Some(state)
    }

    fn update(&mut self, current: Option<Waiting<'p>>, spawned: &mut Vec<Waiting<'p>>) {
        if current.is_some() && spawned.is_empty() {
            // It used its whole turn without forking, and may never end.
            self.forks_left = 0;
        }
        self.forks_left = self.forks_left.saturating_sub(spawned.len());
        let first = self.dive.len();
        self.dive.extend(spawned.drain(..).chain(current));
        self.random.shuffle(&mut self.dive[first..]);
    }

    fn give_away(&mut self) -> Option<Waiting<'p>> {
        self.surface();
        let leaf = self.tree.random_leaf(&mut self.random)?;
        let state = self.take(leaf);
        self.tree.prune(leaf);
        state
    }

    fn drain(&mut self) -> Vec<Waiting<'p>> {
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

    fn len(&self) -> usize {
        self.tree.len() + self.dive.len()
    }

    fn for_each(&self, visit: &mut dyn FnMut(&State<'p>)) {
        self.tree
            .values()
            .map(|(state, _)| state)
            .chain(&self.dive)
            .for_each(|state| visit(state));
    }
}
