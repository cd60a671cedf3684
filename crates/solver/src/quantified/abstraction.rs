//! Stands a new unknown in for each symbolic read.
//!
//! That weakens a query further, but spares the solver a multiplexer over the whole array. What is
//! known of the unknowns is only that reads at equal indices agree, also with the goal's own cells.

use rustc_hash::FxHashMap;

use super::instances::agreement;
use crate::path::{Path, Witness};
use crate::solve::Solver;
use crate::term::{Byte, Term, Terms};

/// The ordinals of the stand-ins start here, far above any counter's.
const FIRST_STAND_IN: u32 = 1 << 24;

/// With more reads than this, their agreement is not stated.
const MOST_RELATED_READS: usize = 8;

impl Solver {
    /// `weakened` with the lemmas, and the goal, both free of symbolic reads.
    pub(super) fn abstract_reads(
        &mut self,
        terms: &mut Terms,
        weakened: &Path,
        lemmas: &[Term],
        goal: Term,
        anchors: &[Term],
    ) -> (Path, Term) {
        let mut reads: Vec<Term> = Vec::new();
        for &condition in [goal].iter().chain(lemmas) {
            let new: Vec<Term> = self
                .instances
                .reads(terms, condition)
                .iter()
                .copied()
                .filter(|read| !reads.contains(read))
                .collect();
            reads.extend(new);
        }
        let (mut path, mut stand_ins) = (weakened.clone(), FxHashMap::default());
        for (ordinal, &read) in (FIRST_STAND_IN..).zip(&reads) {
            let (width, value) = (
                terms.width(read),
                self.word(terms, weakened, &Witness::default(), read),
            );
            (0..width / 8).for_each(|index| {
                path.set_value(Byte::variable(ordinal, index), (value >> (8 * index)) as u8)
            });
            stand_ins.insert(read, terms.variable(ordinal, width));
        }
        let mut facts = lemmas.to_vec();
        for (index, &first) in reads.iter().enumerate().take(MOST_RELATED_READS) {
            facts.extend(
                reads[..index]
                    .iter()
                    .chain(anchors.iter().filter(|anchor| !reads.contains(anchor)))
                    .filter_map(|&second| agreement(terms, first, second)),
            );
        }
        for fact in facts {
            let fact = terms.substitute(fact, &mut stand_ins);
            self.assume_implied(terms, &mut path, fact);
        }
        (
            path,
            if reads.is_empty() {
                goal
            } else {
                terms.substitute(goal, &mut stand_ins)
            },
        )
    }
}
