//! The common operations on `float` and `double`. Which NaN one gives is left to the interpreter.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Value};
use lodestone_ir::{FloatFormat, FloatOp, Type};

use super::slots::Tag;
use super::translate::Translator;
use crate::code::{Float, Src};

fn native(format: FloatFormat) -> Option<clif::Type> {
    match format {
        FloatFormat::Single => Some(F32),
        FloatFormat::Double => Some(F64),
        _ => None,
    }
}

impl Translator<'_> {
    pub fn float(&mut self, float: &Float) -> Option<()> {
        let (ty, first) = (native(float.format)?, float.operands[0]);
        let result = match (float.op, float.result) {
            (FloatOp::FromInt { signed, width }, _) if width + u32::from(!signed) <= 64 => {
                let bits = self.plain_bits(first);
                let number = if signed {
                    self.sign_extend(bits, width)
                } else {
                    bits
                };
                self.builder.ins().fcvt_from_sint(ty, number)
            }
            (FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Div, _) => {
                let [x, y] = [first, float.operands[1]].map(|it| self.real(it, ty));
                match float.op {
                    FloatOp::Add => self.builder.ins().fadd(x, y),
                    FloatOp::Sub => self.builder.ins().fsub(x, y),
                    FloatOp::Mul => self.builder.ins().fmul(x, y),
                    _ => self.builder.ins().fdiv(x, y),
                }
            }
            (FloatOp::Convert, Type::Float(to)) if native(to)? != ty => {
                let x = self.real(first, ty);
                if ty == F32 {
                    self.builder.ins().fpromote(F64, x)
                } else {
                    self.builder.ins().fdemote(F32, x)
                }
            }
            (FloatOp::Compare(predicate), _) => {
                let [x, y] = [first, float.operands[1]].map(|it| self.real(it, ty));
                let relations = [
                    (predicate.less, FloatCC::LessThan),
                    (predicate.equal, FloatCC::Equal),
                    (predicate.greater, FloatCC::GreaterThan),
                    (predicate.unordered, FloatCC::Unordered),
                ];
                let mut holds = self.builder.ins().iconst(I8, 0);
                for (_, relation) in relations.into_iter().filter(|it| it.0) {
                    let is_so = self.builder.ins().fcmp(relation, x, y);
                    holds = self.builder.ins().bor(holds, is_so);
                }
                self.write_truth(float.dst, holds);
                return Some(());
            }
            _ => return None,
        };
        let is_number = self.builder.ins().fcmp(FloatCC::Ordered, result, result);
        self.require(is_number);
        let ty = self.builder.func.dfg.value_type(result).as_int();
        let bits = self.builder.ins().bitcast(ty, MemFlagsData::new(), result);
        let bits = if ty == I64 {
            bits
        } else {
            self.builder.ins().uextend(I64, bits)
        };
        self.write(float.dst, bits, Tag::Zero);
        Some(())
    }

    fn real(&mut self, src: Src, ty: clif::Type) -> Value {
        let bits = self.plain_bits(src);
        let bits = if ty == F64 {
            bits
        } else {
            self.builder.ins().ireduce(I32, bits)
        };
        self.builder.ins().bitcast(ty, MemFlagsData::new(), bits)
    }
}
