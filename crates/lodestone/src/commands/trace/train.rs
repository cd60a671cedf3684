//! `lodestone trace train`: an emission model, from a program or from recordings.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_device::binary::Binary;
use lodestone_device::{ImageFolder, Kit};
use lodestone_report::{count, grouped};
use lodestone_signal::Model;
use lodestone_signal::train::{self, Trained};
use lodestone_trace::board;

use super::binary::{Image, Takes};
use super::destinations::check_destinations;
use super::marking::Marking;
use super::pairs;
use super::reading::Reading;
use super::target::{Bench, Source};
use super::training::Training;
use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(mut_args(adapt))]
pub struct Arguments {
    /// Write the model here
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Each INPUT is a recording with labels of your own
    #[arg(long, alias = "labeled", conflicts_with_all = SIMULATING)]
    labelled: bool,
    /// Each INPUT is a board's recording of the images that `trace firmware` wrote to DIR
    #[arg(long, value_name = "DIR", conflicts_with_all = SIMULATING, conflicts_with = "labelled")]
    firmware: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    image: Image,
    #[command(flatten)]
    takes: Takes,
    #[command(flatten)]
    training: Training,
    #[command(flatten)]
    bench: Bench,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    marking: Marking,
}

/// Fits options that other commands have too, or that know nothing of this one's, to training.
fn adapt(option: clap::Arg) -> clap::Arg {
    match option.get_id().as_str() {
        "recordings" => (option.conflicts_with_all(SIMULATING)).conflicts_with("labelled"),
        "inputs" => option.help("C sources or bitcode for riscv32, a firmware file (ELF, Intel HEX or raw), or recordings"),
        _ => option,
    }
}

/// The options that mean nothing when training on recordings.
const SIMULATING: [&str; 8] = [
    "arguments",
    "max_time",
    "preset",
    "cases",
    "train_inputs",
    "no_cover",
    "device",
    "snr",
];

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        output,
        training,
        source,
        marking,
        ..
    } = &arguments;
    Model::check_destination(output)?;
    check_destinations(
        [output]
            .into_iter()
            .chain(&training.cases)
            .map(PathBuf::as_path),
        &[],
    )?;
    let trained = if arguments.labelled {
        let recordings = marking.open_labelled(&arguments.reading, &source.inputs)?;
        let trained = train::from_labels(&recordings, &marking.options(training.window))?;
        let segments = recordings
            .iter()
            .map(|recording| recording.annotations.len() as u64)
            .sum();
        console::print(format_args!(
            "Trained on {} in {}, with {}.\n",
            count(segments, "segment"),
            count(recordings.len() as u64, "recording"),
            count(trained.model.labels.len() as u64, "label"),
        ));
        trained
    } else if let Some(folder) = arguments
        .firmware
        .as_deref()
        .filter(|own| ImageFolder::is_one(own))
    {
        let options = marking.options(training.window);
        (arguments.takes).train_with_image(folder, &source.inputs, &arguments.reading, &options)?
    } else if let Some(folder) = &arguments.firmware {
        let kit = Kit::open(folder)?;
        if !arguments.takes.recordings.is_empty() {
            return Err(Failure::input(
                "--recording goes with a firmware file or a training image, and not with probed firmware",
            ));
        }
        let pairs = pairs::open(&kit, &source.inputs, &arguments.reading, marking)?;
        let recorded = pairs.len();
        let trained = board::train(&kit, pairs, &marking.options(training.window))?;
        console::print(format_args!(
            "Trained on {} {} cycles, from {recorded} of the firmware's {}.\n",
            grouped(trained.frames as u64),
            trained.model.origin,
            count(kit.inputs().len() as u64, "input"),
        ));
        trained
    } else if !arguments.takes.recordings.is_empty() {
        let options = marking.options(training.window);
        (arguments.takes).train(
            &source.inputs,
            &arguments.image,
            &arguments.reading,
            &options,
        )?
    } else {
        refuse_other_inputs(&source.inputs)?;
        training.run(source, &arguments.bench)?.1.trained
    };
    save(&trained, output)
}

fn save(trained: &Trained, output: &Path) -> Result<ExitCode> {
    trained.warnings.iter().for_each(console::warn);
    trained.model.write(output)?;
    console::print(format_args!(
        "Wrote the model to {}. Its stateless window is {}.\n",
        output.display(),
        count(trained.model.window() as u64, "frame"),
    ));
    Ok(ExitCode::SUCCESS)
}

fn refuse_other_inputs(inputs: &[PathBuf]) -> Result<()> {
    if let Some(input) = inputs.iter().find(|input| Binary::is_firmware(input)) {
        return Err(Failure::input(format!(
            "{} is firmware; train on it with --recording and --executed, or make a training image with `trace firmware`",
            input.display()
        )));
    }
    let extensions = ["sigmf-meta", "sigmf-data", "wav", "npy", "csv"];
    match inputs.iter().find(|input| {
        extensions
            .iter()
            .any(|own| input.extension() == Some(own.as_ref()))
    }) {
        Some(input) => Err(Failure::input(format!(
            "{} is a recording; train on it with --labelled or --firmware",
            input.display()
        ))),
        None => Ok(()),
    }
}
