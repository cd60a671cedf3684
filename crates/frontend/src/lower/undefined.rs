//! Decides where LLVM's `poison` stands for a bug in the source.
//!
//! In unoptimised code it always does. An optimiser, though, computes operations ahead of the test
//! that guards them and discards the poison. There we check an operation only if its result is sure
//! to be used, since optimisers never add such a use.

use lodestone_ir::{Checks, Trap};

use super::function::FunctionLowerer;
use super::promote::private_scalars;
use super::{Lowering, unsupported};
use crate::language::is_rust;
use crate::llvm::{Module, Opcode, TypeKind, Value};
use crate::standard;

/// How many operations a result is followed through.
const DEPTH: u32 = 6;

/// Marks an optimised function whose values we moved to stack slots, as if it were unoptimised.
pub const DEMOTED: &str = "lodestone-demoted";

/// Errs towards yes, which loses checks but invents no bug. Rust counts too: it has none of C's rules, and
/// its compiler adds the checks for its own.
pub fn is_optimised(function: Value) -> bool {
    if function.has_mark(DEMOTED) || standard::has_function(function) || is_rust(function) {
        return true;
    }
    if function.has_attribute("optnone") || private_scalars(function).next().is_some() {
        return false;
    }
    function.has_insignificant_address()
        || function.parameters().next().is_some()
        || function.blocks().count() > 1
        || function
            .instructions()
            .any(|i| i.opcode() == Opcode::Select)
}

/// A function without local variables looks the same whether or not it was optimised, but its module
/// tells: optimisers leave no private scalar in memory, and mark addresses as insignificant. This
/// records the answer on the functions, before linking mixes modules.
pub fn mark_unoptimised(module: Module) {
    let defined = || {
        module
            .functions()
            .filter(|function| !function.is_declaration())
    };
    if module.functions().any(Value::has_insignificant_address)
        || defined().all(|function| private_scalars(function).next().is_none())
    {
        return;
    }
    let conflicting = ["alwaysinline", "minsize", "optsize", "optdebug"];
    for function in defined().filter(|&f| {
        is_optimised(f)
            && !standard::has_function(f)
            && !conflicting.iter().any(|a| f.has_attribute(a))
    }) {
        function.add_attribute("noinline");
        function.add_attribute("optnone");
    }
}

/// Whether the call is an `abs` that is undefined for the least integer, as C's is.
fn is_strict_abs(call: Value) -> bool {
    call.called_name()
        .is_some_and(|name| name.starts_with("llvm.abs.i"))
        && !call.operand(1).is_zero()
}

/// Which of an instruction's undefined results are bugs.
pub fn checks(instruction: Value, optimised: bool) -> Checks {
    use Opcode::*;
    let wanted = match instruction.opcode() {
        _ if !instruction.is_instruction() => return Checks::default(),
        Add | Sub | Mul if instruction.no_signed_wrap() => Checks {
            signed_overflow: true,
            ..Checks::default()
        },
        Shl | LShr | AShr => Checks {
            shift: true,
            ..Checks::default()
        },
        Call if is_strict_abs(instruction) => Checks {
            signed_overflow: true,
            absolute_value: true,
            shift: false,
        },
        _ => return Checks::default(),
    };
    // A vector's lanes can be discarded one by one.
    let real =
        !optimised || instruction.ty().kind() == TypeKind::Integer && is_used(instruction, DEPTH);
    if real { wanted } else { Checks::default() }
}

fn is_used(value: Value, depth: u32) -> bool {
    use Opcode::*;
    value
        .users()
        .filter(|user| user.block() == value.block())
        .any(|user| match user.opcode() {
            // A demoted value may still be discarded in another block.
            Store if user.block().function().has_mark(DEMOTED) => !user.operand(1).is_fixed_slot(),
            Store | Load | Ret | Br | Switch => true,
            Call => !user
                .called_name()
                .is_some_and(|name| name.starts_with("llvm.")),
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor
            | Trunc | ZExt | SExt | ICmp | GetElementPtr => depth > 0 && is_used(user, depth - 1),
            _ => false,
        })
}

/// Vectors and structs are built up from poison, so there it means nothing.
pub fn is_scalar_poison(value: Value) -> bool {
    value.is_poison() && value.ty().is_scalar()
}

/// The fault that `input::folded` put back, if this is one. Its operands are not the source's, so
/// a report must not show them.
pub fn restored_fault(instruction: Value) -> Option<Trap> {
    let frozen = |index| {
        let operand = instruction.operand(index);
        (operand.opcode() == Opcode::Freeze).then(|| operand.operand(0).as_i64())?
    };
    match instruction.opcode() {
        Opcode::SDiv => match (frozen(0)?, frozen(1)?) {
            (_, 0) => Some(Trap::DivisionByZero),
            (i64::MIN, -1) => Some(Trap::DivisionOverflow),
            _ => None,
        },
        Opcode::Shl if (frozen(0)?, frozen(1)?) == (1, 64) => Some(Trap::Shift),
        _ => None,
    }
}

impl FunctionLowerer<'_> {
    /// Poison that `input::folded` could not explain: we know that there is a bug, but not which.
    pub fn reject_poison(&self, instruction: Value) -> Lowering<()> {
        if instruction.opcode() == Opcode::Phi {
            return Ok(());
        }
        instruction
            .operands()
            .try_for_each(|operand| self.reject_poison_value(operand))
    }

    pub fn reject_poison_value(&self, value: Value) -> Lowering<()> {
        if !self.optimised && is_scalar_poison(value) {
            return unsupported("an undefined operation on constants, which the compiler removed");
        }
        Ok(())
    }
}
