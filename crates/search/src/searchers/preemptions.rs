//! Prefers the schedules with few preemptions, since most bugs of concurrency need only one or two.
//!
//! The states of each number have a searcher of their own. Each number gets a fraction of the work of the one
//! below, so a path that never ends starves no schedule.

use lodestone_merge::MergeState;

use super::Searcher;

/// The last has all the higher numbers too.
pub const LEVELS: usize = 8;

/// How many times the work of the next level a level gets.
const SHARE: f64 = 4.0;

struct Level<'p> {
    searcher: Box<dyn Searcher<'p> + 'p>,
    states: usize,
    /// Weighted by its share.
    work: f64,
}

pub struct FewPreemptions<'p> {
    levels: [Level<'p>; LEVELS],
    selected: usize,
}

fn level_of(state: &MergeState) -> usize {
    (state.preemptions() as usize).min(LEVELS - 1)
}

impl<'p> FewPreemptions<'p> {
    pub fn new(searchers: [Box<dyn Searcher<'p> + 'p>; LEVELS]) -> Self {
        FewPreemptions {
            levels: searchers.map(|searcher| Level {
                searcher,
                states: 0,
                work: 0.0,
            }),
            selected: 0,
        }
    }
}

impl<'p> Searcher<'p> for FewPreemptions<'p> {
    fn select(&mut self) -> Option<MergeState<'p>> {
        let waiting = (0..LEVELS).filter(|&it| self.levels[it].states > 0);
        self.selected =
            waiting.min_by(|&a, &b| self.levels[a].work.total_cmp(&self.levels[b].work))?;
        let level = &mut self.levels[self.selected];
        level.states -= 1;
        level.searcher.select()
    }

    fn charge(&mut self, work: u64) {
        let level = &mut self.levels[self.selected];
        level.work += work as f64 * SHARE.powi(self.selected as i32);
        level.searcher.charge(work);
    }

    fn update(&mut self, mut current: Option<MergeState<'p>>, spawned: &mut Vec<MergeState<'p>>) {
        let now = self.levels[self.selected].work;
        for (number, level) in self.levels.iter_mut().enumerate() {
            let mut own = Vec::from_iter(spawned.extract_if(.., |it| level_of(it) == number));
            let current = current.take_if(|_| number == self.selected);
            if number == self.selected || !own.is_empty() {
                // Time that a level had no state to use is not owed to it.
                if level.states == 0 {
                    level.work = level.work.max(now);
                }
                level.states += own.len() + usize::from(current.is_some());
                level.searcher.update(current, &mut own);
            }
        }
    }

    fn give_away(&mut self) -> Option<MergeState<'p>> {
        let level = self.levels.iter_mut().find(|it| it.states > 0)?;
        level.states -= 1;
        level.searcher.give_away()
    }

    fn drain(&mut self) -> Vec<MergeState<'p>> {
        self.levels.iter_mut().for_each(|it| it.states = 0);
        (self
            .levels
            .iter_mut()
            .rev()
            .flat_map(|it| it.searcher.drain()))
        .collect()
    }

    fn set_frugal(&mut self, frugal: bool) {
        self.levels
            .iter_mut()
            .for_each(|it| it.searcher.set_frugal(frugal));
    }

    fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        self.levels
            .iter()
            .for_each(|it| it.searcher.for_each(visit));
    }
}
