//! The options of `trace train` for a user's own binary, and that training.

use std::path::{Path, PathBuf};

use indicatif::ProgressFinish;
use lodestone_device::ImageFolder;
use lodestone_device::binary::{Binary, Cpu};
use lodestone_report::{count, grouped};
use lodestone_signal::recording::Recording;
use lodestone_signal::score::Score;
use lodestone_signal::train::{Options, Progress, Trained};
use lodestone_trace::coverage::Coverage;
use lodestone_trace::executed::{self, Run};

use super::reading::Reading;
use crate::console;
use crate::failure::{Failure, Result};

/// How to read a firmware file.
#[derive(clap::Args)]
#[command(next_help_heading = "Your own binary")]
pub struct Image {
    /// The processor [default: what an ELF file says]
    #[arg(long, value_enum, ignore_case = true)]
    core: Option<CoreName>,
    /// Where a raw image lies in memory, in hexadecimal
    #[arg(long, visible_alias = "base", alias = "address", value_name = "ADDRESS", value_parser = address)]
    load_address: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Your own binary")]
pub struct Takes {
    /// INPUT is a firmware file, and this is a recording of it. May be repeated
    #[arg(long = "recording", value_name = "FILE", requires = "executed")]
    pub recordings: Vec<PathBuf>,
    /// The instructions that ran: addresses in hexadecimal with a line for each recording, or a QEMU log
    #[arg(long, value_name = "FILE", requires = "recordings")]
    pub executed: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum CoreName {
    #[value(alias = "cortex-m0+", alias = "cortex-m0plus")]
    CortexM0,
    CortexM3,
    CortexM4,
    #[value(alias = "rv32imc", alias = "rv32im")]
    Rv32,
}

impl From<CoreName> for Cpu {
    fn from(name: CoreName) -> Cpu {
        match name {
            CoreName::CortexM0 => Cpu::CortexM0,
            CoreName::CortexM3 => Cpu::CortexM3,
            CoreName::CortexM4 => Cpu::CortexM4,
            CoreName::Rv32 => Cpu::Rv32,
        }
    }
}

impl Image {
    pub fn read(&self, file: &Path) -> Result<Binary> {
        Ok(Binary::read(
            file,
            self.core.map(Cpu::from),
            self.load_address,
        )?)
    }
}

impl Takes {
    pub fn train(
        &self,
        inputs: &[PathBuf],
        image: &Image,
        reading: &Reading,
        options: &Options,
    ) -> Result<Trained> {
        let [firmware] = inputs else {
            return Err(Failure::input(
                "give one firmware file, and each recording with a --recording of its own",
            ));
        };
        let binary = image.read(firmware)?;
        let (recordings, runs) = self.open(reading)?;
        train(&binary, &recordings, &runs, options)
    }

    /// Trains on `captures` of the training image in `folder`, and on these takes of its firmware.
    pub fn train_with_image(
        &self,
        folder: &Path,
        captures: &[PathBuf],
        reading: &Reading,
        options: &Options,
    ) -> Result<Trained> {
        let image = ImageFolder::open(folder)?;
        let (mut recordings, mut runs) = self.open(reading)?;
        let run = executed::read(&image.executed)?.remove(0);
        for recording in reading.open_each(captures)? {
            recordings.push(recording);
            runs.push(run.clone());
        }
        train(&image.binary, &recordings, &runs, options)
    }

    fn open(&self, reading: &Reading) -> Result<(Vec<Recording>, Vec<Run>)> {
        let (mut recordings, mut runs) = (Vec::new(), Vec::new());
        for file in &self.recordings {
            recordings.extend(reading.open_all(file)?);
        }
        for file in &self.executed {
            runs.extend(executed::read(file)?);
        }
        Ok((recordings, runs))
    }
}

/// Trains, showing the progress and then what was trained on.
pub fn train(
    binary: &Binary,
    recordings: &[Recording],
    runs: &[Run],
    options: &Options,
) -> Result<Trained> {
    let line = console::progress_line().with_finish(ProgressFinish::AndClear);
    line.enable_steady_tick(std::time::Duration::from_millis(200));
    let trained = lodestone_trace::binary::train(binary, recordings, runs, options, &|progress| {
        line.set_message(match progress {
            Progress::Reading { done, all } => format!("{done} of {all} recordings read"),
            Progress::Starting { tried, of } => {
                format!("looking for a first alignment, start {tried} of at most {of}")
            }
            Progress::Aligning { cycles, all } => format!(
                "aligning {} of {} cycles",
                grouped(cycles as u64),
                grouped(all as u64)
            ),
            Progress::Checking => "decoding held-out samples".into(),
            Progress::ChoosingTheWindow => "choosing the stateless window".into(),
        });
    })?;
    line.finish_and_clear();
    let mut text = format!(
        "Trained on {} of {}.\n",
        count(trained.frames as u64, "cycle"),
        count(recordings.len() as u64, "recording")
    );
    text.extend(Coverage::of(&trained.model).map(|coverage| super::coverage::summary(&coverage)));
    if let Some(held_out) = trained.held_out {
        let figure = |score: Score, noun: &str| {
            format!(
                "{:.2}% of {}",
                100.0 * score.accuracy,
                count(score.length as u64, noun)
            )
        };
        let decisions = (held_out.decisions.length > 0)
            .then(|| format!(" and {}", figure(held_out.decisions, "decision")));
        text += &format!(
            "On held-out samples it found {}{}.\n",
            figure(held_out.blocks, "block"),
            decisions.unwrap_or_default()
        );
    }
    console::print(text);
    Ok(trained)
}

pub fn address(text: &str) -> std::result::Result<u32, String> {
    let digits = text.to_lowercase().replace('_', "");
    u32::from_str_radix(digits.trim_start_matches("0x"), 16)
        .map_err(|_| "expected an address such as 0x08000000".into())
}
