//! `lodestone trace score`: the accuracy of a predicted path, beside that of chance.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::profile::Profile;
use lodestone_signal::score::{Score, chance_floor};
use lodestone_signal::{Error, Model, path};

use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The true path: one label a line
    #[arg(value_name = "TRUE")]
    truth: PathBuf,
    /// The predicted path
    predicted: PathBuf,
    /// Compare their acyclic path profiles too, by this model's markers
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let truth = path::read(&arguments.truth)?;
    let predicted = path::read(&arguments.predicted)?;
    if truth.is_empty() {
        return Err(Error::invalid(&arguments.truth, "is empty: it holds no labels").into());
    }
    let model = arguments.model.as_deref().map(Model::read).transpose()?;
    let score = Score::of(&truth, &predicted);
    console::print(format_args!(
        "Accuracy {:.2}%: {} in {}. Chance scores {:.2}%.\n",
        100.0 * score.accuracy,
        count(score.edits as u64, "edit"),
        count(score.length as u64, "label"),
        100.0 * chance_floor(&truth),
    ));
    if let Some(Model { labels, .. }) = &model {
        let numbers: HashMap<&String, u32> =
            labels.iter().map(|label| &label.name).zip(0..).collect();
        if let Some(stranger) = truth.iter().find(|name| !numbers.contains_key(name)) {
            let problem = format!("has the label {stranger}, so the model is for another program");
            return Err(Error::invalid(&arguments.truth, problem).into());
        }
        let profile = |path: &[String]| {
            Profile::of(
                labels,
                path.iter().filter_map(|name| numbers.get(name).copied()),
            )
        };
        let accuracy = profile(&truth).accuracy(&profile(&predicted));
        console::print(format_args!(
            "Accuracy of the acyclic path profile {:.2}%.\n",
            100.0 * accuracy
        ));
    }
    Ok(ExitCode::SUCCESS)
}
