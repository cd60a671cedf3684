//! Blocks and edges, with their counters and their fuel.

use cranelift_codegen::ir::{self as clif, InstBuilder, Value, types};
use cranelift_entity::EntityRef;
use cranelift_frontend::Switch;
use lodestone_ir::{
    Block, BlockId, Edge, Extension, Operand, Operation, Predicate, Symbol, Terminator,
};

use super::Function;
use super::checks::TRAP;
use crate::branches;
use crate::exchange::address_of;

/// Fuel is taken at each call and each jump backwards, by a guess at the instructions that run until the next.
const INSTRUCTIONS_PER_NANOSECOND: usize = 2;
const MOST_WORK_AT_ONCE: usize = 30;

impl Function<'_> {
    pub(super) fn emit_body(&mut self) {
        let body = self.body;
        let mut ends = vec![0];
        for block in body.blocks.values() {
            ends.push(ends[ends.len() - 1] + block.instructions.len() + 1);
        }
        self.enter();
        self.take_fuel(ends[ends.len() - 1] / 2);
        let mut edge = self.target.image.edges.entry(self.id).number();
        self.count(edge);
        edge += 1;
        let first = self.block(BlockId::new(0));
        self.builder.ins().jump(first, &[]);
        for (id, block) in body.blocks.iter() {
            let own = self.block(id);
            self.builder.switch_to_block(own);
            self.rooms.clear();
            self.emit_instructions(block, edge);
            let outcomes = self.emit_terminator(block, edge);
            let follow = |this: &mut Self, way: &Edge| {
                if way.target <= id {
                    this.take_fuel(ends[id.index() + 1] - ends[way.target.index()]);
                }
                this.follow(way);
            };
            if let Some(way) = block.terminator.fall_through() {
                follow(self, way);
            }
            for ((way, block), edge) in block.terminator.outcomes().zip(outcomes).zip(edge..) {
                self.builder.seal_block(block);
                self.builder.switch_to_block(block);
                self.count(edge);
                follow(self, way);
            }
            edge += branches::outcomes(block);
        }
        self.emit_unwinding_exit();
    }

    /// Emits code that runs only if the condition holds, which it seldom does.
    pub(super) fn in_cold_block(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        let (cold, after) = (self.builder.create_block(), self.builder.create_block());
        self.builder.ins().brif(condition, cold, &[], after, &[]);
        self.builder.set_cold_block(cold);
        self.builder.seal_block(cold);
        self.builder.switch_to_block(cold);
        emit(self);
        self.builder.ins().jump(after, &[]);
        self.builder.seal_block(after);
        self.builder.switch_to_block(after);
    }

    fn block(&mut self, id: BlockId) -> clif::Block {
        *self.blocks[id].get_or_insert_with(|| self.builder.create_block())
    }

    fn emit_instructions(&mut self, block: &Block, first_edge: u32) {
        let comparison = branches::comparison(self.body, block);
        let last_call =
            (block.instructions.iter()).rposition(|it| matches!(it.operation, Operation::Call(_)));
        for (position, instruction) in block.instructions.iter().enumerate() {
            if let Operation::Compare {
                width, lhs, rhs, ..
            } = &instruction.operation
                && comparison == Some(position)
            {
                self.note_operands(first_edge, &[lhs, rhs], *width);
            }
            match (&instruction.operation, &block.terminator) {
                (Operation::Call(call), Terminator::Invoke { table, .. })
                    if last_call == Some(position) =>
                {
                    self.invoke(call, table)
                }
                (operation, _) => self.emit_operation(operation),
            }
        }
    }

    /// Gives an empty block for each outcome.
    fn emit_terminator(&mut self, block: &Block, first_edge: u32) -> Vec<clif::Block> {
        let outcomes =
            Vec::from_iter((0..branches::outcomes(block)).map(|_| self.builder.create_block()));
        match &block.terminator {
            Terminator::Jump(_) => {}
            Terminator::Invoke { .. } => self.end_invoke(outcomes[0]),
            Terminator::Branch { condition, .. } => {
                let condition = self.read(condition, 1);
                (self.builder.ins()).brif(condition, outcomes[0], &[], outcomes[1], &[]);
            }
            Terminator::Switch {
                value,
                width,
                cases,
                ..
            } => {
                self.note_operands(first_edge, &[value], *width);
                let value = self.read(value, *width);
                let value = self.resize(value, *width, 32.max(*width), Extension::Zero);
                let cases = cases
                    .iter()
                    .map(|&(case, outcome)| (case, outcomes[outcome as usize]));
                self.switch(value, cases, outcomes[0]);
            }
            Terminator::IndirectJump { address, edges } => {
                let (address, nowhere) = (self.read_word(address), self.builder.create_block());
                let (statics, id) = (&self.target.statics, self.id);
                let labels = edges
                    .iter()
                    .map(|edge| statics.address(Symbol::Label(id, edge.target)));
                self.switch(address, labels.zip(outcomes.iter().copied()), nowhere);
                self.builder.switch_to_block(nowhere);
                self.builder.ins().trap(TRAP);
            }
            Terminator::Return(values) => self.leave(values),
            Terminator::Unreachable => _ = self.builder.ins().trap(TRAP),
        }
        outcomes
    }

    fn switch(
        &mut self,
        value: Value,
        cases: impl Iterator<Item = (u64, clif::Block)>,
        otherwise: clif::Block,
    ) {
        let mut switch = Switch::new();
        for (case, block) in cases {
            if !switch.entries().contains_key(&case.into()) {
                switch.set_entry(case.into(), block);
            }
        }
        switch.emit(&mut self.builder, value, otherwise);
    }

    fn follow(&mut self, edge: &Edge) {
        let values = Vec::from_iter(
            edge.moves
                .iter()
                .map(|(reg, from)| self.read(from, self.width(*reg))),
        );
        (edge.moves.iter().zip(values)).for_each(|((reg, _), value)| self.write(*reg, value));
        let target = self.block(edge.target);
        self.builder.ins().jump(target, &[]);
    }

    fn count(&mut self, edge: u32) {
        if self.is_users {
            let counter = address_of!(counters) + u64::from(edge);
            let (count, one) = (self.get(types::I8, counter), self.number(1, 8));
            let count = self.builder.ins().iadd(count, one);
            self.set(counter, count);
        }
    }

    /// The parent knows the constants.
    fn note_operands(&mut self, first_edge: u32, operands: &[&Operand], width: u32) {
        for (index, operand) in (0..).zip(operands) {
            if self.is_users && operand.reg().is_some() {
                let value = self.read(operand, width);
                self.set(
                    address_of!(operands) + 16 * u64::from(first_edge) + 8 * index,
                    value,
                );
            }
        }
    }

    fn take_fuel(&mut self, instructions: usize) {
        let work = (instructions / INSTRUCTIONS_PER_NANOSECOND).clamp(2, MOST_WORK_AT_ONCE);
        let fuel = self.get(types::I64, address_of!(registers.fuel));
        let (fuel, zero) = (self.add_constant(fuel, -(work as i64)), self.word(0));
        self.set(address_of!(registers.fuel), fuel);
        let is_used_up = self.compare(Predicate::Slt, 64, [fuel, zero]);
        self.fail_if(is_used_up);
    }
}
