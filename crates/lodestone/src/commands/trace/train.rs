//! `lodestone trace train`: an emission model, from a program or from labelled recordings.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::{Model, train};

use super::reading::{Marking, Reading};
use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the model here
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Each INPUT is a recording with labels of your own
    #[arg(long, alias = "labeled", required = true)]
    labelled: bool,
    inputs: Vec<PathBuf>,
    /// The stateless decoder's window, in frames [default: the best on held-out training data]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    marking: Marking,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    Model::check_destination(&arguments.output)?;
    let recordings = (arguments.marking).open_labelled(&arguments.reading, &arguments.inputs)?;
    let trained = train::from_labels(&recordings, &arguments.marking.options(arguments.window))?;
    trained.warnings.iter().for_each(console::warn);
    trained.model.write(&arguments.output)?;
    console::print(format_args!(
        "{} window {}\n",
        count(trained.frames as u64, "frame"),
        trained.model.window()
    ));
    Ok(ExitCode::SUCCESS)
}
