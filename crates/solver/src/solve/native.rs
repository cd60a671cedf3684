//! Hands a query with its quantifiers to the SMT solver, as the paper's fall-back does.

use std::collections::BTreeSet;
use std::time::Instant;

use super::problem::Variable;
use super::{Answer, Failure, Problem, Solver};
use crate::meaning::Assignment;
use crate::path::{ByteSet, Change, Path, Support, Witness};
use crate::quantified::Deferred;
use crate::term::{Term, Terms};

impl Solver {
    pub(crate) fn solve_natively(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        deferred: &Deferred,
        goal: Term,
    ) -> Answer {
        let start = Instant::now();
        let result = self.try_natively(terms, path, deferred, goal);
        self.statistics.seconds += start.elapsed().as_secs_f64();
        result.unwrap_or_else(|failure| {
            self.last_failure = Some(failure);
            Answer::Unknown
        })
    }

    fn try_natively(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        deferred: &Deferred,
        goal: Term,
    ) -> Result<Answer, Failure> {
        let mut all = path.constraints();
        all.push(goal);
        let mut support = Support::default();
        all.iter()
            .for_each(|&condition| support.add_all(&self.support(terms, condition)));
        let listed = support.named.iter().chain(deferred.support.bytes.iter());
        let variable = |byte| Variable {
            byte,
            domain: ByteSet::ALL,
            value: path.cell(byte).value,
        };
        let is_ground = |condition: &Term| {
            deferred
                .quantifiers
                .iter()
                .all(|(_, expansion)| expansion != condition)
        };
        let problem = Problem {
            conditions: all.iter().copied().filter(is_ground).collect(),
            variables: BTreeSet::from_iter(listed)
                .into_iter()
                .map(variable)
                .collect(),
            quantified: deferred
                .quantifiers
                .iter()
                .map(|&(quantifier, _)| {
                    let bound = quantifier.counter.bound();
                    let anywhere = bound.term(terms);
                    (
                        bound.bytes().collect(),
                        quantifier.guard(terms, anywhere, quantifier.body),
                    )
                })
                .collect(),
            ..Problem::default()
        };
        let deadline = self.deadline();
        let Some(model) = self.smt.solve(&self.config, terms, &problem, &deadline)? else {
            return Ok(Answer::Unsat);
        };
        let witness = Witness(Change::Many(model.into()));
        let is_model = self
            .evaluator
            .under(terms, Assignment::single(&|byte| witness.value(path, byte)))
            .satisfying(&all)
            != 0;
        if is_model {
            Ok(Answer::Sat(witness))
        } else {
            Err(Failure::WrongModel)
        }
    }
}
