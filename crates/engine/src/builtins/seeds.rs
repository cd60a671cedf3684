//! Follows seed tests through forks: a state keeps the seeds whose inputs lead to it.

use lodestone_cases::Input;
use lodestone_solver::Term;

use crate::interpret::Machine;
use crate::state::{Seed, State};

/// The seed's input for a new one of this name: the next that is called so, or else simply the next.
fn matching(inputs: &[Input], next: usize, name: &str) -> usize {
    // KLEE before 3.0 wrote `A-data` for `A_data`.
    let same = |input: &Input| input.name.replace('-', "_") == name.replace('-', "_");
    let rest = inputs.get(next..).unwrap_or_default();
    next + rest
        .iter()
        .position(same)
        .or_else(|| rest.iter().position(|input| input.name != "model_version"))
        .unwrap_or(rest.len())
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
        for Seed {
            test,
            next_input,
            model,
        } in &mut state.history_mut().seeds
        {
            let inputs = &self.options.seed_tests[*test];
            let mut bytes = inputs
                .get(matching(inputs, *next_input, name))
                .map_or(Vec::new(), |input| input.bytes.clone());
            bytes.resize(capacity as usize, 0);
            self.solver.prefer(&mut self.terms, model, ordinal, &bytes);
        }
    }

    pub(super) fn advance_seeds(&self, state: &mut State<'p>, name: &str) {
        for seed in &mut state.history_mut().seeds {
            seed.next_input =
                matching(&self.options.seed_tests[seed.test], seed.next_input, name) + 1;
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
