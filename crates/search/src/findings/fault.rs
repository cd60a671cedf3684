//! What went wrong, and how to put it to users once a test's inputs are chosen.
//!
//! A fault is cheap to make, since most checks pass and most failures repeat a known bug.

use std::borrow::Cow;

use lodestone_cases::{Bug, BugKind, ObjectKind, ObjectReport};
use lodestone_ir::{BinaryOp, Operation, OverflowOp, Predicate};
use lodestone_solver::{Path, Term};

use crate::interpret::{Access, AccessKind, Machine};
use crate::memory::{Object, Source};
use crate::state::State;
use crate::value::{Origin, Segment, Value, sign_extend};

#[derive(Clone, Debug)]
pub enum Fault {
    Plain(BugKind, Cow<'static, str>),
    Memory(BugKind, Access),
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
}

impl Fault {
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
            Fault::Plain(kind, _) | Fault::Memory(kind, _) => *kind,
            Fault::Shift { .. } => BugKind::Shift,
            Fault::SignedOverflow { .. } => BugKind::SignedOverflow,
            Fault::User { .. } => BugKind::User,
        }
    }
}

/// AddressSanitizer keeps at least this much unused on each side of an object.
const RED_ZONE: u64 = 12;

impl<'p> Machine<'p> {
    /// Conditions that make a fault plain to see natively, best first: an overflow is at its clearest
    /// when it only just leaves its object.
    pub(super) fn clearest_cases(&mut self, state: &State<'p>, fault: &Fault) -> Vec<Term> {
        let Fault::Memory(BugKind::OutOfBounds, access) = fault else {
            return Vec::new();
        };
        let Some(object) = state.memory.get(access.pointer.origin()) else {
            return Vec::new();
        };
        let bits = self.pointer_bits;
        let offset = self.binary(
            BinaryOp::Sub,
            bits,
            access.pointer,
            Value::concrete(object.address),
        );
        let end = self.binary(BinaryOp::Add, bits, offset, access.length);
        let at_end = self.compare(Predicate::Eq, bits, offset, object.size());
        let mut is_near = |from: Value, to: Value| {
            let distance = self.binary(BinaryOp::Sub, bits, to, from);
            self.compare(Predicate::Ule, bits, distance, Value::concrete(RED_ZONE))
        };
        [
            at_end,
            is_near(object.size(), end),
            is_near(offset, Value::ZERO),
        ]
        .into_iter()
        .filter_map(Value::term)
        .collect()
    }

    pub fn describe(&mut self, state: &State<'p>, path: &Path, fault: &Fault) -> Bug {
        let mut bug = Bug {
            kind: fault.kind(),
            place: self.image.user_place(state),
            message: String::new(),
            stack: self.image.stack(state),
            object: None,
            label: None,
        };
        bug.message = match fault {
            Fault::Plain(_, message) => message.to_string(),
            Fault::User { message, label } => {
                bug.label = Some(label.clone());
                message.clone()
            }
            &Fault::Shift { amount, width } => format!(
                "shift of a {width}-bit value by {}",
                self.signed(path, amount, width)
            ),
            &Fault::SignedOverflow {
                op,
                width,
                lhs,
                rhs,
            } => {
                let symbol = match op {
                    OverflowOp::SignedAdd | OverflowOp::UnsignedAdd => '+',
                    OverflowOp::SignedSub | OverflowOp::UnsignedSub => '-',
                    OverflowOp::SignedMul | OverflowOp::UnsignedMul => '*',
                };
                format!(
                    "{} {symbol} {} does not fit in {width} bits",
                    self.signed(path, lhs, width),
                    self.signed(path, rhs, width)
                )
            }
            &Fault::Memory(kind, access) => {
                bug.object = self.object_report(state, path, access.pointer.origin());
                self.describe_access(state, path, kind, access)
            }
        };
        bug
    }

    fn signed(&mut self, path: &Path, value: Value, width: u32) -> String {
        let value = self.evaluate(path, value);
        match value.bits() {
            Some(bits) if width <= 64 => sign_extend(bits, width).to_string(),
            Some(bits) => bits.to_string(),
            None => "a value of more than 64 bits".to_owned(),
        }
    }

    fn describe_access(
        &mut self,
        state: &State<'p>,
        path: &Path,
        kind: BugKind,
        access: Access,
    ) -> String {
        let address = self
            .evaluate(path, access.pointer)
            .bits()
            .unwrap_or_default();
        let length = self
            .evaluate(path, access.length)
            .bits()
            .unwrap_or_default();
        let action = match access.kind {
            AccessKind::Read => format!("read of {}", bytes(length)),
            AccessKind::Write => format!("write of {}", bytes(length)),
            AccessKind::Free => "free".to_owned(),
        };
        let Some(object) = state.memory.get(access.pointer.origin()) else {
            return match kind {
                BugKind::NullDereference if address == 0 => {
                    format!("{action} through a null pointer")
                }
                BugKind::NullDereference => format!(
                    "{action} at offset {} from a null pointer",
                    sign_extend(address, self.pointer_bits)
                ),
                BugKind::UseAfterFree => format!("{action} in a block that was freed"),
                BugKind::DoubleFree => "free of a block that was already freed".to_owned(),
                BugKind::UseAfterReturn => {
                    format!("{action} in a local variable whose life has ended")
                }
                _ if access.pointer.origin().segment().is_some() => {
                    format!("{action} of a local variable whose life has ended")
                }
                _ => format!("{action} at address {address:#x}, which is in no object"),
            };
        };
        let offset = sign_extend(address.wrapping_sub(object.address), self.pointer_bits);
        let size = bytes(
            self.evaluate(path, object.size())
                .bits()
                .unwrap_or_default(),
        );
        match (kind, object.source) {
            (BugKind::InvalidFree, Source::Malloc(_)) => {
                format!("free at offset {offset} of a block of {size}")
            }
            (BugKind::InvalidFree, _) => "free of an object that is not from malloc".to_owned(),
            (BugKind::ReadOnlyWrite, _) => format!("{action} to a constant"),
            _ => format!("{action} at offset {offset} of an object of {size}"),
        }
    }

    pub(super) fn object_report(
        &mut self,
        state: &State<'p>,
        path: &Path,
        origin: Origin,
    ) -> Option<ObjectReport> {
        let image = self.image;
        let object: Option<&Object> = state.memory.get(origin);
        let size = object.and_then(|object| self.evaluate(path, object.size()).bits());
        let mut report = ObjectReport {
            kind: ObjectKind::Heap,
            name: None,
            size,
            allocated: None,
            freed: None,
        };
        match (origin.segment()?, object.map(|object| object.source)) {
            (Segment::Stack, _) => {
                report.kind = ObjectKind::Stack;
                if let Some((function, instruction)) = origin
                    .variable()
                    .and_then(|variable| image.variable(variable))
                {
                    report.allocated = Some(image.place_in(function, instruction.location));
                    if let Operation::Allocate { name, .. } = &instruction.operation {
                        report.name = name.clone();
                    }
                }
            }
            (_, Some(Source::Global(global) | Source::Undefined(global))) => {
                let global = &image.program.globals[global];
                report.kind = ObjectKind::Global;
                report.name = Some(global.name.clone()).filter(|name| !name.is_empty());
                report.allocated = global
                    .location
                    .map(|location| image.source_place(Some(location), "", global.owner));
            }
            (_, Some(Source::Malloc(site))) => report.allocated = Some(image.place(site)),
            (_, Some(Source::Environment | Source::Stack)) => report.kind = ObjectKind::Global,
            (_, None) => {
                if let Some(grave) = state.memory.grave(|grave| grave.origin == origin) {
                    report.size = grave.size.map(u64::from);
                    report.allocated = Some(image.place(grave.allocated));
                    report.freed = Some(image.place(grave.freed));
                }
            }
        }
        Some(report)
    }
}

pub(super) fn bytes(count: u64) -> String {
    if count == 1 {
        "1 byte".to_owned()
    } else {
        format!("{count} bytes")
    }
}
