//! `lodestone trace score`: the accuracy of a predicted path, beside what can be had without the signal.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::Model;
use lodestone_trace::scoring::{self, Figure};

use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The true path: one label a line, or with --model the executed addresses
    #[arg(value_name = "TRUE")]
    truth: PathBuf,
    /// The predicted path
    predicted: PathBuf,
    /// Read addresses as this model's blocks, and compare acyclic path profiles too
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let model = arguments.model.as_deref().map(Model::read).transpose()?;
    let scores = scoring::score(&arguments.truth, &arguments.predicted, model.as_ref())?;
    let line = |name: &str, Figure { score, floor }: &Figure, noun: &str| {
        format!(
            "{name} {:.2}%: {} in {}. Ignoring the signal scores {:.2}%.\n",
            100.0 * score.accuracy,
            count(score.edits as u64, "edit"),
            count(score.length as u64, noun),
            100.0 * floor,
        )
    };
    let mut text = line("Accuracy", &scores.blocks, "label");
    text += &match scores.decisions.score.length {
        0 => "The true path has no decisions.\n".into(),
        _ => line("Decisions", &scores.decisions, "decision"),
    };
    text.extend(scores.profile.map(|own| {
        format!(
            "Accuracy of the acyclic path profile {:.2}%.\n",
            100.0 * own
        )
    }));
    console::print(text);
    Ok(ExitCode::SUCCESS)
}
