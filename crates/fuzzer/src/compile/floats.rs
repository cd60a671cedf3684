//! Floating point. The processor does the common operations on `float` and `double`.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Value, types};
use lodestone_ir::{Extension, FloatFormat, FloatOp, FloatPredicate, Operand, Reg, Rounding};

use super::Function;
use super::values::container;
use crate::child::arithmetic::Rare;

fn native(width: u32) -> Option<clif::Type> {
    match width {
        32 => Some(types::F32),
        64 => Some(types::F64),
        _ => None,
    }
}

fn condition(predicate: FloatPredicate) -> Option<FloatCC> {
    use FloatCC::*;
    let FloatPredicate {
        less,
        equal,
        greater,
        unordered,
    } = predicate;
    let (if_ordered, otherwise) = match (less, equal, greater) {
        (false, false, false) => (None, Some(Unordered)),
        (true, true, true) => (Some(Ordered), None),
        (true, false, false) => (Some(LessThan), Some(UnorderedOrLessThan)),
        (true, true, false) => (Some(LessThanOrEqual), Some(UnorderedOrLessThanOrEqual)),
        (false, true, false) => (Some(Equal), Some(UnorderedOrEqual)),
        (false, true, true) => (
            Some(GreaterThanOrEqual),
            Some(UnorderedOrGreaterThanOrEqual),
        ),
        (false, false, true) => (Some(GreaterThan), Some(UnorderedOrGreaterThan)),
        (true, false, true) => (Some(OrderedNotEqual), Some(NotEqual)),
    };
    if unordered { otherwise } else { if_ordered }
}

impl Function<'_> {
    pub(super) fn float(
        &mut self,
        dst: Reg,
        op: FloatOp,
        format: FloatFormat,
        operands: &[Operand],
    ) {
        let (to, from) = match op {
            FloatOp::FromInt { width, .. } => (self.width(dst), width),
            _ => (self.width(dst), format.bits()),
        };
        let values = Vec::from_iter(operands.iter().map(|it| self.read(it, from)));
        let result = self.native_float(op, &values, from, to).unwrap_or_else(|| {
            let operands = Vec::from_iter(values.iter().map(|&value| (value, from)));
            self.rare(Rare::Float(op), &operands, to)
        });
        self.write(dst, result);
    }

    fn cast(&mut self, ty: clif::Type, value: Value) -> Value {
        self.builder.ins().bitcast(ty, MemFlagsData::new(), value)
    }

    fn native_float(&mut self, op: FloatOp, values: &[Value], from: u32, to: u32) -> Option<Value> {
        if let FloatOp::FromInt { signed, .. } = op {
            let ty = native(to).filter(|_| from <= 64)?;
            let extension = if signed {
                Extension::Sign
            } else {
                Extension::Zero
            };
            let number = self.resize(values[0], from, 64, extension);
            let float = match signed || from < 64 {
                true => self.builder.ins().fcvt_from_sint(ty, number),
                false => self.builder.ins().fcvt_from_uint(ty, number),
            };
            return Some(self.cast(container(to), float));
        }
        let ty = native(from)?;
        let [x, y] = [values[0], values[values.len() - 1]].map(|it| self.cast(ty, it));
        let instruction = self.builder.ins();
        let float = match op {
            FloatOp::Add => instruction.fadd(x, y),
            FloatOp::Sub => instruction.fsub(x, y),
            FloatOp::Mul => instruction.fmul(x, y),
            FloatOp::Div => instruction.fdiv(x, y),
            FloatOp::Sqrt => instruction.sqrt(x),
            FloatOp::RoundToIntegral(Rounding::Down) => instruction.floor(x),
            FloatOp::RoundToIntegral(Rounding::Up) => instruction.ceil(x),
            FloatOp::RoundToIntegral(Rounding::TowardZero) => instruction.trunc(x),
            FloatOp::RoundToIntegral(Rounding::NearestEven | Rounding::Current) => {
                instruction.nearest(x)
            }
            FloatOp::Convert if (from, to) == (32, 64) => instruction.fpromote(types::F64, x),
            FloatOp::Convert if (from, to) == (64, 32) => instruction.fdemote(types::F32, x),
            FloatOp::Compare(predicate) => {
                return Some(instruction.fcmp(condition(predicate)?, x, y));
            }
            FloatOp::ToInt { signed: false } if to == 64 => {
                return Some(instruction.fcvt_to_uint_sat(types::I64, x));
            }
            FloatOp::ToInt { .. } if to <= 64 => {
                let number = instruction.fcvt_to_sint_sat(types::I64, x);
                return Some(self.resize(number, 64, to, Extension::Zero));
            }
            _ => return None,
        };
        Some(self.cast(container(to), float))
    }
}
