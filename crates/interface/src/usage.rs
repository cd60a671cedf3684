//! What the library's code does with its parameters, where their types do not say.

use lodestone_ir::{Body, Call, CallGraph, FunctionId, Operand, Operation, Program, Reg, Symbol};

/// How many of the library's functions a string is followed through.
const DEEPEST: u32 = 3;

fn calls(body: &Body) -> impl Iterator<Item = (Option<FunctionId>, &Call)> {
    let instructions = body.blocks.values().flat_map(|block| &block.instructions);
    instructions.filter_map(|instruction| match &instruction.operation {
        Operation::Call(call) => Some(match call.callee.symbol() {
            Some(Symbol::Function(id)) => (Some(id), &**call),
            _ => (None, &**call),
        }),
        _ => None,
    })
}

/// Whether it, or anything that it calls, calls a pointer or one of these.
pub fn can_call(
    program: &Program,
    graph: &CallGraph,
    function: FunctionId,
    names: &[&str],
) -> bool {
    let reached = graph.breadth_first(&[function]).into_iter();
    let mut calls = reached
        .flat_map(|(id, _)| program.user_body(id))
        .flat_map(calls);
    calls.any(|(callee, _)| callee.is_none_or(|id| names.contains(&&*program.functions[id].name)))
}

pub fn is_read(body: &Body, reg: Reg) -> bool {
    let mut is_read = false;
    let mut note = |operand: &Operand| is_read |= operand.reg() == Some(reg);
    for block in body.blocks.values() {
        block.for_each_operand(&mut note);
    }
    is_read
}

/// Whether the pointer is passed on to a function of the C library that wants a null byte at its end.
pub fn is_string(program: &Program, body: &Body, reg: Reg) -> bool {
    is_string_within(program, body, reg, DEEPEST)
}

fn is_string_within(program: &Program, body: &Body, reg: Reg, depth: u32) -> bool {
    const TAKE_STRINGS: [&str; 10] = [
        "strlen",
        "strcmp",
        "strcasecmp",
        "strdup",
        "strchr",
        "strrchr",
        "strstr",
        "strcpy",
        "strtol",
        "fopen",
    ];
    calls(body).any(|(callee, call)| {
        let position = call
            .arguments
            .iter()
            .position(|it| it.value.reg() == Some(reg));
        callee
            .zip(position)
            .is_some_and(|(id, position)| match program.user_body(id) {
                Some(inner) => (inner.parameters.get(position)).is_some_and(|it| {
                    depth > 0 && is_string_within(program, inner, it.reg, depth - 1)
                }),
                None => TAKE_STRINGS.contains(&&*program.functions[id].name),
            })
    })
}
