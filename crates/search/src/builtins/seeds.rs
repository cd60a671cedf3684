//! Follows seed tests through forks: a state keeps the seeds whose inputs lead to it.

use lodestone_cases::Input;
use lodestone_solver::Term;

use crate::interpret::Machine;
use crate::state::{Seed, State};

/// The seed's input for a new one of this name: the first unused one that is called so, or else the
/// first unused one.
fn matching(inputs: &[Input], used: &[usize], name: &str) -> Option<usize> {
    // KLEE before 3.0 wrote `A-data` for `A_data`, and an object that has no counterpart.
    let mut unused = (0..inputs.len())
        .filter(|index| !used.contains(index) && inputs[*index].name != "model_version");
    unused
        .clone()
        .find(|&index| inputs[index].name.replace('-', "_") == name.replace('-', "_"))
        .or_else(|| unused.next())
}

impl<'p> Machine<'p> {
    /// Gives the seeds' models their bytes for a new input. Missing bytes are zero.
    pub(super) fn bind_seeds(
        &mut self,
        state: &mut State<'p>,
        name: &str,
        ordinal: u32,
        capacity: u32,
    ) {
        if state.history().seeds.is_empty() {
            return;
        }
        for Seed { test, used, model } in &mut state.history_mut().seeds {
            let inputs = &self.options.policy.seed_tests[*test];
            let mut bytes = matching(inputs, used, name)
                .map_or(Vec::new(), |index| inputs[index].bytes.clone());
            bytes.resize(capacity as usize, 0);
            self.solver.prefer(&mut self.terms, model, ordinal, &bytes);
        }
    }

    pub(super) fn advance_seeds(&self, state: &mut State<'p>, name: &str) {
        for seed in &mut state.history_mut().seeds {
            seed.used.extend(matching(
                &self.options.policy.seed_tests[seed.test],
                &seed.used,
                name,
            ));
        }
    }

    pub fn keep_seeds_that_meet(&mut self, state: &mut State<'p>, condition: Term) {
        state.history_mut().seeds.retain(|seed| {
            let holds = self
                .solver
                .evaluate(&mut self.terms, &seed.model, condition);
            self.terms.as_u64(holds) == Some(1)
        });
    }
}
