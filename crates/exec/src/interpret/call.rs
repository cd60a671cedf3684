//! Calls and returns.
//!
//! C lets a call disagree with its callee. Missing arguments and results are zero, extra ones are
//! dropped, and the others are cut or zero-extended to the width that is expected.

use lodestone_cases::GapReason;
use smallvec::SmallVec;

use super::Access;
use crate::Fault;
use crate::code::{Call, Callee, Code, Op, Typed};
use crate::memory::{Allocation, Contents};
use crate::value::Value;
use crate::{Frame, State};
use crate::{Halt, Machine, Step};

/// Stands for a stack object that is no variable of the source.
pub(super) const UNNAMED: u32 = u32::MAX;

impl<'p> Machine<'p> {
    pub(super) fn call(&mut self, state: &mut State<'p>, call: &'p Call) -> Step {
        for &src in &call.needed_values {
            self.initialised(state, state.read(src), "an argument")?;
        }
        let function = match call.callee {
            Callee::Simple(function) | Callee::Direct(function) => function,
            Callee::Pointer(pointer) => self.callee(state, state.read(pointer))?,
        };
        let Some(code) = self.image.code(function) else {
            return self.call_builtin(state, call, function);
        };

        let mut copies: SmallVec<[(usize, Allocation); 2]> = SmallVec::new();
        for (index, (&(_, by_value), (argument, _))) in
            code.parameters.iter().zip(&call.arguments).enumerate()
        {
            if let Some(by_value) = by_value {
                let contents = self.copy_of(state, state.read(argument.src), by_value.size)?;
                let align = by_value.align.max(1).into();
                copies.push((index, Allocation::fixed(by_value.size, align, contents)));
            }
        }
        let unnamed = code
            .variadic
            .then(|| self.pack_varargs(state, call, code.parameters.len()))
            .transpose()?;
        self.check_call_type(state, call, code)?;
        if !self.try_enter(state, call, code) {
            if state.frame().stack_bytes.saturating_add(code.stack_bytes) > self.max_stack_bytes {
                return Err(Halt::fault(Fault::StackOverflow(function)));
            }
            return Err(self.lose(state, GapReason::Limit, "the stack is full"));
        }
        if let Some(unnamed) = unnamed {
            self.push(state, UNNAMED, unnamed)?;
        }
        for (index, copy) in copies {
            state.slots_mut()[index] = self.push(state, UNNAMED, copy)?;
        }
        Ok(())
    }

    /// The bytes behind a pointer, as the contents of a new object.
    pub(super) fn copy_of(
        &mut self,
        state: &mut State<'p>,
        pointer: Value,
        size: u64,
    ) -> Step<Contents> {
        let mut copy = Contents::filled(0);
        if size > 0 {
            let (origin, offset) =
                self.locate(state, Access::read(pointer, Value::concrete(size)))?;
            self.copy_contents(&mut copy, state.contents(origin), &offset, size as u32)?;
        }
        Ok(copy)
    }

    /// Pushes the callee's frame, unless the stack is full.
    #[inline]
    pub(super) fn try_enter(&mut self, state: &mut State<'p>, call: &Call, code: &'p Code) -> bool {
        let stack_bytes = state.frame().stack_bytes.saturating_add(code.stack_bytes);
        if state.thread.frames.len() >= self.max_frames
            || stack_bytes > self.max_stack_bytes
            || state.thread.registers.len() > self.max_registers
        {
            return false;
        }
        let (caller, base) = (*state.frame(), state.thread.registers.len());
        state
            .thread
            .registers
            .resize(base + code.frame_size as usize, Value::ZERO);
        let (below, slots) = state.thread.registers.split_at_mut(base);
        let caller_slots = &below[caller.base as usize..];
        for ((slot, &(width, _)), (argument, _)) in
            slots.iter_mut().zip(&code.parameters).zip(&call.arguments)
        {
            *slot = caller.code.read(caller_slots, argument.src).resize(
                &mut self.terms,
                argument.width,
                width,
            );
        }
        state.thread.frames.push(Frame {
            code,
            pc: 0,
            base: base as u32,
            stack_depth: state.thread.stack.depth(),
            stack_bytes,
            has_jump_points: false,
        });
        self.image.edges.take(code.entry_edge, &mut state.trail);
        true
    }

    /// Returns to the caller, if there is one.
    #[inline]
    pub(super) fn try_leave(&mut self, state: &mut State<'p>, values: &[Typed], cost: u32) -> bool {
        let [.., caller, callee] = state.thread.frames[..] else {
            return false;
        };
        let (below, slots) = state.thread.registers.split_at_mut(callee.base as usize);
        for (index, &(slot, width)) in caller.pending_call().results.iter().enumerate() {
            below[(caller.base + slot.0) as usize] =
                values.get(index).map_or(Value::ZERO, |value| {
                    callee
                        .code
                        .read(slots, value.src)
                        .resize(&mut self.terms, value.width, width)
                });
        }
        state.pop_frame();
        state.frame_mut().pc += 1;
        self.counts.instructions += u64::from(cost);
        true
    }

    pub(super) fn leave(&mut self, state: &mut State<'p>, values: &[Typed], cost: u32) -> Step {
        match self.try_leave(state, values, cost) {
            true => Ok(()),
            false if state.running_thread() > 0 => self.end_thread(state),
            false => Err(self.exit(state, Value::ZERO)),
        }
    }
}

impl<'p> Frame<'p> {
    /// The call at which the frame stands.
    #[inline]
    pub(crate) fn pending_call(&self) -> &'p Call {
        match &self.code.ops[self.pc as usize] {
            Op::Call(call) => call,
            _ => unreachable!("a caller stands at its call"),
        }
    }
}

impl State<'_> {
    #[inline]
    pub(crate) fn pop_frame(&mut self) {
        let Some(frame) = self.thread.frames.pop() else {
            return;
        };
        self.thread.registers.truncate(frame.base as usize);
        self.pop_objects(frame.stack_depth);
        if frame.has_jump_points {
            let frame_count = self.thread.frames.len() as u32;
            self.history_mut()
                .jump_points
                .retain(|point| point.frame_count <= frame_count);
        }
    }
}
