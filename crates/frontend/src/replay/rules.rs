//! Native code for the requirements of C's rules.

use lodestone_ir::{Predicate, Rule};

use super::{Instrumenter, Sanitizer};
use crate::llvm::{Opcode, TypeKind, Value};
use crate::rules::Requirement;

impl Instrumenter<'_> {
    /// `has_scope` says of a variable whether AddressSanitizer is told where it begins and ends.
    pub(super) fn require(
        &self,
        requirement: &Requirement,
        instruction: Value,
        has_scope: &dyn Fn(Value) -> bool,
    ) {
        let (rule, operands) = (requirement.rule, &requirement.operands[..]);
        if rule.kind().is_some_and(|kind| !self.looks_for(kind)) {
            return;
        }
        match (rule, self.wanted.sanitizer, rule.kind()) {
            (Rule::ScopeBegins, Sanitizer::Memory, _) => self.mark_lifetime("start", operands[0]),
            (Rule::ScopeBegins, ..) => {
                if has_scope(operands[0]) {
                    self.mark_lifetime("start", operands[0]);
                }
                self.fill(operands[0]);
            }
            (Rule::ScopeEnds, ..) if has_scope(operands[0]) => {
                self.mark_lifetime("end", operands[0])
            }
            (Rule::Initialised, Sanitizer::Memory, _) => self.use_value(operands[0]),
            (_, Sanitizer::Address | Sanitizer::Memory, Some(kind)) => {
                match self.breach(rule, operands) {
                    Some(bad) if rule.is_recoverable() => self.recover_if(bad, kind, instruction),
                    Some(bad) => self.fault_if(bad, kind),
                    None => {}
                }
            }
            _ => {}
        }
    }

    /// When a rule is broken, unless it is one that a sanitizer checks.
    fn breach(&self, rule: Rule, operands: &[Value]) -> Option<Value> {
        let (builder, long) = (self.builder, self.context.int_type(64));
        let always = self.context.int_type(1).all_ones();
        let value = operands.first().copied().unwrap_or(always);
        let is = |predicate, bits| builder.compare(predicate, value, value.ty().constant(bits));
        let is_zero = |value: Value| builder.compare(Predicate::Eq, value, value.ty().zero());
        let as_long = |predicate, index, bits| {
            builder.compare(
                predicate,
                builder.resize(index, long, true),
                long.constant(bits),
            )
        };
        let not = |condition| builder.binary(Opcode::Xor, condition, always);
        Some(match rule {
            Rule::InArray { length, may_end } => {
                as_long(Predicate::Uge, value, length + u64::from(may_end))
            }
            Rule::FitsArray { length } => as_long(Predicate::Ugt, value, length),
            Rule::EndsInArray { length } => {
                let string = builder.as_pointer(value, self.context.int_type(8).pointer());
                let is_written = operands
                    .get(1)
                    .map_or(always, |&result| not(is_zero(result)));
                let limit =
                    builder.select(is_written, self.word.constant(length), self.word.zero());
                let found =
                    builder.call(self.helper(c"__lodestone_replay_length"), &[string, limit]);
                builder.compare(Predicate::Eq, found, self.word.constant(length))
            }
            Rule::Offset { stride, length } => {
                let (index, (least, greatest)) = (operands[1], Rule::indices(stride, length));
                let below = as_long(Predicate::Slt, index, least as u64);
                let above = as_long(Predicate::Sgt, index, greatest as u64);
                builder.select(
                    is_zero(value),
                    not(is_zero(index)),
                    builder.binary(Opcode::Or, below, above),
                )
            }
            Rule::Aligned(align) => self.is_misaligned(value, align),
            Rule::SignedShift => {
                let top = value.ty().constant((value.ty().int_width() - 1).into());
                let kept = builder.binary(Opcode::Sub, top, operands[1]);
                not(is_zero(builder.binary(Opcode::LShr, value, kept)))
            }
            Rule::Positive { signed: true } => is(Predicate::Sle, 0),
            Rule::Positive { .. } | Rule::NonNull(_) | Rule::NonZero | Rule::Assumed => {
                is_zero(value)
            }
            Rule::Bool => is(Predicate::Ugt, 1),
            Rule::Converts { low_is_allowed } => {
                let above = builder.is_float_below(operands[1], value, low_is_allowed);
                not(builder.binary(
                    Opcode::And,
                    above,
                    builder.is_float_below(value, operands[2], false),
                ))
            }
            Rule::Broken(_) => always,
            Rule::Initialised | Rule::ScopeBegins | Rule::ScopeEnds => return None,
        })
    }

    fn mark_lifetime(&self, event: &str, alloca: Value) {
        let pointer = self
            .builder
            .as_pointer(alloca, self.context.int_type(8).pointer());
        let marker = self
            .module
            .intrinsic(&format!("llvm.lifetime.{event}"), pointer.ty());
        let size = self.size_of(alloca).expect("it is an alloca");
        let arguments = [
            self.builder.resize(size, self.context.int_type(64), false),
            pointer,
        ];
        // Since LLVM 22 it takes no size.
        let count = marker.value_type().parameter_count() as usize;
        self.builder.call(marker, &arguments[2 - count..]);
    }

    fn use_value(&self, value: Value) {
        let bits = match value.ty().kind() {
            TypeKind::Pointer => self.builder.cast(Opcode::PtrToInt, value, self.word),
            TypeKind::Float(format) => {
                self.builder
                    .cast(Opcode::BitCast, value, self.context.int_type(format.bits()))
            }
            _ => value,
        };
        self.builder.call(
            self.helper(c"__lodestone_replay_use"),
            &[self.builder.resize(bits, self.word, false)],
        );
    }

    fn is_misaligned(&self, pointer: Value, align: u32) -> Value {
        let address = self.builder.cast(Opcode::PtrToInt, pointer, self.word);
        let excess =
            self.builder
                .binary(Opcode::And, address, self.word.constant((align - 1).into()));
        self.builder
            .compare(Predicate::Ne, excess, self.word.zero())
    }

    pub(super) fn check_alignment(&self, instruction: Value) {
        let address = match instruction.opcode() {
            Opcode::Load | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => instruction.operand(0),
            Opcode::Store => instruction.operand(1),
            _ => return,
        };
        let align = instruction.alignment();
        if align > 1 && !address.is_fixed_slot() && self.looks_for("misaligned") {
            self.recover_if(
                self.is_misaligned(address, align),
                "misaligned",
                instruction,
            );
        }
    }

    pub(super) fn check_call_type(&self, call: Value) {
        let (callee, ty) = (call.callee(), call.called_type());
        if !self.wanted.sanitize
            || !self.looks_for("call-type")
            || callee.is_constant()
            || callee.is_assembly()
            || ty.is_variadic()
        {
            return;
        }
        let test = *self.type_tests.borrow_mut().entry(ty).or_insert_with(|| {
            let (builder, truth) = (self.context.builder(), self.context.int_type(1));
            let is_taken = |function: Value| {
                function
                    .users()
                    .any(|user| !user.is_call() || user.callee() != function)
            };
            let others: Vec<Value> = (self.module.functions())
                .filter(|it| !it.is_declaration() && it.value_type() != ty && is_taken(*it))
                .collect();
            let test = self.module.add_function(
                "__lodestone_replay_has_another_type",
                truth,
                &[self.word],
            );
            test.make_local();
            builder.move_to_end(self.context.append_block(test));
            let address = test.parameters().next().expect("it has one");
            builder.return_value(others.into_iter().fold(truth.zero(), |any, other| {
                let other = builder.cast(Opcode::PtrToInt, other, self.word);
                builder.binary(
                    Opcode::Or,
                    any,
                    builder.compare(Predicate::Eq, address, other),
                )
            }));
            test
        });
        let address = self.builder.cast(Opcode::PtrToInt, callee, self.word);
        self.recover_if(self.builder.call(test, &[address]), "call-type", call);
    }
}
