//! Lowers stack objects, addresses, loads and stores.

use lodestone_ir::{Index, Operation, Type};

use super::Lowering;
use super::atomics::access_mode;
use super::emit::Scalar;
use super::function::FunctionLowerer;
use super::offsets::offsets;
use super::shape::is_packed;
use crate::llvm::{Opcode, Ty, TypeKind, Value};
use crate::rules::base_of;

/// What one load or store moves: scalars that are packed into a `whole` at `offset`.
struct Piece {
    offset: u64,
    whole: Type,
    scalars: Vec<Type>,
}

impl FunctionLowerer<'_> {
    pub fn allocate(&mut self, alloca: Value) -> Lowering<Vec<Scalar>> {
        if self.variables.contains_key(&alloca) {
            // Only markers of its lifetime use the address, and they are dropped.
            return Ok(vec![Scalar::zero(Type::Pointer)]);
        }
        let ty = alloca.allocated_type();
        if ty.kind() == TypeKind::Other {
            self.module.scalar_type(ty)?;
        }
        let count = self.scalar(alloca.operand(0))?;
        let count = self.emit.convert(&count, self.emit.word()).operand;
        let name = self.name_of(alloca);
        let declared_at = self.declared.get(&alloca).and_then(|declared| declared.1);
        let (element_size, align) = (self.module.layout.size_of(ty), alloca.alignment().max(1));
        let surrounding = self.emit.location;
        self.emit.location = declared_at.or(surrounding);
        let allocate = |dst| Operation::Allocate {
            dst,
            element_size,
            count,
            align,
            name,
        };
        let address = self.emit.compute(Type::Pointer, allocate);
        self.emit.location = surrounding;
        Ok(vec![address])
    }

    pub fn load(&mut self, load: Value) -> Lowering<Vec<Scalar>> {
        if let Some(&variable) = self.variables.get(&load.operand(0)) {
            let Scalar { operand: src, ty } = self.emit.read(variable);
            return Ok(vec![
                self.emit.compute(ty, |dst| Operation::Copy { dst, src }),
            ]);
        }
        // This is how clang compiles `__builtin_cpu_supports`.
        if base_of(load.operand(0)).is_variable()
            && base_of(load.operand(0)).name() == "__cpu_model"
        {
            self.call_runtime("__lodestone_assume_processor", &[], &[]);
        }
        let base = self.scalar(load.operand(0))?;
        let mut scalars = Vec::new();
        for piece in self.pieces(load.ty(), 0)? {
            let address = self.emit.offset(&base, piece.offset as i64);
            let align = self.alignment(load, piece.offset);
            let whole = self
                .emit
                .load_as(&address, piece.whole, align, access_mode(load));
            scalars.extend(self.emit.reinterpret(&[whole], &piece.scalars));
        }
        Ok(scalars)
    }

    pub fn store(&mut self, store: Value) -> Lowering<()> {
        let value = store.operand(0);
        if let Some(&dst) = self.variables.get(&store.operand(1)) {
            let src = self.scalar(value)?.operand;
            self.emit.push(Operation::Copy { dst, src });
            return Ok(());
        }
        let base = self.scalar(store.operand(1))?;
        let mut scalars = &self.scalars(value)?[..];
        for piece in self.pieces(value.ty(), 0)? {
            let (these, rest) = scalars.split_at(piece.scalars.len());
            let whole = self.emit.reinterpret(these, &[piece.whole]);
            let address = self.emit.offset(&base, piece.offset as i64);
            let align = self.alignment(store, piece.offset);
            self.emit
                .store_as(&address, &whole[0], align, access_mode(store));
            scalars = rest;
        }
        Ok(())
    }

    /// What is checked of the piece at `offset` in an access. The first piece stands for all.
    pub fn alignment(&self, access: Value, offset: u64) -> u32 {
        match self.requirements.is_some() && offset == 0 {
            true => access.alignment().max(1),
            false => 1,
        }
    }

    fn pieces(&self, ty: Ty, offset: u64) -> Lowering<Vec<Piece>> {
        let scalars = self.module.scalar_types(ty)?;
        let whole = match ty.kind() {
            _ if is_packed(ty) => Type::Int(ty.length() * ty.element().int_width()),
            TypeKind::Struct | TypeKind::Array | TypeKind::Vector => {
                let mut pieces = Vec::new();
                for index in 0..ty.length() {
                    let start = offset + self.module.member_offset(ty, index);
                    pieces.extend(self.pieces(ty.member(index), start)?);
                }
                return Ok(pieces);
            }
            _ => self.module.scalar_type(ty)?,
        };
        Ok(vec![Piece {
            offset,
            whole,
            scalars,
        }])
    }

    pub fn element_address(&mut self, gep: Value) -> Lowering<Vec<Scalar>> {
        let (mut constant, mut indices) = offsets(self.module.layout, gep)?;
        let mut base = gep.operand(0);
        // `a[i].b[j]` is a chain of these, and becomes one instruction.
        while let inner = base.without_casts()
            && inner.opcode() == Opcode::GetElementPtr
            && inner.is_instruction()
            && gep.is_instruction()
            && inner != gep
            && inner.block() == gep.block()
            && inner.users().nth(1).is_none()
        {
            let (more, more_indices) = offsets(self.module.layout, inner)?;
            constant = constant.wrapping_add(more);
            indices.splice(0..0, more_indices);
            base = inner.operand(0);
        }
        // An offset sign-extends its indices by itself.
        let narrow = |index: Value| match index.opcode() {
            Opcode::SExt => index.operand(0),
            _ => index,
        };
        let operands = [base]
            .into_iter()
            .chain(indices.iter().map(|index| narrow(index.0)));
        self.each_lane(operands, |emit, lane| {
            if indices.is_empty() {
                return Ok(emit.offset(lane[0], constant));
            }
            let indices = (lane[1..].iter().zip(&indices))
                .map(|(index, &(_, stride))| Index {
                    value: index.operand(),
                    width: emit.width(index.ty),
                    stride,
                })
                .collect();
            let base = lane[0].operand();
            Ok(emit.compute(Type::Pointer, |dst| Operation::Offset {
                dst,
                base,
                constant,
                indices,
            }))
        })
    }
}
