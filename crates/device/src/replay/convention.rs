//! Where the ILP32 calling convention passes scalars.

use lodestone_ir::Type;

use crate::isa::{A0, Registers, SP};
use crate::memory::Memory;

const ARGUMENT_REGISTERS: u32 = 8;

pub fn bits(ty: Type) -> u32 {
    match ty {
        Type::Int(bits) => bits,
        Type::Pointer => 32,
        Type::Float(format) => format.bits(),
    }
}

/// Whether results of these widths go to memory that a hidden first argument points to.
pub fn returns_in_memory(widths: impl Iterator<Item = u32>) -> bool {
    widths.map(|bits| bits.div_ceil(32)).sum::<u32>() > 2
}

/// A word of a call's arguments. The first eight are in registers, and the rest on the stack.
#[derive(Clone, Copy, Default)]
pub struct Slot(u32);

impl Slot {
    /// Gives the first slot of the next argument, and moves past it. One that is wider than two
    /// words is passed as a pointer.
    pub fn take(&mut self, bits: u32) -> Slot {
        let words = if (33..=64).contains(&bits) { 2 } else { 1 };
        if self.0 >= ARGUMENT_REGISTERS {
            self.0 = self.0.next_multiple_of(words);
        }
        self.0 += words;
        Slot(self.0 - words)
    }

    fn stack_address(self, registers: &Registers) -> Option<u32> {
        Some(registers[SP].wrapping_add(4 * self.0.checked_sub(ARGUMENT_REGISTERS)?))
    }

    pub fn read(self, registers: &Registers, memory: &Memory) -> u32 {
        match self.stack_address(registers) {
            Some(address) => memory.fetch(address),
            None => registers[A0 + self.0 as usize],
        }
    }

    /// Fills this slot and as many as the `words` need.
    pub fn write(self, words: &[u32], registers: &mut Registers, memory: &mut Memory) {
        for (slot, word) in (self.0..).map(Slot).zip(words) {
            match slot.stack_address(registers) {
                Some(address) => memory.write(address, &word.to_le_bytes()),
                None => registers[A0 + slot.0 as usize] = *word,
            }
        }
    }
}

/// Little-endian bytes as whole words, widened with the sign of the last byte or with zeros.
pub fn words(bytes: &[u8], signed: bool) -> Vec<u32> {
    let negative = signed && bytes.last().is_some_and(|&byte| byte >= 0x80);
    let mut bytes = bytes.to_vec();
    bytes.resize(
        bytes.len().next_multiple_of(4),
        if negative { 0xff } else { 0 },
    );
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}
