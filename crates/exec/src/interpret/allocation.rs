//! The size and first contents of new objects, and stack variables.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::{BinaryOp, OverflowOp, Predicate};

use crate::code::Allocate;
use crate::memory::{Allocation, Contents, Memory, UNINITIALISED_BYTE};
use crate::state::State;
use crate::value::{Value, mask};
use crate::{Fault, Machine, Step};

/// A symbolic size that must be above a capacity that does not widen raises it, but not beyond this.
const MAX_RAISED_CAPACITY: u64 = 1 << 20;

/// The steps by which a capacity widens, before the last, which has all the sizes that are left. Work on an
/// object grows with its capacity, so small sizes are worth paths of their own. These leave room for a
/// header beside a page, and beside a length of 16 bits.
const WIDER_CAPACITIES: [u64; 2] = [4096 + 256, 65536 + 256];

impl<'p> Machine<'p> {
    /// No allocator gives more. AddressSanitizer has the same limit.
    pub(crate) fn largest_block(&self) -> u64 {
        mask(self.pointer_bits - 1).min(1 << 40)
    }

    /// An uninitialised object of a size that has been settled.
    pub(crate) fn allocation(
        &mut self,
        state: &mut State<'p>,
        size: Value,
        align: u64,
    ) -> Step<Allocation> {
        let capacity = match size.bits() {
            Some(size) if size > self.largest_block() => {
                return Err(self.lose(
                    state,
                    GapReason::Limit,
                    "an object that no machine has room for",
                ));
            }
            Some(size) => size,
            None => self.capacity(state, size)?,
        };
        Ok(Allocation {
            capacity,
            symbolic_size: size.term(),
            align: align.max(1),
            contents: self.fresh_contents(&state.memory),
        })
    }

    pub(super) fn fresh_contents(&self, memory: &Memory) -> Contents {
        match self.image.checks.has(BugKind::Uninitialised) {
            true => Contents::uninitialised(memory.fresh_uninitialised()),
            false => Contents::filled(UNINITIALISED_BYTE),
        }
    }

    pub(crate) fn is_at_most(&mut self, size: Value, bound: u64) -> Value {
        self.compare(
            Predicate::Ule,
            self.pointer_bits,
            size,
            Value::concrete(bound),
        )
    }

    fn capacity(&mut self, state: &mut State<'p>, size: Value) -> Step<u64> {
        let (mut capacity, largest) = (
            self.world.capacity.min(self.largest_block()),
            self.largest_block(),
        );
        let fits = self.is_at_most(size, capacity);
        let exceeds = self.not(fits);
        if !self.is_possible(state, exceeds)? {
            return Ok(capacity.min(self.bounds(state, size).1));
        }
        let merged = self
            .merged_values(state, size)?
            .and_then(|mut sizes| sizes.pop());
        if let Some(greatest) = merged.filter(|&greatest| greatest <= largest) {
            return Ok(greatest);
        }
        if self.world.widens_capacity {
            let wider = WIDER_CAPACITIES
                .into_iter()
                .filter(|&wider| wider > capacity);
            for step in [capacity].into_iter().chain(wider) {
                let fits = self.is_at_most(size, step);
                if self.split(state, fits)? {
                    return Ok(step.min(self.bounds(state, size).1));
                }
            }
            capacity = self.greatest(state, size)?.min(largest);
        } else if !self.is_possible(state, fits)? {
            let least = self.least(state, size)?;
            if least > MAX_RAISED_CAPACITY.max(capacity) {
                let detail = format!("a symbolic size of at least {least} bytes");
                return Err(self.lose(state, GapReason::Capacity, &detail));
            }
            capacity = (capacity + least).min(largest);
        }
        let fits = self.is_at_most(size, capacity);
        self.keep_only(
            state,
            fits,
            GapReason::Capacity,
            &format!("sizes above {capacity} bytes"),
        )?;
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
        let is_counted = allocate.is_dynamic && self.image.checks.has(BugKind::StackOverflow);
        if is_counted {
            const FAULT: Fault = Fault::plain(
                BugKind::StackOverflow,
                "the array does not fit in a stack of 8 MiB",
            );
            let fits = self.is_at_most(
                size,
                (self.max_stack_bytes - state.frame().stack_bytes).into(),
            );
            self.require(state, fits, &FAULT)?;
        }
        let allocation = self.allocation(state, size, allocate.align.into())?;
        if is_counted {
            // A symbolic size counts as nothing from here on, which can only miss an overflow.
            state.frame_mut().stack_bytes += size.bits().unwrap_or(0) as u32;
        }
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
        state.release_arrays(depth.max(state.frame().stack_depth));
        Ok(())
    }
}

impl State<'_> {
    /// Pops the objects that the top frame has allocated since the stack had this depth.
    pub(crate) fn release_arrays(&mut self, depth: u32) {
        let arrays =
            (depth..self.thread.stack.depth()).filter_map(|it| self.memory.stack_object(it));
        let bytes = arrays.filter_map(|array| array.size().bits()).sum::<u64>();
        let frame = self.frame_mut();
        frame.stack_bytes = u64::from(frame.stack_bytes).saturating_sub(bytes) as u32;
        self.pop_objects(depth);
    }
}
