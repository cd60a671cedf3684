//! Gives each thread addresses and origins of its own. What a thread allocates then does not depend on how it was
//! interleaved with the others, so two orders of independent steps lead to the same memory.

use std::ops::Range;

use super::arena::Extent;
use super::{Memory, Stack};
use crate::threads::MOST_THREADS;
use crate::value::{Origin, Segment};

const SEGMENTS: [Segment; 2] = [Segment::Stack, Segment::Heap];

/// Where a thread's next objects go. The running thread's is in the memory itself.
#[derive(Clone, Debug)]
pub struct Share {
    thread: u8,
    free: [Range<u64>; 2],
    stack_allocations: u64,
    heap_allocations: u64,
}

impl Extent {
    /// The first thread has the lower half, and the others divide the upper one.
    pub(super) fn share(&self, thread: Option<u8>) -> Range<u64> {
        let Range { start, end } = self.addresses;
        let middle = start.midpoint(end);
        let each = (end - middle) / MOST_THREADS as u64;
        match thread.map(u64::from) {
            None => start..end,
            Some(0) => start..middle,
            Some(thread) => middle + thread * each..middle + (thread + 1) * each,
        }
    }
}

impl Stack {
    /// That of a thread other than the first.
    pub(crate) fn of_thread(thread: usize) -> Stack {
        let each = (Origin::STACK_POSITIONS - Stack::default().end) / MOST_THREADS as u32;
        let depth = Stack::default().end + thread as u32 * each;
        Stack {
            depth,
            end: depth + each,
        }
    }
}

impl Memory<'_> {
    /// For a new thread.
    pub(crate) fn new_share(&mut self, thread: u8) -> Share {
        let is_first = self.thread.replace(self.thread.unwrap_or(0)).is_none();
        let layout = &self.fixed.layout;
        let free = [(0, &layout.stack), (1, &layout.heap)].map(|(index, extent)| {
            let arena = &mut self.arenas[SEGMENTS[index] as usize];
            if is_first {
                let middle = extent.share(Some(0)).end;
                arena.ordered &= arena.free.start <= middle;
                arena.free = arena.free.start.min(middle)..arena.free.end.min(middle);
            }
            // Otherwise objects may lie there already, and an empty range makes the thread look for a hole.
            let own = extent.share(Some(thread));
            own.start..if arena.ordered { own.end } else { own.start }
        });
        Share {
            thread,
            free,
            // These also number the uninitialised bytes.
            stack_allocations: u64::from(thread) << 23,
            heap_allocations: u64::from(thread) << 32,
        }
    }

    /// Allocates from `share` from now on, and leaves the one so far in its place.
    pub(crate) fn swap_share(&mut self, share: &mut Share) {
        share.thread = self.thread.replace(share.thread).unwrap_or(0);
        std::mem::swap(&mut self.stack_allocations, &mut share.stack_allocations);
        std::mem::swap(&mut self.heap_allocations, &mut share.heap_allocations);
        for (segment, free) in SEGMENTS.into_iter().zip(&mut share.free) {
            std::mem::swap(&mut self.arenas[segment as usize].free, free);
        }
    }
}
