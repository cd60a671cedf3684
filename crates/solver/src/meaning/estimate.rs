//! Facts about terms that hold on one path: from its bytes' domains and its simple bounds.
//!
//! An estimate allows every value that the term takes where those domains and bounds hold.

use super::facts::{Facts, Interval};
use super::infer::infer;
use super::integer::{mask, sign_bit};
use crate::path::ByteSet;
use crate::term::{BinaryOp, Byte, Op, SideTable, Term, Terms};
use crate::{Depth, deep};

/// A condition that says exactly that a term lies in an interval.
#[derive(Copy, Clone)]
pub(crate) struct Bound {
    pub term: Term,
    pub interval: Interval,
}

impl Bound {
    /// Recognises a comparison with a constant, or its negation.
    pub fn of(terms: &Terms, condition: Term) -> Option<Bound> {
        let (left, right, order) = match terms.op(condition) {
            Op::Not(negated) => {
                let Bound { term, interval } = Bound::of(terms, negated)?;
                return Some(Bound {
                    term,
                    interval: interval.complement(terms.width(term)),
                });
            }
            Op::Equal(left, right) => (left, right, None),
            Op::Less {
                signed,
                left,
                right,
            } => (left, right, Some(signed)),
            _ => return None,
        };
        let width = Some(terms.width(left)).filter(|&width| width <= 64)?;
        let least = if order == Some(true) {
            sign_bit(width)
        } else {
            0
        };
        // The simplifier decides comparisons that allow all values or none.
        let (mut term, low, high) = match (terms.as_u64(left), terms.as_u64(right), order) {
            (_, Some(value), None) => (left, value, value),
            (_, Some(limit), Some(_)) => (left, least, limit.wrapping_sub(1)),
            (Some(limit), _, Some(_)) => (right, limit.wrapping_add(1), least.wrapping_sub(1)),
            _ => return None,
        };
        let mut interval = Interval::between(low, high, width);
        if let Op::Binary(BinaryOp::Add, base, offset) = terms.op(term)
            && let Some(offset) = terms.as_u64(offset)
        {
            (term, interval.low) = (base, interval.low.wrapping_sub(offset) & mask(width));
        }
        Some(Bound { term, interval })
    }
}

/// Storage for estimates, kept to avoid allocation.
#[derive(Default)]
pub(crate) struct Estimator {
    facts: SideTable<Facts>,
    /// Sorted by term.
    bounds: Vec<Bound>,
    /// Operations estimated so far.
    pub work: u64,
}

impl Estimator {
    /// Takes the bounds among these conditions as given, in place of any earlier ones.
    pub fn trust(&mut self, terms: &Terms, conditions: &[Term]) {
        self.bounds.clear();
        self.bounds.extend(
            conditions
                .iter()
                .filter_map(|&condition| Bound::of(terms, condition)),
        );
        self.bounds.sort_by_key(|bound| bound.term);
    }

    pub fn over<'a>(
        &'a mut self,
        terms: &'a Terms,
        domains: &'a dyn Fn(Byte) -> ByteSet,
    ) -> Estimate<'a> {
        self.facts.clear();
        Estimate {
            store: self,
            terms,
            domains,
            contradictory: false,
            depth: Depth::default(),
        }
    }
}

/// Estimates any number of terms over the same domains.
pub(crate) struct Estimate<'a> {
    store: &'a mut Estimator,
    terms: &'a Terms,
    domains: &'a dyn Fn(Byte) -> ByteSet,
    /// Some bound cannot hold.
    contradictory: bool,
    depth: Depth,
}

impl Estimate<'_> {
    /// Whether the conditions and the trusted bounds certainly cannot all hold.
    pub fn refutes(&mut self, conditions: &[Term]) -> bool {
        conditions
            .iter()
            .any(|&condition| self.facts(condition).value() == Some(0) || self.contradictory)
    }

    #[inline]
    pub fn facts(&mut self, term: Term) -> Facts {
        if self.terms.is_constant(term) {
            return self.terms.facts(term);
        }
        self.store
            .facts
            .get(term)
            .unwrap_or_else(|| self.compute(term))
    }

    fn infer(&mut self, term: Term) -> Facts {
        let terms = self.terms;
        match terms.op(term) {
            Op::Byte(byte) => (self.domains)(byte).facts(),
            op => infer(terms, op, terms.width(term), |operand| self.facts(operand)),
        }
    }

    fn compute(&mut self, term: Term) -> Facts {
        let width = self.terms.width(term);
        let mut facts = match self.depth.enter() {
            true => deep(|| self.infer(term)),
            false => self.infer(term),
        };
        self.depth.leave();
        let bounds =
            &self.store.bounds[self.store.bounds.partition_point(|bound| bound.term < term)..];
        let bounds = bounds.iter().take_while(|bound| bound.term == term);
        // A bound that would cut the interval in two may trim it once the others have.
        for bound in bounds.clone().chain(bounds) {
            match facts.within(bound.interval, width) {
                Some(narrower) => facts = narrower,
                None => self.contradictory = true,
            }
        }
        self.store.facts.insert(term, facts);
        self.store.work += 1;
        facts
    }
}
