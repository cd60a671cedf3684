//! Puts a problem that the search has left open to the complete solvers.

use super::problem::value_in;
use super::{Deadline, Failure, Model, Problem, Solver, Tier};
use crate::meaning::Assignment;
use crate::path::Path;
use crate::sat::SatSolver;
use crate::term::Terms;

/// Problems of up to this many bytes have a SAT instance to themselves.
const FEW_BYTES: usize = 32;

/// In about nanoseconds.
const LONG_SEARCH: u64 = 250_000_000;

/// A relation is left out at first if it has this many operations, and is this many times the size of the goal.
const LARGE_RELATION: usize = 100;
const TIMES_THE_GOAL: usize = 2;

/// A model costs time in proportion to its whole SAT instance, so unlike problems are kept apart.
#[derive(Clone, Copy)]
enum Instance {
    FewBytes,
    ManyBytes,
    LargeRelations,
}

impl Solver {
    pub(super) fn solve_completely(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &Problem,
        deadline: &Deadline,
    ) -> Result<(Tier, Option<Model>), Failure> {
        if self.config.bit_blasting {
            let result = self.blast_by_steps(terms, path, problem, deadline);
            if !matches!(result, Err(Failure::TooLarge | Failure::NeedsSmt))
                || self.config.smt_solver.is_none()
            {
                return Ok((Tier::Sat, result?));
            }
        }
        Ok((
            Tier::Smt,
            self.smt.solve(&self.config, terms, problem, deadline)?,
        ))
    }

    /// Most queries have no model, and few of those need a path's large relations to show it.
    fn blast_by_steps(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &Problem,
        deadline: &Deadline,
    ) -> Result<Option<Model>, Failure> {
        let sizes = Vec::from_iter(
            problem
                .conditions
                .iter()
                .map(|&condition| self.support(terms, condition).size),
        );
        let goal = sizes[..problem.goals].iter().sum::<usize>();
        let limit = LARGE_RELATION.max(TIMES_THE_GOAL * goal);
        let instance = match problem.variables.len() {
            ..=FEW_BYTES => Instance::FewBytes,
            _ => Instance::ManyBytes,
        };
        if sizes.iter().all(|&size| size <= limit) {
            return self.blast(terms, path, problem, instance, deadline);
        }
        let small = problem
            .conditions
            .iter()
            .zip(&sizes)
            .filter(|(_, size)| **size <= limit);
        let relaxed = Problem {
            conditions: small.map(|(&condition, _)| condition).collect(),
            ..problem.clone()
        };
        let Some(model) = self.blast(terms, path, &relaxed, instance, deadline)? else {
            return Ok(None);
        };
        let values = |byte| value_in(&model, path, byte);
        match self
            .evaluator
            .under(terms, Assignment::single(&values))
            .satisfying(&problem.conditions)
        {
            0 => self.blast(terms, path, problem, Instance::LargeRelations, deadline),
            _ => Ok(Some(model)),
        }
    }

    fn blast(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &Problem,
        instance: Instance,
        deadline: &Deadline,
    ) -> Result<Option<Model>, Failure> {
        let slot = &mut self.sat[instance as usize];
        let sat = slot.get_or_insert_with(|| Box::new(SatSolver::new(self.config.max_memory)));
        let allowed = deadline.work_left();
        let result = sat.solve(terms, path, problem, deadline);
        let core = matches!(result, Ok(None))
            .then(|| sat.core(problem))
            .transpose()?;
        // What a long search has learnt in vain would slow the next ones down. After a short one the
        // instance is worth more, since without it the next queries would be too dear as well.
        let was_in_vain = matches!(result, Err(Failure::OverBudget)) && allowed >= LONG_SEARCH;
        if sat.is_spent() || was_in_vain {
            *slot = None;
        }
        if let Some(core) = core {
            self.tell_core(terms, &core);
            self.cores.add(core);
        }
        result
    }
}
