//! Integer arithmetic.

use cranelift_codegen::ir::{InstBuilder, Value, types};
use lodestone_cases::BugKind;
use lodestone_exec::condition_of;
use lodestone_ir::{
    BinaryOp, Checks, Constant, Extension, Operand, OverflowOp, Predicate, Reg, UnaryOp,
};

use super::Function;
use super::values::{container, is_whole};
use crate::child::arithmetic::Rare;
use crate::exchange::address_of;

impl Function<'_> {
    pub(super) fn unary(&mut self, dst: Reg, op: UnaryOp, src: &Operand) {
        let width = self.width(dst);
        let (value, whole) = (self.read(src, width), container(width).bits());
        let unused = self.number((whole - width).into(), whole);
        let result = match op {
            UnaryOp::Freeze => value,
            UnaryOp::SwapBytes if width <= 8 => value,
            UnaryOp::CountOnes => self.builder.ins().popcnt(value),
            UnaryOp::LeadingZeros => {
                let zeros = self.builder.ins().clz(value);
                self.builder.ins().isub(zeros, unused)
            }
            UnaryOp::TrailingZeros => {
                let above = self.number(1u128.checked_shl(width).unwrap_or(0), whole);
                let value = self.builder.ins().bor(value, above);
                self.builder.ins().ctz(value)
            }
            UnaryOp::SwapBytes | UnaryOp::ReverseBits => {
                let reversed = match op {
                    UnaryOp::SwapBytes => self.builder.ins().bswap(value),
                    _ => self.builder.ins().bitrev(value),
                };
                self.builder.ins().ushr(reversed, unused)
            }
        };
        self.write(dst, result);
    }

    pub(super) fn binary(
        &mut self,
        dst: Reg,
        op: BinaryOp,
        operands: [&Operand; 2],
        checks: Checks,
    ) {
        use BinaryOp::*;
        let width = self.width(dst);
        let [lhs, rhs] = operands.map(|it| self.read(it, width));
        let signed = match op {
            Add => Some(OverflowOp::SignedAdd),
            Sub => Some(OverflowOp::SignedSub),
            Mul => Some(OverflowOp::SignedMul),
            _ => None,
        };
        if let Some(signed) =
            signed.filter(|_| checks.signed_overflow && self.looks_for(BugKind::SignedOverflow))
        {
            let overflows = self.overflows(signed, width, [lhs, rhs]);
            self.note_if(overflows);
        }
        let result = match op {
            Add => self.builder.ins().iadd(lhs, rhs),
            Sub => self.builder.ins().isub(lhs, rhs),
            Mul => self.builder.ins().imul(lhs, rhs),
            And => self.builder.ins().band(lhs, rhs),
            Or => self.builder.ins().bor(lhs, rhs),
            Xor => self.builder.ins().bxor(lhs, rhs),
            UDiv | URem | SDiv | SRem if width > 64 => {
                self.rare(Rare::Divide(op), &[(lhs, width), (rhs, width)], width)
            }
            // These trap by themselves.
            UDiv => self.builder.ins().udiv(lhs, rhs),
            URem => self.builder.ins().urem(lhs, rhs),
            SDiv | SRem => {
                let [lhs, rhs] = [lhs, rhs].map(|it| self.with_sign(it, width));
                match op {
                    SDiv => self.builder.ins().sdiv(lhs, rhs),
                    _ => self.builder.ins().srem(lhs, rhs),
                }
            }
            Shl | LShr | AShr => {
                let is_small = matches!(operands[1], Operand::Constant(Constant::Bits(bits)) if *bits < width.into());
                self.shift(op, width, [lhs, rhs], (!is_small).then_some(checks.shift))
            }
        };
        let result = self.cut(result, width);
        self.write(dst, result);
    }

    /// If the amount may be too large, `is_bug` says whether that is one.
    fn shift(
        &mut self,
        op: BinaryOp,
        width: u32,
        [value, amount]: [Value; 2],
        is_bug: Option<bool>,
    ) -> Value {
        let shift = |this: &mut Self, value, amount| match op {
            BinaryOp::Shl => this.builder.ins().ishl(value, amount),
            BinaryOp::LShr => this.builder.ins().ushr(value, amount),
            _ => {
                let value = this.with_sign(value, width);
                this.builder.ins().sshr(value, amount)
            }
        };
        let result = shift(self, value, amount);
        let Some(is_bug) = is_bug else { return result };
        let most = self.number((width - 1).into(), width);
        let is_too_far = self.compare(Predicate::Ugt, width, [amount, most]);
        if is_bug {
            self.fail_if(is_too_far);
            return result;
        }
        let emptied = match op {
            BinaryOp::AShr => shift(self, value, most),
            _ => self.number(0, width),
        };
        self.builder.ins().select(is_too_far, emptied, result)
    }

    pub(super) fn compare(
        &mut self,
        predicate: Predicate,
        width: u32,
        operands: [Value; 2],
    ) -> Value {
        use Predicate::*;
        let [lhs, rhs] = match predicate {
            Slt | Sle | Sgt | Sge => operands.map(|it| self.with_sign(it, width)),
            _ => operands,
        };
        self.builder.ins().icmp(condition_of(predicate), lhs, rhs)
    }

    pub(super) fn overflows(
        &mut self,
        op: OverflowOp,
        width: u32,
        [lhs, rhs]: [Value; 2],
    ) -> Value {
        if !is_whole(width) || width > 64 {
            return self.rare(Rare::Overflows(op), &[(lhs, width), (rhs, width)], 1);
        }
        let instruction = self.builder.ins();
        let (_, overflows) = match op {
            OverflowOp::SignedAdd => instruction.sadd_overflow(lhs, rhs),
            OverflowOp::UnsignedAdd => instruction.uadd_overflow(lhs, rhs),
            OverflowOp::SignedSub => instruction.ssub_overflow(lhs, rhs),
            OverflowOp::UnsignedSub => instruction.usub_overflow(lhs, rhs),
            OverflowOp::SignedMul => instruction.smul_overflow(lhs, rhs),
            OverflowOp::UnsignedMul => instruction.umul_overflow(lhs, rhs),
        };
        overflows
    }

    /// Leaves an operation to the child's own code. The operands have their widths.
    pub(super) fn rare(&mut self, operation: Rare, operands: &[(Value, u32)], width: u32) -> Value {
        let place = |index: u64| address_of!(registers.words) + 16 * index;
        for (index, &(value, width)) in (0..).zip(operands) {
            let value = self.resize(value, width, 128, Extension::Zero);
            self.set(place(index), value);
        }
        let arguments =
            [operation.encode(), operands[0].1.into(), width.into()].map(|it| self.word(it));
        self.call_host(crate::child::arithmetic::compute as _, &arguments);
        let result = self.get(types::I128, place(0));
        self.resize(result, 128, width, Extension::Zero)
    }
}
