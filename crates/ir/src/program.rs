//! A linked program: its functions and global variables.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use crate::{BlockId, Body, LocationId, SourceMap, SourceTypes, Target, Type, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub target: Target,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The function under test, usually `main`. A library has none, and then this has no body.
    pub entry: FunctionId,
    /// The C runtime's start-up code, which takes `argc`, `argv` and `envp` and calls `entry`.
    pub start: FunctionId,
    /// In the order in which they run.
    pub constructors: Vec<FunctionId>,
    /// In the order in which they run.
    pub destructors: Vec<FunctionId>,
    pub sources: SourceMap,
    pub types: SourceTypes,
}

/// Whose code a function or variable is. Bugs are placed, and coverage is counted, in the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Owner {
    User,
    /// The part of C++'s or Rust's standard library that is compiled into the user's code.
    Standard,
    /// What a native program would find in the system's libraries.
    Runtime,
}

/// Is in the symbol of the function with which a `std::string` asks whether a pointer is into it. That orders the
/// addresses of two objects, with one result wherever they lie.
pub const OVERLAP_TEST: &str = "11_M_disjunct";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The name in the source, with its namespaces. Overloads and static functions may share one.
    pub name: String,
    /// The name in the linked module, which no other function of its owner has.
    pub symbol: String,
    /// Whether other files can call it.
    pub exported: bool,
    /// A `TypeKind::Function`.
    pub ty: Option<TypeId>,
    pub owner: Owner,
    pub location: Option<LocationId>,
    pub results: Vec<Type>,
    /// `None` when nothing defines the function: it is a built-in of the engine, or unknown.
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    /// The name in the source; empty for a string literal or another unnamed constant.
    pub name: String,
    /// The name in the linked module, which no other variable of its owner has.
    pub symbol: String,
    /// Whether other files can name it.
    pub exported: bool,
    pub ty: Option<TypeId>,
    pub owner: Owner,
    pub location: Option<LocationId>,
    pub size: u64,
    pub align: u32,
    pub read_only: bool,
    /// Whether each thread has its own.
    pub thread_local: bool,
    /// `None` when nothing defines the variable.
    pub initialiser: Option<Initialiser>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Initialiser {
    /// The first bytes of the variable. The rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A pointer in an initialiser: the address of `symbol` plus `addend`, stored at `offset`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
}

/// Something whose address the engine chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    Function(FunctionId),
    Global(GlobalId),
    /// The target of a computed `goto`. Its address is the function's plus one plus the block's
    /// index, so the difference of two labels is a constant.
    Label(FunctionId, BlockId),
}

impl Program {
    /// It has none if it is a library.
    pub fn entry_body(&self) -> Option<&Body> {
        self.functions[self.entry].body.as_ref()
    }

    pub fn user_body(&self, function: FunctionId) -> Option<&Body> {
        let function = &self.functions[function];
        (function.body.as_ref()).filter(|_| function.owner == Owner::User)
    }

    /// The functions that the user's code defines.
    pub fn user_bodies(&self) -> impl Iterator<Item = (FunctionId, &Body)> {
        (self.functions.keys()).filter_map(|id| Some((id, self.user_body(id)?)))
    }
}

/// Whether a user who writes `wanted` may mean the function with this name. Leading namespaces are optional.
pub fn is_called(name: &str, wanted: &str) -> bool {
    name.strip_suffix(wanted)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
}

impl Global {
    /// Whether its value is known and cannot change.
    pub fn is_constant(&self) -> bool {
        self.read_only && self.initialiser.is_some()
    }
}
