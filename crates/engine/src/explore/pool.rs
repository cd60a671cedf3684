//! Where idle workers wait for states, and where the run is found to be over.
//!
//! The run is over when every worker is idle and no parcel is left: nobody can make more work then.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::parcel::Parcel;

pub struct Pool<'p> {
    shelf: Mutex<Shelf<'p>>,
    changed: Condvar,
    /// Whether more workers are idle than there are parcels. Busy workers read it without the lock.
    is_hungry: AtomicBool,
    workers: usize,
}

#[derive(Default)]
struct Shelf<'p> {
    parcels: Vec<Parcel<'p>>,
    idle: usize,
    is_closed: bool,
}

impl<'p> Pool<'p> {
    pub fn new(workers: usize) -> Self {
        Pool {
            shelf: Mutex::default(),
            changed: Condvar::new(),
            is_hungry: AtomicBool::new(false),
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

    fn update_hunger(&self, shelf: &Shelf) {
        self.is_hungry
            .store(shelf.idle > shelf.parcels.len(), Relaxed);
    }

    pub fn put(&self, parcel: Parcel<'p>) {
        let mut shelf = self.shelf();
        shelf.parcels.push(parcel);
        self.update_hunger(&shelf);
        self.changed.notify_one();
    }

    /// Waits for a parcel. `None` means that the run is over.
    pub fn take(&self) -> Option<Parcel<'p>> {
        let mut shelf = self.shelf();
        shelf.idle += 1;
        loop {
            if let Some(parcel) = shelf.parcels.pop() {
                shelf.idle -= 1;
                self.update_hunger(&shelf);
                return Some(parcel);
            }
            if shelf.is_closed || shelf.idle == self.workers {
                return None;
            }
            self.update_hunger(&shelf);
            shelf = self
                .changed
                .wait(shelf)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// A parcel that nobody took before the run was stopped.
    pub fn take_leftover(&self) -> Option<Parcel<'p>> {
        self.shelf().parcels.pop()
    }

    pub fn close(&self) {
        self.shelf().is_closed = true;
        self.changed.notify_all();
    }
}
