//! `lodestone trace firmware FIRMWARE.elf SOURCE...`: a training image of the user's own firmware.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::ProgressFinish;
use lodestone_device::{
    Channel, DraftFolder, ImageBuilder, ImageFolder, ImageOptions, Linked, TrainingImage,
};
use lodestone_report::count;
use lodestone_search::Preset;
use lodestone_trace::emulation;

use super::binary::address;
use super::emulating::Layout;
use super::target::Source;
use crate::case_search::{self, Search};
use crate::failure::{Failure, Result};
use crate::{console, values};

const USUAL_SIZE: u32 = 32 << 10;
const MOST_NAMES: usize = 12;

#[derive(clap::Args)]
#[command(next_help_heading = "The training image of an ELF file")]
pub struct ImageArguments {
    /// Functions that the board runs first, with interrupts off, as to set its clock
    #[arg(long, value_name = "FUNCTION,...", value_delimiter = ',')]
    setup: Vec<String>,
    /// Functions that the board runs right before the cases, as to raise a trigger pin
    #[arg(long, value_name = "FUNCTION,...", value_delimiter = ',')]
    trigger: Vec<String>,
    /// Send the calls of these functions to a stub, so that their callers run without peripherals
    #[arg(long, value_name = "FUNCTION,...", value_delimiter = ',')]
    stub: Vec<String>,
    /// Where the free flash begins [default: right behind the firmware]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    driver_at: Option<u32>,
    /// The most flash that the driver and its cases may take [default: 32KiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_size: Option<u64>,
    #[command(flatten)]
    layout: Layout,
}

impl ImageArguments {
    pub fn require_unused(&self) -> Result<()> {
        let names_code = [&self.setup, &self.trigger, &self.stub]
            .iter()
            .any(|names| !names.is_empty());
        match names_code
            || self.driver_at.is_some()
            || self.max_size.is_some()
            || self.layout.is_given()
        {
            true => Err(Failure::input(
                "the options of a training image need the firmware's ELF file among the inputs",
            )),
            false => Ok(()),
        }
    }

    /// With a channel, it also simulates the image's recording.
    pub fn write(
        &self,
        firmware: &Path,
        source: &Source,
        max_time: Duration,
        simulated: Option<Channel>,
        folder: &Path,
    ) -> Result<ExitCode> {
        let firmware = self.layout.read(firmware)?;
        let builder = ImageBuilder::new(&source.toolchain()?, &firmware, &self.options())?;
        let program = source.load_sources_of(&firmware)?;
        if program.is_none() {
            console::warn(
                "without the firmware's sources there are no cases, so its functions are called on guesses",
            );
        }
        let search = Search {
            preset: match self.stub.is_empty() {
                true => Preset::UnderConstrained,
                // Only this one has stubs for functions that the sources define.
                false => Preset::Progressive,
            },
            max_time: max_time / 2,
            arguments: vec![source.name().into_bytes()],
        };

        let line = console::progress_line().with_finish(ProgressFinish::AndClear);
        let started = Instant::now();
        let find = |program| {
            case_search::find(
                program,
                &firmware.binary.fingerprint(),
                &search,
                &mut |now| {
                    line.set_message(case_search::progress_phrase(now));
                },
            )
        };
        let found = program.as_ref().map(find).transpose()?;
        let cases = found.map(|found| found.cases).unwrap_or_default();
        let remaining = max_time.saturating_sub(started.elapsed()).max(max_time / 2);
        let image = builder.build(&cases, remaining, &mut |edges| {
            line.set_message(format!(
                "{} of the machine code taken",
                count(edges as u64, "edge")
            ));
        })?;

        let draft = DraftFolder::new(folder)?;
        ImageFolder::write(&draft, &firmware, &image)?;
        if let Some(channel) = &simulated {
            line.set_message("simulating its recording");
            let (run, name) = (builder.simulate(&image)?, draft.path().join("training"));
            emulation::record_training(&firmware, &run, channel, &name)?;
        }
        draft.finish()?;
        line.finish_and_clear();
        self.report(&image, &firmware, simulated.is_some(), folder);
        Ok(ExitCode::SUCCESS)
    }

    fn options(&self) -> ImageOptions {
        ImageOptions {
            driver_at: self.driver_at,
            max_size: (self.max_size)
                .map_or(USUAL_SIZE, |size| size.try_into().unwrap_or(u32::MAX)),
            setup: self.setup.clone(),
            triggers: self.trigger.clone(),
            stubs: self.stub.clone(),
        }
    }

    fn report(&self, image: &TrainingImage, firmware: &Linked, is_simulated: bool, folder: &Path) {
        let (folder, addresses) = (folder.display(), image.addresses());
        console::print(format_args!(
            "Wrote {folder}/training.hex, which fills the flash from {:#x} to {:#x}. It makes {} and executes {}.\n",
            addresses.start,
            addresses.end,
            count(image.calls as u64, "call"),
            count(image.executed.len() as u64, "instruction"),
        ));
        let mut missed = firmware.functions_without(&image.executed);
        missed.retain(|name| self.stub.iter().all(|stub| stub != name));
        if !missed.is_empty() {
            let (named, others) = missed.split_at(missed.len().min(MOST_NAMES));
            let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
            console::print(format_args!(
                "It leaves out {}, of which each call touched a peripheral, faulted or did not return: {}{}.\n",
                count(missed.len() as u64, "function"),
                named.join(", "),
                more.unwrap_or_default(),
            ));
        }
        if image.without_room > 0 {
            console::warn(format_args!(
                "there was no room for {} that would take more ways through the code; if the flash has more, raise --max-size",
                count(image.without_room as u64, "call")
            ));
        }
        let recording = match is_simulated {
            true => format!("{folder}/training.sigmf-meta"),
            false => "RECORDING --samples-per-cycle N".into(),
        };
        console::print(format_args!(
            "Next: lodestone trace train --firmware {folder} {recording} -o MODEL\n"
        ));
    }
}
