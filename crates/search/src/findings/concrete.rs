//! Runs the program on given inputs, to see how it really ends.

use lodestone_cases::Test;
use lodestone_exec::coverage::Trail;
use lodestone_exec::{Ending, Machine, NoHooks, State};

use crate::Error;
use crate::fuel::Fuel;

const MOST_MISSING_INPUTS: usize = 10_000;

/// A test whose path was not followed to its end, and the edges that it is known to take.
pub struct Draft {
    pub test: Test,
    pub trail: Trail,
}

pub struct ConcreteRun<'p> {
    pub state: Box<State<'p>>,
    /// What is written if the run tells nothing better.
    pub draft: Draft,
}

impl<'p> ConcreteRun<'p> {
    pub fn new(machine: &Machine<'p>, draft: Draft) -> Result<Self, Error> {
        let state = machine.concrete_state(draft.test.inputs[..].into())?;
        Ok(ConcreteRun {
            state: Box::new(state),
            draft,
        })
    }

    /// Whether it keeps asking for inputs that it was not given, and so is unlikely ever to end.
    pub fn has_outrun_its_inputs(&self) -> bool {
        self.state.history().inputs.len() > self.draft.test.inputs.len() + MOST_MISSING_INPUTS
    }

    /// Gives the final ending, unless the fuel runs out first or the machine is interrupted.
    pub fn advance(&mut self, machine: &mut Machine<'p>, instructions: u64) -> Option<Ending> {
        let fuel = Fuel::new(machine, instructions);
        while !machine.signals.interrupts() && !self.has_outrun_its_inputs() {
            let limits = fuel.limits(machine)?;
            // Only uninitialised memory can fork such a run, and either side will do. What the program
            // prints is shown when its path is explored.
            match machine.run(&mut *self.state, limits, &mut NoHooks).ending {
                // The symbolic path had another answer, and may have no such fault.
                Ending::Fault(_) if self.state.history().has_asked_if_symbolic => {
                    return Some(Ending::Dropped);
                }
                ending if ending.is_final() => return Some(ending),
                _ => {}
            }
        }
        None
    }
}
