//! Where idle workers wait for work, and where the search is found to be over.
//!
//! It is over when every worker is idle, no work is left, and the strategy has no more.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct WorkQueue<T> {
    inner: Mutex<Inner<T>>,
    changed: Condvar,
    /// Whether an idle worker could take more than there is. Busy workers read it without the lock.
    is_hungry: AtomicBool,
    /// Whether only the first worker may have work, because memory does not suffice for more.
    is_restricted: AtomicBool,
    workers: usize,
}

pub enum Waited<T> {
    Work(T),
    /// The worker has something else to see to.
    Roused,
    SearchIsOver,
}

struct Inner<T> {
    work: Vec<T>,
    idle: usize,
    /// The workers that took some and have not come back.
    with_work: Vec<usize>,
    is_closed: bool,
}

impl<T> WorkQueue<T> {
    pub fn new(workers: usize) -> Self {
        WorkQueue {
            inner: Mutex::new(Inner {
                work: Vec::new(),
                idle: 0,
                with_work: Vec::new(),
                is_closed: false,
            }),
            changed: Condvar::new(),
            is_hungry: AtomicBool::new(false),
            is_restricted: AtomicBool::new(false),
            workers,
        }
    }

    fn inner(&self) -> MutexGuard<'_, Inner<T>> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn is_hungry(&self) -> bool {
        self.is_hungry.load(Relaxed)
    }

    #[inline]
    pub fn is_restricted(&self) -> bool {
        self.is_restricted.load(Relaxed)
    }

    pub fn restrict(&self, is_restricted: bool) {
        let inner = self.inner();
        self.is_restricted
            .store(is_restricted && self.workers > 1, Relaxed);
        self.update_hunger(&inner);
        self.changed.notify_all();
    }

    /// Whether no other worker has work, or can get any.
    pub fn is_left_to(&self, worker: usize) -> bool {
        let inner = self.inner();
        self.workers == 1
            || (worker == 0
                && self.is_restricted()
                && inner.with_work.iter().all(|&other| other == 0))
    }

    fn update_hunger(&self, inner: &Inner<T>) {
        self.is_hungry.store(
            inner.idle > inner.work.len() && !self.is_restricted(),
            Relaxed,
        );
    }

    pub fn put(&self, work: T) {
        let mut inner = self.inner();
        inner.work.push(work);
        self.update_hunger(&inner);
        match self.is_restricted() {
            true => self.changed.notify_all(),
            false => self.changed.notify_one(),
        }
    }

    /// Waits for work, or until `is_roused` holds after a call of `rouse`.
    pub fn take(
        &self,
        worker: usize,
        is_roused: impl Fn() -> bool,
        more_work: impl Fn() -> Vec<T>,
    ) -> Waited<T> {
        let mut inner = self.inner();
        inner.idle += 1;
        inner.with_work.retain(|&other| other != worker);
        let waited = loop {
            if !inner.is_closed && inner.idle == self.workers && inner.work.is_empty() {
                inner.work.extend(more_work().into_iter().rev());
                inner.is_closed = inner.work.is_empty();
                self.changed.notify_all();
            }
            if inner.is_closed {
                return Waited::SearchIsOver;
            } else if (worker == 0 || !self.is_restricted())
                && let Some(work) = inner.work.pop()
            {
                inner.with_work.push(worker);
                break Waited::Work(work);
            } else if is_roused() {
                break Waited::Roused;
            }
            self.update_hunger(&inner);
            inner = self
                .changed
                .wait(inner)
                .unwrap_or_else(PoisonError::into_inner);
        };
        inner.idle -= 1;
        self.update_hunger(&inner);
        waited
    }

    pub fn rouse(&self) {
        let _inner = self.inner();
        self.changed.notify_all();
    }

    /// Looks at the work that is on its way between workers.
    pub(super) fn inspect<R>(&self, look: impl FnOnce(&[T]) -> R) -> R {
        look(&self.inner().work)
    }

    /// Whether every other worker waits for work.
    pub fn has_one_busy_worker(&self) -> bool {
        self.inner().idle + 1 == self.workers
    }

    /// Work that nobody took before the search was stopped.
    pub fn take_leftover(&self) -> Option<T> {
        self.inner().work.pop()
    }

    pub fn close(&self) {
        self.inner().is_closed = true;
        self.changed.notify_all();
    }
}
