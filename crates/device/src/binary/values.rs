//! Follows addresses through registers, just far enough to find jump tables and function pointers.
//!
//! Compilers spell a `switch` in many ways, but each adds an unknown index to a constant address,
//! loads an entry, perhaps scales it and adds another constant, and jumps there.

use super::Memory;

/// In an `Effect`, the register that stands for the target of an indirect jump or call.
pub(super) const TARGET: u8 = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Register(u8),
    /// It is known, and may be an address or its upper part.
    Constant(u32),
    /// It is added to an address, and is none itself. A counter begins as one, so alone it is unknown.
    Offset(u32),
}

/// What an instruction does to a register.
#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    None,
    /// A bit for each register that gets a value of no interest.
    Clobber(u32),
    Add(u8, Operand, Operand),
    ShiftLeft(u8, Operand, u32),
    /// It keeps the lower half of the register, and sets the upper.
    Upper(u8, u32),
    /// From the sum of the two operands.
    Load {
        to: u8,
        from: [Operand; 2],
        width: u8,
        signed: bool,
    },
    /// A jump through a table that the instruction names.
    Switch(Table),
}

/// The entry `e` of a table leads to `base + (e << shift)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    pub(super) address: u32,
    pub(super) width: u8,
    pub(super) signed: bool,
    pub(super) shift: u32,
    pub(super) base: u32,
}

impl Table {
    pub(super) fn target(&self, memory: &Memory, entry: u32) -> Option<u32> {
        let unused = 32 - 8 * u32::from(self.width);
        let value = memory.read(entry, self.width)?;
        let value = if self.signed {
            ((value << unused) as i32 >> unused) as u32
        } else {
            value
        };
        Some(self.base.wrapping_add(value.checked_shl(self.shift)?) & !1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Constant(u32),
    /// This address plus an unknown index.
    Indexed(u32),
    /// Where some entry of the table leads.
    Entry(Table),
}

#[derive(Clone)]
pub(super) struct Registers([Value; TARGET as usize + 1]);

impl Registers {
    pub const UNKNOWN: Self = Registers([Value::Unknown; TARGET as usize + 1]);

    pub fn take_target(&mut self) -> Value {
        std::mem::replace(&mut self.0[usize::from(TARGET)], Value::Unknown)
    }

    /// Gives the value that was written.
    pub fn apply(&mut self, effect: Effect, memory: &Memory) -> Value {
        let (register, value) = match effect {
            Effect::None => return Value::Unknown,
            Effect::Clobber(registers) => {
                let written = (0..32).filter(|register| registers >> register & 1 == 1);
                written.for_each(|register| self.0[register] = Value::Unknown);
                return Value::Unknown;
            }
            Effect::Add(to, a, b) => (to, self.sum(a, b)),
            Effect::ShiftLeft(to, from, places) => match self.sum(from, Operand::Offset(0)) {
                Value::Entry(table) if table.base == 0 => (
                    to,
                    Value::Entry(Table {
                        shift: table.shift + places,
                        ..table
                    }),
                ),
                _ => (to, Value::Unknown),
            },
            Effect::Upper(to, upper) => match self.0[usize::from(to)] {
                Value::Constant(lower) => (to, Value::Constant(upper << 16 | lower & 0xffff)),
                _ => (to, Value::Unknown),
            },
            Effect::Load {
                to,
                from,
                width,
                signed,
            } => match self.sum(from[0], from[1]) {
                Value::Constant(address) if width == 4 && memory.is_executable(address) => (
                    to,
                    memory
                        .read(address, 4)
                        .map_or(Value::Unknown, Value::Constant),
                ),
                Value::Indexed(address) => (
                    to,
                    Value::Entry(Table {
                        address,
                        width,
                        signed,
                        shift: 0,
                        base: 0,
                    }),
                ),
                _ => (to, Value::Unknown),
            },
            Effect::Switch(table) => (TARGET, Value::Entry(table)),
        };
        self.0[usize::from(register)] = value;
        value
    }

    fn sum(&self, a: Operand, b: Operand) -> Value {
        use Value::{Constant, Entry, Indexed, Unknown};
        let value = |operand| match operand {
            Operand::Register(register) => self.0[usize::from(register)],
            Operand::Constant(value) | Operand::Offset(value) => Constant(value),
        };
        match (value(a), value(b)) {
            (Unknown, _) if matches!(b, Operand::Offset(_)) => Unknown,
            (Constant(a), Constant(b)) => Constant(a.wrapping_add(b)),
            (Indexed(a), Constant(b)) | (Constant(b), Indexed(a)) => Indexed(a.wrapping_add(b)),
            (Entry(table), Constant(more)) | (Constant(more), Entry(table)) => Entry(Table {
                base: table.base.wrapping_add(more),
                ..table
            }),
            (Unknown, Constant(address)) | (Constant(address), Unknown) => Indexed(address),
            _ => Unknown,
        }
    }
}
