//! What atomic accesses and fences do to the clocks, as C11 says.
//!
//! Only sequentially consistent outcomes are explored. A weaker ordering allows another where an access could
//! miss a write that every such order of the path has before it. That test is from Margalit, Kokologiannakis,
//! Itzhaky and Lahav, "Dynamic Robustness Verification against Weak Memory" (2025).

use lodestone_ir::MemoryOrder::{self, *};
use triomphe::Arc;

use super::Concurrency;
use super::clock::{FENCES, Key, LastWrite};

fn acquires(order: MemoryOrder) -> bool {
    matches!(order, Acquire | AcquireRelease | SequentiallyConsistent)
}

fn releases(order: MemoryOrder) -> bool {
    matches!(order, Release | AcquireRelease | SequentiallyConsistent)
}

impl Concurrency<'_> {
    /// Whether a load or a store of the running thread could also act as if the object's last write had not come yet.
    pub(super) fn may_miss_last_write(&self, key: Key, order: MemoryOrder) -> bool {
        let own = &self.clocks.threads[self.running];
        let last = self
            .clocks
            .objects
            .get(&key)
            .and_then(|object| object.last_write);
        last.is_some_and(|last| {
            let are_sequential = last.is_sequential && order == SequentiallyConsistent;
            !are_sequential
                && !last.seen_by.contains(self.running)
                && (own.now.at(last.thread) + 1..=own.follows.at(last.thread)).contains(&last.epoch)
        })
    }

    pub(super) fn load_atomically(&mut self, key: Key, order: MemoryOrder) {
        let (own, object) = self.clocks.both(self.running, key);
        match acquires(order) {
            true => own.now.join(&object.released),
            false => own.observed.join(&object.released),
        }
        own.follows.join(&object.written);
        object.read.join(&own.follows);
        if let Some(last) = &mut object.last_write {
            last.seen_by.insert(self.running);
        }
        own.advance(self.running);
    }

    /// An update also passes on what the earlier writes have released.
    pub(super) fn store_atomically(&mut self, key: Key, order: MemoryOrder, is_update: bool) {
        let thread = self.running;
        let (own, object) = self.clocks.both(thread, key);
        let released = if releases(order) {
            &own.now
        } else {
            &own.fenced
        };
        match is_update {
            true => object.released.join(released),
            false => object.released = released.clone(),
        }
        own.follows.join(&object.written);
        own.follows.join(&object.read);
        object.written = own.follows.clone();
        object.last_write = Some(LastWrite {
            thread,
            epoch: own.now.at(thread),
            is_sequential: order == SequentiallyConsistent,
            seen_by: [thread].into_iter().collect(),
        });
        own.advance(thread);
    }

    pub(super) fn fence(&mut self, order: MemoryOrder) {
        let thread = self.running;
        if acquires(order) {
            let own = Arc::make_mut(&mut self.clocks.threads[thread]);
            own.now.join(&own.observed);
        }
        if order == SequentiallyConsistent {
            self.clocks.acquire(thread, FENCES);
            self.clocks.release(thread, FENCES);
        }
        if releases(order) {
            let own = Arc::make_mut(&mut self.clocks.threads[thread]);
            own.fenced = own.now.clone();
            own.advance(thread);
        }
    }
}
