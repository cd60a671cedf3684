//! Runs one state until it forks, ends or has had its turn. It knows nothing of scheduling.
//!
//! An operation that needs a case split forks before it changes anything: the other cases become
//! copies of the state that run the same operation again. So every fork, check and enumeration in an
//! operation comes before its first write.

mod access;
mod arithmetic;
mod bulk;
mod call;
mod concrete;
mod control;
mod float;
mod fork;
mod integers;
mod pointers;
mod stack;
mod step;
mod varargs;

pub use access::{Access, AccessKind, Offset};

use std::rc::Rc;

use lodestone_solver::{Solver, Term, Terms};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::code::Site;
use crate::findings::Reporter;
use crate::image::Image;
use crate::state::State;

/// One worker's interpreter. Its terms and its solver are its own.
pub struct Machine<'p> {
    pub image: &'p Image<'p>,
    pub options: &'p Options,
    pub terms: Terms,
    pub solver: Solver,
    pub reporter: Reporter<'p>,
    /// The other sides of the forks since the caller last emptied this.
    pub spawned: Vec<Box<State<'p>>>,
    pub counts: Counts,
    pub pointer_bits: u32,
    switch_guards: FxHashMap<(Site, Term), Rc<[Term]>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub instructions: u64,
    pub forks: u64,
    pub completed: u64,
    pub failed: u64,
    pub lost: u64,
}

/// Why a state cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Its path is over, and has been counted and reported.
    Over,
    /// The run was stopped inside a query. The state is as it was before the operation.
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
            terms: Terms::new(),
            solver,
            reporter,
            spawned: Vec::new(),
            counts: Counts::default(),
            pointer_bits: image.layout().pointer_bits,
            switch_guards: FxHashMap::default(),
        }
    }

    /// Runs until the state has forked, or until the first jump after `fuel` instructions.
    pub fn run(&mut self, state: &mut State<'p>, fuel: u64) -> Step {
        let deadline = self.counts.instructions + fuel;
        while self.run_concrete(state, deadline) {
            let jumped = self.step(state)?;
            if !self.spawned.is_empty()
                || self.reporter.is_stopping()
                || (jumped && self.counts.instructions >= deadline)
            {
                break;
            }
        }
        Ok(())
    }

    /// Drops everything that names a term, so that unused terms can be reclaimed.
    pub fn forget_terms(&mut self) {
        self.switch_guards.clear();
        self.solver.forget();
    }
}
