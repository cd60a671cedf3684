//! Turns a function's operations into Cranelift's, a block at a time, and handles its jumps and its ways out.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, Block, InstBuilder, JumpTableData, MemFlagsData,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use lodestone_ir::Rule;
use rustc_hash::FxHashMap;

use super::slots::Slots;
use super::{DEADLINE, NO_ENTRY, RETURNED, Registers};
use crate::Image;
use crate::code::{Code, Op, Switch};
use crate::coverage::EdgeId;
use crate::interpret::is_on_memory;

pub(super) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub image: &'a Image<'a>,
    pub code: &'a Code,
    pub pointer_bits: u32,
    /// The addresses of the first slot, of the `Registers`, and of the table's entries.
    pub frame: clif::Value,
    pub registers: clif::Value,
    pub tlb: clif::Value,
    pub slots: Slots,
    /// `Registers::left`, which each block is handed.
    pub left: clif::Value,
    /// The position up to which everything has been written, and the block that stops there.
    written_up_to: u32,
    retreat: Option<Block>,
    /// It takes `left` and the position.
    pub exit: Block,
    /// By position: the block that starts there, and one that first looks at the deadline.
    starts: FxHashMap<u32, Block>,
    targets: FxHashMap<u32, Block>,
    /// Those that are yet to be translated, and the order of the entries.
    entries: Vec<u32>,
}

/// Gives the number of the entry at each position.
pub(super) fn function(
    function: &mut clif::Function,
    context: &mut FunctionBuilderContext,
    isa: &dyn TargetIsa,
    image: &Image,
    code: &Code,
) -> Vec<u32> {
    function.signature = clif::Signature {
        params: [I64, I64, I32].map(AbiParam::new).into(),
        returns: vec![AbiParam::new(I32)],
        call_conv: CallConv::SystemV,
    };
    let mut builder = FunctionBuilder::new(function, context);
    let [first, dispatch, exit] = [(); 3].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(first);
    builder.switch_to_block(first);
    let [frame, registers, entry] = [0, 1, 2].map(|it| builder.block_params(first)[it]);
    let [left, tlb] = [offset_of!(Registers, left), offset_of!(Registers, tlb)].map(|offset| {
        builder
            .ins()
            .load(I64, MemFlagsData::trusted(), registers, offset as i32)
    });
    builder.ins().jump(dispatch, &[]);
    let mut translator = Translator {
        builder,
        image,
        code,
        pointer_bits: image.layout().pointer_bits,
        frame,
        registers,
        tlb,
        slots: Slots::default(),
        left,
        written_up_to: 0,
        retreat: None,
        exit,
        starts: FxHashMap::default(),
        targets: FxHashMap::default(),
        entries: Vec::new(),
    };
    translator.translate_all();
    translator.finish(dispatch, entry, left);
    let mut numbers = vec![NO_ENTRY; code.ops.len()];
    (0..)
        .zip(&translator.entries)
        .for_each(|(number, &pc)| numbers[pc as usize] = number);
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
    numbers
}

impl Translator<'_> {
    fn translate_all(&mut self) {
        let mut pc = 0;
        while (pc as usize) < self.code.ops.len() {
            let block = Self::block_in(&mut self.starts, &mut self.builder, pc);
            self.entries.push(pc);
            self.builder.switch_to_block(block);
            (self.left, self.slots) = (self.builder.block_params(block)[0], Slots::default());
            (self.written_up_to, self.retreat) = (pc, None);
            while self.translate(pc) {
                pc += 1;
            }
            pc += 1;
        }
    }

    fn block_in(
        blocks: &mut FxHashMap<u32, Block>,
        builder: &mut FunctionBuilder,
        pc: u32,
    ) -> Block {
        *blocks.entry(pc).or_insert_with(|| {
            let block = builder.create_block();
            builder.append_block_param(block, I64);
            block
        })
    }

    fn finish(&mut self, dispatch: Block, entry: clif::Value, left: clif::Value) {
        let mut targets = Vec::from_iter(std::mem::take(&mut self.targets));
        targets.sort_unstable();
        for (pc, block) in targets {
            let start = self.starts[&pc];
            self.builder.func.layout.insert_block(block, start);
            self.builder.switch_to_block(block);
            self.left = self.builder.block_params(block)[0];
            let (goes_on, stop) = (
                self.compare_with(IntCC::SignedGreaterThan, self.left, 0),
                self.stop_at(pc | DEADLINE),
            );
            self.builder
                .ins()
                .brif(goes_on, start, &[self.left.into()], stop, &[]);
        }
        self.builder.switch_to_block(dispatch);
        let resumes = self.builder.create_block();
        self.builder
            .ins()
            .brif(entry, resumes, &[], self.starts[&0], &[left.into()]);
        self.builder.switch_to_block(resumes);
        let pool = &mut self.builder.func.dfg.value_lists;
        let calls = Vec::from_iter(
            self.entries
                .iter()
                .map(|pc| clif::BlockCall::new(self.starts[pc], [left.into()], pool)),
        );
        let table = self
            .builder
            .create_jump_table(JumpTableData::new(calls[0], &calls));
        self.builder.ins().br_table(entry, table);

        let [left, position] = [I64, I32].map(|ty| self.builder.append_block_param(self.exit, ty));
        self.builder.switch_to_block(self.exit);
        self.store(left, self.registers, offset_of!(Registers, left));
        self.builder.ins().return_(&[position]);
    }

    /// Says whether the code goes on to the next operation.
    fn translate(&mut self, pc: u32) -> bool {
        match self.code.ops[pc as usize] {
            Op::Jump { target, cost } => {
                self.write_back(pc);
                self.jump(target, cost);
            }
            Op::Branch {
                condition,
                targets,
                edge,
                cost,
            } => {
                let holds = self.condition(condition);
                self.write_back(pc);
                let sides = [(); 2].map(|()| self.builder.create_block());
                self.builder.ins().brif(holds, sides[0], &[], sides[1], &[]);
                self.take_edge(sides[0], (targets[0], edge), cost);
                self.take_edge(sides[1], (targets[1], edge.next()), cost);
            }
            Op::Switch(ref switch) if switch.width <= 64 => self.switch(pc, switch),
            // The interpreter comes in here too, once it has finished a call that the callee could not.
            Op::Call(ref call) if self.call(pc, call).is_some() => self.fall_through(pc),
            ref op if self.access(pc, op).is_some() => return true,
            ref op if is_on_memory(op) => {
                self.write_back(pc);
                if let Op::Check {
                    value, ref check, ..
                } = *op
                    && check.rule == Rule::ScopeEnds
                {
                    let next = Self::block_in(&mut self.starts, &mut self.builder, pc + 1);
                    self.skip_if_out_of_scope(value, next);
                }
                self.call_back(op);
                self.fall_through(pc);
            }
            ref op => {
                if self.compute(op).is_some() {
                    return true;
                }
                self.write_back(pc);
                let mut position = pc;
                if let Op::Return { ref values, cost } = *op {
                    self.prepare_return(values, cost);
                    position |= RETURNED;
                }
                let position = self.builder.ins().iconst(I32, i64::from(position));
                self.builder
                    .ins()
                    .jump(self.exit, &[self.left.into(), position.into()]);
            }
        }
        false
    }

    fn fall_through(&mut self, pc: u32) {
        let next = Self::block_in(&mut self.starts, &mut self.builder, pc + 1);
        self.builder.ins().jump(next, &[self.left.into()]);
    }

    fn switch(&mut self, pc: u32, switch: &Switch) {
        let value = self.bits(switch.value);
        self.write_back(pc);
        let sides = Vec::from_iter(switch.targets.iter().map(|_| self.builder.create_block()));
        let mut cases = cranelift_frontend::Switch::new();
        for &(value, side) in &switch.cases {
            cases.set_entry(value.into(), sides[side as usize]);
        }
        cases.emit(&mut self.builder, value, sides[0]);
        for (side, &target) in sides.into_iter().zip(&switch.targets) {
            self.take_edge(side, target, switch.cost);
        }
    }

    fn take_edge(&mut self, side: Block, (target, edge): (u32, EdgeId), cost: u32) {
        self.builder.switch_to_block(side);
        self.require_known(edge);
        self.jump(target, cost);
    }

    /// The fast loop takes an edge that is new to the path.
    pub fn require_known(&mut self, edge: EdgeId) {
        if edge > EdgeId::UNCOUNTED.next() {
            let [passed, taken] = [0, 8].map(|set| {
                let words = self.load(self.registers, offset_of!(Registers, known_edges) + set);
                self.builder.ins().uload8(
                    I64,
                    MemFlagsData::trusted(),
                    words,
                    (edge.number() / 8) as i32,
                )
            });
            let known = self.builder.ins().bor(passed, taken);
            let is_known = self.and(known, 1 << (edge.number() % 8));
            self.require(is_known);
        }
    }

    fn jump(&mut self, target: u32, cost: u32) {
        let cost = self.number(cost.into());
        let left = self.builder.ins().isub(self.left, cost);
        let block = Self::block_in(&mut self.targets, &mut self.builder, target);
        self.builder.ins().jump(block, &[left.into()]);
    }

    /// A block that leaves the compiled code. It is filled without the builder, which has another open.
    fn stop_at(&mut self, position: u32) -> Block {
        use cranelift_codegen::cursor::{Cursor, FuncCursor};
        let block = self.builder.func.dfg.make_block();
        self.builder.func.layout.append_block(block);
        self.builder.func.layout.set_cold(block);
        let mut cursor = FuncCursor::new(self.builder.func).at_bottom(block);
        let position = cursor.ins().iconst(I32, i64::from(position));
        cursor
            .ins()
            .jump(self.exit, &[self.left.into(), position.into()]);
        block
    }

    /// Unless this is not zero, the fast loop goes on from where everything was last written.
    pub fn require(&mut self, condition: clif::Value) {
        let retreat = self.retreat();
        self.go_on_if(condition, retreat, &[]);
    }

    pub fn retreat(&mut self) -> Block {
        let block = self
            .retreat
            .unwrap_or_else(|| self.stop_at(self.written_up_to));
        *self.retreat.insert(block)
    }

    pub fn go_on_if(
        &mut self,
        condition: clif::Value,
        otherwise: Block,
        arguments: &[clif::BlockArg],
    ) {
        let (current, next) = (self.builder.current_block(), self.builder.create_block());
        self.builder
            .ins()
            .brif(condition, next, &[], otherwise, arguments);
        self.builder
            .insert_block_after(next, current.expect("one is open"));
        self.builder.switch_to_block(next);
    }

    /// Writes what the operations before `pc` have computed. Nothing before that is run again.
    pub fn write_back(&mut self, pc: u32) {
        self.flush_slots();
        if pc != self.written_up_to {
            (self.written_up_to, self.retreat) = (pc, None);
        }
    }

    pub fn number(&mut self, number: u64) -> clif::Value {
        self.builder.ins().iconst(I64, number as i64)
    }

    pub fn and(&mut self, value: clif::Value, mask: u64) -> clif::Value {
        let mask = self.number(mask);
        self.builder.ins().band(value, mask)
    }

    pub fn add(&mut self, value: clif::Value, delta: u64) -> clif::Value {
        let delta = self.number(delta);
        self.builder.ins().iadd(value, delta)
    }

    pub fn compare_with(
        &mut self,
        predicate: IntCC,
        value: clif::Value,
        number: u64,
    ) -> clif::Value {
        let number = self.number(number);
        self.builder.ins().icmp(predicate, value, number)
    }

    pub fn require_that(&mut self, predicate: IntCC, value: clif::Value, number: u64) {
        let holds = self.compare_with(predicate, value, number);
        self.require(holds);
    }

    pub fn load(&mut self, base: clif::Value, offset: usize) -> clif::Value {
        self.builder
            .ins()
            .load(I64, MemFlagsData::trusted(), base, offset as i32)
    }

    pub fn store(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.builder
            .ins()
            .store(MemFlagsData::trusted(), value, base, offset as i32);
    }
}
