//! The blocks that one region runs through: a loop, or a function up to its return.

use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use lodestone_exec::Image;
use lodestone_ir::{BlockId, Body, Loop, Terminator};

use super::{Effects, Hot};

/// The paths through a larger function seldom meet again.
const MAX_INSTRUCTIONS_OF_FUNCTION: u32 = 2000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Loop,
    Function,
    Branch,
}

pub struct Area {
    /// The loop's header, or the function's first block.
    pub entry: BlockId,
    pub kind: Kind,
    blocks: FixedBitSet,
    pub(super) hot: OnceLock<Hot>,
}

impl Area {
    fn new(entry: BlockId, kind: Kind, blocks: impl Iterator<Item = BlockId>) -> Area {
        Area {
            entry,
            kind,
            blocks: blocks.map(|block| block.as_u32() as usize).collect(),
            hot: OnceLock::new(),
        }
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.contains(block.as_u32() as usize)
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        (self.blocks.ones()).map(|index| BlockId::from_u32(index as u32))
    }

    /// A loop that allocates by what an inner loop has measured is left to that one.
    pub(super) fn of_loop(image: &Image, body: &Body, found: &Loop, all: &[Loop]) -> Option<Area> {
        let effects = Effects::of_calls(image, found.blocks().map(|block| &body.blocks[block]))?;
        let is_inner = |other: &Loop| other.header != found.header && found.contains(other.header);
        (!effects.allocates || !(effects.has_loop || all.iter().any(is_inner)))
            .then(|| Area::new(found.header, Kind::Loop, found.blocks()))
    }

    /// Its paths arrive at the blocks that return.
    pub(super) fn of_function(body: &Body) -> Option<Area> {
        let goes_on =
            |&block: &BlockId| !matches!(body.blocks[block].terminator, Terminator::Return(_));
        let instructions: u32 = body
            .blocks
            .values()
            .map(|block| block.original_length)
            .sum();
        (instructions <= MAX_INSTRUCTIONS_OF_FUNCTION).then(|| {
            Area::new(
                BlockId::from_u32(0),
                Kind::Function,
                body.blocks.keys().filter(goes_on),
            )
        })
    }
}
