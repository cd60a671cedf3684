//! The unnamed arguments of variadic functions.
//!
//! Compiled code walks `va_list` itself. So the arguments are laid out as the target's ABI lays out
//! those that do not fit in registers, and the list says that the registers are used up.

use lodestone_ir::VaList;

use super::{Access, Machine, Offset, Step};
use crate::code::Call;
use crate::memory::{Allocation, Contents};
use crate::state::State;
use crate::value::Value;

/// `gp_offset` and `fp_offset` when every register has been taken.
const X86_64_REGISTERS_USED: u64 = 176 << 32 | 48;

impl<'p> Machine<'p> {
    pub(super) fn pack_varargs(
        &mut self,
        state: &mut State<'p>,
        call: &Call,
        named: usize,
    ) -> Step<Allocation> {
        let word = self.pointer_bits / 8;
        let most_aligned = if self.image.program.target.va_list == VaList::PackedPointer {
            word
        } else {
            2 * word
        };
        let (mut contents, mut end) = (Contents::filled(0), 0u32);
        for (argument, by_value) in call.arguments.iter().skip(named) {
            let value = state.read(argument.src);
            let length = argument.width.div_ceil(8);
            let (size, align) = by_value.map_or((length, length.next_power_of_two()), |by_value| {
                (by_value.size as u32, by_value.align)
            });
            let start = end.next_multiple_of(align.clamp(word, most_aligned));
            if by_value.is_some() {
                let copy = self.copy_of(state, value, size.into())?;
                contents.copy_from(&mut self.terms, start, &copy, 0..size);
            } else {
                let value = value.resize(&mut self.terms, argument.width, 8 * length);
                contents.write(&mut self.terms, start, length, value);
            }
            end = (start + size).next_multiple_of(word);
        }
        Ok(Allocation {
            capacity: end,
            symbolic_size: None,
            align: 16,
            contents,
        })
    }

    pub(super) fn start_varargs(&mut self, state: &mut State<'p>, list: Value) -> Step {
        let arguments = state
            .memory
            .stack_object(state.frame().stack_depth)
            .map_or(Value::ZERO, |object| object.pointer());
        let words: &[Value] = match self.image.program.target.va_list {
            VaList::X86_64 => &[
                Value::concrete(X86_64_REGISTERS_USED),
                arguments,
                Value::ZERO,
            ],
            VaList::AArch64 => &[arguments, Value::ZERO, Value::ZERO, Value::ZERO],
            VaList::PackedPointer | VaList::AlignedPointer => &[arguments],
        };
        let word = self.pointer_bits / 8;
        let length = Value::concrete(u64::from(word) * words.len() as u64);
        let (origin, offset) = self.locate_exactly(state, Access::write(list, length))?;
        for (index, &value) in (0..).zip(words) {
            self.write(
                state.contents_mut(origin),
                &Offset::Known(offset + index * word),
                word,
                value,
            );
        }
        Ok(())
    }
}
