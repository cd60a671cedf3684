//! The distances that address computations cover, as far as they are known before a run.

use super::{Lowering, unsupported};
use crate::llvm::{Layout, Opcode, TypeKind, Value};

/// For a `getelementptr`: the constant part of the offset, and each other index with its stride.
pub(super) fn offsets(layout: Layout, gep: Value) -> Lowering<(i64, Vec<(Value, i64)>)> {
    let (mut constant, mut variable) = (0i64, Vec::new());
    let mut ty = gep.indexed_type();
    for (position, index) in gep.operands().skip(1).enumerate() {
        if position > 0 && ty.kind() == TypeKind::Struct {
            let field = match index.ty().kind() {
                TypeKind::Vector => index.element(0).map_or(0, Value::unsigned_value),
                _ => index.unsigned_value(),
            } as u32;
            constant = constant.wrapping_add(layout.offset_of(ty, field) as i64);
            ty = ty.field(field);
            continue;
        }
        if position > 0 {
            ty = ty.element();
        }
        if ty.kind() == TypeKind::Other {
            return unsupported(format!("the type `{}`", ty.to_text()));
        }
        let stride = layout.size_of(ty) as i64;
        match index.as_i64() {
            Some(index) => constant = constant.wrapping_add(index.wrapping_mul(stride)),
            None => variable.push((index, stride)),
        }
    }
    Ok((constant, variable))
}

/// The result of a call to `llvm.objectsize`, for the engine and a native replay alike.
pub fn object_size(layout: Layout, call: Value) -> i64 {
    let unknown = if call.operand(1).is_zero() { -1 } else { 0 };
    bytes_after(layout, call.operand(0)).unwrap_or(unknown)
}

/// The room after a pointer that is a constant distance into a variable.
fn bytes_after(layout: Layout, mut pointer: Value) -> Option<i64> {
    let mut offset = 0i64;
    // Code that cannot be reached may compute a value from itself.
    for _ in 0..64 {
        if pointer.opcode() == Opcode::GetElementPtr {
            let (step, variable_steps) = offsets(layout, pointer).ok()?;
            offset = offset
                .checked_add(step)
                .filter(|_| variable_steps.is_empty())?;
        } else if pointer.opcode() != Opcode::BitCast {
            break;
        }
        pointer = pointer.operand(0);
    }
    let size_of = |ty| layout.size_of(ty) as i64;
    let size = if pointer.opcode() == Opcode::Alloca {
        size_of(pointer.allocated_type()).checked_mul(pointer.operand(0).as_i64()?)?
    } else if pointer.is_variable()
        && !pointer.is_declaration()
        && !pointer.linkage().is_replaceable()
    {
        size_of(pointer.value_type())
    } else {
        return None;
    };
    Some(if (0..=size).contains(&offset) {
        size - offset
    } else {
        0
    })
}
