//! Training on recordings of a real chip.

use std::path::{Path, PathBuf};

use lodestone_device::binary::{Binary, Cpu};
use lodestone_signal::recording::Recording;
use lodestone_signal::train::Options;
use lodestone_trace::{binary, executed};

use super::{Model, Recordings};
use crate::api::{Error, error};
use crate::console;

/// The processor that firmware is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Core {
    /// A Cortex-M0 or M0+.
    CortexM0,
    /// A Cortex-M3.
    CortexM3,
    /// A Cortex-M4.
    CortexM4,
    /// RV32IMC, or a part of it.
    Rv32,
}

/// Trains on your own binary, as `lodestone trace train FIRMWARE --recording --executed` does.
///
/// ```no_run
/// use lodestone::trace::{Core, Recordings, Training};
///
/// let model = Training::new("firmware.hex")
///     .core(Core::CortexM4)
///     .samples_per_cycle(4.0)
///     .take(Recordings::new("train.npy").rows(), "train.executed")
///     .train()?;
/// model.decode(&Recordings::new("test.npy"), |stretch| {
///     println!("{}: {:?} {:?}", stretch.samples.start, stretch.activity, stretch.confidence);
/// })?;
/// # Ok::<(), lodestone::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Training {
    firmware: PathBuf,
    cpu: Option<Cpu>,
    load_address: Option<u32>,
    takes: Vec<(Recordings, PathBuf)>,
    options: Options,
}

impl Training {
    /// The firmware is ELF, Intel HEX or a raw image.
    pub fn new(firmware: impl AsRef<Path>) -> Self {
        let firmware = firmware.as_ref().into();
        Training {
            firmware,
            cpu: None,
            load_address: None,
            takes: Vec::new(),
            options: Options {
                seed: 1,
                ..Options::default()
            },
        }
    }

    /// An ELF file names its own.
    #[must_use]
    pub fn core(mut self, core: Core) -> Self {
        self.cpu = Some(match core {
            Core::CortexM0 => Cpu::CortexM0,
            Core::CortexM3 => Cpu::CortexM3,
            Core::CortexM4 => Cpu::CortexM4,
            Core::Rv32 => Cpu::Rv32,
        });
        self
    }

    /// Where a raw image lies in memory.
    #[must_use]
    pub fn load_address(mut self, address: u32) -> Self {
        self.load_address = Some(address);
        self
    }

    /// For recordings that were sampled in step with the clock.
    #[must_use]
    pub fn samples_per_cycle(mut self, samples: f64) -> Self {
        self.options.samples_per_cycle = Some(samples);
        self
    }

    /// The device's nominal clock, for recordings that were not sampled in step with it.
    #[must_use]
    pub fn clock(mut self, hertz: f64) -> Self {
        self.options.clock = Some(hertz);
        self
    }

    /// Chooses the random starts.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Adds a file of recordings, and a file with the instructions that ran in each.
    #[must_use]
    pub fn take(mut self, recordings: Recordings, executed: impl AsRef<Path>) -> Self {
        self.takes.push((recordings, executed.as_ref().into()));
        self
    }

    /// # Errors
    ///
    /// If a file cannot be read, the instructions are not of this firmware, or training does not lock.
    pub fn train(&self) -> Result<Model, Error> {
        let binary = Binary::read(&self.firmware, self.cpu, self.load_address).map_err(error)?;
        let (mut recordings, mut runs): (Vec<Recording>, _) = (Vec::new(), Vec::new());
        for (files, executed) in &self.takes {
            recordings.extend(files.open()?);
            runs.extend(executed::read(executed).map_err(error)?);
        }
        let trained =
            binary::train(&binary, &recordings, &runs, &self.options, &|_| {}).map_err(error)?;
        trained.warnings.iter().for_each(console::warn);
        Ok(Model(trained.model))
    }
}
