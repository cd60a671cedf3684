//! Chooses the loop for a region, and backs off from loops where regions have come to nothing.
//!
//! It prefers the outermost loop. When that one's tree outgrows its budget, the loops inside it get
//! their chance. It counts work, never time, so a run with one worker can be repeated.

use lodestone_ir::{BlockId, FunctionId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::region::Boundary;
use crate::{MergeState, Merger};

/// A function, and the header of a loop in it.
pub type LoopId = (FunctionId, BlockId);

/// After its first useless region a loop is passed over at this many forks, then at four times more.
const FIRST_PAUSE: u64 = 256;

/// The work, in about nanoseconds, that `auto` will lose on a loop to find out whether merging pays.
const FIRST_SAVING: f64 = 1e8;

/// What merging in each loop has come to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LoopRecords(FxHashMap<LoopId, Record>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pause: u64,
    failures: u32,
    /// What merging here has saved, less what it has cost, and `FIRST_SAVING`.
    pub saving: f64,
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

impl LoopRecords {
    /// The later ones win.
    pub fn extend(&mut self, later: LoopRecords) {
        self.0.extend(later.0);
    }

    pub(crate) fn of(&mut self, id: LoopId) -> &mut Record {
        self.0.entry(id).or_default()
    }
}

impl Record {
    pub fn note_region(&mut self, was_useful: bool) {
        if was_useful {
            self.failures = self.failures.saturating_sub(1);
        } else {
            self.pause = FIRST_PAUSE.saturating_mul(4u64.saturating_pow(self.failures));
            self.failures += 1;
        }
    }

    pub fn ban(&mut self) {
        self.pause = u64::MAX;
    }

    /// A state that is merged already goes on merging, since that is where the first merge pays.
    fn allows_region(&mut self, is_merged: bool) -> bool {
        self.pause
            .checked_sub(1)
            .map(|left| self.pause = left)
            .is_none()
            && (is_merged || self.saving > 0.0)
    }
}

impl<'p> Merger<'p> {
    /// The loop for a region, with its number among the candidates. A replay gives that number.
    pub(crate) fn loop_to_merge(
        &mut self,
        state: &MergeState<'p>,
        recalled: Option<u64>,
    ) -> Option<(u64, Boundary<'p>)> {
        let plans = self.plans;
        let plan = |depth: usize| plans.of(state.thread.frames[depth].code);
        let plain_callees = (1..state.thread.frames.len())
            .rev()
            .take_while(|&depth| plan(depth).is_plain)
            .take(4)
            .count();
        let mut candidates = (state.thread.frames.len() - 1 - plain_callees
            ..state.thread.frames.len())
            .flat_map(|depth| {
                let frame = state.thread.frames[depth];
                let block = frame.code.positions[frame.pc as usize].block;
                plan(depth)
                    .loops
                    .iter()
                    .filter(move |found| found.contains(block))
                    .map(move |found| (depth, frame.code, found))
            })
            .zip(0..);
        let ((depth, code, found), number) =
            candidates.find(|&((_, code, found), number)| match recalled {
                Some(recalled) => number == recalled,
                None => self
                    .records
                    .of((code.function, found.header))
                    .allows_region(state.speculation().is_some()),
            })?;
        let boundary = Boundary::Loop {
            frame_count: depth + 1,
            code,
            found,
            has_inner: candidates.next().is_some(),
        };
        (recalled.is_some() || !state.follows_a_seed()).then_some((number, boundary))
    }
}
