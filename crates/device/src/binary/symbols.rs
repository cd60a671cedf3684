//! Names and source lines for addresses, from an ELF file's symbols and DWARF.

use std::collections::BTreeMap;
use std::convert::Infallible;

use gimli::{EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::elf::File;

/// Empty for a file that has none.
#[derive(Default)]
pub struct Symbols {
    /// By their first addresses.
    pub functions: BTreeMap<u32, String>,
    /// Whether data, and not code, begins at each address. The assembler marks both with a symbol.
    data: BTreeMap<u32, bool>,
    dwarf: FxHashMap<String, Vec<u8>>,
}

/// Where in the sources an instruction came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The innermost function, which may have been inlined.
    pub function: Option<String>,
    pub file: String,
    pub line: u32,
}

impl Symbols {
    pub(super) fn of(file: &File) -> Self {
        let mut symbols = Symbols::default();
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let (address, name) = (symbol.address() as u32, symbol.name().unwrap_or_default());
            if let Some(kind) = name.strip_prefix('$') {
                symbols.data.insert(address, kind.starts_with('d'));
            } else if symbol.kind() == SymbolKind::Text && !name.is_empty() {
                let name = || addr2line::demangle_auto(name.into(), None).into_owned();
                let known = symbols.functions.entry(address & !1).or_insert_with(name);
                // Unused handlers are weak aliases of one default.
                if !symbol.is_weak() {
                    *known = name();
                }
            }
        }
        for section in file.sections() {
            if let (Ok(name), Ok(data)) = (section.name(), section.uncompressed_data())
                && name.starts_with(".debug_")
            {
                symbols.dwarf.insert(name.into(), data.into_owned());
            }
        }
        symbols
    }

    pub(super) fn is_data(&self, address: u32) -> bool {
        self.data
            .range(..=address)
            .next_back()
            .is_some_and(|(_, &is_data)| is_data)
    }

    /// The place of each address. Debug information that cannot be read counts as absent.
    pub fn places(&self, addresses: impl Iterator<Item = u32>) -> Vec<Option<Place>> {
        let Ok(dwarf) = gimli::Dwarf::load(|section| {
            let data = self
                .dwarf
                .get(section.name())
                .map_or(&[][..], Vec::as_slice);
            Ok::<_, Infallible>(EndianSlice::new(data, LittleEndian))
        });
        let context = addr2line::Context::from_dwarf(dwarf).ok();
        let place = |address: u32| {
            let frames = context.as_ref()?.find_frames(address.into());
            let frame = frames.skip_all_loads().ok()?.next().ok()??;
            let location = frame.location?;
            Some(Place {
                function: frame
                    .function
                    .and_then(|name| Some(name.demangle().ok()?.into_owned())),
                file: location.file?.into(),
                line: location.line.filter(|&line| line > 0)?,
            })
        };
        addresses.map(place).collect()
    }
}
