//! Which registers may still be read, at each point of a function.
//!
//! The moves on an edge belong to the edge: their sources are live at the end of the block that it
//! leaves, and their destinations are not.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;

use crate::{BlockId, Body, Operand, Reg};

#[derive(Clone, Debug)]
pub struct Liveness {
    /// The registers that some block reads before it assigns them. Most registers never leave their
    /// block, so the sets are over these alone.
    crossing: Vec<Reg>,
    live_in: SecondaryMap<BlockId, FixedBitSet>,
}

impl Liveness {
    pub fn new(body: &Body) -> Self {
        let mut crossing = Vec::new();
        let mut numbers: SecondaryMap<Reg, Option<usize>> = SecondaryMap::new();
        let mut assigned_in: SecondaryMap<Reg, Option<BlockId>> = SecondaryMap::new();
        let mut exposed: SecondaryMap<BlockId, Vec<usize>> = SecondaryMap::new();
        for (id, block) in &body.blocks {
            let mut read = |operand: &Operand, assigned_in: &SecondaryMap<Reg, Option<BlockId>>| {
                if let Some(reg) = operand.reg().filter(|&reg| assigned_in[reg] != Some(id)) {
                    exposed[id].push(*numbers[reg].get_or_insert_with(|| {
                        crossing.push(reg);
                        crossing.len() - 1
                    }));
                }
            };
            for instruction in &block.instructions {
                instruction
                    .operation
                    .for_each_operand(|operand| read(operand, &assigned_in));
                for &reg in instruction.operation.destinations() {
                    assigned_in[reg] = Some(id);
                }
            }
            (block.terminator).for_each_operand(|operand| read(operand, &assigned_in));
        }

        let empty = FixedBitSet::with_capacity(crossing.len());
        let mut live_in = SecondaryMap::with_default(empty.clone());
        let mut changed = true;
        while changed {
            changed = false;
            for (id, block) in body.blocks.iter().rev() {
                let mut live = empty.clone();
                for edge in block.terminator.edges() {
                    let mut through: FixedBitSet = FixedBitSet::clone(&live_in[edge.target]);
                    for number in edge.moves.iter().filter_map(|&(dst, _)| numbers[dst]) {
                        through.remove(number);
                    }
                    live.union_with(&through);
                }
                let assigned = block
                    .instructions
                    .iter()
                    .flat_map(|i| i.operation.destinations());
                for number in assigned.filter_map(|&reg| numbers[reg]) {
                    live.remove(number);
                }
                live.extend(exposed[id].iter().copied());
                if live != live_in[id] {
                    live_in[id] = live;
                    changed = true;
                }
            }
        }
        Liveness { crossing, live_in }
    }

    pub fn at_start(&self, block: BlockId) -> impl Iterator<Item = Reg> {
        self.live_in[block]
            .ones()
            .map(|number| self.crossing[number])
    }

    /// The registers that are live just before the instruction at `index`, in order. The index after
    /// the last instruction stands for the terminator.
    pub fn before(&self, body: &Body, block: BlockId, index: usize) -> Vec<Reg> {
        let block = &body.blocks[block];
        let mut live = std::collections::BTreeSet::new();
        for edge in block.terminator.edges() {
            let moved = |reg: &Reg| edge.moves.iter().any(|(dst, _)| dst == reg);
            live.extend(self.at_start(edge.target).filter(|reg| !moved(reg)));
            live.extend(edge.moves.iter().filter_map(|(_, src)| src.reg()));
        }
        live.extend(block.terminator.operands().iter().filter_map(Operand::reg));
        for instruction in block.instructions[index..].iter().rev() {
            for reg in instruction.operation.destinations() {
                live.remove(reg);
            }
            instruction
                .operation
                .for_each_operand(|operand| live.extend(operand.reg()));
        }
        live.into_iter().collect()
    }
}
