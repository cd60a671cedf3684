//! Under `auto` a merge is speculative: it can be undone.
//!
//! A merged state does the work of many, but each of its queries is dearer. So every turn of a state
//! that descends from a merge is compared with what its paths would have cost one by one, and the
//! difference is added to the *saving* of that merge's loop. A loop whose saving is negative opens no
//! more regions.
//!
//! A merge is undone in two cases. Its *unmerged twins*, which a caller may run from the region's root,
//! have explored the same paths first. Or the loss has grown large, and then the root runs again. Either
//! way the merged states are dropped and their paths are taken off the counts, so no path is lost or
//! counted twice.
//!
//! A decision trace does not say which merges lie behind it, so a state that is kept only as its trace
//! could not be dropped. Its merges have to be made final first.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lodestone_exec::{Counts, Effort, Limits, Machine};
use lodestone_solver::Terms;

use crate::region::Region;
use crate::{LoopId, MergeState, Merger, Parcel};

/// All these are amounts of work, in about nanoseconds. The first is the cost of a symbolic decision on
/// a path that was never merged.
const WORK_PER_DECISION: u64 = 500;

/// The cost of running a region, and of keeping its root.
const WORK_PER_NODE: f64 = 1000.0;
const WORK_PER_SPECULATION: f64 = 100_000.0;

/// A merged state's query gets what it would cost path by path, within these bounds.
const LEAST_A_QUERY_IS_WORTH: f64 = 7e7;
const MOST_A_QUERY_IS_WORTH: f64 = 1e9;

const LARGEST_LOSS: f64 = 1e10;

/// The merges of one region. All their descendants share it, on all threads.
pub struct Speculation<'p> {
    id: LoopId,
    outer: Option<Arc<Speculation<'p>>>,
    is_undone: AtomicBool,
    /// Like `is_undone` it is set under the lock of the fall-back, and only one of them ever is.
    is_final: AtomicBool,
    has_twins: AtomicBool,
    /// The region's root, and the paths that have ended since. `None` once it is undone.
    fall_back: Mutex<Option<(Parcel<'p>, Counts)>>,
}

impl<'p> Speculation<'p> {
    fn is_undone(&self) -> bool {
        self.is_undone.load(Relaxed)
    }

    /// Whether it can still go either way.
    pub fn is_open(&self) -> bool {
        !self.is_undone() && !self.is_final.load(Relaxed)
    }

    /// Whether neither this one nor one around it has been undone.
    pub fn stands(&self) -> bool {
        !self.outwards().any(Speculation::is_undone)
    }

    /// The paths that its merged states have ended, if it is open.
    pub fn ended_while_open(&self) -> Option<Counts> {
        let fall_back = self.fall_back();
        Some(fall_back.as_ref().filter(|_| self.is_open())?.1)
    }

    /// Makes this one and those around it final, and says whether none had been undone.
    pub fn make_final(&self) -> bool {
        self.outer.as_deref().is_none_or(Speculation::make_final) && {
            let fall_back = self.fall_back();
            self.is_final.store(fall_back.is_some(), Relaxed);
            fall_back.is_some()
        }
    }

    /// Its root was never merged.
    pub fn outermost(self: &Arc<Self>) -> &Arc<Self> {
        let outwards = std::iter::successors(Some(self), |inner| inner.outer.as_ref());
        outwards.last().unwrap_or(self)
    }

    /// A copy of the root that begins a group of twins, and whether it is the first such copy.
    pub fn first_twin(&self, terms: &mut Terms, group: u32) -> Option<(MergeState<'p>, bool)> {
        let mut root = self.fall_back().as_ref()?.0.unpack(terms);
        root.ancestry_mut().twin_group = Some(group);
        Some((root, !self.has_twins.swap(true, Relaxed)))
    }

    fn outwards(&self) -> impl Iterator<Item = &Speculation<'p>> {
        std::iter::successors(Some(self), |inner| inner.outer.as_deref())
    }

    fn fall_back(&self) -> MutexGuard<'_, Option<(Parcel<'p>, Counts)>> {
        self.fall_back
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// From the innermost outwards.
fn speculations<'a, 'p>(state: &'a MergeState<'p>) -> impl Iterator<Item = &'a Speculation<'p>> {
    (state.speculation().into_iter()).flat_map(|innermost| innermost.outwards())
}

/// Adds paths that were just counted to each speculation, or uncounts them if one is already undone.
fn note_endings<'p>(machine: &mut Machine<'p>, state: &MergeState<'p>, endings: Counts) {
    for speculation in speculations(state) {
        match &mut *speculation.fall_back() {
            Some((_, ended)) => *ended += endings,
            None => return machine.counts = machine.counts - endings,
        }
    }
}

/// Uncounts paths below the state that will be run again.
pub(crate) fn take_back<'p>(machine: &mut Machine<'p>, state: &MergeState<'p>, endings: Counts) {
    let negated = Counts::default() - endings;
    machine.counts += negated;
    note_endings(machine, state, negated);
}

pub(crate) struct TurnStart {
    counts: Counts,
    solver_work: u64,
}

impl<'p> Merger<'p> {
    pub(crate) fn speculate(
        &mut self,
        machine: &Machine<'p>,
        region: &Region<'p>,
        id: LoopId,
        results: &mut [MergeState<'p>],
    ) {
        self.records.of(id).saving -=
            WORK_PER_SPECULATION + WORK_PER_NODE * region.tree.len() as f64;
        // Undoing an outer merge of the same loop undoes this one too, which keeps the chain short.
        if speculations(&region.root).any(|outer| outer.id == id) {
            return;
        }
        let ended = (machine.counts - region.counts_at_start).endings();
        let speculation = Arc::new(Speculation {
            id,
            outer: region.root.speculation().cloned(),
            is_undone: AtomicBool::new(false),
            is_final: AtomicBool::new(false),
            has_twins: AtomicBool::new(false),
            fall_back: Mutex::new(Some((Parcel::pack(&region.root, &machine.terms), ended))),
        });
        for state in results {
            state.ancestry_mut().speculation = Some(speculation.clone());
        }
    }

    pub(crate) fn begin_speculative_turn(
        &self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        limits: &mut Limits,
    ) -> TurnStart {
        let worth = (state.weight * WORK_PER_DECISION as f64)
            .clamp(LEAST_A_QUERY_IS_WORTH, MOST_A_QUERY_IS_WORTH);
        limits.least_effort = limits.least_effort.max(Effort::allowing(worth as u64));
        TurnStart {
            counts: machine.counts,
            solver_work: machine.solver.work(),
        }
    }

    /// A query that is left pending was not worth its merge, whatever has been saved so far.
    pub(crate) fn end_speculative_turn(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        start: TurnStart,
        has_pending: bool,
    ) {
        let spent = machine.counts - start.counts;
        let for_one_path = spent.instructions + WORK_PER_DECISION * spent.decisions;
        let solving = machine.solver.work() - start.solver_work;
        let saving = (state.weight - 1.0) * for_one_path as f64 - solving as f64;
        for speculation in speculations(state) {
            let record = self.records.of(speculation.id);
            record.saving = (record.saving + saving).min(if has_pending { -1.0 } else { f64::MAX });
        }
        if spent.endings() != Counts::default() {
            note_endings(machine, state, spent.endings());
        }
    }

    /// Whether these merges have cost more than they saved, as far as can be told.
    pub fn is_losing(&mut self, speculation: &Speculation<'p>) -> bool {
        (speculation.outwards()).any(|speculation| self.records.of(speculation.id).saving < 0.0)
    }

    /// Gives the root and the paths that had ended since, if the speculation was open.
    fn undo(&mut self, speculation: &Speculation<'p>) -> Option<(Parcel<'p>, Counts)> {
        self.records.of(speculation.id).ban();
        let mut fall_back = speculation.fall_back();
        speculation.is_open().then(|| {
            tracing::debug!(id = ?speculation.id, "a merge is undone");
            speculation.is_undone.store(true, Relaxed);
            self.loop_counts
                .entry(speculation.id)
                .or_default()
                .called_off = true;
            fall_back.take()
        })?
    }

    /// Counts the paths of twins that have all ended, in place of the merged states'.
    pub fn yield_to_twins(
        &mut self,
        machine: &mut Machine<'p>,
        speculation: &Speculation<'p>,
        twins_ended: Counts,
    ) {
        if let Some((_, ended)) = self.undo(speculation) {
            machine.counts += twins_ended - ended;
        }
    }

    /// Whether the state is to be dropped. If it is the first to find a loss too large, the root is spawned.
    pub(crate) fn is_undone(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        spawned: &mut Vec<MergeState<'p>>,
    ) -> bool {
        if speculations(state).any(Speculation::is_undone) {
            return true;
        }
        let Some(lost) = speculations(state)
            .filter(|speculation| speculation.is_open())
            .filter(|speculation| self.records.of(speculation.id).saving < -LARGEST_LOSS)
            .last()
        else {
            return false;
        };
        if let Some((root, ended)) = self.undo(lost) {
            let root = root.unpack(&mut machine.terms);
            take_back(machine, &root, ended);
            spawned.push(root);
        }
        lost.is_undone()
    }
}
