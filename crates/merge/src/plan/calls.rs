//! What a region may call. States that have made different inputs cannot merge, and a large callee makes
//! a large tree, so it may call only small, *plain* functions.

use lodestone_exec::Image;
use lodestone_ir::{Block, Body, Operation, Symbol, Terminator};

/// The most instructions, and the deepest calls, in what a region calls.
const MAX_CALLED_INSTRUCTIONS: u32 = 1000;
const MAX_CALL_DEPTH: u32 = 4;

/// The built-ins that leave the set of objects and inputs as it is.
const PLAIN_BUILTINS: [&str; 11] = [
    "memcpy",
    "memmove",
    "memset",
    "klee_assume",
    "klee_is_symbolic",
    "__lodestone_may_overlap",
    "__lodestone_check_apart",
    "__lodestone_select",
    "__lodestone_upper_bound",
    "__lodestone_accessible",
    "__lodestone_enumerate",
];

/// Paths that make the same calls to these get the same objects, and can still merge.
const ALLOCATORS: [&str; 3] = ["malloc", "calloc", "free"];

/// What the functions that some blocks call can do.
#[derive(Default)]
pub struct Effects {
    instructions: u32,
    pub allocates: bool,
    pub has_loop: bool,
    /// Whether they load anything wider than a byte.
    pub loads_words: bool,
}

impl Effects {
    /// `None` if a callee is not plain.
    pub fn of_calls<'a>(
        image: &Image,
        mut blocks: impl Iterator<Item = &'a Block>,
    ) -> Option<Self> {
        let mut effects = Effects::default();
        blocks.try_for_each(|block| effects.add_calls(image, block, MAX_CALL_DEPTH))?;
        Some(effects)
    }

    pub fn of_function(image: &Image, body: &Body) -> Option<Self> {
        let mut effects = Effects::default();
        effects.add_function(image, body, MAX_CALL_DEPTH - 1)?;
        Some(effects)
    }

    /// Blocks that end the path do not count: their states take no part in a merge.
    fn add_function(&mut self, image: &Image, body: &Body, depth: u32) -> Option<()> {
        let blocks = body.blocks.values();
        for block in blocks.filter(|block| !matches!(block.terminator, Terminator::Unreachable)) {
            self.instructions += block.original_length;
            (self.instructions <= MAX_CALLED_INSTRUCTIONS).then_some(())?;
            self.loads_words |= block.instructions.iter().any(|instruction| {
                matches!(instruction.operation, Operation::Load { dst, .. }
                    if body.registers[dst].ty.bits(&image.program.target) > 8)
            });
            self.add_calls(image, block, depth)?;
        }
        self.has_loop = self.has_loop || !body.loops().is_empty();
        Some(())
    }

    fn add_calls(&mut self, image: &Image, block: &Block, depth: u32) -> Option<()> {
        for instruction in &block.instructions {
            let Operation::Call(call) = &instruction.operation else {
                continue;
            };
            let Symbol::Function(function) = call.callee.symbol()? else {
                return None;
            };
            let name = image.program.functions[function].name.as_str();
            match image.body(function) {
                Some(body) => self.add_function(image, body, depth.checked_sub(1)?)?,
                None if ALLOCATORS.contains(&name) => self.allocates = true,
                None => PLAIN_BUILTINS.contains(&name).then_some(())?,
            }
        }
        Some(())
    }
}
