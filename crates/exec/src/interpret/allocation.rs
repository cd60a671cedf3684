//! The size and first contents of new objects, and stack variables.

use lodestone_cases::GapReason;
use lodestone_ir::{BinaryOp, OverflowOp, Predicate};

use crate::code::Allocate;
use crate::memory::{Allocation, Contents, MAX_OBJECT_SIZE, UNINITIALISED_BYTE};
use crate::state::State;
use crate::value::{Value, mask};
use crate::{Machine, Step};

/// A symbolic size that must be above the capacity raises it, but not beyond this.
const MAX_RAISED_CAPACITY: u64 = 1 << 20;

impl<'p> Machine<'p> {
    /// An uninitialised object of a size that has been settled. Symbolic sizes above the capacity
    /// are cut off, as a gap.
    pub fn allocation(
        &mut self,
        state: &mut State<'p>,
        size: Value,
        align: u64,
    ) -> Step<Allocation> {
        let capacity = match size.bits() {
            Some(size) if size > MAX_OBJECT_SIZE => {
                return Err(self.lose(state, GapReason::Limit, "an object of more than 1 GiB"));
            }
            Some(size) => size,
            None => self.capacity(state, size)?,
        };
        let contents = match self.image.checks.uninitialised {
            true => Contents::uninitialised(state.memory.fresh_uninitialised()),
            false => Contents::filled(UNINITIALISED_BYTE),
        };
        Ok(Allocation {
            capacity: capacity as u32,
            symbolic_size: size.term(),
            align: align.max(1),
            contents,
        })
    }

    fn capacity(&mut self, state: &mut State<'p>, size: Value) -> Step<u64> {
        let mut capacity = self.world.capacity.min(MAX_OBJECT_SIZE);
        let fits = self.compare(
            Predicate::Ule,
            self.pointer_bits,
            size,
            Value::concrete(capacity),
        );
        if !self.is_possible(state, fits)? {
            let least = self.least(state, size)?;
            if least > MAX_RAISED_CAPACITY.max(capacity) {
                return Err(self.lose(
                    state,
                    GapReason::Capacity,
                    &format!("a symbolic size of at least {least} bytes"),
                ));
            }
            capacity = (capacity + least).min(MAX_OBJECT_SIZE);
        }
        let exceeds = self.compare(
            Predicate::Ugt,
            self.pointer_bits,
            size,
            Value::concrete(capacity),
        );
        if self.is_possible(state, exceeds)? {
            if let Some(greatest) = self
                .merged_values(state, size)?
                .and_then(|mut sizes| sizes.pop())
                && greatest <= MAX_OBJECT_SIZE
            {
                return Ok(greatest);
            }
            let fits = self.not(exceeds);
            self.restrict(state, fits)?;
            self.note_gap(
                state,
                GapReason::Capacity,
                &format!("sizes above {capacity} bytes"),
            );
        }
        Ok(capacity.min(self.bounds(state, size).1))
    }

    pub(super) fn allocate_variable(
        &mut self,
        state: &mut State<'p>,
        allocate: &Allocate,
    ) -> Step<Value> {
        let bits = self.pointer_bits;
        let count = self.initialised(state, state.read(allocate.count), "the size of an array")?;
        let element_size = Value::concrete(allocate.element_size.min(mask(bits)));
        let product = self.binary(BinaryOp::Mul, bits, count, element_size);
        let wraps = self.overflows(OverflowOp::UnsignedMul, bits, count, element_size);
        let size = self.select(wraps, bits, Value::concrete(mask(bits)), product);
        let size = self.settle(state, size)?;
        let allocation = self.allocation(state, size, allocate.align.into())?;
        self.push(state, allocate.variable, allocation)
    }

    pub(super) fn push(
        &mut self,
        state: &mut State<'p>,
        variable: u32,
        allocation: Allocation,
    ) -> Step<Value> {
        state
            .push_object(variable, allocation)
            .ok_or_else(|| self.lose(state, GapReason::Limit, "the stack is full"))
    }

    pub(super) fn restore_stack(&mut self, state: &mut State<'p>, mark: Value) -> Step {
        let depth = self.enumerate(state, mark)? as u32;
        state.pop_objects(depth.max(state.frame().stack_depth));
        Ok(())
    }
}
