//! The options that say which program is traced, and on which simulated device.

use std::path::{Path, PathBuf};

use lodestone_device::binary::Binary;
use lodestone_device::{Board, Channel, Core, Device, Firmware, Linked, for_device, for_linked};
use lodestone_frontend::{Loaded, Request, Toolchain};
use lodestone_ir::Program;
use lodestone_trace::inputs;
use lodestone_trace::training::{MAX_CYCLES, Rig};

use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Compiling")]
pub struct Source {
    /// C sources or bitcode for riscv32. `firmware` and `capture` also take your own ELF file
    #[arg(required = true, value_name = "INPUT", help_heading = None)]
    pub inputs: Vec<PathBuf>,
    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The clang to use
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
    /// Pass ARG to clang
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    clang_arg: Vec<String>,
    /// Optimise the program first. A model fits only firmware that was built in the same way
    #[arg(long, alias = "optimize")]
    optimise: bool,
}

impl Source {
    pub fn new(inputs: Vec<PathBuf>, include_dirs: Vec<PathBuf>, defines: Vec<String>) -> Self {
        Source {
            inputs,
            include_dirs,
            defines,
            clang: None,
            clang_arg: Vec::new(),
            optimise: false,
        }
    }

    /// The user's own firmware, if it is among the inputs.
    pub fn firmware(&self) -> Result<Option<&Path>> {
        let mut all = self
            .inputs
            .iter()
            .filter(|input| Binary::is_firmware(input));
        match (all.next(), all.next()) {
            (Some(first), Some(second)) => Err(Failure::input(format!(
                "{} and {} are both firmware; give one",
                first.display(),
                second.display()
            ))),
            (only, _) => Ok(only.map(PathBuf::as_path)),
        }
    }

    fn request(&self) -> Request {
        Request {
            inputs: self.inputs.clone(),
            include_dirs: self.include_dirs.clone(),
            defines: self.defines.clone(),
            clang_args: self.clang_arg.clone(),
            builtins: lodestone_search::builtin_names()
                .map(String::from)
                .collect(),
            optimise: self.optimise,
            ..Request::default()
        }
    }

    pub fn toolchain(&self) -> Result<Toolchain> {
        Ok(Toolchain::find(self.clang.as_deref())?)
    }

    /// The other inputs, if there are any, compiled as that firmware's sources.
    pub fn load_sources_of(&self, firmware: &Linked) -> Result<Option<Program>> {
        let mut request = for_linked(self.request(), firmware)?;
        request
            .inputs
            .retain(|input| *input != firmware.binary.path);
        if request.inputs.is_empty() {
            return Ok(None);
        }
        let loaded = lodestone_frontend::load(&self.toolchain()?, &request)?;
        loaded.warnings.iter().for_each(console::warn);
        Ok(Some(loaded.program))
    }

    /// The one module that both `cover` and the firmware must be given.
    pub fn load(&self) -> Result<(Toolchain, Loaded)> {
        let toolchain = self.toolchain()?;
        let loaded = lodestone_frontend::load(&toolchain, &for_device(self.request())?)?;
        loaded.warnings.iter().for_each(console::warn);
        Ok((toolchain, loaded))
    }

    pub fn name(&self) -> String {
        inputs::program_name(&self.inputs)
    }

    /// The program built for a simulated device, and the module that it was built from.
    pub fn rig(&self, device: Device, channel: Channel) -> Result<(Rig, Program)> {
        let (toolchain, loaded) = self.load()?;
        let firmware = Firmware::build(&toolchain, &loaded, &Board::simulated())?;
        Ok((
            Rig::new(self.name(), firmware, device, channel),
            loaded.program,
        ))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The simulated device")]
pub struct Bench {
    /// The core that runs the firmware
    #[arg(long, value_enum, default_value = "builtin")]
    device: CoreName,
    /// The ratio of signal to noise, in place of the default channel's
    #[arg(long, value_name = "DB", value_parser = decibels, allow_negative_numbers = true)]
    snr: Option<f64>,
    /// Give up on a run that takes longer
    #[arg(long, value_name = "N", default_value_t = MAX_CYCLES, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_cycles: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CoreName {
    /// Our own cycle-level model
    Builtin,
    /// PicoRV32's Verilog under Verilator
    Picorv32,
}

impl Bench {
    pub fn device(&self) -> Result<Device> {
        Ok(Device::open(match self.device {
            CoreName::Builtin => Core::BuiltIn,
            CoreName::Picorv32 => Core::PicoRv32,
        })?)
    }

    /// Refuses what the user's own firmware, which runs on QEMU, cannot be given.
    pub fn require_default_core(&self) -> Result<()> {
        match self.device {
            CoreName::Builtin => Ok(()),
            CoreName::Picorv32 => Err(Failure::input(
                "an ELF file runs on QEMU, so it takes no --device",
            )),
        }
    }

    pub fn channel(&self) -> Channel {
        let usual = Channel::default();
        Channel {
            snr_db: self.snr.unwrap_or(usual.snr_db),
            ..usual
        }
    }
}

fn decibels(text: &str) -> std::result::Result<f64, String> {
    let number = text.trim_end_matches("dB").trim().parse().ok();
    number
        .filter(|number: &f64| number.abs() <= 200.0)
        .ok_or_else(|| "expected a number from -200 to 200".into())
}
