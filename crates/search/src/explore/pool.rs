//! Where idle workers wait for work, and where the run is found to be over.
//!
//! The run is over when every worker is idle and no work is left: nobody can make more then.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::census::Share;
use crate::decisions::Name;
use crate::interpret::Counts;
use crate::parcel::Parcel;

pub struct Pool<'p> {
    shelf: Mutex<Shelf<'p>>,
    changed: Condvar,
    /// Whether an idle worker could take more than there is. Busy workers read it without the lock.
    is_hungry: AtomicBool,
    /// Whether only the first worker may have work, because memory does not suffice for more.
    is_rationed: AtomicBool,
    workers: usize,
}

pub enum Work<'p> {
    State(Box<Parcel<'p>>),
    Names(Vec<Name>),
}

pub enum Waited<'p> {
    Work(Work<'p>),
    /// The worker has something else to see to.
    Roused,
    RunIsOver,
}

#[derive(Default)]
struct Shelf<'p> {
    work: Vec<Work<'p>>,
    idle: usize,
    /// The workers that took some and have not come back.
    with_work: Vec<usize>,
    is_closed: bool,
}

impl<'p> Pool<'p> {
    pub fn new(workers: usize) -> Self {
        Pool {
            shelf: Mutex::default(),
            changed: Condvar::new(),
            is_hungry: AtomicBool::new(false),
            is_rationed: AtomicBool::new(false),
            workers,
        }
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf<'p>> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn is_hungry(&self) -> bool {
        self.is_hungry.load(Relaxed)
    }

    #[inline]
    pub fn is_rationed(&self) -> bool {
        self.is_rationed.load(Relaxed)
    }

    pub fn ration(&self, is_rationed: bool) {
        let shelf = self.shelf();
        self.is_rationed
            .store(is_rationed && self.workers > 1, Relaxed);
        self.update_hunger(&shelf);
        self.changed.notify_all();
    }

    /// Whether no other worker has work, or can get any.
    pub fn is_left_to(&self, worker: usize) -> bool {
        let shelf = self.shelf();
        self.workers == 1
            || (worker == 0
                && self.is_rationed()
                && shelf.with_work.iter().all(|&other| other == 0))
    }

    fn update_hunger(&self, shelf: &Shelf) {
        self.is_hungry.store(
            shelf.idle > shelf.work.len() && !self.is_rationed(),
            Relaxed,
        );
    }

    pub fn put(&self, work: Work<'p>) {
        let mut shelf = self.shelf();
        shelf.work.push(work);
        self.update_hunger(&shelf);
        match self.is_rationed() {
            true => self.changed.notify_all(),
            false => self.changed.notify_one(),
        }
    }

    /// Waits for work, or until `is_roused` holds after a call of `rouse`.
    pub fn take(&self, worker: usize, is_roused: impl Fn() -> bool) -> Waited<'p> {
        let mut shelf = self.shelf();
        shelf.idle += 1;
        shelf.with_work.retain(|&other| other != worker);
        let waited = loop {
            if shelf.is_closed || (shelf.idle == self.workers && shelf.work.is_empty()) {
                return Waited::RunIsOver;
            } else if (worker == 0 || !self.is_rationed())
                && let Some(work) = shelf.work.pop()
            {
                shelf.with_work.push(worker);
                break Waited::Work(work);
            } else if is_roused() {
                break Waited::Roused;
            }
            self.update_hunger(&shelf);
            shelf = self
                .changed
                .wait(shelf)
                .unwrap_or_else(PoisonError::into_inner);
        };
        shelf.idle -= 1;
        self.update_hunger(&shelf);
        waited
    }

    pub fn rouse(&self) {
        let _shelf = self.shelf();
        self.changed.notify_all();
    }

    /// The work that is on its way between workers.
    pub fn share(&self) -> Share<'p> {
        let mut share = Share::default();
        for work in &self.shelf().work {
            match work {
                Work::State(parcel) => share.add(parcel.state(), Counts::default()),
                Work::Names(names) => share.names.extend_from_slice(names),
            }
        }
        share
    }

    /// Work that nobody took before the run was stopped.
    pub fn take_leftover(&self) -> Option<Work<'p>> {
        self.shelf().work.pop()
    }

    pub fn close(&self) {
        self.shelf().is_closed = true;
        self.changed.notify_all();
    }
}
