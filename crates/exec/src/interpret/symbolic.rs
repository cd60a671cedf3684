//! The operations that the fast loop can run although they read terms, since they need no query.

use super::memo::Key;
use super::window::MAX_SHARED_TABLE;
use super::{Access, Offset};
use crate::code::{Op, Slot, Src};
use crate::coverage::EdgeId;
use crate::memory::Index;
use crate::value::{Origin, Segment, Value};
use crate::{Machine, State};

/// In about nanoseconds.
const WORK_PER_SHORT_CUT: u64 = 30;

/// A condition whose truth table has taken more work than this ends the turn, so that the run's limits are heeded.
const MOST_WORK_FOR_A_BRANCH: u64 = 20_000;

impl<'p> Machine<'p> {
    /// Says whether it has run the operation.
    #[inline(always)]
    pub(super) fn try_on_terms(&mut self, state: &mut State<'p>, op: &'p Op) -> bool {
        let Some((dst, operands)) = pure_operands(state, op) else {
            return self.try_read(state, op) || self.try_compute(state, op);
        };
        let key = Key {
            site: state.frame().site(),
            operands,
        };
        match self.memo.get(&key) {
            Some(value) => {
                self.finish(state, dst, value);
                true
            }
            None => self.compute_and_remember(state, op, dst, key),
        }
    }

    #[inline(always)]
    fn finish(&mut self, state: &mut State<'p>, dst: Slot, value: Value) {
        state.write(dst, value);
        state.frame_mut().pc += 1;
        self.own_work += WORK_PER_SHORT_CUT;
    }

    #[inline(never)]
    fn compute_and_remember(
        &mut self,
        state: &mut State<'p>,
        op: &'p Op,
        dst: Slot,
        key: Key,
    ) -> bool {
        let is_done = match *op {
            Op::Load {
                width, low_bits, ..
            } => {
                let value = self.look_up(state, key.operands[0], width, low_bits);
                value.map(|value| self.finish(state, dst, value)).is_some()
            }
            _ => self.try_compute(state, op),
        };
        if is_done {
            self.memo.set(key, state.read(dst.into()));
        }
        is_done
    }

    /// A load from a constant table, at an index that is initialised and in bounds on every path.
    fn look_up(
        &mut self,
        state: &State<'p>,
        pointer: Value,
        width: u32,
        low_bits: u32,
    ) -> Option<Value> {
        let object = state.memory.get(pointer.origin())?;
        object
            .certain_offset(object.address, 0)
            .filter(|_| width.is_multiple_of(8))?;
        let access = Access::read(pointer, Value::concrete((width / 8).into()));
        let (offset, in_bounds) = self.offset_in(object.address, object.size(), access);
        let is_valid = [in_bounds, self.is_aligned(pointer, low_bits)] == [Value::concrete(1); 2];
        let offset = offset
            .term()
            .filter(|&it| is_valid && !self.terms.has_uninitialised(it))?;
        let (first, last) = self.terms.range(offset);
        let window = first as u32..last as u32 + width / 8;
        (last < object.capacity.into()
            && window.len() <= MAX_SHARED_TABLE
            && object.contents.is_table(window.clone()))
        .then(|| {
            let offset = self.terms.extract(offset, 0, 32);
            self.read(
                &object.contents,
                &Offset::Unknown(Index { offset, window }),
                width / 8,
            )
        })
    }

    /// A load at a concrete place, of bytes that have no term of their own yet.
    #[inline]
    fn try_read(&mut self, state: &mut State<'p>, op: &Op) -> bool {
        let Op::Load {
            width,
            low_bits,
            dst,
            address,
        } = *op
        else {
            return false;
        };
        let pointer = state.read(address);
        let address = pointer
            .bits()
            .filter(|&it| it as u32 & low_bits == 0 && width.is_multiple_of(8));
        let object = state
            .memory
            .get(pointer.origin())
            .filter(|_| state.concurrency.is_none());
        let value = address.zip(object).and_then(|(address, object)| {
            let offset = object.certain_offset(address, (width / 8).into())?;
            Some(object.contents.read(&mut self.terms, offset, width / 8))
        });
        value.map(|value| self.finish(state, dst, value)).is_some()
    }

    /// Jumps if a byte's domain decides the condition, and then says whether the turn can go on. Domains follow from
    /// the constraints alone, so a derivation needs no record of this.
    #[inline]
    pub(super) fn try_branch(
        &mut self,
        state: &mut State<'p>,
        condition: Src,
        targets: [u32; 2],
        edge: EdgeId,
    ) -> Option<bool> {
        // A group looks for patterns in all the conditions that its states meet.
        let condition = state
            .read(condition)
            .term()
            .filter(|_| !self.journal.has_group())?;
        if self.terms.has_uninitialised(condition) {
            return None;
        }
        let before = self.solver.work_so_far();
        let holds = self
            .solver
            .implied_by_domain(&mut self.terms, &state.path, condition)?;
        self.image
            .edges
            .take(if holds { edge } else { edge.next() }, &mut state.trail);
        state.frame_mut().pc = targets[usize::from(!holds)];
        self.counts.decisions += 1;
        self.own_work += WORK_PER_SHORT_CUT;
        Some(self.solver.work_so_far() - before <= MOST_WORK_FOR_A_BRANCH)
    }
}

/// The result's slot and the operands, if nothing else can change the result.
#[inline(always)]
fn pure_operands(state: &State, op: &Op) -> Option<(Slot, [Value; 2])> {
    let (dst, [a, b]) = match *op {
        Op::Binary { dst, lhs, rhs, .. }
        | Op::Signed { dst, lhs, rhs, .. }
        | Op::Compare { dst, lhs, rhs, .. } => (dst, [lhs, rhs]),
        Op::Index {
            dst, base, index, ..
        } => (dst, [base, index]),
        Op::Resize { dst, src, .. }
        | Op::Offset { dst, base: src, .. }
        | Op::Load {
            dst, address: src, ..
        } => (dst, [src, src]),
        _ => return None,
    };
    let [a, b] = [state.read(a), state.read(b)];
    let is_pure = match op {
        Op::Load { .. } => {
            a.term().is_some()
                && a.origin().segment() == Some(Segment::Constant)
                && state.concurrency.is_none()
        }
        Op::Index { .. } | Op::Offset { .. } => a.origin() != Origin::NONE,
        _ => (a.origin(), b.origin()) == (Origin::NONE, Origin::NONE),
    };
    is_pure.then_some((dst, [a, b]))
}
