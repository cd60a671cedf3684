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
    UseAfterScope,
    Overlap,
    Misaligned,
    ArrayLength,
    StackOverflow,
    Hang,
    Exit,
    ConversionOverflow,
    PointerOverflow,
    InvalidArgument,
    InvalidBool,
    CallType,
    MismatchedFree,
    UncaughtException,
    Panic,
    DataRace,
    Deadlock,
}

impl BugKind {
    pub const ALL: [Self; 34] = [
        Self::OutOfBounds,
        Self::NullDereference,
        Self::UseAfterFree,
        Self::UseAfterReturn,
        Self::DoubleFree,
        Self::InvalidFree,
        Self::ReadOnlyWrite,
        Self::DivisionByZero,
        Self::DivisionOverflow,
        Self::Shift,
        Self::Assertion,
        Self::Abort,
        Self::Unreachable,
        Self::User,
        Self::SignedOverflow,
        Self::Leak,
        Self::Uninitialised,
        Self::UseAfterScope,
        Self::Overlap,
        Self::Misaligned,
        Self::ArrayLength,
        Self::StackOverflow,
        Self::Hang,
        Self::Exit,
        Self::ConversionOverflow,
        Self::PointerOverflow,
        Self::InvalidArgument,
        Self::InvalidBool,
        Self::CallType,
        Self::MismatchedFree,
        Self::UncaughtException,
        Self::Panic,
        Self::DataRace,
        Self::Deadlock,
    ];

    /// The name in `summary.json` and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::NullDereference => "null-dereference",
            Self::UseAfterFree => "use-after-free",
            Self::UseAfterReturn => "use-after-return",
            Self::DoubleFree => "double-free",
            Self::InvalidFree => "invalid-free",
            Self::ReadOnlyWrite => "read-only-write",
            Self::DivisionByZero => "division-by-zero",
            Self::DivisionOverflow => "division-overflow",
            Self::Shift => "shift",
            Self::Assertion => "assertion",
            Self::Abort => "abort",
            Self::Unreachable => "unreachable",
            Self::User => "user",
            Self::SignedOverflow => "signed-overflow",
            Self::Leak => "leak",
            Self::Uninitialised => "uninitialised",
            Self::UseAfterScope => "use-after-scope",
            Self::Overlap => "overlap",
            Self::Misaligned => "misaligned",
            Self::ArrayLength => "array-length",
            Self::StackOverflow => "stack-overflow",
            Self::Hang => "hang",
            Self::Exit => "exit",
            Self::ConversionOverflow => "conversion-overflow",
            Self::PointerOverflow => "pointer-overflow",
            Self::InvalidArgument => "invalid-argument",
            Self::InvalidBool => "invalid-bool",
            Self::CallType => "call-type",
            Self::MismatchedFree => "mismatched-free",
            Self::UncaughtException => "uncaught-exception",
            Self::Panic => "panic",
            Self::DataRace => "data-race",
            Self::Deadlock => "deadlock",
        }
    }

    pub fn from_name(name: &str) -> Option<BugKind> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// For a name as people type it. The error lists the kinds.
impl std::str::FromStr for BugKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name
            .trim()
            .to_lowercase()
            .replace("uninitialized", "uninitialised");
        let all = || BugKind::ALL.map(BugKind::name).join(", ");
        BugKind::from_name(&name).ok_or_else(|| format!("the kinds are {}", all()))
    }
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
    /// Whether the stack was so deep that its outer frames are missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stack_cut: bool,
    pub object: Option<ObjectReport>,
    /// The program's own name for a `user` bug: the suffix given to `klee_report_error`.
    pub label: Option<String>,
    /// What the path took for granted on its way here. If one is wrong, the bug may not happen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guesses: Vec<Guess>,
    /// The other access of a race, or the other threads of a deadlock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Other>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Other {
    /// What happens at the place, as in "thread 2 waits".
    pub detail: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guess {
    pub detail: String,
    #[serde(flatten)]
    pub place: Place,
}

/// What two reports of the same bug have in common: its kind, file, line and function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BugIdentity(BugKind, String, u32, String);

impl Bug {
    pub fn identity(&self) -> BugIdentity {
        let Place {
            file,
            line,
            function,
            ..
        } = &self.place;
        BugIdentity(self.kind, file.clone(), *line, function.clone())
    }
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
    /// A sequence of calls has passed it to the library.
    Argument,
    /// A fragment takes it to exist.
    Assumed,
}
