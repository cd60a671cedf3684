//! The program's memory and its shadow: the heap, the stack's arrays, and copies.
//!
//! No address of the heap is used twice in one run, so a pointer to a freed block stays invalid.

use super::{child, exchange, spend, stop};
use crate::exchange::Stop;
use crate::layout::*;
use crate::statics::Statics;

/// What a run has used beyond this much of the heap is given back to the system.
const KEPT_HEAP: u64 = 16 << 20;

const WORK_PER_CALL: u64 = 8;
const BYTES_PER_NANOSECOND: u64 = 16;

const NO_MEMORY: u32 = 12;

pub struct Heap {
    pub(super) top: u64,
    end: u64,
    pub(super) blocks: u64,
    /// Whether the next allocation fails.
    pub is_refusing: bool,
}

impl Heap {
    pub fn new(size: u64) -> Heap {
        Heap {
            top: HEAP.start,
            end: HEAP.start + size,
            blocks: 0,
            is_refusing: false,
        }
    }
}

/// The range must be the program's, where it either is mapped or faults, or else the snapshot's.
pub(super) fn raw(address: u64, length: u64) -> &'static mut [u8] {
    // SAFETY: nothing of ours lies in the program's objects, and no caller keeps a slice while it takes another.
    unsafe { std::slice::from_raw_parts_mut(address as *mut u8, length as usize) }
}

fn shadow(address: u64, length: u64) -> &'static mut [u8] {
    raw(SHADOW + address, length)
}

fn allows(address: u64, length: u64, least: i8) -> bool {
    // Without an early exit, this is vectorised.
    let all_allow = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(true, |all, &byte| all & (byte as i8 >= least))
    };
    address < SHADOW
        && length <= SHADOW - address
        && shadow(address, length).chunks(1024).all(all_allow)
}

/// These end the run unless the program may do that with every byte.
pub fn readable(address: u64, length: u64) -> &'static [u8] {
    accessible(address, length, READABLE)
}

pub fn writable(address: u64, length: u64) -> &'static mut [u8] {
    accessible(address, length, WRITABLE)
}

fn accessible(address: u64, length: u64, least: i8) -> &'static mut [u8] {
    if length == 0 {
        return &mut [];
    } else if !allows(address, length, least) {
        stop(Stop::Fault);
    }
    spend(WORK_PER_CALL + length / BYTES_PER_NANOSECOND);
    raw(address, length)
}

/// As many of so many bytes as lie in the object.
pub fn prefix(address: u64, most: u64) -> &'static [u8] {
    if address == 0 || address >= SHADOW {
        return &[];
    }
    let shadow = shadow(address, most.min(SHADOW - address)).iter();
    raw(
        address,
        shadow.take_while(|&&byte| byte as i8 >= READABLE).count() as u64,
    )
}

pub fn string(address: u64, most: u64) -> &'static [u8] {
    let bytes = prefix(address, most);
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}

pub fn write_word(address: u64, word: u64) {
    let size = child().target.image.program.target.pointer_bits as usize / 8;
    writable(address, size as u64).copy_from_slice(&word.to_le_bytes()[..size]);
}

pub fn set_errno(number: u32) {
    if let Some(errno) = child().target.errno {
        raw(errno, 4).copy_from_slice(&number.to_le_bytes());
    }
}

pub extern "C" fn mark(address: u64, length: u64, value: u64) {
    spend(WORK_PER_CALL + length / BYTES_PER_NANOSECOND / 2);
    shadow(address, length).fill(value as u8);
}

pub fn place_statics(statics: &Statics) {
    raw(GLOBALS.start, statics.contents.len() as u64).copy_from_slice(&statics.contents);
    for &(address, size) in &statics.objects {
        let allowed = if address + size <= statics.constants_end {
            READABLE
        } else {
            WRITABLE
        };
        shadow(address, size).fill(allowed as u8);
    }
    exchange().registers.stack = STACK.end;
}

fn discard(range: std::ops::Range<u64>) {
    // SAFETY: the range is the program's own, or its shadow.
    unsafe {
        libc::madvise(
            range.start as _,
            (range.end - range.start) as usize,
            libc::MADV_DONTNEED,
        )
    };
}

/// Undoes what a run has done, and gives the work that this took.
pub fn reset() -> u64 {
    let (statics, heap) = (&child().target.statics, &mut child().heap);
    let variables = &statics.contents[(statics.constants_end - GLOBALS.start) as usize..];
    raw(statics.constants_end, variables.len() as u64).copy_from_slice(variables);
    let mut bytes = variables.len() as u64;
    if !statics.zeros.is_empty() {
        discard(statics.zeros.clone());
        bytes += (statics.zeros.end - statics.zeros.start).min(1 << 20);
    }
    let top =
        std::mem::replace(&mut exchange().registers.stack, STACK.end).clamp(STACK.start, STACK.end);
    shadow(top, STACK.end - top).fill(0);
    let kept = heap.top.min(HEAP.start + KEPT_HEAP);
    if heap.blocks > 0 {
        shadow(HEAP.start, kept - HEAP.start).fill(0);
        bytes += kept - HEAP.start;
    }
    if heap.top > kept {
        let end = heap.top.next_multiple_of(PAGE);
        [0, SHADOW]
            .into_iter()
            .for_each(|base| discard(base + kept..base + end));
    }
    (heap.top, heap.blocks, heap.is_refusing) = (HEAP.start, 0, false);
    bytes / BYTES_PER_NANOSECOND / 2
}

/// Allocates an array on the stack.
pub extern "C" fn push(count: u64, element_size: u64, align: u64) -> u64 {
    let size = count.saturating_mul(element_size);
    let start = exchange().registers.stack.saturating_sub(size) & !(align.max(16) - 1);
    if start < STACK.start + RED_ZONE {
        stop(Stop::Fault);
    }
    exchange().registers.stack = start - RED_ZONE;
    mark(start, size, WRITABLE as u64);
    start
}

/// Ends all the stack's objects below `top`.
pub extern "C" fn pop(top: u64) {
    let old = exchange().registers.stack;
    if !(old..=STACK.end).contains(&top) {
        stop(Stop::Fault);
    }
    mark(old, top - old, 0);
    exchange().registers.stack = top;
}

pub extern "C" fn allocate_aligned(size: u64, align: u64) -> u64 {
    let heap = &mut child().heap;
    let largest =
        (u64::MAX >> (65 - child().target.image.program.target.pointer_bits)).min(1 << 40);
    if size > largest || std::mem::take(&mut heap.is_refusing) {
        set_errno(NO_MEMORY);
        return 0;
    }
    let start = (heap.top + RED_ZONE).next_multiple_of(align.clamp(16, 1 << 30));
    if start + size > heap.end {
        stop(Stop::Unsupported);
    } else if start + size > HEAP.start + KEPT_HEAP {
        // The kernel has to find new pages.
        spend(size / 2);
    }
    (heap.top, heap.blocks) = (start + size, heap.blocks + 1);
    raw(start - RED_ZONE, 8).copy_from_slice(&size.to_le_bytes());
    shadow(start - 1, 1)[0] = BLOCK_START as u8;
    mark(start, size, WRITABLE as u64);
    start
}

pub extern "C" fn malloc(size: u64) -> u64 {
    allocate_aligned(size, 16)
}

pub extern "C" fn calloc(count: u64, each: u64) -> u64 {
    let size = count.saturating_mul(each);
    let block = malloc(size);
    if block != 0 {
        spend(size / BYTES_PER_NANOSECOND / 2);
        raw(block, size).fill(0);
    }
    block
}

/// It ends the run unless a live block starts there.
pub extern "C" fn block_size(block: u64) -> u64 {
    if !(HEAP.start + RED_ZONE..=HEAP.end).contains(&block)
        || shadow(block - 1, 1)[0] != BLOCK_START as u8
    {
        stop(Stop::Fault);
    }
    let size = raw(block - RED_ZONE, 8)
        .first_chunk()
        .map_or(0, |&bytes| u64::from_le_bytes(bytes));
    size.min(HEAP.end - block)
}

pub extern "C" fn free(block: u64) {
    if block != 0 {
        mark(block - 1, block_size(block) + 1, 0);
        child().heap.blocks -= 1;
    }
}

pub extern "C" fn realloc(old: u64, size: u64) -> u64 {
    if old == 0 {
        return malloc(size);
    }
    let kept = block_size(old).min(size);
    let new = if size == 0 { 0 } else { malloc(size) };
    if new != 0 {
        memmove(new, old, kept);
    }
    if new != 0 || size == 0 {
        free(old);
    }
    new
}

pub extern "C" fn memmove(to: u64, from: u64, length: u64) -> u64 {
    let (source, destination) = (
        readable(from, length).as_ptr(),
        writable(to, length).as_mut_ptr(),
    );
    // SAFETY: both ranges have just been checked.
    unsafe { std::ptr::copy(source, destination, length as usize) };
    to
}

pub extern "C" fn memcpy(to: u64, from: u64, length: u64) -> u64 {
    if to != from && to.abs_diff(from) < length {
        stop(Stop::Fault);
    }
    memmove(to, from, length)
}

pub extern "C" fn memset(to: u64, byte: u64, length: u64) -> u64 {
    writable(to, length).fill(byte as u8);
    to
}

/// As `mprotect`, and only for the heap, whose shadow each run makes anew.
pub extern "C" fn protect(start: u64, length: u64, is_readable: u64, is_writable: u64) -> u64 {
    if !(HEAP.start..child().heap.top).contains(&start) || length > child().heap.top - start {
        return 0;
    }
    let allowed = if is_writable != 0 {
        WRITABLE
    } else {
        (is_readable != 0).into()
    };
    mark(start, length, allowed as u64);
    1
}

/// A container's elements ended at `old`, and now end at `new`.
pub extern "C" fn annotate_container(_start: u64, _end: u64, old: u64, new: u64) {
    let is_allowed = u64::from(new > old);
    protect(old.min(new), old.abs_diff(new), is_allowed, is_allowed);
}
