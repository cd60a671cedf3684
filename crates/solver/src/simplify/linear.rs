//! Writes a comparison of small sums as a bound on one sum in a normal form.
//!
//! `k + 3 < n + 1` and `n != k + 2` then both speak of `n - k`, and intervals can combine them. It is
//! done over the integers, so only where the operands' ranges show that nothing wraps.

use smallvec::SmallVec;

use crate::meaning::to_signed;
use crate::term::{BinaryOp, Op, Term, Terms};

/// Sums stay far enough below this for 32 signed bits to hold them.
const SMALL: i128 = 1 << 24;
const MOST_DEPTH: u32 = 12;

/// `Σ factor × atom + constant`, which a term equals modulo its width.
#[derive(Clone, Default)]
struct Sum {
    atoms: SmallVec<[(Term, i128); 4]>,
    constant: i128,
}

impl Sum {
    fn plus(mut self, other: &Sum, factor: i128) -> Sum {
        for &(atom, count) in &other.atoms {
            match self.atoms.iter_mut().find(|(known, _)| *known == atom) {
                Some((_, known)) => *known += count * factor,
                None => self.atoms.push((atom, count * factor)),
            }
        }
        self.atoms.retain(|(_, count)| *count != 0);
        self.constant += other.constant * factor;
        self
    }

    fn range(&self, terms: &Terms) -> (i128, i128) {
        self.atoms.iter().fold(
            (self.constant, self.constant),
            |(least, most), &(atom, count)| {
                let (low, high) = terms.range(atom);
                let (a, b) = (count * i128::from(low), count * i128::from(high));
                (least + a.min(b), most + a.max(b))
            },
        )
    }

    /// Whether it moves within a small range, wherever that lies.
    fn is_narrow(&self, terms: &Terms) -> bool {
        let (least, most) = self.range(terms);
        most - least < SMALL
            && self.constant.abs() < 1 << 64
            && self.atoms.iter().all(|&(atom, count)| {
                count.abs() < SMALL && i128::from(terms.range(atom).1) < SMALL
            })
    }

    fn lies_in(&self, terms: &Terms, first: i128, width: u32) -> bool {
        let (least, most) = self.range(terms);
        first <= least && most < first + (1 << width)
    }
}

impl Terms {
    /// `None` unless it is a comparison of such sums, over two or more unknowns.
    pub fn as_bound_on_sum(&mut self, condition: Term) -> Option<Term> {
        let (left, right, signed) = match self.op(condition) {
            Op::Not(inner) => return self.as_bound_on_sum(inner).map(|bound| self.not(bound)),
            Op::Equal(left, right) => (left, right, None),
            Op::Less {
                signed,
                left,
                right,
            } => (left, right, Some(signed)),
            _ => return None,
        };
        let (width, left, right) = (
            self.width(left),
            self.sum(left, MOST_DEPTH)?,
            self.sum(right, MOST_DEPTH)?,
        );
        let difference = Some(left.clone().plus(&right, -1)).filter(|sum| sum.atoms.len() > 1)?;
        let both_lie_in = |terms: &Terms, first| {
            left.lies_in(terms, first, width) && right.lies_in(terms, first, width)
        };
        let (least_signed, (least, most)) = (-(1i128 << (width - 1)), difference.range(self));
        match signed {
            None if -(1 << width) < least && most < 1 << width => self.bound(difference, true),
            Some(true) if both_lie_in(self, least_signed) => self.bound(difference, false),
            Some(false) if both_lie_in(self, 0) => self.bound(difference, false),
            // Unsigned, a negative sum is above all others.
            Some(false) if both_lie_in(self, least_signed) => {
                let (is_less, left_is_negative, right_is_negative) = (
                    self.bound(difference, false)?,
                    self.bound(left, false)?,
                    self.bound(right, false)?,
                );
                let (left_is_natural, both) = (
                    self.not(left_is_negative),
                    self.and(is_less, right_is_negative),
                );
                let either = self.or(is_less, right_is_negative);
                Some(self.ite(left_is_natural, either, both))
            }
            _ => None,
        }
    }

    /// That the sum is zero, or else that it is negative.
    fn bound(&mut self, mut sum: Sum, is_equation: bool) -> Option<Term> {
        let (least, most) = sum.range(self);
        if least > 0 || most < 0 || (least == 0 && (most == 0 || !is_equation)) {
            return Some(self.boolean(if is_equation { least == 0 } else { most < 0 }));
        }
        sum = Some(sum).filter(|sum| sum.is_narrow(self) && sum.constant.abs() < SMALL)?;
        sum.atoms.sort_by_key(|&(atom, _)| self.rank(atom));
        let sign = sum.atoms[0].1.signum();
        let mut form = self.zero(32);
        for (atom, count) in sum.atoms {
            let atom = if self.width(atom) > 32 {
                self.extract(atom, 0, 32)
            } else {
                self.zero_extend(atom, 32)
            };
            let factor = self.constant(32, count.unsigned_abs() as u64);
            let product = self.binary(BinaryOp::Mul, atom, factor);
            form = self.binary(
                if count * sign > 0 {
                    BinaryOp::Add
                } else {
                    BinaryOp::Sub
                },
                form,
                product,
            );
        }
        // The simplifier would take some of these apart again, so they are interned as they are.
        let limit = self.constant(32, (-sum.constant * sign) as u64);
        let op = match (is_equation, sign > 0) {
            (true, _) => Op::Equal(form, limit),
            (false, true) => Op::Less {
                signed: true,
                left: form,
                right: limit,
            },
            (false, false) => Op::Less {
                signed: true,
                left: limit,
                right: form,
            },
        };
        Some(self.intern(op, 1))
    }

    fn sum(&self, term: Term, depth: u32) -> Option<Sum> {
        let (width, depth) = (
            Some(self.width(term)).filter(|&width| width <= 64)?,
            depth.checked_sub(1)?,
        );
        let signed = |value| i128::from(to_signed(value, width));
        let sum = match self.op(term) {
            Op::Constant(value) => Sum {
                constant: signed(value),
                ..Sum::default()
            },
            Op::Binary(BinaryOp::Add, a, b) => self.sum(a, depth)?.plus(&self.sum(b, depth)?, 1),
            Op::Binary(BinaryOp::Sub, a, b) => self.sum(a, depth)?.plus(&self.sum(b, depth)?, -1),
            Op::Binary(BinaryOp::Mul, a, b) => Sum::default().plus(
                &self.sum(a, depth)?,
                Some(signed(self.as_u64(b)?)).filter(|factor| factor.abs() < SMALL)?,
            ),
            Op::ZeroExtend(inner) => self
                .sum(inner, depth)
                .filter(|sum| sum.lies_in(self, 0, self.width(inner)))
                .unwrap_or(atom(inner)),
            Op::SignExtend(inner) => self.sum(inner, depth).filter(|sum| {
                sum.lies_in(self, -(1 << (self.width(inner) - 1)), self.width(inner))
            })?,
            _ => atom(term),
        };
        sum.is_narrow(self).then_some(sum)
    }
}

fn atom(term: Term) -> Sum {
    Sum {
        atoms: SmallVec::from_slice(&[(term, 1)]),
        constant: 0,
    }
}
