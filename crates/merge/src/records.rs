//! What merging has cost and saved so far, and so where it is tried again.
//!
//! It counts work, in about nanoseconds, and never time, so a run with one worker can be repeated.

use lodestone_exec::Counts;
use lodestone_ir::{BlockId, FunctionId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::boundary::Boundary;
use crate::plan::Kind;

/// A function, and the header of a loop in it.
pub type LoopId = (FunctionId, BlockId);

/// After its first useless region a loop is passed over at this many forks, then at four times more.
const FIRST_PAUSE: u64 = 256;

/// What `auto` will lose on a loop, and on all joins together, to find out whether they pay.
const FIRST_SAVING: f64 = 2e8;
const FIRST_SAVING_OF_JOINS: f64 = 1e7;

/// Joins that have not paid are tried again with this part of all other work.
const SHARE_FOR_JOINS: f64 = 1.0 / 32.0;

/// The cost of a symbolic decision on a path that was never merged.
const WORK_PER_DECISION: f64 = 500.0;

/// The cost of running a region, and of keeping its root.
const WORK_PER_NODE: f64 = 3000.0;
const WORK_PER_SPECULATION: f64 = 100_000.0;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LoopRecords {
    loops: FxHashMap<LoopId, Record>,
    /// Of the regions in which paths only join. They cost little to try again, so they are not stored.
    #[serde(skip)]
    joins: FxHashMap<(LoopId, Kind), Record>,
    /// What all those have saved, less what they have cost.
    #[serde(skip)]
    saved_by_joins: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    pause: u64,
    failures: u32,
    /// What merging here has saved, less what it has cost, and `FIRST_SAVING`.
    saving: f64,
}

impl Default for Record {
    fn default() -> Record {
        Record {
            pause: 0,
            failures: 0,
            saving: FIRST_SAVING,
        }
    }
}

impl Record {
    /// Counts a fork off the pause.
    fn is_awake(&mut self) -> bool {
        let is_awake = self.pause == 0;
        self.pause = self.pause.saturating_sub(1);
        is_awake
    }
}

impl LoopRecords {
    /// The later ones win.
    pub fn extend(&mut self, later: LoopRecords) {
        self.loops.extend(later.loops);
    }

    fn of(&mut self, id: LoopId) -> &mut Record {
        self.loops.entry(id).or_default()
    }

    /// A state that is merged already goes on merging, since that is where the first merge pays.
    pub(crate) fn allows_merge(&mut self, id: LoopId, is_merged: bool) -> bool {
        let record = self.of(id);
        record.is_awake() && (is_merged || record.saving > 0.0)
    }

    pub(crate) fn allows_joins(&mut self, id: LoopId, kind: Kind) -> bool {
        self.joins.entry((id, kind)).or_default().is_awake()
    }

    /// `work` is all that the machine has done.
    pub(crate) fn joins_pay(&self, work: u64) -> bool {
        FIRST_SAVING_OF_JOINS + self.saved_by_joins + SHARE_FOR_JOINS * work as f64 > 0.0
    }

    pub(crate) fn is_losing(&mut self, id: LoopId) -> bool {
        self.of(id).saving < 0.0
    }

    pub(crate) fn ban(&mut self, id: LoopId) {
        self.of(id).pause = u64::MAX;
    }

    pub(crate) fn note_region(&mut self, boundary: Boundary, was_useful: bool) {
        let Some((id, kind)) = boundary.id().zip(boundary.kind()) else {
            return;
        };
        if !boundary.merges_exits() {
            self.note_joining(id, kind, was_useful);
        } else if was_useful {
            self.of(id).failures = self.of(id).failures.saturating_sub(1);
        } else {
            let record = self.of(id);
            record.pause = FIRST_PAUSE.saturating_mul(4u64.saturating_pow(record.failures));
            record.failures += 1;
        }
    }

    /// Whether paths can join often depends on the path, so a few failures in a row mean nothing.
    pub(crate) fn note_joining(&mut self, id: LoopId, kind: Kind, was_useful: bool) {
        let record = self.joins.entry((id, kind)).or_default();
        record.failures = if was_useful { 0 } else { record.failures + 1 };
        record.pause = 2u64.saturating_pow(record.failures) / 8;
    }

    pub(crate) fn note_speculation(&mut self, id: LoopId, nodes: usize) {
        self.of(id).saving -= WORK_PER_SPECULATION + WORK_PER_NODE * nodes as f64;
    }

    /// For a region that has merged no exits. `joining` is the work of its joins.
    pub(crate) fn note_joins(&mut self, nodes: usize, joining: u64) {
        self.saved_by_joins -= WORK_PER_NODE * nodes as f64 + joining as f64;
    }

    /// Compares a turn with what its `weight` paths would have cost one by one. It counts for the loop of
    /// the state's speculation, or else for the joins.
    pub(crate) fn note_turn(
        &mut self,
        id: Option<LoopId>,
        weight: f64,
        spent: Counts,
        solving: u64,
    ) {
        let for_one_path = spent.instructions as f64 + WORK_PER_DECISION * spent.decisions as f64;
        let saving = (weight - 1.0) * for_one_path - solving as f64;
        match id {
            Some(id) => self.of(id).saving += saving,
            None => self.saved_by_joins += saving,
        }
    }

    /// A query that is left pending was not worth its merge, whatever has been saved so far.
    pub(crate) fn note_pending(&mut self, id: LoopId) {
        self.of(id).saving = self.of(id).saving.min(-1.0);
    }
}
