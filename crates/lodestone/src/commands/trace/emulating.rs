//! `lodestone trace capture FIRMWARE.elf`: the user's own firmware on QEMU, through the simulated channel.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::ProgressFinish;
use lodestone_device::{Bounds, Channel, Emulator, Linked};
use lodestone_report::count;
use lodestone_trace::emulation;

use super::binary::{CoreName, address};
use crate::console;
use crate::failure::{Failure, Result};

const USUAL_CYCLES: u32 = 1_000_000;

/// What an ELF file may not say.
#[derive(clap::Args)]
pub struct Layout {
    /// The processor [default: what the ELF file says]
    #[arg(long, value_enum, ignore_case = true)]
    core: Option<CoreName>,
    /// The stack pointer's first value [default: from the vector table, or a symbol such as _estack]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    stack_top: Option<u32>,
}

impl Layout {
    pub fn is_given(&self) -> bool {
        self.core.is_some() || self.stack_top.is_some()
    }

    pub fn read(&self, firmware: &Path) -> Result<Linked> {
        Ok(Linked::read(
            firmware,
            self.core.map(Into::into),
            self.stack_top,
        )?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running an ELF file")]
pub struct Emulating {
    /// Put the file's bytes into a variable that the start-up code leaves alone; may be repeated
    #[arg(long, value_name = "VARIABLE=FILE", value_parser = assignment)]
    load: Vec<(String, PathBuf)>,
    /// Begin the recording at the first call of this function [default: at reset]
    #[arg(long, value_name = "FUNCTION")]
    from: Option<String>,
    /// End it when this function is called
    #[arg(long, value_name = "FUNCTION")]
    until: Option<String>,
    /// End it after so many cycles [default: 1000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=20_000_000))]
    cycles: Option<u32>,
    #[command(flatten)]
    layout: Layout,
}

impl Emulating {
    pub fn is_given(&self) -> bool {
        let is_bounded = self.from.is_some() || self.until.is_some() || self.cycles.is_some();
        is_bounded || !self.load.is_empty() || self.layout.is_given()
    }

    pub fn capture(
        &self,
        firmware: &Path,
        channel: &Channel,
        seed: u64,
        name: &Path,
    ) -> Result<ExitCode> {
        let firmware = self.layout.read(firmware)?;
        let entry = |name: &Option<String>| {
            (name
                .as_deref()
                .map(|name| Ok::<_, Failure>(firmware.symbol(name, true)?.start)))
            .transpose()
        };
        let bounds = Bounds {
            from: entry(&self.from)?,
            until: entry(&self.until)?,
            max_cycles: self.cycles.unwrap_or(USUAL_CYCLES),
        };
        let load = |(name, file): &(String, PathBuf)| {
            let variable = firmware.symbol(name, false)?;
            let bytes = lodestone_files::read_within(file, 16 * lodestone_files::MIB)
                .map_err(lodestone_signal::Error::read(file))?;
            match bytes.len() <= variable.len() && firmware.ram.contains(&variable.start) {
                true => Ok((variable.start, bytes)),
                false => Err(Failure::input(format!(
                    "{} needs a variable in RAM of {}, which `{name}` is not",
                    file.display(),
                    count(bytes.len() as u64, "byte")
                ))),
            }
        };
        let mut loaded = self.load.iter().map(load).collect::<Result<Vec<_>>>()?;
        loaded.retain(|(_, bytes)| !bytes.is_empty());
        let line = console::progress_line().with_finish(ProgressFinish::AndClear);
        let run = Emulator::find(&firmware)?.record(&firmware, loaded, &bounds, &|cycles| {
            line.set_message(format!("{} emulated", count(cycles as u64, "cycle")));
        })?;
        line.finish_and_clear();
        if let Some(until) = self
            .until
            .as_ref()
            .filter(|_| run.activity.len() >= bounds.max_cycles as usize)
        {
            console::warn(format_args!(
                "`{until}` was not called in time; for a longer recording, raise --cycles"
            ));
        }
        let captured = emulation::capture(&firmware, &run, channel, seed, name)?;
        console::print(format_args!(
            "The firmware ran for {} and {}, with {}.\nWrote {} to {}, and the true path to {} and {}.\n",
            count(run.activity.len() as u64, "cycle"),
            count(captured.blocks as u64, "block"),
            count(run.interrupts, "interrupt"),
            count(captured.samples as u64, "simulated sample"),
            captured.meta.display(),
            captured.path.display(),
            captured.path.with_extension("executed").display(),
        ));
        Ok(ExitCode::SUCCESS)
    }
}

fn assignment(text: &str) -> std::result::Result<(String, PathBuf), String> {
    let (name, file) = text.split_once('=').ok_or("expected VARIABLE=FILE")?;
    Ok((name.into(), file.into()))
}
