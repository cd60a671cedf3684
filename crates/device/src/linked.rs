//! A linked ELF file as a flash programmer and a debugger see it: what is written where, where the
//! variables are, and the symbols' addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use object::read::elf::{ElfFile32, ElfSection32, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind, elf};

use crate::binary::{Binary, Cpu, arm_attribute};
use crate::error::{Error, Result};

/// What linker scripts call the stack pointer's first value.
const STACK_TOP: [&str; 9] = [
    "_estack",
    "__StackTop",
    "__stack_top",
    "_stack_top",
    "__stack",
    "_sp",
    "_stack_start",
    "_eusrstack",
    "metal_segment_stack_end",
];
/// No microcontroller's RAM or flash spans more.
const LARGEST_MEMORY: u32 = 16 << 20;

/// Bytes at an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
}

impl Segment {
    pub fn range(&self) -> Range<u32> {
        self.address..self.address.saturating_add(self.bytes.len() as u32)
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// Of a function, without the bit that marks Thumb code.
    pub range: Range<u32>,
    pub is_function: bool,
}

pub struct Linked {
    pub binary: Binary,
    /// All that is programmed, with the gaps between sections filled as erased flash is.
    pub flash: Segment,
    /// From the lowest variable or the stack, to the highest.
    pub ram: Range<u32>,
    pub stack_top: u32,
    /// The bytes between that and the highest variable below it.
    pub stack_room: u32,
    /// The sections in RAM that have initial values, and where in `flash` those are.
    pub initialised: Vec<(Range<u32>, u32)>,
    /// Several have one name if they are `static`.
    pub symbols: BTreeMap<String, Vec<Symbol>>,
    pub has_short_enums: bool,
    pub has_fpu: bool,
    /// Whether floats are passed in the FPU's registers.
    pub has_hard_floats: bool,
}

impl Linked {
    /// `stack_top` is for a file that does not say where its stack begins.
    pub fn read(path: &Path, cpu: Option<Cpu>, stack_top: Option<u32>) -> Result<Linked> {
        let refuse = |problem: &str| Error::Input(format!("{} {problem}", path.display()));
        let bytes = lodestone_files::read_within(path, lodestone_files::GIB)
            .map_err(Error::cannot("read", path))?;
        if !bytes.starts_with(b"\x7fELF") {
            return Err(refuse(
                "is not an ELF file, which alone says where the variables are",
            ));
        }
        let binary = Binary::read(path, cpu, None)?;
        let file = ElfFile32::<LittleEndian>::parse(&*bytes).map_err(|_| refuse("is damaged"))?;
        let (mut programmed, mut variables, mut initialised) = (Vec::new(), Vec::new(), Vec::new());
        for section in file.sections().filter(|section| section.size() > 0) {
            let header = section.elf_section_header();
            if !header.sh_flags(LittleEndian).contains(elf::SHF_ALLOC) {
                continue;
            }
            let start = section.address() as u32;
            let range = start..start.saturating_add(section.size() as u32);
            let contents = section.data().unwrap_or_default();
            let address = load_address(&file, &section).unwrap_or(start);
            if contents.is_empty() || address != start {
                variables.push(range.clone());
            }
            if !contents.is_empty() {
                initialised.extend((address != start).then_some((range, address)));
                programmed.push(Segment {
                    address,
                    bytes: contents.to_vec(),
                });
            }
        }
        let flash = join(&programmed).ok_or_else(|| refuse("is not one image for one flash"))?;
        let symbols = symbols(&file, binary.cpu);
        let named_top = || {
            STACK_TOP
                .iter()
                .find_map(|name| Some(symbols.get(*name)?[0].range.start))
        };
        let stack_top = stack_top.or_else(|| match binary.cpu {
            Cpu::Rv32 => named_top(),
            _ => flash.bytes.first_chunk().copied().map(u32::from_le_bytes),
        });
        let stack_top = stack_top.filter(|&top| top >= 16).ok_or_else(|| {
            refuse("does not say where its stack begins; give that address with --stack-top")
        })? & !15;
        let ram = variables.iter().fold(stack_top..stack_top, |all, one| {
            all.start.min(one.start)..all.end.max(one.end)
        });
        if ram.len() as u32 > LARGEST_MEMORY || ram.end > u32::MAX - 16 {
            return Err(refuse(
                "has variables in two banks of RAM, and only one can be emulated",
            ));
        }
        // Without variables, only the stack says where the RAM is.
        let ram = if ram.is_empty() {
            stack_top.saturating_sub(2048)..stack_top
        } else {
            ram
        };
        let [enum_size, fp_arch, vfp_args] =
            [26, 10, 28].map(|tag| arm_attribute(&file, tag).unwrap_or(0));
        let sized = symbols
            .values()
            .flatten()
            .filter(|own| !own.range.is_empty());
        let ends = sized
            .map(|own| own.range.end)
            .filter(|&end| end < stack_top);
        Ok(Linked {
            stack_room: stack_top - ends.fold(ram.start, u32::max),
            flash,
            ram: ram.start & !15..ram.end.next_multiple_of(16),
            stack_top,
            initialised,
            symbols,
            has_short_enums: enum_size == 1,
            has_fpu: fp_arch != 0,
            has_hard_floats: vfp_args == 1,
            binary,
        })
    }

    pub fn cpu(&self) -> Cpu {
        self.binary.cpu
    }

    /// The one symbol with this name, for an option that names it.
    pub fn symbol(&self, name: &str, is_function: bool) -> Result<Range<u32>> {
        let kind = if is_function { "function" } else { "variable" };
        let all = self.symbols.get(name).into_iter().flatten();
        let found: Vec<&Symbol> = all.filter(|own| own.is_function == is_function).collect();
        let problem = match found[..] {
            [symbol] => return Ok(symbol.range.clone()),
            [] if is_function => format!("has no {kind} `{name}`; it may have been inlined"),
            [] => format!("has no {kind} `{name}`"),
            _ => format!("has more than one {kind} `{name}`"),
        };
        Err(Error::Input(format!(
            "{} {problem}",
            self.binary.path.display()
        )))
    }

    /// The functions that have none of these addresses, in their order. One with aliases is named once.
    pub fn functions_without(&self, addresses: &[u32]) -> Vec<&str> {
        let addresses: BTreeSet<u32> = addresses.iter().copied().collect();
        let mut missing = BTreeMap::new();
        for (name, symbols) in &self.symbols {
            for own in symbols.iter().filter(|own| own.is_function) {
                if addresses.range(own.range.clone()).next().is_none() {
                    missing.entry(own.range.start).or_insert(name.as_str());
                }
            }
        }
        missing.into_values().collect()
    }

    /// What a pointer to the function at this address holds.
    pub(crate) fn function_pointer(&self, address: u32) -> u32 {
        address | u32::from(self.cpu() != Cpu::Rv32)
    }

    /// The value of a byte of RAM when `main` begins.
    pub(crate) fn initial_byte(&self, address: u32) -> u8 {
        let section = self
            .initialised
            .iter()
            .find(|(range, _)| range.contains(&address));
        section.map_or(0, |(range, source)| {
            self.flash.bytes[(source - self.flash.address + (address - range.start)) as usize]
        })
    }
}

/// Where a section's contents are programmed, which for variables is not where they are used.
fn load_address(
    file: &ElfFile32<LittleEndian>,
    section: &ElfSection32<LittleEndian>,
) -> Option<u32> {
    let offset = section.elf_section_header().sh_offset(LittleEndian);
    let segments = file
        .elf_header()
        .program_headers(LittleEndian, file.data())
        .ok()?;
    segments.iter().find_map(|segment| {
        let within = offset.checked_sub(segment.p_offset(LittleEndian))?;
        (segment.p_type(LittleEndian) == elf::PT_LOAD && within < segment.p_filesz(LittleEndian))
            .then(|| segment.p_paddr(LittleEndian).wrapping_add(within))
    })
}

fn join(segments: &[Segment]) -> Option<Segment> {
    let address = segments.iter().map(|segment| segment.address).min()?;
    let end = segments.iter().map(|segment| segment.range().end).max()?;
    if end - address > LARGEST_MEMORY || end > u32::MAX - 2 * LARGEST_MEMORY {
        return None;
    }
    let mut bytes = vec![0xff; (end - address).next_multiple_of(4) as usize];
    for segment in segments {
        bytes[(segment.address - address) as usize..][..segment.bytes.len()]
            .copy_from_slice(&segment.bytes);
    }
    Some(Segment { address, bytes })
}

fn symbols(file: &ElfFile32<LittleEndian>, cpu: Cpu) -> BTreeMap<String, Vec<Symbol>> {
    let mut symbols = BTreeMap::<_, Vec<_>>::new();
    for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
        let is_function = symbol.kind() == SymbolKind::Text && symbol.size() > 0;
        let start = symbol.address() as u32 & !u32::from(is_function && cpu != Cpu::Rv32);
        let range = start..start.saturating_add(symbol.size() as u32);
        if let Ok(name) = symbol.name() {
            symbols
                .entry(name.into())
                .or_default()
                .push(Symbol { range, is_function });
        }
    }
    symbols
}
