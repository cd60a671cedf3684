//! Sixty-four bytes of an object: the unit that is copied on write.
//!
//! Concrete bytes are stored as they are. A stored term stays whole: each of its bytes names the term
//! and says which part of it it is, so that loading the same word again gives the same term.

use std::mem::offset_of;

use lodestone_solver::Term;

use crate::value::{Form, Origin, Value, mask, narrow_mask};

pub const PAGE: u32 = 64;

/// Pointers keep their origin when they are stored at a multiple of this.
pub const POINTER_ALIGN: u32 = 4;

/// Set in the part number of a term's last byte.
const LAST: u8 = 0x80;
const BACKED: u8 = 0xFF;
const UNINITIALISED: u8 = 0xFE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Plain(u8),
    /// Byte `part` of `term`, which has at most a page of bytes.
    Part {
        term: Term,
        part: u8,
        last: bool,
    },
    /// The byte at this offset of the object's backing array.
    Backed,
    /// Never written, in a run that looks for uses of such bytes.
    Uninitialised,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Page {
    /// With spare bytes at the end, so that every access can move a whole word. For a symbolic byte
    /// this holds its part number, `BACKED` or `UNINITIALISED`.
    bytes: [u8; PAGE as usize + 8],
    /// A bit for each byte that is not plain.
    symbolic: u64,
    /// A bit for each byte that was written as part of a pointer with an origin.
    pointers: u64,
    terms: Option<Box<[Option<Term>; PAGE as usize]>>,
    origins: Option<Box<[Origin; (PAGE / POINTER_ALIGN) as usize]>>,
}

#[inline(always)]
fn span(at: u32, length: u32) -> u64 {
    mask(length).wrapping_shl(at)
}

/// The part numbers of a whole term of up to eight bytes.
#[inline(always)]
fn whole_parts(length: u32) -> u64 {
    0x0706_0504_0302_0100 & mask(8 * length) | u64::from(LAST) << (8 * (length - 1))
}

/// Bytes of one page that hold no term, on their way to another.
pub(super) struct Piece {
    bytes: [u8; PAGE as usize],
    origins: [Origin; (PAGE / POINTER_ALIGN) as usize],
    /// As a page has them, for where the bytes were.
    uninitialised: u64,
    pointers: u64,
    at: u32,
    length: u32,
}

impl Page {
    /// The offsets of its fields, for compiled code. That of the origins holds a pointer, which may be null.
    pub const BYTES: usize = offset_of!(Page, bytes);
    pub const SYMBOLIC: usize = offset_of!(Page, symbolic);
    pub const POINTERS: usize = offset_of!(Page, pointers);
    pub const ORIGINS: usize = offset_of!(Page, origins);

    pub const ZEROS: Page = Page {
        bytes: [0; _],
        symbolic: 0,
        pointers: 0,
        terms: None,
        origins: None,
    };

    #[inline]
    pub(super) fn piece(&self, at: u32, length: u32) -> Option<Piece> {
        let [uninitialised, pointers] =
            [self.symbolic, self.pointers].map(|it| it & span(at, length));
        let mut rest = uninitialised;
        while rest != 0 && self.bytes[rest.trailing_zeros() as usize] == UNINITIALISED {
            rest &= rest - 1;
        }
        (rest == 0).then(|| Piece {
            bytes: *self
                .bytes
                .first_chunk()
                .expect("it has spare bytes besides"),
            origins: self
                .origins
                .as_deref()
                .filter(|_| pointers != 0)
                .copied()
                .unwrap_or_default(),
            uninitialised,
            pointers,
            at,
            length,
        })
    }

    #[inline]
    pub(super) fn paste(&mut self, at: u32, piece: &Piece) {
        self.set_plain(
            at,
            &piece.bytes[piece.at as usize..][..piece.length as usize],
        );
        self.symbolic |= piece.uninitialised >> piece.at << at;
        let mut rest = piece.pointers;
        while rest != 0 {
            let word = rest.trailing_zeros() / POINTER_ALIGN * POINTER_ALIGN;
            if rest & span(word, POINTER_ALIGN) == span(word, POINTER_ALIGN) {
                self.set_origin(
                    at + word - piece.at,
                    POINTER_ALIGN,
                    piece.origins[(word / POINTER_ALIGN) as usize],
                );
            }
            rest &= !span(word, POINTER_ALIGN);
        }
    }

    pub fn filled(cell: Cell) -> Page {
        let mut page = Page::ZEROS;
        page.fill(0, PAGE, cell);
        page
    }

    #[inline(always)]
    fn word(&self, at: u32) -> u64 {
        let at = (at % PAGE) as usize;
        let mut word = [0; 8];
        word.copy_from_slice(&self.bytes[at..at + 8]);
        u64::from_le_bytes(word)
    }

    /// Loads up to eight bytes, unless that needs a new term.
    #[inline(always)]
    pub fn load(&self, at: u32, length: u32) -> Option<Value> {
        let span = span(at, length);
        let word = self.word(at) & narrow_mask(8 * length);
        if (self.symbolic | self.pointers) & span == 0 {
            return Some(Value::concrete(word));
        }
        let value = if self.symbolic & span == 0 {
            Value::concrete(word)
        } else if self.symbolic & span == span && word == whole_parts(length) {
            let terms = &self.terms.as_ref()?[at as usize..(at + length) as usize];
            Value::symbolic(terms[0].filter(|_| terms.iter().all(|term| *term == terms[0]))?)
        } else {
            return None;
        };
        Some(value.with_origin(self.origin(at, length)))
    }

    /// Stores up to eight bytes. A term must have exactly that many.
    #[inline(always)]
    pub fn store(&mut self, at: u32, length: u32, value: Value) {
        let span = span(at, length);
        let word = match value.form() {
            Form::Bits(bits) => {
                self.symbolic &= !span;
                bits
            }
            Form::Term(term) => {
                self.symbolic |= span;
                self.terms_mut()[at as usize..(at + length) as usize].fill(Some(term));
                whole_parts(length)
            }
        };
        let word = self.word(at) & !narrow_mask(8 * length) | word;
        let start = (at % PAGE) as usize;
        self.bytes[start..start + 8].copy_from_slice(&word.to_le_bytes());
        self.set_origin(at, length, value.origin());
    }

    /// A bit for at least each byte whose cell or origin differs.
    pub fn may_differ_from(&self, other: &Page) -> u64 {
        let mut bits = (self.symbolic ^ other.symbolic) | (self.pointers ^ other.pointers);
        for at in (0..PAGE)
            .step_by(8)
            .filter(|&at| self.word(at) != other.word(at))
        {
            bits |= span(at, 8);
        }
        if self.terms != other.terms {
            bits |= self.symbolic;
        }
        if self.origins != other.origins || self.pointers != other.pointers {
            // An origin belongs to a whole word, of which some bytes may have been overwritten.
            let words = (0..PAGE)
                .step_by(POINTER_ALIGN as usize)
                .map(|at| span(at, POINTER_ALIGN));
            bits |= words
                .filter(|word| word & (self.pointers | other.pointers) != 0)
                .sum::<u64>();
        }
        bits
    }

    /// All that it holds, but for which terms those are.
    pub fn shape(&self) -> impl std::hash::Hash {
        let words = (0..PAGE)
            .step_by(POINTER_ALIGN as usize)
            .filter(|_| self.pointers != 0);
        let origins = words.map(|at| {
            self.origin(at, POINTER_ALIGN)
                .map_terms(&mut |_| Term::from_bits(1))
        });
        (
            &self.bytes[..PAGE as usize],
            self.symbolic,
            Vec::from_iter(origins),
        )
    }

    #[inline(always)]
    pub(super) fn origins_mut(&mut self) -> &mut [Origin; (PAGE / POINTER_ALIGN) as usize] {
        self.origins.get_or_insert_with(Box::default)
    }

    fn terms_mut(&mut self) -> &mut [Option<Term>; PAGE as usize] {
        self.terms.get_or_insert_with(|| Box::new([None; _]))
    }

    /// The origin of the pointer that these bytes hold, if they hold one whole.
    #[inline(always)]
    pub fn origin(&self, at: u32, length: u32) -> Origin {
        let span = span(at, length);
        match &self.origins {
            Some(origins)
                if self.pointers & span == span && (at | length).is_multiple_of(POINTER_ALIGN) =>
            {
                origins[(at % PAGE / POINTER_ALIGN) as usize]
            }
            _ => Origin::NONE,
        }
    }

    #[inline(always)]
    pub fn set_origin(&mut self, at: u32, length: u32, origin: Origin) {
        if origin == Origin::NONE || !(at | length).is_multiple_of(POINTER_ALIGN) {
            self.pointers &= !span(at, length);
        } else {
            self.pointers |= span(at, length);
            let origins = self.origins_mut();
            origins[(at / POINTER_ALIGN) as usize] = origin;
            origins[((at + length) / POINTER_ALIGN - 1) as usize] = origin;
        }
    }

    pub fn has_origins(&self, at: u32, length: u32) -> bool {
        self.pointers & span(at, length) != 0
    }

    /// The bytes, if they are all concrete.
    pub fn plain(&self, at: u32, length: u32) -> Option<&[u8]> {
        (self.symbolic & span(at, length) == 0)
            .then(|| &self.bytes[at as usize..(at + length) as usize])
    }

    pub fn is_backed(&self, at: u32, length: u32) -> bool {
        let span = span(at, length);
        self.symbolic & span == span
            && self.bytes[at as usize..][..length as usize]
                .iter()
                .all(|&byte| byte == BACKED)
    }

    pub fn set_plain(&mut self, at: u32, bytes: &[u8]) {
        let span = span(at, bytes.len() as u32);
        self.bytes[at as usize..][..bytes.len()].copy_from_slice(bytes);
        self.symbolic &= !span;
        self.pointers &= !span;
    }

    pub fn cell(&self, at: u32) -> Cell {
        let byte = self.bytes[at as usize];
        match byte {
            _ if self.symbolic >> at & 1 == 0 => Cell::Plain(byte),
            BACKED => Cell::Backed,
            UNINITIALISED => Cell::Uninitialised,
            _ => Cell::Part {
                term: self
                    .terms
                    .as_ref()
                    .and_then(|terms| terms[at as usize])
                    .expect("a part has a term"),
                part: byte & !LAST,
                last: byte & LAST != 0,
            },
        }
    }

    pub fn fill(&mut self, at: u32, length: u32, cell: Cell) {
        let range = at as usize..(at + length) as usize;
        let byte = match cell {
            Cell::Plain(byte) => byte,
            Cell::Backed => BACKED,
            Cell::Uninitialised => UNINITIALISED,
            Cell::Part { term, part, last } => {
                self.terms_mut()[range.clone()].fill(Some(term));
                if last { part | LAST } else { part }
            }
        };
        self.bytes[range].fill(byte);
        let span = span(at, length);
        self.pointers &= !span;
        match cell {
            Cell::Plain(_) => self.symbolic &= !span,
            _ => self.symbolic |= span,
        }
    }

    pub fn for_each_term(&self, mut visit: impl FnMut(Term)) {
        if self.terms.is_some() {
            for at in 0..PAGE {
                if let Cell::Part { term, .. } = self.cell(at) {
                    visit(term);
                }
            }
        }
        (0..PAGE)
            .step_by(POINTER_ALIGN as usize)
            .filter_map(|at| self.origin(at, POINTER_ALIGN).choice())
            .for_each(visit);
    }

    /// The page with its terms replaced, or `None` if it has none.
    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Option<Page> {
        let mut changed: Option<Page> = None;
        if self.terms.is_some() {
            for at in 0..PAGE {
                if let Cell::Part { term, .. } = self.cell(at) {
                    changed.get_or_insert_with(|| self.clone()).terms_mut()[at as usize] =
                        Some(map(term));
                }
            }
        }
        for at in (0..PAGE).step_by(POINTER_ALIGN as usize) {
            let origin = self.origin(at, POINTER_ALIGN);
            if origin.choice().is_some() {
                changed.get_or_insert_with(|| self.clone()).set_origin(
                    at,
                    POINTER_ALIGN,
                    origin.map_terms(map),
                );
            }
        }
        changed
    }
}
