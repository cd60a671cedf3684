//! A linked ELF file as the board sees it: the contents of ROM, the regions and the symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::build::PROGRAM;
use crate::error::{Error, Result};
use crate::isa::Instruction;

pub type Elf<'a> = ElfFile32<'a, LittleEndian>;

#[derive(Default)]
pub struct Image {
    pub rom_start: u32,
    /// The text, then the constants and the initial values of the variables.
    pub rom: Vec<u32>,
    pub text: Range<u32>,
    pub ram: Range<u32>,
    pub input: Range<u32>,
    own_symbols: FxHashMap<String, u32>,
    global_symbols: FxHashMap<String, u32>,
    functions: BTreeMap<u32, String>,
}

pub fn parse(file: &[u8]) -> Result<Elf<'_>> {
    Elf::parse(file)
        .map_err(|error| Error::Internal(format!("cannot read the linked firmware: {error}")))
}

impl Image {
    pub fn new(elf: &Elf) -> Result<Image> {
        let broken = |what: &str| Error::Internal(format!("the linked firmware has no {what}"));
        let text = elf.section_by_name(".text").ok_or_else(|| broken("text"))?;
        let text = text.address() as u32..(text.address() + text.size()) as u32;
        let mut image = Image {
            rom_start: text.start,
            text,
            ..Image::default()
        };
        image.read_symbols(elf);
        let region = |name: &str| {
            let [start, end] =
                ["start", "end"].map(|side| image.symbol(&format!("__lodestone_{name}_{side}")));
            start
                .zip(end)
                .map(|(start, end)| start..end)
                .ok_or_else(|| broken(name))
        };
        (image.ram, image.input) = (region("ram")?, region("input")?);

        let mut rom = Vec::new();
        for header in elf
            .elf_program_headers()
            .iter()
            .filter(|h| h.p_type(LittleEndian) == object::elf::PT_LOAD)
        {
            let bytes = header
                .data(LittleEndian, elf.data())
                .map_err(|()| broken("contents"))?;
            let address = header.p_paddr(LittleEndian);
            if let Some(offset) = address.checked_sub(image.rom_start)
                && !bytes.is_empty()
                && !image.ram.contains(&address)
            {
                let place = offset as usize..offset as usize + bytes.len();
                rom.resize(rom.len().max(place.end.next_multiple_of(4)), 0);
                rom[place].copy_from_slice(bytes);
            }
        }
        image.rom = rom
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        image.check_regions()?;
        Ok(image)
    }

    fn read_symbols(&mut self, elf: &Elf) {
        let mut file = "";
        for symbol in elf
            .symbols()
            .filter(|symbol| !symbol.is_undefined() || symbol.kind() == SymbolKind::File)
        {
            let (name, address) = (symbol.name().unwrap_or_default(), symbol.address() as u32);
            if symbol.kind() == SymbolKind::File {
                file = name;
            } else if symbol.is_global() {
                self.global_symbols.insert(name.to_owned(), address);
            } else if file == PROGRAM {
                self.own_symbols.insert(name.to_owned(), address);
            }
            // Of a function's names, the shortest is the one that people know.
            if symbol.kind() == SymbolKind::Text && self.text.contains(&address) {
                let known = self
                    .functions
                    .entry(address)
                    .or_insert_with(|| name.to_owned());
                if name.len() < known.len() {
                    *known = name.to_owned();
                }
            }
        }
    }

    fn check_regions(&self) -> Result<()> {
        let rom = self.rom_start..self.rom_start + 4 * self.rom.len() as u32;
        let regions = [("ROM", &rom), ("RAM", &self.ram), ("INPUT", &self.input)];
        for (index, (name, region)) in regions.iter().enumerate() {
            if region.is_empty() || !region.start.is_multiple_of(4) {
                return Err(Error::Input(format!(
                    "in the board's memory.ld, {name} must begin at a multiple of 4, have a length, and end below 4 GiB"
                )));
            }
            if let Some((other, _)) = regions[..index]
                .iter()
                .find(|(_, other)| other.start < region.end && region.start < other.end)
            {
                return Err(Error::Input(format!(
                    "in the board's memory.ld, {other} and {name} overlap"
                )));
            }
        }
        Ok(())
    }

    /// What the name means in the user's code.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        self.own_symbols
            .get(name)
            .copied()
            .or(self.global_symbol(name))
    }

    pub fn global_symbol(&self, name: &str) -> Option<u32> {
        self.global_symbols.get(name).copied()
    }

    /// In the order of their addresses, without gaps.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Range<u32>)> {
        let ends = self.functions.keys().skip(1).chain([&self.text.end]);
        (self.functions.iter().zip(ends)).map(|((&start, name), &end)| (name.as_str(), start..end))
    }

    /// `address` must be in the text.
    pub fn instruction(&self, address: u32) -> Instruction {
        Instruction(self.rom[(address - self.rom_start) as usize / 4])
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.rom
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    pub fn fingerprint(&self) -> String {
        blake3::hash(&self.bytes()[..self.text.len()]).to_hex()[..32].to_owned()
    }
}
