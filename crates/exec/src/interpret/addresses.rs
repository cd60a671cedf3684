//! Notices where a program relies on the addresses of its objects, of which only one set is explored.

use lodestone_cases::{GapReason, Topic};
use lodestone_ir::{BinaryOp, OVERLAP_TEST, Owner, Predicate};

use crate::value::{Value, mask};
use crate::{Machine, State, Step};

/// Whether the operation gives some of its first operand's bits, and no longer an address.
#[inline(always)]
pub(crate) fn takes_apart(op: BinaryOp) -> bool {
    use BinaryOp::*;
    !matches!(op, Add | Sub | Or | Xor | Shl)
}

#[inline(always)]
pub(super) fn orders_objects(predicate: Predicate, lhs: Value, rhs: Value) -> bool {
    let (lhs, rhs) = (lhs.origin(), rhs.origin());
    lhs != rhs
        && !matches!(predicate, Predicate::Eq | Predicate::Ne)
        && lhs.segment().is_some()
        && rhs.segment().is_some()
}

impl<'p> Machine<'p> {
    fn notices_addresses(&self, state: &State<'p>) -> bool {
        let function = &self.image.program.functions[state.frame().code.function];
        self.image.checks.sanitize
            && self.world.outside.watches(Topic::Addresses)
            && function.owner != Owner::Runtime
            && !(function.owner == Owner::Standard && function.symbol.contains(OVERLAP_TEST))
    }

    #[inline]
    pub(super) fn order_relies_on_addresses(
        &self,
        state: &State<'p>,
        predicate: Predicate,
        lhs: Value,
        rhs: Value,
    ) -> bool {
        let has_choice = lhs.origin().choice().or(rhs.origin().choice()).is_some();
        let may_order_objects = has_choice
            && lhs.origin() != rhs.origin()
            && !matches!(predicate, Predicate::Eq | Predicate::Ne);
        (may_order_objects || orders_objects(predicate, lhs, rhs)) && self.notices_addresses(state)
    }

    /// A pointer into one of several objects forks, since only some of them may be other objects.
    pub(super) fn compare_addresses(
        &mut self,
        state: &mut State<'p>,
        predicate: Predicate,
        width: u32,
        [lhs, rhs]: [Value; 2],
    ) -> Step<Value> {
        let (lhs, rhs) = (
            self.choose_origin(state, lhs)?,
            self.choose_origin(state, rhs)?,
        );
        if orders_objects(predicate, lhs, rhs) {
            self.rely_on_addresses(state, "the order of the addresses of two objects");
        }
        Ok(self.compare(predicate, width, lhs, rhs))
    }

    #[inline]
    pub(super) fn result_relies_on_address(
        &self,
        state: &State<'p>,
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    ) -> bool {
        // A standard library is optimised, and so may pass a pointer on in pieces.
        if state.frame().code.owner == Owner::Standard && op != BinaryOp::URem {
            return false;
        }
        let Some(object) = state.memory.get(lhs.origin()) else {
            return lhs.origin().choice().is_some()
                && takes_apart(op)
                && self.notices_addresses(state);
        };
        let align = 1 << object.alignment;
        let is_same_anywhere = match (op, rhs.bits()) {
            // A mask that keeps the middle bits rounds an address, or strips its tag.
            (BinaryOp::And, Some(bits)) => bits < align || bits >> 24 & 0xFF == 0xFF,
            // One that an input decides selects between pointers.
            (BinaryOp::And, None) => true,
            (BinaryOp::URem | BinaryOp::SRem, Some(bits)) => align.checked_rem(bits) == Some(0),
            (BinaryOp::LShr | BinaryOp::AShr, Some(bits)) => {
                mask(47).checked_shr(bits as u32) == Some(0)
            }
            _ => !takes_apart(op),
        };
        !is_same_anywhere && self.notices_addresses(state)
    }

    #[cold]
    pub(super) fn rely_on_addresses(&mut self, state: &mut State<'p>, what: &str) {
        self.assume_here(state, &Topic::Addresses.detail(what));
        state.guess(what);
    }

    /// Notes a gap that would otherwise be told of on each pass.
    #[cold]
    pub(crate) fn assume_here(&mut self, state: &State<'p>, detail: &str) {
        if !self.journal.is_deriving() && self.assumed.insert(state.frame().site()) {
            self.note_gap(state, GapReason::Assumption, detail);
        }
    }
}
