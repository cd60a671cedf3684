//! Functions as the interpreter runs them: flat arrays of operations on numbered slots.
//!
//! A function is decoded when a path first calls it. Registers whose lives do not overlap share a
//! slot, which keeps frames, and so forks, small.

mod decode;
mod op;
mod slots;

pub(crate) use decode::decode;
pub use op::{
    Allocate, Call, Callee, Check, Float, Landing, Literal, Op, Slot, Src, Switch, Typed,
};

use cranelift_entity::SecondaryMap;
use lodestone_ir::{BlockId, Body, ByValue, FunctionId, Liveness, LocationId, Owner, Reg};

use crate::coverage::EdgeId;
use crate::value::Value;

/// An operation in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub function: FunctionId,
    pub pc: u32,
}

/// The instruction that an operation came from. The index after the last is the terminator's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub block: BlockId,
    pub index: u32,
}

#[derive(Debug)]
pub struct Code {
    pub function: FunctionId,
    pub owner: Owner,
    pub ops: Vec<Op>,
    pub constants: Vec<Value>,
    pub frame_size: u32,
    /// The width of each parameter. Parameter `n` arrives in slot `n`.
    pub parameters: Vec<(u32, Option<ByValue>)>,
    pub variadic: bool,
    /// What a call takes of a native stack. The library's functions count as nothing.
    pub stack_bytes: u32,
    pub entry_edge: EdgeId,
    pub positions: Vec<Position>,
    pub block_starts: SecondaryMap<BlockId, u32>,
    pub liveness: Liveness,
    pub slots: SecondaryMap<Reg, Slot>,
}

impl Code {
    #[inline(always)]
    pub fn read(&self, registers: &[Value], src: Src) -> Value {
        match registers.get(src.slot_index()) {
            Some(&value) => value,
            None => self.constants[src.constant_index()],
        }
    }

    #[inline]
    pub fn block_at(&self, pc: u32) -> BlockId {
        self.positions[pc as usize].block
    }

    #[inline]
    pub fn starts_block(&self, pc: u32) -> bool {
        self.block_starts[self.block_at(pc)] == pc
    }

    /// The slots that are live at `pc`, which is the start of a block.
    pub(crate) fn slots_live_at_start(&self, pc: u32) -> impl Iterator<Item = Slot> {
        self.liveness
            .at_start(self.block_at(pc))
            .map(|reg| self.slots[reg])
    }

    pub fn location(&self, body: &Body, pc: u32) -> Option<LocationId> {
        let Position { block, index } = self.positions[pc as usize];
        let block = &body.blocks[block];
        block
            .instructions
            .get(index as usize)
            .map_or(block.terminator_location, |instruction| {
                instruction.location
            })
    }
}
