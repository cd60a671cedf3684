//! The cores. Each sees memory and nothing else, so what it emits cannot depend on a label.

mod arithmetic;
mod builtin;
mod picorv32;

pub use builtin::BuiltIn;
pub use picorv32::Verilated;

use crate::isa::Registers;
use crate::memory::Memory;

pub trait Processor {
    /// Gets ready to run the instruction at `address`, with the cycle counter at `cycle`.
    fn start(&mut self, memory: &mut Memory, registers: &Registers, address: u32, cycle: u32);

    /// Runs an instruction, and appends the toggles of each of its cycles. Gives the address of the
    /// next instruction, or `None` if this one traps.
    fn step(&mut self, memory: &mut Memory, activity: &mut Vec<u16>) -> Option<u32>;

    /// As the next instruction will find them.
    fn registers(&self) -> Registers;
}
