//! A worker's states that are in memory, and their turns.

use lodestone_cases::GapReason;
use lodestone_exec::decisions::DecisionTrace;
use lodestone_exec::{Counts, Effort, Limits, Machine};
use lodestone_merge::{MergeState, Merger};

use super::hangs::HangWatch;
use super::inventory::Inventory;
use super::pending::{PendingQueue, Postponed};
use super::ready::{Lane, Ready};
use super::schedules::{Novelty, Schedules};
use super::twins::Twins;
use super::unfinished::{Drafts, WORK_FOR_DRAFTS};
use crate::Policy;
use crate::findings::Reporter;
use crate::searchers::Guide;

/// A state's turn is about a millisecond.
pub const TURN: Limits = Limits {
    work: 1_000_000,
    ..Limits::instructions(200_000)
};

/// What gives states their turns.
pub struct Engine<'p> {
    pub machine: Machine<'p>,
    pub merger: Merger<'p>,
    pub reporter: Reporter<'p>,
    pub schedules: &'p Schedules,
}

pub struct Frontier<'p> {
    policy: &'p Policy,
    /// The states that follow a seed.
    seeded: Vec<MergeState<'p>>,
    pub ready: Ready<'p>,
    pub pending: PendingQueue<'p>,
    twins: Twins<'p>,
    hangs: HangWatch,
    /// Once the fuzzer has started, it gets the model of each state that takes a new edge.
    offers: Option<Drafts>,
    /// Empty between turns.
    spawned: Vec<MergeState<'p>>,
}

impl<'p> Frontier<'p> {
    pub fn new(policy: &'p Policy, seed: u64, guide: &'p Guide<'p>) -> Self {
        Frontier {
            policy,
            seeded: Vec::new(),
            ready: Ready::new(policy.search, seed, guide),
            pending: PendingQueue::default(),
            twins: Twins::default(),
            hangs: HangWatch::default(),
            offers: None,
            spawned: Vec::new(),
        }
    }

    /// How many states the run still owes an answer for.
    #[inline]
    pub fn len(&self) -> usize {
        self.seeded.len() + self.ready.len() + self.pending.len()
    }

    #[inline]
    pub fn has_seeded(&self) -> bool {
        !self.seeded.is_empty()
    }

    /// Twins are worth a turn only while this worker has merged states for them to race.
    #[inline]
    pub fn has_ready(&self) -> bool {
        self.ready.len() > 0 || (self.pending.has_speculative() && self.ready.has(Lane::Twins))
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        self.seeded.iter().for_each(&mut *visit);
        self.ready.for_each(visit);
        for entry in self.pending.iter() {
            if let Postponed::State(state) = entry {
                visit(state);
            }
        }
    }

    /// Takes out every state that can run, twins too, with those that should run soonest last.
    pub fn drain_runnable(&mut self) -> Vec<MergeState<'p>> {
        self.twins.withdraw();
        let mut states = self.ready.drain();
        states.append(&mut self.seeded);
        states
    }

    /// The paths that twins have ended in races that are still on.
    pub fn ended_by_twins(&self) -> Counts {
        self.twins.ended()
    }

    pub fn add_to(&self, inventory: &mut Inventory<'p>, merger: &mut Merger<'p>) {
        let mut twins = self.twins.ahead(merger);
        self.for_each(&mut |state| match state.twin_group() {
            None => inventory.add(state, Counts::default()),
            Some(group) => {
                if let Some(twins) = &mut twins[group as usize] {
                    twins.traces.push(DecisionTrace::of(state));
                }
            }
        });
        inventory.twins.extend(twins.into_iter().flatten());
        for entry in self.pending.iter() {
            if let Postponed::Trace(trace) = entry {
                inventory.traces.push(trace.clone());
            }
        }
    }

    /// Takes a state that comes from a derivation or from another worker.
    pub fn add(&mut self, engine: &mut Engine<'p>, state: MergeState<'p>) {
        self.file(engine, Some(state));
    }

    #[inline]
    pub fn run_ready(&mut self, engine: &mut Engine<'p>) {
        let Some((lane, state)) = self.ready.select() else {
            return;
        };
        let before = engine.machine.work();
        let mut current = self.advance(engine, state, TURN);
        self.set_aside(engine, &mut current);
        let work = engine.machine.work() - before;
        self.ready.update(lane, work, current, &mut self.spawned);
    }

    /// Seeds take turns, so that one that never ends keeps no other waiting.
    pub fn run_seeded(&mut self, engine: &mut Engine<'p>) {
        let state = self.seeded.pop();
        let current = state.and_then(|state| self.advance(engine, state, TURN));
        let has_forked = !self.spawned.is_empty();
        let others = self.seeded.len();
        self.file(engine, current);
        if !has_forked && self.seeded.len() > others {
            self.seeded.rotate_right(1);
        }
    }

    /// Tries the easiest pending state again, or else gives the trace that is due. If `is_alone`, nothing
    /// else is left to do, and so the query needs no limit.
    pub fn retry_pending(
        &mut self,
        engine: &mut Engine<'p>,
        is_alone: bool,
    ) -> Option<DecisionTrace> {
        let least_retry_effort = if is_alone {
            Effort::UNLIMITED
        } else {
            Effort::LEAST
        };
        match self.pending.pop()? {
            Postponed::Trace(trace) => return Some(trace),
            Postponed::State(state) => {
                let current = self.advance(
                    engine,
                    state,
                    Limits {
                        least_retry_effort,
                        ..TURN
                    },
                );
                self.file(engine, current);
            }
        }
        None
    }

    /// Gives the fuzzer models for what the waiting states have covered, and later ones as they come.
    pub fn offer_models(&mut self, engine: &mut Engine<'p>) {
        let mut offers = Drafts::default();
        offer(engine, &mut offers, |visit| self.for_each(visit));
        self.offers = Some(offers);
    }

    /// Gives a state its turn. Its forks are left in `spawned`.
    #[inline]
    fn advance(
        &mut self,
        engine: &mut Engine<'p>,
        state: MergeState<'p>,
        limits: Limits,
    ) -> Option<MergeState<'p>> {
        let edges = &engine.machine.image.edges;
        let taken = edges.taken_count();
        let mut current = self.advance_in_lane(engine, state, limits);
        if current.as_ref().is_some_and(|it| it.concurrency.is_some()) {
            self.spawned.retain_mut(|fork| engine.schedules.admit(fork));
            current = current.and_then(|state| self.unless_repeated(engine, state));
        }
        if let Some(offers) = self.offers.as_mut().filter(|_| edges.taken_count() > taken) {
            offer(engine, offers, |visit| {
                self.spawned.iter().chain(&current).for_each(visit)
            });
        }
        current
    }

    /// Drops a state that has come to a choice at which another has been.
    #[inline(never)]
    fn unless_repeated(
        &mut self,
        engine: &mut Engine<'p>,
        mut state: MergeState<'p>,
    ) -> Option<MergeState<'p>> {
        if state.new_choice().is_none() {
            return Some(state);
        }
        let Engine {
            machine, reporter, ..
        } = engine;
        // A merge that could yet be undone cannot stand for other paths.
        let is_comparable = !state.follows_a_seed() && super::evicted::commit_to(&state);
        let fingerprint = is_comparable
            .then(|| machine.fingerprint(&mut state))
            .flatten();
        match engine.schedules.visit(&mut state, fingerprint) {
            Novelty::New => Some(state),
            Novelty::MayCycle => self.hangs.pass_cycle(machine, state, reporter),
            Novelty::Repeated => {
                reporter.leave_repeated(machine, &state);
                None
            }
        }
    }

    /// The same as `advance`, and its work is charged to its lane.
    #[inline]
    fn advance_in_lane(
        &mut self,
        engine: &mut Engine<'p>,
        state: MergeState<'p>,
        limits: Limits,
    ) -> Option<MergeState<'p>> {
        let Engine {
            machine,
            merger,
            reporter,
            ..
        } = engine;
        let lane = Lane::of(&state);
        if lane == Lane::Plain && !self.ready.has(Lane::Merged) && !self.ready.has(Lane::Twins) {
            let current = merger.advance(machine, state, limits, reporter, &mut self.spawned)?;
            return self.hangs.pass(machine, current, reporter);
        }
        let (group, speculation) = (state.twin_group(), state.speculation().cloned());
        if group.is_some_and(|group| !self.twins.is_racing(group)) {
            return None;
        }
        let (counts, before, edges) = (
            machine.counts,
            machine.work(),
            machine.image.edges.taken_count(),
        );
        let current = merger.advance(machine, state, limits, reporter, &mut self.spawned);
        let current = current.and_then(|current| self.hangs.pass(machine, current, reporter));
        if let Some(group) = group {
            let ended = (machine.counts - counts).endings();
            let successors = self.spawned.len() + usize::from(current.is_some());
            (self.twins).note_turn(machine, merger, group, ended, successors);
        }
        let work = machine.work() - before;
        match speculation {
            Some(speculation) => {
                if self
                    .ready
                    .charge_merged(work, merger.is_losing(&speculation))
                {
                    self.spawned.extend(self.twins.start(machine, &speculation));
                }
            }
            None => {
                let has_found_code = machine.image.edges.taken_count() > edges;
                self.ready.charge_unmerged(lane, work, has_found_code);
            }
        }
        current
    }

    /// Puts a state that no searcher has selected, and those in `spawned`, where they wait.
    fn file(&mut self, engine: &mut Engine<'p>, mut current: Option<MergeState<'p>>) {
        self.set_aside(engine, &mut current);
        self.spawned.extend(current);
        self.ready.add(&mut self.spawned);
    }

    /// Takes out of `spawned` and `current` the states that do not go to a searcher.
    #[inline]
    fn set_aside(&mut self, engine: &mut Engine<'p>, current: &mut Option<MergeState<'p>>) {
        let only_seeds = self.policy.only_seed_tests;
        let is_special =
            |state: &MergeState| only_seeds || state.pending.is_some() || state.follows_a_seed();
        if !self.spawned.iter().any(is_special) && !current.as_ref().is_some_and(is_special) {
            return;
        }
        let special = self.spawned.extract_if(.., |state| is_special(state));
        for state in special.chain(current.take_if(|state| is_special(state))) {
            if only_seeds && !(state.follows_a_seed() && state.is_feasible()) {
                let gap = (engine.machine).gap(
                    &state,
                    GapReason::Limit,
                    "a path that no seed test takes",
                );
                engine.reporter.note_gap(&gap);
            } else if state.pending.is_some() {
                self.pending.push(Postponed::State(state));
            } else {
                self.seeded.push(state);
            }
        }
    }
}

#[cold]
fn offer<'p>(
    engine: &mut Engine<'p>,
    offers: &mut Drafts,
    for_each: impl FnOnce(&mut dyn FnMut(&MergeState<'p>)),
) {
    engine.machine.solver.limit_work(Some(WORK_FOR_DRAFTS / 10));
    for_each(&mut |state| offers.add(engine, state));
    engine.machine.solver.lift_limits();
    offers.hand_over(&mut engine.reporter.models);
}
