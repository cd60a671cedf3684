//! The Boolean structure of a condition: its conjuncts, and how deep its connectives go.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::term::{BinaryOp, Op, Term, Terms};

/// The depth of connectives that only joins and choices give.
const LONG_FORMULA: u32 = 6;

impl Terms {
    pub(crate) fn is_long_formula(&self, condition: Term) -> bool {
        self.has_connectives(condition, LONG_FORMULA)
    }

    /// Whether a condition on several bytes has connectives to this depth.
    pub(crate) fn has_connectives(&self, condition: Term, depth: u32) -> bool {
        match self.op(condition) {
            _ if self.sole_byte(condition).is_some() => false,
            Op::Not(inner) => self.has_connectives(inner, depth),
            op @ (Op::Binary(..) | Op::Ite(..)) => {
                let mut is_deep = depth <= 1;
                op.for_each(|part| is_deep = is_deep || self.has_connectives(part, depth - 1));
                is_deep
            }
            _ => false,
        }
    }
}

/// Conditions whose conjunction is this one, each as small as its shape allows.
pub(crate) fn conjuncts(terms: &mut Terms, condition: Term) -> SmallVec<[Term; 8]> {
    let mut parts = SmallVec::new();
    let mut pending: SmallVec<[Term; 8]> = smallvec![condition];
    let mut seen = FxHashSet::default();
    while let Some(part) = pending.pop() {
        match halves(terms, part) {
            Some(halves) => pending.extend(halves.into_iter().filter(|&half| seen.insert(half))),
            None => parts.push(part),
        }
    }
    parts
}

fn halves(terms: &mut Terms, condition: Term) -> Option<[Term; 2]> {
    match terms.op(condition) {
        Op::Binary(BinaryOp::And, a, b) => Some([a, b]),
        Op::Not(negated) => match terms.op(negated) {
            Op::Binary(BinaryOp::Or, a, b) => Some([terms.not(a), terms.not(b)]),
            _ => None,
        },
        Op::Equal(word, constant) if terms.is_constant(constant) => match terms.op(word) {
            Op::Concat(high, low) => {
                Some([(high, terms.width(low)), (low, 0)].map(|(part, start)| {
                    let expected = terms.extract(constant, start, terms.width(part));
                    terms.equal(part, expected)
                }))
            }
            Op::Binary(BinaryOp::Or, a, b) if terms.as_u64(constant) == Some(0) => {
                Some([terms.equal(a, constant), terms.equal(b, constant)])
            }
            _ => None,
        },
        _ => None,
    }
}
