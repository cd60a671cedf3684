//! The states that can run, in three lanes: merged ones, their twins, and all the others.
//! Each lane has a searcher of its own. The merged lane's share goes by how well merging does.

use lodestone_merge::MergeState;

use crate::Search;
use crate::searchers::{self, Guide, Searcher};

/// The work, in about nanoseconds, that merged states may do before they have to share.
const HEAD_START: f64 = 2e8;

/// Merged work for each unit of other work: while merging seems to lose or the other lanes find new
/// code, and otherwise.
const SMALL_SHARE: f64 = 0.25;
const LARGE_SHARE: f64 = 4.0;

/// The other lanes count as finding new code until they have done this many times the work of their last find.
const WORK_AFTER_A_FIND: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Plain,
    Merged,
    Twins,
}

const LANES: [Lane; 3] = [Lane::Plain, Lane::Merged, Lane::Twins];

impl Lane {
    #[inline]
    pub fn of(state: &MergeState) -> Lane {
        match (state.twin_group(), state.speculation()) {
            (Some(_), _) => Lane::Twins,
            (None, Some(_)) => Lane::Merged,
            (None, None) => Lane::Plain,
        }
    }
}

pub struct Ready<'p> {
    searchers: [Box<dyn Searcher<'p> + 'p>; 3],
    /// By lane. The searchers know them too, but they are asked for at every turn.
    lengths: [usize; 3],
    is_frugal: bool,
    /// By lane, while there were merged states.
    work: [f64; 3],
    work_at_last_find: f64,
    /// What the merged lane may still do before another has a turn.
    merged_allowance: f64,
    merged_is_losing: bool,
}

impl<'p> Ready<'p> {
    pub fn new(search: Search, seed: u64, guide: &'p Guide<'p>) -> Self {
        Ready {
            searchers: LANES.map(|_| searchers::new(search, seed, guide)),
            lengths: [0; 3],
            is_frugal: false,
            work: [0.0; 3],
            work_at_last_find: 0.0,
            merged_allowance: HEAD_START,
            merged_is_losing: false,
        }
    }

    /// Without the twins, whose paths other states stand for.
    #[inline]
    pub fn len(&self) -> usize {
        self.lengths[Lane::Plain as usize] + self.lengths[Lane::Merged as usize]
    }

    #[inline]
    pub fn has(&self, lane: Lane) -> bool {
        self.lengths[lane as usize] > 0
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        (self.searchers.iter()).for_each(|searcher| searcher.for_each(visit));
    }

    #[inline]
    pub fn is_frugal(&self) -> bool {
        self.is_frugal
    }

    #[inline]
    pub fn set_frugal(&mut self, frugal: bool) {
        if std::mem::replace(&mut self.is_frugal, frugal) != frugal {
            (self.searchers.iter_mut()).for_each(|searcher| searcher.set_frugal(frugal));
        }
    }

    pub fn give_away(&mut self) -> Option<MergeState<'p>> {
        let lane = ([Lane::Merged, Lane::Plain].into_iter()).find(|&lane| self.has(lane))?;
        self.lengths[lane as usize] -= 1;
        self.searchers[lane as usize].give_away()
    }

    /// Takes out every state, with those that should run soonest last.
    pub fn drain(&mut self) -> Vec<MergeState<'p>> {
        self.lengths = [0; 3];
        (self.searchers.iter_mut().rev())
            .flat_map(|searcher| searcher.drain())
            .collect()
    }

    #[inline]
    pub fn select(&mut self) -> Option<(Lane, MergeState<'p>)> {
        let work = |lane: Lane| self.work[lane as usize];
        let other = match (self.has(Lane::Plain), self.has(Lane::Twins)) {
            (true, true) if work(Lane::Twins) < work(Lane::Plain) => Some(Lane::Twins),
            (true, _) => Some(Lane::Plain),
            (false, has_twins) => has_twins.then_some(Lane::Twins),
        };
        let lane = match self.has(Lane::Merged) {
            true => other
                .filter(|_| self.merged_allowance <= 0.0)
                .unwrap_or(Lane::Merged),
            false => other?,
        };
        self.lengths[lane as usize] -= 1;
        Some((lane, self.searchers[lane as usize].select()?))
    }

    /// Notes the work of a merged state's turn, and says whether the lane has used up its allowance.
    pub fn charge_merged(&mut self, work: u64, is_losing: bool) -> bool {
        let work = work as f64;
        self.merged_is_losing = is_losing;
        // Time that no other state was there to use is not owed.
        self.merged_allowance = self.merged_allowance.max(0.0) - work;
        if is_losing {
            self.merged_allowance = self.merged_allowance.min(-work);
        }
        self.merged_allowance <= 0.0
    }

    /// Notes the work of another state's turn, while there are merged states.
    pub fn charge_unmerged(&mut self, lane: Lane, work: u64, has_found_code: bool) {
        self.work[lane as usize] += work as f64;
        if has_found_code {
            self.work_at_last_find = self.work.iter().sum();
        }
        let share = if self.favours_merged() {
            LARGE_SHARE
        } else {
            SMALL_SHARE
        };
        self.merged_allowance += share * work as f64;
    }

    fn favours_merged(&self) -> bool {
        let is_finding =
            self.work.iter().sum::<f64>() <= WORK_AFTER_A_FIND * self.work_at_last_find;
        !is_finding && !self.merged_is_losing
    }

    /// Whether only twins can run, while the merged states that wait for the solver deserve the larger share.
    #[inline]
    pub fn waits_for_merged(&self) -> bool {
        self.len() == 0 && self.has(Lane::Twins) && self.favours_merged()
    }

    /// Takes back the state that was selected from `lane`, if it can still run, and its forks.
    #[inline]
    pub fn update(
        &mut self,
        lane: Lane,
        work: u64,
        current: Option<MergeState<'p>>,
        spawned: &mut Vec<MergeState<'p>>,
    ) {
        if spawned.iter().any(|state| Lane::of(state) != lane) {
            let mut others = spawned
                .extract_if(.., |state| Lane::of(state) != lane)
                .collect();
            self.add(&mut others);
        }
        self.lengths[lane as usize] += spawned.len() + usize::from(current.is_some());
        let searcher = &mut self.searchers[lane as usize];
        searcher.charge(work);
        searcher.update(current, spawned);
    }

    /// Takes states that come from elsewhere.
    pub fn add(&mut self, states: &mut Vec<MergeState<'p>>) {
        for lane in LANES {
            let mut own: Vec<_> = states
                .extract_if(.., |state| Lane::of(state) == lane)
                .collect();
            if !own.is_empty() {
                self.lengths[lane as usize] += own.len();
                self.searchers[lane as usize].update(None, &mut own);
            }
        }
    }
}
