//! The accesses that need no query and no new term, and the upkeep of the table that compiled code makes them through.

use std::cell::Cell;

use super::page::{self, PAGE, Page};
use super::tlb::{Entry, Extent, Tlb};
use super::{Guard, Memory, Object};
use crate::value::{Origin, Value};

/// A longer copy or fill is a step, which looks at the run's limits.
const LONGEST_BULK: u64 = 1024;

/// What a memory knows of the worker's `Tlb`. All of a table's entries point into one memory, so it is emptied when it is lent
/// to another. A copy of the memory, or a change made without the table, ends the claim to those entries.
#[derive(Debug, Default)]
pub(super) struct Loan {
    /// It is here during a turn, and is then kept up to date.
    tlb: Option<Box<Tlb>>,
    /// The table's number if it points into this memory, and else zero.
    owner: Cell<u64>,
}

impl Clone for Loan {
    #[inline]
    fn clone(&self) -> Self {
        self.owner.set(0);
        Loan::default()
    }
}

impl Loan {
    /// Comes before an object's pages are changed or dropped.
    #[inline(always)]
    pub fn disturb<'a>(&mut self, object: impl FnOnce() -> Option<&'a Object>) {
        match &mut self.tlb {
            Some(tlb) => object().into_iter().for_each(|it| tlb.forget(it.extent())),
            None => self.owner.set(0),
        }
    }

    /// Follows a write to one page, which may have moved it.
    #[inline(always)]
    fn note_write(&mut self, object: Extent, offset: u32, page: &mut Page) {
        match &mut self.tlb {
            Some(tlb) => tlb.add(object, offset, std::ptr::from_mut(page), true),
            None => self.owner.set(0),
        }
    }
}

impl Object {
    #[inline(always)]
    fn extent(&self) -> Extent {
        Extent {
            origin: self.origin,
            address: self.address,
            capacity: self.capacity,
        }
    }
}

impl Memory<'_> {
    /// The usual load of up to eight bytes: concrete, in bounds, and needing no new term.
    #[inline(always)]
    pub(crate) fn try_load(&self, pointer: Value, length: u32) -> Option<Value> {
        let (address, object) = (pointer.bits()?, self.get(pointer.origin())?);
        object
            .contents
            .try_read(object.certain_offset(address, length.into())?, length)
    }

    /// Lets compiled code read these bytes, if they lie in one page and nothing needs checking.
    #[inline]
    pub(crate) fn map_for_load(&mut self, pointer: Value, length: u32) -> Option<()> {
        static ZEROS: Page = Page::ZEROS;
        let (address, object) = (pointer.bits()?, self.get(pointer.origin())?);
        let offset = (object.certain_offset(address, length.into()))
            .filter(|it| it % PAGE + length <= PAGE)?;
        let is_zeroed = object.contents.blank == page::Cell::Plain(0);
        let (extent, page) = (
            object.extent(),
            std::ptr::from_ref(
                object
                    .contents
                    .page(offset)
                    .or(is_zeroed.then_some(&ZEROS))?,
            ),
        );
        let tlb = self.loan.tlb.as_mut()?;
        tlb.add(extent, offset, page, false);
        tlb.has(pointer).then_some(())
    }

    #[inline]
    pub(crate) fn map_for_store(
        &mut self,
        pointer: Value,
        length: u32,
        has_origin: bool,
    ) -> Option<()> {
        self.write_in_page(pointer, length, |page, _| {
            if has_origin {
                page.origins_mut();
            }
        })?;
        self.loan.tlb.as_ref()?.has(pointer).then_some(())
    }

    /// For a variable whose block is entered, which makes it new, or left.
    pub(crate) fn set_scope(&mut self, origin: Origin, begins: bool) {
        let Some(object) = self.get_mut(origin) else {
            return;
        };
        if begins {
            object.guard = Guard::None;
            return object.contents.clear();
        }
        object.guard = Guard::OutOfScope;
        let extent = object.extent();
        self.loan
            .tlb
            .iter_mut()
            .for_each(|it| it.mark_out_of_scope(extent));
    }

    /// The usual store of up to eight bytes. It changes nothing if it gives `None`.
    #[inline(always)]
    pub(crate) fn try_store(&mut self, pointer: Value, length: u32, value: Value) -> Option<()> {
        self.write_in_page(pointer, length, |page, at| page.store(at, length, value))
    }

    #[inline(always)]
    fn write_in_page(
        &mut self,
        pointer: Value,
        length: u32,
        write: impl FnOnce(&mut Page, u32),
    ) -> Option<()> {
        let (address, origin) = (pointer.bits()?, pointer.origin());
        let objects = &mut self.arenas.get_mut(origin.segment()? as usize)?.objects;
        let object = objects
            .get_mut(origin.index())
            .filter(|it| it.origin == origin)?;
        let offset = object.certain_write_offset(address, length.into())?;
        if offset % PAGE + length > PAGE {
            return None;
        }
        let (extent, page) = (object.extent(), object.contents.page_mut(offset));
        write(page, offset % PAGE);
        self.loan.note_write(extent, offset, page);
        Some(())
    }

    /// The offset of a short range that can be written.
    fn writable_offset(&self, pointer: Value, length: u64) -> Option<u32> {
        let object = self
            .get(pointer.origin())
            .filter(|_| (1..=LONGEST_BULK).contains(&length))?;
        object.certain_write_offset(pointer.bits()?, length)
    }

    /// A short copy between ranges that are apart, of bytes that hold no term. If it gives `None`, it may have
    /// copied some of them.
    pub(crate) fn try_copy(&mut self, to: Value, from: Value, length: u64) -> Option<()> {
        let (target, address) = (self.writable_offset(to, length)?, to.bits()?);
        // Compilers assign a struct to itself with `memcpy`.
        if (1..length).contains(&address.abs_diff(from.bits()?)) {
            return None;
        }
        let mut done = 0;
        while done < length as u32 {
            let source = self.get(from.origin())?;
            let offset = source.certain_offset(from.bits()?, length)? + done;
            let count =
                (length as u32 - done).min(PAGE - (offset % PAGE).max((target + done) % PAGE));
            let piece = match source.contents.page(offset) {
                Some(page) => page.piece(offset % PAGE, count)?,
                None => Page::filled(source.contents.blank).piece(offset % PAGE, count)?,
            };
            let place = Value::pointer(address + u64::from(done), to.origin());
            self.write_in_page(place, count, |page, at| page.paste(at, &piece))?;
            done += count;
        }
        Some(())
    }

    pub(crate) fn try_fill(&mut self, to: Value, byte: u8, length: u64) -> Option<()> {
        let (start, address) = (self.writable_offset(to, length)?, to.bits()?);
        for (offset, count) in super::contents::pieces(start..start + length as u32) {
            let place = Value::pointer(address + u64::from(offset - start), to.origin());
            self.write_in_page(place, count, |page, at| {
                page.fill(at, count, page::Cell::Plain(byte))
            })?;
        }
        Some(())
    }

    pub(crate) fn borrow_tlb(&mut self, tlb: Box<Tlb>) {
        self.loan.tlb = Some(tlb);
        self.valid_tlb();
    }

    pub(crate) fn return_tlb(&mut self) -> Option<Box<Tlb>> {
        self.loan.tlb.take()
    }

    /// The table's entries, which are valid until this memory is next used. `None` if it has no table.
    #[inline(always)]
    pub(crate) fn valid_tlb(&mut self) -> Option<*const Entry> {
        let tlb = self.loan.tlb.as_mut()?;
        if tlb.owner != self.loan.owner.get() || tlb.owner == 0 {
            self.loan.owner.set(tlb.reset());
        }
        Some(tlb.entries())
    }
}
