//! The operations that the fast loop can run although they are more than arithmetic, when all that they read is concrete.

use lodestone_cases::BugKind;

use crate::code::{Allocate, Op, Src};
use crate::memory::Allocation;
use crate::{Machine, State};

/// A larger variable is left to `step`, which knows the limits.
const LARGEST_VARIABLE: u64 = 1 << 20;

impl<'p> Machine<'p> {
    /// Says whether it has run the operation.
    #[inline]
    pub(super) fn try_concretely(&mut self, state: &mut State<'p>, op: &'p Op) -> bool {
        let is_known = |src: Src| state.read(src).bits().is_some();
        let is_pure = match *op {
            Op::Float(ref float) => float.operands.iter().copied().all(is_known),
            Op::Check { ref check, .. } => check.operands.iter().all(|(it, _)| is_known(it.src)),
            _ => {
                let is_done =
                    state.concurrency.is_none() && self.try_on_memory(state, op).is_some();
                state.frame_mut().pc += u32::from(is_done);
                return is_done;
            }
        };
        is_pure && self.try_compute(state, op)
    }

    #[inline]
    fn try_on_memory(&mut self, state: &mut State<'p>, op: &Op) -> Option<()> {
        match *op {
            Op::Allocate(ref allocate) => self.try_allocate(state, allocate),
            Op::CopyMemory {
                to, from, length, ..
            } => {
                let [to, from, length] = [to, from, length].map(|it| state.read(it));
                state.memory.try_copy(to, from, length.bits()?)
            }
            Op::FillMemory { to, byte, length } => {
                let [to, byte, length] = [to, byte, length].map(|it| state.read(it));
                state
                    .memory
                    .try_fill(to, byte.bits()? as u8, length.bits()?)
            }
            _ => None,
        }
    }

    fn try_allocate(&mut self, state: &mut State<'p>, allocate: &Allocate) -> Option<()> {
        let size = state
            .read(allocate.count)
            .bits()?
            .checked_mul(allocate.element_size)?;
        if size > LARGEST_VARIABLE
            || (allocate.is_dynamic && self.image.checks.has(BugKind::StackOverflow))
        {
            return None;
        }
        let allocation = Allocation::fixed(
            size,
            allocate.align.max(1).into(),
            self.fresh_contents(state),
        );
        let pointer = state.push_object(allocate.variable, allocation)?;
        state.write(allocate.dst, pointer);
        Some(())
    }
}
