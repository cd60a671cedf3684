//! Consequences of a quantifier, and what else the procedure remembers about terms.
//!
//! Every lemma here is an instance under the guard that it is in range, so it is sound whichever term
//! it is taken at. Choosing the terms well only makes the procedure faster.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Counter, Quantifier};
use crate::meaning::{mask, reachable};
use crate::term::{BinaryOp, Byte, Comparison, Op, Term, Terms};

#[derive(Default)]
pub(crate) struct Instances {
    bodies: FxHashMap<Quantifier, Arc<[Term]>>,
    cases: FxHashMap<(Term, Byte, u8), Term>,
    progressions: FxHashMap<(Counter, Term), Option<(Term, u64)>>,
    /// How many queries in a row have found no model in a corner.
    pub fruitless_corners: u32,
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
    equations: Arc<[Term]>,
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

    /// The term with a value for one byte.
    pub fn case(&mut self, terms: &mut Terms, term: Term, byte: Byte, value: u8) -> Term {
        *self.cases.entry((term, byte, value)).or_insert_with(|| {
            let replacement = (terms.byte(byte), terms.constant(8, value.into()));
            terms.substitute(term, &mut [replacement].into_iter().collect())
        })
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
                    Op::Equal(..) => equations.push(term),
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
        let counter = quantifier.counter.term(terms);
        let counter = terms.zero_extend(counter, 32);
        let (first, minus_one) = (terms.constant(32, 0), terms.constant(32, u64::MAX));
        let mut lemmas = Vec::from(
            [first, terms.add(counter, minus_one)]
                .map(|skipped| instance(terms, quantifier, skipped, None)),
        );
        for &equation in self
            .anatomy(terms, quantifier.body)
            .equations
            .clone()
            .iter()
        {
            lemmas.extend(self.instance_at_equation(terms, quantifier, equation));
        }
        lemmas
    }

    /// Whether the body only denies an equation, whose boundary lemma then says all that it does.
    pub fn is_one_exception(&mut self, terms: &mut Terms, quantifier: Quantifier) -> bool {
        let denied = terms.not(quantifier.body);
        self.instance_at_equation(terms, quantifier, denied)
            .is_some()
    }

    fn instance_at_equation(
        &mut self,
        terms: &mut Terms,
        quantifier: Quantifier,
        equation: Term,
    ) -> Option<Term> {
        let Op::Equal(left, right) = terms.op(equation) else {
            return None;
        };
        let (difference, zero, holds) = (
            terms.sub(left, right),
            terms.constant(terms.width(left), 0),
            terms.boolean(true),
        );
        self.instance_where(terms, quantifier, difference, zero, (equation, holds))
    }

    /// The instance at which `term` is `wanted`, if `term` moves by a constant step. There the first of
    /// `known` equals the second, which takes its place.
    fn instance_where(
        &mut self,
        terms: &mut Terms,
        quantifier: Quantifier,
        term: Term,
        wanted: Term,
        known: (Term, Term),
    ) -> Option<Term> {
        let width = terms.width(term);
        let (first, step) = (*self
            .progressions
            .entry((quantifier.counter, term))
            .or_insert_with(|| progression(terms, quantifier.counter, term)))?;
        let (distance, stride) = match step > mask(width) / 2 {
            true => (terms.sub(first, wanted), step.wrapping_neg()),
            false => (terms.sub(wanted, first), step),
        };
        let (stride, zero) = (terms.constant(width, stride), terms.constant(width, 0));
        let (skipped, excess) = (
            terms.binary(BinaryOp::UDiv, distance, stride),
            terms.binary(BinaryOp::URem, distance, stride),
        );
        let is_hit = terms.equal(excess, zero);
        let (is_missed, lemma) = (
            terms.not(is_hit),
            instance(terms, quantifier, skipped, Some(known)),
        );
        Some(terms.or(is_missed, lemma))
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
            .filter_map(|&read| {
                let (is_outside, index, position) = (
                    is_outside_common_part(terms, read, anchor)?,
                    position(terms, read)?,
                    position(terms, anchor)?,
                );
                let lemma =
                    self.instance_where(terms, quantifier, index, position, (read, anchor))?;
                Some(terms.or(is_outside, lemma))
            })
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

/// For two reads of one array, or a read and a cell: that they agree if their indices do.
pub(super) fn agreement(terms: &mut Terms, read: Term, anchor: Term) -> Option<Term> {
    let (is_outside, index, position) = (
        is_outside_common_part(terms, read, anchor)?,
        position(terms, read)?,
        position(terms, anchor)?,
    );
    let (is_same_cell, agree) = (terms.equal(index, position), terms.equal(read, anchor));
    let is_other_cell = terms.not(is_same_cell);
    let is_excused = terms.or(is_other_cell, is_outside);
    Some(terms.or(is_excused, agree))
}

/// Arrays of one input agree wherever both have a cell. `None` if the two are not of one array.
fn is_outside_common_part(terms: &mut Terms, read: Term, anchor: Term) -> Option<Term> {
    let Op::Read(array, _) = terms.op(read) else {
        return None;
    };
    match (terms.op(anchor), terms.op(array)) {
        _ if terms.width(read) != terms.width(anchor) => None,
        (Op::Read(other, _), _) if other == array => Some(terms.boolean(false)),
        (Op::Byte(byte), _) if can_touch(terms, read, byte) => Some(terms.boolean(false)),
        (Op::Read(other, position), op @ Op::Input(_)) if terms.op(other) == op => {
            let common = terms.width(array).min(terms.width(other));
            let limit = terms.constant(
                32,
                (common + 1).saturating_sub(terms.width(read) / 8).into(),
            );
            Some(terms.compare(Comparison::Ule, limit, position))
        }
        _ => None,
    }
}

/// The term's first instance and its step, if each instance is that step from the one before.
fn progression(terms: &mut Terms, counter: Counter, term: Term) -> Option<(Term, u64)> {
    let (bound, width) = (
        counter.bound(),
        Some(terms.width(term)).filter(|width| (32..=64).contains(width))?,
    );
    let first = bound.instantiate(terms, term, 1);
    let mut distance = |value| {
        let instance = bound.instantiate(terms, term, value);
        let distance = terms.sub(instance, first);
        terms.as_u64(distance)
    };
    // The steps must not wrap, or two instances could meet the same value.
    let step = distance(2)
        .filter(|&step| (1..1 << 15).contains(&step.min(step.wrapping_neg() & mask(width))))?;
    (3..=counter.max)
        .all(|value| distance(value) == Some(step.wrapping_mul(u64::from(value) - 1) & mask(width)))
        .then_some((first, step))
}

/// The instance after `skipped` others, under the guard that there is one. The variable's extensions
/// are replaced whole, because a sum that was cut to its width and widened again would not simplify.
fn instance(
    terms: &mut Terms,
    quantifier: Quantifier,
    skipped: Term,
    known: Option<(Term, Term)>,
) -> Term {
    let (bound, width) = (quantifier.counter.bound(), terms.width(skipped));
    let (variable, one, counter) = (
        bound.term(terms),
        terms.constant(width, 1),
        quantifier.counter.term(terms),
    );
    let (value, counter) = (terms.add(skipped, one), terms.zero_extend(counter, width));
    let mut replacements: FxHashMap<Term, Term> = known.into_iter().collect();
    for wider in [32, 64] {
        let value = if wider > width {
            terms.sign_extend(value, wider)
        } else {
            terms.extract(value, 0, wider)
        };
        replacements.insert(terms.zero_extend(variable, wider), value);
    }
    for (index, byte) in (0..).zip(bound.bytes()) {
        replacements.insert(terms.byte(byte), terms.extract(value, 8 * index, 8));
    }
    let (body, is_out_of_range) = (
        terms.substitute(quantifier.body, &mut replacements),
        terms.compare(Comparison::Ule, counter, skipped),
    );
    terms.or(is_out_of_range, body)
}
