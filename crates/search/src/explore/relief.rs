//! How a worker answers the warden's alarm.
//!
//! It evicts all its states, not just some: only then are its terms and caches garbage, and whole pages
//! of memory free. If it has got nowhere since the last alarm, the first worker takes over all the
//! work. A path is lost only when it runs alone in that way and still gets nowhere.

use std::time::Duration;

use lodestone_cases::GapReason;

use super::evicted::name_if_needed;
use super::pool::Work;
use super::worker::{WORK_FOR_UNFINISHED_TESTS, Worker};
use crate::interpret::Counts;
use crate::search::Waiting;

const WAIT_FOR_ROOM: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Relief {
    /// The number of the last alarm that the worker answered.
    pub alarm: u64,
    /// How far it had come when it last evicted.
    progress: Option<Counts>,
    /// Whether it had got nowhere then, and whether it also had the memory to itself afterwards.
    was_stuck: bool,
    was_alone: bool,
}

/// An operation that is interrupted counts its decisions again each time.
fn progress(counts: Counts) -> Counts {
    Counts {
        decisions: 0,
        ..counts
    }
}

impl Relief {
    /// Whether the worker has got nowhere for two alarms, and should spare all the memory that it can.
    pub fn is_stuck(&self, counts: Counts) -> bool {
        self.was_stuck && self.progress == Some(progress(counts))
    }
}

impl<'p> Worker<'_, 'p> {
    #[inline]
    pub(super) fn heed_warden(&mut self) {
        if self.run.warden.alarms() != self.relief.alarm || self.machine.reporter.is_over_memory() {
            self.make_room();
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let warden = &self.run.warden;
        while !self.machine.reporter.is_stopping() {
            if warden.alarms() != self.relief.alarm {
                self.relief.alarm += 1;
                let was_interrupted = self.machine.reporter.is_over_memory();
                (self.run.options.resources.release_memory)();
                // An operation that was interrupted has freed its memory, but will need it again.
                if was_interrupted || !warden.finds_room() {
                    self.shed();
                }
                warden.answer();
            } else if self.machine.reporter.is_over_memory() {
                std::thread::sleep(WAIT_FOR_ROOM);
            } else {
                return;
            }
        }
    }

    fn shed(&mut self) {
        let pool = &self.run.pool;
        let is_stuck =
            self.unfinished() > 0 && self.relief.progress == Some(progress(self.machine.counts));
        let mut states = self.frontier.drain();
        if is_stuck && self.relief.was_stuck && self.relief.was_alone {
            self.give_up_one(&mut states);
        }
        self.evict(states);
        self.forget_everything();
        if is_stuck {
            pool.ration(true);
        }
        self.relief = Relief {
            progress: Some(progress(self.machine.counts)),
            was_stuck: is_stuck,
            was_alone: is_stuck && pool.is_left_to(self.index),
            ..self.relief
        };
    }

    /// Ends the path that does not fit: the one being derived, or just derived, or else the next.
    fn give_up_one(&mut self, states: &mut Vec<Waiting<'p>>) {
        let culprit = (self.replayer.abandon().map(|(_, state)| state))
            .or_else(|| states.pop_if(|state| name_if_needed(state).is_some()))
            .or_else(|| {
                self.evicted
                    .pop()
                    .and(self.machine.initial_state().ok().map(Box::new))
            });
        if let Some(state) = culprit {
            self.machine
                .lose(&state, GapReason::Limit, "the memory limit");
        }
    }

    /// Leaves the work and the memory to the first worker.
    pub(super) fn stand_back(&mut self) {
        let states = self.frontier.drain();
        self.evict(states);
        self.forget_everything();
        for names in self.evicted.take_all() {
            self.run.pool.put(Work::Names(names));
        }
    }

    /// Lets the other workers in again, once a path has ended and there is room.
    pub(super) fn consider_sharing_again(&mut self) {
        let endings = self.relief.progress.map(Counts::endings);
        if endings != Some(self.machine.counts.endings()) && self.run.warden.finds_room() {
            self.run.pool.ration(false);
        }
    }

    /// Keeps the states' names. When the run stops meanwhile, the rest wait for its end as they are.
    pub(super) fn evict(&mut self, states: Vec<Waiting<'p>>) {
        self.derives_eagerly = false;
        self.machine
            .solver
            .limit_work(Some(WORK_FOR_UNFINISHED_TESTS));
        let mut states = states.into_iter();
        while !self.machine.reporter.is_stopping()
            && let Some(state) = states.next()
        {
            self.evicted.add(&mut self.machine, &state);
        }
        self.stranded.extend(states);
        self.machine.solver.limit_work(None);
    }

    fn forget_everything(&mut self) {
        if let Some((name, _)) = self.replayer.abandon() {
            self.evicted.push(name);
        }
        if !self.machine.reporter.is_stopping() {
            self.machine.terms = self.machine.solver.new_terms();
            self.machine.forget_terms();
            self.plan_collection();
            (self.run.options.resources.release_memory)();
        }
    }
}
