//! `lodestone trace predict`: the path in each recording of a file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_signal::frames::Pace;
use lodestone_signal::recording::Recording;
use lodestone_signal::{Decoder, Model, sigmf};
use lodestone_trace::prediction::{self, Destinations};

use super::destinations::check_destinations;
use super::reading::Reading;
use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// From `trace train`
    model: PathBuf,
    /// SigMF, WAV, .npy, CSV, or I/Q without a header
    capture: PathBuf,
    /// Write the path here, one label a line
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "guided")]
    decoder: DecoderName,
    /// Also write the path as source lines with times
    #[arg(long, value_name = "FILE")]
    lines: Option<PathBuf>,
    /// Also write how often each acyclic path was taken
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Also write every stretch, with its samples, source and confidence, as JSON
    #[arg(long, value_name = "FILE")]
    details: Option<PathBuf>,
    /// Also write the addresses of the instructions, as `train --executed` takes them
    #[arg(long, value_name = "FILE")]
    addresses: Option<PathBuf>,
    /// The model keeps this, so it only needs to agree
    #[arg(long, value_name = "N", hide = true)]
    samples_per_cycle: Option<f64>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DecoderName {
    /// Each window is matched on its own, as in the ZOP-2 paper
    Stateless,
    /// The most likely path through the control-flow graph
    Guided,
}

impl From<DecoderName> for Decoder {
    fn from(name: DecoderName) -> Self {
        match name {
            DecoderName::Stateless => Decoder::Stateless,
            DecoderName::Guided => Decoder::Guided,
        }
    }
}

impl Arguments {
    /// Refuses what the model or the decoder cannot give.
    fn check(&self, model: &Model) -> Result<()> {
        if self.addresses.is_some() && model.listing.is_none() {
            return Err(super::coverage::without_code(model, &self.model));
        }
        if self.addresses.is_some() && matches!(self.decoder, DecoderName::Stateless) {
            return Err(Failure::input("--addresses needs the guided decoder"));
        }
        let agrees = |given| matches!(model.front_end.pace, Pace::InStep(own) if own.samples_a_cycle == given);
        match self.samples_per_cycle.filter(|&given| !agrees(given)) {
            Some(given) => Err(Failure::input(format!(
                "{} was not trained at {given} samples a cycle",
                self.model.display()
            ))),
            None => Ok(()),
        }
    }
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let model = Model::read(&arguments.model)?;
    arguments.check(&model)?;
    let recordings = arguments.reading.open_all(&arguments.capture)?;
    let recording = &recordings[0];
    let to = Destinations {
        path: arguments.output,
        lines: arguments.lines,
        profile: arguments.profile,
        details: arguments.details,
        addresses: arguments.addresses,
    };
    let [meta, _] = sigmf::files(&arguments.capture);
    let truth = recording
        .program
        .as_ref()
        .map(|_| ["path", "executed"].map(|kind| meta.with_extension(kind)));
    let sources = model.labels.iter().map(|label| Path::new(&label.file));
    let mut kept: Vec<&Path> = [&arguments.model, &recording.path, &meta]
        .into_iter()
        .chain(truth.iter().flatten())
        .map(PathBuf::as_path)
        .chain(sources)
        .collect();
    kept.dedup();
    check_destinations(to.all(), &kept)?;

    let all: u64 = recordings.iter().map(Recording::samples).sum();
    let line = console::progress_line();
    let mut progress =
        |done: u64| line.set_message(format!("{}% of the samples decoded", 100 * done / all));
    let prediction = prediction::predict(
        &model,
        &recordings,
        arguments.decoder.into(),
        &to,
        &mut progress,
    );
    line.finish_and_clear();
    let prediction = prediction?;
    prediction.warnings.iter().for_each(console::warn);
    let noun = if model.program.is_some() {
        "block"
    } else {
        "label"
    };
    let paths = match recordings.len() {
        1 => "a path".into(),
        several => count(several as u64, "path"),
    };
    let mut text = format!(
        "Wrote {paths} of {} to {}.\n",
        count(prediction.length, noun),
        to.path.display()
    );
    if prediction.unknown_stretches > 0 {
        let share =
            100.0 * prediction.unknown_samples as f64 / prediction.busy_samples.max(1) as f64;
        let places = count(prediction.unknown_stretches, "place");
        text += &format!("Unknown code ran in {places}, for {share:.1}% of the time.\n");
    }
    // The path itself may be going to standard output.
    match to.all().any(|path| path.starts_with("/dev")) {
        true => console::inform(text),
        false => console::print(text),
    }
    Ok(ExitCode::SUCCESS)
}
