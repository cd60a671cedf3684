//! What only the source says: which shifts are signed, which arguments must not be null, and so on.
//!
//! Each C or C++ file is compiled a second time, with some of clang's own checks. Those split blocks, so that
//! code is not the one to run. But its other instructions are the same, in the same order. So each check is
//! noted as a *hint* on the twin of the instruction that it guards, and is stored with the bitcode.

use lodestone_ir::{Folded, Predicate, Rule};
use rustc_hash::FxHashMap;

use super::Requirement;
use crate::llvm::{Module, Opcode, TypeKind, Value};
use crate::lower::is_optimised;

/// Under `-fwrapv` the group leaves out the checks that no longer apply. Faults that would share a handler
/// are told apart by making one of them trap.
pub const CHECKS: [&str; 4] = [
    "-fsanitize=undefined",
    "-fno-sanitize=alignment,array-bounds,bool,builtin,enum,function,null,object-size,pointer-overflow,return,unreachable,vptr",
    "-fsanitize-trap=integer-divide-by-zero,shift-base",
    "-gline-tables-only",
];

const ANNOTATION: &str = "lodestone.hints";

/// An instruction's hints are words such as `non-null:1`, where the number is that of an operand.
const SIGNED_SHIFT: &str = "signed-shift";
const NON_NULL: &str = "non-null";
const POSITIVE: [(&str, bool); 2] = [("positive", true), ("non-zero", false)];
const FOLDED: [(&str, Folded); 5] = [
    ("folded-overflow", Folded::SignedOverflow),
    ("folded-shift", Folded::SignedShift),
    ("folded-conversion", Folded::Conversion),
    ("folded-length", Folded::ArrayLength),
    ("folded-null", Folded::NullArgument),
];

fn requirements(instruction: Value) -> Vec<Requirement> {
    let requirement = |hint: &str| {
        let (name, index) = hint.split_once(':')?;
        if let Some(&(_, folded)) = FOLDED.iter().find(|it| it.0 == name) {
            return Some(Requirement::new(Rule::Broken(folded), &[]));
        }
        let index = index
            .parse()
            .ok()
            .filter(|&it| it < instruction.operand_count())?;
        let operand = instruction.operand(index);
        let (rule, operands) = match (name, instruction.opcode(), operand.ty().kind()) {
            (SIGNED_SHIFT, Opcode::Shl, TypeKind::Integer) => {
                (Rule::SignedShift, instruction.operands().collect())
            }
            (NON_NULL, opcode, TypeKind::Pointer) => (
                Rule::NonNull((opcode == Opcode::Call).then_some(index)),
                vec![operand],
            ),
            (_, _, TypeKind::Integer) => {
                let &(_, signed) = POSITIVE.iter().find(|it| it.0 == name)?;
                (Rule::Positive { signed }, vec![operand])
            }
            _ => return None,
        };
        Some(Requirement { rule, operands })
    };
    let hints = instruction.annotation(ANNOTATION).unwrap_or_default();
    hints.split(' ').filter_map(requirement).collect()
}

fn is_about_a_call(requirement: &Requirement) -> bool {
    matches!(
        requirement.rule,
        Rule::NonNull(Some(_)) | Rule::Broken(Folded::NullArgument)
    )
}

pub(super) fn before(instruction: Value) -> Vec<Requirement> {
    let mut all = requirements(instruction);
    all.retain(|it| !is_about_a_call(it));
    all
}

pub(super) fn after(call: Value) -> Vec<Requirement> {
    let mut all = requirements(call);
    all.retain(is_about_a_call);
    all
}

/// An opcode, a line, a column, and how many instructions with those three came before it.
type Key = (u32, u32, u32, u32);

/// The instructions that both compilations have.
fn keyed(function: Value) -> impl Iterator<Item = (Value, Key)> {
    let mut counts = FxHashMap::default();
    let shared =
        (function.instructions()).filter(|it| !it.is_instrumentation() && !it.is_debug_call());
    shared.map(move |instruction| {
        let (line, column) = instruction
            .location()
            .map_or((0, 0), |it| (it.line(), it.column()));
        let opcode = instruction.opcode() as u32;
        let count: &mut u32 = counts.entry((opcode, line, column)).or_default();
        *count += 1;
        (instruction, (opcode, line, column, *count))
    })
}

/// Each unoptimised function of `module`, with its twin in `checked`: the same source, compiled with `CHECKS`.
pub fn twins(module: Module, checked: Module) -> impl Iterator<Item = (Value, Value)> {
    let by_name: FxHashMap<_, _> = checked.functions().map(|it| (it.name(), it)).collect();
    (module.functions().filter(|&it| !is_optimised(it)))
        .filter_map(move |it| Some((it, *by_name.get(&it.name())?)))
}

pub fn transfer(module: Module, checked: Module) {
    for (function, twin) in twins(module, checked) {
        let mut hints: FxHashMap<Value, Vec<String>> = FxHashMap::default();
        for (guarded, name, operand) in twin.instructions().filter_map(hint_of) {
            hints
                .entry(guarded)
                .or_default()
                .push(format!("{name}:{operand}"));
        }
        if hints.is_empty() {
            continue;
        }
        let by_key: FxHashMap<Key, &Vec<String>> =
            (keyed(twin).filter_map(|(it, key)| Some((key, hints.get(&it)?)))).collect();
        for (instruction, key) in keyed(function) {
            if let Some(hints) = by_key.get(&key) {
                instruction.annotate(ANNOTATION, &hints.join(" "));
            }
        }
    }
}

/// The program's own instructions from here on, along the way on which every check passes.
fn following(start: Value) -> impl Iterator<Item = Value> {
    let next = |it: &Value| {
        let goes_on = it.is_instrumentation() && it.opcode() == Opcode::Br;
        it.next_instruction()
            .or_else(|| goes_on.then(|| it.successor(0).first()))
    };
    std::iter::successors(Some(start), next)
        .filter(|it| !it.is_instrumentation() && !it.is_debug_call())
}

/// For the branch of a check: the instruction that it guards, the hint, and the operand that it is about.
fn hint_of(branch: Value) -> Option<(Value, &'static str, u32)> {
    if branch.opcode() != Opcode::Br
        || branch.successor_count() != 2
        || !branch.is_instrumentation()
    {
        return None;
    }
    let (condition, handler) = (branch.condition(), branch.successor(1));
    let handler = handler.instructions().find_map(Value::called_name)?;
    let folded = |kind, at: Option<Value>| Some((at?, FOLDED.iter().find(|it| it.1 == kind)?.0, 0));
    let next = following(branch).next();
    let user_of_tested = |name, is_wanted: fn(Opcode) -> bool| {
        let value = (condition.opcode() == Opcode::ICmp).then(|| condition.operand(0))?;
        let mut users = following(branch).filter(|it| is_wanted(it.opcode()));
        users.find_map(|user| {
            Some((
                user,
                name,
                user.operands().position(|it| it == value)? as u32,
            ))
        })
    };
    let always_fails = condition.as_i64() == Some(0);
    match handler
        .trim_start_matches("__ubsan_handle_")
        .trim_end_matches("_abort")
    {
        "llvm.ubsantrap" if condition.opcode() == Opcode::Phi => {
            match condition.operands().last().filter(|it| it.is_constant()) {
                Some(fits) => folded(
                    Folded::SignedShift,
                    next.filter(|_| fits.as_i64() == Some(0)),
                ),
                None => Some((next?, SIGNED_SHIFT, 0)),
            }
        }
        // Clang leaves out the check of two constants, unless it fails.
        "add_overflow" | "sub_overflow" | "mul_overflow" | "negate_overflow" => {
            let mut instructions = branch.block().instructions();
            let operation = instructions.find(|it| {
                it.is_instrumentation()
                    && it
                        .called_name()
                        .is_some_and(|name| name.contains(".with.overflow."))
            })?;
            folded(
                Folded::SignedOverflow,
                next.filter(|_| operation.arguments().all(Value::is_int)),
            )
        }
        "float_cast_overflow" if always_fails => folded(Folded::Conversion, next),
        "vla_bound_not_positive" if always_fails => folded(Folded::ArrayLength, next),
        "vla_bound_not_positive" if condition.opcode() == Opcode::ICmp => {
            let signed = condition.predicate() == Predicate::Sgt;
            user_of_tested(POSITIVE.iter().find(|it| it.1 == signed)?.0, |_| true)
        }
        "nonnull_arg" if always_fails => {
            let takes_null = |it: &Value| {
                it.opcode() == Opcode::Call
                    && it
                        .arguments()
                        .any(|it| it.ty().kind() == TypeKind::Pointer && it.is_zero())
            };
            folded(Folded::NullArgument, following(branch).find(takes_null))
        }
        "nonnull_arg" => user_of_tested(NON_NULL, |opcode| opcode == Opcode::Call),
        "nonnull_return_v1" => user_of_tested(NON_NULL, |opcode| opcode == Opcode::Ret),
        _ => None,
    }
}
