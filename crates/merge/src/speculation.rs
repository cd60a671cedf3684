//! Under `auto` the first merge of a loop's exits on a path is speculative: it can be undone.
//!
//! A merged state does the work of many, but each of its queries is dearer. So a caller may run *twins*
//! from the region's root, which only join. If they explore the same paths first, the merged states are
//! dropped and their paths are taken off the counts, so no path is lost or counted twice.
//!
//! A decision trace does not say which merges lie behind it, so a state that is kept only as its trace
//! could not be dropped. Its merge has to be made final first.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lodestone_exec::{Counts, Machine};
use lodestone_solver::Terms;

use crate::region::Region;
use crate::{LoopId, MergeState, Merger, Parcel};

/// A speculation is losing once its merged states have ended more paths than this.
const MOST_PATHS: u64 = 500;

/// The merges of one region. All their descendants share it, on all threads.
pub struct Speculation<'p> {
    pub(crate) id: LoopId,
    is_undone: AtomicBool,
    /// Like `is_undone` it is set under the lock of the fall-back, and only one of them ever is.
    is_final: AtomicBool,
    has_twins: AtomicBool,
    paths: AtomicU64,
    /// The region's root, and the paths that have ended since. `None` once it is undone.
    fall_back: Mutex<Option<(Parcel<'p>, Counts)>>,
}

impl<'p> Speculation<'p> {
    pub fn is_undone(&self) -> bool {
        self.is_undone.load(Relaxed)
    }

    /// Whether it can still go either way.
    pub fn is_open(&self) -> bool {
        !self.is_undone() && !self.is_final.load(Relaxed)
    }

    /// The paths that its merged states have ended, if it is open.
    pub fn ended_while_open(&self) -> Option<Counts> {
        let fall_back = self.fall_back();
        Some(fall_back.as_ref().filter(|_| self.is_open())?.1)
    }

    /// Says whether it had not been undone.
    pub fn make_final(&self) -> bool {
        let fall_back = self.fall_back();
        self.is_final.store(fall_back.is_some(), Relaxed);
        fall_back.is_some()
    }

    /// A copy of the root that begins a group of twins, and whether it is the first such copy.
    pub fn first_twin(&self, terms: &mut Terms, group: u32) -> Option<(MergeState<'p>, bool)> {
        let mut root = self.fall_back().as_ref()?.0.unpack(terms);
        root.ancestry_mut().twin_group = Some(group);
        Some((root, !self.has_twins.swap(true, Relaxed)))
    }

    /// Adds paths that were just counted, or uncounts them if it is already undone.
    pub(crate) fn note_endings(&self, machine: &mut Machine<'p>, endings: Counts) {
        self.paths.fetch_add(endings.completed, Relaxed);
        match &mut *self.fall_back() {
            Some((_, ended)) => *ended += endings,
            None => machine.counts = machine.counts - endings,
        }
    }

    fn fall_back(&self) -> MutexGuard<'_, Option<(Parcel<'p>, Counts)>> {
        self.fall_back
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Uncounts paths below the state that will be run again.
pub(crate) fn take_back<'p>(machine: &mut Machine<'p>, state: &MergeState<'p>, endings: Counts) {
    let negated = Counts::default() - endings;
    machine.counts += negated;
    if let Some(speculation) = state.speculation() {
        speculation.note_endings(machine, negated);
    }
}

impl<'p> Merger<'p> {
    pub(crate) fn speculate(
        &mut self,
        machine: &Machine<'p>,
        region: &Region<'p>,
        id: LoopId,
        results: &mut [MergeState<'p>],
    ) {
        let ended = (machine.counts - region.counts_at_start).endings();
        let speculation = Arc::new(Speculation {
            id,
            is_undone: AtomicBool::new(false),
            is_final: AtomicBool::new(false),
            has_twins: AtomicBool::new(false),
            paths: AtomicU64::new(0),
            fall_back: Mutex::new(Some((Parcel::pack(&region.root, &machine.terms), ended))),
        });
        self.records.note_speculation(id, region.tree.len());
        for state in results {
            state.ancestry_mut().speculation = Some(speculation.clone());
        }
    }

    /// Whether its twins are more likely to end first, as far as can be told.
    pub fn is_losing(&mut self, speculation: &Speculation<'p>) -> bool {
        self.records.is_losing(speculation.id) || speculation.paths.load(Relaxed) > MOST_PATHS
    }

    /// Counts the paths of twins that have all ended, in place of the merged states'.
    pub fn yield_to_twins(
        &mut self,
        machine: &mut Machine<'p>,
        speculation: &Speculation<'p>,
        twins_ended: Counts,
    ) {
        self.records.ban(speculation.id);
        let mut fall_back = speculation.fall_back();
        if let Some((_, ended)) = fall_back.take_if(|_| speculation.is_open()) {
            tracing::debug!(id = ?speculation.id, "a merge is undone");
            speculation.is_undone.store(true, Relaxed);
            self.loop_counts
                .entry(speculation.id)
                .or_default()
                .called_off = true;
            machine.counts += twins_ended - ended;
        }
    }
}
