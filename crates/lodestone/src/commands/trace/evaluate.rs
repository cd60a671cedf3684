//! `lodestone trace evaluate`: train, and then capture, predict and score each of many inputs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::details::Evaluation;
use lodestone_signal::{Decoder, Model, Output};
use lodestone_trace::evaluation::Trial;
use lodestone_trace::inputs;

use super::destinations::check_destinations;
use super::predict::DecoderName;
use super::target::{Bench, Source};
use super::training::Training;
use crate::console;
use crate::failure::Result;

/// More warnings than this about inputs are only counted.
const MOST_WARNINGS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// The inputs to test: one command line a line, such as `'a b' 3 < in.txt`
    #[arg(long = "inputs", value_name = "FILE")]
    tests: PathBuf,
    /// Use this model, and do not train
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["arguments", "max_time", "preset", "cases", "train_inputs", "window"])]
    model: Option<PathBuf>,
    /// Use only this decoder
    #[arg(long, value_enum)]
    decoder: Option<DecoderName>,
    /// Chooses the noise, the drifts and the starts of the captures
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Write the result for each input, as JSON
    #[arg(long, value_name = "FILE")]
    details: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    training: Training,
    #[command(flatten)]
    bench: Bench,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        source,
        training,
        bench,
        ..
    } = &arguments;
    let inputs = inputs::parse_inputs(&source.name(), &arguments.tests)?;
    let read = (source.inputs.iter().chain([&arguments.tests]))
        .chain(&arguments.model)
        .chain(&training.train_inputs);
    let written = training.cases.iter().chain(&arguments.details);
    check_destinations(
        written.map(PathBuf::as_path),
        &read.map(PathBuf::as_path).collect::<Vec<&Path>>(),
    )?;
    arguments
        .details
        .as_deref()
        .map(Output::create)
        .transpose()?;
    let given = arguments.model.as_deref().map(Model::read).transpose()?;
    let (rig, model, totals, trained_on) = match given {
        Some(model) => {
            let (rig, _) = source.rig(bench.device()?, bench.channel())?;
            (rig, model, None, HashSet::new())
        }
        None => {
            let (rig, outcome) = training.run(source, bench)?;
            outcome.trained.warnings.iter().for_each(console::warn);
            (
                rig,
                outcome.trained.model,
                Some(outcome.totals),
                outcome.inputs,
            )
        }
    };

    let trial = Trial {
        rig: &rig,
        model: &model,
        decoders: &match arguments.decoder {
            Some(decoder) => vec![decoder.into()],
            None => vec![Decoder::Stateless, Decoder::Guided],
        },
        seed: arguments.seed,
        max_cycles: bench.max_cycles,
        trained_on: &trained_on,
    };
    let line = console::progress_line();
    let evaluation = trial.evaluate(&inputs, &|| {
        line.inc(1);
        line.set_message(format!(
            "{} of {} inputs evaluated",
            line.position(),
            inputs.len()
        ));
    });
    line.finish_and_clear();
    let evaluation = Evaluation {
        training: totals,
        ..evaluation?
    };
    for skipped in evaluation.skipped.iter().take(MOST_WARNINGS) {
        console::warn(format_args!(
            "{}:{} is left out: {}",
            arguments.tests.display(),
            skipped.line,
            skipped.reason
        ));
    }
    console::print(table(&evaluation));
    if let Some(file) = &arguments.details {
        evaluation.write(Output::create(file)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn table(evaluation: &Evaluation) -> String {
    let percent = |part: f64| format!("{:.2}%", 100.0 * part);
    let blocks = evaluation
        .inputs
        .iter()
        .map(|input| input.results[0].score.length as u64)
        .sum();
    let left_out = match evaluation.skipped.len() {
        0 => String::new(),
        skipped => format!(" {skipped} more left out."),
    };
    let mut text = format!(
        "Captured {} with {} in all: {}, at {} dB.{left_out}\n\n{:<10}{:>10}{:>13}{:>14}{:>11}\n",
        count(evaluation.inputs.len() as u64, "input"),
        count(blocks, "block"),
        evaluation.origin,
        evaluation.snr_db,
        "decoder",
        "accuracy",
        "worst input",
        "path profile",
        "decisions",
    );
    for means in &evaluation.decoders {
        let name = match means.decoder {
            Decoder::Stateless => "stateless",
            Decoder::Guided => "guided",
        };
        let decisions = means.decision_accuracy.map_or("none".into(), percent);
        let [mean, worst, profile] =
            [means.accuracy, means.worst_accuracy, means.profile_accuracy].map(percent);
        text += &format!("{name:<10}{mean:>10}{worst:>13}{profile:>14}{decisions:>11}\n");
    }
    let decisions = evaluation.decision_floor.map_or("none".into(), percent);
    text += &format!(
        "{:<10}{:>10}{decisions:>38}\n",
        "no signal",
        percent(evaluation.floor)
    );
    for means in evaluation
        .decoders
        .iter()
        .filter(|means| means.inputs_with_unknown > 0)
    {
        text += &format!(
            "\nUnknown code was marked in {}.\n",
            count(means.inputs_with_unknown as u64, "input")
        );
    }
    text
}
