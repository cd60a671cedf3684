//! Rules for logic on bits, which includes booleans, and for if-then-else.

use crate::meaning::mask;
use crate::term::BinaryOp::{self, *};
use crate::term::{Call, Op, Term, Terms, UnaryOp};

impl Terms {
    /// Flips every bit.
    #[inline]
    pub fn not(&mut self, term: Term) -> Term {
        self.memoised(
            Call::Not,
            [term.to_bits(), 0, 0],
            move |terms| match terms.op(term) {
                Op::Not(inner) => inner,
                _ => terms.fold_or_intern(Op::Not(term), terms.width(term)),
            },
        )
    }

    /// `SwapBytes` needs a whole number of bytes.
    pub fn unary(&mut self, op: UnaryOp, term: Term) -> Term {
        let width = self.width(term);
        if op != UnaryOp::SwapBytes {
            return self.fold_or_intern(Op::Unary(op, term), width);
        }
        assert!(
            width.is_multiple_of(8),
            "{width} bits are not a whole number of bytes"
        );
        self.join_bytes(width / 8, |terms, index| {
            terms.extract(term, width - 8 * (index + 1), 8)
        })
    }

    pub(super) fn fold_or_intern(&mut self, op: Op, width: u32) -> Term {
        self.fold(op, width)
            .unwrap_or_else(|| self.intern(op, width))
    }

    pub(super) fn rewrite_bitwise(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        if a == b {
            return Some(if op == Xor { self.zero(width) } else { a });
        }
        if self.op(a) == Op::Not(b) || self.op(b) == Op::Not(a) {
            return Some(if op == And {
                self.zero(width)
            } else {
                self.all_ones(width)
            });
        }
        match (op, self.is_zero(b), self.is_all_ones(b)) {
            (And, true, _) | (Or, _, true) => return Some(b),
            (Or | Xor, true, _) | (And, _, true) => return Some(a),
            (Xor, _, true) => return Some(self.not(a)),
            _ => {}
        }
        if self.is_constant(b)
            && let Some((base, constant)) = self.with_constant(op, a)
        {
            let constant = self.binary(op, constant, b);
            return Some(self.binary(op, base, constant));
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some(rewritten) = self
                .absorb(op, a, b)
                .or_else(|| self.by_known_bits(op, a, b))
            {
                return Some(rewritten);
            }
        }
        let (a, b) = self.narrowed(false, a, b)?;
        let narrow = self.binary(op, a, b);
        Some(self.zero_extend(narrow, width))
    }

    /// Simplifies `a op b` where `b` is also an operand of `a`.
    fn absorb(&self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let Op::Binary(inner, left, right) = self.op(a) else {
            return None;
        };
        let other = if left == b {
            right
        } else {
            Some(left).filter(|_| right == b)?
        };
        match (op, inner) {
            (Xor, Xor) => Some(other),
            (And, And) | (Or, Or) => Some(a),
            (And, Or) | (Or, And) => Some(b),
            _ => None,
        }
    }

    fn by_known_bits(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = Some(self.width(a)).filter(|&width| width <= 64)?;
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        match op {
            And if of_a.zeros | of_b.ones == mask(width) => Some(a),
            Or if of_a.ones | of_b.zeros == mask(width) => Some(a),
            And => {
                let kept = self
                    .as_u64(b)
                    .filter(|bits| bits & (bits + 1) == 0)?
                    .count_ones();
                Some(self.zero_extended_slice(a, 0, kept))
            }
            // Parsers assemble words from bytes with shifts and ors.
            Or if !self.is_constant(a) && !self.is_constant(b) => {
                let split = of_a.trailing_zeros();
                ((1..width).contains(&split) && self.range(b).1 >> split == 0).then(|| {
                    let (high, low) = (
                        self.extract(a, split, width - split),
                        self.extract(b, 0, split),
                    );
                    self.concat(high, low)
                })
            }
            _ => None,
        }
    }

    /// `then` if the one-bit condition is set, else `otherwise`. The arms are not arrays.
    #[inline]
    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.memoised(
            Call::Ite,
            [condition, then, otherwise].map(Term::to_bits),
            move |terms| terms.simplify_ite(condition, then, otherwise),
        )
    }

    fn simplify_ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let width = self.width(a);
        assert!(
            self.width(condition) == 1 && self.width(b) == width,
            "an ill-formed if-then-else"
        );
        match (self.op(condition), self.op(a), self.op(b)) {
            _ if a == b => a,
            (Op::Constant(0), ..) => b,
            (Op::Constant(_), ..) => a,
            (Op::Not(negated), ..) => self.ite(negated, b, a),
            (_, Op::Ite(inner, a, _), _) if inner == condition => self.ite(condition, a, b),
            (_, _, Op::Ite(inner, _, b)) if inner == condition => self.ite(condition, a, b),
            (_, Op::Constant(1), _) if width == 1 => self.or(condition, b),
            (_, _, Op::Constant(0)) if width == 1 => self.and(condition, a),
            (_, Op::Constant(_), _) | (_, _, Op::Constant(_)) if width == 1 => {
                let negated = self.not(condition);
                if self.is_constant(a) {
                    self.and(negated, b)
                } else {
                    self.or(negated, a)
                }
            }
            _ => self.intern(Op::Ite(condition, a, b), width),
        }
    }
}
