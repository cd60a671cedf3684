//! Lifts the choices between cells out of a condition's comparisons.
//!
//! After joins, a cell of a copy is one of several bytes. A test of it becomes a choice among tests of
//! one byte each, which a diagram can hold.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Obstacle};
use crate::deep;
use crate::term::{Op, Term};

impl Builder<'_> {
    pub(super) fn lift_choices(&mut self, condition: Term) -> Result<Term, Obstacle> {
        if self.terms.sole_byte(condition).is_some() || self.terms.is_constant(condition) {
            return Ok(condition);
        } else if let Some(&lifted) = self.tables.lifted.get(&condition) {
            return Ok(lifted);
        }
        self.step()?;
        let op = match self.terms.op(condition) {
            op @ (Op::Not(_) | Op::Binary(..) | Op::Ite(..)) => Some(op),
            _ => self.choice_in(condition).map(|(choice, [test, a, b])| {
                let mut with = |arm| {
                    (self.terms).substitute(condition, &mut FxHashMap::from_iter([(choice, arm)]))
                };
                Op::Ite(test, with(a), with(b))
            }),
        };
        let lifted = match op {
            Some(op) => {
                let op = op.try_map(|part| deep(|| self.lift_choices(part)))?;
                self.terms.rebuild(op, 1)
            }
            None => condition,
        };
        self.tables.lifted.insert(condition, lifted);
        self.tables.lifted.insert(lifted, lifted);
        Ok(lifted)
    }

    /// An outermost choice of a byte's width, with its condition and its arms.
    fn choice_in(&self, comparison: Term) -> Option<(Term, [Term; 3])> {
        let (mut pending, mut seen) = (vec![comparison], FxHashSet::default());
        while let Some(term) = pending.pop() {
            match self.terms.op(term) {
                _ if self.terms.sole_byte(term).is_some() || !seen.insert(term) => {}
                Op::Ite(test, a, b) if self.terms.width(term) == 8 => {
                    return Some((term, [test, a, b]));
                }
                op => op.for_each(|operand| pending.push(operand)),
            }
        }
        None
    }
}
