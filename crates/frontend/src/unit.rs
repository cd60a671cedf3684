//! A lowered module that is not linked yet. Its items are encoded one by one, so that linking
//! decodes only those that the program reaches.
//!
//! Inside a unit, every address is `Symbol::Global(i)` or `Symbol::Label(i, _)`, where `i` indexes
//! `items`, whatever the item's kind. Each definition has its own table of locations.

use cranelift_entity::{EntityRef, PrimaryMap};
use lodestone_ir::{
    FileId, Function, Global, GlobalId, Location, LocationId, SourceFile, SourceTypes, Symbol,
    Target, TypeId,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Unit<'a> {
    pub target: Target,
    #[serde(borrow)]
    pub items: Vec<Item<'a>>,
    /// Indices into `items`, in the order in which they run.
    pub constructors: Vec<usize>,
    pub destructors: Vec<usize>,
    pub files: PrimaryMap<FileId, SourceFile>,
    /// Empty but for the user's code.
    pub types: SourceTypes,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Item<'a> {
    /// The name for the linker.
    pub name: &'a str,
    pub kind: Kind,
    pub linkage: Linkage,
    /// An encoded `Definition`; empty for an alias.
    #[serde(with = "serde_bytes")]
    pub encoded: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Variable,
    Alias { item: usize, offset: i64 },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Local,
    Exported,
    Imported,
    /// Null if nothing defines it.
    WeaklyImported,
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub contents: Contents,
    pub locations: PrimaryMap<LocationId, Location>,
}

#[derive(Serialize, Deserialize)]
pub enum Contents {
    Function(Function),
    Variable(Global),
}

impl Contents {
    pub fn for_each_type(&mut self, visit: impl Fn(&mut Option<TypeId>)) {
        match self {
            Contents::Variable(global) => visit(&mut global.ty),
            Contents::Function(function) => {
                visit(&mut function.ty);
                let variables = function.body.iter_mut().flat_map(|b| &mut b.variables);
                variables.for_each(|variable| visit(&mut variable.ty));
            }
        }
    }
}

impl Item<'_> {
    pub fn is_defined(&self) -> bool {
        matches!(self.linkage, Linkage::Local | Linkage::Exported)
    }
}

impl Unit<'_> {
    /// The function of that name, even a static one.
    pub fn function(&self, name: &str) -> Option<usize> {
        let index = self
            .items
            .iter()
            .position(|item| item.name == name && item.is_defined());
        index.filter(|&index| self.is_function(index))
    }

    pub fn is_function(&self, item: usize) -> bool {
        match self.items[item].kind {
            Kind::Alias { item, .. } => self.is_function(item),
            kind => kind == Kind::Function,
        }
    }
}

pub fn symbol_of(item: usize) -> Symbol {
    Symbol::Global(GlobalId::new(item))
}

pub fn item_of(symbol: Symbol) -> usize {
    match symbol {
        Symbol::Global(id) => id.index(),
        Symbol::Function(id) | Symbol::Label(id, _) => id.index(),
    }
}
