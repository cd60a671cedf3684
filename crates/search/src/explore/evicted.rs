//! A worker's evicted states: their names, and the tests that stand in for them if the run stops.
//!
//! The last name to come is the first to be derived again. So a worker that also runs depth-first
//! keeps only the names that branch off its present path, besides those that it had before.

use lodestone_cases::{Ending, Test};
use lodestone_solver::Path;

use crate::Tests;
use crate::coverage::Trail;
use crate::decisions::Name;
use crate::interpret::Machine;
use crate::state::State;

/// Names are kept in batches, so that no one block grows with their number.
const BATCH: usize = 1024;

#[derive(Default)]
pub struct Evicted {
    /// None is empty.
    batches: Vec<Vec<Name>>,
    len: usize,
    /// How many states have ever been added.
    pub total: u64,
    /// Each covers an edge that no earlier one does, so there are no more than edges.
    stand_ins: Vec<(Test, Trail)>,
    covered: Trail,
}

impl Evicted {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Keeps the state's name, unless other states stand for its paths.
    pub fn add<'p>(&mut self, machine: &mut Machine<'p>, state: &State<'p>) {
        if let Some(name) = name_if_needed(state) {
            self.total += 1;
            self.push(name);
            if machine.options.policy.tests != Tests::None {
                self.keep_coverage(machine, state);
            }
        }
    }

    fn keep_coverage<'p>(&mut self, machine: &mut Machine<'p>, state: &State<'p>) {
        let edges = &machine.image.edges;
        if edges.is_new_beside(&state.trail, &self.covered) {
            self.stand_in(machine, state, state.model());
        }
        for &(edge, condition) in &state.history().obligations {
            if !edges.is_tested(edge, false)
                && !self.covered.contains(edge)
                && !machine.solver.is_over_work_limit()
            {
                let mut path = state.path.clone();
                if machine
                    .solver
                    .try_assume(&mut machine.terms, &mut path, condition)
                {
                    self.stand_in(machine, state, &path);
                }
            }
        }
    }

    fn stand_in<'p>(&mut self, machine: &mut Machine<'p>, state: &State<'p>, path: &Path) {
        let (test, trail) = machine.make_test(state, path, Ending::Unfinished);
        self.covered.unite(&trail);
        self.stand_ins.push((test, trail));
    }

    /// Writes the tests of evicted states whose edges no other test has come to cover.
    pub fn leave_unfinished(&mut self, machine: &Machine) {
        for (test, trail) in self.stand_ins.drain(..) {
            if machine.image.edges.is_new(&trail, false) {
                machine.send_test(test, &trail, None);
            }
        }
    }

    pub fn push(&mut self, name: Name) {
        self.len += 1;
        match self.batches.last_mut() {
            Some(batch) if batch.len() < BATCH => batch.push(name),
            _ => self.batches.push(vec![name]),
        }
    }

    pub fn pop(&mut self) -> Option<Name> {
        let name = self.batches.last_mut()?.pop();
        self.batches.pop_if(|batch| batch.is_empty());
        self.len -= 1;
        name
    }

    /// Takes out the oldest names, and no more than half if there are several.
    pub fn give_away(&mut self) -> Option<Vec<Name>> {
        let oldest = self.batches.first_mut()?;
        let names = match oldest.len() > self.len.div_ceil(2) {
            true => oldest.drain(..self.len / 2).collect(),
            false => self.batches.remove(0),
        };
        self.len -= names.len();
        Some(names)
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.batches.iter().flatten()
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Vec<Name>> + use<> {
        self.len = 0;
        std::mem::take(&mut self.batches).into_iter()
    }
}

/// A scout has none, and neither has a state whose merge was called off. Any other's merges become final.
pub fn name_if_needed(state: &State) -> Option<Name> {
    let is_needed = state.scouts_for.is_none()
        && state
            .account
            .as_ref()
            .is_none_or(|account| account.make_final());
    is_needed.then(|| Name::of(state))
}
