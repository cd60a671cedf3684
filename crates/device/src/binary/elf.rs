//! Loads a linked ELF file, and finds which processor it is for.

use std::path::Path;

use object::read::elf::{ElfFile32, FileHeader, ProgramHeader, SectionHeader};
use object::{Architecture, LittleEndian, Object, ObjectKind, ObjectSection, SectionKind, elf};

use super::{Binary, Cpu, Memory, Region, Symbols};

pub(super) type File<'a> = ElfFile32<'a, LittleEndian>;

/// Whether these first bytes are those of a linked program for ARM or RISC-V.
pub(super) fn is_for_a_microcontroller(start: &[u8]) -> bool {
    start.starts_with(b"\x7fELF") && matches!(start.get(16..20), Some([2, 0, 40 | 243, 0]))
}

pub(super) fn parse(path: &Path, bytes: Vec<u8>, given: Option<Cpu>) -> Result<Binary, String> {
    let file = File::parse(&*bytes)
        .map_err(|error| format!("is damaged, or is not 32-bit little-endian ELF: {error}"))?;
    if file.kind() == ObjectKind::Relocatable {
        return Err("is an object file; give the linked firmware".into());
    }
    let cpu = match (file.architecture(), given) {
        (Architecture::Riscv32, None | Some(Cpu::Rv32)) => Cpu::Rv32,
        (Architecture::Arm, None) => {
            cortex(&file).ok_or("does not say that it is for a Cortex-M; if it is, give --core")?
        }
        (Architecture::Arm, Some(cpu)) if cpu != Cpu::Rv32 => cpu,
        (other, Some(cpu)) => return Err(format!("is for {other:?}, and not for {cpu}")),
        (other, None) => return Err(format!("is for {other:?}, and not for a Cortex-M or RV32")),
    };
    let damaged = || "is cut off or damaged".to_string();
    let mut regions = Vec::new();
    for section in file.sections() {
        if section
            .elf_section_header()
            .sh_flags(LittleEndian)
            .contains(elf::SHF_ALLOC)
        {
            regions.push(Region {
                address: section.address() as u32,
                bytes: section.data().map_err(|_| damaged())?.to_vec(),
                executable: section.kind() == SectionKind::Text,
            });
        }
    }
    // Segments may hold the file's own headers, so they serve only where the sections were stripped.
    if regions.is_empty() {
        let segments = file.elf_program_headers().iter();
        for segment in segments.filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD) {
            regions.push(Region {
                address: segment.p_vaddr(LittleEndian),
                bytes: segment
                    .data(LittleEndian, &*bytes)
                    .map_err(|_| damaged())?
                    .to_vec(),
                executable: true,
            });
        }
    }
    Ok(Binary {
        path: path.into(),
        cpu,
        memory: Memory::new(regions)?,
        entry: Some(file.elf_header().e_entry(LittleEndian) & !1),
        symbols: Symbols::of(&file),
        driver: 0..0,
    })
}

fn cortex(file: &File) -> Option<Cpu> {
    const TAG_CPU_ARCH: u64 = 6;
    match arm_attribute(file, TAG_CPU_ARCH)? {
        11 | 12 | 16 => Some(Cpu::CortexM0),
        10 => Some(Cpu::CortexM3),
        13 | 17 | 21 => Some(Cpu::CortexM4),
        _ => None,
    }
}

/// Reads a number from the build attributes of ARM's ABI.
pub(crate) fn arm_attribute(file: &File, wanted: u64) -> Option<u64> {
    const CPU_NAMES: [u64; 2] = [4, 5];
    const CONFORMANCE: u64 = 67;
    let section = file.section_by_name(".ARM.attributes")?;
    let attributes = section
        .elf_section_header()
        .attributes(LittleEndian, file.data())
        .ok()?;
    let vendor = attributes
        .subsections()
        .ok()?
        .flatten()
        .find(|vendor| vendor.vendor() == b"aeabi")?;
    let mut tags = vendor.subsubsections().next().ok()??.attributes();
    loop {
        match tags.read_tag().ok()?? {
            tag if tag == wanted => return tags.read_integer().ok(),
            tag if tag == CONFORMANCE || CPU_NAMES.contains(&tag) => _ = tags.read_string().ok()?,
            _ => _ = tags.read_integer().ok()?,
        }
    }
}
