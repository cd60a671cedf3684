//! `lodestone trace report`: a page, and a trace for Perfetto, from what `--details` wrote.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_cases::{Readers, write_whole};
use lodestone_ir::source_path;
use lodestone_report::{
    Sources, Waveform, evaluation_page, grouped, perfetto, prediction_page, printable,
};
use lodestone_signal::details::{self, Details, Heading, StretchRecord};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf;

use super::destinations::check_destinations;
use super::reading::Reading;
use crate::console;
use crate::failure::{Failure, Result};

/// More would make a page that is slow to open.
const MOST_STRETCHES: usize = 500_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// From --details: one of `trace predict`, or any number of `trace evaluate`
    #[arg(required = true, value_name = "DETAILS")]
    details: Vec<PathBuf>,
    /// The page [default: the first DETAILS, ending in .html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the prediction as a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// The recording, if it has moved since the prediction
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// Show only these samples, such as 1000000..2000000
    #[arg(long, value_name = "FROM..TO", value_parser = range)]
    samples: Option<Range<u64>>,
    /// Look for the sources here
    #[arg(long, value_name = "DIR", default_value = ".")]
    source_root: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let page =
        (arguments.output.clone()).unwrap_or_else(|| arguments.details[0].with_extension("html"));
    let mut inputs = arguments.details.clone();
    let (mut evaluations, mut files) = (Vec::new(), Vec::new());
    for path in &arguments.details {
        match read(path)? {
            Details::Evaluation(evaluation) => evaluations.push(evaluation),
            Details::Prediction { heading, stretches } if arguments.details.len() == 1 => {
                let capture = arguments
                    .capture
                    .clone()
                    .unwrap_or_else(|| heading.capture.clone().into());
                files = prediction(&arguments, &page, &capture, &heading, &stretches)?;
                inputs.extend(sigmf::files(&capture).into_iter().chain([capture]));
                inputs.extend(heading.labels.iter().map(|label| label.file.clone().into()));
            }
            Details::Prediction { .. } => {
                return Err(Failure::input(format!(
                    "{} is a prediction, which needs a page of its own",
                    path.display()
                )));
            }
        }
    }
    if !evaluations.is_empty() {
        if arguments.perfetto.is_some()
            || arguments.capture.is_some()
            || arguments.samples.is_some()
        {
            return Err(Failure::input(
                "--perfetto, --capture and --samples are for a prediction, and this is an evaluation",
            ));
        }
        files.push((page, evaluation_page(&evaluations)));
    }
    inputs.dedup();
    let inputs: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
    check_destinations(files.iter().map(|(path, _)| path.as_path()), &inputs)?;
    for (path, contents) in files {
        // A device or a pipe is written to, and never replaced.
        match path.exists() && !path.is_file() {
            true => std::fs::write(&path, contents).map_err(|error| {
                Failure::input(format!("cannot write {}: {error}", path.display()))
            })?,
            false => {
                write_whole(&path, contents.as_bytes(), Readers::All).map_err(Failure::input)?
            }
        }
        console::print(format_args!(
            "Wrote {}.\n",
            printable(&path.to_string_lossy())
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<Details> {
    let refuse =
        |cause: String| Failure::input(format!("{} {}", path.display(), printable(&cause)));
    let text = lodestone_signal::text::read(path)?;
    let found: Details = serde_json::from_str(&text).map_err(|error| {
        refuse(format!(
            "is damaged, or was not written with --details: {error}"
        ))
    })?;
    let (format, is_sound) = match &found {
        Details::Evaluation(evaluation) => (evaluation.format, true),
        Details::Prediction { heading, stretches } => {
            let exists = |label: u32| (label as usize) < heading.labels.len();
            let is_sound = heading.sample_rate.is_none_or(|rate| rate > 0.0)
                && stretches.is_sorted_by(|a, b| a.end <= b.start)
                && (stretches.iter()).all(|it| it.start <= it.end && it.label.is_none_or(exists));
            (heading.format, is_sound)
        }
    };
    if format != details::FORMAT {
        return Err(refuse(format!(
            "has format {format}, and this version of Lodestone reads format {}",
            details::FORMAT
        )));
    } else if !is_sound {
        return Err(refuse(
            "is damaged: its stretches do not fit its labels or each other".into(),
        ));
    }
    Ok(found)
}

fn prediction(
    arguments: &Arguments,
    page: &Path,
    capture: &Path,
    heading: &Heading,
    stretches: &[StretchRecord],
) -> Result<Vec<(PathBuf, String)>> {
    let mut range = arguments.samples.clone().unwrap_or(0..heading.samples);
    range.end = range.end.min(heading.samples);
    if range.is_empty() {
        return Err(Failure::input(format!(
            "the recording has only {} samples",
            grouped(heading.samples)
        )));
    }
    let within = |stretch: &&StretchRecord| stretch.end > range.start && stretch.start < range.end;
    let mut stretches: Vec<_> = stretches.iter().filter(within).copied().collect();
    let trace = (arguments.perfetto.clone()).map(|path| (path, perfetto(heading, &stretches)));
    if let Some(first_left_out) = stretches.get(MOST_STRETCHES) {
        range.end = first_left_out.start.max(range.start + 1);
        stretches.truncate(MOST_STRETCHES);
        console::warn(format!(
            "the page ends at sample {}; --samples chooses another part",
            range.end
        ));
    }
    let recordings = match stretches.iter().any(|stretch| stretch.row.is_some()) {
        true => arguments.reading.open_rows(capture),
        false => arguments.reading.open_all(capture),
    };
    let waveform = match recordings.and_then(|all| waveform(&all, capture, heading, range.clone()))
    {
        Err(failure) if arguments.capture.is_none() => {
            let cause = printable(failure.message());
            console::warn(format!(
                "the page has no waveform; --capture names the recording: {cause}"
            ));
            None
        }
        waveform => Some(waveform?),
    };

    let root = std::path::absolute(&arguments.source_root).map_err(Failure::input)?;
    let named = heading.labels.iter().filter(|label| !label.file.is_empty());
    let sources = Sources::read(
        named.map(|label| source_path("", &label.file)),
        None,
        &root,
        true,
    );
    if let Some(missing) = sources.files.values().find(|source| source.lines.is_err()) {
        let name = printable(&missing.name);
        console::warn(format!(
            "{name} cannot be found; --source-root says where the sources are"
        ));
    }
    let html = prediction_page(heading, &stretches, range, waveform.as_ref(), &sources);
    Ok([(page.into(), html)].into_iter().chain(trace).collect())
}

/// Of the recordings, one after another.
fn waveform(
    recordings: &[Recording],
    capture: &Path,
    heading: &Heading,
    range: Range<u64>,
) -> Result<Waveform> {
    let samples = recordings.iter().map(Recording::samples).sum();
    if samples != heading.samples {
        return Err(Failure::input(format!(
            "{} has {} samples, and the prediction was made from {}",
            capture.display(),
            grouped(samples),
            grouped(heading.samples)
        )));
    }
    let mut waveform = Waveform::new(range, recordings[0].is_complex());
    for recording in recordings {
        recording.stream(|values| {
            waveform.extend(values);
            Ok(())
        })?;
    }
    Ok(waveform)
}

fn range(text: &str) -> std::result::Result<Range<u64>, String> {
    let bounds = text
        .split_once("..")
        .and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    (bounds.filter(|range: &Range<u64>| !range.is_empty()))
        .ok_or_else(|| "expected two rising numbers of samples, such as 1000..5000".into())
}
