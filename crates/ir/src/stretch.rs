//! A piece of an execution: what ran in one block, without a call or a return in between.

use crate::{BlockId, FunctionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub function: FunctionId,
    pub block: BlockId,
    /// Positions among the block's instructions, both included. The one after the last
    /// instruction is the terminator's.
    pub first: u32,
    pub last: u32,
    /// How many frames the stack has.
    pub depth: u32,
    pub departure: Departure,
}

/// What the last instruction of a stretch did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    Jump(BlockId),
    Call,
    Return,
    /// The execution ended.
    End,
}

impl Stretch {
    pub fn begins_function(&self) -> bool {
        self.block.as_u32() == 0 && self.first == 0
    }
}
