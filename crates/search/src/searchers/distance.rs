//! How many branches lie between a state and a goal: the run's target, or else code that no path has taken.
//!
//! The distance follows the control-flow graph into calls, and out of them along the state's own call
//! stack. It ignores the data, and the C library costs nothing. So it is a guess, and only orders states.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cranelift_entity::SecondaryMap;
use lodestone_exec::code::Position;
use lodestone_exec::{Frame, Image};
use lodestone_ir::{
    BlockId, Body, Call, FunctionId, Operand, Operation, Owner, Symbol, Terminator,
};

/// The distance where no way leads to a goal.
pub const NO_WAY: u32 = u32::MAX;

/// About what it takes to measure all distances, for each block, in nanoseconds.
const WORK_PER_BLOCK: u64 = 300;

/// Of a deeper stack, only so many frames at each end count.
const FRAMES_AT_EACH_END: usize = 24;

/// The distances of one run, which its workers share. Nothing is computed until they are asked for.
pub struct Guide<'p> {
    pub image: &'p Image<'p>,
    /// Whether the goal is a target that no test has reached.
    pub has_target: bool,
    /// What `measure` may take.
    pub work: u64,
    graph: OnceLock<Graph>,
    /// With the number of edges that had been taken.
    latest: Mutex<Option<(u32, Arc<[u32]>)>>,
}

/// As they were at some time. They only grow.
pub struct Distances<'p> {
    graph: &'p Graph,
    to_goal: Arc<[u32]>,
}

impl<'p> Guide<'p> {
    pub fn new(image: &'p Image<'p>) -> Self {
        let blocks = image.program.user_bodies().map(|it| it.1.blocks.len());
        Guide {
            image,
            has_target: image.target.values().any(|points| !points.is_empty())
                && !image.edges.is_tested(image.edges.target(), false),
            work: WORK_PER_BLOCK * blocks.sum::<usize>() as u64,
            graph: OnceLock::new(),
            latest: Mutex::default(),
        }
    }

    pub fn measure(&'p self) -> Distances<'p> {
        let graph = self.graph.get_or_init(|| Graph::new(self.image));
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = self.image.edges.taken_count();
        latest.take_if(|(then, _)| *then != taken && !self.has_target);
        let (_, to_goal) =
            latest.get_or_insert_with(|| (taken, graph.distances_to(self.goals(graph)).into()));
        let to_goal = to_goal.clone();
        Distances { graph, to_goal }
    }

    fn goals(&self, graph: &Graph) -> Vec<NodeId> {
        let mut goals = Vec::new();
        for (function, body) in bodies(self.image) {
            if self.has_target {
                let points = self.image.target[function].iter();
                goals.extend(points.filter_map(|&at| graph.node(function, at)));
            } else {
                let blocks = self.image.edges.blocks_with_untaken(function, body);
                let end = |block| Position { block, index: END };
                goals.extend(blocks.filter_map(|block| graph.node(function, end(block))));
            }
        }
        goals
    }
}

impl Distances<'_> {
    pub fn of(&self, frames: &[Frame]) -> u32 {
        let inner = frames.len().saturating_sub(FRAMES_AT_EACH_END);
        let depths = (0..inner.min(FRAMES_AT_EACH_END)).chain(inner..frames.len());
        let (mut nearest, mut returned) = (NO_WAY, 0u32);
        for depth in depths.rev() {
            let Frame { code, pc, .. } = frames[depth];
            let mut at = code.positions[pc as usize];
            // A caller goes on after its call.
            at.index += u32::from(depth + 1 < frames.len());
            if let Some(node) = self.graph.node(code.function, at) {
                nearest = nearest.min(returned.saturating_add(self.to_goal[node]));
                returned = returned.saturating_add(self.graph.to_return[node]);
            }
            if returned >= nearest {
                break;
            }
        }
        nearest
    }
}

type NodeId = usize;

/// Stands for every function whose address is taken.
const ANY_FUNCTION: NodeId = 0;

/// As the index of an instruction, a block's terminator.
const END: u32 = u32::MAX;

/// A part of a block, up to a call of a function in the graph or else to the terminator. The parts of
/// a block are neighbours.
#[derive(Default)]
struct Node {
    last_instruction: u32,
    /// One if it ends in a branch.
    cost: u32,
    /// The entry of the function that must return before the next node runs.
    callee: Option<NodeId>,
    predecessors: Vec<NodeId>,
    callers: Vec<NodeId>,
}

struct Graph {
    nodes: Vec<Node>,
    first_nodes: SecondaryMap<FunctionId, Vec<NodeId>>,
    /// From each node to the return of its function.
    to_return: Vec<u32>,
}

/// The user's functions, and one of the library's if that is the target.
fn is_in_graph(image: &Image, id: FunctionId) -> bool {
    let function = &image.program.functions[id];
    function.body.is_some() && (function.owner == Owner::User || !image.target[id].is_empty())
}

fn bodies<'p>(image: &'p Image<'p>) -> impl Iterator<Item = (FunctionId, &'p Body)> {
    let functions = image.program.functions.keys();
    (functions.filter(|&id| is_in_graph(image, id))).filter_map(|id| Some((id, image.body(id)?)))
}

enum Callee {
    Direct(FunctionId),
    /// An argument of a library function such as `qsort`.
    Callback(FunctionId),
    Pointer,
}

fn callee(image: &Image, call: &Call) -> Option<Callee> {
    let named = |operand: &Operand| match operand.symbol() {
        Some(Symbol::Function(function)) => Some(function),
        _ => None,
    };
    match named(&call.callee) {
        None => Some(Callee::Pointer),
        Some(function) if is_in_graph(image, function) => Some(Callee::Direct(function)),
        Some(_) => (call.arguments.iter())
            .filter_map(|argument| named(&argument.value))
            .find(|&function| is_in_graph(image, function))
            .map(Callee::Callback),
    }
}

impl Graph {
    fn new(image: &Image) -> Graph {
        let (mut nodes, mut first_nodes) =
            (vec![Node::default()], SecondaryMap::<_, Vec<_>>::new());
        let (mut calls, mut ends) = (Vec::new(), Vec::new());
        let node = |last_instruction| Node {
            last_instruction,
            ..Node::default()
        };
        for (function, body) in bodies(image) {
            for block in body.blocks.values() {
                first_nodes[function].push(nodes.len());
                for (index, instruction) in (0..).zip(&block.instructions) {
                    if let Operation::Call(call) = &instruction.operation
                        && let Some(callee) = callee(image, call)
                    {
                        calls.push((nodes.len(), callee));
                        nodes.push(node(index));
                    }
                }
                ends.push((nodes.len(), function, &block.terminator));
                nodes.push(node(END));
            }
        }

        let first = |function, block: BlockId| first_nodes[function][block.as_u32() as usize];
        let entry = |function| first_nodes[function][0];
        for (function, _) in bodies(image).filter(|it| image.address_taker(it.0).is_some()) {
            nodes[entry(function)].callers.push(ANY_FUNCTION);
        }
        for (id, callee) in calls {
            let called = match callee {
                Callee::Direct(function) => *nodes[id].callee.insert(entry(function)),
                Callee::Callback(function) => entry(function),
                Callee::Pointer => ANY_FUNCTION,
            };
            nodes[called].callers.push(id);
            nodes[id + 1].predecessors.push(id);
        }
        let mut returns = Vec::new();
        for (id, function, terminator) in ends {
            nodes[id].cost = u32::from(terminator.edges().nth(1).is_some());
            for edge in terminator.edges() {
                nodes[first(function, edge.target)].predecessors.push(id);
            }
            returns.extend(matches!(terminator, Terminator::Return(_)).then_some(id));
        }
        Graph {
            to_return: distances_to_return(&nodes, returns),
            nodes,
            first_nodes,
        }
    }

    fn node(&self, function: FunctionId, at: Position) -> Option<NodeId> {
        let first = *self.first_nodes[function].get(at.block.as_u32() as usize)?;
        (first..).find(|&id| self.nodes[id].last_instruction >= at.index)
    }

    /// By ways that do not return from the function that they begin in.
    fn distances_to(&self, goals: Vec<NodeId>) -> Vec<u32> {
        shortest(self.nodes.len(), goals, |id, known, offer| {
            for &before in &self.nodes[id].predecessors {
                let through = self.nodes[before].through(&self.to_return);
                offer(before, known[id].saturating_add(through));
            }
            (self.nodes[id].callers.iter()).for_each(|&caller| offer(caller, known[id]));
        })
    }
}

impl Node {
    /// The distance to its successors.
    fn through(&self, to_return: &[u32]) -> u32 {
        self.callee.map_or(self.cost, |entry| to_return[entry])
    }
}

/// A call has its distance once both its callee and the node after it have theirs.
fn distances_to_return(nodes: &[Node], returns: Vec<NodeId>) -> Vec<u32> {
    shortest(nodes.len(), returns, |id, known, offer| {
        for &before in &nodes[id].predecessors {
            offer(
                before,
                known[id].saturating_add(nodes[before].through(known)),
            );
        }
        for &caller in (nodes[id].callers.iter()).filter(|&&it| nodes[it].callee.is_some()) {
            offer(caller, known[id].saturating_add(known[caller + 1]));
        }
    })
}

/// Dijkstra's algorithm. `expand` gets each node when its distance is known, and offers distances for others.
fn shortest(
    count: usize,
    sources: Vec<NodeId>,
    expand: impl Fn(NodeId, &[u32], &mut dyn FnMut(NodeId, u32)),
) -> Vec<u32> {
    let mut known = vec![NO_WAY; count];
    let mut offers = BinaryHeap::from_iter(sources.into_iter().map(|id| Reverse((0, id))));
    while let Some(Reverse((distance, id))) = offers.pop() {
        if known[id] == NO_WAY {
            known[id] = distance;
            expand(id, &known, &mut |other, distance| {
                if distance < known[other] {
                    offers.push(Reverse((distance, other)));
                }
            });
        }
    }
    known
}
