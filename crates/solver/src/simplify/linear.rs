//! Writes a comparison of small sums as a bound on one sum in a normal form.
//!
//! `k + 3 < n + 1` and `n != k + 2` then both speak of `n - k`, and intervals can combine them. It is
//! done over the integers, so only where the operands' ranges show that nothing wraps.

use smallvec::SmallVec;

use crate::meaning::mask;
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
        self.atoms.iter().fold((self.constant, self.constant), |(least, most), &(atom, count)| {
            let (low, high) = terms.range(atom);
            let (a, b) = (count * i128::from(low), count * i128::from(high));
            (least + a.min(b), most + a.max(b))
        })
    }

    fn is_small(&self, terms: &Terms) -> bool {
        let (least, most) = self.range(terms);
        -SMALL < least && most < SMALL && self.atoms.iter().all(|(_, count)| count.abs() < SMALL)
    }
}

impl Terms {
    /// `None` unless it is a comparison of such sums, over two or more unknowns.
    pub(crate) fn as_bound_on_sum(&mut self, condition: Term) -> Option<Term> {
        let (difference, is_equation) = match self.op(condition) {
            Op::Not(inner) => return self.as_bound_on_sum(inner).map(|bound| self.not(bound)),
            Op::Equal(left, right) => {
                let difference = self.sum(left, MOST_DEPTH)?.plus(&self.sum(right, MOST_DEPTH)?, -1);
                let ((least, most), modulus) = (difference.range(self), 1i128 << self.width(left));
                (Some(difference).filter(|_| -modulus < least && most < modulus)?, true)
            }
            Op::Less { signed, left, right } => (self.exact(left, signed, MOST_DEPTH)?.plus(&self.exact(right, signed, MOST_DEPTH)?, -1), false),
            _ => return None,
        };
        let mut sum = Some(difference).filter(|sum| sum.atoms.len() > 1 && sum.is_small(self))?;
        sum.atoms.sort_by(|a, b| if self.ordered(a.0, b.0).0 == a.0 { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater });
        let sign = sum.atoms[0].1.signum();
        let mut form = self.zero(32);
        for (atom, count) in sum.atoms {
            let atom = if self.width(atom) > 32 { self.extract(atom, 0, 32) } else { self.zero_extend(atom, 32) };
            let factor = self.constant(32, count.unsigned_abs() as u64);
            let product = self.binary(BinaryOp::Mul, atom, factor);
            form = self.binary(if count * sign > 0 { BinaryOp::Add } else { BinaryOp::Sub }, form, product);
        }
        // The simplifier would take some of these apart again, so they are interned as they are.
        let limit = self.constant(32, (-sum.constant * sign) as u64);
        let op = match (is_equation, sign > 0) {
            (true, _) => Op::Equal(form, limit),
            (false, true) => Op::Less { signed: true, left: form, right: limit },
            (false, false) => Op::Less { signed: true, left: limit, right: form },
        };
        Some(self.intern(op, 1))
    }

    fn sum(&self, term: Term, depth: u32) -> Option<Sum> {
        let (width, depth) = (Some(self.width(term)).filter(|&width| width <= 64)?, depth.checked_sub(1)?);
        let signed = |value: u64| i128::from(value) - if value > mask(width) / 2 { 1 << width } else { 0 };
        let sum = match self.op(term) {
            Op::Constant(value) => Sum { constant: signed(value), ..Sum::default() },
            Op::Binary(BinaryOp::Add, a, b) => self.sum(a, depth)?.plus(&self.sum(b, depth)?, 1),
            Op::Binary(BinaryOp::Sub, a, b) => self.sum(a, depth)?.plus(&self.sum(b, depth)?, -1),
            Op::Binary(BinaryOp::Mul, a, b) => Sum::default().plus(&self.sum(a, depth)?, signed(self.as_u64(b)?)),
            Op::ZeroExtend(inner) => self.exact(inner, false, depth)?,
            Op::SignExtend(inner) => self.exact(inner, true, depth)?,
            _ => atom(term),
        };
        sum.is_small(self).then_some(sum)
    }

    /// A sum that is the term's value, and not merely congruent to it.
    fn exact(&self, term: Term, signed: bool, depth: u32) -> Option<Sum> {
        let width = Some(self.width(term)).filter(|&width| width <= 64)?;
        let first = if signed { -(1i128 << (width - 1)) } else { 0 };
        let fits = |sum: &Sum| {
            let (least, most) = sum.range(self);
            first <= least && most < first + (1 << width)
        };
        let whole = || Some(self.as_u64(term).map_or(atom(term), |value| Sum { constant: value.into(), ..Sum::default() }));
        self.sum(term, depth).filter(fits).or_else(|| whole().filter(|sum| fits(sum) && sum.is_small(self)))
    }
}

fn atom(term: Term) -> Sum {
    Sum { atoms: SmallVec::from_slice(&[(term, 1)]), constant: 0 }
}
