//! Turns comparisons of bit-vectors into rows over the integers.
//!
//! A sum equals its term only up to a multiple of the term's modulus. It is used only where ranges show which multiple
//! that is. Whatever is not a sum is an unknown, with the range that the estimate gives it.

use smallvec::SmallVec;

use super::eliminate::is_infeasible;
use super::form::{Form, MOST_UNKNOWNS, Range};
use crate::meaning::{Estimate, to_signed};
use crate::term::{BinaryOp, Op, Term, Terms};

/// How many operations of one comparison are looked into.
const MOST_OPERATIONS: u32 = 96;

/// A comparison of terms of at most 64 bits.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    Less {
        signed: bool,
        left: Term,
        right: Term,
        is_strict: bool,
    },
    Equal(Term, Term),
}

impl Relation {
    /// The one that holds if the condition has this value.
    pub fn of(terms: &Terms, condition: Term, holds: bool) -> Option<Relation> {
        match terms.op(condition) {
            Op::Not(inner) => Relation::of(terms, inner, !holds),
            Op::Equal(a, b) if holds && terms.width(a) <= 64 => Some(Relation::Equal(a, b)),
            Op::Less {
                signed,
                left,
                right,
            } if terms.width(left) <= 64 => {
                let (left, right) = if holds { (left, right) } else { (right, left) };
                Some(Relation::Less {
                    signed,
                    left,
                    right,
                    is_strict: holds,
                })
            }
            _ => None,
        }
    }
}

pub(super) struct System<'a, 'b> {
    terms: &'a Terms,
    estimate: &'a mut Estimate<'b>,
    /// Each is a term, read as signed or not.
    unknowns: SmallVec<[(Term, bool); MOST_UNKNOWNS]>,
    ranges: SmallVec<[Range; MOST_UNKNOWNS]>,
    rows: Vec<Form>,
    fuel: u32,
    /// Whether it is the last try at a relation.
    is_thorough: bool,
    pub work: u64,
}

impl<'a, 'b> System<'a, 'b> {
    pub fn new(terms: &'a Terms, estimate: &'a mut Estimate<'b>) -> Self {
        System {
            terms,
            estimate,
            unknowns: SmallVec::new(),
            ranges: SmallVec::new(),
            rows: Vec::new(),
            fuel: 0,
            is_thorough: false,
            work: 0,
        }
    }

    /// Whether none of the cases can hold together with the conditions.
    pub fn refutes_all(&mut self, cases: &[Relation], conditions: &[Term]) -> bool {
        // The goal's unknowns must not be crowded out.
        cases.iter().for_each(|&case| _ = self.add(case, false));
        self.rows.clear();
        let terms = self.terms;
        let relations = conditions
            .iter()
            .filter_map(|&condition| Relation::of(terms, condition, true));
        // One comparison often shows that a difference in a later one is not negative.
        let unclear =
            Vec::from_iter(relations.filter(|&relation| self.add(relation, false).is_none()));
        unclear
            .into_iter()
            .rev()
            .for_each(|relation| _ = self.add(relation, true));
        let known = self.rows.len();
        cases.iter().all(|&case| {
            self.rows.truncate(known);
            self.add(case, true);
            let (others, goal) = self.rows.split_at(known);
            is_infeasible(goal, others, &self.ranges, &mut self.work)
        })
    }

    /// A first try gives up where a side would have to be an unknown of its own.
    fn add(&mut self, relation: Relation, is_thorough: bool) -> Option<()> {
        (self.fuel, self.is_thorough) = (MOST_OPERATIONS, is_thorough);
        let (signed, left, right, gap) = match relation {
            Relation::Less {
                signed,
                left,
                right,
                is_strict,
            } => (signed, left, right, i128::from(is_strict)),
            Relation::Equal(left, right) => (false, left, right, 0),
        };
        let [low, high] = [left, right].map(|side| self.extremes(side, signed));
        if low.0 + gap > high.1 {
            self.rows.push(Form::constant(1));
            return Some(());
        }
        let mut side = |term, range| {
            self.exact(term, signed, range)
                .or_else(|| is_thorough.then(|| self.unknown(term, signed))?)
        };
        let left = side(left, (low.0, low.1.min(high.1 - gap)))?;
        let right = side(right, (high.0.max(low.0 + gap), high.1))?;
        let row = left.combined(1, &right, -1)?.shifted(gap);
        self.rows.push(row);
        if let Relation::Equal(..) = relation {
            self.rows.push(row.negated());
        }
        Some(())
    }

    fn extremes(&mut self, term: Term, signed: bool) -> Range {
        self.estimate
            .facts(term)
            .extremes(signed, self.terms.width(term))
    }

    /// A form that equals a term, whose value lies from `low` to `high` if the relation under way holds. It adds the rows
    /// that say so. `first` and `last` bound how many times the sum has wrapped.
    fn exact(&mut self, term: Term, signed: bool, (low, high): Range) -> Option<Form> {
        if let Some(value) = self.terms.as_u64(term) {
            let width = self.terms.width(term);
            return Some(Form::constant(if signed {
                to_signed(value, width).into()
            } else {
                value.into()
            }));
        }
        let (form, width) = (self.congruent(term)?, self.terms.width(term));
        let wraps = |(least, most): Range| (-((high - least) >> width), (most - low) >> width);
        let range = form.range(&self.ranges);
        let (mut first, mut last) = wraps(range);
        if first < last {
            (first, last) = wraps(self.narrowed(&form, range));
        }
        // A difference that the rows keep from being negative.
        if first + 1 == last && self.is_thorough {
            let is_in_first = form.shifted(-(first << width) - high);
            first += i128::from(is_infeasible(
                &[is_in_first],
                &self.rows,
                &self.ranges,
                &mut self.work,
            ));
        }
        if first > last {
            self.rows.push(Form::constant(1));
        }
        let shift = (first >= last).then_some(-(first << width))?;
        let form = form.shifted(shift);
        self.rows
            .extend((range.0 + shift < low).then(|| form.negated().shifted(low)));
        self.rows
            .extend((range.1 + shift > high).then(|| form.shifted(-high)));
        Some(form)
    }

    /// A form's range, within the bounds that rows with its factors give.
    fn narrowed(&self, form: &Form, (mut least, mut most): Range) -> Range {
        let opposite = form.negated().factors;
        for row in &self.rows {
            if row.factors == form.factors {
                most = most.min(form.constant - row.constant);
            } else if row.factors == opposite {
                least = least.max(form.constant + row.constant);
            }
        }
        (least, most)
    }

    /// As `exact`, with an unknown where the sum will not do.
    fn value(&mut self, term: Term, signed: bool) -> Option<Form> {
        let range = self.extremes(term, signed);
        self.exact(term, signed, range)
            .or_else(|| self.unknown(term, signed))
    }

    /// A form that equals a term modulo two to its width.
    fn congruent(&mut self, term: Term) -> Option<Form> {
        let (terms, width) = (self.terms, self.terms.width(term));
        self.work += 3;
        self.fuel = self.fuel.checked_sub(1)?;
        let small = |constant| {
            i32::try_from(to_signed(terms.as_u64(constant)?, width))
                .ok()
                .filter(|factor| factor.unsigned_abs() < 1 << 28)
        };
        match terms.op(term) {
            Op::Constant(value) => Some(Form::constant(to_signed(value, width).into())),
            Op::Binary(BinaryOp::Add, a, b) => {
                self.congruent(a)?.combined(1, &self.congruent(b)?, 1)
            }
            Op::Binary(BinaryOp::Sub, a, b) => {
                self.congruent(a)?.combined(1, &self.congruent(b)?, -1)
            }
            Op::Binary(BinaryOp::Mul, a, b) if let Some(factor) = small(b) => {
                self.congruent(a)?.combined(factor, &Form::default(), 0)
            }
            Op::Not(a) => Some(self.congruent(a)?.negated().shifted(-1)),
            Op::Extract(a, 0)
                if terms.width(a) <= 64 && self.extremes(a, false).1 >> width == 0 =>
            {
                self.congruent(a)
            }
            Op::ZeroExtend(a) => self.value(a, false),
            Op::SignExtend(a) => self.value(a, true),
            Op::Concat(high, low) if let Some(high) = self.estimate.facts(high).value() => Some(
                self.value(low, false)?
                    .shifted(i128::from(high) << terms.width(low)),
            ),
            Op::Ite(condition, a, b)
                if let Some(holds) = self.estimate.facts(condition).value() =>
            {
                self.congruent(if holds == 1 { a } else { b })
            }
            _ => {
                let [unsigned, signed] = [false, true].map(|signed| self.extremes(term, signed));
                self.unknown(term, signed.1 - signed.0 < unsigned.1 - unsigned.0)
            }
        }
    }

    fn unknown(&mut self, term: Term, signed: bool) -> Option<Form> {
        let range = self.extremes(term, signed);
        if range.0 == range.1 {
            return Some(Form::constant(range.0));
        }
        let key = (term, range.0 < 0);
        let position = self
            .unknowns
            .iter()
            .position(|&known| known == key)
            .or_else(|| {
                (self.unknowns.len() < MOST_UNKNOWNS).then(|| {
                    self.unknowns.push(key);
                    self.ranges.push(range);
                    self.unknowns.len() - 1
                })
            });
        position.map(Form::unknown)
    }
}
