//! A training image: the user's firmware, unchanged at its addresses, and behind it a driver that
//! calls its functions on replay cases, one after another.
//!
//! A model is trained on one recording of the image and on the instructions that the emulator says it
//! executes. Those must be what a board executes too, so every call first has a dry run under a guard,
//! and is left out unless it ends having touched nothing but the firmware and its RAM.

mod call;
mod corpus;
mod driver;
mod dry_run;
mod folder;
mod search;
mod stubs;
mod table;
mod variation;

use std::time::Duration;

use lodestone_cases::Case;
use lodestone_frontend::Toolchain;

use self::call::Call;
use self::corpus::Corpus;
use self::driver::Driver;
use self::dry_run::{DryRun, Outcome};
pub use self::folder::ImageFolder;
use self::search::{Search, is_code};
use self::stubs::Stubs;
use self::table::{Prelude, Table};
use crate::binary::ControlFlow;
use crate::emulator::{Bounds, Detail, Emulated, Emulator};
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};

#[derive(Clone, Debug)]
pub struct ImageOptions {
    /// By default it is right behind the firmware.
    pub driver_at: Option<u32>,
    /// The most bytes that the driver and its table may take.
    pub max_size: u32,
    /// The firmware's functions that the board runs first, and those that then start the recorder.
    pub setup: Vec<String>,
    pub triggers: Vec<String>,
    /// The functions whose calls go to a stub.
    pub stubs: Vec<String>,
}

/// Has all that could be refused, so that no search is made in vain.
pub struct ImageBuilder<'a> {
    firmware: &'a Linked,
    flow: ControlFlow,
    emulator: Emulator,
    driver: Driver,
    guarded: Driver,
    prelude: Prelude,
    stubs: Stubs,
    max_size: u32,
}

pub struct TrainingImage {
    /// What is programmed into the board.
    flash: Segment,
    /// Its code, without its table.
    driver: Segment,
    /// From the first call to the driver's last loop.
    pub executed: Vec<u32>,
    pub calls: usize,
    /// How many more calls would have taken a new edge, had there been room.
    pub without_room: usize,
    /// The image without the functions that only a board can run.
    emulated: Segment,
}

impl TrainingImage {
    /// Those that it takes in the flash.
    pub fn addresses(&self) -> std::ops::Range<u32> {
        self.flash.range()
    }
}

impl<'a> ImageBuilder<'a> {
    pub fn new(
        toolchain: &Toolchain,
        firmware: &'a Linked,
        options: &ImageOptions,
    ) -> Result<Self> {
        let (flash, ram) = (firmware.flash.range(), &firmware.ram);
        let address = options
            .driver_at
            .unwrap_or(flash.end.next_multiple_of(driver::ALIGNMENT));
        if !address.is_multiple_of(driver::ALIGNMENT)
            || !(flash.end..flash.end + (16 << 20)).contains(&address)
        {
            return Err(Error::Input(format!(
                "--driver-at takes a multiple of {} in the flash behind the firmware, which ends at {:#x}",
                driver::ALIGNMENT,
                flash.end
            )));
        }
        if flash.start < ram.end && ram.start < address.saturating_add(options.max_size) {
            return Err(Error::Input(format!(
                "the firmware and a driver of {} bytes at {address:#x} would reach into the variables at {:#x}. \
                 A training image needs code and variables in memories of their own; see --max-size",
                options.max_size, ram.start
            )));
        }
        let pointers = |names: &[String]| {
            let pointer =
                |name: &String| Ok(firmware.function_pointer(firmware.symbol(name, true)?.start));
            names.iter().map(pointer).collect::<Result<Vec<u32>>>()
        };
        let prelude = Prelude {
            setup: pointers(&options.setup)?,
            triggers: pointers(&options.triggers)?,
        };
        let (flow, _) = ControlFlow::discover(&firmware.binary, &[])
            .expect("there is no run to contradict the code");
        let stubs = Stubs::new(
            firmware,
            &flow,
            &options.stubs,
            &[&prelude.setup[..], &prelude.triggers].concat(),
        )?;
        Ok(ImageBuilder {
            emulator: Emulator::find(firmware)?,
            driver: Driver::assemble(toolchain, firmware, address, &stubs, false)?,
            guarded: Driver::assemble(toolchain, firmware, address, &stubs, true)?,
            prelude,
            stubs,
            flow,
            max_size: options.max_size,
            firmware,
        })
    }

    /// Varies the cases for at most `max_time`, and tells `progress` how many edges they take.
    pub fn build(
        &self,
        cases: &[Case],
        max_time: Duration,
        progress: &mut dyn FnMut(usize),
    ) -> Result<TrainingImage> {
        let search = Search {
            dry_run: self.dry_run(&self.guarded),
            flow: &self.flow,
            stubs: &self.stubs,
            progress,
            corpus: Corpus::default(),
        };
        let ranked = search.run(cases, max_time)?.best_first();
        let mut table = Table::new(self.firmware, &self.driver, &self.prelude);
        let fit = ranked.iter().take_while(|(call, _)| {
            table.add(call);
            table.end() - self.driver.code.address <= self.max_size
        });
        let mut calls: Vec<Call> = fit.map(|(call, _)| call.clone()).collect();
        let without_room = ranked[calls.len()..]
            .iter()
            .filter(|(_, is_new)| *is_new)
            .count();
        // Any stretch of the recording should hold all kinds of code, since training starts on a short one.
        fastrand::Rng::with_seed(1).shuffle(&mut calls);
        self.keep_the_sure(&mut calls)?;
        if calls.is_empty() {
            return Err(Error::Input(match without_room {
                0 => "no call of the firmware's functions returns without touching a peripheral. Its ELF file needs its symbols, and --stub replaces the functions that do input and output".into(),
                _ => "there is no room for a single call; raise --max-size".into(),
            }));
        }

        let (board, driver) = (self.dry_run(&self.driver), &self.driver);
        let stand_in = Prelude {
            setup: Vec::new(),
            triggers: vec![self.firmware.function_pointer(driver.nothing)],
        };
        let emulated = board.image(&stand_in, &calls);
        // A jump that has replaced a function's first instruction must not be learnt as that.
        let executed = board.executed(&emulated)?.into_iter();
        let executed = executed.map(|address| match self.stubs.entries.contains(&address) {
            true => driver.finished, // Any of the driver's jumps would do.
            false => address,
        });
        Ok(TrainingImage {
            flash: board.image(&self.prelude, &calls),
            driver: driver.code.clone(),
            executed: executed.collect(),
            calls: calls.len(),
            without_room,
            emulated,
        })
    }

    /// What a board would emit, from its trigger on.
    pub fn simulate(&self, image: &TrainingImage) -> Result<Emulated> {
        let bounds = Bounds {
            from: Some(self.driver.nothing),
            until: Some(self.driver.finished),
            max_cycles: u32::MAX,
        };
        self.emulator
            .record_segments(&[&image.emulated], &bounds, &|_| {})
    }

    fn dry_run<'b>(&'b self, driver: &'b Driver) -> DryRun<'b> {
        DryRun {
            firmware: self.firmware,
            emulator: &self.emulator,
            driver,
        }
    }

    /// Leaves out each call that, after those before it, goes another way without the guard than with it.
    fn keep_the_sure(&self, calls: &mut Vec<Call>) -> Result<()> {
        loop {
            let guarded = self
                .dry_run(&self.guarded)
                .run(calls, Detail::Instructions)?;
            let is_good =
                |outcome: &Outcome| outcome.has_ended && is_code(&self.flow, &outcome.ran);
            if !guarded.iter().all(is_good) {
                let mut good = guarded.iter().map(is_good);
                calls.retain(|_| good.next() == Some(true));
                continue;
            }
            let free = self
                .dry_run(&self.driver)
                .run(calls, Detail::Instructions)?;
            if free == guarded {
                return Ok(());
            }
            let mut agrees = free
                .iter()
                .zip(&guarded)
                .map(|(free, guarded)| free == guarded);
            calls.retain(|_| agrees.next() == Some(true));
        }
    }
}
