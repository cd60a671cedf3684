//! `lodestone trace inspect`: what a recording holds, as Lodestone reads it. It can save that as SigMF.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressFinish;
use lodestone_report::count;
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::{self, Description, Writer};

use super::reading::Reading;
use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// SigMF, WAV, .npy, .npz, .mat, .trc, .trs, CSV, or I/Q without a header
    capture: PathBuf,
    /// Save the channel as NAME.sigmf-meta and NAME.sigmf-data
    #[arg(short, long, value_name = "NAME")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let line = console::progress_line().with_finish(ProgressFinish::AndClear);
    line.set_message(format!("reading {}", arguments.capture.display()));
    line.enable_steady_tick(Duration::from_millis(200));
    let all = match arguments.output {
        Some(_) => vec![arguments.reading.open(&arguments.capture)?],
        None => arguments.reading.open_all(&arguments.capture)?,
    };
    let recording = &all[0];
    line.suspend(|| recording.warnings.iter().for_each(console::warn));
    let (mut least, mut most, mut sum, mut values) = (f32::INFINITY, f32::NEG_INFINITY, 0.0, 0.0);
    let mut add = |piece: &[f32]| {
        for &value in piece {
            (least, most) = (least.min(value), most.max(value));
            (sum, values) = (sum + f64::from(value), values + 1.0);
        }
        Ok(())
    };
    all.iter().try_for_each(|own| own.stream(&mut add))?;
    let samples: u64 = all.iter().map(Recording::samples).sum();
    let rate = match recording.sample_rate {
        Some(rate) => format!("{rate} Hz, so {} s", (samples as f64 / rate) as f32),
        None => {
            "not given; training and predicting need --sample-rate or --samples-per-cycle".into()
        }
    };
    let kind = if recording.is_complex() {
        "I/Q sample"
    } else {
        "real sample"
    };
    let size = match all.len() as u64 {
        1 => {
            let channels = count(recording.channels() as u64, "channel");
            format!("{channels} of {}", count(samples, kind))
        }
        several => {
            let recordings = count(several, "recording");
            match all.iter().all(|own| own.samples() == recording.samples()) {
                true => format!("{recordings} of {}", count(recording.samples(), kind)),
                false => format!("{recordings}, with {} in all", count(samples, kind)),
            }
        }
    };
    let mut lines = vec![
        ("format", recording.format.to_string()),
        ("size", size),
        ("sample rate", rate),
        (
            "values",
            format!(
                "{least} to {most}, with a mean of {}",
                (sum / values) as f32
            ),
        ),
    ];
    lines.extend(
        recording
            .clock_rate
            .map(|clock| ("clock", format!("{clock} Hz"))),
    );
    lines.extend(
        recording
            .program
            .as_ref()
            .map(|program| ("program", program.name.clone())),
    );
    let segments = all.iter().map(|own| own.annotations.len() as u64).sum();
    if segments > 0 {
        lines.push(("labelled", count(segments, "segment")));
    }
    if let Some(name) = &arguments.output {
        lines.push(("saved as", save(recording, name)?.display().to_string()));
    }
    line.finish_and_clear();
    for (name, value) in lines {
        console::print(format_args!("{name:>11}: {value}\n"));
    }
    Ok(ExitCode::SUCCESS)
}

fn save(recording: &Recording, name: &Path) -> Result<PathBuf> {
    let files = sigmf::files(name);
    if let Some(file) = files.iter().find(|file| file.exists()) {
        return Err(Failure::input(format!(
            "{} exists, and is not overwritten",
            file.display()
        )));
    }
    let description = Description {
        sample_rate: recording.sample_rate.unwrap_or(0.0),
        clock_rate: recording.clock_rate,
        program: recording.program.clone(),
        description: String::new(),
    };
    let mut writer = Writer::create(name, recording.is_complex())?;
    recording.stream(|values| writer.append(values))?;
    writer.finish(&description, &recording.annotations)?;
    let [meta, _] = files;
    Ok(meta)
}
