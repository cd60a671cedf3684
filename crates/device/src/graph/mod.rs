//! The firmware's control flow, at two levels: the program's blocks, and the machine's segments.
//!
//! Every instruction is in one segment. Every block that can run begins with a segment of its own,
//! so the path of a run follows from the addresses of its instructions alone.

mod blocks;
mod segments;

pub(crate) use blocks::{Places, build, marked_points};
use serde::{Deserialize, Serialize};

/// Functions, blocks and segments name each other by their positions here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    /// A hash of the machine code.
    pub fingerprint: String,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    /// In the order of their addresses, without gaps.
    pub segments: Vec<Segment>,
    /// The segment with which a run of the whole program begins.
    pub start: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub symbol: String,
    /// A segment.
    pub entry: u32,
    /// Whether it is not the user's, and so has no blocks.
    pub library: bool,
}

/// A basic block of the user's code, as `cover` sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// The function's symbol and the block's number in it: `main.b3`.
    pub label: String,
    pub function: u32,
    /// Empty, like `lines`, without debug information.
    pub file: String,
    pub lines: Vec<u32>,
    pub successors: Vec<u32>,
    /// Whether a marker stands at its start.
    pub marked: bool,
}

/// Instructions that run one after the other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub address: u32,
    pub words: Vec<u32>,
    pub function: u32,
    /// `None` in library code.
    pub block: Option<u32>,
    /// Whether the block begins here.
    pub enters: bool,
    pub exit: Exit,
}

/// The segments that can follow one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// No jump: the segment ends because the next is the target of one.
    Next(u32),
    Branch {
        taken: u32,
        otherwise: u32,
    },
    /// There are several targets for a jump through a table.
    Jump(Vec<u32>),
    /// A call through a pointer can reach any function whose address is taken.
    Call {
        callees: Vec<u32>,
        then: Option<u32>,
    },
    Return,
    Halt,
}

impl Graph {
    pub fn segment_at(&self, address: u32) -> Option<&Segment> {
        let after = self
            .segments
            .partition_point(|segment| segment.address <= address);
        let segment = &self.segments[after.checked_sub(1)?];
        (((address - segment.address) as usize) < 4 * segment.words.len()).then_some(segment)
    }

    /// For a graph that was read from a file: whether every position in it is in range.
    pub(crate) fn is_consistent(&self) -> bool {
        let within =
            |positions: &[u32], count: usize| positions.iter().all(|&at| (at as usize) < count);
        let (functions, blocks, segments) =
            (self.functions.len(), self.blocks.len(), self.segments.len());
        let fits = |segment: &Segment| {
            let next = match &segment.exit {
                Exit::Next(next) => vec![*next],
                Exit::Branch { taken, otherwise } => vec![*taken, *otherwise],
                Exit::Jump(targets) => targets.clone(),
                Exit::Call { callees, then } => [callees, then.as_slice()].concat(),
                Exit::Return | Exit::Halt => Vec::new(),
            };
            within(&next, segments)
                && within(&[segment.function], functions)
                && within(segment.block.as_slice(), blocks)
                && !segment.words.is_empty()
        };
        let ends = |segment: &Segment| u64::from(segment.address) + 4 * segment.words.len() as u64;
        within(&[self.start], segments)
            && self.segments.iter().all(fits)
            && self
                .segments
                .windows(2)
                .all(|pair| ends(&pair[0]) == u64::from(pair[1].address))
            && self
                .functions
                .iter()
                .all(|function| within(&[function.entry], segments))
            && self.blocks.iter().all(|block| {
                within(&[block.function], functions) && within(&block.successors, blocks)
            })
    }

    /// The block that begins with the instruction at `address`, if one does.
    pub(crate) fn block_entered(&self, address: u32) -> Option<u32> {
        let segment = self.segment_at(address)?;
        segment
            .block
            .filter(|_| segment.enters && segment.address == address)
    }
}
