//! How other threads reach a machine while it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Either flag interrupts whatever a machine does, within milliseconds. Its solver watches them too.
#[derive(Default)]
pub struct Signals {
    /// Once set, it stays set.
    pub stop: Arc<AtomicBool>,
    /// Set until the callers of `run` have made room.
    pub out_of_memory: Arc<AtomicBool>,
    /// Moves on at even intervals. A machine that sees it move takes a sample for its profile.
    pub clock: AtomicU64,
}

impl Signals {
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed)
    }

    #[inline]
    pub fn is_out_of_memory(&self) -> bool {
        self.out_of_memory.load(Relaxed)
    }

    #[inline]
    pub fn interrupts(&self) -> bool {
        self.is_stopping() || self.is_out_of_memory()
    }

    #[inline]
    pub fn ticks(&self) -> u64 {
        self.clock.load(Relaxed)
    }
}
