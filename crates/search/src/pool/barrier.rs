//! The checkpoint barrier, where all the workers stand still between two turns.
//!
//! Each brings its inventory and waits for the others. While all wait, no work moves, so the inventories
//! agree. If one is in a long query the others go back to work, and wait longer the next time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_millis(100);

/// How soon a waiting worker sees that it should give up.
const POLL: Duration = Duration::from_millis(5);

pub struct Barrier<T> {
    workers: usize,
    is_called: AtomicBool,
    round: Mutex<Round<T>>,
    opened: Condvar,
}

struct Round<T> {
    number: u64,
    inventories: Vec<T>,
    /// Goes up when a round fails, and down when one succeeds.
    doublings_of_wait: u32,
}

impl<T> Barrier<T> {
    pub fn new(workers: usize) -> Self {
        Barrier {
            workers,
            is_called: AtomicBool::new(false),
            round: Mutex::new(Round {
                number: 0,
                inventories: Vec::new(),
                doublings_of_wait: 0,
            }),
            opened: Condvar::new(),
        }
    }

    pub fn call(&self) {
        self.is_called.store(true, Relaxed);
    }

    #[inline]
    pub fn is_called(&self) -> bool {
        self.is_called.load(Relaxed)
    }

    /// One worker's `open` is called, while the others still wait. It gets the inventories if all came.
    pub fn attend(
        &self,
        inventory: T,
        gives_up: impl Fn() -> bool,
        open: impl FnOnce(Option<Vec<T>>),
    ) {
        let mut round = self.round.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_called() {
            return;
        }
        round.inventories.push(inventory);
        let (number, arrived) = (round.number, Instant::now());
        let longest = FIRST_WAIT * 2u32.saturating_pow(round.doublings_of_wait);
        let is_whole = round.inventories.len() == self.workers;
        while !is_whole && round.number == number && arrived.elapsed() < longest && !gives_up() {
            let woken = self.opened.wait_timeout(round, POLL);
            round = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        if round.number != number {
            return;
        }
        let inventories = std::mem::take(&mut round.inventories);
        let change = if is_whole { -1 } else { 1 };
        round.doublings_of_wait = round.doublings_of_wait.saturating_add_signed(change);
        round.number += 1;
        self.is_called.store(false, Relaxed);
        open(is_whole.then_some(inventories));
        self.opened.notify_all();
    }
}
