//! A simulated board with one of the two cores. It keeps nothing from one run to the next.

use lodestone_cases::Case;

use crate::error::Result;
use crate::firmware::Executable;
use crate::processor::{BuiltIn, Processor, Verilated};
use crate::session::Session;
use crate::{Firmware, Input, Replay, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// Our own model, with PicoRV32's timings.
    BuiltIn,
    /// PicoRV32's Verilog, under Verilator.
    PicoRv32,
}

impl Core {
    pub fn name(self) -> &'static str {
        match self {
            Core::BuiltIn => "builtin",
            Core::PicoRv32 => "picorv32",
        }
    }
}

pub struct Device {
    verilated: Option<Verilated>,
}

impl Device {
    /// The first use of PicoRV32 compiles it, which takes some seconds.
    pub fn open(core: Core) -> Result<Device> {
        let verilated = (core == Core::PicoRv32).then(Verilated::load).transpose()?;
        Ok(Device { verilated })
    }

    pub fn core(&self) -> Core {
        match self.verilated {
            Some(_) => Core::PicoRv32,
            None => Core::BuiltIn,
        }
    }

    /// Runs the whole program.
    pub fn run(&self, firmware: &Firmware, input: &Input, max_cycles: u32) -> Result<Run> {
        firmware.require_main()?;
        self.execute(&firmware.executable, input, max_cycles)
    }

    pub(crate) fn execute(
        &self,
        executable: &Executable,
        input: &Input,
        max_cycles: u32,
    ) -> Result<Run> {
        let mut session = Session::boot(executable, self.processor(), input, max_cycles)?;
        loop {
            if let Err(ending) = session.step() {
                return Ok(session.finish(ending));
            }
        }
    }

    /// Runs a case on the firmware's own code, for as long as it is worth following.
    pub fn replay(&self, firmware: &Firmware, case: &Case, replay: &Replay) -> Result<Run> {
        replay.run(firmware, self.processor(), case)
    }

    fn processor(&self) -> Box<dyn Processor + '_> {
        match &self.verilated {
            Some(verilated) => Box::new(verilated.instance()),
            None => Box::new(BuiltIn::default()),
        }
    }
}
