//! The driver's machine code, and the words of the firmware that are changed to lead to it.

use lodestone_frontend::Toolchain;
use object::{Object, ObjectSection, ObjectSymbol};

use super::stubs::Stubs;
use crate::binary::Cpu;
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};
use crate::tools::{self, Workshop};

const THUMB: &str = include_str!("../../runtime/driver/thumb.S");
const RISCV: &str = include_str!("../../runtime/driver/riscv.S");
/// Of the driver's address. Some RISC-V cores ask it of a trap handler.
pub const ALIGNMENT: u32 = 256;
/// The vectors of a Cortex-M from NMI to SysTick. Those between are reserved, and some chips keep a
/// checksum or a key there.
const FAULT_VECTORS: [u32; 9] = [2, 3, 4, 5, 6, 11, 12, 14, 15];

/// The addresses are those of labels in the assembly.
pub struct Driver {
    pub code: Segment,
    /// Whether calls are kept from all but the firmware and its RAM, which only the emulator can do.
    pub is_guarded: bool,
    pub start: u32,
    pub next: u32,
    pub enter: u32,
    pub returned: u32,
    pub caught: u32,
    pub nothing: u32,
    pub finished: u32,
    pub stub_state: u32,
    /// Where each stub begins.
    stubs: Vec<u32>,
    /// The words that take the place of the firmware's, with their addresses.
    changes: Vec<(u32, u32)>,
}

impl Driver {
    pub fn assemble(
        toolchain: &Toolchain,
        firmware: &Linked,
        address: u32,
        stubs: &Stubs,
        is_guarded: bool,
    ) -> Result<Driver> {
        let global_pointer = firmware.symbols.get("__global_pointer$");
        let constants = [
            ("STACK_TOP", firmware.stack_top),
            (
                "GLOBAL_POINTER",
                global_pointer.map_or(0, |symbols| symbols[0].range.start),
            ),
            ("FLASH_START", firmware.flash.address),
            ("FLASH_END", Driver::reach(address)),
            ("RAM_START", firmware.ram.start),
            ("RAM_END", firmware.ram.end),
            ("STUBS", stubs.count()),
            ("STUB_STATE", stubs.state),
        ];
        let (source, target): (_, &[&str]) = match firmware.cpu() {
            Cpu::Rv32 => (
                RISCV,
                &["--target=riscv32-unknown-elf", "-march=rv32i", "-mno-relax"],
            ),
            _ => (THUMB, &["--target=thumbv6m-none-eabi"]),
        };
        let workshop = Workshop::new()?;
        workshop.write("driver.S", source)?;
        let mut command = workshop.command(toolchain.clang());
        command
            .args(target)
            .args(["-c", "driver.S"])
            .args(is_guarded.then_some("-DGUARD"));
        command.args(constants.map(|(name, value)| format!("-D{name}={value:#x}")));
        if firmware.cpu() == Cpu::Rv32 && toolchain.version() >= 17 {
            // From then on, the instructions for control registers have to be asked for.
            command.arg("-march=rv32i_zicsr");
        }
        let failed = |said: &str| {
            Error::Internal(format!(
                "cannot assemble the training image's driver:\n{said}"
            ))
        };
        tools::run(&mut command, failed)?;

        let bytes = workshop.read("driver.o")?;
        let object = object::File::parse(&*bytes).map_err(|error| failed(&error.to_string()))?;
        let text = (object.section_by_name(".text"))
            .filter(|text| text.relocations().next().is_none())
            .and_then(|text| text.data().ok())
            .ok_or_else(|| failed("its code needs a linker"))?;
        let label = |name| {
            let symbol = object.symbol_by_name(name).ok_or_else(|| failed(name))?;
            Ok::<_, Error>(address + symbol.address() as u32)
        };
        let (first_stub, end) = (label("stubs")?, label("stub")?);
        let stub = |number| first_stub + number * (end - first_stub) / stubs.count();
        let mut driver = Driver {
            code: Segment {
                address,
                bytes: text.into(),
            },
            is_guarded,
            start: label("start")?,
            next: label("next")?,
            enter: label("enter")?,
            returned: label("returned")?,
            caught: label("caught")?,
            nothing: label("nothing")?,
            finished: label("finished")?,
            stub_state: stubs.state,
            stubs: (0..stubs.count()).map(stub).collect(),
            changes: Vec::new(),
        };
        driver.changes = driver.changes_to(firmware, stubs)?;
        Ok(driver)
    }

    /// The number of the stub that begins at this address.
    pub fn stub_at(&self, address: u32) -> Option<u32> {
        self.stubs.binary_search(&address).ok().map(|at| at as u32)
    }

    /// No driver at this address has code beyond the result.
    pub fn reach(address: u32) -> u32 {
        address + 4 * ALIGNMENT
    }

    /// The firmware, led to this driver at reset, and then the driver and its table.
    pub fn image(&self, firmware: &Linked, table: &[u8]) -> Segment {
        let mut image = firmware.flash.clone();
        for &(address, word) in &self.changes {
            let offset = (address - image.address) as usize;
            image.bytes[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
        }
        image
            .bytes
            .resize((self.code.address - image.address) as usize, 0xff);
        image.bytes.extend([&self.code.bytes, table].concat());
        image
    }

    fn changes_to(&self, firmware: &Linked, stubs: &Stubs) -> Result<Vec<(u32, u32)>> {
        let (cpu, flash) = (firmware.cpu(), firmware.flash.range());
        let jump = |from: u32, to: u32, is_call: bool| {
            let word = jump(cpu, from, to, is_call).ok_or_else(|| {
                Error::Input(format!(
                    "a jump at {from:#x} cannot reach the driver; move it closer with --driver-at"
                ))
            })?;
            Ok::<_, Error>((from, word))
        };
        let mut changes = Vec::new();
        if cpu == Cpu::Rv32 {
            let entry = firmware.binary.entry.unwrap_or(flash.start);
            changes.push(jump(entry, self.start, false)?);
        } else {
            changes.push((flash.start + 4, self.start | 1));
            changes.extend(FAULT_VECTORS.map(|vector| (flash.start + 4 * vector, self.caught | 1)));
        }
        for own in &stubs.diversions {
            changes.push(jump(
                own.address,
                self.stubs[own.stub as usize],
                own.is_call,
            )?);
        }
        match (changes.iter()).find(|(address, _)| !(flash.start..=flash.end - 4).contains(address))
        {
            Some((address, _)) => Err(Error::Input(format!(
                "the training image has to change {address:#x}, which is not in the firmware's flash"
            ))),
            None => Ok(changes),
        }
    }
}

/// A jump or call of four bytes that goes forwards, if one reaches so far.
fn jump(cpu: Cpu, from: u32, to: u32, is_call: bool) -> Option<u32> {
    if cpu == Cpu::Rv32 {
        let offset = to.checked_sub(from).filter(|&offset| offset < 1 << 20)?;
        let bits = (offset & 0x7fe) << 20 | (offset & 0x800) << 9 | offset & 0xf_f000;
        Some(bits | u32::from(is_call) << 7 | 0x6f)
    } else {
        let offset = to
            .checked_sub(from.checked_add(4)?)
            .filter(|&offset| offset < 1 << 22)?;
        let second = 0xb800 | u32::from(is_call) << 14 | offset >> 1 & 0x7ff;
        Some(second << 16 | 0xf000 | offset >> 12)
    }
}
