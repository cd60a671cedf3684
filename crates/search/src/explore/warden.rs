//! The thread that keeps the limits on time and memory. It waits for nobody, so neither a worker nor
//! the observer can hold it up.
//!
//! As the process grows it makes the searchers frugal, then sounds an alarm that each worker answers
//! between two turns, and at last interrupts the turns of those who have not answered.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use lodestone_cases::Stop;

use crate::Options;
use crate::findings::Ledger;

/// Fractions of the memory limit.
const SHORT: f64 = 0.75;
const ALARM: f64 = 0.88;
const INTERRUPTION: f64 = 0.97;
const ROOMY: f64 = 0.6;

/// The most that a worker is taken to allocate in a second. It says how soon to look again.
const BYTES_PER_SECOND: f64 = 4e9;
const SHORTEST_NAP: Duration = Duration::from_micros(500);
const LONGEST_NAP: Duration = Duration::from_millis(50);

pub struct Warden<'p> {
    options: &'p Options,
    ledger: &'p Ledger,
    deadline: Option<Instant>,
    is_short_of_memory: AtomicBool,
    alarms: AtomicU64,
    /// The workers that have not answered the last alarm. There is no other until they all have.
    unanswered: AtomicUsize,
}

impl<'p> Warden<'p> {
    pub fn new(options: &'p Options, ledger: &'p Ledger, started: Instant) -> Self {
        Warden {
            options,
            ledger,
            deadline: options
                .resources
                .max_time
                .and_then(|limit| started.checked_add(limit)),
            is_short_of_memory: AtomicBool::new(false),
            alarms: AtomicU64::new(0),
            unanswered: AtomicUsize::new(0),
        }
    }

    /// Returns when the run stops. `rouse` wakes the idle workers.
    pub fn keep_limits(&self, rouse: impl Fn()) {
        while !self.ledger.stopping.load(Relaxed) {
            let mut nap = self.watch_memory(&rouse);
            if let Some(deadline) = self.deadline {
                match deadline.checked_duration_since(Instant::now()) {
                    Some(left) => nap = nap.min(left),
                    None => return self.ledger.stop(Stop::Time),
                }
            }
            std::thread::park_timeout(nap);
        }
    }

    /// Says how long the memory can be left alone.
    fn watch_memory(&self, rouse: impl Fn()) -> Duration {
        let Some(limit) = self.options.resources.max_memory else {
            return LONGEST_NAP;
        };
        // In this order, so that no measurement is from before the last answer.
        let is_answered = self.unanswered.load(Acquire) == 0;
        let used = self.used();
        self.is_short_of_memory.store(used > SHORT, Relaxed);
        if is_answered && used > ALARM {
            self.unanswered
                .store(self.options.resources.jobs.get(), Relaxed);
            self.alarms.fetch_add(1, Release);
            rouse();
        }
        if is_answered || used > INTERRUPTION {
            self.ledger
                .is_over_memory
                .store(used > INTERRUPTION, Relaxed);
        }
        let room = (SHORT - used).max(0.0) * limit as f64;
        Duration::from_secs_f64(room / BYTES_PER_SECOND / self.options.resources.jobs.get() as f64)
            .clamp(SHORTEST_NAP, LONGEST_NAP)
    }

    /// The fraction of the limit that the process occupies.
    fn used(&self) -> f64 {
        let used = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
        used as f64 / self.options.resources.max_memory.unwrap_or(u64::MAX) as f64
    }

    pub fn is_short_of_memory(&self) -> bool {
        self.is_short_of_memory.load(Relaxed)
    }

    /// Whether there is, at this moment, plenty of memory.
    pub fn finds_room(&self) -> bool {
        self.used() < ROOMY
    }

    #[inline]
    pub fn alarms(&self) -> u64 {
        self.alarms.load(Acquire)
    }

    pub fn answer(&self) {
        self.unanswered.fetch_sub(1, AcqRel);
    }
}
