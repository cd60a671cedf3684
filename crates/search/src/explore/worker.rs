//! One thread's share of a run: its states, its interpreter and its terms.

use std::sync::PoisonError;
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use lodestone_solver::{Roots, Solver};

use super::census::Share;
use super::evicted::Evicted;
use super::frontier::Frontier;
use super::pool::{Waited, Work};
use super::relief::Relief;
use super::{Run, new_machine};
use crate::decisions::{Replayed, Replayer};
use crate::findings::Event;
use crate::interpret::{Counts, Machine};
use crate::merge::Lessons;
use crate::parcel::Parcel;
use crate::search::Waiting;
use crate::state::State;
use crate::{Checkpoints, Error, Names, Options, Search, Totals};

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

/// While there is room, one turn in this many derives a state that the worker was given by name.
/// Otherwise an endless subtree would starve all the others. More would cost a short unit its time.
const TURNS_PER_DERIVATION: u32 = 16;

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
    /// Whether it was given names, and has not had to evict since.
    pub(super) derives_eagerly: bool,
    most_names: usize,
    next_collection: usize,
    turns_to_chore: u32,
    next_chore: u64,
}

/// One worker's part of the memory limit.
fn memory_for_one(options: &Options) -> u64 {
    options.resources.max_memory.unwrap_or(u64::MAX) / options.resources.jobs.get() as u64
}

impl<'a, 'p> Worker<'a, 'p> {
    pub fn new(run: &'a Run<'p>, index: usize, events: SyncSender<Event>) -> Self {
        let options = run.options;
        Worker {
            run,
            index,
            machine: new_machine(run.image, options, run.ledger, events),
            frontier: Frontier::new(options, options.policy.seed.wrapping_add(index as u64)),
            evicted: Evicted::default(),
            replayer: Replayer::default(),
            relief: Relief::default(),
            stranded: Vec::new(),
            derives_eagerly: false,
            most_names: (memory_for_one(options) / BYTES_PER_NAME) as usize,
            next_collection: 0,
            turns_to_chore: 0,
            next_chore: 0,
        }
    }

    /// Returns its part of the stock at the end.
    pub fn work(mut self, start: Names, lessons: Lessons) -> Result<Share<'p>, Error> {
        self.machine.merging.lessons = lessons;
        self.plan_collection();
        self.accept(Work::Names(start.0));
        loop {
            self.do_chores();
            if self.machine.reporter.is_stopping() || !(self.take_turn()? || self.wait_for_work()) {
                break;
            }
            if let Some(refusal) = self.machine.merging.refusal.take() {
                return Err(Error::WrongMerge(refusal));
            }
        }
        Ok(self.wind_up())
    }

    /// Runs a state or derives one, and says whether there was any.
    #[inline]
    fn take_turn(&mut self) -> Result<bool, Error> {
        let has_evicted = self.evicted.len() > 0 || self.replayer.is_busy();
        if !has_evicted || (self.frontier.has_one_due() && !self.is_derivation_due()) {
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

    fn is_derivation_due(&self) -> bool {
        self.derives_eagerly
            && !self.frontier.is_frugal()
            && self.turns_to_chore.is_multiple_of(TURNS_PER_DERIVATION)
    }

    /// Says whether the run goes on.
    fn wait_for_work(&mut self) -> bool {
        self.publish();
        let is_wanted =
            || self.run.warden.alarms() != self.relief.alarm || self.run.census.is_called();
        match self.run.pool.take(self.index, is_wanted) {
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
            Work::Names(names) => {
                self.derives_eagerly = self.run.options.policy.search != Search::Dfs;
                names.into_iter().for_each(|name| self.evicted.push(name));
            }
        }
    }

    /// Writes the tests of the unfinished paths. Those of merged states need queries, so they get a
    /// solver that was not told to stop, and a little work.
    fn wind_up(mut self) -> Share<'p> {
        while let Some(work) = self.run.pool.take_leftover() {
            self.accept(work);
        }
        let mut share = match self.run.options.resources.checkpoints {
            Checkpoints::Never => Share::default(),
            _ => self.take_stock(),
        };
        if let Some(region) = self.machine.merging.broken_off.take() {
            share.add(&region.root, region.ended);
            self.stranded.extend(region.states);
        }
        self.publish();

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
        if self.run.options.resources.is_last_run {
            // Freeing gigabytes piece by piece takes many seconds.
            std::mem::forget((self.frontier, self.stranded, self.evicted, self.replayer));
        }
        share
    }

    #[cold]
    fn take_stock(&mut self) -> Share<'p> {
        let mut share = Share::default();
        share.totals = self.totals(self.machine.counts);
        share.lessons = self.machine.merging.lessons.clone();
        (share.names).extend(self.evicted.names().chain(self.replayer.name()).cloned());
        self.frontier.add_to(&mut share, &mut self.machine);
        for state in self
            .stranded
            .iter()
            .filter(|state| state.scouts_for.is_none())
        {
            share.add(state, Counts::default());
        }
        share
    }

    #[inline]
    fn do_chores(&mut self) {
        let (pool, options) = (&self.run.pool, self.run.options);
        self.heed_warden();
        // Once the run stops, a region may be broken off, and only `wind_up` accounts for that.
        if self.run.census.is_called() && !self.machine.reporter.is_stopping() {
            let (began, share) = (Instant::now(), self.take_stock());
            (self.run.census).attend(self.run, &self.machine.reporter, share, began);
        }
        if pool.is_hungry() {
            self.share();
        } else if pool.is_rationed() && self.index > 0 && self.unfinished() > 0 {
            self.stand_back();
        }
        if options
            .policy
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
        if let Some(limit) = options.resources.max_memory {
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

    fn totals(&self, counts: Counts) -> Totals {
        let mut totals = self.machine.totals(counts);
        totals.statistics.unfinished_paths = (self.unfinished() + self.stranded.len()) as u64;
        totals.statistics.evicted_paths = self.evicted.total;
        totals
    }

    fn publish(&self) {
        let mut counts = self.machine.counts;
        counts += self.frontier.scouted();
        *self.run.totals[self.index]
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = self.totals(counts);
    }
}
