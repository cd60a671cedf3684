//! Rules for arithmetic.
//!
//! A sum keeps its constant outermost and on the right, so `h + 1 + 1` and `2 + h` are one term.
//! A left shift by a constant is a multiplication; a right shift is an extension of a slice.

use crate::term::BinaryOp::{self, *};
use crate::term::{Comparison, Op, OverflowOp, Term, Terms};

/// How deep in a sum to look for a summand that cancels.
const CANCEL_DEPTH: u32 = 3;

impl Terms {
    pub(super) fn rewrite_add(&mut self, a: Term, b: Term) -> Option<Term> {
        if self.is_zero(b) {
            return Some(a);
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some((base, offset)) = self.with_constant(Add, a) {
                let (inner, outer) = if self.is_constant(b) {
                    (offset, base)
                } else {
                    (base, offset)
                };
                let sum = self.add(inner, b);
                return Some(self.add(sum, outer));
            }
        }
        for (a, b) in [(a, b), (b, a)] {
            match self.op(a) {
                Op::Binary(Sub, left, right) if right == b => return Some(left),
                Op::Binary(Sub, left, right) if self.is_zero(left) && !self.is_constant(b) => {
                    return Some(self.sub(b, right));
                }
                _ => {}
            }
        }
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(sum, summand)| self.with_like_summand(sum, summand, CANCEL_DEPTH))
    }

    /// `sum + summand`, if the sum visibly has a multiple of the same term. So a pointer that moves by a
    /// symbolic stride stays one product.
    fn with_like_summand(&mut self, sum: Term, summand: Term, depth: u32) -> Option<Term> {
        let base_of = |term| {
            self.with_constant(Mul, term)
                .map_or(term, |product| product.0)
        };
        let base = base_of(summand);
        if base == base_of(sum) {
            let one = self.constant(self.width(sum), 1);
            let [a, b] = [sum, summand].map(|term| {
                self.with_constant(Mul, term)
                    .map_or(one, |product| product.1)
            });
            let factor = self.add(a, b);
            return Some(self.binary(Mul, base, factor));
        }
        let (Op::Binary(Add, left, right), 1..) = (self.op(sum), depth) else {
            return None;
        };
        [(left, right), (right, left)]
            .into_iter()
            .find_map(|(changed, kept)| {
                let changed = self.with_like_summand(changed, summand, depth - 1)?;
                Some(self.add(changed, kept))
            })
    }

    pub(super) fn rewrite_sub(&mut self, a: Term, b: Term) -> Option<Term> {
        if self.is_constant(b) {
            let negated = self.negate(b);
            return Some(self.add(a, negated));
        }
        if let Some((base, offset)) = self.with_constant(Add, b) {
            let difference = self.sub(a, base);
            return Some(self.sub(difference, offset));
        }
        if let Some((base, offset)) = self.with_constant(Add, a) {
            let difference = self.sub(base, b);
            return Some(self.add(difference, offset));
        }
        if self.is_constant(a) && !self.is_zero(a) {
            let negated = self.negate(b);
            return Some(self.add(negated, a));
        }
        if let Some(rest) = self.without_summand(a, b, CANCEL_DEPTH) {
            return Some(rest);
        }
        match self.op(b) {
            Op::Binary(Sub, left, right) if left == a => Some(right),
            Op::Binary(Sub, left, right) if self.is_zero(left) => Some(self.add(a, right)),
            Op::Binary(Add, left, right) => {
                [(left, right), (right, left)]
                    .into_iter()
                    .find_map(|(gone, kept)| {
                        let rest = self.without_summand(a, gone, CANCEL_DEPTH)?;
                        Some(self.sub(rest, kept))
                    })
            }
            _ => None,
        }
    }

    fn negate(&mut self, term: Term) -> Term {
        let (width, zero) = (self.width(term), self.zero(self.width(term)));
        self.fold(Op::Binary(Sub, zero, term), width)
            .unwrap_or_else(|| self.sub(zero, term))
    }

    /// `sum - summand`, if the sum visibly contains it.
    fn without_summand(&mut self, sum: Term, summand: Term, depth: u32) -> Option<Term> {
        if sum == summand {
            return Some(self.zero(self.width(sum)));
        }
        let depth = depth.checked_sub(1)?;
        let Op::Binary(op @ (Add | Sub), left, right) = self.op(sum) else {
            return None;
        };
        if let Some(left) = self.without_summand(left, summand, depth) {
            return Some(self.binary(op, left, right));
        }
        let right = (op == Add).then(|| self.without_summand(right, summand, depth))??;
        Some(self.add(left, right))
    }

    pub(super) fn rewrite_mul(&mut self, a: Term, b: Term) -> Option<Term> {
        match self.as_u64(b) {
            Some(0) => return Some(b),
            Some(1) => return Some(a),
            _ if !self.is_constant(b) => return None,
            _ if self.is_all_ones(b) => return Some(self.negate(a)),
            _ => {}
        }
        if let Some((base, factor)) = self.with_constant(Mul, a) {
            let factor = self.binary(Mul, factor, b);
            return Some(self.binary(Mul, base, factor));
        }
        let (base, offset) = self.with_constant(Add, a)?;
        let (base, offset) = (self.binary(Mul, base, b), self.binary(Mul, offset, b));
        Some(self.add(base, offset))
    }

    pub(super) fn rewrite_division(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        if self.as_u64(b) == Some(1) {
            return Some(if matches!(op, UDiv | SDiv) {
                a
            } else {
                self.zero(width)
            });
        }
        if matches!(op, UDiv | SDiv)
            && let Some(unscaled) = self.exact_quotient(op == SDiv, a, b)
        {
            return Some(unscaled);
        }
        match (op, self.as_power_of_two(b)) {
            (SDiv | SRem, _) => (self.is_non_negative(a) && self.is_non_negative(b))
                .then(|| self.binary(if op == SDiv { UDiv } else { URem }, a, b)),
            (UDiv, Some(exponent)) => Some(self.zero_extended_slice(a, exponent, width - exponent)),
            (URem, Some(exponent)) => Some(self.zero_extended_slice(a, 0, exponent)),
            (URem, None) if width <= 64 && self.range(a).1 < self.range(b).0 => Some(a),
            _ => None,
        }
    }

    /// `x`, if `product` is `x * factor` for a positive factor and the product never overflows.
    pub(super) fn exact_quotient(&self, signed: bool, product: Term, factor: Term) -> Option<Term> {
        let (base, found) = self.with_constant(Mul, product)?;
        let width = self.width(base);
        if found != factor || width > 64 || !self.is_non_negative(factor) {
            return None;
        }
        let factor = i128::from(self.as_u64(factor)?);
        let (min, max) = self.facts(base).extremes(signed, width);
        let limit = 1 << (width - u32::from(signed));
        (-limit <= min * factor && max * factor < limit).then_some(base)
    }

    pub(super) fn rewrite_shift(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        if self.is_zero(a) || self.is_zero(b) {
            return Some(a);
        }
        if !self.is_constant(b) {
            return (op == AShr && self.is_non_negative(a)).then(|| self.binary(LShr, a, b));
        }
        let amount = self
            .as_u64(b)
            .map_or(width, |amount| amount.min(width.into()) as u32);
        Some(match op {
            AShr => {
                let low = amount.min(width - 1);
                let kept = self.extract(a, low, width - low);
                self.sign_extend(kept, width)
            }
            _ if amount == width => self.zero(width),
            LShr => self.zero_extended_slice(a, amount, width - amount),
            _ if width <= 64 => {
                let factor = self.power_of_two(width, amount);
                self.binary(Mul, a, factor)
            }
            _ => {
                let (kept, zeros) = (self.extract(a, 0, width - amount), self.zero(amount));
                self.concat(kept, zeros)
            }
        })
    }

    /// Whether the exact result of an operation lies outside the operands' type.
    pub fn overflows(&mut self, op: OverflowOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let (signed, arithmetic) = match op {
            OverflowOp::UnsignedSub => return self.compare(Comparison::Ult, a, b),
            OverflowOp::UnsignedAdd => {
                let room = self.not(b);
                return self.compare(Comparison::Ult, room, a);
            }
            OverflowOp::SignedAdd => (true, Add),
            OverflowOp::SignedSub => (true, Sub),
            OverflowOp::SignedMul => (true, Mul),
            OverflowOp::UnsignedMul => (false, Mul),
        };
        if width <= 64 && self.always_fits(arithmetic, signed, a, b) {
            return self.boolean(false);
        }
        // Compute exactly, then move the type's least value to zero: intervals follow each step.
        let exact_width = if arithmetic == Mul {
            2 * width
        } else {
            width + 1
        };
        let (a, b) = (
            self.extend(signed, a, exact_width),
            self.extend(signed, b, exact_width),
        );
        let mut exact = self.binary(arithmetic, a, b);
        if signed {
            let bias = self.power_of_two(exact_width, width - 1);
            exact = self.add(exact, bias);
        }
        let limit = self.power_of_two(exact_width, width);
        self.compare(Comparison::Ule, limit, exact)
    }

    fn always_fits(&self, op: BinaryOp, signed: bool, a: Term, b: Term) -> bool {
        let width = self.width(a);
        let (a, b) = (
            self.facts(a).extremes(signed, width),
            self.facts(b).extremes(signed, width),
        );
        let limit = 1 << (width - u32::from(signed));
        [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)]
            .into_iter()
            .all(|(a, b)| {
                let exact = match op {
                    Add => a + b,
                    Sub => a - b,
                    _ => a.saturating_mul(b),
                };
                (-limit..limit).contains(&exact)
            })
    }
}
