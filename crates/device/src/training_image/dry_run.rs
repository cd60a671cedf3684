//! Runs calls on the emulator, to learn which of them end and what they execute.

use std::ops::ControlFlow;

use super::call::Call;
use super::driver::Driver;
use super::table::{Prelude, Table};
use crate::emulator::{Detail, Emulator, Halt};
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};

/// A call is given up after so many blocks or instructions, where no timer has ended it before.
const MOST_BLOCKS: usize = 8_000;
const MOST_INSTRUCTIONS: usize = 200_000;
/// The driver never takes more between two calls.
const MOST_DRIVER_STEPS: usize = 16 << 20;

pub struct DryRun<'a> {
    pub firmware: &'a Linked,
    pub emulator: &'a Emulator,
    pub driver: &'a Driver,
}

#[derive(Default, PartialEq, Eq)]
pub struct Outcome {
    /// The blocks or instructions of the firmware that ran.
    pub ran: Vec<u32>,
    /// Each stub that was called, and how many of `ran` came before.
    pub stub_calls: Vec<(u32, usize)>,
    /// Not if the call faulted, touched a peripheral or took too long.
    pub has_ended: bool,
}

impl DryRun<'_> {
    /// Gives an outcome for each call.
    pub fn run(&self, calls: &[Call], detail: Detail) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        // A call can take the driver or the emulator down with it. The others then get a new one.
        while outcomes.len() < calls.len() {
            let done = self.run_some(&calls[outcomes.len()..], detail)?;
            outcomes.extend(done);
        }
        Ok(outcomes)
    }

    pub fn image(&self, prelude: &Prelude, calls: &[Call]) -> Segment {
        let mut table = Table::new(self.firmware, self.driver, prelude);
        calls.iter().for_each(|call| table.add(call));
        self.driver.image(self.firmware, &table.finish())
    }

    /// All that an image executes from the driver's empty function on, if each of its calls ends.
    pub fn executed(&self, image: &Segment) -> Result<Vec<u32>> {
        let (driver, mut executed) = (self.driver, Vec::new());
        let halt = self
            .emulator
            .run(&[image], Detail::Instructions, &mut |state| {
                if state.address == driver.nothing || !executed.is_empty() {
                    executed.push(state.address);
                }
                match [driver.finished, driver.caught].contains(&state.address) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            })?;
        match (halt, executed.pop()) {
            (Halt::Asked, Some(last)) if last == driver.finished => Ok(executed),
            _ => Err(Error::Internal(
                "the training image does not run as it did in its dry run".into(),
            )),
        }
    }

    /// Gives the outcome of at least one.
    fn run_some(&self, calls: &[Call], detail: Detail) -> Result<Vec<Outcome>> {
        let (driver, image) = (self.driver, self.image(&Prelude::default(), calls));
        let most = if detail == Detail::Blocks {
            MOST_BLOCKS
        } else {
            MOST_INSTRUCTIONS
        };
        let (mut outcomes, mut current, mut steps) = (Vec::new(), None::<Outcome>, 0);
        let halt = self.emulator.run(&[&image], detail, &mut |state| {
            let address = state.address;
            steps += 1;
            match &mut current {
                None if address == driver.enter => (current, steps) = (Some(Outcome::default()), 0),
                None if steps > MOST_DRIVER_STEPS => return ControlFlow::Break(()),
                None => {}
                Some(outcome) if address == driver.returned || address == driver.caught => {
                    outcome.has_ended = address == driver.returned;
                    outcomes.extend(current.take());
                }
                Some(_) if steps > most || address == driver.next => return ControlFlow::Break(()),
                Some(outcome) if driver.code.range().contains(&address) => {
                    let call = driver
                        .stub_at(address)
                        .map(|stub| (stub, outcome.ran.len()));
                    outcome.stub_calls.extend(call);
                }
                Some(outcome) => outcome.ran.push(address),
            }
            match outcomes.len() == calls.len() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        outcomes.extend(current);
        match halt {
            _ if !outcomes.is_empty() => Ok(outcomes),
            Halt::Ended(said) => Err(Error::Tool(format!("QEMU cannot run the training image: {said}"))),
            _ => Err(Error::Input(
                "the training image's driver does not start. The firmware may not begin with its vector table, or its stack may be elsewhere; see --stack-top".into(),
            )),
        }
    }
}
