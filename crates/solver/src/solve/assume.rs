//! Adds a constraint to a path, moving as much of it as possible into the bytes' domains.
//!
//! What stays a relation makes later queries on its bytes dearer, so a bound on a word fixes the
//! word's high bytes, and successive bounds on one term become one.

use smallvec::SmallVec;

use super::{Answer, Solver, sweep};
use crate::meaning::{Bound, mask};
use crate::path::{ByteSet, Path, Support, Witness};
use crate::simplify::conjuncts;
use crate::term::{BinaryOp, Byte, Comparison, Op, Term, Terms};

/// How many of a byte's latest relations are searched for a bound on the same term.
pub(super) const RECENT_BOUNDS: usize = 16;

/// A longer relation, such as that of a join, is seldom decided by one byte.
const CONNECTIVES_RECONSIDERED: u32 = 6;

impl Solver {
    /// Adds a condition. The witness is from a `Sat` answer for it on an equal path.
    pub fn assume(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        condition: Term,
        witness: &Witness,
    ) {
        if terms.as_u64(condition) == Some(1) {
            return;
        }
        path.adopt(witness);
        path.record(condition);
        self.assume_in_diagram(terms, path, condition);
        self.assume_implied(terms, path, condition);
    }

    /// Adds a condition if it is found to be possible, and says whether it was.
    pub fn try_assume(&mut self, terms: &mut Terms, path: &mut Path, condition: Term) -> bool {
        let Answer::Sat(witness) = self.check(terms, path, condition) else {
            return false;
        };
        self.assume(terms, path, condition, &witness);
        true
    }

    /// Makes use of a condition that follows from the path's constraints.
    #[inline]
    pub(crate) fn assume_implied(&mut self, terms: &mut Terms, path: &mut Path, condition: Term) {
        match self.truth_table(terms, condition) {
            Some((byte, truth)) => self.restrict(terms, path, byte, truth),
            None => self.assume_compound(terms, path, condition),
        }
    }

    #[inline]
    fn restrict(&mut self, terms: &mut Terms, path: &mut Path, byte: Byte, allowed: ByteSet) {
        path.restrict(byte, allowed);
        let latest = path.relations_of(byte).next();
        if let Some(latest) = latest {
            self.reconsider(terms, path, latest);
        }
    }

    /// A narrower domain may decide part of a disjunction, and leave a condition on one byte. A scan
    /// that tests a cell before it tests for the end would otherwise tie every cell to the length.
    #[inline(never)]
    fn reconsider(&mut self, terms: &mut Terms, path: &mut Path, relation: Term) {
        let inner = if let Op::Not(inner) = terms.op(relation) {
            inner
        } else {
            relation
        };
        if matches!(
            terms.op(inner),
            Op::Binary(BinaryOp::And | BinaryOp::Or, ..)
        ) {
            let reduced = self.reduce_top(terms, path, relation, CONNECTIVES_RECONSIDERED);
            if terms.is_constant(reduced) || terms.sole_byte(reduced).is_some() {
                path.unrelate(relation, &self.slicer.support(terms, relation));
                if let Some((byte, truth)) = self.truth_table(terms, reduced) {
                    path.restrict(byte, truth);
                }
            }
        }
    }

    #[inline(never)]
    fn assume_compound(&mut self, terms: &mut Terms, path: &mut Path, condition: Term) {
        debug_assert!(
            self.holds(terms, path, condition),
            "the witness does not satisfy the assumed condition"
        );
        // The formula of a join is part of the next one's. So it is kept as it is, and what is known of
        // it need not be worked out again.
        let condition = match terms.is_long_formula(condition) {
            true => self.reduce_parts_but_formulas(terms, path, condition),
            false => self.reduce(terms, path, condition),
        };
        for part in conjuncts(terms, condition) {
            if let Some((byte, truth)) = self.truth_table(terms, part) {
                self.restrict(terms, path, byte, truth);
                continue;
            }
            if terms.is_constant(part) || (path.deferred.is_some() && self.defer(terms, path, part))
            {
                continue;
            }
            let support = self.slicer.support(terms, part);
            if !self.config.byte_domains || Path::is_broad(&support) || terms.is_long_formula(part)
            {
                path.relate(part, &support, None);
            } else {
                self.assume_narrow(terms, path, part, &support);
            }
        }
    }

    fn reduce_parts_but_formulas(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
    ) -> Term {
        conjuncts(terms, condition)
            .into_iter()
            .fold(terms.boolean(true), |all, mut part| {
                if !terms.is_long_formula(part) {
                    part = self.reduce(terms, path, part);
                }
                terms.and(all, part)
            })
    }

    fn assume_narrow(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        condition: Term,
        support: &Support,
    ) {
        let is_free = |path: &Path, byte| path.cell(byte).domain.is_free();
        let Some(first) = support.bytes.iter().find(|&byte| is_free(path, byte)) else {
            return;
        };
        let mut recent = path.relations_of(first).take(RECENT_BOUNDS);
        let (relation, implied) =
            match recent.find_map(|earlier| Some((merge(terms, earlier, condition)?, earlier))) {
                Some((merged, earlier)) if merged == earlier => return,
                Some((merged, earlier)) => (merged, Some(earlier)),
                None => (condition, None),
            };
        drop(recent);
        if let Some(Bound { term, interval }) = Bound::of(terms, relation)
            && matches!(
                terms.op(term),
                Op::Concat(..) | Op::ZeroExtend(_) | Op::SignExtend(_)
            )
            && let Some(facts) = self
                .estimate(terms, path, term, &[])
                .within(interval, terms.width(term))
        {
            confine(terms, path, term, facts.unsigned(terms.width(term)));
        }
        let free: SmallVec<[_; 2]> = support
            .bytes
            .iter()
            .filter(|&byte| is_free(path, byte))
            .take(2)
            .collect();
        match free[..] {
            [] => {}
            [byte] => {
                let (domain, values) = (path.cell(byte).domain, |byte| path.cell(byte).value);
                let allowed = sweep::satisfying(
                    &mut self.evaluator,
                    terms,
                    &[relation],
                    byte,
                    domain,
                    &values,
                );
                path.restrict(byte, allowed);
            }
            _ if self.estimate(terms, path, relation, &[]).value().is_some() => {}
            _ => path.relate(relation, support, implied),
        }
    }
}

/// One condition equivalent to two, if they bound the same term to a single interval.
fn merge(terms: &mut Terms, earlier: Term, later: Term) -> Option<Term> {
    let (first, second) = (Bound::of(terms, earlier)?, Bound::of(terms, later)?);
    let width = terms.width(first.term);
    let [Some(common), None] =
        (first.term == second.term).then(|| first.interval.intersect(second.interval, width))?
    else {
        return None;
    };
    Some(if common == first.interval {
        earlier
    } else if common == second.interval {
        later
    } else {
        let (low, span) = (
            terms.constant(width, common.low),
            terms.constant(width, common.span),
        );
        let distance = terms.sub(first.term, low);
        terms.compare(Comparison::Ule, distance, span)
    })
}

/// Narrows the domains of a word's bytes, given that the word is from `min` to `max`.
fn confine(terms: &Terms, path: &mut Path, term: Term, (min, max): (u64, u64)) {
    match terms.op(term) {
        Op::Byte(byte) => path.restrict(byte, ByteSet::between(min as u8, max as u8)),
        Op::ZeroExtend(inner) => {
            confine(terms, path, inner, (min, max.min(mask(terms.width(inner)))))
        }
        Op::SignExtend(inner) if max <= mask(terms.width(inner)) / 2 => {
            confine(terms, path, inner, (min, max))
        }
        Op::Concat(high, low) => {
            let split = terms.width(low);
            confine(terms, path, high, (min >> split, max >> split));
            if min >> split == max >> split {
                confine(terms, path, low, (min & mask(split), max & mask(split)));
            }
        }
        _ => {}
    }
}
