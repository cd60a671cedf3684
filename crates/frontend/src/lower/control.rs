//! Lowers terminators. Phis become moves on the edges.

use lodestone_ir::{Edge, Predicate, Terminator, Type};
use rustc_hash::FxHashMap;

use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::{Block, Opcode, Value};

impl FunctionLowerer<'_> {
    pub fn terminator(&mut self, instruction: Value) -> Lowering<Terminator> {
        let from = instruction.block();
        Ok(match instruction.opcode() {
            Opcode::Ret => {
                let value = instruction
                    .operands()
                    .next()
                    .map(|value| self.scalars(value));
                let scalars = value.transpose()?.unwrap_or_default();
                Terminator::Return(scalars.into_iter().map(|scalar| scalar.operand).collect())
            }
            Opcode::Br if instruction.successor_count() == 1 => {
                Terminator::Jump(self.edge(from, instruction.successor(0))?)
            }
            Opcode::Br => Terminator::Branch {
                condition: self.scalar(instruction.condition())?.operand,
                then: self.edge(from, instruction.successor(0))?,
                otherwise: self.edge(from, instruction.successor(1))?,
            },
            Opcode::Switch => self.switch(instruction)?,
            Opcode::IndirectBr => Terminator::IndirectJump {
                address: self.scalar(instruction.operand(0))?.operand,
                edges: self.distinct_edges(instruction)?.0,
            },
            Opcode::Invoke => self.invoke(instruction)?,
            Opcode::Resume => self.resume(instruction)?,
            // The only assembly that gets this far is empty.
            Opcode::CallBr => {
                let result = self.call(instruction)?;
                self.define(instruction, result);
                Terminator::Jump(self.edge(from, instruction.successor(0))?)
            }
            Opcode::Unreachable => Terminator::Unreachable,
            _ => return unsupported("exception handling in the style of Windows"),
        })
    }

    pub fn edge(&mut self, from: Block, to: Block) -> Lowering<Edge> {
        let mut moves = Vec::new();
        for phi in to.instructions().take_while(|i| i.opcode() == Opcode::Phi) {
            let index = (0..phi.operand_count()).find(|&index| phi.incoming_block(index) == from);
            let incoming = phi.operand(index.expect("LLVM's verifier has checked the phis"));
            if from.terminator().successor_count() == 1 {
                self.reject_poison_value(incoming)?;
            }
            let values = self
                .scalars(incoming)?
                .into_iter()
                .map(|scalar| scalar.operand);
            moves.extend(self.registers_of(phi)?.into_iter().zip(values));
        }
        Ok(Edge {
            target: self.blocks[&to],
            moves,
        })
    }

    /// One edge for each target, and for each of LLVM's successors the index of its edge.
    fn distinct_edges(&mut self, instruction: Value) -> Lowering<(Vec<Edge>, Vec<u32>)> {
        let (mut edges, mut indices) = (Vec::new(), Vec::new());
        let mut known = FxHashMap::default();
        for successor in 0..instruction.successor_count() {
            let target = instruction.successor(successor);
            let index = *known.entry(target).or_insert(edges.len());
            if index == edges.len() {
                edges.push(self.edge(instruction.block(), target)?);
            }
            indices.push(index as u32);
        }
        Ok((edges, indices))
    }

    fn switch(&mut self, instruction: Value) -> Lowering<Terminator> {
        let value = self.scalar(instruction.operand(0))?;
        let width = self.emit.width(value.ty);
        let (edges, indices) = self.distinct_edges(instruction)?;
        let cases = (0..)
            .zip(indices)
            .skip(1)
            .map(|(n, edge)| (instruction.case_value(n), edge));
        if width <= 64 {
            let cases = cases
                .map(|(case, edge)| (case.unsigned_value(), edge))
                .collect();
            return Ok(Terminator::Switch {
                value: value.operand,
                width,
                cases,
                edges,
            });
        }
        // Too wide for a table, so compute the index of the edge and switch on that.
        let index_type = Type::Int(32);
        let mut chosen = self.emit.number(0, index_type);
        for (case, edge) in cases {
            let case = self.scalar(case)?;
            let matches = self.emit.compare(Predicate::Eq, &value, &case);
            chosen = self
                .emit
                .select(&matches, &self.emit.number(edge, index_type), &chosen);
        }
        let cases = (1..edges.len() as u32)
            .map(|edge| (edge.into(), edge))
            .collect();
        Ok(Terminator::Switch {
            value: chosen.operand,
            width: 32,
            cases,
            edges,
        })
    }
}
