//! Lodestone's intermediate representation: a whole, linked program as immutable data.
//!
//! It is a register machine over scalars. Aggregates and vectors are already split into their
//! elements, and every size and offset is already a number. It is not in SSA form: a local variable
//! whose address is never taken is a register that is assigned many times.

mod assigned;
mod body;
mod calls;
mod check;
mod debug;
mod instruction;
mod liveness;
mod loops;
mod markers;
mod print;
mod program;
mod rewrite;
mod source;
mod splitter;
mod stretch;
mod types;
mod verify;

pub use body::{Block, BlockId, Body, Edge, Parameter, Reg, Register, Terminator};
pub use calls::CallGraph;
pub use check::{Check, Folded, Rule};
pub use debug::{
    Home, Member, Signature, SourceType, SourceTypes, TypeId, TypeKind, Variable, names_a_length,
};
pub use instruction::{
    AccessMode, Argument, BinaryOp, ByValue, Call, Checks, Constant, Extension, FloatOp,
    FloatPredicate, Index, Instruction, MemoryOrder, Operand, Operation, OverflowOp, Predicate,
    Rounding, Trap, UnaryOp,
};
pub use liveness::Liveness;
pub use loops::Loop;
pub use markers::{MarkerPath, Point};
pub use program::{
    Function, FunctionId, Global, GlobalId, Initialiser, OVERLAP_TEST, Owner, Program, Relocation,
    Symbol, is_called,
};
pub use source::{FileId, Location, LocationId, SourceFile, SourceMap, source_path};
pub use splitter::{Cursor, Splitter};
pub use stretch::{Departure, Stretch};
pub use types::{FloatFormat, Target, Type, VaList};
