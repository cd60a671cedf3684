//! Finds the registers that some path reads before it assigns them.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{BlockId, Body, Edge, Operand, Reg};

impl Body {
    /// The registers, parameters aside, that a path from the entry can read before assigning them.
    pub fn read_before_assigned(&self) -> Vec<Reg> {
        let mut incoming: SecondaryMap<BlockId, Vec<(BlockId, &Edge)>> = SecondaryMap::new();
        let mut assigned_in: SecondaryMap<Reg, Vec<BlockId>> = SecondaryMap::new();
        let mut exposed_in: SecondaryMap<Reg, Vec<BlockId>> = SecondaryMap::new();
        for (id, block) in &self.blocks {
            let mut read = |operand: &Operand, assigned_in: &SecondaryMap<Reg, Vec<BlockId>>| {
                if let Some(reg) = operand.reg()
                    && assigned_in[reg].last() != Some(&id)
                {
                    exposed_in[reg].push(id);
                }
            };
            for instruction in &block.instructions {
                let operation = &instruction.operation;
                operation.for_each_operand(|operand| read(operand, &assigned_in));
                for &reg in operation.destinations() {
                    assigned_in[reg].push(id);
                }
            }
            let terminator = &block.terminator;
            terminator.for_each_operand(|operand| read(operand, &assigned_in));
            for edge in terminator.edges() {
                incoming[edge.target].push((id, edge));
            }
        }

        // Walks back from the reads. `closed` marks, with the register in hand, the blocks that
        // assign it or that the walk has been through.
        let mut closed: SecondaryMap<BlockId, Option<Reg>> = SecondaryMap::new();
        let mut reaches_entry = |reg: Reg| {
            let mut pending = std::mem::take(&mut exposed_in[reg]);
            for &block in assigned_in[reg].iter().chain(&pending) {
                closed[block] = Some(reg);
            }
            while let Some(block) = pending.pop() {
                if block.index() == 0 {
                    return true;
                }
                for &(from, edge) in &incoming[block] {
                    if closed[from] != Some(reg) && edge.moves.iter().all(|m| m.0 != reg) {
                        closed[from] = Some(reg);
                        pending.push(from);
                    }
                }
            }
            false
        };
        self.registers
            .keys()
            .filter(|&reg| reaches_entry(reg) && self.parameters.iter().all(|p| p.reg != reg))
            .collect()
    }
}
