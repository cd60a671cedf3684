//! The natural loops of a function. A cycle with two ways in is not one.

use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;

use crate::{BlockId, Body};

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    blocks: FixedBitSet,
}

impl Loop {
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.contains(block.index())
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.blocks.ones().map(BlockId::new)
    }
}

impl Body {
    /// For each block, the blocks that the entry can reach and that have an edge to it.
    pub fn predecessors(&self) -> SecondaryMap<BlockId, Vec<BlockId>> {
        self.walk().0
    }

    /// One loop for each header, with outer loops before the loops inside them.
    pub fn loops(&self) -> Vec<Loop> {
        let (predecessors, latches) = self.walk();
        let mut loops = Vec::new();
        for (header, latches) in latches.iter().filter(|(_, latches)| !latches.is_empty()) {
            let mut blocks = FixedBitSet::with_capacity(self.blocks.len());
            blocks.insert(header.index());
            let mut pending = latches.clone();
            while let Some(block) = pending.pop() {
                if !blocks.put(block.index()) {
                    pending.extend(&predecessors[block]);
                }
            }
            // If the entry reaches a latch without the header, the header does not dominate it.
            if !blocks.contains(0) {
                loops.push(Loop { header, blocks });
            }
        }
        loops.sort_by_key(|found| std::cmp::Reverse(found.blocks.count_ones(..)));
        loops
    }

    /// The predecessors of each block, and those of them whose edge goes back in a depth-first walk.
    fn walk(
        &self,
    ) -> (
        SecondaryMap<BlockId, Vec<BlockId>>,
        SecondaryMap<BlockId, Vec<BlockId>>,
    ) {
        let (mut predecessors, mut latches): (SecondaryMap<_, Vec<_>>, SecondaryMap<_, Vec<_>>) =
            Default::default();
        let (mut seen, mut open): (SecondaryMap<_, bool>, SecondaryMap<_, bool>) =
            Default::default();
        let entry = BlockId::new(0);
        let mut stack = vec![(entry, self.blocks[entry].terminator.edges())];
        while let Some((block, edges)) = stack.last_mut() {
            let Some(edge) = edges.next() else {
                open[*block] = false;
                stack.pop();
                continue;
            };
            predecessors[edge.target].push(*block);
            if open[edge.target] {
                latches[edge.target].push(*block);
            } else if !std::mem::replace(&mut seen[edge.target], true) {
                open[edge.target] = true;
                stack.push((edge.target, self.blocks[edge.target].terminator.edges()));
            }
        }
        (predecessors, latches)
    }
}
