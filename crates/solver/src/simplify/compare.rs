//! Rules for comparisons.
//!
//! Only `==` and `<` are stored, at the narrowest width that their operands allow. They are pushed
//! through choices, such as a read over writes, so that paths share their atoms.

use crate::meaning::infer;
use crate::term::BinaryOp::*;
use crate::term::{Call, Comparison, Op, Term, Terms};

/// The most alternatives that a comparison is pushed through.
const CHOICE_LIMIT: u8 = 64;

impl Terms {
    #[inline]
    pub fn compare(&mut self, comparison: Comparison, a: Term, b: Term) -> Term {
        self.memoised(
            Call::Compare(comparison),
            [a.to_bits(), b.to_bits(), 0],
            move |terms| {
                assert_eq!(
                    terms.width(a),
                    terms.width(b),
                    "compared operands differ in width"
                );
                match comparison {
                    Comparison::Eq => terms.simplify_equal(a, b),
                    Comparison::Ult | Comparison::Slt => {
                        terms.simplify_less(comparison == Comparison::Slt, a, b)
                    }
                    Comparison::Ule | Comparison::Sle => {
                        let greater = terms.less(comparison == Comparison::Sle, b, a);
                        terms.not(greater)
                    }
                }
            },
        )
    }

    #[inline]
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        self.compare(Comparison::Eq, a, b)
    }

    fn less(&mut self, signed: bool, a: Term, b: Term) -> Term {
        self.compare(
            if signed {
                Comparison::Slt
            } else {
                Comparison::Ult
            },
            a,
            b,
        )
    }

    /// The result of a comparison, if its operands' values or facts settle it.
    fn decide(&mut self, comparison: Op) -> Option<Term> {
        match infer(self, comparison, 1, |operand| self.facts(operand)).value() {
            Some(result) => Some(self.constant(1, result)),
            None => self.fold(comparison, 1),
        }
    }

    fn simplify_equal(&mut self, a: Term, b: Term) -> Term {
        if a == b {
            return self.boolean(true);
        }
        let (a, b) = self.ordered(a, b);
        if let Some(result) = self.decide(Op::Equal(a, b)) {
            return result;
        }
        if self.width(a) == 1 {
            let different = self.binary(Xor, a, b);
            return self.not(different);
        }
        let simpler = if self.is_constant(b) {
            self.solve_for(a, b)
        } else {
            self.strip_common(a, b)
        };
        if let Some((a, b)) = simpler
            .or_else(|| self.narrowed(false, a, b))
            .or_else(|| self.narrowed(true, a, b))
        {
            return self.equal(a, b);
        }
        for (choice, other) in [(a, b), (b, a)] {
            if self.choices(other) == 1
                && let Some(pushed) =
                    self.push_through(choice, |terms, arm| terms.equal(arm, other))
            {
                return pushed;
            }
        }
        self.equal_with_one_offset(a, b)
    }

    /// Undoes the top operation of `term` in `term == constant`.
    fn solve_for(&mut self, term: Term, constant: Term) -> Option<(Term, Term)> {
        match self.op(term) {
            Op::Not(a) => Some((a, self.not(constant))),
            Op::Binary(Add, a, b) if self.is_constant(b) => Some((a, self.sub(constant, b))),
            Op::Binary(Xor, a, b) if self.is_constant(b) => {
                Some((a, self.binary(Xor, constant, b)))
            }
            Op::Binary(Sub, a, b) if self.is_zero(a) => Some((b, self.sub(a, constant))),
            Op::Binary(Sub | Xor, a, b) if self.is_zero(constant) => Some((a, b)),
            Op::Binary(Mul, _, factor) => {
                let base = self.exact_quotient(false, term, factor)?;
                let remainder = self.binary(URem, constant, factor);
                self.is_zero(remainder)
                    .then(|| (base, self.binary(UDiv, constant, factor)))
            }
            _ => None,
        }
    }

    /// Removes an invertible operation that both sides of an equation apply.
    fn strip_common(&mut self, a: Term, b: Term) -> Option<(Term, Term)> {
        match (self.op(a), self.op(b)) {
            (Op::Not(a), Op::Not(b)) => Some((a, b)),
            (Op::Binary(op @ (Add | Xor), p, q), Op::Binary(other, r, s)) if op == other => {
                let pairings = [(p, r, q, s), (p, s, q, r), (q, r, p, s), (q, s, p, r)];
                pairings
                    .into_iter()
                    .find(|pairing| pairing.0 == pairing.1)
                    .map(|(_, _, a, b)| (a, b))
            }
            (Op::Binary(Mul, _, factor), Op::Binary(Mul, ..)) => {
                [false, true].into_iter().find_map(|signed| {
                    self.exact_quotient(signed, a, factor)
                        .zip(self.exact_quotient(signed, b, factor))
                })
            }
            (Op::Concat(p, q), Op::Concat(r, s)) if p == r => Some((q, s)),
            (Op::Concat(p, q), Op::Concat(r, s)) if q == s => Some((p, r)),
            _ => None,
        }
    }

    /// Gives `x + c == y + d` the form `x == y + (d - c)`, whichever side each came from.
    fn equal_with_one_offset(&mut self, a: Term, b: Term) -> Term {
        let zero = self.zero(self.width(a));
        let split = |term| self.with_constant(Add, term).unwrap_or((term, zero));
        let (mut left, mut right) = (split(a), split(b));
        if left.0 == right.0 {
            return self.equal(left.1, right.1);
        }
        if self.ordered(left.0, right.0).0 != left.0 {
            (left, right) = (right, left);
        }
        let offset = self.sub(right.1, left.1);
        let right = self.add(right.0, offset);
        self.intern(Op::Equal(left.0, right), 1)
    }

    fn simplify_less(&mut self, signed: bool, left: Term, right: Term) -> Term {
        if left == right {
            return self.boolean(false);
        }
        let op = Op::Less {
            signed,
            left,
            right,
        };
        if let Some(result) = self.decide(op) {
            return result;
        }
        if let Some((left, right)) = self.narrowed(false, left, right) {
            return self.less(false, left, right);
        }
        // Sign extension keeps the unsigned order as well as the signed one.
        if let Some((left, right)) = self.narrowed(true, left, right) {
            return self.less(signed, left, right);
        }
        if self.width(left) == 1 {
            let (clear, set) = if signed { (right, left) } else { (left, right) };
            let clear = self.not(clear);
            return self.and(clear, set);
        }
        let pushed = match (self.is_constant(left), self.is_constant(right)) {
            (true, _) => self.push_through(right, |terms, arm| terms.less(signed, left, arm)),
            (_, true) => self.push_through(left, |terms, arm| terms.less(signed, arm, right)),
            _ => None,
        };
        pushed.unwrap_or_else(|| self.intern(op, 1))
    }

    fn push_through(
        &mut self,
        choice: Term,
        mut test: impl FnMut(&mut Terms, Term) -> Term,
    ) -> Option<Term> {
        let (condition, a, b) = self
            .as_ite(choice)
            .filter(|_| self.choices(choice) <= CHOICE_LIMIT)?;
        let (a, b) = (test(self, a), test(self, b));
        Some(self.ite(condition, a, b))
    }
}
