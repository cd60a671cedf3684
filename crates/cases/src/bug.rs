//! A bug, with what a person needs to understand it.

use serde::{Deserialize, Serialize};

use crate::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BugKind {
    OutOfBounds,
    NullDereference,
    UseAfterFree,
    UseAfterReturn,
    DoubleFree,
    InvalidFree,
    ReadOnlyWrite,
    DivisionByZero,
    DivisionOverflow,
    Shift,
    Assertion,
    Abort,
    Unreachable,
    User,
    SignedOverflow,
    Leak,
    Uninitialised,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bug {
    pub kind: BugKind,
    /// The innermost frame in the user's code.
    #[serde(flatten)]
    pub place: Place,
    /// What happened on the test's input: "read of 4 bytes at offset 16".
    pub message: String,
    /// The call stack, innermost first.
    pub stack: Vec<Place>,
    pub object: Option<ObjectReport>,
    /// The program's own name for a `user` bug: the suffix given to `klee_report_error`.
    pub label: Option<String>,
}

/// The object that a memory bug concerns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectReport {
    pub kind: ObjectKind,
    pub name: Option<String>,
    /// In bytes, on the test's input.
    pub size: Option<u64>,
    pub allocated: Option<Place>,
    /// Where it was freed.
    pub freed: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ObjectKind {
    Global,
    Stack,
    Heap,
}
