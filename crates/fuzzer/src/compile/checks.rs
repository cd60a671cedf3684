//! The checks whose outcome depends on values, and not only on the path.
//!
//! The interpreter runs every input that takes a new edge, and so finds the other bugs without them.

use cranelift_codegen::ir::{InstBuilder, TrapCode, Value};
use lodestone_cases::BugKind;
use lodestone_ir::{Check, Extension, Predicate, Rule};

use super::Function;
use crate::exchange::{CHECK_COUNTERS, address_of};

/// The child tells traps apart by their addresses.
pub const TRAP: TrapCode = TrapCode::unwrap_user(1);

impl Function<'_> {
    pub(super) fn looks_for(&self, kind: BugKind) -> bool {
        self.is_users && self.target.image.checks.has(kind)
    }

    /// Ends the run.
    pub(super) fn fail_if(&mut self, condition: Value) {
        self.builder.ins().trapnz(condition, TRAP);
    }

    /// Precedes a call of the C library, so that a fault in there is told from those of other callers.
    pub(super) fn note_site(&mut self) {
        if self.is_users {
            let site = self.next_site();
            let site = self.word(site);
            self.set(address_of!(registers.site), site);
        }
    }

    /// Lets the run go on, with a counter that makes it new.
    pub(super) fn note_if(&mut self, condition: Value) {
        self.in_cold_block(condition, |this| {
            let counter = this.target.edge_count + crate::spread(this.next_site(), CHECK_COUNTERS);
            let one = this.number(1, 8);
            this.set(address_of!(counters) + counter as u64, one);
        });
    }

    pub(super) fn check(&mut self, check: &Check) {
        let kind = check.rule.kind().and_then(BugKind::from_name);
        let Some((operand, ty)) = check
            .operands
            .first()
            .filter(|_| kind.is_some_and(|it| self.looks_for(it)))
        else {
            return;
        };
        let (is_broken_if, bound, extension) = match check.rule {
            Rule::InArray { length, may_end } => {
                (Predicate::Uge, length + u64::from(may_end), Extension::Sign)
            }
            Rule::FitsArray { length } => (Predicate::Ugt, length, Extension::Zero),
            Rule::Positive { signed: true } => (Predicate::Sle, 0, Extension::Sign),
            Rule::Positive { .. } | Rule::NonZero | Rule::Assumed | Rule::NonNull(_) => {
                (Predicate::Eq, 0, Extension::Zero)
            }
            Rule::SignedShift => return self.check_shift(check),
            _ => return,
        };
        let value = self.read(operand, self.bits(*ty));
        let operands = [
            self.resize(value, self.bits(*ty), 64, extension),
            self.word(bound),
        ];
        let is_broken = self.compare(is_broken_if, 64, operands);
        match check.rule.is_recoverable() {
            true => self.note_if(is_broken),
            false => self.fail_if(is_broken),
        }
    }

    fn check_shift(&mut self, check: &Check) {
        let width = self.bits(check.operands[0].1);
        let [value, amount] = [0, 1].map(|index| self.read(&check.operands[index].0, width));
        let top = self.number((width - 1).into(), width);
        let kept = self.builder.ins().isub(top, amount);
        let lost = self.builder.ins().ushr(value, kept);
        self.note_if(lost);
    }
}
