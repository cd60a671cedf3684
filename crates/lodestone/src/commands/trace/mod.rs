//! `lodestone trace`: the path that a program took, from a recording of the device's emissions.

mod capture;
mod inputs;
mod score;
mod target;

use std::process::ExitCode;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the unmodified program on the simulated device, and record its emissions
    Capture(capture::Arguments),
    /// Compare a predicted path with the true one
    Score(score::Arguments),
}

pub fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Capture(arguments) => capture::execute(arguments),
        Command::Score(arguments) => score::execute(arguments),
    }
}
