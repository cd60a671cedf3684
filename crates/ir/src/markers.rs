//! Markers, and the paths between them: what `cover` tries to cover.
//!
//! Markers stand at function entries and exits, loop heads, labels, handlers, after calls, and wherever too
//! many or too long paths would otherwise go on. So a marker path is acyclic and inside one function,
//! every trace is a sequence of them, and there are only a few for each edge of the program.
//!
//! An exception abandons the path that each frame is on. Code that only runs destructors on its way has
//! no paths, since the source does not show it.

use cranelift_entity::{EntityRef, SecondaryMap};
use serde::{Deserialize, Serialize};

use crate::{
    BinaryOp, Block, BlockId, Body, Constant, Edge, Extension, Operand, Operation, Predicate, Reg,
    Terminator,
};

/// Where paths join and then part again, their numbers multiply. A join at which that would make
/// more paths than this gets a marker.
const MOST_THROUGH_JOIN: u32 = 4;
/// So does any block at which more paths than this arrive, or one of more instructions than this.
const MOST_ARRIVING: u32 = 16;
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
        let mut sites: Vec<Option<u32>> = (self.instructions.iter())
            .filter_map(|instruction| match &instruction.operation {
                Operation::Call(call) => Some(call.site),
                _ => None,
            })
            .collect();
        if matches!(self.terminator, Terminator::Unreachable) {
            sites.pop();
        }
        sites.into_iter().flatten().collect()
    }

    /// The block at which an exception from its last call is caught.
    fn handler(&self) -> Option<BlockId> {
        match &self.terminator {
            Terminator::Invoke {
                landing, catches, ..
            } => catches.then_some(landing.target),
            _ => None,
        }
    }

    /// Where marker paths go on or begin anew.
    fn successors(&self) -> std::vec::IntoIter<BlockId> {
        let targets = self.exits().into_iter().map(|edge| edge.target);
        Vec::from_iter(targets.chain(self.handler())).into_iter()
    }

    /// One edge for each block that can come next. Clang branches on a constant for `c ? 1 : 0`.
    fn exits(&self) -> Vec<&Edge> {
        if let Some(edge) = self.terminator.fall_through() {
            return vec![edge];
        }
        if let Terminator::Branch {
            condition: Operand::Constant(Constant::Bits(holds)),
            then,
            otherwise,
        } = &self.terminator
        {
            return vec![if *holds != 0 { then } else { otherwise }];
        }
        let mut edges: Vec<&Edge> = self.terminator.edges().collect();
        edges.sort_by_key(|edge| edge.target);
        edges.dedup_by_key(|edge| edge.target);
        edges
    }

    /// The only edge that can follow `arrival`, where the compiler joins the halves of `&&` or `||`
    /// and branches again. The other edge is no path of the source.
    fn forced_exit(&self, arrival: &Edge) -> Option<&Edge> {
        let Terminator::Branch {
            condition: condition @ Operand::Reg(_),
            then,
            otherwise,
        } = &self.terminator
        else {
            return None;
        };
        let mut truths: Vec<(Reg, bool)> = (arrival.moves.iter())
            .filter_map(|(reg, value)| match value {
                Operand::Constant(Constant::Bits(bits @ (0 | 1))) => Some((*reg, *bits == 1)),
                _ => None,
            })
            .collect();
        let truth = |truths: &[(Reg, bool)], operand: &Operand| match *operand {
            Operand::Reg(reg) => truths
                .iter()
                .rfind(|known| known.0 == reg)
                .map(|known| known.1),
            Operand::Constant(Constant::Bits(bits @ (0 | 1))) => Some(bits == 1),
            Operand::Constant(_) => None,
        };
        // What `!` and `__builtin_expect` put between the join and the branch.
        for instruction in &self.instructions {
            let differ = |lhs, rhs| Some(truth(&truths, lhs)? != truth(&truths, rhs)?);
            let value = match &instruction.operation {
                Operation::Resize {
                    src,
                    from: 1,
                    extension: Extension::Sign,
                    ..
                } => truth(&truths, src).filter(|&is_set| !is_set)?,
                Operation::Copy { src, .. } | Operation::Resize { src, .. } => truth(&truths, src)?,
                Operation::Binary {
                    op: BinaryOp::Xor,
                    lhs,
                    rhs,
                    ..
                }
                | Operation::Compare {
                    predicate: Predicate::Ne,
                    lhs,
                    rhs,
                    ..
                } => differ(lhs, rhs)?,
                _ => return None,
            };
            truths.push((instruction.operation.destinations()[0], value));
        }
        Some(if truth(&truths, condition)? {
            then
        } else {
            otherwise
        })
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
        let forced = arrival.and_then(|edge| block.forced_exit(edge));
        for edge in forced.map_or_else(|| block.exits(), |edge| vec![edge]) {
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
        let mut entrances = SecondaryMap::<BlockId, Vec<&Edge>>::new();
        for &id in &order {
            passed[id] = true;
            let block = &self.blocks[id];
            let is_dead_end = matches!(block.terminator, Terminator::Unreachable)
                && block.returning_calls().is_empty();
            marked[id] |= id.index() == 0 || block.labelled || is_dead_end;
            if let Some(handler) = block.handler() {
                marked[handler] = true;
            }
            for edge in block.exits() {
                marked[edge.target] |= passed[edge.target];
                entrances[edge.target].push(edge);
            }
        }
        // A marker there would cut a condition in two, so the blocks after it get one instead.
        let finishes_condition = |id: BlockId| {
            (entrances[id].iter()).any(|edge| self.blocks[id].forced_exit(edge).is_some())
        };
        // Into how many paths one parts, from a block to the next joins or markers.
        let mut parting = SecondaryMap::<BlockId, u32>::new();
        for &id in order.iter().rev() {
            let onward = |edge: &Edge| {
                if marked[edge.target] || entrances[edge.target].len() > 1 {
                    1
                } else {
                    parting[edge.target]
                }
            };
            parting[id] = match self.blocks[id].returning_calls().is_empty() {
                true => self.blocks[id]
                    .exits()
                    .into_iter()
                    .map(onward)
                    .sum::<u32>()
                    .max(1),
                false => 1,
            };
        }
        // How many paths arrive at a block, and the length of the longest.
        let mut arriving = SecondaryMap::<BlockId, (u32, u32)>::new();
        for &id in &order {
            let (block, (count, length)) = (&self.blocks[id], arriving[id]);
            let multiplies = count > 1
                && parting[id] > 1
                && count.saturating_mul(parting[id]) > MOST_THROUGH_JOIN;
            marked[id] |= count > MOST_ARRIVING
                || ((multiplies || length > LONGEST) && !finishes_condition(id));
            let restarts = marked[id] || !block.returning_calls().is_empty();
            let (count, length) = if restarts { (1, 0) } else { (count, length) };
            for edge in block.exits() {
                let next = &mut arriving[edge.target];
                *next = (next.0 + count, next.1.max(length + block.original_length));
            }
        }
        (order, marked)
    }

    /// The blocks that the entry can reach. An edge goes backwards only if it closes a cycle.
    fn reverse_postorder(&self) -> Vec<BlockId> {
        let entry = BlockId::new(0);
        let mut seen = SecondaryMap::<BlockId, bool>::new();
        let mut order = Vec::new();
        let mut stack = vec![(entry, self.blocks[entry].successors())];
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next() {
                Some(next) if std::mem::replace(&mut seen[next], true) => {}
                Some(next) => stack.push((next, self.blocks[next].successors())),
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
