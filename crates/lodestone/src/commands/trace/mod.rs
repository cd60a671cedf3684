//! `lodestone trace`: the path that a program took, from a recording of the device's emissions.

mod score;

use std::process::ExitCode;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compare a predicted path with the true one
    Score(score::Arguments),
}

pub fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Score(arguments) => score::execute(arguments),
    }
}
