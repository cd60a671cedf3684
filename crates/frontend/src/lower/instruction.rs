//! Lowers the instructions that compute a value, and the constant expressions that look like them.

use lodestone_ir::{
    BinaryOp, Extension, FloatOp, FloatPredicate, Operation, Predicate, Type, UnaryOp,
};

use super::emit::{BOOL, Emitter, Scalar};
use super::function::FunctionLowerer;
use super::undefined::{checks, restored_fault};
use super::{Lowering, unsupported};
use crate::llvm::{Opcode, Value};

fn integer_op(opcode: Opcode) -> Option<BinaryOp> {
    Some(match opcode {
        Opcode::Add => BinaryOp::Add,
        Opcode::Sub => BinaryOp::Sub,
        Opcode::Mul => BinaryOp::Mul,
        Opcode::UDiv => BinaryOp::UDiv,
        Opcode::SDiv => BinaryOp::SDiv,
        Opcode::URem => BinaryOp::URem,
        Opcode::SRem => BinaryOp::SRem,
        Opcode::Shl => BinaryOp::Shl,
        Opcode::LShr => BinaryOp::LShr,
        Opcode::AShr => BinaryOp::AShr,
        Opcode::And => BinaryOp::And,
        Opcode::Or => BinaryOp::Or,
        Opcode::Xor => BinaryOp::Xor,
        _ => return None,
    })
}

fn float_op(instruction: Value) -> Option<FloatOp> {
    let opcode = instruction.opcode();
    Some(match opcode {
        Opcode::FAdd => FloatOp::Add,
        Opcode::FSub => FloatOp::Sub,
        Opcode::FMul => FloatOp::Mul,
        Opcode::FDiv => FloatOp::Div,
        Opcode::FRem => FloatOp::Rem,
        Opcode::FpTrunc | Opcode::FpExt => FloatOp::Convert,
        Opcode::FpToSi | Opcode::FpToUi => FloatOp::ToInt {
            signed: opcode == Opcode::FpToSi,
        },
        Opcode::FCmp => {
            let predicate = instruction.float_predicate();
            let [equal, greater, less, unordered] =
                [0, 1, 2, 3].map(|bit| predicate >> bit & 1 == 1);
            FloatOp::Compare(FloatPredicate {
                less,
                equal,
                greater,
                unordered,
            })
        }
        _ => return None,
    })
}

impl FunctionLowerer<'_> {
    pub fn operation(&mut self, instruction: Value) -> Lowering<Vec<Scalar>> {
        use Opcode::*;
        match instruction.opcode() {
            Alloca => self.allocate(instruction),
            Load => self.load(instruction),
            Store => self.store(instruction).map(|()| Vec::new()),
            GetElementPtr => self.element_address(instruction),
            AtomicRmw => self.read_modify_write(instruction),
            AtomicCmpXchg => self.compare_exchange(instruction),
            Fence => self.fence(instruction),
            Call => self.call(instruction),
            VaArg => self.next_argument(instruction),
            Freeze => self.each_lane(instruction.operands(), |emit, lane| {
                Ok(match lane[0].ty {
                    Type::Int(_) => emit.unary(UnaryOp::Freeze, lane[0]),
                    _ => lane[0].clone(),
                })
            }),
            BitCast => {
                let scalars = self.scalars(instruction.operand(0))?;
                Ok(self
                    .emit
                    .reinterpret(&scalars, &self.module.scalar_types(instruction.ty())?))
            }
            ExtractElement | InsertElement | ShuffleVector => self.rearrange(instruction),
            ExtractValue | InsertValue => {
                let aggregate = instruction.operand(0);
                let range = self
                    .module
                    .member_range(aggregate.ty(), &instruction.indices())?;
                let mut scalars = self.scalars(aggregate)?;
                if instruction.opcode() == ExtractValue {
                    return Ok(scalars[range].to_vec());
                }
                scalars.splice(range, self.scalars(instruction.operand(1))?);
                Ok(scalars)
            }
            Select => self.each_lane(instruction.operands(), |emit, lane| {
                Ok(emit.select(lane[0], lane[1], lane[2]))
            }),
            ICmp => self.compare(instruction),
            LandingPad => Ok(self.landing_pad()),
            _ => self.arithmetic(instruction),
        }
    }

    /// Applies `compute` to the operands' first scalars, then to their second, and so on. An operand
    /// with one scalar takes part in every lane.
    pub fn each_lane<R>(
        &mut self,
        operands: impl Iterator<Item = Value>,
        mut compute: impl FnMut(&mut Emitter, &[&Scalar]) -> Lowering<R>,
    ) -> Lowering<Vec<R>> {
        let operands: Vec<_> = operands
            .map(|value| self.scalars(value))
            .collect::<Lowering<_>>()?;
        let lengths = || operands.iter().map(Vec::len);
        let lanes = lengths()
            .max()
            .filter(|_| lengths().all(|length| length > 0));
        (0..lanes.unwrap_or(0))
            .map(|lane| {
                let scalars: Vec<_> = operands.iter().map(|all| &all[lane % all.len()]).collect();
                compute(&mut self.emit, &scalars)
            })
            .collect()
    }

    fn compare(&mut self, instruction: Value) -> Lowering<Vec<Scalar>> {
        let (lhs, predicate) = (instruction.operand(0), instruction.predicate());
        // C widens every truth value to `int`, only to test it again.
        if predicate == Predicate::Ne
            && lhs.opcode() == Opcode::ZExt
            && instruction.operand(1).as_i64() == Some(0)
            && self.module.scalar_type(lhs.operand(0).ty())? == BOOL
        {
            return self.scalars(lhs.operand(0));
        }
        self.each_lane(instruction.operands(), |emit, lane| {
            Ok(emit.compare(predicate, lane[0], lane[1]))
        })
    }

    fn arithmetic(&mut self, instruction: Value) -> Lowering<Vec<Scalar>> {
        use Opcode::*;
        let opcode = instruction.opcode();
        let result = self.module.lane_type(instruction.ty())?;
        if let Some(trap) = restored_fault(instruction).filter(|_| !self.optimised) {
            self.emit.push(Operation::Trap(trap));
            return Ok(vec![Scalar::zero(result)]);
        }
        let checks = checks(instruction, self.optimised);
        self.each_lane(instruction.operands(), |emit, lane| {
            if let Some(op) = integer_op(opcode) {
                return Ok(emit.checked(op, lane[0], lane[1], checks));
            }
            if let Some(op) = float_op(instruction) {
                return Ok(emit.float(op, lane, result));
            }
            Ok(match opcode {
                Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast => {
                    emit.convert(lane[0], result)
                }
                SExt => emit.resize(lane[0], result, Extension::Sign),
                SiToFp | UiToFp => {
                    let (signed, width) = (opcode == SiToFp, emit.width(lane[0].ty));
                    emit.float(FloatOp::FromInt { signed, width }, lane, result)
                }
                FNeg => emit.negate(lane[0]),
                _ => return unsupported("an LLVM instruction that Lodestone does not know"),
            })
        })
    }
}
