//! The name of a state, which holds no term and no pointer into a run.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::bits::Bits;
use crate::state::State;

/// All that is needed, besides the program and the options, to derive a waiting state again. The
/// default names the program's first state.
#[derive(Clone, Default)]
pub struct Name {
    pub(super) bits: Bits,
    pub(super) steps: u64,
    pub(super) coasted: u64,
    /// Tells a replay that has strayed from one that has arrived.
    pub(super) fingerprint: u32,
}

impl Name {
    pub fn of(state: &State) -> Name {
        let decisions = &state.decisions;
        if (decisions.steps, decisions.coasted, decisions.bits.len()) == (0, 0, 0) {
            return Name::default();
        }
        let traits = (
            state.frame().site(),
            state.registers.len(),
            state.path.len(),
            state.lineage,
            decisions.usual,
        );
        Name {
            bits: decisions.bits.clone(),
            steps: decisions.steps,
            coasted: decisions.coasted,
            fingerprint: FxBuildHasher.hash_one(traits) as u32,
        }
    }
}
