//! Calls, parameters and results.
//!
//! A variadic call also puts all its arguments in its frame, as they would lie on the target's stack. The
//! callee's `va_list` begins after the named ones, and has no arguments in registers.

use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Value, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::EntityRef;
use lodestone_ir::{
    self as ir, Body, ByValue, Call, Constant, Extension, FunctionId, Operand, Operation,
    Predicate, Program, Symbol, Type, VaList,
};

use super::Function;
use crate::child::{inputs, jumps, memory, strings};
use crate::exchange::address_of;
use crate::layout::{FUNCTION_STRIDE, FUNCTIONS, table_entry};

/// The offsets with which x86-64's `va_list` says that its general and its vector registers are used up.
const NO_REGISTERS_LEFT: u64 = 176 << 32 | 48;

/// With the one that is returned in a register.
const MOST_RESULT_WORDS: usize = 64;

pub fn direct_callee(call: &Call) -> Option<FunctionId> {
    match call.callee {
        Operand::Constant(Constant::Address {
            symbol: Symbol::Function(id),
            offset: 0,
        }) => Some(id),
        _ => None,
    }
}

fn calls(body: &Body) -> impl Iterator<Item = &Call> {
    let instructions = body.blocks.values().flat_map(|block| &block.instructions);
    instructions.filter_map(|instruction| match &instruction.operation {
        Operation::Call(call) => Some(&**call),
        _ => None,
    })
}

fn is_setjmp(function: &ir::Function) -> bool {
    function.body.is_none()
        && function
            .name
            .trim_start_matches('_')
            .trim_start_matches("sig")
            == "setjmp"
}

pub fn calls_setjmp(program: &Program, body: &Body) -> bool {
    (calls(body).filter_map(direct_callee)).any(|id| is_setjmp(&program.functions[id]))
}

fn word_count(width: u32) -> usize {
    width.div_ceil(64) as usize
}

fn result_word(index: usize) -> u64 {
    address_of!(registers.words) + 8 * (index % MOST_RESULT_WORDS) as u64
}

impl Function<'_> {
    fn signature(words: usize) -> Signature {
        Signature {
            params: vec![AbiParam::new(types::I64); words],
            returns: vec![AbiParam::new(types::I64)],
            call_conv: CallConv::SystemV,
        }
    }

    fn call_address(&mut self, address: Value, words: &[Value]) -> Value {
        let signature = *(self.signatures.entry(words.len()))
            .or_insert_with(|| self.builder.import_signature(Self::signature(words.len())));
        let call = self.builder.ins().call_indirect(signature, address, words);
        self.builder.inst_results(call)[0]
    }

    /// Calls one of the child's own functions. It is forked from us, and so has them where we do.
    pub(super) fn call_host(&mut self, function: *const (), words: &[Value]) -> Value {
        let address = self.word(function as u64);
        self.call_address(address, words)
    }

    pub(super) fn enter(&mut self) {
        let body = self.body;
        let count = body
            .parameters
            .iter()
            .map(|it| word_count(self.width(it.reg)))
            .sum();
        self.builder.func.signature = Self::signature(count);
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        let words = self.builder.block_params(entry).to_vec();
        if body.variadic {
            let named = body
                .parameters
                .iter()
                .map(|it| (body.registers[it.reg].ty, it.by_value));
            let (all, end) = (
                self.get(types::I64, address_of!(registers.arguments)),
                self.places(named).1,
            );
            let (unnamed, home) = (
                self.add_constant(all, end.into()),
                self.new_home(types::I64),
            );
            self.assign(home, unnamed);
            self.frame.incoming = Some(home);
        }
        self.open_frame();
        let mut words = &words[..];
        for parameter in &body.parameters {
            let width = self.width(parameter.reg);
            let own = words
                .split_off(..word_count(width))
                .expect("they were counted");
            match parameter.by_value {
                Some(ByValue { size, align }) => {
                    let copy = self.copy_to_stack(own[0], size, align);
                    self.write_word(parameter.reg, copy);
                }
                None => {
                    let value = self.join_words(own, width);
                    self.write(parameter.reg, value);
                }
            }
        }
    }

    pub(super) fn leave(&mut self, values: &[Operand]) {
        let types = &self.target.image.program.functions[self.id].results;
        let mut words = Vec::new();
        for (operand, &ty) in values.iter().zip(types) {
            let value = self.read(operand, self.bits(ty));
            words.extend(self.words_of(value, self.bits(ty)));
        }
        self.close_frame();
        for (index, &word) in words.iter().enumerate().skip(1) {
            self.set(result_word(index), word);
        }
        let first = words.first().copied().unwrap_or_else(|| self.word(0));
        self.builder.ins().return_(&[first]);
    }

    pub(super) fn call(&mut self, call: &Call) {
        let mut words = Vec::new();
        for argument in &call.arguments {
            let value = self.read(&argument.value, self.bits(argument.ty));
            words.extend(self.words_of(value, self.bits(argument.ty)));
        }
        if self.passes_unnamed(call) {
            self.pass_in_memory(call);
        }
        let first = match direct_callee(call) {
            Some(id) => self.call_directly(id, call, &words),
            None => self.call_indirectly(&call.callee, &words),
        };
        let mut index = 0;
        for &reg in &call.results {
            let mut own = Vec::new();
            for _ in 0..word_count(self.width(reg)) {
                own.push(if index == 0 {
                    first
                } else {
                    self.get(types::I64, result_word(index))
                });
                index += 1;
            }
            let value = self.join_words(&own, self.width(reg));
            self.write(reg, value);
        }
    }

    fn call_directly(&mut self, id: FunctionId, call: &Call, words: &[Value]) -> Value {
        let callee = &self.target.image.program.functions[id];
        self.trace_strings(callee, call, words);
        if callee.owner != ir::Owner::User || callee.body.is_none() {
            self.note_site();
        }
        if callee.body.is_none() {
            if let Some(result) = self.inline_builtin(callee, words) {
                return result;
            }
            let number = self.word(id.index() as u64);
            self.set(address_of!(registers.callee), number);
        }
        let address = self.get(types::I64, table_entry(id.index()));
        self.call_address(address, words)
    }

    fn call_indirectly(&mut self, pointer: &Operand, words: &[Value]) -> Value {
        let pointer = self.read_word(pointer);
        let offset = self.add_constant(pointer, -(FUNCTIONS as i64));
        // This makes the number of a misaligned address too large as well.
        let distance = self.word(FUNCTION_STRIDE.ilog2().into());
        let number = self.builder.ins().rotr(offset, distance);
        let count = self.word(self.target.image.program.functions.len() as u64);
        let is_no_function = self.compare(Predicate::Uge, 64, [number, count]);
        self.fail_if(is_no_function);
        self.set(address_of!(registers.callee), number);
        let stride = self.word(8);
        let offset = self.builder.ins().imul(number, stride);
        let address = (self.builder.ins()).load(
            types::I64,
            MemFlagsData::trusted(),
            offset,
            table_entry(0) as i32,
        );
        self.call_address(address, words)
    }

    /// For the built-ins that are too frequent for a call, or that depend on their caller.
    fn inline_builtin(&mut self, callee: &ir::Function, words: &[Value]) -> Option<Value> {
        let caller = &self.target.image.program.functions[self.id];
        let may_fail = self.target.world.malloc_may_fail
            && (caller.owner != ir::Owner::Runtime
                || ["strdup", "strndup"].contains(&caller.name.as_str()));
        match (callee.name.as_str(), words) {
            ("__lodestone_select", &[condition, then, otherwise]) => {
                Some(self.builder.ins().select(condition, then, otherwise))
            }
            (
                "__lodestone_enumerate" | "__lodestone_example" | "__lodestone_upper_bound",
                &[value],
            ) => Some(value),
            ("klee_is_symbolic" | "__lodestone_check_initialised", _) => Some(self.word(0)),
            ("malloc" | "calloc" | "realloc", _) if may_fail => {
                self.call_host(inputs::decide_allocation as _, &[]);
                None
            }
            (_, &[buffer, ..]) if is_setjmp(callee) => {
                let site = self.next_site();
                let super::Home::Slot(slot, _) = self.new_home(types::I64) else {
                    return None;
                };
                let arguments = [
                    buffer,
                    self.word(site),
                    self.builder.ins().stack_addr(types::I64, slot, 0),
                ];
                let context = self.call_host(jumps::prepare as _, &arguments);
                Some(self.call_host(crate::child::context::save as _, &[context]))
            }
            _ => None,
        }
    }

    /// Notes the arguments of what looks like a comparison of two strings, in a run that is traced.
    fn trace_strings(&mut self, callee: &ir::Function, call: &Call, words: &[Value]) {
        let name = callee.name.to_lowercase();
        let compares = ["cmp", "strstr", "equal", "streq"]
            .iter()
            .any(|part| name.contains(part));
        let types = Vec::from_iter(call.arguments.iter().map(|it| it.ty));
        let length = match types[..] {
            _ if !compares
                || self.target.image.program.functions[self.id].owner == ir::Owner::Runtime =>
            {
                return;
            }
            [Type::Pointer, Type::Pointer, Type::Int(..=64)] => words[2],
            [Type::Pointer, Type::Pointer] => self.word(u64::MAX),
            _ => return,
        };
        let is_tracing = self.get(types::I64, address_of!(registers.is_tracing));
        self.in_cold_block(is_tracing, |this| {
            let is_text = this.word((!name.contains("mem") && name != "bcmp").into());
            this.call_host(strings::trace as _, &[words[0], words[1], length, is_text]);
        });
    }

    fn passes_unnamed(&self, call: &Call) -> bool {
        match direct_callee(call) {
            Some(id) => (self.target.image.program.functions[id].body.as_ref())
                .is_some_and(|body| body.variadic),
            None => call.is_variadic,
        }
    }

    /// The offset of each argument on the target's stack, and their end.
    fn places(&self, arguments: impl Iterator<Item = (Type, Option<ByValue>)>) -> (Vec<u32>, u32) {
        let word = self.pointer_bits() / 8;
        let most_aligned = match self.target.image.program.target.va_list {
            VaList::PackedPointer => word,
            _ => 2 * word,
        };
        let mut end = 0u32;
        let place = |(ty, by_value): (Type, Option<ByValue>)| {
            let length = self.bits(ty).div_ceil(8);
            let (size, align) = by_value.map_or((length, length.next_power_of_two()), |it| {
                (it.size.min(1 << 20) as u32, it.align)
            });
            let start = end.next_multiple_of(align.clamp(word, most_aligned));
            end = (start + size).next_multiple_of(word);
            start
        };
        (arguments.map(place).collect(), end)
    }

    pub(super) fn largest_variadic_call(&self) -> Option<u32> {
        let size = |call: &Call| {
            self.places(call.arguments.iter().map(|it| (it.ty, it.by_value)))
                .1
        };
        calls(self.body)
            .filter(|call| self.passes_unnamed(call))
            .map(size)
            .max()
    }

    fn pass_in_memory(&mut self, call: &Call) {
        let (places, _) = self.places(call.arguments.iter().map(|it| (it.ty, it.by_value)));
        let area = self.frame_address(self.frame.outgoing);
        for (argument, place) in call.arguments.iter().zip(places) {
            if let Some(by_value) = argument.by_value {
                let to = self.add_constant(area, place.into());
                let arguments = [
                    to,
                    self.read_word(&argument.value),
                    self.word(by_value.size),
                ];
                self.call_host(memory::memmove as _, &arguments);
            } else {
                let width = self.bits(argument.ty);
                let (value, slot) = (
                    self.read(&argument.value, width),
                    width.max(self.pointer_bits()),
                );
                let value = self.resize(value, width, slot, Extension::Zero);
                self.store_value(area, place, value, slot);
            }
        }
        self.set(address_of!(registers.arguments), area);
    }

    pub(super) fn start_arguments(&mut self, list: &Operand) {
        let (zero, word) = (self.word(0), self.pointer_bits() / 8);
        let unnamed = self.frame.incoming.map_or(zero, |home| self.fetch(home));
        let fields = match self.target.image.program.target.va_list {
            VaList::X86_64 => vec![self.word(NO_REGISTERS_LEFT), unnamed, zero],
            VaList::AArch64 => vec![unnamed, zero, zero, zero],
            VaList::PackedPointer | VaList::AlignedPointer => vec![unnamed],
        };
        let address = self.checked(list, word * fields.len() as u32, true);
        for (index, field) in (0..).zip(fields) {
            let field = self.resize(field, 64, 8 * word, Extension::Zero);
            self.store_piece(address, index * word, field);
        }
    }
}
