//! The unnamed arguments of variadic functions.
//!
//! Compiled code walks `va_list` itself, so the arguments are laid out as the target's ABI has them, in
//! one object. Those on the stack come last, which makes a read past the last argument a bug.
//!
//! On x86-64 the first arguments lie in a register save area. They are moved to its end, so that the
//! registers are used up when they are. With probes they are not, since a fragment may start with none.

use lodestone_ir::{FloatFormat, Operation, Type, VaList};

use super::{Access, Offset};
use crate::code::Call;
use crate::memory::{Allocation, Contents};
use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

/// The offsets in x86-64's register save area of the next general and the next vector register.
#[derive(Clone, Copy)]
struct SaveArea(u32, u32);

impl SaveArea {
    const VECTORS: u32 = 48;
    const SIZE: u32 = 176;
    /// Between the area and the arguments on the stack lie the offsets with which a list starts.
    const STACK: u32 = SaveArea::SIZE + 16;

    fn to_value(self) -> Value {
        Value::concrete(u64::from(self.1) << 32 | u64::from(self.0))
    }

    fn after(named: impl Iterator<Item = (Type, bool)>) -> SaveArea {
        let mut area = SaveArea(0, SaveArea::VECTORS);
        named.for_each(|(ty, is_in_memory)| _ = area.place(ty, is_in_memory));
        area
    }

    /// Where the next argument lies, unless that is on the stack.
    fn place(&mut self, ty: Type, is_in_memory: bool) -> Option<u32> {
        let (next, size, end) = match ty {
            _ if is_in_memory => return None,
            Type::Float(FloatFormat::Extended) => return None,
            Type::Float(_) => (&mut self.1, 16, SaveArea::SIZE),
            Type::Int(width) => (
                &mut self.0,
                width.next_multiple_of(64) / 8,
                SaveArea::VECTORS,
            ),
            Type::Pointer => (&mut self.0, 8, SaveArea::VECTORS),
        };
        (*next + size <= end).then(|| std::mem::replace(next, *next + size))
    }
}

impl<'p> Machine<'p> {
    /// Where each argument of the call lies in the save area, and the offsets of the first unnamed ones.
    fn save_registers(&self, state: &State<'p>, named: usize) -> (Vec<Option<u32>>, SaveArea) {
        let arguments = match self.instruction(state).0 {
            Some(Operation::Call(source)) => &source.arguments[..],
            _ => &[],
        };
        let kinds = || arguments.iter().map(|a| (a.ty, a.by_value.is_some()));
        let SaveArea(general, vector) = SaveArea::after(kinds());
        let (mut area, mut start) = (
            SaveArea::after(kinds().take(0)),
            SaveArea::after(kinds().take(named)),
        );
        if !self.image.has_probes {
            for moved in [&mut area, &mut start] {
                moved.0 += SaveArea::VECTORS - general;
                moved.1 += SaveArea::SIZE - vector;
            }
        }
        let places = kinds().map(|(ty, is_in_memory)| area.place(ty, is_in_memory));
        (places.collect(), start)
    }

    pub(super) fn pack_varargs(
        &mut self,
        state: &mut State<'p>,
        call: &Call,
        named: usize,
    ) -> Step<Allocation> {
        let word = self.pointer_bits / 8;
        let most_aligned = match self.image.program.target.va_list {
            VaList::PackedPointer => word,
            VaList::X86_64 => u32::MAX,
            VaList::AArch64 | VaList::AlignedPointer => 2 * word,
        };
        // `va_arg` aligns addresses, not offsets.
        let mut greatest_align = 16;
        let (mut contents, mut end) = (Contents::filled(0), 0u32);
        let mut in_registers = Vec::new();
        if self.image.program.target.va_list == VaList::X86_64 {
            let start;
            (in_registers, start) = self.save_registers(state, named);
            contents.write(&mut self.terms, SaveArea::SIZE, 8, start.to_value());
            end = SaveArea::STACK;
        }
        for (index, (argument, by_value)) in call.arguments.iter().enumerate().skip(named) {
            let value = state.read(argument.src);
            let length = argument.width.div_ceil(8);
            if let Some(&Some(start)) = in_registers.get(index) {
                let value = value.resize(&mut self.terms, argument.width, 8 * length);
                contents.write(&mut self.terms, start, length, value);
                continue;
            }
            let (size, align) = by_value.map_or((length, length.next_power_of_two()), |by_value| {
                (by_value.size as u32, by_value.align)
            });
            let align = align.clamp(word, most_aligned);
            greatest_align = greatest_align.max(align);
            let start = end.next_multiple_of(align);
            if by_value.is_some() {
                let copy = self.copy_of(state, value, size.into())?;
                contents.copy_from(&mut self.terms, start, &copy, 0..size);
            } else {
                let value = value.resize(&mut self.terms, argument.width, 8 * length);
                contents.write(&mut self.terms, start, length, value);
            }
            end = (start + size).next_multiple_of(word);
        }
        Ok(Allocation::fixed(
            end.into(),
            greatest_align.into(),
            contents,
        ))
    }

    pub(super) fn start_varargs(&mut self, state: &mut State<'p>, list: Value) -> Step {
        let arguments = state
            .memory
            .stack_object(state.frame().stack_depth)
            .map_or(Value::ZERO, |object| object.pointer());
        let words: &[Value] = match self.image.program.target.va_list {
            VaList::X86_64 => {
                let offsets = if self.image.has_probes {
                    let body = self.image.body_of(state.frame().code);
                    let named = body.parameters.iter();
                    SaveArea::after(named.map(|p| (body.registers[p.reg].ty, p.by_value.is_some())))
                        .to_value()
                } else {
                    let stored = self.displace(arguments, SaveArea::SIZE.into());
                    self.load(state, stored, 64)?
                };
                &[
                    offsets,
                    self.displace(arguments, SaveArea::STACK.into()),
                    arguments,
                ]
            }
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
