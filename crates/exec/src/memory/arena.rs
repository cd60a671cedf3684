//! A range of addresses and the objects in it.
//!
//! Addresses are handed out in rising order, with a gap after each object, and depend on nothing but
//! the path's own allocations. They are used again only after the whole range has been.

use std::ops::Range;

use super::Object;
use super::radix::Radix;

/// AddressSanitizer aligns every object so, and a path that looks at an address must replay.
pub(super) const LEAST_ALIGN: u64 = 16;

#[derive(Clone, Debug)]
pub struct Arena {
    pub(super) objects: Radix<Object>,
    /// The addresses from which the next objects are taken.
    pub(super) free: Range<u64>,
    /// Whether addresses rise with the objects' indices, which lets look-ups bisect.
    pub(super) ordered: bool,
}

/// Where an arena lies.
#[derive(Clone, Debug)]
pub struct Extent {
    pub addresses: Range<u64>,
    /// Unused bytes after each object, so that its end is no other object's start.
    pub gap: u64,
}

impl Arena {
    pub fn new(extent: &Extent) -> Arena {
        Arena {
            objects: Radix::default(),
            free: extent.addresses.clone(),
            ordered: true,
        }
    }

    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub fn define(&mut self, object: Object) {
        self.objects.insert(object.origin.index(), object);
    }

    /// Within the thread's share of the extent, if there are threads.
    pub fn reserve(
        &mut self,
        extent: &Extent,
        thread: Option<u8>,
        size: u64,
        align: u64,
    ) -> Option<u64> {
        let align = align.max(LEAST_ALIGN);
        let needed = size + align + extent.gap;
        if self.free.end - self.free.start < needed {
            let share = Extent {
                addresses: extent.share(thread),
                gap: extent.gap,
            };
            self.free = self.next_hole(&share, needed)?;
            self.ordered = false;
        }
        let address = self.free.start.next_multiple_of(align);
        self.free.start = address + size + extent.gap;
        Some(address)
    }

    /// The next large stretch between live objects. Passing small ones by keeps this search rare.
    #[cold]
    fn next_hole(&self, extent: &Extent, needed: u64) -> Option<Range<u64>> {
        let mut used = vec![(extent.addresses.end, extent.addresses.end)];
        self.objects.for_each(|_, object| {
            if extent.addresses.contains(&object.address) {
                used.push((object.address, object.end() + extent.gap));
            }
        });
        used.sort_unstable();
        let mut start = extent.addresses.start;
        let holes: Vec<Range<u64>> = used
            .into_iter()
            .map(|(from, to)| std::mem::replace(&mut start, to).min(from)..from)
            .collect();
        let size = |hole: &Range<u64>| hole.end - hole.start;
        let wanted = needed.max(holes.iter().map(size).max()? / 2);
        let mut large = holes.into_iter().filter(|hole| size(hole) >= wanted);
        large
            .clone()
            .find(|hole| hole.start >= self.free.end)
            .or_else(|| large.next())
    }

    /// The object that holds `address`, or ends at it.
    pub fn at(&self, address: u64) -> Option<&Object> {
        let holds = |object: &Object| (object.address..=object.end()).contains(&address);
        if self.ordered {
            return self
                .objects
                .last_where(|object| object.address <= address)
                .filter(|object| holds(object));
        }
        let mut found = None;
        self.objects.for_each(|_, object| {
            if holds(object) {
                found = Some(object);
            }
        });
        found
    }
}
