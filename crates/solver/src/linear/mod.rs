//! Refutes problems by linear arithmetic over the integers, before any bit is blasted.
//!
//! A parser adds lengths to offsets and compares them with the end of its input. That the next read is in
//! bounds then follows in a line or two, where a SAT solver has to learn what its adders mean.

mod eliminate;
mod form;
mod translate;

use smallvec::{SmallVec, smallvec};

use crate::meaning::Estimate;
use crate::solve::Problem;
use crate::term::{BinaryOp, Op, Term, Terms};
use translate::{Relation, System};

/// A goal with more alternatives than this is not split.
const MOST_CASES: usize = 4;

/// Only so many of the nearest conditions are looked at.
const MOST_CONDITIONS: usize = 64;

/// Whether the problem certainly has no model, and the operations that it took to tell. The estimate
/// must hold wherever the problem's conditions do.
pub(crate) fn refutes(terms: &Terms, problem: &Problem, estimate: &mut Estimate) -> (bool, u64) {
    let Some((&goal, others)) = problem.conditions.split_first() else {
        return (false, 0);
    };
    let mut system = System::new(terms, estimate);
    let cases = cases(terms, goal, true).filter(|cases| cases.len() <= MOST_CASES);
    let is_refuted = cases.is_some_and(|cases| {
        system.refutes_all(&cases, &others[..others.len().min(MOST_CONDITIONS)])
    });
    (is_refuted, system.work)
}

/// Comparisons of which one holds if the condition has this value.
fn cases(terms: &Terms, condition: Term, holds: bool) -> Option<SmallVec<[Relation; MOST_CASES]>> {
    let less = |left, right| Relation::Less {
        signed: false,
        left,
        right,
        is_strict: true,
    };
    match terms.op(condition) {
        Op::Not(inner) => cases(terms, inner, !holds),
        Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)
            if holds == (op == BinaryOp::Or) && !terms.is_long_formula(condition) =>
        {
            let mut all = cases(terms, a, holds)?;
            all.extend(cases(terms, b, holds)?);
            Some(all)
        }
        Op::Equal(a, b) if !holds && terms.width(a) <= 64 => {
            Some(smallvec![less(a, b), less(b, a)])
        }
        _ => Some(smallvec![Relation::of(terms, condition, holds)?]),
    }
}
