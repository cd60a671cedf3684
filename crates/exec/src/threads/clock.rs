//! Vector clocks, which say what has happened before what.
//!
//! A thread's *epoch* advances whenever it releases something. An access is before a thread's present if that
//! thread's clock has reached the access's epoch.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use triomphe::Arc;

use super::ThreadSet;
use crate::value::{Origin, Value};

/// An object that threads synchronise through, by its origin and its address.
pub(super) type Key = (Origin, u64);

pub(super) const INTERRUPT_MASK: Key = (Origin::NONE, 0);
pub(super) const FENCES: Key = (Origin::NONE, 1);

pub(super) fn key(pointer: Value) -> Key {
    (pointer.origin(), pointer.bits().unwrap_or_default())
}

#[derive(Clone, Default)]
pub(super) struct Vector(SmallVec<[u32; 4]>);

impl Vector {
    #[inline]
    pub fn at(&self, thread: usize) -> u32 {
        self.0.get(thread).copied().unwrap_or(0)
    }

    pub fn join(&mut self, other: &Vector) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        (self.0.iter_mut().zip(&other.0)).for_each(|(own, &other)| *own = other.max(*own));
    }

    fn advance(&mut self, thread: usize) {
        self.0.resize(self.0.len().max(thread + 1), 0);
        self.0[thread] += 1;
    }
}

#[derive(Clone, Default)]
pub(super) struct ThreadClock {
    /// What happens before its present.
    pub now: Vector,
    /// What its relaxed stores release, after a fence.
    pub fenced: Vector,
    /// What its relaxed loads would acquire, after a fence.
    pub observed: Vector,
    /// What is before its present in every sequentially consistent order of the path, even without synchronising.
    pub follows: Vector,
}

impl ThreadClock {
    pub fn advance(&mut self, thread: usize) {
        self.now.advance(thread);
        self.follows.advance(thread);
    }
}

#[derive(Clone, Default)]
pub(super) struct ObjectClock {
    pub released: Vector,
    /// What `follows` had at its writes, and at its reads.
    pub written: Vector,
    pub read: Vector,
    /// Of an atomic object, in a program that has weak orderings.
    pub last_write: Option<LastWrite>,
}

#[derive(Clone, Copy)]
pub(super) struct LastWrite {
    pub thread: usize,
    pub epoch: u32,
    pub is_sequential: bool,
    /// These can no longer read an older value.
    pub seen_by: ThreadSet,
}

#[derive(Clone)]
pub(super) struct Clocks {
    pub threads: Vec<Arc<ThreadClock>>,
    pub objects: Arc<BTreeMap<Key, Arc<ObjectClock>>>,
}

impl Default for Clocks {
    fn default() -> Self {
        let mut main = ThreadClock::default();
        main.advance(0);
        Clocks {
            threads: vec![Arc::new(main)],
            objects: Arc::default(),
        }
    }
}

impl Clocks {
    pub fn both(&mut self, thread: usize, key: Key) -> (&mut ThreadClock, &mut ObjectClock) {
        let object = Arc::make_mut(&mut self.objects).entry(key).or_default();
        (
            Arc::make_mut(&mut self.threads[thread]),
            Arc::make_mut(object),
        )
    }

    pub fn acquire(&mut self, thread: usize, key: Key) {
        if let Some(object) = self.objects.get(&key) {
            let own = Arc::make_mut(&mut self.threads[thread]);
            own.now.join(&object.released);
            own.follows.join(&object.written);
        }
    }

    pub fn release(&mut self, thread: usize, key: Key) {
        let (own, object) = self.both(thread, key);
        object.released.join(&own.now);
        object.written.join(&own.follows);
        own.advance(thread);
    }

    pub fn spawn(&mut self, parent: usize, child: usize) {
        let own = Arc::make_mut(&mut self.threads[parent]);
        let mut new = ThreadClock {
            now: own.now.clone(),
            follows: own.follows.clone(),
            ..ThreadClock::default()
        };
        own.advance(parent);
        new.advance(child);
        self.threads.push(Arc::new(new));
    }
}

impl crate::State<'_> {
    /// All that was released through the object now happens before the running thread's present.
    pub(crate) fn acquire(&mut self, object: Value) {
        if let Some(threads) = &mut self.concurrency {
            threads.clocks.acquire(threads.running, key(object));
        }
    }

    pub(crate) fn release(&mut self, object: Value) {
        if let Some(threads) = &mut self.concurrency {
            threads.clocks.release(threads.running, key(object));
        }
    }
}
