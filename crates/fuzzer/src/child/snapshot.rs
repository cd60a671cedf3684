//! The program's memory as its constructors leave it. Those of `<iostream>` alone take twenty times as long
//! as a small harness.

use super::memory::raw;
use super::{child, run, spend};
use crate::layout::{HEAP, SHADOW};

/// With more than this, copying is no gain.
pub const CAPACITY: u64 = 8 << 20;

const BYTES_PER_NANOSECOND: u64 = 32;

#[derive(Default)]
pub struct Snapshot {
    /// The address of `CAPACITY` bytes.
    pub room: u64,
    /// Once it is taken: the heap's top, and its number of blocks.
    heap: Option<(u64, u64)>,
}

/// Visits each part of the program's memory, with the place of its copy.
fn for_each_part(heap_top: u64, visit: fn(&mut [u8], &mut [u8])) -> Option<()> {
    let statics = &child().target.statics;
    let parts = [
        (statics.constants_end, statics.end() - statics.constants_end),
        (HEAP.start, heap_top - HEAP.start),
        (SHADOW + HEAP.start, heap_top - HEAP.start),
    ];
    let total: u64 = parts.iter().map(|part| part.1).sum();
    (total <= CAPACITY && statics.zeros.is_empty()).then_some(())?;
    let mut copy = child().snapshot.room;
    for (start, length) in parts {
        visit(raw(start, length), raw(copy, length));
        copy += length;
    }
    spend(total / BYTES_PER_NANOSECOND);
    Some(())
}

pub extern "C" fn save() {
    let (top, blocks) = (child().heap.top, child().heap.blocks);
    if !child().stream.is_begun
        && for_each_part(top, |part, copy| copy.copy_from_slice(part)).is_some()
    {
        child().snapshot.heap = Some((top, blocks));
        // No later run takes the constructors' edges, so this one must not seem to.
        run::counters().fill(0);
    }
}

pub extern "C" fn restore() -> u64 {
    let Some((top, blocks)) = child().snapshot.heap else {
        return 0;
    };
    (child().heap.top, child().heap.blocks) = (top, blocks);
    for_each_part(top, |part, copy| part.copy_from_slice(copy));
    1
}
