//! The body of a function: its registers and its control-flow graph.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use crate::{ByValue, Instruction, LocationId, Operand, Type, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reg(u32);
entity_impl!(Reg, "%");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

/// Every register but a parameter is assigned, on every path, before it is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    /// The least that a call takes of a native stack, without arrays of variable length.
    pub stack_bytes: u64,
    pub registers: PrimaryMap<Reg, Register>,
    /// In the order of their slots. One that lowering found unused may be missing.
    pub variables: Vec<Variable>,
    /// The compiler's blocks, in its order. The first is the entry, and no edge leads to it.
    pub blocks: PrimaryMap<BlockId, Block>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub reg: Reg,
    /// Set when the argument points to a struct of which the callee gets its own copy.
    pub by_value: Option<ByValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Register {
    pub ty: Type,
    /// The source variable that the register holds, if it holds one.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    pub terminator_location: Option<LocationId>,
    /// How many instructions the compiler's block had, without debug intrinsics. Instruction counts
    /// use this, so that they do not depend on how well we lower.
    pub original_length: u32,
    /// Whether the source has a label here.
    pub labelled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub target: BlockId,
    /// Assignments that happen all at once when the edge is taken: the target's phis.
    pub moves: Vec<(Reg, Operand)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    Branch {
        condition: Operand,
        then: Edge,
        otherwise: Edge,
    },
    /// `edges` has one edge for each target block, the default first. A case is a value and an index
    /// into `edges`. `width` is at most 64.
    Switch {
        value: Operand,
        width: u32,
        cases: Vec<(u64, u32)>,
        edges: Vec<Edge>,
    },
    /// A computed `goto` to the address of a label.
    IndirectJump {
        address: Operand,
        edges: Vec<Edge>,
    },
    /// Goes on to `normal` if the block's last call returns. If an exception leaves that call, the C
    /// runtime's unwinder reads `table`, and either passes over the frame or has it take `landing`.
    Invoke {
        table: Operand,
        normal: Edge,
        landing: Edge,
        /// Whether the source has a handler there, and not only destructors to run.
        catches: bool,
    },
    /// One operand for each of the function's results.
    Return(Vec<Operand>),
    Unreachable,
}

impl Body {
    /// The blocks that the entry reaches, in order. Without `cleanups`, those are left out that only run
    /// destructors while an exception passes.
    pub fn reachable(&self, cleanups: bool) -> impl Iterator<Item = BlockId> {
        let mut seen = SecondaryMap::<BlockId, bool>::new();
        let mut waiting = vec![BlockId::from_u32(0)];
        while let Some(block) = waiting.pop() {
            match &self.blocks[block].terminator {
                _ if std::mem::replace(&mut seen[block], true) => {}
                Terminator::Invoke {
                    normal,
                    catches: false,
                    ..
                } if !cleanups => waiting.push(normal.target),
                terminator => waiting.extend(terminator.edges().map(|edge| edge.target)),
            }
        }
        self.blocks.keys().filter(move |&block| seen[block])
    }
}

impl Block {
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Operand)) {
        for instruction in &self.instructions {
            instruction.operation.for_each_operand(&mut visit);
        }
        self.terminator.for_each_operand(visit);
    }
}

impl Terminator {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let (first, rest): (&[Edge], Option<&Edge>) = match self {
            Terminator::Jump(edge) => (&[], Some(edge)),
            Terminator::Branch {
                then, otherwise, ..
            } => (std::slice::from_ref(then), Some(otherwise)),
            Terminator::Invoke {
                normal, landing, ..
            } => (std::slice::from_ref(normal), Some(landing)),
            Terminator::Switch { edges, .. } | Terminator::IndirectJump { edges, .. } => {
                (edges, None)
            }
            Terminator::Return(_) | Terminator::Unreachable => (&[], None),
        };
        first.iter().chain(rest)
    }

    /// The edge that is taken as a matter of course, if there is one.
    pub fn fall_through(&self) -> Option<&Edge> {
        match self {
            Terminator::Jump(edge) | Terminator::Invoke { normal: edge, .. } => Some(edge),
            _ => None,
        }
    }

    /// The other edges, which are those that coverage counts.
    pub fn outcomes(&self) -> impl Iterator<Item = &Edge> {
        self.edges().skip(self.fall_through().is_some().into())
    }

    /// Visits what the terminator reads and what the moves on its edges read.
    pub fn for_each_operand<'a>(&'a self, visit: impl FnMut(&'a Operand)) {
        let moved = self.edges().flat_map(|edge| &edge.moves).map(|m| &m.1);
        self.operands().iter().chain(moved).for_each(visit);
    }

    /// What the terminator itself reads, without the moves on its edges.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Terminator::Branch {
                condition: operand, ..
            }
            | Terminator::Switch { value: operand, .. }
            | Terminator::Invoke { table: operand, .. }
            | Terminator::IndirectJump {
                address: operand, ..
            } => std::slice::from_ref(operand),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }
}
