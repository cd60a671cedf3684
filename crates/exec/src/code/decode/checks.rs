//! Decodes the checks of those kinds of bug that the run looks for.

use lodestone_cases::BugKind;
use lodestone_ir::{self as ir, Constant, Operand, Rule};

use super::Decoder;
use crate::code::{Check, Op};
use crate::value::Value;

impl Decoder<'_> {
    /// The library is trusted, where it does not act on the program's pointers.
    pub(super) fn looks_for(&self, kind: BugKind) -> bool {
        self.image.checks.has(kind) && self.is_users()
    }

    /// Those that must be clear in an address with this alignment.
    pub(super) fn low_bits(&self, align: u32) -> u32 {
        if self.looks_for(BugKind::Misaligned) {
            align - 1
        } else {
            0
        }
    }

    pub(super) fn check(&mut self, check: &ir::Check) {
        let kind =
            (check.rule.kind()).map(|name| BugKind::from_name(name).expect("it is one of ours"));
        if !kind.is_none_or(|kind| self.looks_for(kind)) {
            return;
        }
        let operands: Box<[_]> = (check.operands.iter())
            .map(|(operand, ty)| (self.typed(operand, *ty), *ty))
            .collect();
        let (value, limit) = match operands.first() {
            Some((first, _)) => (first.src, limit(check, first.width)),
            None => (self.constant(Value::ZERO), 0),
        };
        let rule = check.rule;
        let check = Box::new(Check {
            rule,
            kind,
            operands,
        });
        self.emit(Op::Check {
            value,
            limit,
            check,
        });
    }
}

/// The check passes if its first operand, which has this width, is below this.
fn limit(check: &ir::Check, width: u32) -> u64 {
    let positive = 1u64 << (width.min(64) - 1);
    match (check.rule, &check.operands[..]) {
        (Rule::InArray { length, may_end }, _) => positive.min(length + u64::from(may_end)),
        (Rule::FitsArray { length }, _) => length + 1,
        (Rule::Bool, _) => 2,
        (Rule::Initialised, _) => u64::MAX,
        (Rule::SignedShift, [_, (Operand::Constant(Constant::Bits(amount)), _)])
            if *amount < 64 =>
        {
            positive >> amount
        }
        _ => 0,
    }
}
