//! `lodestone trace score`: the accuracy of a predicted path, beside that of chance.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::score::{Score, chance_floor};
use lodestone_signal::{Error, path};

use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The true path: one label a line
    #[arg(value_name = "TRUE")]
    truth: PathBuf,
    /// The predicted path
    predicted: PathBuf,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let truth = path::read(&arguments.truth)?;
    let predicted = path::read(&arguments.predicted)?;
    if truth.is_empty() {
        return Err(Error::invalid(&arguments.truth, "is empty: it holds no labels").into());
    }
    let score = Score::of(&truth, &predicted);
    console::print(format_args!(
        "Accuracy {:.2}%: {} in {}. Chance scores {:.2}%.\n",
        100.0 * score.accuracy,
        count(score.edits as u64, "edit"),
        count(score.length as u64, "label"),
        100.0 * chance_floor(&truth),
    ));
    Ok(ExitCode::SUCCESS)
}
