//! Lowers what moves data between the lanes of vectors, without a branch.

use lodestone_ir::{BinaryOp, FloatOp, Predicate, Type};

use super::emit::{Emitter, Scalar};
use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::{Opcode, Value};

impl FunctionLowerer<'_> {
    pub fn rearrange(&mut self, instruction: Value) -> Lowering<Vec<Scalar>> {
        let mut lanes = self.scalars(instruction.operand(0))?;
        let nothing = Scalar::zero(lanes[0].ty);
        if instruction.opcode() == Opcode::ShuffleVector {
            if !instruction.is_instruction() {
                return unsupported("a shuffle of addresses");
            }
            lanes.extend(self.scalars(instruction.operand(1))?);
            let pick = |lane| {
                lanes
                    .get(instruction.shuffled_lane(lane) as usize)
                    .unwrap_or(&nothing)
            };
            return Ok((0..instruction.ty().length()).map(pick).cloned().collect());
        }
        let index = self.scalar(instruction.operand(instruction.operand_count() - 1))?;
        let index = self.emit.convert(&index, Type::Int(64));
        // Gives `then` if the index is that of `lane`.
        let choose = |emit: &mut Emitter, lane: u64, then: &Scalar, otherwise: &Scalar| {
            if let Some(known) = index.known() {
                return if known == lane {
                    then.clone()
                } else {
                    otherwise.clone()
                };
            }
            let here = emit.compare_with(Predicate::Eq, &index, lane);
            emit.select(&here, then, otherwise)
        };
        let lanes = (0..).zip(&lanes);
        Ok(if instruction.opcode() == Opcode::ExtractElement {
            vec![lanes.fold(nothing, |other, (n, lane)| {
                choose(&mut self.emit, n, lane, &other)
            })]
        } else {
            let new = self.scalar(instruction.operand(1))?;
            lanes
                .map(|(n, lane)| choose(&mut self.emit, n, &new, lane))
                .collect()
        })
    }

    /// `llvm.vector.reduce.OPERATION`, from left to right. A start value comes before the vector.
    pub fn reduce(&mut self, operation: &str, call: Value) -> Lowering<Vec<Scalar>> {
        let mut lanes = Vec::new();
        for argument in call.arguments() {
            lanes.extend(self.scalars(argument)?);
        }
        let emit = &mut self.emit;
        let mut total = lanes[0].clone();
        for lane in &lanes[1..] {
            total = match operation {
                "add" => emit.binary(BinaryOp::Add, &total, lane),
                "mul" => emit.binary(BinaryOp::Mul, &total, lane),
                "and" => emit.binary(BinaryOp::And, &total, lane),
                "or" => emit.binary(BinaryOp::Or, &total, lane),
                "xor" => emit.binary(BinaryOp::Xor, &total, lane),
                "fadd" => emit.float(FloatOp::Add, &[&total, lane], lane.ty),
                "fmul" => emit.float(FloatOp::Mul, &[&total, lane], lane.ty),
                "fmax" => emit.float(FloatOp::Max, &[&total, lane], lane.ty),
                "fmin" => emit.float(FloatOp::Min, &[&total, lane], lane.ty),
                _ => match emit.integer_intrinsic(operation, &[&total, lane], lane.ty) {
                    Some(next) => next,
                    None => return unsupported(format!("the reduction `{operation}`")),
                },
            };
        }
        Ok(vec![total])
    }
}

impl Emitter {
    /// Regroups the bits of `from` as scalars of the types `to`, the lowest bits first.
    pub fn reinterpret(&mut self, from: &[Scalar], to: &[Type]) -> Vec<Scalar> {
        if from.len() == to.len() {
            return from
                .iter()
                .zip(to)
                .map(|(scalar, &ty)| self.convert(scalar, ty))
                .collect();
        }
        let (source_width, width) = (self.width(from[0].ty), self.width(to[0]));
        let assemble = |(position, &ty): (u32, &Type)| {
            let start = position * width;
            let mut bits: Option<Scalar> = None;
            for source in start / source_width..(start + width).div_ceil(source_width) {
                let source_start = source * source_width;
                let mut part = self.as_integer(&from[source as usize]);
                if source_start < start {
                    part = self.binary_with(BinaryOp::LShr, &part, start - source_start);
                }
                part = self.convert(&part, Type::Int(width));
                if source_start > start {
                    part = self.binary_with(BinaryOp::Shl, &part, source_start - start);
                }
                bits = Some(match bits {
                    Some(lower) => self.binary(BinaryOp::Or, &lower, &part),
                    None => part,
                });
            }
            self.convert(&bits.expect("no type is empty"), ty)
        };
        (0..).zip(to).map(assemble).collect()
    }
}
