//! Which loops can be regions.
//!
//! Any loop could be one without harm to the results. But states that have allocated or made inputs
//! cannot merge, and a large callee makes a large tree, so a loop may call only small, plain functions.

use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use lodestone_exec::code::Code;
use lodestone_ir::{
    Block, BlockId, Body, Constant, FunctionId, Loop, Operand, Operation, Symbol, Terminator,
};

use lodestone_exec::Image;

/// The most instructions, and the deepest calls, in what a loop calls.
const MAX_CALLED_INSTRUCTIONS: u32 = 1000;
const MAX_CALL_DEPTH: u32 = 4;

/// The built-ins that leave the set of objects and inputs as it is.
const PLAIN_BUILTINS: [&str; 9] = [
    "memcpy",
    "memmove",
    "memset",
    "klee_assume",
    "klee_is_symbolic",
    "__lodestone_select",
    "__lodestone_upper_bound",
    "__lodestone_accessible",
    "__lodestone_enumerate",
];

/// The plan of each function, made when it is first needed. All threads share it.
pub struct Plans<'p> {
    image: &'p Image<'p>,
    plans: PrimaryMap<FunctionId, OnceLock<Plan>>,
}

impl<'p> Plans<'p> {
    pub fn new(image: &'p Image<'p>) -> Self {
        let plans = image.program.functions.keys().map(|_| OnceLock::new());
        Plans {
            image,
            plans: plans.collect(),
        }
    }

    #[inline]
    pub(crate) fn of(&self, code: &Code) -> &Plan {
        self.plans[code.function].get_or_init(|| Plan::new(self.image, self.image.body_of(code)))
    }
}

/// What merging needs to know about a function.
#[derive(Debug)]
pub struct Plan {
    /// The loops that can be regions, outer ones first.
    pub loops: Vec<Loop>,
    /// Whether a region's loop may call the function.
    pub is_plain: bool,
    /// The blocks where paths meet.
    pub is_join: SecondaryMap<BlockId, bool>,
}

impl Plan {
    pub fn new(image: &Image, body: &Body) -> Plan {
        let mut loops = body.loops();
        loops.retain(|found| {
            let mut budget = MAX_CALLED_INSTRUCTIONS;
            found.blocks().all(|block| {
                calls_are_plain(image, &body.blocks[block], MAX_CALL_DEPTH, &mut budget)
            })
        });
        let mut is_join = SecondaryMap::new();
        for (block, predecessors) in body.predecessors().iter() {
            is_join[block] = predecessors.len() > 1;
        }
        Plan {
            loops,
            is_plain: is_plain(
                image,
                body,
                MAX_CALL_DEPTH - 1,
                &mut MAX_CALLED_INSTRUCTIONS.clone(),
            ),
            is_join,
        }
    }
}

/// Blocks that end the path do not count: their states take no part in a merge.
fn is_plain(image: &Image, body: &Body, depth: u32, budget: &mut u32) -> bool {
    let mut blocks = body
        .blocks
        .values()
        .filter(|block| !matches!(block.terminator, Terminator::Unreachable));
    blocks.all(|block| {
        budget
            .checked_sub(block.original_length)
            .map(|left| *budget = left)
            .is_some()
            && calls_are_plain(image, block, depth, budget)
    })
}

fn calls_are_plain(image: &Image, block: &Block, depth: u32, budget: &mut u32) -> bool {
    block
        .instructions
        .iter()
        .all(|instruction| match &instruction.operation {
            Operation::Call(call) => {
                callee(&call.callee).is_some_and(|function| match image.body(function) {
                    Some(body) => depth > 0 && is_plain(image, body, depth - 1, budget),
                    None => {
                        PLAIN_BUILTINS.contains(&image.program.functions[function].name.as_str())
                    }
                })
            }
            _ => true,
        })
}

fn callee(operand: &Operand) -> Option<FunctionId> {
    match operand {
        Operand::Constant(Constant::Address {
            symbol: Symbol::Function(function),
            ..
        }) => Some(*function),
        _ => None,
    }
}
