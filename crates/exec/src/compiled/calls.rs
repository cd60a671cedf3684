//! Calls between compiled functions, and calls back for the operations on whole objects.
//!
//! A call pushes the frame that the interpreter would. So a callee that stops can leave all its compiled callers at
//! once, and the interpreter finds them standing at their calls.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::EntityRef;

use super::entry::{pop_objects, run_on_memory};
use super::slots::{SLOT_SIZE, Tag};
use super::translate::Translator;
use super::{RETURNED, Registers};
use crate::Frame;
use crate::code::{Call, Callee, Code, Op, Typed};

/// A larger frame takes longer to clear than the interpreter takes to make the call.
const LARGEST_FRAME: u32 = 64;

fn returns(code: &Code) -> impl Iterator<Item = &[Typed]> {
    code.ops.iter().filter_map(|op| match op {
        Op::Return { values, .. } => Some(&values[..]),
        _ => None,
    })
}

impl Translator<'_> {
    pub fn call_at(&mut self, address: Value, arguments: &[Value], result: clif::Type) -> Value {
        let types = arguments
            .iter()
            .map(|&it| AbiParam::new(self.builder.func.dfg.value_type(it)));
        let signature = clif::Signature {
            params: types.collect(),
            returns: vec![AbiParam::new(result)],
            call_conv: CallConv::SystemV,
        };
        let signature = self.builder.import_signature(signature);
        let call = self
            .builder
            .ins()
            .call_indirect(signature, address, arguments);
        self.builder.inst_results(call)[0]
    }

    pub fn address_of<T>(&mut self, thing: *const T) -> Value {
        self.number(thing.expose_provenance() as u64)
    }

    /// The slots have been written, and what is known of them is not used afterwards.
    pub fn call_back(&mut self, op: &Op) {
        let function = self.address_of(run_on_memory as *const ());
        let arguments = [
            self.registers,
            self.frame,
            self.address_of(self.code),
            self.address_of(op),
        ];
        let is_done = self.call_at(function, &arguments, I64);
        self.require(is_done);
    }

    /// `None`, with nothing done, unless the call and its callee agree in every type.
    pub fn call(&mut self, pc: u32, call: &Call) -> Option<()> {
        let Callee::Simple(function) = call.callee else {
            return None;
        };
        let callee = self
            .image
            .code(function)
            .filter(|it| it.frame_size <= LARGEST_FRAME)?;
        let result_widths = || call.results.iter().map(|it| it.1);
        let agrees = (callee.parameters.iter().zip(&call.arguments)).all(|(a, b)| a.0 == b.0.width)
            && call.results.len() <= 1
            && (call.results.is_empty()
                || returns(callee).all(|it| it.iter().map(|it| it.width).eq(result_widths())));
        if !agrees {
            return None;
        }
        call.needed_values
            .iter()
            .for_each(|&it| _ = self.concrete_tag(it));
        self.write_back(pc);
        let addresses = self.load(self.registers, offset_of!(Registers, addresses));
        let address = self.load(addresses, function.index() * size_of::<usize>());
        self.require(address);
        self.require_known(callee.entry_edge);
        let slots = self.push_frame(pc, call, callee);

        self.store(self.left, self.registers, offset_of!(Registers, left));
        let entry = self.builder.ins().iconst(I32, 0);
        let stop = self.call_at(address, &[slots, self.registers, entry], I32);
        self.left = self.load(self.registers, offset_of!(Registers, left));
        let flag = self.builder.ins().iconst(I32, i64::from(RETURNED));
        let has_returned = self.builder.ins().band(stop, flag);
        self.go_on_if(has_returned, self.exit, &[self.left.into(), stop.into()]);
        self.pop_frame(callee);
        if let Some(&(dst, _)) = call.results.first() {
            let [bits, tag] =
                [0, 8].map(|it| self.load(self.registers, offset_of!(Registers, result) + it));
            self.write(dst, bits, Tag::Any(tag));
        }
        self.flush_slots();
        Some(())
    }

    /// Gives the address of its slots.
    fn push_frame(&mut self, pc: u32, call: &Call, callee: &Code) -> Value {
        let flags = MemFlagsData::trusted();
        let [caller, last, end, most, depth] = [
            offset_of!(Registers, frame),
            offset_of!(Registers, last_frame),
            offset_of!(Registers, end_of_slots),
            offset_of!(Registers, most_stack_bytes),
            offset_of!(Registers, stack_depth),
        ]
        .map(|it| self.load(self.registers, it));
        let [base, stack_bytes] = [
            (offset_of!(Frame, base), self.code.frame_size),
            (offset_of!(Frame, stack_bytes), callee.stack_bytes),
        ]
        .map(|(field, more)| {
            let old = self.builder.ins().uload32(flags, caller, field as i32);
            self.add(old, more.into())
        });
        let slots = self.add(
            self.frame,
            u64::from(self.code.frame_size) * SLOT_SIZE as u64,
        );
        let (own_end, frame) = (
            self.add(slots, u64::from(callee.frame_size) * SLOT_SIZE as u64),
            self.add(caller, size_of::<Frame>() as u64),
        );
        for (needed, limit) in [(frame, last), (own_end, end), (stack_bytes, most)] {
            let fits = self
                .builder
                .ins()
                .icmp(IntCC::UnsignedLessThanOrEqual, needed, limit);
            self.require(fits);
        }

        let (position, zero, code) = (
            self.number(pc.into()),
            self.number(0),
            self.address_of(callee),
        );
        self.builder
            .ins()
            .istore32(flags, position, caller, offset_of!(Frame, pc) as i32);
        self.store(code, frame, offset_of!(Frame, code));
        for (value, field) in [
            (zero, offset_of!(Frame, pc)),
            (base, offset_of!(Frame, base)),
            (depth, offset_of!(Frame, stack_depth)),
            (stack_bytes, offset_of!(Frame, stack_bytes)),
        ] {
            self.builder
                .ins()
                .istore32(flags, value, frame, field as i32);
        }
        self.builder.ins().istore8(
            flags,
            zero,
            frame,
            offset_of!(Frame, has_jump_points) as i32,
        );
        self.store(frame, self.registers, offset_of!(Registers, frame));

        let given = call.arguments.iter().take(callee.parameters.len());
        for (slot, (argument, _)) in given.clone().enumerate() {
            let (bits, tag) = (self.raw_bits(argument.src), self.tag(argument.src));
            let tag = self.tag_bits(tag);
            self.store(bits, slots, slot * SLOT_SIZE);
            self.store(tag, slots, slot * SLOT_SIZE + 8);
        }
        let cleared = self.builder.ins().splat(clif::types::I64X2, zero);
        for slot in given.len()..callee.frame_size as usize {
            self.builder.ins().store(
                MemFlagsData::new().with_notrap(),
                cleared,
                slots,
                (slot * SLOT_SIZE) as i32,
            );
        }
        slots
    }

    fn pop_frame(&mut self, callee: &Code) {
        let [frame, cost] = [
            offset_of!(Registers, frame),
            offset_of!(Registers, cost_of_return),
        ]
        .map(|it| self.load(self.registers, it));
        let caller = self.add(frame, size_of::<Frame>().wrapping_neg() as u64);
        self.store(caller, self.registers, offset_of!(Registers, frame));
        self.left = self.builder.ins().isub(self.left, cost);
        if callee.ops.iter().any(|op| matches!(op, Op::Allocate(_))) {
            let depth = self.builder.ins().uload32(
                MemFlagsData::trusted(),
                frame,
                offset_of!(Frame, stack_depth) as i32,
            );
            let function = self.address_of(pop_objects as *const ());
            self.call_at(function, &[self.registers, depth], I64);
        }
    }

    /// Leaves what a compiled caller needs to finish it.
    pub fn prepare_return(&mut self, values: &[Typed], cost: u32) {
        let cost = self.number(cost.into());
        self.store(cost, self.registers, offset_of!(Registers, cost_of_return));
        if let Some(value) = values.first() {
            let (bits, tag) = (self.raw_bits(value.src), self.tag(value.src));
            let tag = self.tag_bits(tag);
            self.store(bits, self.registers, offset_of!(Registers, result));
            self.store(tag, self.registers, offset_of!(Registers, result) + 8);
        }
    }
}
