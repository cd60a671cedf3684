//! How far covering has come: all that is needed to go on with it, here or on other machines.
//!
//! Only a case makes a path covered and only a proof makes it infeasible, so findings can be united in
//! any order.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use lodestone_cases::{Case, PathStatus, Stop};
use lodestone_ir::{FunctionId, Program};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::job::Finish;
use super::schedule::Step;
use super::tracker::Tracker;
use super::{CoverBug, CoverOptions, Covered, named};
use crate::{Error, Tests, Totals};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub totals: Totals,
    /// Empty before the run has begun.
    pub(super) statuses: Vec<PathStatus>,
    pub(super) cases: Vec<Case>,
    pub(super) bugs: Vec<CoverBug>,
    pub(super) agenda: Agenda,
}

/// The work that is done, and for a part the work that is its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Agenda {
    /// Those that no limit cut short.
    pub steps: BTreeMap<Step, Finish>,
    /// The functions that a part has taken through all its rounds.
    pub finished: BTreeSet<FunctionId>,
    pub assignment: Option<Assignment>,
    /// The numbers of the parts that were added.
    counted: BTreeSet<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    number: u64,
    pub functions: BTreeSet<FunctionId>,
}

impl Findings {
    /// Of a run that begins again, and keeps the cases and the bugs that it has.
    pub fn with_cases(cases: Vec<Case>, bugs: Vec<CoverBug>) -> Findings {
        Findings {
            cases,
            bugs,
            ..Findings::default()
        }
    }

    /// The functions that still have work.
    pub fn left(&self, program: &Program) -> Vec<FunctionId> {
        let Agenda {
            finished,
            assignment,
            ..
        } = &self.agenda;
        let is_ours = |id: &FunctionId| {
            (assignment.as_ref()).is_none_or(|assignment| assignment.functions.contains(id))
        };
        let functions = program.user_bodies().map(|(id, _)| id);
        (functions.filter(|id| is_ours(id) && !finished.contains(id))).collect()
    }

    /// Grows with every piece of work that need not be done again.
    pub fn work_done(&self) -> usize {
        self.agenda.steps.len() + self.agenda.finished.len() + self.cases.len()
    }

    /// Deals the functions that are left, except those of the other parts, into at most `count` parts.
    pub fn split(&self, program: &Program, count: usize, others: &[Findings]) -> Vec<Findings> {
        let taken: BTreeSet<_> = others.iter().flat_map(|part| part.left(program)).collect();
        let mut free = self.left(program);
        free.retain(|function| !taken.contains(function));
        let part = |first: usize| {
            let functions: BTreeSet<_> = free[first..].iter().step_by(count).copied().collect();
            let mut steps = self.agenda.steps.clone();
            steps.retain(|step, _| functions.contains(&step.function));
            let number = FxBuildHasher.hash_one((self.agenda.counted.len(), &functions));
            Findings {
                statuses: self.statuses.clone(),
                agenda: Agenda {
                    steps,
                    assignment: Some(Assignment { number, functions }),
                    ..Agenda::default()
                },
                ..Findings::default()
            }
        };
        (0..count.min(free.len())).map(part).collect()
    }
}

/// Adds parts that were covered elsewhere to the findings that they were split from.
pub struct CoverCombiner<'p> {
    analysis: Analysis<'p>,
    tracker: Tracker,
}

impl<'p> CoverCombiner<'p> {
    pub fn new(program: &'p Program, cover: &CoverOptions, whole: Findings) -> Result<Self, Error> {
        let analysis = Analysis::new(program, &named(program, &cover.functions)?);
        let tracker = Tracker::new(&analysis, whole);
        Ok(CoverCombiner { analysis, tracker })
    }

    /// Says whether the part is new.
    pub fn add(&mut self, part: Findings) -> bool {
        let is_new = self.tracker.with_agenda(|agenda| {
            let assignment = part.agenda.assignment.as_ref();
            let is_new = assignment.is_some_and(|own| agenda.counted.insert(own.number));
            if is_new {
                agenda.steps.extend(&part.agenda.steps);
                agenda.finished.extend(&part.agenda.finished);
            }
            is_new
        });
        if is_new {
            self.tracker.absorb(&self.analysis, part);
        }
        is_new
    }

    pub fn finish(self, tests: Tests) -> Covered {
        let mut covered = self.tracker.finish(&self.analysis, tests, Stop::Time);
        if covered.findings.left(self.analysis.program).is_empty() {
            covered.stop = Stop::Exhausted;
        }
        covered
    }
}
