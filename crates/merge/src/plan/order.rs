//! An order of a function's blocks in which paths wait for each other at every join.
//!
//! A block comes after all that lead to it, and a loop's blocks stand together. A path that is about to
//! begin an iteration comes after all the loop's blocks, so it waits for those still in the last one.

use cranelift_entity::SecondaryMap;
use lodestone_ir::{BlockId, Body, Loop};

#[derive(Default)]
pub struct Order {
    within: SecondaryMap<BlockId, u32>,
    at_start: SecondaryMap<BlockId, u32>,
}

impl Order {
    /// `loops` has the outer ones first.
    pub(super) fn new(body: &Body, loops: &[Loop]) -> Order {
        let numbers = reverse_postorder(body);
        let mut headers: SecondaryMap<BlockId, Vec<u32>> = SecondaryMap::new();
        for found in loops {
            (found.blocks()).for_each(|block| headers[block].push(numbers[found.header]));
        }
        let key = |block: BlockId, last: u32| [&headers[block][..], &[last]].concat();
        let blocks = (body.blocks.keys()).map(|block| (key(block, numbers[block]), block, false));
        let ends = (loops.iter()).map(|found| (key(found.header, u32::MAX), found.header, true));
        let mut places: Vec<_> = blocks.chain(ends).collect();
        places.sort_unstable();
        let mut order = Order::default();
        for (place, (_, block, is_end)) in (0..).zip(places) {
            order.at_start[block] = place;
            if !is_end {
                order.within[block] = place;
            }
        }
        order
    }

    /// For a path that has begun the block.
    pub fn within(&self, block: BlockId) -> u32 {
        self.within[block]
    }

    pub fn at_start(&self, block: BlockId) -> u32 {
        self.at_start[block]
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.at_start[block] != self.within[block]
    }
}

fn reverse_postorder(body: &Body) -> SecondaryMap<BlockId, u32> {
    let (mut numbers, mut seen) = (SecondaryMap::new(), SecondaryMap::<_, bool>::new());
    let edges = |block: BlockId| (block, body.blocks[block].terminator.edges());
    let mut stack = Vec::from_iter(body.blocks.keys().take(1).map(edges));
    let mut number = body.blocks.len() as u32;
    while let Some((block, rest)) = stack.last_mut() {
        match rest.next() {
            Some(edge) if std::mem::replace(&mut seen[edge.target], true) => {}
            Some(edge) => stack.push(edges(edge.target)),
            None => {
                (numbers[*block], number) = (number, number - 1);
                stack.pop();
            }
        }
    }
    numbers
}
