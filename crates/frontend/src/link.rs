//! Links the user's unit with the runtime, musl and libstdc++ into a program.
//!
//! A name means the first of: the user's definition, the runtime's, the engine's built-in, an archive's.
//! But, as in glibc, the libraries call their own functions even if the user has taken the name.
//! All of the user's definitions are kept; of the libraries, only what those reach.

use cranelift_entity::{EntityRef, PrimaryMap};
use lodestone_ir::{
    Constant, FileId, Function, FunctionId, Global, GlobalId, Location, LocationId, Operand, Owner,
    Program, SourceFile, SourceMap, Symbol,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::input::architecture;
use crate::load::decode;
use crate::runtime::Archive;
use crate::unit::{Contents, Definition, Kind, Linkage, Unit, item_of};

const START: &str = "__lodestone_start";
/// A libFuzzer harness, which has start-up code of its own.
pub const FUZZ_ENTRY: &str = "LLVMFuzzerTestOneInput";
const FUZZ_START: &str = "__lodestone_start_fuzzer";
/// The runtime's adapters reach musl's `NAME` as `__musl_NAME`.
const MUSL_PREFIX: &str = "__musl_";

const USER: usize = 0;
const RUNTIME: usize = 1;

pub struct Libraries<'a, 'f> {
    pub runtime: Unit<'a>,
    pub builtins: &'a [String],
    /// Called at most once for each, and only if a name is left over that it may have.
    pub open: &'f dyn Fn(Archive) -> Result<Option<Unit<'a>>>,
}

/// The functions that the user's code calls and does not define, by the names that it uses.
pub type Imports = Vec<(String, FunctionId)>;

/// An item of a unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    unit: usize,
    item: usize,
}

/// A symbol and an offset from it, or `None` for null.
type Address = Option<(Symbol, i64)>;

struct Linker<'a, 'f> {
    units: Vec<Unit<'a>>,
    exports: Vec<FxHashMap<&'a str, usize>>,
    builtins: FxHashSet<&'a str>,
    /// The names for which the runtime has an adapter to musl.
    adapted: FxHashSet<&'a str>,
    open: &'f dyn Fn(Archive) -> Result<Option<Unit<'a>>>,
    /// For each that was asked for, its index among the units if it is there.
    archives: FxHashMap<Archive, Option<usize>>,
    resolved: FxHashMap<Place, Address>,
    placed: FxHashMap<Place, Symbol>,
    /// For each name that nothing defines, the declaration that stands for it.
    undefined: FxHashMap<&'a str, Place>,
    /// In the order of their ids. Those beyond the program's tables are still to be decoded.
    functions: Vec<Place>,
    globals: Vec<Place>,
    files: FxHashMap<(usize, FileId), FileId>,
    distinct_files: FxHashMap<SourceFile, FileId>,
    sources: SourceMap,
}

/// Whether only libstdc++ could have this symbol.
pub fn is_of_cxx(name: &str) -> bool {
    let is_rusts = name.len() > 20 && name.as_bytes()[name.len() - 20..].starts_with(b"17h");
    let starts = ["_Z", "__cxa_", "__gxx_", "__dynamic_cast", "__once_proxy"];
    starts.iter().any(|start| name.starts_with(start)) && !is_rusts
}

/// A program's own `operator new` and `operator delete` serve the library too.
fn is_replaceable(name: &str) -> bool {
    ["_Znw", "_Zna", "_Zdl", "_Zda"]
        .iter()
        .any(|start| name.starts_with(start))
}

pub fn link<'a>(
    user: Unit<'a>,
    libraries: Libraries<'a, '_>,
    entry: &str,
) -> Result<(Program, Imports)> {
    let names = libraries.runtime.items.iter().map(|item| item.name);
    let mut linker = Linker {
        units: Vec::new(),
        exports: Vec::new(),
        builtins: libraries.builtins.iter().map(String::as_str).collect(),
        adapted: names
            .filter_map(|name| name.strip_prefix(MUSL_PREFIX))
            .collect(),
        open: libraries.open,
        archives: FxHashMap::default(),
        resolved: FxHashMap::default(),
        placed: FxHashMap::default(),
        undefined: FxHashMap::default(),
        functions: Vec::new(),
        globals: Vec::new(),
        files: FxHashMap::default(),
        distinct_files: FxHashMap::default(),
        sources: SourceMap::default(),
    };
    linker.add_unit(user);
    linker.add_unit(libraries.runtime);
    linker.run(entry)
}

impl<'a> Linker<'a, '_> {
    fn add_unit(&mut self, unit: Unit<'a>) {
        let items = unit.items.iter().enumerate();
        let exported = items.filter(|(_, item)| item.linkage == Linkage::Exported);
        self.exports
            .push(exported.map(|(index, item)| (item.name, index)).collect());
        self.units.push(unit);
    }

    fn run(mut self, entry: &str) -> Result<(Program, Imports)> {
        for item in 0..self.units[USER].items.len() {
            if self.units[USER].items[item].is_defined() {
                self.resolve(Place { unit: USER, item })?;
            }
        }
        let defined_entry = match self.units[USER].function(entry) {
            Some(_) => Some(self.named_function(USER, entry)?),
            None => None,
        };
        let start = if entry == FUZZ_ENTRY {
            FUZZ_START
        } else {
            START
        };
        let start = self.named_function(RUNTIME, start)?;
        // Its constructors come before the user's, so it has to be known by now whether it is needed.
        for item in 0..self.units[USER].items.len() {
            if is_of_cxx(self.units[USER].items[item].name) {
                self.resolve(Place { unit: USER, item })?;
            }
        }
        let mut units = Vec::from_iter(
            [RUNTIME]
                .into_iter()
                .chain(self.unit_of(Archive::Libstdcxx)),
        );
        units.push(USER);
        let constructors = self.listed(&units, |unit| &unit.constructors)?;
        units.reverse();
        let destructors = self.listed(&units, |unit| &unit.destructors)?;

        let (mut functions, mut globals) = (PrimaryMap::new(), PrimaryMap::new());
        while let Some(&place) =
            (self.functions.get(functions.len())).or(self.globals.get(globals.len()))
        {
            let definition: Definition = decode(self.units[place.unit].items[place.item].encoded)?;
            let relocate = self.add_locations(place.unit, definition.locations);
            match definition.contents {
                Contents::Function(mut function) => {
                    self.relocate_function(place.unit, &mut function, relocate)?;
                    functions.push(function);
                }
                Contents::Variable(mut global) => {
                    relocate(&mut global.location);
                    self.relocate_variable(place.unit, &mut global)?;
                    globals.push(global);
                }
            }
        }
        let entry = defined_entry.unwrap_or_else(|| {
            functions.push(Function {
                name: entry.to_owned(),
                symbol: entry.to_owned(),
                exported: true,
                ty: None,
                owner: Owner::User,
                location: None,
                results: Vec::new(),
                body: None,
            })
        });
        let imports = (self.units[USER].items.iter().enumerate())
            .filter(|(_, item)| !item.is_defined())
            .filter_map(|(item, declared)| {
                match self.resolved.get(&Place { unit: USER, item })? {
                    Some((Symbol::Function(id), _)) => Some((declared.name.to_owned(), *id)),
                    _ => None,
                }
            })
            .collect();
        let program = Program {
            target: self.units[USER].target.clone(),
            functions,
            globals,
            entry,
            start,
            constructors,
            destructors,
            sources: self.sources,
            types: std::mem::take(&mut self.units[USER].types),
        };
        Ok((program, imports))
    }

    fn named_function(&mut self, unit: usize, name: &str) -> Result<FunctionId> {
        let found = match self.units[unit].function(name) {
            Some(item) => self.function(Place { unit, item })?,
            None => None,
        };
        found.ok_or_else(|| Error::Internal(format!("the function `{name}` is missing")))
    }

    fn function(&mut self, place: Place) -> Result<Option<FunctionId>> {
        Ok(match self.resolve(place)? {
            Some((Symbol::Function(id), _)) => Some(id),
            _ => None,
        })
    }

    fn listed(
        &mut self,
        units: &[usize],
        list: impl for<'u> Fn(&'u Unit<'a>) -> &'u Vec<usize>,
    ) -> Result<Vec<FunctionId>> {
        let mut functions = Vec::new();
        for &unit in units {
            for item in list(&self.units[unit]).clone() {
                functions.extend(self.function(Place { unit, item })?);
            }
        }
        Ok(functions)
    }

    /// What a reference to an item means in the program.
    fn resolve(&mut self, reference: Place) -> Result<Address> {
        if let Some(&known) = self.resolved.get(&reference) {
            return Ok(known);
        }
        let item = self.units[reference.unit].items[reference.item];
        let definition = match item.linkage {
            Linkage::Local => Some(reference),
            _ => self.definition(reference)?,
        };
        let address = match definition {
            Some(place) => Some(self.place(place)),
            None if item.linkage == Linkage::WeaklyImported
                && !self.builtins.contains(item.name) =>
            {
                None
            }
            None => {
                let declaration = *self.undefined.entry(item.name).or_insert(reference);
                Some(self.place(declaration))
            }
        };
        self.resolved.insert(reference, address);
        Ok(address)
    }

    fn definition(&mut self, reference: Place) -> Result<Option<Place>> {
        let item = self.units[reference.unit].items[reference.item];
        let name = item.name;
        if reference.unit != USER && !self.builtins.contains(name) && !is_replaceable(name) {
            // Musl calls its own functions with its own types, so it must not get their adapters.
            let adapted =
                Some(reference.unit) == self.unit_of(Archive::Musl) && self.adapted.contains(name);
            let in_runtime = self.exported(RUNTIME, name).filter(|_| !adapted);
            let own = in_runtime.or(self.exported(reference.unit, name));
            if own.is_some_and(|place| self.units[place.unit].is_function(place.item)) {
                return Ok(own);
            }
        }
        let found = self.exported(USER, name).or(self.exported(RUNTIME, name));
        let weak = item.linkage == Linkage::WeaklyImported;
        if found.is_some() || weak || self.builtins.contains(name) {
            return Ok(found);
        }
        let archive = if is_of_cxx(name) {
            Archive::Libstdcxx
        } else {
            Archive::Musl
        };
        if !self.archives.contains_key(&archive) {
            let fits = |unit: &Unit| {
                architecture(&unit.target.triple) == architecture(&self.units[USER].target.triple)
            };
            let unit = (self.open)(archive)?.filter(fits);
            self.archives
                .insert(archive, unit.is_some().then_some(self.units.len()));
            unit.into_iter().for_each(|unit| self.add_unit(unit));
        }
        let name = name.strip_prefix(MUSL_PREFIX).unwrap_or(name);
        Ok(self
            .unit_of(archive)
            .and_then(|unit| self.exported(unit, name)))
    }

    fn unit_of(&self, archive: Archive) -> Option<usize> {
        *self.archives.get(&archive)?
    }

    fn exported(&self, unit: usize, name: &str) -> Option<Place> {
        let item = *self.exports.get(unit)?.get(name)?;
        Some(Place { unit, item })
    }

    /// Gives the item an id in the program, if it has none yet.
    fn place(&mut self, place: Place) -> (Symbol, i64) {
        if let Some(&symbol) = self.placed.get(&place) {
            return (symbol, 0);
        }
        let symbol = match self.units[place.unit].items[place.item].kind {
            Kind::Alias { item, offset } => {
                let (symbol, base) = self.place(Place { item, ..place });
                return (symbol, base.wrapping_add(offset));
            }
            Kind::Function => {
                self.functions.push(place);
                Symbol::Function(FunctionId::new(self.functions.len() - 1))
            }
            Kind::Variable => {
                self.globals.push(place);
                Symbol::Global(GlobalId::new(self.globals.len() - 1))
            }
        };
        self.placed.insert(place, symbol);
        (symbol, 0)
    }

    fn address(&mut self, unit: usize, symbol: Symbol, offset: i64) -> Result<Constant> {
        let reference = Place {
            unit,
            item: item_of(symbol),
        };
        let (symbol, base) = match (symbol, self.resolve(reference)?) {
            (Symbol::Label(_, block), _) => match self.place(reference) {
                (Symbol::Function(function), _) => (Symbol::Label(function, block), 0),
                other => other,
            },
            (_, Some(address)) => address,
            (_, None) => {
                let unused = 64 - self.units[unit].target.pointer_bits;
                return Ok(Constant::Bits(offset as u64 & u64::MAX >> unused));
            }
        };
        Ok(Constant::Address {
            symbol,
            offset: base.wrapping_add(offset),
        })
    }

    /// Gives the function that renumbers the definition's locations.
    fn add_locations(
        &mut self,
        unit: usize,
        locations: PrimaryMap<LocationId, Location>,
    ) -> impl Fn(&mut Option<LocationId>) + Copy + use<> {
        let first = self.sources.locations.len();
        let shift = move |id: LocationId| LocationId::new(first + id.index());
        for (_, mut location) in locations {
            location.file = *self.files.entry((unit, location.file)).or_insert_with(|| {
                let file = &self.units[unit].files[location.file];
                let entry = self.distinct_files.entry(file.clone());
                *entry.or_insert_with(|| self.sources.files.push(file.clone()))
            });
            if let Some((_, call)) = &mut location.inlined {
                *call = shift(*call);
            }
            self.sources.locations.push(location);
        }
        move |location| *location = location.map(shift)
    }

    fn relocate_function(
        &mut self,
        unit: usize,
        function: &mut Function,
        relocate: impl Fn(&mut Option<LocationId>),
    ) -> Result<()> {
        relocate(&mut function.location);
        let mut outcome = Ok(());
        for block in function
            .body
            .iter_mut()
            .flat_map(|body| body.blocks.values_mut())
        {
            relocate(&mut block.terminator_location);
            for instruction in &mut block.instructions {
                relocate(&mut instruction.location);
            }
            block.for_each_operand_mut(|operand| {
                if let Operand::Constant(Constant::Address { symbol, offset }) = *operand {
                    match self.address(unit, symbol, offset) {
                        Ok(constant) => *operand = Operand::Constant(constant),
                        Err(error) => outcome = Err(error),
                    }
                }
            });
        }
        outcome
    }

    fn relocate_variable(&mut self, unit: usize, global: &mut Global) -> Result<()> {
        let Some(initialiser) = &mut global.initialiser else {
            return Ok(());
        };
        for mut relocation in std::mem::take(&mut initialiser.relocations) {
            // A weak symbol that nothing defines leaves the zeros in place.
            if let Constant::Address { symbol, offset } =
                self.address(unit, relocation.symbol, relocation.addend)?
            {
                (relocation.symbol, relocation.addend) = (symbol, offset);
                initialiser.relocations.push(relocation);
            }
        }
        Ok(())
    }
}
