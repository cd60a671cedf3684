//! Puts a state aside when one of its queries is hard, so that it neither stalls the run nor is lost.
//!
//! It is asked again with four times the limit, the easiest states first. Limits count work, never
//! time, so a run with one worker can be repeated.

use std::collections::BTreeMap;

use crate::interpret::Machine;
use crate::search::Waiting;
use crate::state::State;

/// In about nanoseconds.
const FIRST_LIMIT: u64 = 250_000_000;

/// While other states wait, they do this much work for each unit that hard ones do.
const SHARE_OF_THE_OTHERS: i64 = 3;

#[derive(Default)]
pub struct HardStates<'p> {
    /// By their patience, and then in the order in which they came.
    states: BTreeMap<(u8, u64), Waiting<'p>>,
    arrivals: u64,
    /// The work that the other states owe to these.
    credit: i64,
}

pub struct Turn {
    patience: u8,
    /// The worker's, if any state was aside.
    work: Option<u64>,
}

impl<'p> HardStates<'p> {
    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn is_due(&self) -> bool {
        self.credit > 0 && !self.states.is_empty()
    }

    pub fn take(&mut self) -> Option<Waiting<'p>> {
        self.states.pop_first().map(|(_, state)| state)
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&State<'p>)) {
        self.states.values().for_each(|state| visit(state));
    }

    #[inline]
    pub fn begin_turn(
        &self,
        machine: &mut Machine<'p>,
        state: &mut State<'p>,
        has_limit: bool,
    ) -> Turn {
        let patience = state.patience;
        // Its successors will often be as hard, so they start from the last limit that was too small.
        state.patience = patience.saturating_sub(1);
        let limit = FIRST_LIMIT.saturating_mul(4u64.saturating_pow(patience.into()));
        machine.solver.limit_queries(has_limit.then_some(limit));
        Turn {
            patience,
            work: (patience > 0 || !self.states.is_empty()).then(|| machine.work()),
        }
    }

    /// Takes the state if its turn ended at the limit.
    #[inline]
    pub fn end_turn(
        &mut self,
        machine: &mut Machine<'p>,
        turn: Turn,
        is_retry: bool,
        state: &mut Option<Waiting<'p>>,
    ) {
        machine.solver.limit_queries(None);
        if let Some(before) = turn.work {
            let work = machine.work().saturating_sub(before) as i64;
            // Work that no other state was there to do is not owed.
            self.credit = match is_retry {
                true => self.credit.max(0) - SHARE_OF_THE_OTHERS * work,
                false => self.credit + work,
            };
        }
        if !machine.solver.take_hard_query() {
            return;
        }
        if let Some(state) = state {
            state.patience = turn.patience.saturating_add(1);
        }
        // A scout stays in its lane, which has a share of its own.
        if let Some(state) = state.take_if(|state| state.scouts_for.is_none()) {
            if self.states.is_empty() {
                self.credit = self.credit.min(-(FIRST_LIMIT as i64));
            }
            self.arrivals += 1;
            self.states.insert((state.patience, self.arrivals), state);
        }
    }
}
