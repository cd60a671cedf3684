//! What the rest of Lodestone knows of an instruction, whichever set it is from.

use super::Memory;
use super::values::{Effect, Table};

/// Instructions that use the same parts of a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Arithmetic,
    Move,
    Shift,
    Compare,
    Multiply,
    /// With a result of 64 bits, or its upper half.
    LongMultiply,
    Divide,
    Load,
    Store,
    LoadMultiple,
    StoreMultiple,
    /// A jump or branch to an address in the instruction.
    Jump,
    Call,
    /// A jump, call or return through a register or a table of offsets.
    Indirect,
    IfThen,
    Float,
    /// A floating-point division or square root.
    FloatDivide,
    System,
}

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(u32),
    Call(u32),
    IndirectJump,
    IndirectCall,
    Return,
    /// RISC-V's `mret`. A Cortex-M's handlers return as functions do.
    InterruptReturn,
    /// An instruction that is defined to fault.
    Halt,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u32,
    /// In bytes.
    pub size: u8,
    /// Its bytes, as a little-endian number.
    pub word: u32,
    pub kind: Kind,
    pub flow: Flow,
    /// Whether it may do nothing: a conditional branch, or any instruction of an IT block.
    pub conditional: bool,
    /// How many words it loads or stores.
    pub transfers: u8,
    /// For an IT instruction, how many after it are conditional.
    pub guards: u8,
    pub(super) effect: Effect,
}

impl Instruction {
    /// The address after it.
    pub fn end(&self) -> u32 {
        self.address + u32::from(self.size)
    }
}

pub trait InstructionSet {
    /// The instruction at `address`, if there is one. It does not know of an IT before it.
    fn decode(&self, memory: &Memory, address: u32) -> Option<Instruction>;

    /// The instruction that a function pointer with this value leads to, if it can be one.
    fn code_address(&self, pointer: u32) -> Option<u32>;

    /// Where the processor starts, and then the interrupt handlers that the image lists.
    fn vectors(&self, memory: &Memory) -> Vec<u32>;

    /// For a call of a routine that jumps through a table which follows the call, that table.
    fn table_after(&self, _memory: &Memory, _call: &Instruction) -> Option<Table> {
        None
    }
}
