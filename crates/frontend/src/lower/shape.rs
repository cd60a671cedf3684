//! Splits LLVM's types into our scalars. A value of a struct, array or vector type is the list of
//! its scalars, in order of declaration.

use lodestone_ir::Type;

use super::{Lowering, ModuleLowerer, unsupported};
use crate::llvm::{Ty, TypeKind};

/// Compilers copy anything near this size with `memcpy`.
const MOST_SCALARS: usize = 1 << 16;

impl ModuleLowerer {
    pub fn pointer_size(&self) -> u64 {
        u64::from(self.target.pointer_bits / 8)
    }

    pub fn scalar_type(&self, ty: Ty) -> Lowering<Type> {
        match ty.kind() {
            TypeKind::Integer => Ok(Type::Int(ty.int_width())),
            TypeKind::Float(format) => Ok(Type::Float(format)),
            TypeKind::Pointer if self.layout.size_of(ty) == self.pointer_size() => {
                Ok(Type::Pointer)
            }
            _ => unsupported(format!("the type `{}`", ty.to_text())),
        }
    }

    /// The type of a scalar, or of a vector's elements.
    pub fn lane_type(&self, ty: Ty) -> Lowering<Type> {
        self.scalar_type(if ty.kind() == TypeKind::Vector {
            ty.element()
        } else {
            ty
        })
    }

    pub fn scalar_types(&self, ty: Ty) -> Lowering<Vec<Type>> {
        let mut types = Vec::new();
        self.collect_types(ty, &mut types)?;
        Ok(types)
    }

    fn collect_types(&self, ty: Ty, types: &mut Vec<Type>) -> Lowering<()> {
        match ty.kind() {
            _ if types.len() > MOST_SCALARS => return unsupported("a very large value"),
            TypeKind::Void => {}
            TypeKind::Struct | TypeKind::Array | TypeKind::Vector => {
                for index in 0..ty.length() {
                    self.collect_types(ty.member(index), types)?;
                }
            }
            _ => types.push(self.scalar_type(ty)?),
        }
        Ok(())
    }

    /// Where a field or an element starts. Not for a vector that `is_packed`.
    pub fn member_offset(&self, ty: Ty, index: u32) -> u64 {
        match ty.kind() {
            TypeKind::Struct => self.layout.offset_of(ty, index),
            TypeKind::Vector => u64::from(index) * self.layout.stored_size_of(ty.element()),
            _ => u64::from(index) * self.layout.size_of(ty.element()),
        }
    }

    /// Which of the scalars of a `ty` make up the member that `path` leads to.
    pub fn member_range(&self, mut ty: Ty, path: &[u32]) -> Lowering<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in path {
            for earlier in 0..index {
                start += self.scalar_types(ty.member(earlier))?.len();
            }
            ty = ty.member(index);
        }
        Ok(start..start + self.scalar_types(ty)?.len())
    }
}

/// Whether this is a vector whose elements share bytes, such as `<8 x i1>`.
pub fn is_packed(ty: Ty) -> bool {
    ty.kind() == TypeKind::Vector
        && ty.element().kind() == TypeKind::Integer
        && !ty.element().int_width().is_multiple_of(8)
}
