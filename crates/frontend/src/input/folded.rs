//! Brings back the undefined operations on constants that clang folds away, even at `-O0`.
//!
//! `1 / 0` leaves only `poison` in the bitcode, but clang warns about it. We keep those warnings
//! and put an operation with the same fault where the poison is used, so that the engine and a
//! native replay both meet it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::llvm::{Module, Opcode, TypeKind, Value};

/// Silences all but the warnings that `parse` reads. That includes those which newer clangs treat
/// as errors, such as for implicit declarations.
pub const DIAGNOSTICS: &[&str] = &[
    "-Wno-everything",
    "-Wno-error",
    "-Wdivision-by-zero",
    "-Winteger-overflow",
    "-Wshift-count-overflow",
    "-Wshift-count-negative",
    "-fdiagnostics-format=clang",
    "-fdiagnostics-show-option",
    "-fno-color-diagnostics",
    "-fmessage-length=0",
];

/// How many lines a warning may lie from the instruction that uses the result.
const STATEMENT_LINES: u32 = 8;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Folded {
    file: String,
    line: u32,
    column: u32,
    fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Fault {
    DivisionByZero,
    DivisionOverflow,
    Shift,
}

pub fn parse(diagnostics: &str) -> Vec<Folded> {
    let parse_line = |line: &str| {
        let (place, message) = line.split_once(": warning: ")?;
        let fault = match message.rsplit_once("[-W")?.1.trim_end_matches(']') {
            "division-by-zero" => Fault::DivisionByZero,
            // Of the overflows that clang warns about, only that of a division leaves poison.
            "integer-overflow" => Fault::DivisionOverflow,
            "shift-count-overflow" | "shift-count-negative" => Fault::Shift,
            _ => return None,
        };
        let mut fields = place.rsplitn(3, ':');
        let (column, line) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Folded {
            file: fields.next()?.to_owned(),
            line,
            column,
            fault,
        })
    };
    diagnostics.lines().filter_map(parse_line).collect()
}

pub fn restore(module: Module, folded: &[Folded]) {
    if folded.is_empty() {
        return;
    }
    for function in module
        .functions()
        .filter(|&f| !crate::lower::is_optimised(f))
    {
        for user in function.instructions() {
            for (index, operand) in (0..).zip(user.operands()) {
                if operand.is_poison() && operand.ty().kind() == TypeKind::Integer {
                    restore_operand(module, folded, user, index);
                }
            }
        }
    }
}

fn restore_operand(module: Module, folded: &[Folded], user: Value, index: u32) -> Option<()> {
    let before = match user.opcode() {
        Opcode::Phi => {
            Some(user.incoming_block(index).terminator()).filter(|t| t.successor_count() == 1)?
        }
        _ => user,
    };
    let near = before.location()?;
    let (file, _) = near.scope().file()?.path();
    let same_file = |f: &&Folded| Path::new(&f.file).file_name() == Path::new(&file).file_name();
    let distance = |f: &&Folded| {
        (
            f.line.abs_diff(near.line()),
            f.column.abs_diff(near.column()),
        )
    };
    let warning = folded.iter().filter(same_file).min_by_key(distance)?;
    if distance(&warning).0 > STATEMENT_LINES {
        return None;
    }

    let context = module.context();
    let wide = context.int_type(64);
    let (opcode, lhs, rhs) = match warning.fault {
        Fault::DivisionByZero => (Opcode::SDiv, 1, 0),
        Fault::DivisionOverflow => (Opcode::SDiv, i64::MIN, -1),
        Fault::Shift => (Opcode::Shl, 1, 64),
    };
    let builder = context.builder_before(before);
    builder.set_location(Some(context.location(
        warning.line,
        warning.column,
        near.scope(),
        None,
    )));
    // The builder would fold constants again, but does not look through a `freeze`.
    let hidden = |value: i64| builder.freeze(wide.constant(value as u64));
    let result = builder.binary(opcode, hidden(lhs), hidden(rhs));
    user.set_operand(
        index,
        builder.resize(result, user.operand(index).ty(), false),
    );
    Some(())
}
