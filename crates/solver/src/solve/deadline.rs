//! What makes a query give up: the time, the meter of work and interruptions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use super::Config;

/// Why a query has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("timed out")]
    TimedOut,
    #[error("took more work than it was allowed")]
    OverBudget,
    #[error("was interrupted")]
    Cancelled,
    #[error("is too large to encode for the SAT solver")]
    TooLarge,
    #[error("needs an SMT solver such as z3, and none was found")]
    NeedsSmt,
    #[error("failed in the SAT solver: {0}")]
    Sat(String),
    #[error("failed in the SMT solver, which {0}")]
    Smt(String),
    #[error("got a model that does not satisfy it")]
    WrongModel,
}

/// When one query must end.
#[derive(Clone)]
pub(crate) struct Deadline {
    time: Option<Instant>,
    interruptions: [Arc<AtomicBool>; 2],
    meter: Arc<Meter>,
}

/// Counts a solver's work in steps of about a nanosecond. Unlike time, it is the same in every run.
#[derive(Default)]
pub(crate) struct Meter {
    pub spent: AtomicU64,
    /// Zero for no limit.
    pub limit: AtomicU64,
}

/// About how long the solvers go between two looks at the deadline.
const WORK_PER_CHECK: u64 = 3000;

impl Meter {
    /// Only the solver's own thread counts, so this needs no atomic addition.
    #[inline]
    pub fn spend(&self, work: u64) {
        self.spent
            .store(self.spent.load(Ordering::Relaxed) + work, Ordering::Relaxed);
    }

    pub fn left(&self) -> u64 {
        match self.limit.load(Ordering::Relaxed) {
            0 => u64::MAX,
            limit => limit.saturating_sub(self.spent.load(Ordering::Relaxed)),
        }
    }

    /// As `Deadline::check`, for a query that has not begun.
    #[inline]
    pub fn check(&self, config: &Config) -> Result<(), Failure> {
        if config.cancel.load(Ordering::Relaxed) || config.pause.load(Ordering::Relaxed) {
            Err(Failure::Cancelled)
        } else if self.is_over_limit() {
            Err(Failure::OverBudget)
        } else {
            Ok(())
        }
    }

    pub fn is_over_limit(&self) -> bool {
        (1..=self.spent.load(Ordering::Relaxed)).contains(&self.limit.load(Ordering::Relaxed))
    }
}

impl Deadline {
    pub fn spend(&self, work: u64) {
        self.meter.spend(work);
    }

    /// The work that the query may still do.
    pub fn work_left(&self) -> u64 {
        self.meter.left()
    }

    pub fn new(config: &Config, meter: &Arc<Meter>) -> Deadline {
        let time = config
            .query_timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        Deadline {
            time,
            interruptions: [config.cancel.clone(), config.pause.clone()],
            meter: meter.clone(),
        }
    }

    pub fn check(&self) -> Result<(), Failure> {
        self.spend(WORK_PER_CHECK);
        self.check_interruptions()?;
        (!self.meter.is_over_limit())
            .then_some(())
            .ok_or(Failure::OverBudget)
    }

    /// Looks at all but the limit on work.
    pub fn check_interruptions(&self) -> Result<(), Failure> {
        if (self.interruptions.iter()).any(|flag| flag.load(Ordering::Relaxed)) {
            Err(Failure::Cancelled)
        } else if self.time.is_some_and(|time| Instant::now() >= time) {
            Err(Failure::TimedOut)
        } else {
            Ok(())
        }
    }
}
