//! What a unit knows of the past: the instruction before, and whether a short loop has turned yet.
//!
//! An alignment may be some cycles early in straight code, where that does no harm. It catches up in
//! the first turn of the next loop. If that turn shared its units with the others, it would blur them,
//! and the decoder would miscount the turns.

use crate::code::{Code, Exit};
use crate::guided::NONE;

/// Is added to the position of the instruction before.
const TURNED: u32 = 1 << 30;
/// In instructions.
const LONGEST_LOOP: u32 = 32;

#[derive(Default)]
pub(super) struct Contexts {
    /// For each instruction, the first of the outermost short loop that it is in, or `NONE`.
    loops: Vec<u32>,
}

impl Contexts {
    pub fn new(code: &Code) -> Self {
        let mut loops = vec![NONE; code.instructions.len()];
        for (at, own) in (0..)
            .zip(&code.instructions)
            .filter(|(_, own)| !matches!(own.exit, Exit::Call(_)))
        {
            for &head in own
                .targets()
                .iter()
                .filter(|&&head| head <= at && at - head < LONGEST_LOOP)
            {
                loops[head as usize..=at as usize].fill(head);
            }
        }
        Contexts { loops }
    }

    /// The context of `next`, when it follows `at` in this one.
    pub fn onward(&self, [context, at, next]: [u32; 3]) -> u32 {
        let [own, other] =
            [at, next].map(|at| self.loops.get(at as usize).copied().unwrap_or(NONE));
        let has_turned = next <= at || context != Self::instruction(context);
        if own != NONE && own == other && has_turned {
            at + TURNED
        } else {
            at
        }
    }

    /// The instruction before, or what stands in its place.
    pub fn instruction(context: u32) -> u32 {
        if (TURNED..2 * TURNED).contains(&context) {
            context - TURNED
        } else {
            context
        }
    }
}
