//! The decision trace of one state, which holds no term and no pointer into a run.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::bits::{Bits, Flat};
use crate::{Effort, State};

/// All that is needed, besides the program and the options, to derive a waiting state again. The
/// default is that of the program's first state.
#[derive(Clone, Default)]
pub struct DecisionTrace {
    pub(super) bits: Bits,
    pub(super) steps: u64,
    pub(super) since_step: u64,
    /// Tells a derivation that has strayed from one that has arrived.
    pub(super) fingerprint: u32,
    /// What its next query should get, so that eviction does not send a hard one back to the start.
    pub effort: Effort,
}

/// A trace's decisions, in the form in which they are read.
#[derive(Clone, Default)]
pub struct Script(pub(super) Flat);

impl DecisionTrace {
    pub fn of(state: &State) -> DecisionTrace {
        let decisions = &state.decisions;
        if (decisions.steps, decisions.since_step, decisions.bits.len()) == (0, 0, 0) {
            return DecisionTrace::default();
        }
        let traits = (
            state.frame().site(),
            state.thread.registers.len(),
            state.path.len(),
            state.lineage,
            decisions.usual,
        );
        DecisionTrace {
            bits: decisions.bits.clone(),
            steps: decisions.steps,
            since_step: decisions.since_step,
            fingerprint: FxBuildHasher.hash_one(traits) as u32,
            effort: (state.pending.as_ref()).map_or(Effort::LEAST, |pending| pending.effort),
        }
    }

    pub fn script(&self) -> Script {
        Script(self.bits.flatten())
    }

    /// How many instructions a derivation that has come to `state` may run without passing its end.
    pub fn instructions_left(&self, state: &State) -> u64 {
        match state.decisions.steps.cmp(&self.steps) {
            Ordering::Less => u64::MAX,
            Ordering::Equal => self.since_step.saturating_sub(state.decisions.since_step),
            Ordering::Greater => 0,
        }
    }

    /// Whether a derivation that has no instructions left has come to the right state.
    pub fn leads_to(&self, state: &State) -> bool {
        let found = DecisionTrace::of(state);
        (found.bits.len(), found.steps, found.fingerprint)
            == (self.bits.len(), self.steps, self.fingerprint)
    }
}

impl Script {
    /// A test for the states on the way of `earlier`: whether they are on this script's way too.
    pub fn shares_with(&self, earlier: &Script) -> impl Fn(&State) -> bool + use<> {
        let (shared, own) = (self.0.shared_with(&earlier.0), self.0.len);
        // With a decision still to read, a state is sure to lie before the end.
        move |state| state.decisions.bits.len() <= shared && state.decisions.bits.len() < own
    }
}
