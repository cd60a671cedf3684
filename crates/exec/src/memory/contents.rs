//! The bytes of an object, read and written at concrete offsets.
//!
//! Callers have checked the bounds. A page that was never written does not exist, so an object costs
//! what is written to it, not what it could hold.

use std::ops::Range;

use lodestone_solver::{Roots, Term, Terms};
use rustc_hash::FxHashSet;

use super::MAX_OBJECT_SIZE;
use super::page::{Cell, PAGE, POINTER_ALIGN, Page};
use super::radix::Radix;
use crate::value::{Form, Origin, Value, mask};

#[derive(Clone, Debug)]
pub struct Contents {
    pub(super) pages: Radix<Page>,
    /// What the missing pages hold: `Plain` or `Uninitialised`.
    pub(super) blank: Cell,
    pub(super) backing: Option<Backing>,
    /// Tells this object's uninitialised bytes from those of others.
    first_unknown: u32,
}

/// An array that gives the `Backed` bytes, which all lie in `start..end`. Its index 0 is `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Backing {
    pub array: Term,
    pub start: u32,
    pub end: u32,
}

/// Cuts a range at the ends of pages, into offsets and lengths.
pub(super) fn pieces(range: Range<u32>) -> impl Iterator<Item = (u32, u32)> {
    let mut offset = range.start;
    std::iter::from_fn(move || {
        let length = (PAGE - offset % PAGE).min(range.end - offset);
        offset += length;
        (length > 0).then_some((offset - length, length))
    })
}

impl Contents {
    pub fn filled(byte: u8) -> Contents {
        Contents {
            pages: Radix::default(),
            blank: Cell::Plain(byte),
            backing: None,
            first_unknown: 0,
        }
    }

    pub fn uninitialised(first_unknown: u32) -> Contents {
        Contents {
            blank: Cell::Uninitialised,
            first_unknown,
            ..Contents::filled(0)
        }
    }

    /// Forgets all that was written.
    pub(crate) fn clear(&mut self) {
        (self.pages, self.backing) = (Radix::default(), None);
    }

    pub fn from_bytes(bytes: &[u8]) -> Contents {
        let mut contents = Contents::filled(0);
        contents.write_plain(0, bytes);
        contents
    }

    #[inline(always)]
    pub(super) fn page(&self, offset: u32) -> Option<&Page> {
        self.pages.get((offset / PAGE).into())
    }

    #[inline(always)]
    pub(super) fn page_mut(&mut self, offset: u32) -> &mut Page {
        let blank = &self.blank;
        self.pages
            .get_or_insert_with((offset / PAGE).into(), || Page::filled(*blank))
    }

    pub(super) fn cell(&self, offset: u32) -> Cell {
        self.page(offset)
            .map_or(self.blank, |page| page.cell(offset % PAGE))
    }

    /// Reads up to eight bytes, unless that needs a new term or a second page.
    #[inline(always)]
    pub(crate) fn try_read(&self, offset: u32, length: u32) -> Option<Value> {
        if offset % PAGE + length > PAGE {
            return None;
        }
        match (self.page(offset), self.blank) {
            (Some(page), _) => page.load(offset % PAGE, length),
            (None, Cell::Plain(byte)) => Some(Value::concrete(
                u64::from_le_bytes([byte; 8]) & mask(8 * length),
            )),
            (None, _) => None,
        }
    }

    /// Writes up to eight bytes, unless that needs a second page.
    #[inline(always)]
    pub(crate) fn try_write(&mut self, offset: u32, length: u32, value: Value) -> bool {
        let fits = offset % PAGE + length <= PAGE;
        if fits {
            self.page_mut(offset).store(offset % PAGE, length, value);
        }
        fits
    }

    pub fn read(&self, terms: &mut Terms, offset: u32, length: u32) -> Value {
        if let Some(value) = (length <= 8)
            .then(|| self.try_read(offset, length))
            .flatten()
        {
            return value;
        }
        let end = offset + length;
        let (mut word, mut next) = self.run(terms, offset..end);
        while next < end {
            let (higher, after) = self.run(terms, next..end);
            (word, next) = (terms.concat(higher, word), after);
        }
        Value::from_term(terms, word).with_origin(self.origin(offset, length))
    }

    /// The longest stretch at the start of `range` that is one term, and where it ends.
    fn run(&self, terms: &mut Terms, range: Range<u32>) -> (Term, u32) {
        let start = range.start;
        let first = self.cell(start);
        let continues = |offset: u32| match (first, self.cell(offset)) {
            (Cell::Plain(_), Cell::Plain(_)) => offset - start < 8,
            (Cell::Backed, Cell::Backed) => true,
            (
                Cell::Part { term, part, .. },
                Cell::Part {
                    term: other,
                    part: later,
                    ..
                },
            ) => term == other && u32::from(later) == u32::from(part) + offset - start,
            _ => false,
        };
        let end = (start + 1..range.end)
            .find(|&offset| !continues(offset))
            .unwrap_or(range.end);
        let length = end - start;
        let term = match first {
            Cell::Plain(_) => {
                let bits = (start..end)
                    .rev()
                    .fold(0, |bits, offset| match self.cell(offset) {
                        Cell::Plain(byte) => bits << 8 | u64::from(byte),
                        _ => unreachable!("the run is of plain bytes"),
                    });
                terms.constant(8 * length, bits)
            }
            Cell::Part { term, part, .. } => terms.extract(term, 8 * u32::from(part), 8 * length),
            Cell::Backed => {
                let backing = self.backing.expect("a backed byte has a backing");
                let index = terms.constant(32, (start - backing.start).into());
                terms.read(backing.array, index, length)
            }
            Cell::Uninitialised => terms.uninitialised(self.first_unknown.wrapping_add(start)),
        };
        (term, end)
    }

    pub(super) fn byte_term(&self, terms: &mut Terms, offset: u32) -> Term {
        self.run(terms, offset..offset + 1).0
    }

    /// The origin of the pointer that these bytes hold, if they hold one whole.
    pub fn origin(&self, offset: u32, length: u32) -> Origin {
        match self.page(offset) {
            Some(page) if length <= 8 && offset % PAGE + length <= PAGE => {
                page.origin(offset % PAGE, length)
            }
            _ => Origin::NONE,
        }
    }

    /// Whether each piece of a range passes a test, which gets its page, its start there and its
    /// length. A run of pages that a fill made counts as one.
    pub(super) fn all_pieces(
        &self,
        range: Range<u32>,
        test: impl Fn(Option<&Page>, u32, u32) -> bool,
    ) -> bool {
        let one_by_one = |range| {
            pieces(range).all(|(offset, length)| test(self.page(offset), offset % PAGE, length))
        };
        let whole = range.start.div_ceil(PAGE)..range.end / PAGE;
        if whole.len() <= 16 {
            return one_by_one(range);
        }
        one_by_one(range.start..whole.start * PAGE)
            && one_by_one(whole.end * PAGE..range.end)
            && self
                .pages
                .all_in(whole.start.into()..whole.end.into(), &mut |page| {
                    test(page, 0, PAGE)
                })
    }

    pub(crate) fn may_be_uninitialised(&self, terms: &Terms, range: Range<u32>) -> bool {
        let is_initialised = |cell| match cell {
            Cell::Plain(_) => true,
            Cell::Part { term, .. } => !terms.has_uninitialised(term),
            Cell::Backed => self
                .backing
                .is_some_and(|it| !terms.has_uninitialised(it.array)),
            Cell::Uninitialised => false,
        };
        !self.all_pieces(range, |page, at, length| match page {
            Some(page) => {
                page.plain(at, length).is_some()
                    || (at..at + length).all(|at| is_initialised(page.cell(at)))
            }
            None => is_initialised(self.blank),
        })
    }

    pub(crate) fn has_any_origin(&self) -> bool {
        self.has_origins(0..MAX_OBJECT_SIZE as u32)
    }

    pub(crate) fn has_origins(&self, range: Range<u32>) -> bool {
        !self.all_pieces(range, |page, at, length| {
            page.is_none_or(|page| !page.has_origins(at, length))
        })
    }

    /// A term must have exactly `length` bytes.
    pub fn write(&mut self, terms: &mut Terms, offset: u32, length: u32, value: Value) {
        if length <= 8 && self.try_write(offset, length, value) {
            return;
        }
        let term = value.to_term(terms, 8 * length);
        if let Some(bytes) = terms.constant_bytes(term) {
            return self.write_plain(offset, &bytes);
        }
        for (start, count) in pieces(offset..offset + length) {
            let piece = terms.extract(term, 8 * (start - offset), 8 * count);
            if let Some(bytes) = terms.constant_bytes(piece) {
                self.write_plain(start, &bytes);
                continue;
            }
            let page = self.page_mut(start);
            for part in 0..count {
                page.fill(
                    start % PAGE + part,
                    1,
                    Cell::Part {
                        term: piece,
                        part: part as u8,
                        last: part + 1 == count,
                    },
                );
            }
        }
    }

    /// Writes up to eight concrete bytes, which needs no terms.
    pub fn write_concrete(&mut self, offset: u32, length: u32, value: Value) {
        if !self.try_write(offset, length, value) {
            let bits = value.bits().expect("the value is concrete");
            self.write_plain(offset, &bits.to_le_bytes()[..length as usize]);
        }
    }

    pub fn write_plain(&mut self, offset: u32, bytes: &[u8]) {
        for (start, length) in pieces(offset..offset + bytes.len() as u32) {
            self.page_mut(start).set_plain(
                start % PAGE,
                &bytes[(start - offset) as usize..][..length as usize],
            );
        }
    }

    /// Appends the bytes to `out`, and says whether they were all concrete.
    pub fn read_plain(&self, range: Range<u32>, out: &mut Vec<u8>) -> bool {
        pieces(range).all(|(offset, length)| match (self.page(offset), self.blank) {
            (Some(page), _) => page
                .plain(offset % PAGE, length)
                .map(|bytes| out.extend_from_slice(bytes))
                .is_some(),
            (None, Cell::Plain(byte)) => {
                out.resize(out.len() + length as usize, byte);
                true
            }
            (None, _) => false,
        })
    }

    pub fn fill(&mut self, range: Range<u32>, byte: Value) {
        self.fill_cells(
            range,
            match byte.form() {
                Form::Bits(bits) => Cell::Plain(bits as u8),
                Form::Term(term) => Cell::Part {
                    term,
                    part: 0,
                    last: true,
                },
            },
        );
    }

    pub(super) fn fill_cells(&mut self, range: Range<u32>, cell: Cell) {
        let whole = range.start.div_ceil(PAGE)..range.end / PAGE;
        if whole.len() > 1 {
            self.fill_cells(range.start..whole.start * PAGE, cell);
            self.fill_cells(whole.end * PAGE..range.end, cell);
            let page = (cell != self.blank).then(|| Page::filled(cell));
            return self.pages.fill(whole.start.into()..whole.end.into(), page);
        }
        for (offset, length) in pieces(range) {
            if cell != self.blank || self.page(offset).is_some() {
                self.page_mut(offset).fill(offset % PAGE, length, cell);
            }
        }
    }

    /// Copies the bytes in `range` of `source` to `offset`, with their terms and origins.
    pub fn copy_from(
        &mut self,
        terms: &mut Terms,
        offset: u32,
        source: &Contents,
        range: Range<u32>,
    ) {
        let is_unwritten = || source.all_pieces(range.clone(), |page, _, _| page.is_none());
        if range.len() > 16 * PAGE as usize && is_unwritten() {
            return self.fill_cells(offset..offset + range.len() as u32, source.blank);
        }
        for (source_offset, source_length) in pieces(range.clone()) {
            let start = offset + (source_offset - range.start);
            let Some(page) = source.page(source_offset) else {
                self.fill_cells(start..start + source_length, source.blank);
                continue;
            };
            match page.plain(source_offset % PAGE, source_length) {
                Some(bytes) => self.write_plain(start, bytes),
                None => {
                    for step in 0..source_length {
                        self.copy_cell(terms, start + step, source, source_offset + step);
                    }
                }
            }
            if page.has_origins(source_offset % PAGE, source_length)
                && start % POINTER_ALIGN == source_offset % POINTER_ALIGN
            {
                let first = source_offset.next_multiple_of(POINTER_ALIGN) - source_offset;
                for step in (first..source_length.saturating_sub(POINTER_ALIGN - 1))
                    .step_by(POINTER_ALIGN as usize)
                {
                    let origin = page.origin((source_offset + step) % PAGE, POINTER_ALIGN);
                    self.page_mut(start + step).set_origin(
                        (start + step) % PAGE,
                        POINTER_ALIGN,
                        origin,
                    );
                }
            }
        }
    }

    fn copy_cell(&mut self, terms: &mut Terms, offset: u32, source: &Contents, source_offset: u32) {
        match source.cell(source_offset) {
            Cell::Backed => {
                let byte = source.read(terms, source_offset, 1);
                self.fill(offset..offset + 1, byte);
            }
            cell => self.fill_cells(offset..offset + 1, cell),
        }
    }

    /// Appends the aligned words that were ever written, other than those with uninitialised starts.
    /// It may leave out repeats.
    pub fn words(&self, terms: &mut Terms, length: u32, out: &mut Vec<Value>) {
        let enter: fn(&mut FxHashSet<usize>, usize) -> bool = match self.backing {
            Some(_) => |_, _| true,
            None => |seen, address| seen.insert(address),
        };
        self.pages
            .walk(&mut FxHashSet::default(), enter, &mut |_, index, page| {
                for at in (0..PAGE).step_by(length as usize) {
                    if page.cell(at) != Cell::Uninitialised {
                        out.push(self.read(terms, index as u32 * PAGE + at, length));
                    }
                }
            });
    }

    /// Visits the offset and the origin of each pointer of this length.
    pub fn for_each_pointer(&self, length: u32, mut visit: impl FnMut(u32, Origin)) {
        self.pages
            .walk(&mut (), |_, _| true, &mut |_, index, page| {
                let offsets = (0..PAGE).step_by(length as usize);
                for at in offsets.filter(|&at| page.has_origins(at, length)) {
                    visit(index as u32 * PAGE + at, page.origin(at, length));
                }
            });
    }

    pub(super) fn add_terms_to(&self, roots: &mut Roots) {
        if let Some(backing) = self.backing {
            roots.add(backing.array);
        }
        self.pages
            .walk(roots, Roots::is_new, &mut |roots, _, page| {
                page.for_each_term(|term| roots.add(term))
            });
    }

    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Contents {
        Contents {
            pages: self.pages.map(|page| page.map_terms(map)),
            backing: self.backing.map(|backing| Backing {
                array: map(backing.array),
                ..backing
            }),
            ..*self
        }
    }
}
