//! A short branch: the blocks through which its sides soon meet again, as those of `a || b` do.

use std::collections::BTreeMap;

use lodestone_ir::{Block, BlockId, Body, Operation, Terminator};

use super::{Area, Order};

/// The most instructions behind a short branch.
const MAX_INSTRUCTIONS: usize = 64;

pub struct ShortBranch {
    /// Those behind the branch, in their order. Each leads towards a join.
    pub blocks: Vec<BlockId>,
    pub joins: Vec<BlockId>,
}

/// For the branch that ends `entry`. The ways out of a loop that can be merged stay apart, since a
/// pattern for each has simpler conditions than one for all.
pub fn short_branch(
    body: &Body,
    order: &Order,
    entry: BlockId,
    in_loop: Option<&Area>,
) -> Option<ShortBranch> {
    let targets = |block: BlockId| {
        body.blocks[block]
            .terminator
            .edges()
            .map(|edge| edge.target)
            .filter(|&target| in_loop.is_none_or(|area| area.contains(target)))
    };
    // Each block that has been reached, with how many edges lead to it.
    let (mut ways_in, mut waiting) = (BTreeMap::<BlockId, u32>::new(), BTreeMap::new());
    let (mut taken, mut instructions) = (Vec::new(), 0);
    let mut next =
        Some(entry).filter(|_| matches!(body.blocks[entry].terminator, Terminator::Branch { .. }));
    while let Some(block) = next.take() {
        taken.push(block);
        for target in targets(block) {
            *ways_in.entry(target).or_default() += 1;
            waiting.insert(order.at_start(target), target);
        }
        // When one block is waiting, all the sides have met.
        while next.is_none() && waiting.len() > 1 {
            let (_, candidate) = waiting.pop_first()?;
            let total = instructions + 1 + body.blocks[candidate].instructions.len();
            if total <= MAX_INSTRUCTIONS
                && only_computes(&body.blocks[candidate])
                && !order.is_header(candidate)
                && !taken.contains(&candidate)
            {
                (instructions, next) = (total, Some(candidate));
            }
        }
    }
    let mut useful = Vec::new();
    for &block in taken.iter().rev() {
        if targets(block).any(|target| ways_in[&target] > 1 || useful.contains(&target)) {
            useful.push(block);
        }
    }
    useful.pop_if(|block| *block == entry)?;
    useful.reverse();
    ways_in.retain(|_, ways| *ways > 1);
    Some(ShortBranch {
        blocks: useful,
        joins: ways_in.into_keys().collect(),
    })
}

fn only_computes(block: &Block) -> bool {
    let computes = |operation: &Operation| {
        !matches!(operation, Operation::Call(_) | Operation::Allocate { .. })
            && (!operation.destinations().is_empty() || matches!(operation, Operation::Check(_)))
    };
    matches!(
        block.terminator,
        Terminator::Jump(_) | Terminator::Branch { .. }
    ) && block.instructions.iter().all(|it| computes(&it.operation))
}
