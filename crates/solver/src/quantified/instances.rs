//! Consequences of a quantifier, and what else the procedure remembers about terms.
//!
//! Every lemma here is an instance under the guard that it is in range, so it is sound whichever term
//! it is taken at. Choosing the terms well only makes the procedure faster.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Quantifier;
use crate::meaning::{mask, reachable};
use crate::term::{BinaryOp, Byte, Comparison, Op, Term, Terms};

#[derive(Default)]
pub(crate) struct Instances {
    bodies: FxHashMap<Quantifier, Arc<[Term]>>,
    anatomies: FxHashMap<Term, Anatomy>,
    /// For a deferred constraint, its consequences that earlier queries needed.
    pub learned: FxHashMap<Term, Vec<Term>>,
    /// The values that selectors were last given, and the terms that they made.
    pub pinned: (Vec<(Byte, u8)>, FxHashMap<Term, Term>),
}

#[derive(Clone)]
struct Anatomy {
    reads: Arc<[Term]>,
    selectors: Arc<[Byte]>,
    equations: Arc<[(Term, Term)]>,
}

impl Instances {
    /// The body at 1, 2 and so on up to the counter's maximum.
    pub fn bodies(&mut self, terms: &mut Terms, quantifier: Quantifier) -> Arc<[Term]> {
        let Quantifier { counter, body } = quantifier;
        let all = || {
            (1..=counter.max)
                .map(|value| counter.bound().instantiate(terms, body, value))
                .collect()
        };
        self.bodies.entry(quantifier).or_insert_with(all).clone()
    }

    /// Conditions whose conjunction is the quantifier.
    pub fn guarded(&mut self, terms: &mut Terms, quantifier: Quantifier) -> Vec<Term> {
        (1..=quantifier.counter.max)
            .map(|value| self.guarded_at(terms, quantifier, value))
            .collect()
    }

    pub fn guarded_at(&mut self, terms: &mut Terms, quantifier: Quantifier, value: u16) -> Term {
        let body = self.bodies(terms, quantifier)[usize::from(value) - 1];
        let value = terms.constant(quantifier.counter.width(), value.into());
        quantifier.guard(terms, value, body)
    }

    /// The reads of symbolic arrays at symbolic indices.
    pub fn reads(&mut self, terms: &Terms, term: Term) -> Arc<[Term]> {
        self.anatomy(terms, term).reads.clone()
    }

    /// The bytes of a term, other than the bound variable and the cells that its reads can touch.
    pub fn selectors(&mut self, terms: &Terms, term: Term) -> Arc<[Byte]> {
        self.anatomy(terms, term).selectors.clone()
    }

    fn anatomy(&mut self, terms: &Terms, root: Term) -> &Anatomy {
        self.anatomies.entry(root).or_insert_with(|| {
            let (mut reads, mut bytes, mut equations) = (Vec::new(), Vec::new(), Vec::new());
            let (mut pending, mut seen) = (vec![root], FxHashSet::default());
            while let Some(term) = pending.pop() {
                match terms.op(term) {
                    Op::Byte(byte) if byte.source() != Byte::variable(super::BOUND, 0).source() => {
                        bytes.push(byte)
                    }
                    Op::Read(array, _) if !matches!(terms.op(array), Op::Table(_)) => {
                        reads.push(term)
                    }
                    Op::Equal(left, right) => equations.push((left, right)),
                    _ => {}
                }
                terms
                    .op(term)
                    .for_each(|operand| pending.extend(seen.insert(operand).then_some(operand)));
            }
            bytes.retain(|&byte| !reads.iter().any(|&read| can_touch(terms, read, byte)));
            Anatomy {
                reads: reads.into(),
                selectors: bytes.into(),
                equations: equations.into(),
            }
        })
    }

    /// The first and last instance, and those at which an equation in the body turns true.
    pub fn boundary_lemmas(&mut self, terms: &mut Terms, quantifier: Quantifier) -> Vec<Term> {
        let counter = quantifier.counter;
        let mut values = vec![terms.constant(counter.width(), 1), counter.term(terms)];
        for &(left, right) in self
            .anatomy(terms, quantifier.body)
            .equations
            .clone()
            .iter()
        {
            let difference = terms.sub(left, right);
            let zero = terms.constant(terms.width(left), 0);
            values.extend(solve_for_bound(terms, quantifier, difference, zero));
        }
        values
            .into_iter()
            .map(|value| quantifier.instance_at(terms, value))
            .collect()
    }

    /// The reads of the first and the last instance. If two ranges overlap, one holds an end of the other.
    pub fn end_reads(&mut self, terms: &mut Terms, quantifier: Quantifier) -> Vec<Term> {
        let counter = quantifier.counter;
        let ends = [terms.constant(counter.width(), 1), counter.term(terms)];
        let reads = self.reads(terms, quantifier.body);
        reads
            .iter()
            .flat_map(|&read| ends.map(|end| (read, end)))
            .map(|(read, end)| counter.bound().substitute(terms, read, end))
            .collect()
    }

    /// The instances that are about the same cell as `anchor`, a read or an input's byte. They name
    /// the cell by the anchor itself, so that a solver need not prove two reads equal.
    pub fn lemmas_at(
        &mut self,
        terms: &mut Terms,
        quantifier: Quantifier,
        anchor: Term,
    ) -> Vec<Term> {
        let reads = self.reads(terms, quantifier.body);
        reads
            .iter()
            .filter_map(|&read| lemma_at(terms, quantifier, read, anchor))
            .collect()
    }
}

fn can_touch(terms: &Terms, read: Term, byte: Byte) -> bool {
    let Op::Read(array, index) = terms.op(read) else {
        return false;
    };
    terms.op(array) == Op::Input(byte.source())
        && reachable(terms, array, index, terms.width(read) / 8).contains(&byte.index())
}

/// The index of a read, or of an input's byte.
fn position(terms: &mut Terms, anchor: Term) -> Option<Term> {
    match terms.op(anchor) {
        Op::Read(_, index) => Some(index),
        Op::Byte(byte) => Some(terms.constant(32, byte.index().into())),
        _ => None,
    }
}

/// A condition under which `read`, moved to `index`, is `anchor`.
pub(super) fn is_same_cell(terms: &mut Terms, read: Term, index: Term, anchor: Term) -> Option<Term> {
    let Op::Read(array, _) = terms.op(read) else { return None };
    // Arrays of one input agree wherever both have a cell.
    let common_length = match (terms.op(anchor), terms.op(array)) {
        _ if terms.width(read) != terms.width(anchor) => return None,
        (Op::Read(other, _), _) if other == array => None,
        (Op::Read(other, _), op @ Op::Input(_)) if terms.op(other) == op => Some(terms.width(array).min(terms.width(other))),
        (Op::Byte(byte), _) if can_touch(terms, read, byte) => None,
        _ => return None,
    };
    let position = position(terms, anchor)?;
    let is_equal = terms.equal(index, position);
    let Some(length) = common_length else { return Some(is_equal) };
    let limit = terms.constant(32, (length + 1).saturating_sub(terms.width(read) / 8).into());
    let is_inside = terms.compare(Comparison::Ult, position, limit);
    Some(terms.and(is_equal, is_inside))
}

fn lemma_at(terms: &mut Terms, quantifier: Quantifier, read: Term, anchor: Term) -> Option<Term> {
    let (bound, index, position) = (quantifier.counter.bound(), position(terms, read)?, position(terms, anchor)?);
    let value = solve_for_bound(terms, quantifier, index, position)?;
    let index = bound.substitute(terms, index, value);
    let is_same_cell = is_same_cell(terms, read, index, anchor)?;
    let body = terms.substitute(quantifier.body, &mut [(read, anchor)].into_iter().collect());
    let body = bound.substitute(terms, body, value);
    let is_other_cell = terms.not(is_same_cell);
    let consequence = terms.or(is_other_cell, body);
    Some(quantifier.guard(terms, value, consequence))
}

/// A value of the bound variable at which `term`, which moves by a constant step, is `wanted`.
fn solve_for_bound(
    terms: &mut Terms,
    quantifier: Quantifier,
    term: Term,
    wanted: Term,
) -> Option<Term> {
    let (bound, width) = (quantifier.counter.bound(), terms.width(term));
    let (first, second) = (
        bound.instantiate(terms, term, 1),
        bound.instantiate(terms, term, 2),
    );
    let step = terms.sub(second, first);
    let step = terms
        .as_u64(step)
        .filter(|&step| step != 0 && (bound.width()..=64).contains(&width))?;
    let (distance, stride) = match step > mask(width) / 2 {
        true => (terms.sub(first, wanted), step.wrapping_neg()),
        false => (terms.sub(wanted, first), step),
    };
    let stride = terms.constant(width, stride);
    let steps = terms.binary(BinaryOp::UDiv, distance, stride);
    let (steps, one) = (
        terms.extract(steps, 0, bound.width()),
        terms.constant(bound.width(), 1),
    );
    Some(terms.add(steps, one))
}
