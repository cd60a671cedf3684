//! Firmware that someone else built: its bytes, its instructions and its control flow.
//!
//! Nothing here needs sources or a particular compiler. [`Binary::read`] loads the file, the
//! [`InstructionSet`] of its [`Cpu`] decodes it, and [`ControlFlow::discover`] finds the code.

mod cpu;
mod elf;
mod flow;
mod instruction;
mod memory;
mod riscv;
mod symbols;
mod syntax;
mod thumb;
mod values;
mod walk;

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use cpu::{Cpu, Timing};
pub(crate) use elf::arm_attribute;
pub use flow::{ControlFlow, Mismatch, Node};
pub use instruction::{Flow, Instruction, InstructionSet, Kind};
pub use memory::{Memory, Region};
pub use symbols::{Place, Symbols};

use crate::error::{Error, Result};

const LARGEST_FILE: u64 = lodestone_files::GIB;

pub struct Binary {
    pub path: PathBuf,
    pub cpu: Cpu,
    pub memory: Memory,
    /// Where execution begins, if the file says. A Cortex-M's is in its vector table too.
    pub entry: Option<u32>,
    pub symbols: Symbols,
    /// The addresses of a training image's driver, which is no part of the deployed program.
    pub driver: Range<u32>,
}

impl Binary {
    /// Whether the file is a linked image for a microcontroller, by its name or its first bytes.
    pub fn is_firmware(path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let mut start = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(20).read_to_end(&mut start));
        ["hex", "ihex", "ihx", "bin"]
            .iter()
            .any(|own| extension == *own)
            || read.is_ok() && elf::is_for_a_microcontroller(&start)
    }

    /// Reads ELF, Intel HEX or a raw image. Only ELF names its core, and only a raw image needs `base`.
    pub fn read(path: &Path, cpu: Option<Cpu>, base: Option<u32>) -> Result<Self> {
        let refuse = |problem: String| Error::Input(format!("{} {problem}", path.display()));
        let bytes = lodestone_files::read_within(path, LARGEST_FILE)
            .map_err(Error::cannot("read", path))?;
        Binary::parse(path, bytes, cpu, base).map_err(refuse)
    }

    /// Adds a driver in free memory. A run may enter it from anywhere, and leave it for anywhere.
    pub(crate) fn add_driver(&mut self, address: u32, bytes: Vec<u8>) -> Result<()> {
        let end = address.saturating_add(bytes.len() as u32);
        let mut regions = self.memory.regions().to_vec();
        regions.push(Region {
            address,
            bytes,
            executable: true,
        });
        self.memory = Memory::new(regions)
            .map_err(|problem| Error::Input(format!("the training image {problem}")))?;
        self.driver = address..end;
        Ok(())
    }

    /// The deployed program's bytes, a region at a time with its address.
    fn deployed(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.memory
            .regions()
            .iter()
            .flat_map(|region| {
                let offset = |address: u32| {
                    (address.saturating_sub(region.address) as usize).min(region.bytes.len())
                };
                let (start, end) = (offset(self.driver.start), offset(self.driver.end));
                [
                    (region.address, &region.bytes[..start]),
                    (region.address + end as u32, &region.bytes[end..]),
                ]
            })
            .filter(|(_, bytes)| !bytes.is_empty())
    }

    /// A hash of the deployed program's bytes and their addresses.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (address, bytes) in self.deployed() {
            hasher.update(&address.to_le_bytes()).update(bytes);
        }
        hasher.finalize().to_hex().to_string()
    }

    /// Every aligned word of the deployed program.
    fn words(&self) -> impl Iterator<Item = u32> {
        self.deployed().flat_map(|(address, bytes)| {
            let aligned = bytes
                .get((address.wrapping_neg() % 4) as usize..)
                .unwrap_or_default();
            aligned
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
        })
    }

    fn parse(
        path: &Path,
        bytes: Vec<u8>,
        cpu: Option<Cpu>,
        base: Option<u32>,
    ) -> Result<Self, String> {
        let text = std::str::from_utf8(&bytes)
            .map(|text| text.trim_start_matches('\u{feff}').trim_start());
        let hex = text.ok().filter(|text| text.starts_with(':'));
        let is_elf = bytes.starts_with(b"\x7fELF");
        if base.is_some() && (is_elf || hex.is_some()) {
            return Err("has addresses of its own, so it takes no --load-address".into());
        }
        if is_elf {
            return elf::parse(path, bytes, cpu);
        }
        let memory = match (hex, base) {
            _ if bytes.is_empty() => return Err("is empty".into()),
            (Some(text), _) => Memory::from_hex(text)?,
            (None, Some(address)) => Memory::new(vec![Region {
                address,
                bytes,
                executable: true,
            }])?,
            (None, None) => {
                return Err("is neither ELF nor Intel HEX. For a raw image, give its address with --load-address".into());
            }
        };
        Ok(Binary {
            path: path.into(),
            cpu: cpu.ok_or("does not say which processor it is for; give that with --core")?,
            memory,
            entry: None,
            symbols: Symbols::default(),
            driver: 0..0,
        })
    }
}
