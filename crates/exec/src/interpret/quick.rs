//! The operations that the fast loop can run although they are more than arithmetic, when all that they read is concrete.

use lodestone_cases::BugKind;
use lodestone_ir::Rule;

use crate::code::{Code, Literal, Op, Src};
use crate::memory::{Allocation, Memory, Stack};
use crate::value::Value;
use crate::{Machine, State};

/// A larger variable is left to `step`, which knows the limits.
const LARGEST_VARIABLE: u64 = 1 << 20;

/// Whether it is one for `try_on_memory`.
pub(crate) fn is_on_memory(op: &Op) -> bool {
    match op {
        Op::Check { check, .. } => matches!(check.rule, Rule::ScopeBegins | Rule::ScopeEnds),
        Op::Literal { literal, .. } => matches!(**literal, Literal::Uninitialised(_)),
        _ => matches!(
            op,
            Op::Allocate(_) | Op::CopyMemory { .. } | Op::FillMemory { .. }
        ),
    }
}

impl<'p> Machine<'p> {
    /// Says whether it has run the operation.
    #[inline]
    pub(super) fn try_concretely(&mut self, state: &mut State<'p>, op: &'p Op) -> bool {
        let is_known = |src: Src| state.read(src).bits().is_some();
        let is_pure = match *op {
            Op::Float(ref float) => float.operands.iter().copied().all(is_known),
            Op::Check { ref check, .. } => check.operands.iter().all(|(it, _)| is_known(it.src)),
            Op::Literal { .. } => is_on_memory(op),
            _ if state.concurrency.is_some() || !is_on_memory(op) => false,
            _ => {
                let (frame, thread) = (*state.frame(), &mut state.thread);
                let slots = &mut thread.registers[frame.base as usize..];
                let is_done = self
                    .try_on_memory(&mut state.memory, &mut thread.stack, frame.code, slots, op)
                    .is_some();
                state.frame_mut().pc += u32::from(is_done);
                return is_done;
            }
        };
        is_pure && self.try_compute(state, op)
    }

    /// It takes a state's parts, as compiled code has no whole one to give.
    #[inline]
    pub(crate) fn try_on_memory(
        &self,
        memory: &mut Memory,
        stack: &mut Stack,
        code: &Code,
        slots: &mut [Value],
        op: &Op,
    ) -> Option<()> {
        let read = |src| code.read(slots, src);
        match *op {
            Op::Allocate(ref allocate) => {
                let size = read(allocate.count)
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
                    self.fresh_contents(memory),
                );
                slots[allocate.dst.0 as usize] =
                    memory.push(stack, allocate.variable, allocation)?;
                Some(())
            }
            Op::CopyMemory {
                to, from, length, ..
            } => memory.try_copy(read(to), read(from), read(length).bits()?),
            Op::FillMemory { to, byte, length } => {
                memory.try_fill(read(to), read(byte).bits()? as u8, read(length).bits()?)
            }
            Op::Literal {
                dst,
                width,
                ref literal,
            } => {
                let Literal::Uninitialised(first) = **literal else {
                    return None;
                };
                slots[dst.0 as usize] =
                    Value::symbolic(*self.uninitialised_words.get(&(width, first))?);
                Some(())
            }
            Op::Check {
                value, ref check, ..
            } => {
                read(value).bits()?;
                memory.set_scope(read(value).origin(), check.rule == Rule::ScopeBegins);
                Some(())
            }
            _ => None,
        }
    }
}
