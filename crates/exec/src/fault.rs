//! What went wrong on a path. A fault is cheap to make, since most checks pass and most failures
//! repeat a known bug.

use std::borrow::Cow;

use lodestone_cases::BugKind;
use lodestone_ir::{FunctionId, OverflowOp, Rule};
use smallvec::{SmallVec, smallvec};

use crate::code::Site;
use crate::memory::Allocator;
use crate::threads::{Party, Race};
use crate::value::{Origin, Segment, Value};
use crate::{Access, AccessKind, State};

#[derive(Clone, Debug)]
pub enum Fault {
    Plain(BugKind, Cow<'static, str>),
    Memory(BugKind, Access),
    /// An access within its object, to bytes that are protected against it.
    Protected(BugKind, Access),
    /// A copy of this many bytes, from the second pointer to the first.
    Overlap([Value; 3]),
    /// The block is freed by another allocator than its own, or with this size, which it does not have.
    MismatchedFree {
        block: Origin,
        allocating: Allocator,
        freeing: Allocator,
        stated_size: Option<Value>,
    },
    /// With the check's operands and their widths.
    Rule(BugKind, Rule, Vec<(Value, u32)>),
    /// A call of this function finds no room.
    StackOverflow(FunctionId),
    /// The loop that ends at this operation has come back to a state that it had before.
    Hang(Site),
    Race(Box<Race>),
    /// The running thread waits for ever, and so do these.
    Deadlock(Vec<Party>),
    Shift {
        amount: Value,
        width: u32,
    },
    SignedOverflow {
        op: OverflowOp,
        width: u32,
        lhs: Value,
        rhs: Value,
    },
    User {
        message: String,
        label: String,
    },
    /// One that the C library found. Each `%` in the text stands for the next of the numbers, while they last.
    Library {
        kind: BugKind,
        text: String,
        numbers: Vec<Value>,
    },
    /// The blocks that nothing points to at the exit, each with the site of its allocation.
    Leaks(Vec<(Origin, Site)>),
}

impl Fault {
    pub(crate) const DIVISION_BY_ZERO: Fault =
        Fault::plain(BugKind::DivisionByZero, "division by zero");
    pub(crate) const DIVISION_OVERFLOW: Fault = Fault::plain(
        BugKind::DivisionOverflow,
        "division of the least integer by -1",
    );

    pub const fn plain(kind: BugKind, message: &'static str) -> Fault {
        Fault::Plain(kind, Cow::Borrowed(message))
    }

    /// A use after free that is itself a free is a double free, and any other bad free is invalid.
    pub fn memory(kind: BugKind, access: Access) -> Fault {
        let kind = match (access.kind, kind) {
            (AccessKind::Free, BugKind::UseAfterFree) => BugKind::DoubleFree,
            (AccessKind::Free, _) => BugKind::InvalidFree,
            _ => kind,
        };
        Fault::Memory(kind, access)
    }

    /// The fault of an access through a pointer whose object's life has ended.
    pub fn dead(access: Access) -> Fault {
        match access.pointer.origin().segment() {
            Some(Segment::Stack) => Fault::memory(BugKind::UseAfterReturn, access),
            _ => Fault::memory(BugKind::UseAfterFree, access),
        }
    }

    pub fn kind(&self) -> BugKind {
        match self {
            Fault::Plain(kind, _) | Fault::Memory(kind, _) | Fault::Library { kind, .. } => *kind,
            Fault::Protected(kind, _) | Fault::Rule(kind, ..) => *kind,
            Fault::Overlap(_) => BugKind::Overlap,
            Fault::MismatchedFree { .. } => BugKind::MismatchedFree,
            Fault::StackOverflow(_) => BugKind::StackOverflow,
            Fault::Hang(_) => BugKind::Hang,
            Fault::Race(_) => BugKind::DataRace,
            Fault::Deadlock(_) => BugKind::Deadlock,
            Fault::Shift { .. } => BugKind::Shift,
            Fault::SignedOverflow { .. } => BugKind::SignedOverflow,
            Fault::User { .. } => BugKind::User,
            Fault::Leaks(_) => BugKind::Leak,
        }
    }

    /// Where its bugs lie. Only leaks have several.
    pub fn sites(&self, state: &State) -> SmallVec<[Site; 1]> {
        match self {
            Fault::Leaks(leaks) => leaks.iter().map(|&(_, site)| site).collect(),
            &Fault::StackOverflow(function) => smallvec![Site { function, pc: 0 }],
            &Fault::Hang(site) => smallvec![site],
            _ => smallvec![state.user_site()],
        }
    }
}
