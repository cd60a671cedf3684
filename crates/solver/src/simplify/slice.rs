//! Rules for taking terms apart and putting them together.
//!
//! Joining the slices of a term gives the term back, and truncation moves toward the leaves, so
//! that 64-bit address arithmetic shrinks to the bits that matter.

use crate::meaning::mask;
use crate::term::BinaryOp::*;
use crate::term::{Call, Op, Term, Terms};

/// The most operations that one truncation is pushed through.
const TRUNCATION_FUEL: u32 = 8;

/// Concatenations up to this width nest to the right, however they were built.
const REASSOCIATED_WIDTH: u32 = 128;

impl Terms {
    /// `width` bits, from bit `low` upward.
    #[inline]
    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        self.memoised(Call::Extract, [term.to_bits(), low, width], move |terms| {
            assert!(
                width > 0 && low + width <= terms.width(term),
                "a slice outside its term"
            );
            terms.slice(term, low, width, &mut { TRUNCATION_FUEL })
        })
    }

    fn slice(&mut self, term: Term, low: u32, width: u32, fuel: &mut u32) -> Term {
        if width == self.width(term) {
            return term;
        }
        let op = self.op(term);
        // Whole bytes are left as slices, so that a word that is copied byte by byte joins up again.
        let is_field = !(low | width).is_multiple_of(8);
        let rewritten = crate::deep(|| match op {
            Op::Extract(inner, start) => Some(self.slice(inner, start + low, width, fuel)),
            Op::Concat(high, rest) => Some(match self.width(rest) {
                split if low >= split => self.slice(high, low - split, width, fuel),
                split if low + width <= split => self.slice(rest, low, width, fuel),
                split => {
                    let high = self.slice(high, 0, low + width - split, fuel);
                    let rest = self.slice(rest, low, split - low, fuel);
                    self.concat(high, rest)
                }
            }),
            Op::ZeroExtend(inner) if low >= self.width(inner) => Some(self.zero(width)),
            Op::ZeroExtend(inner) | Op::SignExtend(inner) => {
                let low = low.min(self.width(inner) - 1);
                let kept = self.slice(inner, low, width.min(self.width(inner) - low), fuel);
                Some(self.extend(op == Op::SignExtend(inner), kept, width))
            }
            _ if *fuel == 0 => None,
            Op::Not(_) | Op::Binary(Add | Sub | Mul | And | Or | Xor, ..) if low == 0 => {
                *fuel -= 1;
                Some(
                    match op.map(|operand| self.slice(operand, 0, width, fuel)) {
                        Op::Binary(op, a, b) => self.binary(op, a, b),
                        Op::Not(a) => self.not(a),
                        _ => unreachable!("mapping keeps the operation"),
                    },
                )
            }
            // A bit reader adds shifted bytes to a word, and most of its fields lie in one of them.
            Op::Binary(Add | Or, a, b) if is_field && self.share_no_bit(a, b) => {
                *fuel -= 1;
                let [a, b] = [a, b].map(|operand| self.slice(operand, low, width, fuel));
                Some(self.or(a, b))
            }
            Op::Binary(Mul, base, factor) => match self.as_power_of_two(factor) {
                Some(shift) if shift <= low && (is_field || (low - shift).is_multiple_of(8)) => {
                    Some(self.slice(base, low - shift, width, fuel))
                }
                Some(shift) if is_field && shift < low + width => {
                    let high = self.slice(base, 0, low + width - shift, fuel);
                    let zeros = self.zero(shift - low);
                    Some(self.concat(high, zeros))
                }
                _ => None,
            },
            _ => self.map_constant_choice(term, |terms, arm| terms.extract(arm, low, width)),
        });
        rewritten.unwrap_or_else(|| self.fold_or_intern(Op::Extract(term, low), width))
    }

    fn share_no_bit(&self, a: Term, b: Term) -> bool {
        let width = self.width(a);
        width <= 64 && self.facts(a).zeros | self.facts(b).zeros == mask(width)
    }

    #[inline]
    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        self.memoised(
            Call::Concat,
            [high.to_bits(), low.to_bits(), 0],
            move |terms| terms.simplify_concat(high, low),
        )
    }

    fn simplify_concat(&mut self, high: Term, low: Term) -> Term {
        let width = self.width(high) + self.width(low);
        if let Some(joined) = self.rejoin(high, low) {
            return joined;
        }
        match (self.op(high), self.op(low)) {
            (Op::Constant(0), _) => return self.zero_extend(low, width),
            (Op::ZeroExtend(inner), _) | (Op::SignExtend(inner), _) => {
                let joined = self.concat(inner, low);
                return self.extend(self.op(high) == Op::SignExtend(inner), joined, width);
            }
            (Op::Concat(top, middle), _) if width <= REASSOCIATED_WIDTH => {
                let rest = self.concat(middle, low);
                return self.concat(top, rest);
            }
            (_, Op::Concat(middle, bottom)) => {
                if let Some(joined) = self.rejoin(high, middle) {
                    return self.concat(joined, bottom);
                }
            }
            _ => {}
        }
        self.intern(Op::Concat(high, low), width)
    }

    /// One term for two that are neighbouring parts of it.
    fn rejoin(&mut self, high: Term, low: Term) -> Option<Term> {
        let split = self.width(low);
        let width = self.width(high) + split;
        if self.width(high) == 1
            && !self.is_constant(high)
            && self.extract(low, split - 1, 1) == high
        {
            return Some(self.sign_extend(low, width));
        }
        match (self.op(high), self.op(low)) {
            // The low slice may have been rewritten, so compare it with a fresh one.
            (Op::Extract(whole, start), _) if start >= split => {
                (self.extract(whole, start - split, split) == low)
                    .then(|| self.extract(whole, start - split, width))
            }
            (Op::Read(array, above), Op::Read(other, index)) if array == other && width <= 64 => {
                (self.offset(index, split / 8) == above).then(|| self.read(array, index, width / 8))
            }
            _ => self.fold(Op::Concat(high, low), width),
        }
    }

    #[inline]
    pub fn zero_extend(&mut self, term: Term, width: u32) -> Term {
        self.memoised(Call::ZeroExtend, [term.to_bits(), width, 0], move |terms| {
            terms.simplify_extension(false, term, width)
        })
    }

    #[inline]
    pub fn sign_extend(&mut self, term: Term, width: u32) -> Term {
        self.memoised(Call::SignExtend, [term.to_bits(), width, 0], move |terms| {
            terms.simplify_extension(true, term, width)
        })
    }

    pub(super) fn extend(&mut self, signed: bool, term: Term, width: u32) -> Term {
        if signed {
            self.sign_extend(term, width)
        } else {
            self.zero_extend(term, width)
        }
    }

    fn simplify_extension(&mut self, signed: bool, term: Term, width: u32) -> Term {
        assert!(width >= self.width(term), "an extension to fewer bits");
        match self.op(term) {
            _ if width == self.width(term) => term,
            Op::ZeroExtend(inner) => self.zero_extend(inner, width),
            Op::SignExtend(inner) if signed => self.sign_extend(inner, width),
            _ if signed && self.is_non_negative(term) => self.zero_extend(term, width),
            _ => self
                .map_constant_choice(term, |terms, arm| terms.extend(signed, arm, width))
                .unwrap_or_else(|| {
                    self.fold_or_intern(
                        if signed {
                            Op::SignExtend(term)
                        } else {
                            Op::ZeroExtend(term)
                        },
                        width,
                    )
                }),
        }
    }

    /// Some bits of a term, moved to the bottom of a term of the same width.
    pub(super) fn zero_extended_slice(&mut self, term: Term, low: u32, width: u32) -> Term {
        let slice = self.extract(term, low, width);
        self.zero_extend(slice, self.width(term))
    }

    /// Two narrower terms of one width, if `a` and `b` are both such extensions of them.
    pub(super) fn narrowed(&mut self, signed: bool, a: Term, b: Term) -> Option<(Term, Term)> {
        let needed = |term| match self.op(term) {
            Op::ZeroExtend(inner) if !signed => Some(self.width(inner)),
            Op::SignExtend(inner) if signed => Some(self.width(inner)),
            _ => self.is_constant(term).then_some(1),
        };
        let (narrow, width) = (needed(a)?.max(needed(b)?), self.width(a));
        let mut shrink = |term| {
            let shrunk = self.extract(term, 0, narrow);
            (!self.is_constant(term) || self.extend(signed, shrunk, width) == term)
                .then_some(shrunk)
        };
        (narrow < width).then(|| shrink(a).zip(shrink(b)))?
    }

    /// A little-endian word of `count` bytes.
    pub(crate) fn join_bytes(
        &mut self,
        count: u32,
        mut byte: impl FnMut(&mut Terms, u32) -> Term,
    ) -> Term {
        let first = byte(self, 0);
        (1..count).fold(first, |word, index| {
            let next = byte(self, index);
            self.concat(next, word)
        })
    }
}
