//! The operations on integers and addresses, and the checks. Every value has 64 bits, of which the unused ones are zero.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use lodestone_ir::{BinaryOp, Predicate, Rule};

use super::slots::Tag;
use super::translate::Translator;
use crate::code::{Check, Op, Src};
use crate::interpret::takes_apart;
use crate::value::{Origin, mask};

/// Cranelift's name for it. The fuzzer's compiler needs that too.
pub fn condition_of(predicate: Predicate) -> IntCC {
    use Predicate::*;
    match predicate {
        Eq => IntCC::Equal,
        Ne => IntCC::NotEqual,
        Ult => IntCC::UnsignedLessThan,
        Ule => IntCC::UnsignedLessThanOrEqual,
        Ugt => IntCC::UnsignedGreaterThan,
        Uge => IntCC::UnsignedGreaterThanOrEqual,
        Slt => IntCC::SignedLessThan,
        Sle => IntCC::SignedLessThanOrEqual,
        Sgt => IntCC::SignedGreaterThan,
        Sge => IntCC::SignedGreaterThanOrEqual,
    }
}

impl Translator<'_> {
    /// `None`, with nothing written, for an operation that is not compiled.
    pub fn compute(&mut self, op: &Op) -> Option<()> {
        let (dst, bits, tag) = match *op {
            Op::Copy { dst, src }
            | Op::ThreadLocal {
                dst, first: src, ..
            } => (dst, self.raw_bits(src), self.tag(src)),
            Op::Binary {
                op,
                width: width @ ..=64,
                dst,
                lhs,
                rhs,
                ..
            } => (dst, self.binary(op, width, lhs, rhs), Tag::Zero),
            Op::Signed {
                op,
                width: width @ ..=64,
                dst,
                lhs,
                rhs,
            } => (dst, self.signed(op, width, lhs, rhs)?, Tag::Zero),
            Op::Compare {
                predicate,
                width: width @ ..=64,
                dst,
                lhs,
                rhs,
            } => {
                let holds = self.compare(predicate, width, lhs, rhs);
                self.write_truth(dst, holds);
                return Some(());
            }
            Op::Resize {
                signed,
                from: from @ ..=64,
                to: to @ ..=64,
                dst,
                src,
            } => {
                let bits = self.operand(src, from);
                let wide = if signed {
                    self.sign_extend(bits, from)
                } else {
                    bits
                };
                (
                    dst,
                    if signed || to < from {
                        self.truncate(wide, to)
                    } else {
                        wide
                    },
                    Tag::Zero,
                )
            }
            Op::Select {
                dst,
                condition,
                then,
                otherwise,
                ..
            } => {
                let (holds, sides) = (self.condition(condition), [then, otherwise]);
                let ([a, b], tags) = (
                    sides.map(|it| self.raw_bits(it)),
                    sides.map(|it| self.tag(it)),
                );
                let tag = if tags == [Tag::Zero; 2] {
                    Tag::Zero
                } else {
                    let [a, b] = tags.map(|it| self.tag_bits(it));
                    Tag::Any(self.builder.ins().select(holds, a, b))
                };
                (dst, self.builder.ins().select(holds, a, b), tag)
            }
            Op::Offset { dst, base, delta } => {
                let start = self.bits(base);
                let address = self.add(start, delta as u64);
                (
                    dst,
                    self.truncate(address, self.pointer_bits),
                    self.concrete_tag(base),
                )
            }
            Op::Index {
                width: width @ ..=64,
                dst,
                base,
                index,
                stride,
            } => {
                let (start, index) = (self.bits(base), self.plain_bits(index));
                let (index, stride) = (self.sign_extend(index, width), self.number(stride as u64));
                let delta = self.builder.ins().imul(index, stride);
                let address = self.builder.ins().iadd(start, delta);
                (
                    dst,
                    self.truncate(address, self.pointer_bits),
                    self.concrete_tag(base),
                )
            }
            Op::Check {
                value,
                limit,
                ref check,
            } => return self.check(value, limit, check),
            Op::Float(ref float) => return self.float(float),
            _ => return None,
        };
        self.write(dst, bits, tag);
        Some(())
    }

    pub fn truncate(&mut self, bits: Value, width: u32) -> Value {
        match width {
            64 => bits,
            32 => {
                let low = self.builder.ins().ireduce(I32, bits);
                self.builder.ins().uextend(I64, low)
            }
            _ => self.and(bits, mask(width)),
        }
    }

    pub fn sign_extend(&mut self, bits: Value, width: u32) -> Value {
        let narrow = [I8, I16, I32].into_iter().find(|it| it.bits() == width);
        match narrow {
            _ if width == 64 => bits,
            Some(ty) => {
                let low = self.builder.ins().ireduce(ty, bits);
                self.builder.ins().sextend(I64, low)
            }
            None => {
                let spare = self.number((64 - width).into());
                let high = self.builder.ins().ishl(bits, spare);
                self.builder.ins().sshr(high, spare)
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, width: u32, lhs: Src, rhs: Src) -> Value {
        use BinaryOp::*;
        let a = if takes_apart(op) {
            self.plain_bits(lhs)
        } else {
            self.operand(lhs, width)
        };
        let (b, known) = (
            self.operand(rhs, width),
            self.constant(rhs).and_then(|it| it.bits()),
        );
        match op {
            Shl | LShr | AShr if known.is_none_or(|it| it >= width.into()) => {
                self.require_that(IntCC::UnsignedLessThan, b, width.into())
            }
            UDiv | URem | SDiv | SRem if known.is_none_or(|it| it == 0 || it == mask(width)) => {
                // Zero and -1 are left to the fast loop, as is a term's number that is too wide.
                let less = self.add(b, u64::MAX);
                self.require_that(IntCC::UnsignedLessThan, less, mask(width) - 1)
            }
            _ => {}
        }
        let a = if matches!(op, SDiv | SRem | AShr) {
            self.sign_extend(a, width)
        } else {
            a
        };
        let b = if matches!(op, SDiv | SRem) {
            self.sign_extend(b, width)
        } else {
            b
        };
        let instruction = self.builder.ins();
        let result = match op {
            And => return instruction.band(a, b),
            Or => return instruction.bor(a, b),
            Xor => return instruction.bxor(a, b),
            LShr => return instruction.ushr(a, b),
            UDiv => return instruction.udiv(a, b),
            URem => return instruction.urem(a, b),
            Add => instruction.iadd(a, b),
            Sub => instruction.isub(a, b),
            Mul => instruction.imul(a, b),
            SDiv => instruction.sdiv(a, b),
            SRem => instruction.srem(a, b),
            Shl => instruction.ishl(a, b),
            AShr => instruction.sshr(a, b),
        };
        self.truncate(result, width)
    }

    fn signed(&mut self, op: BinaryOp, width: u32, lhs: Src, rhs: Src) -> Option<Value> {
        let ty = [I8, I16, I32, I64]
            .into_iter()
            .find(|it| it.bits() == width)?;
        let [a, b] = [lhs, rhs].map(|it| {
            let bits = self.operand(it, width);
            if ty == I64 {
                bits
            } else {
                self.builder.ins().ireduce(ty, bits)
            }
        });
        let (result, overflows) = match op {
            BinaryOp::Add => self.builder.ins().sadd_overflow(a, b),
            BinaryOp::Sub => self.builder.ins().ssub_overflow(a, b),
            _ => self.builder.ins().smul_overflow(a, b),
        };
        let overflows = self.builder.ins().uextend(I64, overflows);
        self.doubt(overflows);
        Some(if ty == I64 {
            result
        } else {
            self.builder.ins().uextend(I64, result)
        })
    }

    fn compare(&mut self, predicate: Predicate, width: u32, lhs: Src, rhs: Src) -> Value {
        use Predicate::*;
        let mut operands = [lhs, rhs].map(|it| self.operand(it, width));
        if let (Tag::Concrete(a), Tag::Concrete(b), false) =
            (self.tag(lhs), self.tag(rhs), matches!(predicate, Eq | Ne))
        {
            // The order of two objects is an assumption.
            let both = self.builder.ins().band(a, b);
            let (are_objects, difference) = (
                self.and(both, Origin::OBJECT),
                self.builder.ins().bxor(a, b),
            );
            let doubt = self
                .builder
                .ins()
                .select(are_objects, difference, are_objects);
            self.doubt(doubt);
        }
        if matches!(predicate, Slt | Sle | Sgt | Sge) {
            operands = operands.map(|it| self.sign_extend(it, width));
        }
        self.builder
            .ins()
            .icmp(condition_of(predicate), operands[0], operands[1])
    }

    /// Each test here implies the rule, and the fast loop looks at what fails it.
    fn check(&mut self, value: Src, limit: u64, check: &Check) -> Option<()> {
        if check.operands.iter().any(|(it, _)| it.width > 64) {
            return None;
        }
        match check.rule {
            Rule::Initialised => _ = self.concrete_tag(value),
            _ if limit > 0 => {
                let bits = self.bits(value);
                self.require_that(IntCC::UnsignedLessThan, bits, limit);
            }
            Rule::NonNull(_) | Rule::NonZero | Rule::Assumed => {
                let bits = self.bits(value);
                self.require(bits);
            }
            Rule::Aligned(align) => {
                let bits = self.bits(value);
                let excess = self.and(bits, u64::from(align - 1));
                self.doubt(excess);
            }
            Rule::Offset { stride, length } => {
                let ((least, greatest), (index, _)) =
                    (Rule::indices(stride, length), check.operands[1]);
                let (base, bits) = (self.bits(value), self.plain_bits(index.src));
                let index = self.sign_extend(bits, index.width);
                let above = self.add(index, least.wrapping_neg() as u64);
                self.require(base);
                self.require_that(
                    IntCC::UnsignedLessThanOrEqual,
                    above,
                    greatest.wrapping_sub(least) as u64,
                );
            }
            _ => return None,
        }
        Some(())
    }
}
