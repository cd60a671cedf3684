//! One thread's part of the exhaustive search: its states, its machine and its terms.

use std::sync::PoisonError;

use lodestone_cases::{Ending, GapReason};
use lodestone_exec::Counts;
use lodestone_merge::{MergeOptions, MergeState, Merger, Parcel, Settings};
use lodestone_solver::Roots;

use super::derive::{Derived, Deriver};
use super::evicted::Evicted;
use super::frontier::{Engine, Frontier};
use super::inventory::Inventory;
use super::pending::Postponed;
use super::seeds::SeedRuns;
use super::shares::{Kind, Shares};
use super::shortage::Shortage;
use super::unfinished::{self, Drafts, WORK_FOR_DRAFTS};
use super::{Exhaustive, Work};
use crate::findings::Reporter;
use crate::fuzzing::{Activity, Campaign, Division};
use crate::pool::{self, Sender, WorkQueue};
use crate::{Checkpoints, Error, Search, Tests, Totals};

/// Unused terms are not looked for until there are this many in all, or one for so many bytes of the
/// worker's part of the memory limit.
const FIRST_COLLECTION: u64 = 1 << 21;
const BYTES_PER_UNCOLLECTED_TERM: u64 = 1024;

/// With a trace for so many bytes of its part of the limit, a worker stays depth-first. That bounds them.
const BYTES_PER_TRACE: u64 = 1024;

/// In about nanoseconds.
const LEAST_WORK_OF_A_TURN: u64 = 100_000;

/// The paths of seeds go before all others for so much work, in about nanoseconds.
const HEAD_START_OF_SEEDS: u64 = 300_000_000;

/// The work between two looks at the choices of a thread that were set aside, for each of them.
const WORK_PER_CHOICE_SET_ASIDE: u64 = 10_000;

pub(super) struct Worker<'p> {
    pub search: &'p Exhaustive<'p>,
    pub index: usize,
    pub engine: Engine<'p>,
    pub frontier: Frontier<'p>,
    pub evicted: Evicted,
    pub evictions: u64,
    /// What evicted states had covered.
    pub drafts: Drafts,
    pub deriver: Deriver<'p>,
    pub seed_runs: SeedRuns<'p>,
    pub shortage: Shortage,
    /// States that were about to be evicted, or were in a region, when the run stopped.
    pub stranded: Vec<MergeState<'p>>,
    pub division: Division,
    /// Once it has begun to fuzz.
    pub campaign: Option<Box<Campaign<'p>>>,
    shares: Shares,
    work_on_seeds: u64,
    /// How many edges all workers had taken when that last grew, and our work then.
    pub last_gain: (u32, u64),
    most_traces: usize,
    next_collection: usize,
    /// The work at which the choices that were set aside may be looked at again.
    next_reconsidering: u64,
}

impl<'p> pool::Worker for Worker<'p> {
    type Work = Work<'p>;
    type Inventory = Inventory<'p>;

    #[inline]
    fn is_idle(&self) -> bool {
        self.unfinished() == 0
            && !self.seed_runs.has_long_ones()
            && self.search.seeds.are_started()
            && !self.fuzzes_alone()
            && !self.search.schedules.has_news()
    }

    #[inline]
    fn take_turn(&mut self, queue: &WorkQueue<Work<'p>>) -> Result<(), Error> {
        if !self.search.seeds.are_started() {
            return self.seed_runs.start_next(&mut self.engine.reporter);
        }
        self.bound_memory(queue);
        if self.search.schedules.has_news() {
            self.reconsider_choices();
        }
        if let Some(patience) = self.search.session.options.policy.patience {
            self.stop_if_stalled(patience);
        }
        let kind = self.next_kind();
        let cost = kind.map(|kind| match kind {
            Kind::Pending => self
                .frontier
                .pending
                .next_effort()
                .map_or(0, |effort| effort.work()),
            _ => 0,
        });
        let kind = match (
            self.division
                .choose(cost, self.engine.machine.most_symbolic_bytes),
            kind,
        ) {
            (Activity::Search, Some(kind)) => kind,
            (Activity::Search, None) => return Ok(()),
            (activity, _) => return self.fuzz(activity),
        };
        let edges = &self.search.session.image.edges;
        let taken = edges.taken_count();
        let discount = if kind == Kind::Pending {
            self.pending_discount()
        } else {
            1
        };
        let (before, mut elsewhere) = (self.engine.machine.work(), 0);
        match kind {
            Kind::Ready if self.frontier.has_ready() => self.run_ready(before),
            Kind::Ready | Kind::Derivation => self.derive()?,
            Kind::Seeded => self.frontier.run_seeded(&mut self.engine),
            Kind::LongSeeds => elsewhere = self.seed_runs.continue_one(&mut self.engine.reporter),
            Kind::Pending => {
                let has_others = self.unfinished() > 1
                    || self.frontier.has_ready()
                    || self.seed_runs.has_long_ones()
                    || (self.division.is_on() && self.engine.machine.most_symbolic_bytes > 0);
                let is_alone = !has_others && queue.has_one_busy_worker();
                if let Some(trace) = self.frontier.retry_pending(&mut self.engine, is_alone) {
                    elsewhere = trace.effort.work();
                    self.evicted.push(trace);
                }
            }
        }
        let work = self.engine.machine.work() - before + elsewhere;
        self.shares.charge(kind, work / discount);
        (self.division).charge(Activity::Search, work, edges.taken_count() - taken);
        if kind == Kind::Seeded {
            self.work_on_seeds += work;
        }
        match self.engine.merger.refusal.take() {
            Some(refusal) => Err(Error::WrongMerge(refusal)),
            None => Ok(()),
        }
    }

    fn accept(&mut self, work: Work<'p>) {
        match work {
            Work::State(parcel) => {
                let state = parcel.unpack(&mut self.engine.machine.terms);
                self.frontier.add(&mut self.engine, state);
            }
            Work::Traces(traces) => (traces.into_iter()).for_each(|trace| self.evicted.push(trace)),
        }
    }

    fn give_away(&mut self) -> Option<Work<'p>> {
        if self.unfinished() < 2 {
            return None;
        } else if let Some(traces) = self.evicted.give_away() {
            return Some(Work::Traces(traces));
        }
        // A state that can run is worth more to an idle worker than a query that may be hopeless.
        let frontier = &mut self.frontier;
        let ready = (frontier.ready.len() > 1)
            .then(|| frontier.ready.give_away())
            .flatten();
        let entry = (ready.map(Postponed::State))
            .or_else(|| frontier.pending.give_away())
            .or_else(|| frontier.ready.give_away().map(Postponed::State))?;
        Some(match entry {
            Postponed::State(state) => {
                Work::State(Box::new(Parcel::pack(&state, &self.engine.machine.terms)))
            }
            Postponed::Trace(trace) => Work::Traces(vec![trace]),
        })
    }

    fn free_memory(&mut self, queue: &WorkQueue<Work<'p>>) {
        self.evict_all(queue);
    }

    fn totals(&self) -> Totals {
        let mut counts = self.engine.machine.counts;
        counts += self.frontier.ended_by_twins();
        self.totals_with(counts)
    }

    fn inventory(&mut self) -> Inventory<'p> {
        let mut inventory = Inventory::default();
        inventory.totals = self.totals_with(self.engine.machine.counts);
        inventory.history = self.division.history;
        inventory.loop_records = self.engine.merger.records.clone();
        (inventory.traces).extend(self.evicted.traces().chain(self.deriver.trace()).cloned());
        self.frontier
            .add_to(&mut inventory, &mut self.engine.merger);
        for state in (self.stranded.iter()).filter(|state| state.twin_group().is_none()) {
            inventory.add(state, Counts::default());
        }
        inventory
    }

    fn finish(mut self) -> Result<(Totals, Inventory<'p>), Error> {
        let resources = &self.search.session.options.resources;
        let mut inventory = match resources.checkpoints {
            Checkpoints::Never => Inventory::default(),
            _ => self.inventory(),
        };
        if let Some(region) = self.engine.merger.broken_off.take() {
            inventory.add(&region.root, region.ended);
            self.stranded.extend(region.states);
        }
        let totals = self.totals();
        (self
            .search
            .profiler
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .add(
            self.engine.machine.take_profile(),
            &self.engine.merger.loop_counts,
        );
        if let Some(campaign) = &mut self.campaign {
            campaign.finish(&mut self.engine.reporter);
        }
        self.seed_runs.finish(&mut self.engine.reporter)?;
        if self.search.session.monitor.stop_reason().is_some() {
            self.write_unfinished()?;
        }
        if resources.is_last_run {
            // Freeing gigabytes piece by piece takes many seconds.
            std::mem::forget((self.frontier, self.stranded, self.evicted, self.deriver));
        }
        Ok((totals, inventory))
    }
}

impl<'p> Worker<'p> {
    pub fn new(search: &'p Exhaustive<'p>, index: usize, sender: Sender) -> Self {
        let (session, policy) = (search.session, &search.session.options.policy);
        let settings = Settings {
            mode: policy.merge,
            options: MergeOptions {
                loops: policy.merges_loops(),
                ..policy.merging
            },
        };
        let memory = session.monitor.memory_for_one().unwrap_or(u64::MAX);
        let mut worker = Worker {
            search,
            index,
            engine: Engine {
                machine: session.machine(),
                merger: Merger::new(&search.plans, settings, search.loop_records.clone()),
                reporter: Reporter::new(session, &search.ledger, &search.schedules, sender),
                schedules: &search.schedules,
            },
            frontier: Frontier::new(
                policy,
                policy.seed.wrapping_add(index as u64),
                &search.guide,
            ),
            evicted: Evicted::default(),
            evictions: 0,
            drafts: Drafts::default(),
            deriver: Deriver::new(&search.seeds.inputs),
            seed_runs: SeedRuns::new(session, &search.seeds),
            shortage: Shortage::default(),
            stranded: Vec::new(),
            division: Division::new(session.options, search.history),
            campaign: None,
            shares: Shares::default(),
            work_on_seeds: 0,
            last_gain: (0, 0),
            most_traces: (memory / BYTES_PER_TRACE) as usize,
            next_collection: 0,
            next_reconsidering: 0,
        };
        worker.plan_collection();
        worker
    }

    #[inline]
    pub fn unfinished(&self) -> usize {
        self.frontier.len() + self.evicted.len() + usize::from(self.deriver.trace().is_some())
    }

    #[inline]
    fn next_kind(&mut self) -> Option<Kind> {
        let frontier = &self.frontier;
        if frontier.has_seeded() && self.work_on_seeds < HEAD_START_OF_SEEDS {
            return Some(Kind::Seeded);
        }
        let has_evicted = self.evicted.len() > 0 || self.deriver.trace().is_some();
        // While memory is short, the states that are in it must end before more come.
        let has_room = !frontier.ready.is_frugal();
        let is_depth_first = self.search.session.options.policy.search == Search::Dfs;
        let discount = self.pending_discount();
        self.shares.choose(|kind| match kind {
            Kind::Seeded => frontier.has_seeded().then_some(0),
            Kind::LongSeeds => self.seed_runs.has_long_ones().then_some(0),
            Kind::Ready => (frontier.has_ready()
                || (has_evicted && (has_room || frontier.len() == 0)))
                .then_some(0),
            Kind::Pending => {
                (frontier.pending.next_effort()).map(|effort| effort.work() / discount)
            }
            Kind::Derivation => (has_evicted && has_room && !is_depth_first).then_some(0),
        })
    }

    /// Retries have a third of what states that can run have. Against twins alone they get the merged
    /// states' share, which is four times what those have.
    #[inline]
    fn pending_discount(&self) -> u64 {
        if self.frontier.ready.waits_for_merged() {
            12
        } else {
            1
        }
    }

    /// Most turns of states are far shorter than what a worker does between its own, so it gives several.
    #[inline]
    fn run_ready(&mut self, start: u64) {
        let counts_states = self.search.session.options.policy.max_states.is_some();
        loop {
            self.frontier.run_ready(&mut self.engine);
            let machine = &self.engine.machine;
            if counts_states
                || machine.work() - start >= LEAST_WORK_OF_A_TURN
                || machine.signals.interrupts()
                || !self.frontier.has_ready()
            {
                return;
            }
        }
    }

    #[cold]
    fn reconsider_choices(&mut self) {
        let work = self.engine.machine.work();
        if work >= self.next_reconsidering || self.unfinished() == 0 {
            let (needed, count) = self.search.schedules.take_needed();
            // The earliest choices have the shortest ways, and come out first.
            needed
                .into_iter()
                .rev()
                .for_each(|trace| self.evicted.push(trace));
            self.next_reconsidering = work + WORK_PER_CHOICE_SET_ASIDE * count as u64;
        }
    }

    fn derive(&mut self) -> Result<(), Error> {
        if self.deriver.trace().is_none()
            && let Some(trace) = self.evicted.pop()
        {
            self.deriver.start(&self.engine.machine, trace)?;
        }
        let leaves_snapshots = !self.shortage.is_stuck(self.engine.machine.counts);
        match self.deriver.advance(&mut self.engine, leaves_snapshots)? {
            Derived::NotYet => {}
            Derived::Arrived(mut state) => {
                super::schedules::trust(&mut state);
                self.frontier.add(&mut self.engine, state)
            }
            Derived::TooHard(trace) => self.frontier.pending.push(Postponed::Trace(trace)),
            Derived::Lost(state, reason, detail) => self.lose(&state, reason, &detail),
        }
        Ok(())
    }

    /// Ends a path for a reason of the search's own.
    pub fn lose(&mut self, state: &MergeState<'p>, reason: GapReason, detail: &str) {
        let Engine {
            machine, reporter, ..
        } = &mut self.engine;
        machine.counts.lost = machine.counts.lost.wrapping_add(1);
        reporter.lose(machine, state, machine.gap(state, reason, detail));
    }

    #[inline]
    fn bound_memory(&mut self, queue: &WorkQueue<Work<'p>>) {
        let session = self.search.session;
        if queue.is_restricted() {
            self.heed_restriction(queue);
        }
        // Pending states stay, or their turn might never come.
        let runnable = self.frontier.len() - self.frontier.pending.len();
        if (session.options.policy.max_states).is_some_and(|most| runnable > most.get()) {
            let states = self.frontier.drain_runnable();
            self.evict(states);
        }
        if self.engine.machine.terms.len() >= self.next_collection {
            self.collect_terms();
        }
        if let Some(limit) = session.options.resources.max_memory {
            self.engine.machine.terms.prepare_to_fill(limit);
        }
        // The fuzzer's child keeps a copy of each page that this process changes after starting it.
        if session.monitor.has_grown() {
            self.division.end_head_start();
        }
        let is_frugal =
            session.monitor.is_short_of_memory() || self.evicted.len() > self.most_traces;
        self.frontier.ready.set_frugal(is_frugal);
    }

    #[cold]
    fn collect_terms(&mut self) {
        let (monitor, mut roots) = (
            &self.search.session.monitor,
            Roots::new(&self.engine.machine.terms),
        );
        // The walk can take seconds, and the run's limits must not wait for it.
        let alarms = monitor.alarms();
        let is_wanted = || !monitor.signals.interrupts() && monitor.alarms() == alarms;
        let mut mark = |state: &MergeState<'p>| {
            if is_wanted() {
                state.map_terms(&mut roots);
            }
        };
        self.frontier.for_each(&mut mark);
        self.deriver.for_each(&mut mark);
        if is_wanted() {
            self.engine.machine.terms.collect(roots);
            self.engine.machine.forget_terms();
            self.engine.merger.forget_terms();
            self.plan_collection();
        }
    }

    pub fn plan_collection(&mut self) {
        let memory = self.search.session.monitor.memory_for_one();
        let first = FIRST_COLLECTION.min(memory.unwrap_or(u64::MAX) / BYTES_PER_UNCOLLECTED_TERM);
        // The walk costs more than a term for each state, so it must not come round much faster.
        self.next_collection =
            first as usize + 2 * self.engine.machine.terms.len() + 64 * self.frontier.len();
    }

    fn totals_with(&self, counts: Counts) -> Totals {
        let mut totals = Totals::of(&self.engine.machine, counts);
        totals.merges = self.engine.merger.counts;
        totals.statistics.unfinished_paths = (self.unfinished() + self.stranded.len()) as u64;
        totals.statistics.fuzzed_inputs =
            self.campaign.as_ref().map_or(0, |campaign| campaign.runs());
        totals.statistics.evicted_paths = self.evictions;
        totals
    }

    fn write_unfinished(&mut self) -> Result<(), Error> {
        let (session, engine) = (self.search.session, &mut self.engine);
        if session.options.policy.tests == Tests::None {
            return Ok(());
        }
        // Merged states need queries, and the machine's own solver has been told to stop.
        engine.machine.solver = session.solver(&session.monitor.grace);
        engine.machine.solver.limit_work(Some(WORK_FOR_DRAFTS));
        let (mut drafts, mut of_every_path) = (std::mem::take(&mut self.drafts), Vec::new());
        let mut add = |state: &MergeState<'p>| {
            let is_dumped = unfinished::tests_every_path(session) && state.is_feasible();
            if is_dumped && of_every_path.len() < unfinished::MOST_OF_EVERY_PATH {
                let Engine {
                    machine, reporter, ..
                } = engine;
                of_every_path.push(reporter.draft(
                    machine,
                    state,
                    state.model(),
                    Ending::Unfinished,
                ));
            } else {
                drafts.add(engine, state);
            }
        };
        self.frontier.for_each(&mut add);
        self.stranded.iter().for_each(add);
        drafts.write(of_every_path, session, &mut engine.reporter)
    }
}
