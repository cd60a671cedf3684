//! Brings back the undefined operations on constants that clang folds away, even at `-O0`.
//!
//! `1 / 0` leaves only `poison` in the bitcode. In the second compilation, with
//! clang's own checks, a check that always fails comes just before each use of the poison and
//! tells its kind. We put an operation with the same fault at that use, so that the engine and a
//! native replay both meet it.

use rustc_hash::FxHashMap;

use crate::llvm::{Metadata, Module, Opcode, Value};
use crate::lower::is_scalar_poison;
use crate::rules::hints;

/// An operation, its operands, and where the source has the one that it stands for.
#[derive(Clone, Copy)]
struct Fault {
    opcode: Opcode,
    operands: [i64; 2],
    line: u32,
    column: u32,
}

/// An operand that is poison.
struct Use {
    user: Value,
    index: u32,
    /// The instruction before which its value is needed.
    needed_at: Value,
    location: Metadata,
}

impl Use {
    /// The same for both compilations of a function.
    fn key(&self) -> (u32, u32, u32) {
        let arm = if self.user == self.needed_at {
            0
        } else {
            self.index
        };
        (self.location.line(), self.location.column(), arm)
    }
}

/// `checked` is the same source as `module`, compiled with `hints::CHECKS`.
pub fn restore(module: Module, checked: Module) {
    for (function, twin) in hints::twins(module, checked) {
        let faults = faults_by_use(twin);
        for poison in uses(function) {
            if let Some(fault) = faults.get(&poison.key()) {
                insert(module, fault, &poison);
            }
        }
    }
}

fn uses(function: Value) -> Vec<Use> {
    let use_of = |user: Value, index| {
        if !is_scalar_poison(user.operand(index)) {
            return None;
        }
        let needed_at = match user.opcode() {
            Opcode::Phi => Some(user.incoming_block(index).terminator())
                .filter(|t| t.successor_count() == 1)?,
            _ => user,
        };
        Some(Use {
            user,
            index,
            needed_at,
            location: needed_at.location()?,
        })
    };
    let of = |user: Value| (0..user.operand_count()).filter_map(move |index| use_of(user, index));
    function.instructions().flat_map(of).collect()
}

fn faults_by_use(checked: Value) -> FxHashMap<(u32, u32, u32), Fault> {
    let (mut latest, mut after) = (None, FxHashMap::default());
    for instruction in checked.instructions() {
        if instruction.opcode() == Opcode::Br
            && instruction.successor_count() == 2
            && instruction.condition().as_i64() == Some(0)
        {
            latest = fault_of(instruction);
        }
        after.extend(latest.map(|fault| (instruction, fault)));
    }
    let explain = |poison: Use| Some((poison.key(), *after.get(&poison.needed_at)?));
    uses(checked).into_iter().filter_map(explain).collect()
}

/// What a check that always fails is about. `None` for a fault that is not one of our bugs.
fn fault_of(check: Value) -> Option<Fault> {
    let handler = check
        .successor(1)
        .instructions()
        .find_map(Value::called_name)?;
    let (opcode, operands) = match handler.trim_end_matches("_abort") {
        "llvm.ubsantrap" => (Opcode::SDiv, [1, 0]),
        "__ubsan_handle_divrem_overflow" => (Opcode::SDiv, [i64::MIN, -1]),
        "__ubsan_handle_shift_out_of_bounds" => (Opcode::Shl, [1, 64]),
        _ => return None,
    };
    let location = check.location()?;
    Some(Fault {
        opcode,
        operands,
        line: location.line(),
        column: location.column(),
    })
}

fn insert(module: Module, fault: &Fault, poison: &Use) {
    let context = module.context();
    let builder = context.builder();
    builder.move_before(poison.needed_at);
    builder.set_location(Some(context.location(
        fault.line,
        fault.column,
        poison.location.scope(),
        None,
    )));
    // The builder would fold constants again, but does not look through a `freeze`.
    let [lhs, rhs] = fault
        .operands
        .map(|n| builder.freeze(context.int_type(64).constant(n as u64)));
    builder.binary(fault.opcode, lhs, rhs);
    let ty = poison.user.operand(poison.index).ty();
    poison.user.set_operand(poison.index, ty.zero());
}
