//! What a worker has counted, and the decision traces of the states that it has left.
//!
//! An open speculation has two sides that stand for the same paths, and only one may be listed. That is
//! its merged states, unless they are losing and their twins are under way. The run itself goes
//! on with both.

use std::sync::Arc;

use lodestone_exec::Counts;
use lodestone_exec::decisions::DecisionTrace;
use lodestone_merge::{LoopRecords, MergeState, Speculation};

use super::Work;
use crate::Totals;
use crate::fuzzing::History;

#[derive(Default)]
pub struct Inventory<'p> {
    pub totals: Totals,
    pub loop_records: LoopRecords,
    pub history: History,
    pub traces: Vec<DecisionTrace>,
    /// The states that descend from a speculation, each with what listing it adds to the counts.
    speculative: Vec<(Arc<Speculation<'p>>, DecisionTrace, Counts)>,
    pub twins: Vec<ListedTwins<'p>>,
}

/// Twins that are ahead of their merged states.
pub struct ListedTwins<'p> {
    pub speculation: Arc<Speculation<'p>>,
    pub traces: Vec<DecisionTrace>,
    pub ended: Counts,
}

impl<'p> Inventory<'p> {
    /// `taken_back` is the paths below the state that were counted, and will be explored again.
    pub fn add(&mut self, state: &MergeState<'p>, taken_back: Counts) {
        let (trace, change) = (DecisionTrace::of(state), Counts::default() - taken_back);
        match state.speculation() {
            Some(speculation) => self.speculative.push((speculation.clone(), trace, change)),
            None => {
                self.traces.push(trace);
                self.totals.add_endings(change);
            }
        }
    }

    pub(super) fn of_work(waiting: &[Work<'p>]) -> Self {
        let mut inventory = Inventory::default();
        for work in waiting {
            match work {
                Work::State(parcel) => inventory.add(parcel.state(), Counts::default()),
                Work::Traces(traces) => inventory.traces.extend_from_slice(traces),
            }
        }
        inventory
    }

    /// The result has one side of each speculation among its `traces`.
    pub fn unite(mut parts: Vec<Self>) -> Self {
        let (mut whole, mut replaced) = (Inventory::default(), Vec::new());
        for twins in parts.iter_mut().flat_map(|part| part.twins.drain(..)) {
            if let Some(ended) = twins.speculation.ended_while_open() {
                whole.totals.add_endings(twins.ended - ended);
                whole.traces.extend(twins.traces);
                replaced.push(twins.speculation);
            }
        }
        for part in parts {
            whole.totals.add(&part.totals);
            whole.loop_records.extend(part.loop_records);
            whole.history.unite(part.history);
            whole.traces.extend(part.traces);
            for (speculation, trace, change) in part.speculative {
                if !speculation.is_undone()
                    && !replaced
                        .iter()
                        .any(|other| Arc::ptr_eq(other, &speculation))
                {
                    whole.totals.add_endings(change);
                    whole.traces.push(trace);
                }
            }
        }
        whole
    }
}
