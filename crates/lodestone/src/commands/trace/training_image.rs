//! `lodestone trace firmware FIRMWARE.elf SOURCE...`: a training image of the user's own firmware.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use lodestone_cases::Case;
use lodestone_device::{
    Channel, DraftFolder, ImageBuilder, ImageFolder, ImageOptions, Linked, TrainingImage,
};
use lodestone_report::{count, grouped};
use lodestone_search::Preset;
use lodestone_trace::emulation;

use super::binary::address;
use super::emulating::Layout;
use super::target::Source;
use crate::case_search::{self, Search};
use crate::failure::{Failure, Result};
use crate::{console, values};

const USUAL_SIZE: u32 = 32 << 10;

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
        let options = ImageOptions {
            driver_at: self.driver_at,
            max_size: self
                .max_size
                .map_or(USUAL_SIZE, |size| size.try_into().unwrap_or(u32::MAX)),
            setup: self.setup.clone(),
            triggers: self.trigger.clone(),
            stubs: self.stub.clone(),
        };
        let builder = ImageBuilder::new(&source.toolchain()?, &firmware, &options)?;
        let line = console::progress_line();
        let written = (|| {
            let (cases, spent) = find_cases(&firmware, source, max_time / 2, &|text| {
                line.set_message(text)
            })?;
            let image = builder.build(
                &cases,
                max_time.saturating_sub(spent).max(max_time / 2),
                &mut |edges| {
                    line.set_message(format!(
                        "{} of the machine code taken",
                        count(edges as u64, "edge")
                    ));
                },
            )?;
            let draft = DraftFolder::new(folder)?;
            ImageFolder::write(draft.path(), &firmware, &image)?;
            if let Some(channel) = &simulated {
                line.set_message("simulating its recording");
                let run = builder.simulate(&image)?;
                emulation::record_training(
                    &firmware,
                    &run,
                    channel,
                    &draft.path().join("training"),
                )?;
            }
            draft.finish()?;
            Ok::<_, Failure>(image)
        })();
        line.finish_and_clear();
        report(&written?, &firmware, simulated.is_some(), folder);
        Ok(ExitCode::SUCCESS)
    }
}

/// Also gives the time that the search took.
fn find_cases(
    firmware: &Linked,
    source: &Source,
    max_time: Duration,
    show: &dyn Fn(String),
) -> Result<(Vec<Case>, Duration)> {
    let Some(program) = source.load_sources_of(firmware)? else {
        console::warn(
            "without the firmware's sources there are no cases, so its functions are called on guesses",
        );
        return Ok((Vec::new(), Duration::ZERO));
    };
    // The other strategies start inside functions, which optimised code does not allow.
    let search = Search {
        preset: Preset::UnderConstrained,
        max_time,
        arguments: vec![source.name().into_bytes()],
    };
    let started = Instant::now();
    let found = case_search::find(
        &program,
        &firmware.binary.fingerprint(),
        &search,
        &mut |now| {
            show(format!(
                "{} of {} covered",
                grouped(now.covered),
                count(now.total, "marker path")
            ));
        },
    )?;
    Ok((found.cases, started.elapsed()))
}

fn report(image: &TrainingImage, firmware: &Linked, is_simulated: bool, folder: &Path) {
    let (folder, addresses) = (folder.display(), image.addresses());
    console::print(format_args!(
        "Wrote {folder}/training.hex, which fills the flash from {:#x} to {:#x}. It makes {} and executes {}.\n",
        addresses.start,
        addresses.end,
        count(image.calls as u64, "call"),
        count(image.executed.len() as u64, "instruction"),
    ));
    let missed = firmware.functions_without(&image.executed);
    if !missed.is_empty() {
        const MOST_NAMES: usize = 8;
        let more = if missed.len() > MOST_NAMES {
            ", ..."
        } else {
            ""
        };
        console::print(format_args!(
            "It does not run {}, as no call ended without a fault or a peripheral's use: {}{more}.\n",
            count(missed.len() as u64, "function"),
            missed[..missed.len().min(MOST_NAMES)].join(", "),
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
        false => "RECORDING".into(),
    };
    console::print(format_args!(
        "Next: lodestone trace train --firmware {folder} {recording} -o MODEL\n"
    ));
}
