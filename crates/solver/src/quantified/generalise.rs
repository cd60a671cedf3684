//! Finds one term in a counter of which given terms are the instances.
//!
//! The samples are anti-unified, and each place where they differ is fitted on its own as
//! `a * counter + b`: a constant, or the index of an input's byte. All of that is guesswork. What
//! makes the result sound is the last step, which substitutes every sample's count back and demands
//! that very sample.

use smallvec::SmallVec;

use super::Counter;
use super::shape::{Shapes, is_commutative, operator};
use crate::deep;
use crate::meaning::{inverse, mask};
use crate::term::{BinaryOp, Byte, Difficulty, Op, Term, Terms};

/// How many operations of each sample are looked at, on average, before giving up.
const OPERATIONS_PER_SAMPLE: usize = 400;

/// About how many nanoseconds it takes to look at one of them.
const WORK_PER_OPERATION: u64 = 50;

type Samples = Vec<(u16, Term)>;

pub struct Generaliser<'a> {
    pub terms: &'a mut Terms,
    pub shapes: &'a mut Shapes,
    pub counter: Counter,
}

impl Generaliser<'_> {
    /// A term that is each sample's term when the counter is its count. The counts are all different.
    pub fn generalise(&mut self, samples: &[(u16, Term)]) -> Option<Term> {
        let &(_, first) = samples
            .first()
            .filter(|&&(_, first)| self.terms.difficulty(first) < Difficulty::Float)?;
        if samples.iter().all(|&(_, term)| term == first) {
            return Some(first);
        }
        let template = self.unify(samples, &mut (OPERATIONS_PER_SAMPLE * samples.len()))?;
        samples
            .iter()
            .all(|&(count, term)| self.counter.instantiate(self.terms, template, count) == term)
            .then_some(template)
    }

    fn unify(&mut self, samples: &[(u16, Term)], budget: &mut usize) -> Option<Term> {
        *budget = budget.checked_sub(samples.len())?;
        self.terms.spend(WORK_PER_OPERATION * samples.len() as u64);
        // Special cases are at the ends, where constants fold away.
        let (_, model) = samples[samples.len() / 2];
        if samples.iter().all(|&(_, term)| term == model) {
            return Some(model);
        }
        let (op, width) = (self.terms.op(model), self.terms.width(model));
        if width > 64
            || self.terms.is_array(model)
            || self.terms.difficulty(model) == Difficulty::Float
        {
            return None;
        }
        let offsets: Vec<_> = samples
            .iter()
            .map(|&(count, term)| (count, self.split_offset(term)))
            .collect();
        if !self.terms.is_constant(model) && offsets.iter().any(|(_, (_, offset))| *offset != 0) {
            let bases: Samples = offsets
                .iter()
                .map(|&(count, (base, _))| (count, base))
                .collect();
            let offset = self.linear(
                offsets.iter().map(|&(count, (_, offset))| (count, offset)),
                width,
            )?;
            let base = deep(|| self.unify(&bases, budget))?;
            return Some(self.terms.add(base, offset));
        }
        match op {
            Op::Constant(_) => {
                let values: Vec<_> = samples
                    .iter()
                    .filter_map(|&(count, term)| Some((count, self.terms.as_u64(term)?)))
                    .collect();
                self.linear(values.into_iter(), width)
            }
            Op::Byte(byte) => self.read(samples, byte),
            _ => {
                let mut columns: SmallVec<[Samples; 3]> = SmallVec::new();
                let widths = |terms: &Terms, operands: &[Term]| {
                    operands
                        .iter()
                        .map(|&operand| terms.width(operand))
                        .collect::<SmallVec<[u32; 3]>>()
                };
                let expected = self.operands(model);
                columns.resize(expected.len(), Vec::new());
                for &(count, term) in samples {
                    let operands = self.operands(term);
                    if operator(self.terms.op(term)) == operator(op)
                        && widths(self.terms, &operands) == widths(self.terms, &expected)
                    {
                        columns
                            .iter_mut()
                            .zip(operands)
                            .for_each(|(column, operand)| column.push((count, operand)));
                    }
                }
                let operands: Option<SmallVec<[Term; 3]>> = columns
                    .iter()
                    .map(|column| deep(|| self.unify(column, budget)))
                    .collect();
                let mut operands = operands?.into_iter();
                let op = op.map(|operand| operands.next().unwrap_or(operand));
                Some(self.terms.rebuild(op, width))
            }
        }
    }

    /// In an order that is the same for every iteration.
    fn operands(&mut self, term: Term) -> SmallVec<[Term; 3]> {
        let (op, mut operands) = (self.terms.op(term), SmallVec::new());
        op.for_each(|operand| operands.push(operand));
        if is_commutative(op) {
            operands.sort_by_key(|&operand| self.shapes.of(self.terms, operand));
        }
        operands
    }

    fn split_offset(&self, term: Term) -> (Term, u64) {
        match self.terms.op(term) {
            Op::Binary(BinaryOp::Add, base, offset) => self
                .terms
                .as_u64(offset)
                .map_or((term, 0), |offset| (base, offset)),
            _ => (term, 0),
        }
    }

    /// Bytes of one input, as a read of it.
    fn read(&mut self, samples: &[(u16, Term)], model: Byte) -> Option<Term> {
        let indices: Vec<_> = samples
            .iter()
            .filter_map(|&(count, term)| match self.terms.op(term) {
                Op::Byte(byte) if byte.source() == model.source() => {
                    Some((count, u64::from(byte.index())))
                }
                _ => None,
            })
            .collect();
        let length = indices
            .iter()
            .map(|&(_, index)| index as u32 + 1)
            .max()
            .filter(|_| model.is_input())?;
        let index = self.linear(indices.into_iter(), 32)?;
        let input = self.terms.input(model.source(), length);
        Some(self.terms.read(input, index, 1))
    }

    fn linear(
        &mut self,
        points: impl Iterator<Item = (u16, u64)> + Clone,
        width: u32,
    ) -> Option<Term> {
        let (slope, intercept) = fit(points, width)?;
        let counter = self.counter.term(self.terms);
        let counter = match width < self.counter.width() {
            true => self.terms.extract(counter, 0, width),
            false => self.terms.zero_extend(counter, width),
        };
        let (slope, intercept) = (
            self.terms.constant(width, slope),
            self.terms.constant(width, intercept),
        );
        let product = self.terms.binary(BinaryOp::Mul, counter, slope);
        Some(self.terms.add(product, intercept))
    }
}

/// The `a` of least magnitude, and `b`, with `y = a * x + b` at every point, modulo `2^width`.
fn fit(points: impl Iterator<Item = (u16, u64)> + Clone, width: u32) -> Option<(u64, u64)> {
    let (x0, y0) = points.clone().next().map(|(x, y)| (u64::from(x), y))?;
    let steps = points
        .clone()
        .skip(1)
        .map(|(x, y)| (u64::from(x).wrapping_sub(x0), y.wrapping_sub(y0)));
    // A step of `2^t * q`, with `q` odd, fixes all but the slope's top `t` bits.
    let slope = match steps.min_by_key(|(run, _)| run.trailing_zeros()) {
        Some((run, rise)) if run.trailing_zeros() < width => {
            let twos = run.trailing_zeros();
            let odd = ((run as i64) >> twos) as u64;
            let spare = 64 - (width - twos);
            (((rise >> twos).wrapping_mul(inverse(odd)) << spare) as i64 >> spare) as u64
        }
        _ => 0,
    };
    let intercept = y0.wrapping_sub(slope.wrapping_mul(x0));
    let mut points = points;
    points
        .all(|(x, y)| slope.wrapping_mul(x.into()).wrapping_add(intercept) & mask(width) == y)
        .then_some((slope & mask(width), intercept & mask(width)))
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn lines_are_fitted_modulo_the_width() {
        assert_eq!(fit([(0, 5), (1, 7), (4, 13)].into_iter(), 32), Some((2, 5)));
        assert_eq!(fit([(0, 1), (2, 255)].into_iter(), 8), Some((255, 1)));
        assert_eq!(
            fit([(6, 0), (3, 9)].into_iter(), 64),
            Some((-3i64 as u64, 18))
        );
        assert_eq!(fit([(0, 1), (2, 1)].into_iter(), 1), Some((0, 1)));
        assert_eq!(fit([(0, 1), (4, 1)].into_iter(), 1), Some((0, 1)));
        assert_eq!(fit([(3, 9)].into_iter(), 8), Some((0, 9)));
        assert_eq!(fit([(0, 0), (2, 1)].into_iter(), 8), None);
        assert_eq!(fit([(0, 0), (1, 1), (2, 4)].into_iter(), 8), None);
    }
}
