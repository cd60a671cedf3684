//! Markers, and the paths between them: what `cover` tries to cover.
//!
//! Markers stand at function entries and exits, loop heads, labels, after calls, and wherever too
//! many or too long paths would otherwise go on. So a marker path is acyclic and inside one function,
//! every trace is a sequence of them, and there are only a few for each edge of the program.

use cranelift_entity::{EntityRef, SecondaryMap};
use serde::{Deserialize, Serialize};

use crate::{Block, BlockId, Body, Constant, Edge, Operand, Operation, Terminator};

/// A block at which more paths than this arrive gets a marker.
const MOST_ARRIVING: u32 = 8;
/// So does one at which a path has run this many of the compiler's instructions.
const LONGEST: u32 = 128;

/// A place in a function at which a marker can stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Point {
    /// Before the block's first instruction.
    Enter(BlockId),
    /// After the call that has this `Call::site` in the block.
    AfterCall(BlockId, u32),
    /// Before the return that ends the block.
    Return(BlockId),
}

impl Point {
    pub fn block(self) -> BlockId {
        match self {
            Point::Enter(block) | Point::AfterCall(block, _) | Point::Return(block) => block,
        }
    }
}

/// The points that a path passes. The first and the last are markers, and no other is.
pub type MarkerPath = Vec<Point>;

impl Block {
    /// The `Call::site` of each call that can return.
    pub fn returning_calls(&self) -> Vec<u32> {
        let mut sites: Vec<u32> = (self.instructions.iter())
            .filter_map(|instruction| match &instruction.operation {
                Operation::Call(call) => call.site,
                _ => None,
            })
            .collect();
        if matches!(self.terminator, Terminator::Unreachable) {
            sites.pop();
        }
        sites
    }

    /// The edges by which the block can be left after it was entered by `arrival`. They are fewer
    /// than all only where the compiler joins the halves of `&&` or `||` and branches again.
    fn exits_after(&self, arrival: Option<&Edge>) -> Vec<&Edge> {
        if let Terminator::Branch {
            condition: Operand::Reg(condition),
            then,
            otherwise,
        } = &self.terminator
            && self.instructions.is_empty()
            && let Some((_, Operand::Constant(Constant::Bits(known)))) =
                arrival.and_then(|edge| edge.moves.iter().find(|(reg, _)| reg == condition))
        {
            return vec![if *known != 0 { then } else { otherwise }];
        }
        let mut edges: Vec<&Edge> = self.terminator.edges().collect();
        edges.sort_by_key(|edge| edge.target);
        edges.dedup_by_key(|edge| edge.target);
        edges
    }
}

impl Body {
    /// Every marker path that begins in a block that the entry can reach.
    pub fn marker_paths(&self) -> Vec<MarkerPath> {
        let (mut order, marked) = self.marked_blocks();
        order.sort();
        let mut paths = Vec::new();
        for id in order {
            if marked[id] {
                self.extend(&mut vec![Point::Enter(id)], None, &marked, &mut paths);
            }
            for site in self.blocks[id].returning_calls() {
                let start = Point::AfterCall(id, site);
                self.extend(&mut vec![start], None, &marked, &mut paths);
            }
        }
        paths
    }

    /// Adds each way in which `path` can go on to a marker.
    fn extend(
        &self,
        path: &mut MarkerPath,
        arrival: Option<&Edge>,
        marked: &SecondaryMap<BlockId, bool>,
        paths: &mut Vec<MarkerPath>,
    ) {
        let last = *path.last().expect("a path has a start");
        let (id, block) = (last.block(), &self.blocks[last.block()]);
        let mut later_calls = (block.returning_calls().into_iter())
            .map(|site| Point::AfterCall(id, site))
            .filter(|&point| point > last);
        let returns = matches!(block.terminator, Terminator::Return(_));
        if let Some(end) = later_calls.next().or(returns.then_some(Point::Return(id))) {
            return paths.push([&path[..], &[end]].concat());
        }
        for edge in block.exits_after(arrival) {
            path.push(Point::Enter(edge.target));
            match marked[edge.target] {
                true => paths.push(path.clone()),
                false => self.extend(path, Some(edge), marked, paths),
            }
            path.pop();
        }
    }

    /// The reachable blocks, and which of them begin with a marker.
    fn marked_blocks(&self) -> (Vec<BlockId>, SecondaryMap<BlockId, bool>) {
        let order = self.reverse_postorder();
        let mut marked = SecondaryMap::<BlockId, bool>::new();
        let mut passed = marked.clone();
        // How many paths arrive at a block, and the length of the longest.
        let mut arriving = SecondaryMap::<BlockId, (u32, u32)>::new();
        for &id in &order {
            passed[id] = true;
            for edge in self.blocks[id].terminator.edges() {
                marked[edge.target] |= passed[edge.target];
            }
        }
        for &id in &order {
            let block = &self.blocks[id];
            let (count, length) = arriving[id];
            let has_calls = !block.returning_calls().is_empty();
            let is_dead_end = matches!(block.terminator, Terminator::Unreachable) && !has_calls;
            marked[id] |= id.index() == 0
                || block.labelled
                || is_dead_end
                || count > MOST_ARRIVING
                || length > LONGEST;
            let (count, length) = match marked[id] || has_calls {
                true => (1, block.original_length),
                false => (count, length + block.original_length),
            };
            for edge in block.exits_after(None) {
                let next = &mut arriving[edge.target];
                *next = (next.0 + count, next.1.max(length));
            }
        }
        (order, marked)
    }

    /// The blocks that the entry can reach. An edge goes backwards only if it closes a cycle.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let entry = BlockId::new(0);
        let mut seen = SecondaryMap::<BlockId, bool>::new();
        let mut order = Vec::new();
        let mut stack = vec![(entry, self.blocks[entry].terminator.edges())];
        while let Some((block, edges)) = stack.last_mut() {
            match edges.next() {
                Some(edge) if std::mem::replace(&mut seen[edge.target], true) => {}
                Some(edge) => {
                    stack.push((edge.target, self.blocks[edge.target].terminator.edges()))
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}
