//! A replay case: a fragment of the program, the state that it starts in, and the way that it goes.
//!
//! A case holds only the bytes on which its way depends. Blocks, slots and symbols are those of the
//! folder's `program.bc`.

use serde::{Deserialize, Serialize};

use crate::{Bug, Input, Scalar};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub strategy: Strategy,
    pub start: Start,
    /// The marker paths that the case takes, in the order in which they end, as positions in the
    /// folder's `markers.json`.
    pub markers: Vec<u32>,
    pub ending: CaseEnding,
}

/// How much of the state was unconstrained. Each strategy includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Strategy {
    /// The inputs of an entry point.
    #[serde(rename = "uInp")]
    Inputs,
    /// A function's arguments, and the global variables.
    #[serde(rename = "uExt")]
    External,
    /// Whatever its callees return and write.
    #[serde(rename = "uStub")]
    Stubs,
    /// Its local variables, at a block inside it.
    #[serde(rename = "uInt")]
    Internal,
}

impl Strategy {
    pub const ALL: [Self; 4] = [Self::Inputs, Self::External, Self::Stubs, Self::Internal];

    pub fn name(self) -> &'static str {
        match self {
            Self::Inputs => "uInp",
            Self::External => "uExt",
            Self::Stubs => "uStub",
            Self::Internal => "uInt",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// The whole program runs from `main`, with these inputs, as it does for a test.
    Program(Vec<Input>),
    Fragment(Fragment),
}

/// One call of a function. No constructor has run, and the C library is as a process finds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fragment {
    /// The function's symbol.
    pub function: String,
    /// Where it starts. In any block but the first, nothing is live but the function's stack slots.
    pub block: u32,
    /// One for each parameter of the compiled function. A struct passed in memory is a pointer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Word>,
    /// For a start inside the function. Bytes that are not given are uninitialised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locals: Vec<Local>,
    /// Bytes that are not given have their initial values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globals: Vec<GlobalData>,
    /// Blocks from `malloc`, which the fragment may free. Bytes that are not given are zero.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Object>,
    /// Every call to a stub, in order. A function that is named here never runs, except as the
    /// fragment itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stubs: Vec<StubCall>,
}

/// A value that is passed or returned in a register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Word {
    /// Little-endian, and as many as the type needs. A null pointer is an integer.
    Bytes(Scalar, #[serde(with = "crate::hex_bytes")] Vec<u8>),
    Pointer(Pointer),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub to: Referent,
    /// In bytes. A pointer that is only compared may lie outside its object.
    pub offset: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Referent {
    /// A position in `Fragment::objects`.
    Object(u32),
    /// A variable, by its symbol.
    Global(String),
    /// A function, by its symbol.
    Function(String),
    /// A stack slot of the fragment's function. Only a start inside the function has these.
    Local(u32),
    /// A function that is nothing but a stub. `StubCall::callee` names it.
    Stub(String),
}

/// Some of the bytes of an object, in the order of their offsets, and not overlapping.
pub type Data = Vec<Piece>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub offset: u64,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contents {
    Bytes(#[serde(with = "crate::hex_bytes")] Vec<u8>),
    Pointer(Pointer),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Local {
    /// Which of the function's `alloca` instructions it is, counted from zero.
    pub slot: u32,
    /// Empty for the compiler's temporaries.
    pub name: String,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlobalData {
    pub symbol: String,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// How the fragment first reached it, as a C expression: `list->next`.
    pub name: String,
    /// The name in C of the type of its elements, if that is known.
    #[serde(rename = "type")]
    pub ty: Option<String>,
    pub size: u64,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StubCall {
    /// The symbol of a function, or the name in a `Referent::Stub`.
    pub callee: String,
    /// One for each scalar that the call expects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Word>,
    /// What it stores through its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globals: Vec<GlobalData>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// A position among the compiled call's arguments. The offsets count from where it points.
    pub argument: u32,
    pub data: Data,
}

/// What follows the case's last marker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseEnding {
    /// The fragment returns.
    Return,
    /// The program exits with this status.
    Exit(u8),
    /// Nothing is known, so a replay stops at that marker.
    Stop,
    /// The bug happens before the next marker.
    Bug(Box<Bug>),
}

impl Fragment {
    /// The data for variables, at the start and from stubs.
    pub fn all_globals(&self) -> impl Iterator<Item = &GlobalData> {
        (self.globals.iter()).chain(self.stubs.iter().flat_map(|stub| &stub.globals))
    }

    pub fn all_pointers(&self) -> impl Iterator<Item = &Pointer> {
        let stubs = || self.stubs.iter();
        let stored = (self.objects.iter().map(|object| &object.data))
            .chain(self.locals.iter().map(|local| &local.data))
            .chain(self.all_globals().map(|global| &global.data))
            .chain(
                stubs()
                    .flat_map(|stub| &stub.outputs)
                    .map(|output| &output.data),
            )
            .flatten()
            .filter_map(|piece| match &piece.contents {
                Contents::Pointer(pointer) => Some(pointer),
                Contents::Bytes(_) => None,
            });
        let passed = (self
            .arguments
            .iter()
            .chain(stubs().flat_map(|stub| &stub.results)))
        .filter_map(|word| match word {
            Word::Pointer(pointer) => Some(pointer),
            Word::Bytes(..) => None,
        });
        stored.chain(passed)
    }
}

/// The offset behind the last byte that is given.
pub fn end_of(data: &[Piece], pointer_size: u64) -> u64 {
    data.last().map_or(0, |piece| {
        piece.offset.saturating_add(match &piece.contents {
            Contents::Bytes(bytes) => bytes.len() as u64,
            Contents::Pointer(_) => pointer_size,
        })
    })
}
