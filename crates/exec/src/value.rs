//! What a register holds: plain bits or a term, and for a pointer the object that it came from.
//!
//! A value is plain data, so registers are copied without touching a reference count. Its width is
//! known from the instruction that uses it. A constant that fits in 64 bits is never held as a term.

use lodestone_solver::{Term, Terms};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Value {
    bits: u64,
    /// The origin, with `SYMBOLIC` set when `bits` names a term.
    tag: u64,
}

pub(crate) const SYMBOLIC: u64 = 1;

impl Value {
    pub const ZERO: Value = Value::concrete(0);

    #[inline(always)]
    pub const fn concrete(bits: u64) -> Value {
        Value { bits, tag: 0 }
    }

    #[inline(always)]
    pub fn pointer(address: u64, origin: Origin) -> Value {
        Value {
            bits: address,
            tag: origin.0,
        }
    }

    /// The term must not be a constant that fits in 64 bits; `from_term` sees to that.
    #[inline(always)]
    pub fn symbolic(term: Term) -> Value {
        Value {
            bits: term.to_bits().into(),
            tag: SYMBOLIC,
        }
    }

    #[inline]
    pub fn from_term(terms: &Terms, term: Term) -> Value {
        terms
            .as_u64(term)
            .map_or(Value::symbolic(term), Value::concrete)
    }

    #[inline(always)]
    pub fn bits(self) -> Option<u64> {
        (self.tag & SYMBOLIC == 0).then_some(self.bits)
    }

    #[inline(always)]
    pub fn term(self) -> Option<Term> {
        (self.tag & SYMBOLIC != 0).then(|| Term::from_bits(self.bits as u32))
    }

    #[inline(always)]
    pub fn form(self) -> Form {
        self.term().map_or(Form::Bits(self.bits), Form::Term)
    }

    #[inline]
    pub fn to_term(self, terms: &mut Terms, width: u32) -> Term {
        self.term()
            .unwrap_or_else(|| terms.constant(width, self.bits))
    }

    #[inline(always)]
    pub fn origin(self) -> Origin {
        Origin(self.tag & !SYMBOLIC)
    }

    /// Whether it is concrete, and came from no object.
    #[inline(always)]
    pub fn is_number(self) -> bool {
        self.tag == 0
    }

    #[inline(always)]
    pub fn with_origin(self, origin: Origin) -> Value {
        Value {
            bits: self.bits,
            tag: self.tag & SYMBOLIC | origin.0,
        }
    }

    /// Truncates or zero-extends a value of `from` bits.
    #[inline(always)]
    pub fn resize(self, terms: &mut Terms, from: u32, to: u32) -> Value {
        match from == to {
            true => self,
            false => self.change_width(terms, from, to),
        }
    }

    #[inline(never)]
    fn change_width(self, terms: &mut Terms, from: u32, to: u32) -> Value {
        match self.form() {
            Form::Bits(bits) => Value::concrete(bits & mask(to)),
            Form::Term(term) => {
                let resized = if to < from {
                    terms.extract(term, 0, to)
                } else {
                    terms.zero_extend(term, to)
                };
                Value::from_term(terms, resized)
            }
        }
    }

    /// `then` where `condition` holds and `otherwise` elsewhere, origins included.
    pub fn select(
        terms: &mut Terms,
        condition: Term,
        width: u32,
        then: Value,
        otherwise: Value,
    ) -> Value {
        if then == otherwise {
            return then;
        }
        let (a, b) = (then.to_term(terms, width), otherwise.to_term(terms, width));
        let chosen = terms.ite(condition, a, b);
        let origin = Origin::select(terms, condition, then.origin(), otherwise.origin());
        Value::from_term(terms, chosen).with_origin(origin)
    }

    pub(crate) fn from_words([bits, tag]: [u64; 2]) -> Value {
        Value { bits, tag }
    }

    pub(crate) fn to_words(self) -> [u64; 2] {
        [self.bits, self.tag]
    }

    pub fn map_terms(self, map: &mut dyn FnMut(Term) -> Term) -> Value {
        let value = self.term().map_or(self, |term| Value::symbolic(map(term)));
        value.with_origin(self.origin().map_terms(map))
    }
}

#[derive(Clone, Copy)]
pub enum Form {
    Bits(u64),
    Term(Term),
}

/// Ones in the low `width` bits, or in all 64.
#[inline(always)]
pub fn mask(width: u32) -> u64 {
    u64::MAX >> 64u32.saturating_sub(width).min(63)
}

/// As `mask`, but cheaper, for a width of 1 to 64.
#[inline(always)]
pub(crate) fn narrow_mask(width: u32) -> u64 {
    u64::MAX.wrapping_shr(width.wrapping_neg())
}

#[inline(always)]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let spare = 64u32.wrapping_sub(width);
    (bits.wrapping_shl(spare) as i64).wrapping_shr(spare)
}

/// The positions of the bits that are set, lowest first.
#[inline]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// The object that a pointer was derived from.
///
/// Bits 1 to 3 hold the kind, and the rest a key. The key of a heap object counts the path's
/// allocations, so it is never used twice. That of a stack object is its position on the stack, the
/// variable that it is an instance of, and a count, so a dangling pointer still says what it was to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Origin(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Global,
    Stack,
    Heap,
    Constant,
}

const KEY_SHIFT: u32 = 4;
const OBJECT: u64 = 0b1000;
const CHOICE: u64 = 0b0010;
const POSITION_BITS: u32 = 22;
const VARIABLE_BITS: u32 = 18;

impl Origin {
    /// An integer, or a pointer rebuilt from one. It is resolved by its address.
    pub const NONE: Origin = Origin(0);
    /// The null pointer plus a symbolic offset, which is in no object wherever it lands.
    pub const NULL: Origin = Origin(0b0100);
    /// The bit that is set in the origin of every object.
    pub(crate) const OBJECT: u64 = OBJECT;
    pub const STACK_POSITIONS: u32 = 1 << POSITION_BITS;
    const UNKNOWN_VARIABLE: u32 = (1 << VARIABLE_BITS) - 1;

    pub fn object(segment: Segment, key: u64) -> Origin {
        Origin(key << KEY_SHIFT | OBJECT | (segment as u64) << 1)
    }

    pub fn stack(position: u32, variable: u32, count: u64) -> Origin {
        let variable = u64::from(variable.min(Origin::UNKNOWN_VARIABLE));
        Origin::object(
            Segment::Stack,
            (count << VARIABLE_BITS | variable) << POSITION_BITS | u64::from(position),
        )
    }

    pub fn from_bits(bits: u64) -> Origin {
        Origin(bits)
    }

    #[inline(always)]
    pub fn segment(self) -> Option<Segment> {
        (self.0 & OBJECT != 0).then_some(match self.0 >> 1 & 3 {
            0 => Segment::Global,
            1 => Segment::Stack,
            2 => Segment::Heap,
            _ => Segment::Constant,
        })
    }

    /// The object's place in its segment's table.
    #[inline(always)]
    pub fn index(self) -> u64 {
        let key = self.0 >> KEY_SHIFT;
        if self.segment() == Some(Segment::Stack) {
            key & mask(POSITION_BITS)
        } else {
            key
        }
    }

    /// Which variable a stack object is, or was.
    pub fn variable(self) -> Option<u32> {
        let variable = (self.0 >> (KEY_SHIFT + POSITION_BITS) & mask(VARIABLE_BITS)) as u32;
        (variable != Origin::UNKNOWN_VARIABLE).then_some(variable)
    }

    /// For a pointer into one of several objects, the term whose value is the origin.
    pub fn choice(self) -> Option<Term> {
        (self.0 & mask(KEY_SHIFT) == CHOICE).then(|| Term::from_bits((self.0 >> KEY_SHIFT) as u32))
    }

    fn from_choice(term: Term) -> Origin {
        Origin(u64::from(term.to_bits()) << KEY_SHIFT | CHOICE)
    }

    pub fn to_term(self, terms: &mut Terms) -> Term {
        self.choice().unwrap_or_else(|| terms.constant(64, self.0))
    }

    pub fn select(terms: &mut Terms, condition: Term, then: Origin, otherwise: Origin) -> Origin {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (then.to_term(terms), otherwise.to_term(terms));
        let chosen = terms.ite(condition, then, otherwise);
        terms
            .as_u64(chosen)
            .map_or(Origin::from_choice(chosen), Origin)
    }

    pub fn map_terms(self, map: &mut dyn FnMut(Term) -> Term) -> Origin {
        self.choice()
            .map_or(self, |term| Origin::from_choice(map(term)))
    }
}
