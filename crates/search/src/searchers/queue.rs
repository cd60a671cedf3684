//! Depth-first and breadth-first search.

use std::collections::VecDeque;

use super::Searcher;
use lodestone_merge::MergeState;

/// The states in the order of their last turn.
pub struct Queue<'p> {
    states: VecDeque<MergeState<'p>>,
    is_depth_first: bool,
    is_frugal: bool,
}

impl Queue<'_> {
    pub fn depth_first() -> Self {
        Queue {
            states: VecDeque::new(),
            is_depth_first: true,
            is_frugal: false,
        }
    }

    pub fn breadth_first() -> Self {
        Queue {
            is_depth_first: false,
            ..Queue::depth_first()
        }
    }
}

impl<'p> Searcher<'p> for Queue<'p> {
    fn select(&mut self) -> Option<MergeState<'p>> {
        if self.is_depth_first || self.is_frugal {
            self.states.pop_back()
        } else {
            self.states.pop_front()
        }
    }

    fn update(&mut self, current: Option<MergeState<'p>>, spawned: &mut Vec<MergeState<'p>>) {
        while let Some(state) = spawned.pop() {
            self.states.push_back(state);
        }
        if let Some(state) = current {
            self.states.push_back(state);
        }
    }

    fn give_away(&mut self) -> Option<MergeState<'p>> {
        self.states.pop_front()
    }

    fn drain(&mut self) -> Vec<MergeState<'p>> {
        std::mem::take(&mut self.states).into()
    }

    fn set_frugal(&mut self, frugal: bool) {
        self.is_frugal = frugal;
    }

    fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        self.states.iter().for_each(visit);
    }
}
