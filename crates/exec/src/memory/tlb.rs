//! A table from addresses to the pages that hold them, through which compiled code reads and writes memory.
//!
//! It holds raw pointers into one `Memory`, which therefore tells it of every change to its trees. A clone shares all
//! pages, and so ends the table's validity as a whole.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::page::{PAGE, Page};
use crate::value::{Origin, Value};

/// Objects are aligned to this, so these bytes never lie in two pages.
pub const GRANULE: u64 = 16;
pub const ENTRIES: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct Entry {
    origin: Origin,
    /// The address of the page's first byte.
    start: u64,
    page: usize,
    /// How many bytes from there can be read, and written. Both are zero in an empty entry.
    readable: u32,
    writable: u32,
}

impl Entry {
    /// In the place of a page, for a variable whose block has been left.
    pub const OUT_OF_SCOPE: usize = 1;

    pub const ORIGIN: usize = offset_of!(Entry, origin);
    pub const START: usize = offset_of!(Entry, start);
    pub const PAGE: usize = offset_of!(Entry, page);
    pub const READABLE: usize = offset_of!(Entry, readable);
    pub const WRITABLE: usize = offset_of!(Entry, writable);
}

pub struct Tlb {
    entries: Box<[Entry; ENTRIES]>,
    /// Those that may be in use, so that emptying the table costs no more than filling it did.
    filled: Vec<u16>,
    /// The memory that has the same number is the one that the entries point into.
    pub(super) owner: u64,
}

impl Default for Tlb {
    fn default() -> Self {
        let entries = vec![Entry::default(); ENTRIES].into_boxed_slice();
        Tlb {
            entries: entries.try_into().ok().expect("it has that length"),
            filled: Vec::new(),
            owner: 0,
        }
    }
}

impl std::fmt::Debug for Tlb {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "Tlb({})", self.owner)
    }
}

#[inline(always)]
fn positions(addresses: Range<u64>) -> impl Iterator<Item = usize> {
    (addresses.start / GRANULE..addresses.end.div_ceil(GRANULE)).map(|it| it as usize % ENTRIES)
}

impl Tlb {
    pub fn entries(&self) -> *const Entry {
        self.entries.as_ptr()
    }

    /// Whether it has the page that a concrete pointer is into.
    #[inline]
    pub(super) fn has(&self, pointer: Value) -> bool {
        let address = pointer.bits().unwrap_or_default();
        let entry = &self.entries[(address / GRANULE) as usize % ENTRIES];
        entry.origin == pointer.origin()
            && address.wrapping_sub(entry.start) < entry.readable.into()
    }

    /// Empties it, and gives it a number that no memory has had.
    pub(super) fn reset(&mut self) -> u64 {
        static LAST_OWNER: AtomicU64 = AtomicU64::new(0);
        self.clear();
        self.owner = LAST_OWNER.fetch_add(1, Relaxed) + 1;
        self.owner
    }

    fn clear(&mut self) {
        if self.filled.len() == ENTRIES {
            self.entries.fill(Entry::default());
        } else {
            (self.filled.iter()).for_each(|&it| self.entries[usize::from(it)] = Entry::default());
        }
        self.filled.clear();
    }

    /// For the page of an object that holds `offset`. Only a page with one owner may be written.
    #[inline]
    pub(super) fn add(
        &mut self,
        object: Extent,
        offset: u32,
        page: *const Page,
        is_writable: bool,
    ) {
        let first = offset / PAGE * PAGE;
        let (start, readable) = (
            object.address + u64::from(first),
            PAGE.min(object.capacity - first),
        );
        if !start.is_multiple_of(GRANULE) {
            return;
        }
        let entry = Entry {
            origin: object.origin,
            start,
            page: page.expose_provenance(),
            readable,
            writable: if is_writable { readable } else { 0 },
        };
        for position in positions(start..start + u64::from(readable)) {
            self.set(position, entry);
        }
    }

    pub(super) fn mark_out_of_scope(&mut self, object: Extent) {
        let entry = Entry {
            origin: object.origin,
            page: Entry::OUT_OF_SCOPE,
            ..Entry::default()
        };
        for position in
            positions(object.address..object.address + u64::from(object.capacity.min(1)))
        {
            self.set(position, entry);
        }
    }

    #[inline(always)]
    fn set(&mut self, position: usize, entry: Entry) {
        if self.entries[position].page == 0 && self.filled.len() < ENTRIES {
            self.filled.push(position as u16);
        }
        self.entries[position] = entry;
    }

    #[inline]
    pub(super) fn forget(&mut self, object: Extent) {
        if u64::from(object.capacity) / GRANULE > self.filled.len() as u64 {
            return self.clear();
        }
        for position in positions(object.address..object.address + u64::from(object.capacity)) {
            if self.entries[position].origin == object.origin {
                self.entries[position] = Entry::default();
            }
        }
    }
}

/// Where an object lies.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub origin: Origin,
    pub address: u64,
    pub capacity: u32,
}
