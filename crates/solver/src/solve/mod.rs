//! The solver's entry points, and the tiers that need no search: the model and the byte domains.
//!
//! An answer is never wrong: `Sat` comes with a model that was checked by evaluation, and whatever
//! cannot be decided is `Unknown`.

mod assume;
mod budget;
mod complete;
mod config;
mod cores;
mod deadline;
mod exchange;
mod extremes;
mod luck;
mod mentions;
mod native;
mod order;
mod problem;
mod query;
mod reduce;
mod refereed;
mod repair;
mod repair_float;
mod search;
mod slice;
mod statistics;
mod sweep;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::meaning::{Assignment, Estimator, Evaluator};
use crate::path::{ByteSet, Change, Path, Support, Witness};
use crate::quantified::Instances;
use crate::sat::SatSolver;
use crate::smt::{Referee, SmtSolver};
use crate::term::{Byte, Term, Terms};
pub use budget::Queries;
pub use config::{Config, Stages};
pub(crate) use cores::Core;
pub(crate) use deadline::{Deadline, Failure};
pub use exchange::Exchange;
pub(crate) use problem::{Model, Problem};
pub use statistics::Statistics;
pub(crate) use statistics::Tier;

/// Whether a condition can hold on a path.
#[derive(Clone, Debug)]
pub enum Answer {
    Sat(Witness),
    Unsat,
    Unknown,
}

impl Answer {
    pub(crate) const ALREADY: Answer = Answer::Sat(Witness(Change::Nothing));
}

/// One worker's solver. Use it with a single [`Terms`] store.
#[derive(Default)]
pub struct Solver {
    config: Config,
    statistics: Statistics,
    last_failure: Option<Failure>,
    evaluator: Evaluator,
    /// For the models of paths, which seldom change from one branch to the next.
    model_evaluator: Evaluator,
    estimator: Estimator,
    slicer: slice::Slicer,
    /// For a condition on one byte, the values that satisfy it.
    truth_tables: FxHashMap<Term, ByteSet>,
    /// For a term over one byte, its extremes over a domain.
    extremes: FxHashMap<(Term, ByteSet), (u64, u64)>,
    verdicts: query::Verdicts,
    cores: cores::Cores,
    digests: exchange::Digests,
    luck: luck::Luck,
    reductions: reduce::Reductions,
    /// By `complete::Instance`.
    sat: [Option<Box<SatSolver>>; 3],
    smt: SmtSolver,
    referee: Option<Box<Referee>>,
    pub(crate) instances: Instances,
    pub(crate) diagrams: Option<Box<crate::diagram::Tables>>,
    meter: Arc<deadline::Meter>,
    query_limit: Option<u64>,
    /// Whether a query is under way. Those that it asks in turn share its limit.
    is_in_query: bool,
    /// The dearest since `take_queries`.
    queries: Queries,
}

impl Solver {
    /// The SAT solver and the SMT process start only when a query needs them.
    pub fn new(config: Config) -> Solver {
        Solver {
            referee: Referee::new(&config),
            config,
            ..Solver::default()
        }
    }

    /// Whether a one-bit condition can hold on the path.
    pub fn check(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> Answer {
        self.refereed(
            terms,
            |solver, terms| solver.answer(terms, path, condition),
            |referee, terms, answer| referee.answer(terms, path, (condition, true), answer),
        )
    }

    #[inline(always)]
    fn answer(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> Answer {
        if let Some((byte, truth)) = self.truth_table(terms, condition) {
            return self
                .check_byte(path, byte, truth)
                .unwrap_or_else(|| self.query(terms, path, condition));
        }
        match (
            terms.is_constant(condition),
            self.holds(terms, path, condition),
        ) {
            (true, holds) => self.settled(
                Tier::Simplifier,
                if holds {
                    Answer::ALREADY
                } else {
                    Answer::Unsat
                },
            ),
            (false, true) => self.settled(Tier::Model, Answer::ALREADY),
            (false, false) => self.query(terms, path, condition),
        }
    }

    /// The answers for a condition and for its negation. At least one is `Sat`.
    pub fn branch(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> (Answer, Answer) {
        self.refereed(
            terms,
            |solver, terms| solver.answer_both(terms, path, condition),
            |referee, terms, (holds, fails)| {
                referee.answer(terms, path, (condition, true), holds);
                referee.answer(terms, path, (condition, false), fails);
            },
        )
    }

    /// The value of a condition on one byte, if that byte's domain leaves it only one.
    #[inline]
    pub fn implied_by_domain(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
    ) -> Option<bool> {
        let (byte, truth) = self.truth_table(terms, condition)?;
        let domain = path.cell(byte).domain;
        let holds = (domain & !truth).is_empty();
        (holds || (domain & truth).is_empty()).then(|| {
            self.statistics.count(Tier::Model);
            self.refereed(
                terms,
                |solver, _| solver.settled(Tier::ByteDomain, Answer::Unsat),
                |referee, terms, answer| referee.answer(terms, path, (condition, !holds), answer),
            );
            holds
        })
    }

    #[inline(always)]
    fn answer_both(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> (Answer, Answer) {
        let (holds, other_side) = match self.truth_table(terms, condition) {
            Some((byte, truth)) => {
                let holds = truth.contains(path.cell(byte).value);
                (
                    holds,
                    self.check_byte(path, byte, if holds { !truth } else { truth }),
                )
            }
            None => {
                let settled = terms
                    .is_constant(condition)
                    .then(|| self.settled(Tier::Simplifier, Answer::Unsat));
                (self.holds(terms, path, condition), settled)
            }
        };
        let other_side = other_side.unwrap_or_else(|| {
            let goal = if holds {
                terms.not(condition)
            } else {
                condition
            };
            self.query(terms, path, goal)
        });
        self.statistics.count(Tier::Model);
        if holds {
            (Answer::ALREADY, other_side)
        } else {
            (other_side, Answer::ALREADY)
        }
    }

    /// The constant that a bit-vector term is under the path's model.
    pub fn evaluate(&mut self, terms: &mut Terms, path: &Path, term: Term) -> Term {
        let width = terms.width(term);
        if width <= 64 {
            let value = self.word(terms, path, &Witness::default(), term);
            return terms.constant(width, value);
        }
        let value = self
            .evaluator
            .under(terms, Assignment::single(&|byte| path.cell(byte).value))
            .number(term, 0);
        terms.number(width, value)
    }

    /// Drops everything that names a term. Call it after [`Terms::collect`].
    pub fn forget(&mut self) {
        *self = Solver {
            statistics: self.statistics,
            last_failure: self.last_failure.take(),
            smt: std::mem::take(&mut self.smt),
            referee: self.referee.take(),
            meter: self.meter.clone(),
            ..Solver::new(self.config.clone())
        };
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn support(&mut self, terms: &Terms, term: Term) -> triomphe::Arc<Support> {
        self.slicer.support(terms, term)
    }

    /// Keeps the items whose condition the path's model breaks.
    pub(crate) fn retain_false<T>(
        &mut self,
        terms: &Terms,
        path: &Path,
        items: &mut Vec<T>,
        condition: impl Fn(&T) -> Term,
    ) {
        let values = |byte| path.cell(byte).value;
        let mut evaluation = self.evaluator.under(terms, Assignment::single(&values));
        items.retain(|item| evaluation.word(condition(item), 0) == 0);
    }

    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// Why the latest `Unknown` came about, as words that can follow "the query".
    pub fn last_unknown(&self) -> String {
        self.last_failure
            .as_ref()
            .map(Failure::to_string)
            .unwrap_or_default()
    }

    #[inline]
    pub(crate) fn settled(&mut self, tier: Tier, answer: Answer) -> Answer {
        self.statistics.count(tier);
        answer
    }

    pub(crate) fn word(
        &mut self,
        terms: &Terms,
        path: &Path,
        witness: &Witness,
        term: Term,
    ) -> u64 {
        self.model_evaluator
            .under_model(terms, &|byte| witness.value(path, byte))
            .word(term, 0)
    }

    pub(crate) fn holds(&mut self, terms: &Terms, path: &Path, condition: Term) -> bool {
        assert_eq!(terms.width(condition), 1, "a condition has one bit");
        self.word(terms, path, &Witness::default(), condition) == 1
    }

    /// For a condition on one byte, that byte and the values that satisfy it.
    #[inline]
    pub(crate) fn truth_table(
        &mut self,
        terms: &Terms,
        condition: Term,
    ) -> Option<(Byte, ByteSet)> {
        let byte = terms
            .sole_byte(condition)
            .filter(|_| self.config.byte_domains)?;
        match self.truth_tables.get(&condition) {
            Some(&truth) => Some((byte, truth)),
            None => Some((byte, self.new_truth_table(terms, condition, byte))),
        }
    }

    #[inline(never)]
    fn new_truth_table(&mut self, terms: &Terms, condition: Term, byte: Byte) -> ByteSet {
        assert_eq!(terms.width(condition), 1, "a condition has one bit");
        let truth = sweep::satisfying(
            &mut self.evaluator,
            terms,
            &[condition],
            byte,
            ByteSet::ALL,
            &|_| 0,
        );
        self.truth_tables.insert(condition, truth);
        truth
    }

    /// Whether a byte can take one of some values, unless that depends on its relations.
    #[inline]
    pub(super) fn check_byte(
        &mut self,
        path: &Path,
        byte: Byte,
        wanted: ByteSet,
    ) -> Option<Answer> {
        let cell = path.cell(byte);
        if wanted.contains(cell.value) {
            return Some(self.settled(Tier::Model, Answer::ALREADY));
        }
        let possible = cell.domain & wanted;
        if possible.is_empty() {
            return Some(self.settled(Tier::ByteDomain, Answer::Unsat));
        }
        let value = possible.pick().filter(|_| !path.is_related(byte))?;
        Some(self.settled(
            Tier::ByteDomain,
            Answer::Sat(Witness(Change::One(byte, value))),
        ))
    }
}
