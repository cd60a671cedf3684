//! One thread's share of a run: its states, its interpreter and its terms.

use std::sync::PoisonError;
use std::sync::mpsc::SyncSender;

use lodestone_solver::{Roots, Solver};

use super::evicted::{Evicted, name_if_needed};
use super::frontier::Frontier;
use super::pool::{Waited, Work};
use super::relief::Relief;
use super::{Run, new_machine};
use crate::decisions::{Replayed, Replayer};
use crate::findings::Event;
use crate::interpret::Machine;
use crate::parcel::Parcel;
use crate::search::Waiting;
use crate::state::State;
use crate::{Error, Names, Options};

/// How many instructions a state may run before another gets its turn.
const TURN: u64 = 200_000;

/// Totals are published after this many turns or this many instructions.
const TURNS_PER_CHORE: u32 = 256;
const INSTRUCTIONS_PER_CHORE: u64 = 2_000_000;

/// Unused terms are not looked for until there are this many in all, or one for so many bytes of the
/// worker's part of the memory limit.
const FIRST_COLLECTION: u64 = 1 << 21;
const BYTES_PER_UNCOLLECTED_TERM: u64 = 1024;

/// With a name for so many bytes of its part of the limit, a worker stays depth-first. That bounds them.
const BYTES_PER_NAME: u64 = 1024;

/// In about nanoseconds.
pub const WORK_FOR_UNFINISHED_TESTS: u64 = 200_000_000;

pub struct Worker<'a, 'p> {
    pub(super) run: &'a Run<'p>,
    pub(super) index: usize,
    pub(super) machine: Machine<'p>,
    pub(super) frontier: Frontier<'p>,
    pub(super) evicted: Evicted,
    pub(super) replayer: Replayer<'p>,
    pub(super) relief: Relief,
    /// States that were about to be evicted when the run stopped.
    pub(super) stranded: Vec<Waiting<'p>>,
    most_names: usize,
    next_collection: usize,
    turns_to_chore: u32,
    next_chore: u64,
}

/// One worker's part of the memory limit.
fn memory_for_one(options: &Options) -> u64 {
    options.max_memory.unwrap_or(u64::MAX) / options.jobs.get() as u64
}

impl<'a, 'p> Worker<'a, 'p> {
    pub fn new(run: &'a Run<'p>, index: usize, events: SyncSender<Event>) -> Self {
        let options = run.options;
        Worker {
            run,
            index,
            machine: new_machine(run.image, options, run.ledger, events),
            frontier: Frontier::new(options, options.seed.wrapping_add(index as u64)),
            evicted: Evicted::default(),
            replayer: Replayer::default(),
            relief: Relief::default(),
            stranded: Vec::new(),
            most_names: (memory_for_one(options) / BYTES_PER_NAME) as usize,
            next_collection: 0,
            turns_to_chore: 0,
            next_chore: 0,
        }
    }

    /// The first worker starts with the named states, or else with the program's first.
    pub fn work(mut self, start: Option<Names>) -> Result<(), Error> {
        self.plan_collection();
        if let Some(names) = start {
            self.accept(Work::Names(names.0));
        } else if self.index == 0 {
            let state = self.machine.initial_state()?;
            self.frontier.add(&mut self.machine, Box::new(state));
        }
        loop {
            self.do_chores();
            if self.machine.reporter.is_stopping() || !(self.take_turn()? || self.wait_for_work()) {
                break;
            }
            if let Some(refusal) = self.machine.merging.refusal.take() {
                return Err(Error::WrongMerge(refusal));
            }
        }
        self.wind_up();
        Ok(())
    }

    /// Runs a state or derives one, and says whether there was any.
    #[inline]
    fn take_turn(&mut self) -> Result<bool, Error> {
        let has_evicted = self.evicted.len() > 0 || self.replayer.is_busy();
        if !has_evicted || self.frontier.has_one_due() {
            return Ok(self.frontier.run_one(&mut self.machine, TURN, has_evicted));
        }
        if !self.replayer.is_busy()
            && let Some(name) = self.evicted.pop()
        {
            self.replayer.start(&mut self.machine, name)?;
        }
        let leaves_checkpoints = !self.relief.is_stuck(self.machine.counts);
        if let Replayed::Arrived(state) =
            self.replayer
                .advance(&mut self.machine, TURN, leaves_checkpoints)?
        {
            self.frontier.add(&mut self.machine, state);
        }
        Ok(true)
    }

    /// Says whether the run goes on.
    fn wait_for_work(&mut self) -> bool {
        self.publish();
        let is_alarmed = || self.run.warden.alarms() != self.relief.alarm;
        match self.run.pool.take(self.index, is_alarmed) {
            Waited::Work(work) => self.accept(work),
            Waited::Roused => {}
            Waited::RunIsOver => return false,
        }
        true
    }

    fn accept(&mut self, work: Work<'p>) {
        match work {
            Work::State(parcel) => {
                let state = parcel.unpack(&mut self.machine.terms);
                self.frontier.add(&mut self.machine, state);
            }
            Work::Names(names) => names.into_iter().for_each(|name| self.evicted.push(name)),
        }
    }

    /// Writes the tests of the unfinished paths. Those of merged states need queries, so they get a
    /// solver that was not told to stop, and a little work.
    fn wind_up(mut self) {
        while let Some(work) = self.run.pool.take_leftover() {
            self.accept(work);
        }
        if let Some(unfinished) = self.run.unfinished {
            // Naming the states makes their merges final, so what scouts have found no longer counts.
            self.stranded.extend(self.frontier.drain());
            self.stranded.retain(|state| state.scouts_for.is_none());
            self.publish();
            let evicted = self.evicted.take_all().flatten();
            let names = evicted
                .chain(self.replayer.abandon().map(|(name, _)| name))
                .chain(
                    self.stranded
                        .iter()
                        .filter_map(|state| name_if_needed(state)),
                );
            unfinished
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .0
                .extend(names);
        } else {
            self.publish();
        }

        self.machine.solver = Solver::default();
        self.machine
            .solver
            .limit_work(Some(WORK_FOR_UNFINISHED_TESTS));
        let mut leave = |state: &State<'p>| self.machine.leave_unfinished(state);
        self.frontier.for_each(&mut leave);
        self.stranded.iter().for_each(|state| leave(state));
        if self.run.ledger.stop_reason().is_some() {
            self.evicted.leave_unfinished(&self.machine);
        }
        if self.run.options.is_last_run {
            // Freeing gigabytes piece by piece takes many seconds.
            std::mem::forget((self.frontier, self.stranded, self.evicted, self.replayer));
        }
    }

    #[inline]
    fn do_chores(&mut self) {
        let (pool, options) = (&self.run.pool, self.run.options);
        self.heed_warden();
        if pool.is_hungry() {
            self.share();
        } else if pool.is_rationed() && self.index > 0 && self.unfinished() > 0 {
            self.stand_back();
        }
        if options
            .max_states
            .is_some_and(|most| self.frontier.len() > most.get())
        {
            let states = self.frontier.drain();
            self.evict(states);
        }
        if self.machine.terms.len() >= self.next_collection {
            self.collect_terms();
        }
        if self.turns_to_chore == 0 || self.machine.counts.instructions >= self.next_chore {
            self.turns_to_chore = TURNS_PER_CHORE;
            self.next_chore = self.machine.counts.instructions + INSTRUCTIONS_PER_CHORE;
            self.publish();
            if pool.is_rationed() && self.index == 0 {
                self.consider_sharing_again();
            }
        }
        self.turns_to_chore -= 1;
        if let Some(limit) = options.max_memory {
            self.machine.terms.prepare_to_fill(limit);
        }
        let is_frugal =
            self.run.warden.is_short_of_memory() || self.evicted.len() > self.most_names;
        self.frontier.set_frugal(is_frugal);
    }

    fn share(&mut self) {
        if self.unfinished() < 2 {
            return;
        }
        let work = self.evicted.give_away().map(Work::Names).or_else(|| {
            let state = self.frontier.give_away()?;
            Some(Work::State(Box::new(Parcel::pack(
                &state,
                &self.machine.terms,
            ))))
        });
        work.into_iter().for_each(|work| self.run.pool.put(work));
    }

    pub(super) fn unfinished(&self) -> usize {
        self.frontier.len() + self.evicted.len() + usize::from(self.replayer.is_busy())
    }

    fn collect_terms(&mut self) {
        let mut roots = Roots::new(&self.machine.terms);
        // The walk can take seconds, and the run's limits must not wait for it.
        let is_wanted = || {
            !self.machine.reporter.is_stopping() && self.run.warden.alarms() == self.relief.alarm
        };
        let mut mark = |state: &State<'p>| {
            if is_wanted() {
                state.map_terms(&mut roots);
            }
        };
        self.frontier.for_each(&mut mark);
        self.replayer.for_each(&mut mark);
        if is_wanted() {
            self.machine.terms.collect(roots);
            self.machine.forget_terms();
            self.plan_collection();
        }
    }

    pub(super) fn plan_collection(&mut self) {
        let first =
            FIRST_COLLECTION.min(memory_for_one(self.run.options) / BYTES_PER_UNCOLLECTED_TERM);
        // The walk costs more than a term for each state, so it must not come round much faster.
        self.next_collection =
            first as usize + 2 * self.machine.terms.len() + 64 * self.frontier.len();
    }

    fn publish(&self) {
        let mut counts = self.machine.counts;
        counts += self.frontier.scouted();
        let mut totals = self.machine.totals(counts);
        totals.statistics.unfinished_paths = (self.unfinished() + self.stranded.len()) as u64;
        totals.statistics.evicted_paths = self.evicted.total;
        *self.run.totals[self.index]
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = totals;
    }
}
