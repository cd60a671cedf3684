//! How a worker frees memory.
//!
//! It evicts all its states, not just some: only then are its terms and caches unused, and whole pages
//! of memory free. If it has got nowhere since it last did so, the first worker takes over all the work.
//! A path is lost only when it runs alone in that way and still gets nowhere.

use lodestone_cases::GapReason;
use lodestone_exec::Counts;
use lodestone_exec::decisions::DecisionTrace;
use lodestone_merge::MergeState;

use super::Work;
use super::evicted::commit_to;
use super::pending::Postponed;
use super::unfinished::WORK_FOR_DRAFTS;
use super::worker::Worker;
use crate::Tests;
use crate::pool::WorkQueue;

/// What a worker remembers of the last time that it freed its memory.
#[derive(Default)]
pub struct Shortage {
    /// How far it had come.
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

impl Shortage {
    /// Whether the worker has got nowhere twice, and should spare all the memory that it can.
    pub fn is_stuck(&self, counts: Counts) -> bool {
        self.was_stuck && self.progress == Some(progress(counts))
    }
}

impl<'p> Worker<'p> {
    pub(super) fn evict_all(&mut self, queue: &WorkQueue<Work<'p>>) {
        let counts = self.engine.machine.counts;
        let is_stuck = self.unfinished() > 0 && self.shortage.progress == Some(progress(counts));
        let mut states = self.drain();
        if is_stuck && self.shortage.was_stuck {
            self.seed_runs.abandon_long_ones(&mut self.engine.reporter);
            if self.shortage.was_alone {
                self.give_up_one(&mut states);
            }
        } else if self.unfinished() + states.len() == 0 {
            self.seed_runs.abandon_long_ones(&mut self.engine.reporter);
        }
        self.evict(states);
        self.forget_everything();
        if is_stuck {
            queue.restrict(true);
        }
        self.shortage = Shortage {
            progress: Some(progress(self.engine.machine.counts)),
            was_stuck: is_stuck,
            was_alone: is_stuck && queue.is_left_to(self.index),
        };
    }

    /// Takes out every state, with those that should run soonest last.
    fn drain(&mut self) -> Vec<MergeState<'p>> {
        let mut states = Vec::new();
        while let Some(entry) = self.frontier.pending.pop() {
            match entry {
                Postponed::State(state) => states.push(state),
                Postponed::Trace(trace) => self.evicted.push(trace),
            }
        }
        states.reverse();
        states.append(&mut self.frontier.drain_runnable());
        states
    }

    /// Ends the path that does not fit: the one being derived, or just derived, or else the next.
    fn give_up_one(&mut self, states: &mut Vec<MergeState<'p>>) {
        let culprit = (self.deriver.abandon().map(|(_, state)| state))
            .or_else(|| states.pop_if(|state| commit_to(state)))
            .or_else(|| {
                (self.evicted.pop()).and(self.deriver.first_state(&self.engine.machine).ok())
            });
        if let Some(state) = culprit {
            self.lose(&state, GapReason::Limit, "the memory limit");
        }
    }

    /// While only the first worker may have work, the others hand theirs over, and the first lets them in
    /// again once a path has ended and there is room.
    #[cold]
    pub(super) fn heed_restriction(&mut self, queue: &WorkQueue<Work<'p>>) {
        let monitor = &self.search.session.monitor;
        if self.index == 0 {
            let endings = Some(self.engine.machine.counts.endings());
            let has_ended_one = self.shortage.progress.map(Counts::endings) != endings;
            if has_ended_one && !monitor.is_short_of_memory() && monitor.finds_room() {
                queue.restrict(false);
            }
        } else if self.unfinished() > 0 {
            let states = self.drain();
            self.evict(states);
            self.forget_everything();
            (monitor.resources.release_memory)();
            (self.evicted.take_all()).for_each(|traces| queue.put(Work::Traces(traces)));
        }
    }

    /// Keeps the states' traces. When the run stops meanwhile, the rest wait for its end as they are.
    pub(super) fn evict(&mut self, states: Vec<MergeState<'p>>) {
        tracing::debug!(count = states.len(), "states are evicted");
        self.engine.machine.solver.limit_work(Some(WORK_FOR_DRAFTS));
        let mut states = states.into_iter();
        while !self.engine.machine.signals.is_stopping()
            && let Some(state) = states.next()
        {
            if commit_to(&state) {
                self.evictions += 1;
                self.evicted.push(DecisionTrace::of(&state));
                if self.search.session.options.policy.tests != Tests::None {
                    self.drafts.add(&mut self.engine, &state);
                }
            }
        }
        self.stranded.extend(states);
        self.engine.machine.solver.lift_limits();
    }

    fn forget_everything(&mut self) {
        if let Some((trace, _)) = self.deriver.abandon() {
            self.evicted.push(trace);
        }
        if !self.engine.machine.signals.is_stopping() {
            self.engine.machine.reset_terms();
            self.engine.merger.forget_terms();
            self.plan_collection();
        }
    }
}
