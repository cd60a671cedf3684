//! Runs one state until it forks, ends or has had its turn. It knows nothing of scheduling.
//!
//! An operation that needs a case split forks before it changes anything: the other cases become
//! copies of the state that run the same operation again. So every fork, check and enumeration in an
//! operation comes before its first write.

mod access;
mod allocation;
mod arithmetic;
mod bulk;
mod call;
mod concrete;
mod control;
mod counts;
mod float;
mod fork;
mod integers;
mod pointers;
mod step;
mod uninitialised;
mod values;
mod varargs;
mod window;

pub use access::{Access, AccessKind, Offset};
pub use counts::Counts;

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use lodestone_ir::{Body, Operation};
use lodestone_solver::{Solver, Term, Terms};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::code::Site;
use crate::decisions::Journal;
use crate::findings::{Diverted, Reporter};
use crate::image::Image;
use crate::merge::Merging;
use crate::state::State;
use crate::value::Value;

/// One worker's interpreter. Its terms and its solver are its own.
pub struct Machine<'p> {
    pub image: &'p Image<'p>,
    pub options: &'p Options,
    pub terms: Terms,
    pub solver: Solver,
    pub reporter: Reporter<'p>,
    /// The other sides of the forks since the caller last emptied this.
    pub spawned: Vec<Box<State<'p>>>,
    /// If this is set, exits and faults are put here, and not reported.
    pub diverted: Option<Vec<Diverted>>,
    pub counts: Counts,
    pub merging: Merging<'p>,
    pub journal: Journal,
    pub pointer_bits: u32,
    /// The most registers in all of a path's frames.
    max_registers: usize,
    /// The inputs of the test or case that is being run concretely.
    pub given: Option<Vec<lodestone_cases::Input>>,
    switch_guards: FxHashMap<(Site, Term), Rc<[Term]>>,
}

/// Why a state cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Its path is over, and has been counted and reported.
    Over,
    /// The turn was cut short, because the run is stopping, memory is short or a query has cost too
    /// much. The state can go on from where it stands, or, if the run is stopping, from its name.
    Interrupted,
}

pub type Step<T = ()> = Result<T, End>;

impl<'p> Machine<'p> {
    pub fn new(
        image: &'p Image<'p>,
        options: &'p Options,
        solver: Solver,
        reporter: Reporter<'p>,
    ) -> Self {
        Machine {
            image,
            options,
            terms: solver.new_terms(),
            solver,
            reporter,
            spawned: Vec::new(),
            diverted: None,
            counts: Counts::default(),
            merging: Merging::default(),
            journal: Journal::default(),
            // They are one block, which is copied when it grows.
            max_registers: options.resources.max_memory.map_or(usize::MAX, |limit| {
                (limit / 4) as usize / size_of::<Value>()
            }),
            pointer_bits: image.layout().pointer_bits,
            given: None,
            switch_guards: FxHashMap::default(),
        }
    }

    /// Runs until the state has forked, or until the first jump after `fuel` instructions.
    pub fn run(&mut self, state: &mut State<'p>, fuel: u64) -> Step {
        if !self.merging.is_open() {
            std::mem::swap(&mut self.journal.decisions, &mut state.decisions);
        }
        let outcome = self.run_until(state, self.counts.instructions + fuel);
        self.solver.cross_check_rewrites(&mut self.terms);
        if !self.merging.is_open() {
            std::mem::swap(&mut self.journal.decisions, &mut state.decisions);
        }
        outcome
    }

    #[inline(always)]
    fn run_until(&mut self, state: &mut State<'p>, deadline: u64) -> Step {
        let mut sampled = self.reporter.ledger.clock.load(Relaxed);
        loop {
            let start = self.counts.instructions;
            if !self.run_concrete(state, deadline) {
                self.journal.coast(self.counts.instructions - start);
                self.sample(state, &mut sampled);
                return Ok(());
            }
            self.journal.begin_step();
            let outcome = self.step(state);
            self.sample(state, &mut sampled);
            let jumped = outcome?;
            if self.reporter.is_over_memory() && !self.merging.is_open() {
                return Err(End::Interrupted);
            }
            if self.must_pause() || (jumped && self.counts.instructions >= deadline) {
                return Ok(());
            }
        }
    }

    /// Charges the state's place with the ticks of the clock since `sampled`.
    #[inline(always)]
    fn sample(&mut self, state: &State<'p>, sampled: &mut u64) {
        let now = self.reporter.ledger.clock.load(Relaxed);
        if now != *sampled {
            (self.reporter.profiler).note_time(state, now - std::mem::replace(sampled, now));
        }
    }

    /// Whether something has happened that the caller of `run` must see to. Turns in a region are
    /// short, and must be the same in a replay, so nothing from outside ends them.
    #[inline]
    pub fn must_pause(&self) -> bool {
        !self.spawned.is_empty()
            || self.merging.request.is_some()
            || ((self.reporter.is_stopping() || self.journal.wants_pause())
                && !self.merging.is_open())
    }

    /// The instruction that the state stands at, unless that is a terminator, and its function.
    pub fn instruction(&self, state: &State<'p>) -> (Option<&'p Operation>, &'p Body) {
        let frame = state.frame();
        let (body, at) = (
            self.image.body_of(frame.code),
            frame.code.positions[frame.pc as usize],
        );
        let instruction = body.blocks[at.block].instructions.get(at.index as usize);
        (instruction.map(|instruction| &instruction.operation), body)
    }

    /// Drops everything that names a term, so that unused terms can be reclaimed.
    pub fn forget_terms(&mut self) {
        self.switch_guards.clear();
        self.merging.forget_terms();
        self.solver.forget();
    }
}
