//! Runs a test again on its concrete inputs, and tells which of the user's code it passes.
//!
//! Line coverage and the paths of bugs come from here, afterwards, so they cost a run nothing.

use std::ops::ControlFlow;
use std::sync::mpsc::sync_channel;

use lodestone_cases::Input;
use lodestone_ir::{Departure, Owner, Program, Stretch, TypeId};
use lodestone_solver::Solver;

use crate::code::Op;
use crate::findings::{Ledger, Reporter};
use crate::image::Image;
use crate::interpret::Machine;
use crate::state::{Frame, State};
use crate::{Error, Merge, Options, Policy, Tests};

pub struct Retracer<'p> {
    image: Image<'p>,
    options: Options,
}

/// How a test went.
pub struct Retraced {
    /// Whether it ended in a bug.
    pub failed: bool,
    /// Whether it was still running when its fuel ran out.
    pub is_cut_short: bool,
    /// Of the inputs that it asked for.
    pub types: Vec<Option<TypeId>>,
}

impl<'p> Retracer<'p> {
    /// `options` describe the program's world, as they did for the run that wrote the tests.
    pub fn new(program: &'p Program, options: Options) -> Result<Self, Error> {
        Ok(Retracer {
            image: Image::new(program, options.checks)?,
            options: Options {
                policy: Policy {
                    tests: Tests::None,
                    merge: Merge::None,
                    ..options.policy
                },
                ..options
            },
        })
    }

    /// Runs at most about `fuel` instructions.
    pub fn run(
        &self,
        inputs: &[Input],
        fuel: u64,
        visit: &mut dyn FnMut(&Stretch),
    ) -> Result<Retraced, Error> {
        self.run_until(inputs, inputs.len() + 1, fuel, visit)
    }

    /// The type of each input, or of its elements. It runs only until it has met them all.
    pub fn input_types(&self, inputs: &[Input], fuel: u64) -> Result<Vec<Option<TypeId>>, Error> {
        Ok((self.run_until(inputs, inputs.len(), fuel, &mut |_| {}))?.types)
    }

    fn run_until(
        &self,
        inputs: &[Input],
        input_count: usize,
        fuel: u64,
        visit: &mut dyn FnMut(&Stretch),
    ) -> Result<Retraced, Error> {
        let (ledger, (events, _)) = (Ledger::default(), sync_channel(0));
        let reporter = Reporter::new(&ledger, events);
        let mut machine = Machine::new(&self.image, &self.options, Solver::default(), reporter);
        machine.given = Some(inputs.to_vec());
        let mut state = machine.initial_state()?;
        let mut first = 0;
        let is_cut_short = loop {
            if machine.counts.instructions >= fuel {
                break true;
            }
            match machine.run_stretch(&mut state, first, visit) {
                ControlFlow::Continue(next) if state.history().inputs.len() < input_count => {
                    first = next;
                }
                _ => break false,
            }
        };
        let inputs = state.history().inputs.iter();
        Ok(Retraced {
            failed: machine.counts.failed > 0,
            is_cut_short,
            types: inputs.map(|input| input.ty).collect(),
        })
    }
}

impl<'p> Machine<'p> {
    /// Runs from instruction `first` of the current block to the next call, return or block. Gives
    /// the instruction at which the next stretch begins.
    fn run_stretch(
        &mut self,
        state: &mut State<'p>,
        first: u32,
        visit: &mut dyn FnMut(&Stretch),
    ) -> ControlFlow<(), u32> {
        let (Frame { code, pc, .. }, depth) = (*state.frame(), state.frames.len());
        let block = code.positions[pc as usize].block;
        let terminator = self.image.body_of(code).blocks[block].instructions.len() as u32;
        let (last, departure) = loop {
            if let Some(op) = self.run_to_jump(state) {
                let last = code.positions[state.frame().pc as usize].index;
                let outcome = self.step(state);
                // Only uninitialised memory can fork a concrete run, and either side will do.
                self.spawned.clear();
                match (outcome, op) {
                    (Err(_), _) => break (last, Departure::End),
                    (_, Op::Call(_)) => break (last, Departure::Call),
                    (_, Op::Return { .. }) => break (last, Departure::Return),
                    (Ok(false), _) => continue,
                    (Ok(true), _) => {}
                }
            }
            // A jump may lead to the moves on an edge, which belong to the block that it leaves.
            let pc = state.frame().pc;
            let target = code.positions[pc as usize].block;
            if code.block_starts[target] == pc {
                break (terminator, Departure::Jump(target));
            }
        };
        if code.owner == Owner::User {
            visit(&Stretch {
                function: code.function,
                block,
                first,
                last,
                depth: depth as u32,
                departure,
            });
        }
        let Frame { code, pc, .. } = *state.frame();
        ControlFlow::Continue(match departure {
            Departure::End => return ControlFlow::Break(()),
            Departure::Jump(_) => 0,
            _ if state.frames.len() > depth => 0,
            _ => code.positions[pc as usize - 1].index + 1,
        })
    }
}
