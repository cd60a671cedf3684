//! `lodestone trace`: the path that a program took, from a recording of the device's emissions.

mod binary;
mod capture;
mod coverage;
mod destinations;
mod emulating;
mod evaluate;
mod firmware;
mod inspect;
mod marking;
mod pairs;
mod predict;
mod reading;
mod report;
mod score;
mod target;
mod train;
mod training;
mod training_image;

use std::process::ExitCode;

pub use target::Source;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an emission model, from a program, a binary or labelled recordings
    Train(Box<train::Arguments>),
    /// Write a training image of your own firmware, or build firmware for a real board
    Firmware(Box<firmware::Arguments>),
    /// Run the unmodified program on the simulated device, and record its emissions
    Capture(Box<capture::Arguments>),
    /// Write the path that a recording shows
    Predict(predict::Arguments),
    /// List the functions and branches that a model's training has not seen
    Coverage(coverage::Arguments),
    /// Compare a predicted path with the true one
    Score(score::Arguments),
    /// Train, and then capture, predict and score each of many inputs
    Evaluate(Box<evaluate::Arguments>),
    /// Write a page, and a trace for Perfetto, from the --details of a prediction or an evaluation
    Report(report::Arguments),
    /// Say what a recording holds, or save it as SigMF
    Inspect(inspect::Arguments),
}

pub fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Train(arguments) => train::execute(*arguments),
        Command::Firmware(arguments) => firmware::execute(*arguments),
        Command::Capture(arguments) => capture::execute(*arguments),
        Command::Predict(arguments) => predict::execute(arguments),
        Command::Coverage(arguments) => coverage::execute(arguments),
        Command::Report(arguments) => report::execute(arguments),
        Command::Score(arguments) => score::execute(arguments),
        Command::Evaluate(arguments) => evaluate::execute(*arguments),
        Command::Inspect(arguments) => inspect::execute(arguments),
    }
}
