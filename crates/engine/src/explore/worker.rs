//! One thread's share of a run: its states, its interpreter and its terms.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;

use lodestone_cases::{GapReason, Paths, Statistics};
use lodestone_solver::{Config, Roots, Solver, Stages};

use super::Run;
use super::frontier::Frontier;
use crate::findings::{Event, Reporter};
use crate::interpret::{Counts, Machine};
use crate::parcel::Parcel;
use crate::{Error, Totals};

/// How many instructions a state may run before another gets its turn.
const TURN: u64 = 200_000;

/// Totals are published, and memory is looked at, after this many turns or this many instructions.
const TURNS_PER_CHORE: u32 = 256;
const INSTRUCTIONS_PER_CHORE: u64 = 2_000_000;

/// Unused terms are not looked for until there are this many in all.
const FIRST_COLLECTION: usize = 1 << 21;

/// In about nanoseconds.
const WORK_TO_WIND_UP: u64 = 200_000_000;

pub struct Worker<'a, 'p> {
    run: &'a Run<'p>,
    index: usize,
    machine: Machine<'p>,
    frontier: Frontier<'p>,
    next_collection: usize,
    turns_to_chore: u32,
    next_chore: u64,
}

impl<'a, 'p> Worker<'a, 'p> {
    pub fn new(run: &'a Run<'p>, index: usize, events: SyncSender<Event>) -> Self {
        let options = run.options;
        let config = Config {
            smt_solver: options.smt_solver.clone(),
            query_timeout: options.max_solver_time,
            cancel: run.ledger.stopping.clone(),
            quantifiers: Stages {
                strip: options.merging.strip,
                duplicate: options.merging.duplicate,
                repair: options.merging.repair,
                native: options.merging.native_quantifiers,
            },
            ..Config::default()
        };
        Worker {
            run,
            index,
            machine: Machine::new(
                run.image,
                options,
                Solver::new(config),
                Reporter::new(run.ledger, events),
            ),
            frontier: Frontier::new(options, options.seed.wrapping_add(index as u64)),
            next_collection: FIRST_COLLECTION,
            turns_to_chore: 0,
            next_chore: 0,
        }
    }

    pub fn work(mut self) -> Result<(), Error> {
        if self.index == 0 {
            let state = self.machine.initial_state()?;
            self.frontier.add(&mut self.machine, Box::new(state));
        }
        while !self.machine.reporter.is_stopping() {
            self.do_chores();
            if !self.frontier.run_one(&mut self.machine, TURN) {
                self.publish();
                let Some(parcel) = self.run.pool.take() else {
                    break;
                };
                self.unpack(parcel);
            }
            if let Some(refusal) = self.machine.merging.refusal.take() {
                return Err(Error::WrongMerge(refusal));
            }
        }
        while let Some(parcel) = self.run.pool.take_leftover() {
            self.unpack(parcel);
        }
        self.publish();
        self.wind_up();
        Ok(())
    }

    /// Writes the tests of the unfinished paths. Those of merged states need queries, so they get a
    /// solver that was not told to stop, and a little work.
    fn wind_up(&mut self) {
        self.machine.solver = Solver::default();
        self.machine.solver.limit_work(Some(WORK_TO_WIND_UP));
        self.frontier
            .for_each(&mut |state| self.machine.leave_unfinished(state));
    }

    fn unpack(&mut self, parcel: Parcel<'p>) {
        let state = parcel.unpack(&mut self.machine.terms);
        self.frontier.add(&mut self.machine, state);
    }

    fn do_chores(&mut self) {
        if self.run.pool.is_hungry()
            && self.frontier.len() > 1
            && let Some(state) = self.frontier.give_away()
        {
            self.run.pool.put(Parcel::pack(&state, &self.machine.terms));
        }
        if self.machine.terms.len() >= self.next_collection {
            self.collect_terms();
        }
        if self.turns_to_chore == 0
            || self.machine.counts.instructions >= self.next_chore
            || self.machine.reporter.is_over_memory()
        {
            self.turns_to_chore = TURNS_PER_CHORE;
            self.next_chore = self.machine.counts.instructions + INSTRUCTIONS_PER_CHORE;
            self.publish();
            self.relieve_memory();
        }
        self.turns_to_chore -= 1;
    }

    fn collect_terms(&mut self) {
        let mut roots = Roots::new(&self.machine.terms);
        self.frontier
            .for_each(&mut |state| drop(state.map_terms(&mut roots)));

        self.machine.terms.collect(roots);
        self.machine.forget_terms();
        // The walk costs more than a term for each state, so it must not come round much faster.
        self.next_collection =
            FIRST_COLLECTION + 2 * self.machine.terms.len() + 64 * self.frontier.len();
    }

    fn relieve_memory(&mut self) {
        self.frontier
            .set_frugal(self.run.is_short_of_memory.load(Relaxed));
        // Each measurement is acted on once.
        if self.run.ledger.is_over_memory.swap(false, Relaxed) {
            self.frontier.drop_scouts();
            for _ in 0..self.frontier.len().div_ceil(4) {
                if let Some(state) = self.frontier.give_away() {
                    self.machine.counts += Counts {
                        lost: 1,
                        ..Counts::default()
                    };
                    self.machine
                        .note_gap(&state, GapReason::Limit, "the memory limit");
                    self.machine.leave_unfinished(&state);
                }
            }
            self.collect_terms();
        }
    }

    fn publish(&self) {
        let (mut counts, solver) = (self.machine.counts, self.machine.solver.statistics());
        counts += self.frontier.scouted();
        let totals = Totals {
            paths: Paths {
                completed: counts.completed,
                failed: counts.failed,
            },
            statistics: Statistics {
                instructions: counts.instructions,
                forks: counts.forks,
                unfinished_paths: self.frontier.len() as u64,
                lost_paths: counts.lost,
                excluded_paths: counts.excluded,
                solver_seconds: solver.seconds,
                queries: solver
                    .tiers()
                    .map(|(tier, count)| (tier.to_owned(), count))
                    .collect(),
                ..Statistics::default()
            },
            merges: self.machine.merging.counts,
            ..Totals::default()
        };
        *self.run.totals[self.index]
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = totals;
    }
}
