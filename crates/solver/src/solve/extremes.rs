//! The least and greatest unsigned values of a term on a path, for terms of at most 64 bits.
//!
//! The results depend on the constraints alone, never on the model or on what is cached.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::{Answer, Solver, sweep};
use crate::meaning::{Facts, mask};
use crate::path::{Path, Witness};
use crate::term::{Byte, Comparison, Term, Terms};

/// The most relations of one byte that are searched for bounds.
const RECENT_RELATIONS: usize = 32;

impl Solver {
    /// Inclusive bounds that may be loose. This never searches.
    pub fn bounds(&mut self, terms: &mut Terms, path: &Path, term: Term) -> (u64, u64) {
        self.refereed(
            terms,
            |solver, terms| solver.estimate_bounds(terms, path, term),
            |referee, terms, &bounds| referee.bounds(terms, path, term, bounds),
        )
    }

    fn estimate_bounds(&mut self, terms: &mut Terms, path: &Path, term: Term) -> (u64, u64) {
        if let Some(byte) = terms.sole_byte(term) {
            return self.byte_extremes(terms, path, term, byte);
        }
        let support = self.slicer.support(terms, term);
        let bytes = support.named.iter();
        let relations: Vec<_> = bytes
            .flat_map(|byte| path.relations_of(byte).take(RECENT_RELATIONS))
            .collect();
        let (min, max) = self
            .estimate(terms, path, term, &relations)
            .unsigned(terms.width(term));
        (min.max(terms.range(term).0), max.min(terms.range(term).1))
    }

    /// The value of a term whose bytes each have only one left. This never searches.
    pub fn fixed_value(&mut self, terms: &mut Terms, path: &Path, term: Term) -> Option<u64> {
        let support = self.slicer.support(terms, term);
        let is_free = |byte| path.cell(byte).domain.is_free();
        (!support.bytes.iter().any(is_free)).then(|| {
            self.refereed(
                terms,
                |solver, terms| solver.word(terms, path, &Witness::default(), term),
                |referee, terms, &value| referee.bounds(terms, path, term, (value, value)),
            )
        })
    }

    /// The exact minimum, or `None` if a query was not decided.
    pub fn least(&mut self, terms: &mut Terms, path: &Path, term: Term) -> Option<u64> {
        let (min, _) = self.bounds(terms, path, term);
        self.extreme(terms, path, term, min)
    }

    /// The exact maximum, or `None` if a query was not decided.
    pub fn greatest(&mut self, terms: &mut Terms, path: &Path, term: Term) -> Option<u64> {
        let (_, max) = self.bounds(terms, path, term);
        self.extreme(terms, path, term, max)
    }

    /// The feasible value nearest to `limit`, beyond which there is none.
    fn extreme(&mut self, terms: &mut Terms, path: &Path, term: Term, limit: u64) -> Option<u64> {
        self.refereed(
            terms,
            |solver, terms| solver.approach(terms, path, term, limit),
            |referee, terms, &found| {
                let Some(found) = found else { return };
                referee.reaches(terms, path, term, found);
                match limit.cmp(&found) {
                    Less => referee.bounds(terms, path, term, (found, mask(terms.width(term)))),
                    Greater => referee.bounds(terms, path, term, (0, found)),
                    Equal => {}
                }
            },
        )
    }

    fn approach(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        term: Term,
        mut limit: u64,
    ) -> Option<u64> {
        if terms
            .sole_byte(term)
            .is_some_and(|byte| !path.is_related(byte))
        {
            return Some(limit);
        }
        let mut best = self.word(terms, path, &Witness::default(), term);
        for round in 0.. {
            let Some(slack) = best.abs_diff(limit).checked_sub(1) else {
                break;
            };
            // Bounds are often tight and terms often have few values, so ask about both ends too.
            let step = match round {
                0 => 0,
                _ if round % 3 == 1 => slack,
                _ => slack / 2,
            };
            let downward = limit < best;
            let target = if downward { limit + step } else { limit - step };
            let constant = terms.constant(terms.width(term), target);
            let (low, high) = if downward {
                (term, constant)
            } else {
                (constant, term)
            };
            let reaches = terms.compare(Comparison::Ule, low, high);
            match self.check(terms, path, reaches) {
                Answer::Sat(witness) => best = self.word(terms, path, &witness, term),
                Answer::Unsat => limit = if downward { target + 1 } else { target - 1 },
                Answer::Unknown => return None,
            }
        }
        Some(best)
    }

    fn byte_extremes(&mut self, terms: &Terms, path: &Path, term: Term, byte: Byte) -> (u64, u64) {
        let domain = path.cell(byte).domain;
        let compute = || sweep::extremes(&mut self.evaluator, terms, term, byte, domain);
        *self.extremes.entry((term, domain)).or_insert_with(compute)
    }

    /// What follows for a term from the path's domains and the bounds among some of its relations.
    pub(super) fn estimate(
        &mut self,
        terms: &Terms,
        path: &Path,
        term: Term,
        relations: &[Term],
    ) -> Facts {
        self.estimator.trust(terms, relations);
        self.estimator
            .over(terms, &|byte| path.cell(byte).domain)
            .facts(term)
    }
}
