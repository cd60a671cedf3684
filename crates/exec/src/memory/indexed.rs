//! The bytes of an object, read and written at symbolic offsets.
//!
//! Each access comes with a window: a range of bytes that the path condition keeps it inside. Only
//! the window becomes an array, so the bytes around it stay concrete and keep their origins.

use std::ops::Range;

use lodestone_solver::{Comparison, Term, Terms};

use super::contents::{Backing, Contents};
use super::page::{Cell, PAGE, POINTER_ALIGN};
use crate::value::{Origin, Value};

/// With more overwritten bytes than this, a new array is cheaper than writes on top of the old one.
const MAX_OVERLAY: usize = 16;

/// One array spans two stretches of an object only if no more bytes than this lie between them.
const MAX_BRIDGE: usize = 4096;

/// Each copy within an array doubles what a read of it takes. Past this, the source gets a term for each byte.
const MAX_READS_BEHIND_A_COPY: u8 = 4;

/// The most bytes that one operation may give a term each, since it cannot be stopped halfway.
pub const MAX_SPLIT_BYTES: usize = 4 << 20;

/// A symbolic offset of 32 bits, and the bytes that an access there can touch.
#[derive(Clone, Debug)]
pub struct Index {
    pub offset: Term,
    pub window: Range<u32>,
}

impl Index {
    /// That of a later byte in the same access.
    pub fn moved(&self, terms: &mut Terms, distance: u32) -> Index {
        let constant = terms.constant(32, distance.into());
        Index {
            offset: terms.add(self.offset, constant),
            window: self.window.start + distance..self.window.end,
        }
    }

    fn within(&self, terms: &mut Terms, array: Backing) -> Term {
        let start = terms.constant(32, array.start.into());
        terms.sub(self.offset, start)
    }

    fn is(&self, terms: &mut Terms, offset: u32) -> Term {
        let offset = terms.constant(32, offset.into());
        terms.equal(self.offset, offset)
    }

    /// Whether an access of `length` bytes here covers the byte at `offset`.
    fn covers(&self, terms: &mut Terms, length: u32, offset: u32) -> Term {
        let (offset, length) = (
            terms.constant(32, offset.into()),
            terms.constant(32, length.into()),
        );
        let distance = terms.sub(offset, self.offset);
        terms.compare(Comparison::Ult, distance, length)
    }
}

impl Contents {
    /// Makes `range` hold the bytes of `array`.
    pub fn back_with(&mut self, terms: &mut Terms, range: Range<u32>, array: Term) {
        self.release_backing(terms, &range);
        self.backing = Some(Backing {
            array,
            start: range.start,
            end: range.end,
        });
        self.fill_cells(range, Cell::Backed);
    }

    /// How many bytes a new backing array would have to take over from the present one.
    pub fn backed_outside(&self, range: Range<u32>) -> usize {
        self.backing.map_or(0, |old| {
            (old.start..old.end).len() - (old.start.max(range.start)..old.end.min(range.end)).len()
        })
    }

    /// Gives each backed byte outside `range` a term of its own.
    fn release_backing(&mut self, terms: &mut Terms, range: &Range<u32>) {
        if let Some(old) = self.backing {
            for offset in
                (old.start..old.end.min(range.start)).chain(old.start.max(range.end)..old.end)
            {
                if self.cell(offset) == Cell::Backed {
                    let byte = self.read(terms, offset, 1);
                    let word = offset - offset % POINTER_ALIGN;
                    let origin = self.origin(word, POINTER_ALIGN);
                    self.fill(offset..offset + 1, byte);
                    self.page_mut(word)
                        .set_origin(word % PAGE, POINTER_ALIGN, origin);
                }
            }
        }
    }

    /// Whether an access in `window` would use the backing array as it is.
    pub(crate) fn is_backed(&self, window: Range<u32>) -> bool {
        self.all_pieces(window, |page, at, length| {
            page.is_some_and(|page| page.is_backed(at, length))
        })
    }

    /// Whether `window` holds concrete bytes and no pointer.
    pub fn is_table(&self, window: Range<u32>) -> bool {
        self.all_pieces(window, |page, at, length| match page {
            Some(page) => page.plain(at, length).is_some() && !page.has_origins(at, length),
            None => self.blank != Cell::Uninitialised,
        })
    }

    /// The backing array with the later writes to `window` on top, if there are few of them.
    fn overlaid(&self, terms: &mut Terms, window: &Range<u32>) -> Option<Backing> {
        let mut backing = self
            .backing
            .filter(|backing| backing.start <= window.start && window.end <= backing.end)?;
        if self.is_backed(window.clone()) {
            return Some(backing);
        }
        let overwritten: Vec<u32> = window
            .clone()
            .filter(|&offset| self.cell(offset) != Cell::Backed)
            .take(MAX_OVERLAY + 1)
            .collect();
        if overwritten.len() > MAX_OVERLAY || overwritten.len() == window.len() {
            return None;
        }
        for offset in overwritten {
            let (index, byte) = (
                terms.constant(32, (offset - backing.start).into()),
                self.byte_term(terms, offset),
            );
            backing.array = terms.write(backing.array, index, byte);
        }
        Some(backing)
    }

    fn snapshot(&self, terms: &mut Terms, range: Range<u32>) -> Backing {
        let mut bytes = Vec::with_capacity(range.len());
        let array = if self.read_plain(range.clone(), &mut bytes) {
            terms.table(&bytes)
        } else {
            let cells: Vec<Term> = range
                .clone()
                .map(|offset| self.byte_term(terms, offset))
                .collect();
            terms.cells(&cells)
        };
        Backing {
            array,
            start: range.start,
            end: range.end,
        }
    }

    /// An array that holds the window of a copy's source, and the copy's position in it.
    pub(crate) fn array_to_copy(&self, terms: &mut Terms, index: &Index) -> (Term, Term) {
        let backing = self
            .overlaid(terms, &index.window)
            .filter(|backing| terms.reads_behind(backing.array) <= MAX_READS_BEHIND_A_COPY)
            .unwrap_or_else(|| self.snapshot(terms, index.window.clone()));
        (backing.array, index.within(terms, backing))
    }

    pub fn read_at(
        &self,
        terms: &mut Terms,
        index: &Index,
        length: u32,
        pointer_length: u32,
    ) -> Value {
        let array = self
            .overlaid(terms, &index.window)
            .unwrap_or_else(|| self.snapshot(terms, index.window.clone()));
        let position = index.within(terms, array);
        let word = terms.read_inside(array.array, position, length);
        let mut origin = Origin::NONE;
        if length == pointer_length && self.has_origins(index.window.clone()) {
            let starts = index.window.start.next_multiple_of(length)..=index.window.end - length;
            for offset in starts.step_by(length as usize) {
                let stored = self.origin(offset, length);
                if stored != Origin::NONE {
                    let here = index.is(terms, offset);
                    origin = Origin::select(terms, here, stored, origin);
                }
            }
        }
        Value::from_term(terms, word).with_origin(origin)
    }

    pub(crate) fn write_at(
        &mut self,
        terms: &mut Terms,
        index: &Index,
        length: u32,
        value: Value,
        pointer_length: u32,
    ) {
        let origins =
            self.origins_after_write(terms, index, length, value.origin(), pointer_length);
        let word = value.to_term(terms, 8 * length);
        self.write_term_at(terms, index, word);
        for (offset, origin) in origins {
            self.page_mut(offset)
                .set_origin(offset % PAGE, pointer_length, origin);
        }
    }

    /// Writes a word or a run of bytes. The window loses its origins.
    pub(crate) fn write_term_at(&mut self, terms: &mut Terms, index: &Index, value: Term) {
        let window = &index.window;
        let mut backing = self.overlaid(terms, window).unwrap_or_else(|| {
            // The bytes that the old array backs must be in the new one too, unless they are far away.
            let (start, end) = self
                .backing
                .map_or((window.start, window.end), |old| (old.start, old.end));
            let hull = start.min(window.start)..end.max(window.end);
            if hull.len() <= window.len() + (start..end).len() + MAX_BRIDGE {
                return self.snapshot(terms, hull);
            }
            self.release_backing(terms, window);
            self.snapshot(terms, window.clone())
        });
        let position = index.within(terms, backing);
        backing.array = terms.write(backing.array, position, value);
        self.backing = Some(backing);
        self.fill_cells(window.clone(), Cell::Backed);
    }

    /// For each aligned pointer that the write may touch, the origin that it has afterwards.
    fn origins_after_write(
        &self,
        terms: &mut Terms,
        index: &Index,
        length: u32,
        written: Origin,
        pointer_length: u32,
    ) -> Vec<(u32, Origin)> {
        let written = if length == pointer_length {
            written
        } else {
            Origin::NONE
        };
        let window = &index.window;
        if written == Origin::NONE && !self.has_origins(window.clone()) {
            return Vec::new();
        }
        let offsets = (window.start - window.start % pointer_length..window.end)
            .step_by(pointer_length as usize);
        offsets
            .map(|offset| {
                let mut origin = self.origin(offset, pointer_length);
                if origin != Origin::NONE {
                    let touched = index.covers(
                        terms,
                        length + pointer_length - 1,
                        offset + pointer_length - 1,
                    );
                    origin = Origin::select(terms, touched, Origin::NONE, origin);
                }
                if written != Origin::NONE {
                    let here = index.is(terms, offset);
                    origin = Origin::select(terms, here, written, origin);
                }
                (offset, origin)
            })
            .collect()
    }
}
