//! Runs the program on given inputs, to see how it really ends.

use lodestone_cases::{Input, Test};
use lodestone_exec::coverage::Trail;
use lodestone_exec::{Ending, Event, Fault, Machine, NoHooks, State};

use crate::Error;
use crate::fuel::Fuel;
use crate::pool::Session;

const MOST_MISSING_INPUTS: usize = 10_000;

/// A run that has used up its fuel is looked at for a hang, one block ahead for so many instructions.
const INSTRUCTIONS_PER_BLOCK_AHEAD: u64 = 500;

/// A test whose path was not followed to its end, and the edges that it is known to take.
pub struct Draft {
    pub test: Test,
    pub trail: Trail,
}

impl Draft {
    /// Of inputs that have not been run.
    pub fn new(inputs: Vec<Input>) -> Draft {
        Draft {
            test: Test::unfinished(inputs),
            trail: Trail::default(),
        }
    }
}

pub struct ConcreteRun<'p> {
    pub state: Box<State<'p>>,
    /// What is written if the run tells nothing better.
    pub draft: Draft,
    /// The bugs that it has gone on after, until they are reported.
    pub recovered: Vec<(Box<State<'p>>, Box<Fault>)>,
}

impl<'p> ConcreteRun<'p> {
    pub fn new(machine: &Machine<'p>, draft: Draft) -> Result<Self, Error> {
        let state = machine.concrete_state(draft.test.inputs[..].into())?;
        Ok(ConcreteRun {
            state: Box::new(state),
            draft,
            recovered: Vec::new(),
        })
    }

    /// With a machine of its own. The search must have started the program before, so that this cannot fail.
    pub fn with_machine(session: &'p Session<'p>, draft: Draft) -> (Machine<'p>, Self) {
        let machine = session.concrete_machine();
        let run = ConcreteRun::new(&machine, draft).expect("the program has started before");
        (machine, run)
    }

    /// Whether it keeps asking for inputs that it was not given, and so is unlikely ever to end.
    pub fn has_outrun_its_inputs(&self) -> bool {
        self.state.history().inputs.len() > self.draft.test.inputs.len() + MOST_MISSING_INPUTS
    }

    /// Gives the final ending, unless the fuel runs out first or the machine is interrupted.
    pub fn advance(&mut self, machine: &mut Machine<'p>, instructions: u64) -> Option<Ending> {
        let ending = self.run(machine, instructions).or_else(|| {
            let found =
                machine.look_for_hang(&self.state, instructions / INSTRUCTIONS_PER_BLOCK_AHEAD);
            self.keep_bugs(found.events);
            let (state, ending) = found.hang?;
            self.state = state;
            Some(ending)
        });
        match ending {
            // The symbolic path had another answer, and may have no such fault.
            Some(Ending::Fault(_)) if self.state.history().has_asked_if_symbolic => {
                Some(Ending::Dropped)
            }
            ending => ending,
        }
    }

    fn run(&mut self, machine: &mut Machine<'p>, instructions: u64) -> Option<Ending> {
        let fuel = Fuel::new(machine, instructions);
        while !machine.signals.interrupts() && !self.has_outrun_its_inputs() {
            // Only uninitialised memory can fork such a run, and either side will do. What the program
            // prints is shown when its path is explored.
            let turn = machine.run(&mut *self.state, fuel.limits(machine)?, &mut NoHooks);
            self.keep_bugs(turn.events);
            if turn.ending.is_final() {
                return Some(turn.ending);
            }
        }
        None
    }

    fn keep_bugs(&mut self, events: Vec<Event<'p>>) {
        for event in events {
            // A hang is the run's ending.
            if let Event::Recovered(state, fault) = event
                && !state.history().has_asked_if_symbolic
                && !matches!(*fault, Fault::Hang(_))
            {
                self.recovered.push((state, fault));
            }
        }
    }
}
