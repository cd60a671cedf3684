//! Looks for a model at the extremes of the selectors, where the cells are least crowded.
//!
//! A stripped model can have a string that is too short for what the deferred constraints ask of its
//! cells. Trying the longest one costs a few small queries, where encoding the array costs far more.

use super::Deferred;
use crate::path::Path;
use crate::solve::Solver;
use crate::term::{Term, Terms};

/// Where the counters go. Every other selector, a length as a rule, goes as high as it can.
#[derive(Clone, Copy)]
pub(super) enum Corner {
    Unmoved,
    Least,
    Greatest,
}

impl Corner {
    pub const ALL: [Corner; 3] = [Corner::Unmoved, Corner::Least, Corner::Greatest];
}

/// More selectors than this are not moved.
const MOST_SELECTORS: usize = 8;

impl Solver {
    /// A narrower path on which the goal holds and the selectors are in the corner, as far as can be.
    pub(super) fn corner(
        &mut self,
        terms: &mut Terms,
        weaker: &Path,
        deferred: &Deferred,
        goal: Term,
        corner: Corner,
    ) -> Option<Path> {
        let mut path = weaker.clone();
        self.try_assume(terms, &mut path, goal).then_some(())?;
        let (others, counters): (Vec<_>, Vec<_>) = deferred
            .selectors
            .iter()
            .filter(|&&byte| weaker.cell(byte).domain.is_free())
            .partition(|byte| byte.is_input());
        let order = match corner {
            Corner::Unmoved => counters.into_iter().chain(others),
            _ => others.into_iter().chain(counters),
        };
        for byte in order.take(MOST_SELECTORS) {
            let term = terms.byte(byte);
            let value = match corner {
                Corner::Unmoved if !byte.is_input() => weaker.cell(byte).value.into(),
                Corner::Least if !byte.is_input() => self.least(terms, &path, term)?,
                _ => self.greatest(terms, &path, term)?,
            };
            let value = terms.constant(8, value);
            let is_there = terms.equal(term, value);
            self.try_assume(terms, &mut path, is_there);
        }
        Some(path)
    }
}
