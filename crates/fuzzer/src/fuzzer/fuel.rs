//! How much fuel a run gets, in about nanoseconds.
//!
//! Most runs that use theirs up would never end, so they get little. But a program may be slow on every
//! input that matters. So while most work goes to runs that are cut off, one is tried again with ever more.

use crate::exchange::{Run, Stop};

/// A run gets this much at least, and so many times the work of the entry that it comes from.
pub const LEAST: u64 = 1_000_000;
const PER_WORK: u64 = 4;
/// What counts as the work of an entry that never ends, so that its mutants get only the least fuel.
pub const WORK_IF_CUT_OFF: u64 = LEAST / PER_WORK;

const MOST_AT_FIRST: u64 = 16 * LEAST;
const MOST_FOR_A_RETRY: u64 = 1 << 32;

/// A retry waits until the fuzzer has done so many times its fuel.
const WORK_PER_RETRY: u64 = 8;

pub struct Fuel {
    most: u64,
    /// That of the next retry.
    retry: u64,
    /// The recent work of the runs that ended, and of those that were cut off.
    recent: [u64; 2],
}

impl Default for Fuel {
    fn default() -> Fuel {
        Fuel {
            most: MOST_AT_FIRST,
            retry: 2 * MOST_AT_FIRST,
            recent: [0; 2],
        }
    }
}

impl Fuel {
    pub fn most(&self) -> u64 {
        self.most
    }

    pub fn for_mutant(&self, work_of_entry: u64) -> u64 {
        (PER_WORK * work_of_entry).clamp(LEAST, self.most)
    }

    pub fn note_batch(&mut self, runs: &[Run]) {
        self.recent = self.recent.map(|work| work - work / 8);
        for run in runs {
            self.recent[usize::from(is_cut_off(run))] += run.program_work.min(self.most);
        }
    }

    /// The fuel for a retry, if one is due after so much work.
    pub fn take_retry(&mut self, work: u64) -> Option<u64> {
        let fuel = self.retry;
        let is_due =
            self.recent[1] > self.recent[0] && fuel <= MOST_FOR_A_RETRY.min(work / WORK_PER_RETRY);
        self.retry <<= u32::from(is_due);
        is_due.then_some(fuel)
    }

    pub fn stop_retries(&mut self) {
        self.retry = u64::MAX;
    }

    /// Leaves room for the mutants of a run that took so much.
    pub fn allow(&mut self, work: u64) {
        self.most = self.most.max(PER_WORK * work);
    }
}

pub fn is_cut_off(run: &Run) -> bool {
    run.stop == Stop::OutOfFuel as u8
}
