//! Decides a goal that the model does not satisfy, on as little of the path as will do.
//!
//! The goal's own bytes come first: with fewer constraints, *unsat* is final. Then their
//! neighbours, held at the model's values: with fewer choices, *sat* is final. Only then does the
//! whole slice go to the search and to the complete solvers.

use std::time::Instant;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::problem::{Variable, value_in};
use super::search::{Effort, Outcome, Search};
use super::{Answer, Failure, Problem, Queries, Solver, Tier};
use crate::meaning::Assignment;
use crate::path::{ByteSet, Cell, Change, Path, Witness};
use crate::simplify::conjuncts;
use crate::term::{Term, Terms};

/// The cache of verdicts starts afresh when its keys have this many words.
const CACHE_WORDS: usize = 4 << 20;

/// A byte with more relations than this makes a slice dear.
const MANY_RELATIONS: usize = 8;

/// What came of earlier problems. `Unknown` means that the search alone could not tell.
#[derive(Default)]
pub(super) struct Verdicts {
    by_key: FxHashMap<Box<[u64]>, Answer>,
    /// The work that was not enough for each of these.
    too_hard: FxHashMap<Box<[u64]>, u64>,
    words: usize,
    key: Vec<u64>,
}

/// How a problem stands to the query, and so which verdicts are final.
#[derive(Copy, Clone, PartialEq)]
enum Scope {
    Relaxed,
    Pinned,
    Exact,
}

impl Solver {
    #[inline(never)]
    pub(super) fn query(&mut self, terms: &mut Terms, path: &Path, goal: Term) -> Answer {
        if self.is_in_query {
            return self.reduce_and_decide(terms, path, goal);
        }
        let outer = self.tighten_work_limit(self.query_limit.unwrap_or(u64::MAX));
        // An operation can ask thousands of queries, none of which is long enough to look at the deadline.
        let answer = match self.meter.check(&self.config) {
            Ok(()) => {
                self.is_in_query = true;
                self.reduce_and_decide(terms, path, goal)
            }
            Err(failure) => {
                self.last_failure = Some(failure);
                self.settled(Tier::Unknown, Answer::Unknown)
            }
        };
        self.is_in_query = false;
        self.queries = self.queries.max(match (&answer, &self.last_failure) {
            (Answer::Unknown, Some(Failure::OverBudget)) => Queries::OverBudget,
            _ => Queries::Some,
        });
        self.restore_work_limit(outer);
        answer
    }

    fn reduce_and_decide(&mut self, terms: &mut Terms, path: &Path, goal: Term) -> Answer {
        if let Some(answer) = self.decide_by_diagram(terms, path, goal) {
            return self.settled(Tier::Diagram, answer);
        }
        let reduced = self.reduce(terms, path, goal);
        if terms.is_constant(reduced) {
            return self.settled(Tier::ByteDomain, Answer::Unsat);
        }
        let on_one_byte = self.truth_table(terms, reduced).filter(|_| reduced != goal);
        if let Some(answer) =
            on_one_byte.and_then(|(byte, truth)| self.check_byte(path, byte, truth))
        {
            return answer;
        }
        let goal = reduced;
        if let Some(deferred) = &path.deferred {
            return self.decide_quantified(terms, path, deferred, goal);
        }
        self.spend(1000);
        let (tier, answer) = self.decide(terms, path, goal);
        self.settled(tier, answer)
    }

    fn decide(&mut self, terms: &mut Terms, path: &Path, goal: Term) -> (Tier, Answer) {
        if let Some(mut problem) = self.with_related_bytes_held(terms, path, goal)
            && let solved @ (_, Answer::Sat(_)) =
                self.attempt(terms, path, Some(&mut problem), Scope::Pinned)
        {
            return solved;
        }
        if let Some(tier) = self.pose(terms, path, goal) {
            return (tier, Answer::Unsat);
        }
        if !self.slicer.is_closed() {
            if let refuted @ (_, Answer::Unsat) = self.attempt(terms, path, None, Scope::Relaxed) {
                return refuted;
            }
            let own = self.slicer.problem.clone();
            self.slicer.widen(terms, path);
            if !self.slicer.is_closed() {
                let mut pinned = self.slicer.problem.clone();
                for variable in pinned
                    .variables
                    .iter_mut()
                    .filter(|variable| own.position(variable.byte).is_none())
                {
                    variable.domain = ByteSet::only(variable.value);
                }
                if let solved @ (_, Answer::Sat(_)) =
                    self.attempt(terms, path, Some(&mut pinned), Scope::Pinned)
                {
                    return solved;
                }
                self.slicer.close(terms, path);
            }
        }
        self.attempt(terms, path, None, Scope::Exact)
    }

    /// A loop compares each new byte with one that has more relations every time. The new byte alone
    /// mostly gives a model, and that needs no slice.
    fn with_related_bytes_held(
        &mut self,
        terms: &Terms,
        path: &Path,
        goal: Term,
    ) -> Option<Problem> {
        let support = Some(self.support(terms, goal)).filter(|support| !Path::is_broad(support))?;
        let has_many_relations = |byte| path.relations_of(byte).nth(MANY_RELATIONS).is_some();
        let is_unrelated = |byte| path.cell(byte).domain.is_free() && !path.is_related(byte);
        let variable = |byte| {
            let Cell { domain, value } = *path.cell(byte);
            let domain = if is_unrelated(byte) {
                domain
            } else {
                ByteSet::only(value)
            };
            Variable {
                byte,
                domain,
                value,
            }
        };
        (support.bytes.iter().any(is_unrelated) && support.bytes.iter().any(has_many_relations))
            .then(|| Problem {
                conditions: vec![goal],
                goals: 1,
                variables: support.bytes.iter().map(variable).collect(),
                ..Problem::default()
            })
    }

    /// Starts the slicer on a goal. Returns a tier if it shows the goal to be impossible.
    fn pose(&mut self, terms: &mut Terms, path: &Path, goal: Term) -> Option<Tier> {
        let (mut conditions, mut restrictions) =
            (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new());
        for part in conjuncts(terms, goal) {
            match self.truth_table(terms, part) {
                Some(restriction) => restrictions.push(restriction),
                None => conditions.push(part),
            }
        }
        self.slicer.start(
            terms,
            path,
            &conditions,
            restrictions.iter().map(|restriction| restriction.0),
        );
        let problem = &mut self.slicer.problem;
        for (byte, allowed) in restrictions {
            let position = problem
                .position(byte)
                .expect("restricted bytes are variables");
            let variable = &mut problem.variables[position];
            variable.domain = variable.domain & allowed;
            if !allowed.contains(variable.value) {
                let Some(value) = variable.domain.pick() else {
                    return Some(Tier::ByteDomain);
                };
                variable.value = value;
            }
        }
        // With no free byte the goal has one value, which the model has shown to be false.
        if !problem.has_wide_read
            && !problem
                .variables
                .iter()
                .any(|variable| path.cell(variable.byte).domain.is_free())
        {
            return Some(Tier::ByteDomain);
        }
        let is_denied = |condition| self.slicer.has_relation(terms.not(condition));
        conditions.into_iter().any(is_denied).then_some(Tier::Cache)
    }

    /// Tries a problem, by default the slicer's.
    fn attempt(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: Option<&mut Problem>,
        scope: Scope,
    ) -> (Tier, Answer) {
        let mut own = std::mem::take(&mut self.slicer.problem);
        let result = self.attempt_cached(terms, path, problem.unwrap_or(&mut own), scope);
        self.slicer.problem = own;
        result
    }

    fn attempt_cached(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &mut Problem,
        scope: Scope,
    ) -> (Tier, Answer) {
        if scope == Scope::Relaxed && problem.conditions.is_empty() {
            return (Tier::Unknown, Answer::Unknown);
        }
        let Verdicts { by_key, key, .. } = &mut self.verdicts;
        key.clear();
        key.push(scope as u64);
        problem.write_key(key);
        if let Some(answer) = by_key.get(&key[..]) {
            return (Tier::Cache, answer.clone());
        }
        let allowed = self.meter.left();
        let hard = &self.verdicts.too_hard;
        let result = match (!hard.is_empty())
            .then(|| hard.get(&self.verdicts.key[..]))
            .flatten()
        {
            // Many paths meet the same hard problem, and only the first need find that out.
            Some(&tried) if allowed < 2 * tried => Err(Failure::OverBudget),
            _ => self
                .solve(terms, path, problem, scope)
                .inspect_err(|failure| {
                    if matches!(failure, Failure::OverBudget) {
                        self.verdicts.remember_as_too_hard(allowed);
                    }
                }),
        };
        match result {
            Ok((tier, answer)) => {
                self.verdicts.remember(&answer);
                (tier, answer)
            }
            Err(failure) => {
                self.last_failure = Some(failure);
                (Tier::Unknown, Answer::Unknown)
            }
        }
    }

    fn solve(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &mut Problem,
        scope: Scope,
    ) -> Result<(Tier, Answer), Failure> {
        if scope != Scope::Pinned && self.cores.refute(&problem.conditions, problem) {
            return Ok((Tier::Core, Answer::Unsat));
        }
        let deadline = self.deadline();
        let mut outcome = (Tier::Unknown, Outcome::Open);
        if self.config.search {
            let effort = match scope {
                Scope::Relaxed => Effort::Refute,
                Scope::Pinned => Effort::Find,
                Scope::Exact => Effort::Decide,
            };
            let Solver {
                evaluator,
                estimator,
                luck,
                ..
            } = self;
            outcome = Search {
                terms,
                path,
                problem,
                evaluator,
                estimator,
                luck,
                deadline: &deadline,
            }
            .run(effort)?;
        }
        let (tier, model) = match outcome {
            (tier, Outcome::Found(model)) => (tier, Some(model)),
            (tier, Outcome::Refuted) => (tier, None),
            (tier, Outcome::Open) if scope != Scope::Exact => return Ok((tier, Answer::Unknown)),
            (_, Outcome::Open) if let Some(model) = self.ask_others(terms, problem) => {
                (Tier::Cache, model)
            }
            (_, Outcome::Open) => {
                let (start, work) = (Instant::now(), self.work());
                let result = self.solve_completely(terms, path, problem, &deadline);
                let work = self.work() - work;
                self.luck.note_solving(work);
                self.statistics.seconds += start.elapsed().as_secs_f64();
                result?
            }
        };
        let Some(mut model) = model else {
            return Ok((tier, Answer::Unsat));
        };
        let values = |byte| value_in(&model, path, byte);
        let in_domains = problem
            .variables
            .iter()
            .all(|variable| variable.domain.contains(values(variable.byte)));
        if !in_domains
            || self
                .evaluator
                .under(terms, Assignment::single(&values))
                .satisfying(&problem.conditions)
                == 0
        {
            return Err(Failure::WrongModel);
        }
        if problem.has_wide_read {
            // The verdict may serve another path, whose model has other values for the bytes that are not variables.
            model.extend(self.evaluator.bytes_read());
            model.sort_unstable();
            model.dedup();
        }
        if tier == Tier::Sat {
            self.tell_model(terms, problem, &model);
        }
        Ok((tier, Answer::Sat(Witness(Change::Many(model.into())))))
    }
}

impl Verdicts {
    /// Files an answer under the key that was last looked up.
    fn remember(&mut self, answer: &Answer) {
        if let Answer::Sat(Witness(Change::Many(values))) = answer {
            self.words += 2 * values.len();
        }
        self.make_room();
        self.by_key.insert(self.key[..].into(), answer.clone());
    }

    fn remember_as_too_hard(&mut self, work: u64) {
        self.make_room();
        self.too_hard.insert(self.key[..].into(), work);
    }

    fn make_room(&mut self) {
        self.words += self.key.len() + 8;
        if self.words > CACHE_WORDS {
            (self.by_key, self.too_hard, self.words) = Default::default();
        }
    }
}
