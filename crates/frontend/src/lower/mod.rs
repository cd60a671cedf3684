//! Lowers an LLVM module to a unit of our IR.
//!
//! Blocks and branches stay exactly as LLVM has them. What we cannot express becomes a trap on the
//! path that reaches it, so no single function can fail the load.

mod assembly;
mod atomics;
mod bits;
mod call;
mod checks;
mod coalesce;
mod constant;
mod control;
mod emit;
mod float;
mod function;
mod instruction;
mod intrinsic;
mod locations;
mod masked;
mod memory;
mod offsets;
mod promote;
mod shape;
mod source_types;
mod undefined;
mod unwinding;
mod vector;
mod x86;

use cranelift_entity::PrimaryMap;
use lodestone_ir::{Constant, Function, Global, Owner, Target, Type, TypeId, VaList};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::input::architecture;
use crate::language::source_name;
use crate::llvm::{self, Context, Layout, Metadata, Module, Value};
use crate::load::encode;
use crate::parameters::CALLER;
use crate::standard;
use crate::unit::{Contents, Definition, Item, Kind, Linkage, Unit, item_of};
pub use assembly::is_opaque_assembly;
use locations::{Files, Locations};
pub use offsets::object_size;
pub use promote::promotable;
pub use source_types::TypeReader;
pub use undefined::{DEMOTED, checks, is_optimised, is_scalar_poison, mark_unoptimised};

/// Something that we cannot execute, named for users.
struct Unsupported(String);

type Lowering<T> = Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>) -> Lowering<T> {
    Err(Unsupported(what.into()))
}

type NewItem = (String, Kind, Linkage, Option<Definition>);

struct ModuleLowerer {
    context: Context,
    layout: Layout,
    target: Target,
    owner: Owner,
    /// See `Request::sanitize`.
    sanitize: bool,
    /// The index of each of the module's symbols among the unit's items.
    indices: FxHashMap<Value, usize>,
    /// The items that lowering has made. They follow the module's symbols.
    added: Vec<NewItem>,
    /// Among those, the functions of the C runtime and the unwinder's tables.
    library_calls: FxHashMap<String, usize>,
    tables: FxHashMap<unwinding::Table, usize>,
    standard_variables: standard::Variables,
    files: Files,
    types: TypeReader,
    warnings: Vec<String>,
}

/// Gives the encoded unit, and warnings.
pub fn lower(module: Module, owner: Owner, sanitize: bool) -> Result<(Vec<u8>, Vec<String>)> {
    module.expose_declarations();
    let is_list = |symbol: &Value| symbol.linkage() == llvm::Linkage::APPENDING;
    let (lists, symbols): (Vec<_>, Vec<_>) = module.symbols().partition(is_list);
    let mut lowerer = ModuleLowerer {
        context: module.context(),
        layout: module.layout(),
        target: target(module)?,
        owner,
        sanitize,
        indices: symbols.iter().copied().zip(0..).collect(),
        added: Vec::new(),
        library_calls: FxHashMap::default(),
        tables: FxHashMap::default(),
        standard_variables: standard::Variables::default(),
        files: Files::default(),
        types: TypeReader::new(module.context(), module.layout().pointer_size().into()),
        warnings: Vec::new(),
    };
    let mut items = Vec::new();
    for &symbol in &symbols {
        let (kind, definition) = lowerer.item(symbol);
        items.push((symbol.name(), kind, linkage(symbol), definition));
    }
    items.append(&mut lowerer.added);
    let list = |name: &str| match lists.iter().find(|list| list.name() == name) {
        Some(&list) => lowerer.by_priority(list),
        None => Vec::new(),
    };
    let mut constructors = lowerer.in_init_array(module);
    constructors.extend(list("llvm.global_ctors"));
    let destructors = list("llvm.global_dtors").into_iter().rev().collect();
    let (types, renumber) = lowerer.types.finish();
    let encoded: Vec<Vec<u8>> = (items.iter_mut())
        .map(|(.., definition)| {
            definition.take().map_or(Vec::new(), |mut definition| {
                definition.contents.for_each_type(&renumber);
                encode(&definition)
            })
        })
        .collect();
    let unit = Unit {
        constructors,
        destructors,
        types,
        items: (items.iter().zip(&encoded))
            .map(|(&(ref name, kind, linkage, _), encoded)| Item {
                name,
                kind,
                linkage,
                encoded,
            })
            .collect(),
        target: lowerer.target,
        files: lowerer.files.table,
    };
    Ok((encode(&unit), lowerer.warnings))
}

fn target(module: Module) -> Result<Target> {
    let triple = match module.triple() {
        unstated if unstated.is_empty() => format!("{}-linux-gnu", std::env::consts::ARCH),
        triple => triple,
    };
    let pointer_bits = module.layout().pointer_size() * 8;
    let refuse = |why: &str| {
        Err(Error::Input(format!(
            "the program is compiled for {triple}, which {why}. Lodestone runs code for \
             little-endian targets with 32-bit or 64-bit pointers"
        )))
    };
    if !module.layout().is_little_endian() {
        return refuse("is big-endian");
    }
    if !matches!(pointer_bits, 32 | 64) {
        return refuse(&format!("has {pointer_bits}-bit pointers"));
    }
    let own_convention = triple.contains("apple") || triple.contains("windows");
    let va_list = match architecture(&triple) {
        "x86_64" if !triple.contains("windows") => VaList::X86_64,
        "aarch64" if !own_convention => VaList::AArch64,
        "i386" => VaList::PackedPointer,
        _ => VaList::AlignedPointer,
    };
    Ok(Target {
        triple,
        pointer_bits,
        va_list,
    })
}

fn linkage(symbol: Value) -> Linkage {
    match symbol.linkage() {
        llvm::Linkage::EXTERNAL_WEAK => Linkage::WeaklyImported,
        _ if symbol.is_declaration() => Linkage::Imported,
        linkage if linkage.is_local() => Linkage::Local,
        _ => Linkage::Exported,
    }
}

impl ModuleLowerer {
    fn item(&mut self, symbol: Value) -> (Kind, Option<Definition>) {
        if symbol.is_function() {
            return (Kind::Function, Some(self.function(symbol)));
        }
        if symbol.is_variable() {
            return (Kind::Variable, Some(self.variable(symbol)));
        }
        match symbol.is_alias().then(|| self.evaluate(symbol.aliasee())) {
            Some(Some(Constant::Address { symbol, offset })) => (
                Kind::Alias {
                    item: item_of(symbol),
                    offset,
                },
                None,
            ),
            // An `ifunc`, whose resolver asks the processor what it can do.
            _ => (
                Kind::Function,
                Some(self.bodiless(symbol.name(), Vec::new())),
            ),
        }
    }

    fn bodiless(&self, name: String, results: Vec<Type>) -> Definition {
        let function = Function {
            symbol: name.clone(),
            exported: true,
            ty: None,
            name,
            owner: self.owner,
            location: None,
            results,
            body: None,
        };
        Definition {
            contents: Contents::Function(function),
            locations: PrimaryMap::new(),
        }
    }

    fn source_type(&mut self, described: Option<Metadata>, owner: Owner) -> Option<TypeId> {
        let described = described.filter(|_| owner == Owner::User)?;
        self.types.type_of(&described.describe(self.context))
    }

    fn function(&mut self, function: Value) -> Definition {
        let mut locations = Locations::default();
        let symbol = function.name();
        let owner = match self.owner {
            _ if symbol.starts_with(CALLER) => Owner::Runtime,
            Owner::User if standard::has_function(function) => Owner::Standard,
            owner => owner,
        };
        let own = function
            .subprogram()
            .map(|it| (it.file(), it.subprogram_line()));
        let is_hidden = |file: Metadata| owner == Owner::User && standard::has_file(file);
        let first_of_user = || {
            let found = function
                .instructions()
                .filter_map(Value::location)
                .find(|&it| !standard::has_location(it));
            found.map(|it| (it.scope().file(), it.line()))
        };
        let start = own
            .filter(|it| !it.0.is_some_and(is_hidden))
            .or_else(first_of_user);
        let location = start.and_then(|(file, line)| locations.line(&mut self.files, file, line));
        let body = (!function.is_declaration())
            .then(|| function::lower_body(self, &mut locations, function, location, owner));
        let results = self
            .scalar_types(function.value_type().return_type())
            .unwrap_or_default();
        let function = Function {
            name: source_name(&symbol),
            symbol,
            exported: !function.linkage().is_local(),
            ty: self.source_type(function.subprogram(), owner),
            owner,
            location,
            results,
            body,
        };
        Definition {
            contents: Contents::Function(function),
            locations: locations.table,
        }
    }

    fn variable(&mut self, variable: Value) -> Definition {
        let mut locations = Locations::default();
        let described = variable.debug_variable();
        let name = match described.and_then(|d| d.variable_name(self.context)) {
            Some(name) => name,
            None if variable.linkage() == llvm::Linkage::PRIVATE => String::new(),
            None if variable.name().starts_with("_Z") => source_name(&variable.name()),
            None => variable.name(),
        };
        let ty = variable.value_type();
        let (mut size, natural_align) = match ty.is_sized() {
            true => (self.layout.size_of(ty), self.layout.align_of(ty)),
            false => (0, 1),
        };
        let initialiser = variable.initialiser().and_then(|contents| {
            if let Some(table) = self.absolute_table(variable) {
                size = table.relocations.len() as u64 * self.pointer_size();
                return Some(table);
            }
            let initialiser = self.initialiser(contents);
            let warn = |Unsupported(what)| {
                self.warnings
                    .push(format!("`{name}` is left undefined: its value has {what}"));
            };
            initialiser.map_err(warn).ok()
        });
        let owner = match self.owner {
            Owner::User if self.standard_variables.has(variable) => Owner::Standard,
            owner => owner,
        };
        let global = Global {
            name,
            symbol: variable.name(),
            exported: !variable.linkage().is_local(),
            ty: self.source_type(described, owner),
            owner,
            location: described.and_then(|d| {
                locations.line(&mut self.files, d.variable_file(), d.variable_line())
            }),
            size,
            align: Some(variable.alignment())
                .filter(|&align| align > 0)
                .unwrap_or(natural_align),
            read_only: variable.is_read_only(),
            thread_local: variable.is_thread_local(),
            initialiser,
        };
        Definition {
            contents: Contents::Variable(global),
            locations: locations.table,
        }
    }

    /// The functions of a list of constructors or destructors, the lowest priority first.
    fn by_priority(&self, list: Value) -> Vec<usize> {
        let entries = list.initialiser().filter(|entries| !entries.is_zero());
        let mut functions: Vec<_> = (entries.into_iter().flat_map(Value::operands))
            .filter_map(|entry| match self.evaluate(entry.element(1)?)? {
                Constant::Address { symbol, .. } => {
                    Some((entry.element(0)?.unsigned_value(), item_of(symbol)))
                }
                _ => None,
            })
            .collect();
        functions.sort_by_key(|&(priority, _)| priority);
        functions.into_iter().map(|(_, item)| item).collect()
    }

    /// The functions whose addresses the program puts in that section, as Rust's library does.
    fn in_init_array(&self, module: Module) -> Vec<usize> {
        let mut entries = Vec::from_iter(
            module
                .variables()
                .filter(|it| it.section().starts_with(".init_array")),
        );
        // A suffix is a priority, and comes before none.
        entries.sort_by_key(|it| (it.section() == ".init_array", it.section()));
        let contents = entries
            .into_iter()
            .filter_map(|it| self.initialiser(it.initialiser()?).ok());
        contents
            .flat_map(|it| it.relocations)
            .map(|it| item_of(it.symbol))
            .collect()
    }

    fn add_item(&mut self, item: NewItem) -> usize {
        self.added.push(item);
        self.indices.len() + self.added.len() - 1
    }

    /// The item for a function of the C library.
    fn library_function(&mut self, name: &str, results: &[Type]) -> usize {
        self.library_calls.get(name).copied().unwrap_or_else(|| {
            let definition = self.bodiless(name.into(), results.into());
            let item = self.add_item((
                name.into(),
                Kind::Function,
                Linkage::Imported,
                Some(definition),
            ));
            self.library_calls.insert(name.into(), item);
            item
        })
    }
}
