//! Decides which stack variables can live in registers.
//!
//! One can if it is only ever loaded and stored whole. Any other access might be out of bounds, and
//! so has to stay an access to memory.

use crate::llvm::{Opcode, Value};

/// After a `longjmp`, variables must have their latest values, which only memory keeps.
const RETURN_TWICE: [&str; 5] = [
    "setjmp",
    "_setjmp",
    "__sigsetjmp",
    "sigsetjmp",
    "llvm.eh.sjlj.setjmp",
];

pub fn promotable(function: Value) -> Vec<Value> {
    let returns_twice = |call: Value| {
        call.called_name()
            .is_some_and(|n| RETURN_TWICE.contains(&&*n))
    };
    match function.instructions().any(returns_twice) {
        true => Vec::new(),
        false => private_scalars(function).collect(),
    }
}

pub fn private_scalars(function: Value) -> impl Iterator<Item = Value> {
    let entry = function
        .blocks()
        .take(1)
        .flat_map(|block| block.instructions());
    entry.filter(|&alloca| {
        alloca.opcode() == Opcode::Alloca
            && alloca.operand(0).as_i64() == Some(1)
            && alloca.allocated_type().is_scalar()
            && alloca
                .users()
                .all(|user| accesses_whole(user, alloca) || marks_lifetime(user))
    })
}

fn accesses_whole(user: Value, alloca: Value) -> bool {
    let accessed = match user.opcode() {
        Opcode::Load => user,
        Opcode::Store if user.operand(0) != alloca => user.operand(0),
        _ => return false,
    };
    accessed.ty() == alloca.allocated_type() && !user.is_volatile() && !user.is_atomic()
}

fn marks_lifetime(user: Value) -> bool {
    match user.opcode() {
        Opcode::BitCast => user.users().all(marks_lifetime),
        _ => user
            .called_name()
            .is_some_and(|name| name.starts_with("llvm.lifetime.")),
    }
}
