//! Works out which calls are worth most tries, and with which numbers.

use lodestone_interface::{Action, Guidance};
use lodestone_ir::{Body, CallGraph, Constant, Operand, Operation, Program, Terminator};
use rustc_hash::FxHashMap;

use super::InterfaceSearch;

/// The numbers that a function's callees compare with are its own, down to this depth.
const DEEPEST: u32 = 2;
const MOST_CONSTANTS: usize = 256;

pub fn for_search(
    program: &Program,
    search: &InterfaceSearch,
    allocations_may_fail: bool,
) -> Guidance {
    let graph = CallGraph::new(program);
    // By function: how many faults its fragments have, and the numbers that those assume.
    let mut suspects = FxHashMap::<&str, (u32, Vec<u64>)>::default();
    for listed in search.suspects {
        let (count, numbers) = suspects.entry(&listed.bug.place.function).or_default();
        let assumed = listed
            .grounds
            .assumptions
            .iter()
            .filter_map(|it| it.rsplit(' ').next()?.parse::<i64>().ok());
        numbers.extend(assumed.map(|it| it as u64));
        *count += 1;
    }
    let ids = FxHashMap::from_iter(
        program
            .user_bodies()
            .map(|(id, _)| (&*program.functions[id].name, id)),
    );
    let mut guidance = Guidance {
        examples: search.examples.clone(),
        allocations_may_fail,
        ..Guidance::default()
    };
    for function in &search.api.functions {
        let root = ids
            .get(&*function.name)
            .filter(|_| function.action == Action::Call);
        let (mut blocks, mut faults, mut constants) = (0, 0, Vec::new());
        for (id, depth) in graph.breadth_first(Vec::from_iter(root.copied()).as_slice()) {
            let body = program
                .user_body(id)
                .expect("the graph has only the user's functions");
            let suspect = suspects.get(&*program.functions[id].name);
            blocks += body.blocks.len() as u32;
            faults += suspect.map_or(0, |it| it.0);
            if depth <= DEEPEST {
                constants.extend(suspect.into_iter().flat_map(|it| &it.1));
                constants.extend(compared(body));
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        constants.retain(|&constant| seen.insert(constant));
        constants.truncate(MOST_CONSTANTS);
        guidance
            .weights
            .push(4 + blocks.isqrt() + 2 * faults.isqrt());
        guidance.constants.push(constants);
        guidance.never_null.push(0.into());
    }
    guidance
}

/// The constants that it compares with.
fn compared(body: &Body) -> Vec<u64> {
    let mut constants = Vec::new();
    for block in body.blocks.values() {
        for instruction in &block.instructions {
            if let Operation::Compare { .. } = instruction.operation {
                instruction.operation.for_each_operand(|operand| {
                    if let Operand::Constant(Constant::Bits(bits)) = operand {
                        constants.push(*bits);
                    }
                });
            }
        }
        if let Terminator::Switch { cases, .. } = &block.terminator {
            constants.extend(cases.iter().map(|case| case.0));
        }
    }
    constants
}
