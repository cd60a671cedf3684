//! Exceptions. They travel by ordinary returns: after each call the code looks whether one is under way, and
//! if so either lands or returns in its turn. A program that cannot throw has none of this.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use lodestone_ir::{Call, Operand, Predicate};

use super::Function;
use super::calls::direct_callee;
use crate::child::jumps::LAND;
use crate::exchange::{MOST_LEVELS, address_of};

impl Function<'_> {
    /// A call with no landing.
    pub(super) fn call_and_pass_on(&mut self, call: &Call) {
        self.call(call);
        let callee = direct_callee(call).map(|id| &self.target.image.program.functions[id]);
        if self.target.unwinds && callee.is_none_or(|it| it.body.is_some() || it.symbol == LAND) {
            let target = self.get(types::I64, address_of!(registers.unwinds_to));
            let (exit, after) = (self.unwinding_exit(), self.builder.create_block());
            self.builder.ins().brif(target, exit, &[], after, &[]);
            self.builder.seal_block(after);
            self.builder.switch_to_block(after);
        }
    }

    /// A call whose block ends in `end_invoke`.
    pub(super) fn invoke(&mut self, call: &Call, table: &Operand) {
        if !self.target.unwinds {
            return self.call(call);
        }
        let outer = self.get(types::I64, address_of!(registers.level));
        let (level, most) = (self.add_constant(outer, 1), self.word(MOST_LEVELS as u64));
        let is_too_deep = self.compare(Predicate::Uge, 64, [level, most]);
        self.fail_if(is_too_deep);
        self.set(address_of!(registers.level), level);
        let (table, stride) = (self.read(table, 32), self.word(4));
        let offset = self.builder.ins().imul(level, stride);
        let tables = address_of!(registers.tables) as i32;
        (self.builder.ins()).store(MemFlagsData::trusted(), table, offset, tables);
        self.call(call);
        let level = self.get(types::I64, address_of!(registers.level));
        let outer = self.add_constant(level, -1);
        self.set(address_of!(registers.level), outer);
    }

    /// Goes to `landing` if an exception is to land here, and else stays on the normal way.
    pub(super) fn end_invoke(&mut self, landing: clif::Block) {
        let [unwinding, landed, normal] = [(); 3].map(|()| self.builder.create_block());
        let target = self.get(types::I64, address_of!(registers.unwinds_to));
        self.builder.ins().brif(target, unwinding, &[], normal, &[]);
        for block in [unwinding, landed, landing] {
            self.builder.set_cold_block(block);
        }

        self.builder.seal_block(unwinding);
        self.builder.switch_to_block(unwinding);
        let outer = self.get(types::I64, address_of!(registers.level));
        let (is_here, exit) = (
            self.compare(Predicate::Ugt, 64, [target, outer]),
            self.unwinding_exit(),
        );
        self.builder.ins().brif(is_here, landed, &[], exit, &[]);

        self.builder.seal_block(landed);
        self.builder.switch_to_block(landed);
        let none = self.word(0);
        self.set(address_of!(registers.unwinds_to), none);
        self.builder.ins().jump(landing, &[]);

        self.builder.seal_block(normal);
        self.builder.switch_to_block(normal);
    }

    fn unwinding_exit(&mut self) -> clif::Block {
        *(self.unwinding_exit).get_or_insert_with(|| self.builder.create_block())
    }

    pub(super) fn emit_unwinding_exit(&mut self) {
        if let Some(exit) = self.unwinding_exit {
            self.builder.set_cold_block(exit);
            self.builder.switch_to_block(exit);
            self.leave(&[]);
        }
    }
}
