//! Appends instructions on scalars to the block in hand. Each result gets a fresh register.

use cranelift_entity::PrimaryMap;
use lodestone_ir::{
    AccessMode, BinaryOp, Checks, Constant, Extension, FloatOp, Index, Instruction, LocationId,
    Operand, Operation, OverflowOp, Predicate, Reg, Register, Type, UnaryOp,
};
use num_bigint::BigInt;

use super::constant::integer;

pub const BOOL: Type = Type::Int(1);

#[derive(Clone)]
pub struct Scalar {
    pub operand: Operand,
    pub ty: Type,
}

impl Scalar {
    pub fn constant(constant: Constant, ty: Type) -> Scalar {
        Scalar {
            operand: Operand::Constant(constant),
            ty,
        }
    }

    pub fn zero(ty: Type) -> Scalar {
        Scalar::constant(Constant::Bits(0), ty)
    }

    pub fn known(&self) -> Option<u64> {
        match self.operand {
            Operand::Constant(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }

    pub fn operand(&self) -> Operand {
        self.operand.clone()
    }
}

pub struct Emitter {
    pub registers: PrimaryMap<Reg, Register>,
    pub instructions: Vec<Instruction>,
    pub location: Option<LocationId>,
    pub pointer_bits: u32,
}

impl Emitter {
    pub fn width(&self, ty: Type) -> u32 {
        match ty {
            Type::Int(width) => width,
            Type::Pointer => self.pointer_bits,
            Type::Float(format) => format.bits(),
        }
    }

    /// The integer type as wide as a pointer.
    pub fn word(&self) -> Type {
        Type::Int(self.pointer_bits)
    }

    pub fn number(&self, value: impl Into<BigInt>, ty: Type) -> Scalar {
        Scalar::constant(integer(value, self.width(ty)), ty)
    }

    pub fn register(&mut self, ty: Type) -> Reg {
        self.registers.push(Register { ty, name: None })
    }

    pub fn read(&self, reg: Reg) -> Scalar {
        Scalar {
            operand: Operand::Reg(reg),
            ty: self.registers[reg].ty,
        }
    }

    pub fn push(&mut self, operation: Operation) {
        self.instructions.push(Instruction {
            operation,
            location: self.location,
        });
    }

    pub fn compute(&mut self, ty: Type, operation: impl FnOnce(Reg) -> Operation) -> Scalar {
        let dst = self.register(ty);
        self.push(operation(dst));
        self.read(dst)
    }

    pub fn unary(&mut self, op: UnaryOp, value: &Scalar) -> Scalar {
        self.compute(value.ty, |dst| Operation::Unary {
            dst,
            op,
            src: value.operand(),
        })
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: &Scalar, rhs: &Scalar) -> Scalar {
        self.checked(op, lhs, rhs, Checks::default())
    }

    pub fn checked(&mut self, op: BinaryOp, lhs: &Scalar, rhs: &Scalar, checks: Checks) -> Scalar {
        let (ty, lhs, rhs) = (lhs.ty, lhs.operand(), rhs.operand());
        self.compute(ty, |dst| Operation::Binary {
            dst,
            op,
            lhs,
            rhs,
            checks,
        })
    }

    pub fn binary_with(&mut self, op: BinaryOp, lhs: &Scalar, rhs: impl Into<BigInt>) -> Scalar {
        self.binary(op, lhs, &self.number(rhs, lhs.ty))
    }

    pub fn compare(&mut self, predicate: Predicate, lhs: &Scalar, rhs: &Scalar) -> Scalar {
        let (width, lhs, rhs) = (self.width(lhs.ty), lhs.operand(), rhs.operand());
        self.compute(BOOL, |dst| Operation::Compare {
            dst,
            predicate,
            width,
            lhs,
            rhs,
        })
    }

    pub fn compare_with(
        &mut self,
        predicate: Predicate,
        lhs: &Scalar,
        rhs: impl Into<BigInt>,
    ) -> Scalar {
        self.compare(predicate, lhs, &self.number(rhs, lhs.ty))
    }

    pub fn overflows(&mut self, op: OverflowOp, lhs: &Scalar, rhs: &Scalar) -> Scalar {
        let (width, lhs, rhs) = (self.width(lhs.ty), lhs.operand(), rhs.operand());
        self.compute(BOOL, |dst| Operation::Overflows {
            dst,
            op,
            width,
            lhs,
            rhs,
        })
    }

    pub fn select(&mut self, condition: &Scalar, then: &Scalar, otherwise: &Scalar) -> Scalar {
        self.compute(then.ty, |dst| Operation::Select {
            dst,
            condition: condition.operand(),
            then: then.operand(),
            otherwise: otherwise.operand(),
        })
    }

    /// The same bits as another type, truncated or zero-extended.
    pub fn convert(&mut self, value: &Scalar, ty: Type) -> Scalar {
        self.resize(value, ty, Extension::Zero)
    }

    pub fn as_integer(&mut self, value: &Scalar) -> Scalar {
        self.convert(value, Type::Int(self.width(value.ty)))
    }

    pub fn resize(&mut self, value: &Scalar, ty: Type, extension: Extension) -> Scalar {
        let (from, to) = (self.width(value.ty), self.width(ty));
        if from == to {
            return match value.operand() {
                Operand::Reg(_) if value.ty != ty => self.compute(ty, |dst| Operation::Copy {
                    dst,
                    src: value.operand(),
                }),
                operand => Scalar { operand, ty },
            };
        }
        if let (Some(bits), Extension::Zero) = (value.known(), extension) {
            return self.number(bits, ty);
        }
        let src = self.as_integer(value).operand;
        let resized = self.compute(Type::Int(to), |dst| Operation::Resize {
            dst,
            src,
            from,
            extension,
        });
        self.convert(&resized, ty)
    }

    pub fn float(&mut self, op: FloatOp, operands: &[&Scalar], result: Type) -> Scalar {
        let ((Type::Float(format), _) | (_, Type::Float(format))) = (operands[0].ty, result) else {
            unreachable!("LLVM's verifier has checked the types");
        };
        let operands = operands.iter().map(|scalar| scalar.operand()).collect();
        self.compute(result, |dst| Operation::Float {
            dst,
            op,
            format,
            operands,
        })
    }

    /// The address `constant` bytes on.
    pub fn offset(&mut self, base: &Scalar, constant: i64) -> Scalar {
        match base.operand() {
            _ if constant == 0 => base.clone(),
            Operand::Constant(Constant::Address { symbol, offset }) => {
                let offset = offset.wrapping_add(constant);
                Scalar::constant(Constant::Address { symbol, offset }, Type::Pointer)
            }
            base => self.compute(Type::Pointer, |dst| Operation::Offset {
                dst,
                base,
                constant,
                indices: Vec::new(),
            }),
        }
    }

    /// The address `index × stride` bytes on.
    pub fn index(&mut self, base: &Scalar, index: &Scalar, stride: i64) -> Scalar {
        let indices = vec![Index {
            value: index.operand(),
            width: self.width(index.ty),
            stride,
        }];
        let base = base.operand();
        self.compute(Type::Pointer, |dst| Operation::Offset {
            dst,
            base,
            constant: 0,
            indices,
        })
    }

    /// Clears bits of an address. It is done by an offset, so that the pointer keeps its object.
    pub fn mask_pointer(&mut self, pointer: &Scalar, mask: &Scalar) -> Scalar {
        let address = self.as_integer(pointer);
        let mask = self.resize(mask, address.ty, Extension::Sign);
        let inverse = self.binary_with(BinaryOp::Xor, &mask, -1);
        let cleared = self.binary(BinaryOp::And, &address, &inverse);
        self.index(pointer, &cleared, -1)
    }

    /// Makes room on the stack for any one scalar. Gives the mark to restore the stack to, and the address.
    pub fn open_slot(&mut self) -> (Operand, Scalar) {
        let mark = self.compute(Type::Pointer, |dst| Operation::StackSave { dst });
        let count = self.number(1, self.word()).operand;
        let slot = self.compute(Type::Pointer, |dst| Operation::Allocate {
            dst,
            element_size: 16,
            count,
            align: 16,
            name: None,
        });
        (mark.operand, slot)
    }

    pub fn load(&mut self, address: &Scalar, ty: Type) -> Scalar {
        self.load_as(address, ty, 1, AccessMode::Plain)
    }

    pub fn load_as(&mut self, address: &Scalar, ty: Type, align: u32, mode: AccessMode) -> Scalar {
        self.compute(ty, |dst| Operation::Load {
            dst,
            address: address.operand(),
            align,
            mode,
        })
    }

    pub fn store(&mut self, address: &Scalar, value: &Scalar) {
        self.store_as(address, value, 1, AccessMode::Plain);
    }

    pub fn store_as(&mut self, address: &Scalar, value: &Scalar, align: u32, mode: AccessMode) {
        let (address, ty, value) = (address.operand(), value.ty, value.operand());
        self.push(Operation::Store {
            address,
            value,
            ty,
            align,
            mode,
        });
    }
}
