//! The decision traces of a worker's evicted states.
//!
//! The last to come is the first to be derived again. So a worker that also runs depth-first keeps only
//! the traces that branch off its present path, besides those that it had before.

use lodestone_exec::decisions::DecisionTrace;
use lodestone_merge::MergeState;

/// Traces are kept in batches, so that no one block grows with their number.
const BATCH: usize = 1024;

#[derive(Default)]
pub struct Evicted {
    /// None is empty.
    batches: Vec<Vec<DecisionTrace>>,
    len: usize,
}

impl Evicted {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, trace: DecisionTrace) {
        self.len += 1;
        match self.batches.last_mut() {
            Some(batch) if batch.len() < BATCH => batch.push(trace),
            _ => self.batches.push(vec![trace]),
        }
    }

    pub fn pop(&mut self) -> Option<DecisionTrace> {
        let trace = self.batches.last_mut()?.pop();
        self.batches.pop_if(|batch| batch.is_empty());
        self.len -= 1;
        trace
    }

    /// Takes out the oldest traces, and no more than half if there are several.
    pub fn give_away(&mut self) -> Option<Vec<DecisionTrace>> {
        let oldest = self.batches.first_mut()?;
        let traces = match oldest.len() > self.len.div_ceil(2) {
            true => oldest.drain(..self.len / 2).collect(),
            false => self.batches.remove(0),
        };
        self.len -= traces.len();
        Some(traces)
    }

    pub fn traces(&self) -> impl Iterator<Item = &DecisionTrace> {
        self.batches.iter().flatten()
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Vec<DecisionTrace>> + use<> {
        self.len = 0;
        std::mem::take(&mut self.batches).into_iter()
    }
}

/// Says whether the state's paths depend on it, and if so makes its merges final, so that its trace can
/// stand for it. Other states stand for a twin, and for a state whose merge was undone.
pub fn commit_to(state: &MergeState) -> bool {
    state.twin_group().is_none()
        && (state.speculation()).is_none_or(|speculation| speculation.make_final())
}
