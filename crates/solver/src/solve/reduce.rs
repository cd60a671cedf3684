//! Rewrites a condition into a simpler one that is equivalent on a path.
//!
//! A length is a word of which one byte is free, and a string's cell is `n == j ? 0 : s[j]`. As they
//! stand, conditions on them relate many bytes. With the fixed bytes put in and the decided parts
//! taken out, most are about one byte, or bound one difference such as `n - k`.

use rustc_hash::FxHashMap;

use super::Solver;
use super::assume::RECENT_BOUNDS;
use crate::deep;
use crate::meaning::Bound;
use crate::path::Path;
use crate::simplify::conjuncts;
use crate::term::{BinaryOp, Op, Term, Terms};

/// Comparisons over more bytes than this are left alone.
const MOST_BYTES: usize = 24;

/// How many connectives of one condition are looked into.
const MOST_CONNECTIVES: u32 = 64;

/// What a comparison became, by which of its bytes were fixed and to what.
pub(super) type Reductions = FxHashMap<(Term, u32, [u8; MOST_BYTES]), Term>;

impl Solver {
    pub(crate) fn reduce(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> Term {
        self.reduce_top(terms, path, condition, MOST_CONNECTIVES)
    }

    /// Looks into only so many of the connectives.
    pub(super) fn reduce_top(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
        mut fuel: u32,
    ) -> Term {
        match self.config.byte_domains {
            true => self.reduce_part(terms, path, condition, &mut fuel),
            false => condition,
        }
    }

    fn reduce_part(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
        fuel: &mut u32,
    ) -> Term {
        let reduced = match terms.op(condition) {
            _ if terms.sole_byte(condition).is_some() => condition,
            op @ (Op::Not(_)
            | Op::Ite(..)
            | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..))
                if *fuel > 0 =>
            {
                *fuel -= 1;
                match op.map(|operand| deep(|| self.reduce_part(terms, path, operand, fuel))) {
                    same if same == op => condition,
                    changed => terms.rebuild(changed, 1),
                }
            }
            Op::Equal(..) | Op::Less { .. } => match self.reduce_comparison(terms, path, condition)
            {
                same if same == condition || *fuel == 0 => {
                    self.decided_by_bounds(terms, path, same)
                }
                changed => {
                    *fuel -= 1;
                    self.reduce_part(terms, path, changed, fuel)
                }
            },
            _ => condition,
        };
        match self
            .truth_table(terms, reduced)
            .map(|(byte, truth)| (path.cell(byte).domain, truth))
        {
            Some((domain, truth)) if (domain & truth).is_empty() => terms.boolean(false),
            Some((domain, truth)) if domain & truth == domain => terms.boolean(true),
            _ => reduced,
        }
    }

    /// A constant, if the path has a recent bound on the same term that settles this one.
    fn decided_by_bounds(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> Term {
        let Some(Bound { term, interval }) = Bound::of(terms, condition) else {
            return condition;
        };
        let (support, width) = (self.slicer.support(terms, condition), terms.width(term));
        let first = support
            .bytes
            .iter()
            .find(|&byte| path.cell(byte).domain.is_free());
        let recent = first
            .into_iter()
            .flat_map(|byte| path.relations_of(byte).take(RECENT_BOUNDS));
        let mut known = recent
            .filter_map(|relation| Bound::of(terms, relation))
            .filter(|bound| bound.term == term);
        let verdict = known.find_map(|known| match known.interval.intersect(interval, width) {
            [None, None] => Some(false),
            [Some(common), None] if common == known.interval => Some(true),
            _ => None,
        });
        drop(known);
        verdict.map_or(condition, |holds| terms.boolean(holds))
    }

    /// Keeps a bound that a query has just proved, where counters make the next proof likely to need it.
    #[inline]
    pub fn note_implied(&mut self, terms: &mut Terms, path: &mut Path, condition: Term) {
        if path.deferred.is_some() {
            let reduced = self.reduce(terms, path, condition);
            for part in conjuncts(terms, reduced) {
                if (terms.sole_byte(part).is_some() || Bound::of(terms, part).is_some())
                    && self.instances.reads(terms, part).is_empty()
                {
                    self.assume_implied(terms, path, part);
                }
            }
        }
    }

    fn reduce_comparison(&mut self, terms: &mut Terms, path: &Path, comparison: Term) -> Term {
        let support = self.slicer.support(terms, comparison);
        if support.bytes.len() > MOST_BYTES {
            return comparison;
        }
        let (mut fixed, mut values) = (0u32, [0; MOST_BYTES]);
        for (position, byte) in support.bytes.iter().enumerate() {
            let cell = path.cell(byte);
            if !cell.domain.is_free() {
                fixed |= 1 << position;
                values[position] = cell.value;
            }
        }
        // Short of one byte, a word that keeps its form lets its bounds be combined.
        let has_counter = support.bytes.iter().any(|byte| !byte.is_input());
        if !has_counter && support.bytes.len() > fixed.count_ones() as usize + 1 {
            return comparison;
        }
        *self
            .reductions
            .entry((comparison, fixed, values))
            .or_insert_with(|| {
                let bytes = support
                    .bytes
                    .iter()
                    .enumerate()
                    .filter(|(position, _)| fixed >> position & 1 == 1);
                let mut constants = bytes
                    .map(|(position, byte)| {
                        (terms.byte(byte), terms.constant(8, values[position].into()))
                    })
                    .collect();
                let reduced = terms.substitute(comparison, &mut constants);
                has_counter
                    .then(|| terms.as_bound_on_sum(reduced))
                    .flatten()
                    .unwrap_or(reduced)
            })
    }
}
