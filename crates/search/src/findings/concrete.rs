//! Runs the program on given inputs, to see how it really ends.

use lodestone_cases::Test;
use lodestone_exec::coverage::Trail;
use lodestone_exec::{Ending, Machine, NoHooks, Pause, State};

use crate::Error;
use crate::fuel::Fuel;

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

    /// Gives the final ending, unless the fuel runs out first or the machine is interrupted.
    pub fn advance(&mut self, machine: &mut Machine<'p>, instructions: u64) -> Option<Ending> {
        let fuel = Fuel::new(machine, instructions);
        loop {
            let limits = fuel.limits(machine)?;
            // Only uninitialised memory can fork such a run, and either side will do. What the program
            // prints is shown when its path is explored.
            match machine.run(&mut *self.state, limits, &mut NoHooks).ending {
                Ending::Paused(Pause::Interrupted) => return None,
                ending if ending.is_final() => return Some(ending),
                _ if machine.signals.interrupts() => return None,
                _ => {}
            }
        }
    }
}
