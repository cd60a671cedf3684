//! Decides a query on a path with deferred constraints: strip, duplicate, repair, and fall back.
//!
//! Stripping solves the weakened path with some consequences of what was left out, so its *unsat* is
//! final, and its model counts only if it satisfies everything. The fall-back adds the consequences
//! that each wrong model shows to be missing, and in the end all of them, so it is complete.

use smallvec::SmallVec;

use super::Deferred;
use super::corners::Corner;
use super::repair::{Clause, Repair, Source};
use crate::path::{Path, Witness};
use crate::simplify::conjuncts;
use crate::solve::{Answer, Solver, Tier};
use crate::term::{Term, Terms};

/// After this many wrong models, the fall-back expands every quantifier.
const LAZY_ROUNDS: usize = 24;

/// Stripping uses this many of the lemmas that a constraint has needed, and as many cells of a goal.
const LEMMAS_REUSED: usize = 4;

const PRUNING_ROUNDS: usize = 3;

/// One query under way.
struct Query<'a> {
    path: &'a Path,
    deferred: &'a Deferred,
    goal: Term,
    /// The goal's reads, or else those of its bytes that deferred constraints can read.
    anchors: SmallVec<[Term; 4]>,
    /// The weakened path with the lemmas so far. Its model is still the path's.
    stripped: Path,
    lemmas: Vec<Term>,
}

enum Round {
    Settled(Tier, Answer),
    /// A model of the stripped query that could not be mended, and why.
    Wrong(Path, Vec<Clause>, Vec<Term>),
}

impl Solver {
    /// The path's model does not satisfy the goal.
    pub(crate) fn decide_quantified(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        deferred: &Deferred,
        goal: Term,
    ) -> Answer {
        let stages = self.config().quantifiers;
        let (reads, support) = (self.instances.reads(terms, goal), self.support(terms, goal));
        let mut shared = support
            .bytes
            .shared_with(&deferred.support.bytes)
            .peekable();
        let is_quantified = !reads.is_empty() || shared.peek().is_some();
        let anchors = match reads.is_empty() {
            true => shared
                .filter(|byte| !deferred.selectors.contains(byte))
                .take(LEMMAS_REUSED)
                .map(|byte| terms.byte(byte))
                .collect(),
            false => reads.iter().copied().take(LEMMAS_REUSED).collect(),
        };
        let mut query = Query {
            path,
            deferred,
            goal,
            anchors,
            stripped: path.weakened(),
            lemmas: Vec::new(),
        };

        // The next iteration of a loop seldom needs other counters than this one had.
        if stages.repair
            && !reads.is_empty()
            && let Repair::Done(model) = self.repair(terms, path, deferred, goal, path)
        {
            return self.settled(Tier::Repair, Answer::Sat(Witness::between(path, &model)));
        }
        if stages.strip {
            let lemmas = if is_quantified {
                self.first_lemmas(terms, &query)
            } else {
                Vec::new()
            };
            if let Some((tier, answer)) = self.strip_reads_too(terms, &query, &lemmas) {
                return if is_quantified || tier != Tier::Strip {
                    self.settled(tier, answer)
                } else {
                    answer
                };
            }
            self.add_lemmas(terms, &mut query, lemmas);
            match self.round(terms, &query, &query.stripped, goal) {
                Round::Settled(tier, answer) => return self.settled(tier, answer),
                Round::Wrong(..) if stages.native => {}
                Round::Wrong(model, clauses, cells) => {
                    self.learn(terms, &mut query, &model, &clauses, cells)
                }
            }
        }
        let answer = if stages.native {
            self.solve_natively(terms, path, deferred, goal)
        } else {
            self.fall_back(terms, query)
        };
        self.settled(Tier::FallBack, answer)
    }

    /// Strips with no array left. What the cells' domains say of the counters stands in for the reads.
    fn strip_reads_too(
        &mut self,
        terms: &mut Terms,
        query: &Query,
        lemmas: &[Term],
    ) -> Option<(Tier, Answer)> {
        let (abstracted, mut goal) =
            self.abstract_reads(terms, &query.stripped, lemmas, query.goal, &query.anchors);
        for _ in 0..PRUNING_ROUNDS {
            let (model, clauses) = match self.round(terms, query, &abstracted, goal) {
                Round::Settled(tier, answer) => return Some((tier, answer)),
                Round::Wrong(model, clauses, _) => (model, clauses),
            };
            let before = goal;
            for &clause in clauses.iter().rev().take(LEMMAS_REUSED) {
                if let Some(limit) = self
                    .prune(terms, &query.stripped, clause)
                    .filter(|&limit| !self.holds(terms, &model, limit))
                {
                    goal = terms.and(goal, limit);
                }
            }
            if goal == before {
                break;
            }
        }
        // Queries that only the cells can refute come in runs, and corners are no use to those.
        self.instances.fruitless_corners += 1;
        if self.config().quantifiers.repair
            && (self.instances.fruitless_corners < 4
                || self.instances.fruitless_corners.is_multiple_of(8))
        {
            for corner in Corner::ALL {
                let model = self.corner(terms, &abstracted, query.deferred, goal, corner)?;
                if let Repair::Done(model) =
                    self.repair(terms, query.path, query.deferred, query.goal, &model)
                {
                    self.instances.fruitless_corners = 0;
                    return Some((
                        Tier::Repair,
                        Answer::Sat(Witness::between(query.path, &model)),
                    ));
                }
            }
        }
        None
    }

    /// The consequences that are about the same cells as the goal, and those that were needed before.
    fn first_lemmas(&mut self, terms: &mut Terms, query: &Query) -> Vec<Term> {
        let reads = self.instances.reads(terms, query.goal);
        let mut lemmas = Vec::new();
        for &(quantifier, expansion) in &query.deferred.quantifiers {
            for &anchor in &query.anchors {
                lemmas.extend(self.instances.lemmas_at(terms, quantifier, anchor));
            }
            lemmas.extend(
                self.instances
                    .learned
                    .get(&expansion)
                    .into_iter()
                    .flatten()
                    .rev()
                    .take(LEMMAS_REUSED),
            );
        }
        let mut were_needed = 0;
        for ground in query.deferred.ground.iter() {
            let was_needed =
                were_needed < 2 * LEMMAS_REUSED && self.instances.learned.contains_key(&ground);
            were_needed += usize::from(was_needed);
            if was_needed
                || (!reads.is_empty()
                    && self
                        .instances
                        .reads(terms, ground)
                        .iter()
                        .any(|read| reads.contains(read)))
            {
                lemmas.push(ground);
            }
        }
        lemmas
    }

    fn add_lemmas(&mut self, terms: &mut Terms, query: &mut Query, lemmas: Vec<Term>) {
        for lemma in lemmas {
            if !query.lemmas.contains(&lemma) {
                query.lemmas.push(lemma);
                self.assume_implied(terms, &mut query.stripped, lemma);
            }
        }
    }

    /// Solves a weaker query, and tries to make its model one of the whole query.
    fn round(
        &mut self,
        terms: &mut Terms,
        query: &Query,
        weaker: &Path,
        weaker_goal: Term,
    ) -> Round {
        let (
            &Query {
                path,
                deferred,
                goal,
                ..
            },
            stages,
        ) = (query, self.config().quantifiers);
        let witness = match self.check(terms, weaker, weaker_goal) {
            Answer::Sat(witness) => witness,
            answer => return Round::Settled(Tier::Strip, answer),
        };
        let mut model = path.weakened();
        model.adopt(&witness);
        let is_untouched = !witness
            .changed_bytes(path)
            .any(|byte| deferred.support.contains(byte));
        if (weaker_goal == goal || self.holds(terms, &model, goal))
            && (is_untouched || self.violated(terms, deferred, &model).is_empty())
        {
            return Round::Settled(Tier::Strip, Answer::Sat(witness));
        }
        let found =
            |tier, model: &Path| Round::Settled(tier, Answer::Sat(Witness::between(path, model)));
        if stages.duplicate {
            let mut copy = model.clone();
            self.duplicate(terms, deferred, &mut copy);
            if self.holds(terms, &copy, goal) && self.violated(terms, deferred, &copy).is_empty() {
                return found(Tier::Duplicate, &copy);
            }
        }
        if !stages.repair {
            let violated = self.violated(terms, deferred, &model);
            return Round::Wrong(model, violated, Vec::new());
        }
        match self.repair(terms, path, deferred, goal, &model) {
            Repair::Done(model) => found(Tier::Repair, &model),
            Repair::Conflict(clauses, cells) => Round::Wrong(
                model,
                clauses,
                cells.into_iter().map(|cell| terms.byte(cell)).collect(),
            ),
            Repair::Unknown => Round::Settled(Tier::Repair, Answer::Unknown),
        }
    }

    fn violated(&mut self, terms: &mut Terms, deferred: &Deferred, model: &Path) -> Vec<Clause> {
        let mut clauses = self.clauses(terms, deferred, model);
        self.retain_false(terms, model, &mut clauses, |clause| clause.term);
        clauses
    }

    /// Adds consequences of the clauses that rule the wrong model out.
    fn learn(
        &mut self,
        terms: &mut Terms,
        query: &mut Query,
        model: &Path,
        clauses: &[Clause],
        cells: Vec<Term>,
    ) {
        let mut anchors = Vec::new();
        for clause in clauses.iter().rev().take(2 * LEMMAS_REUSED) {
            match clause.source {
                Source::Instance(quantifier, ..) => {
                    anchors.extend(self.instances.end_reads(terms, quantifier))
                }
                Source::Goal | Source::Ground => anchors.extend(
                    self.instances
                        .reads(terms, clause.term)
                        .iter()
                        .take(LEMMAS_REUSED),
                ),
            }
        }
        anchors.sort_unstable();
        anchors.dedup();
        // Lemmas about reads hold for every position at once, so one about a single cell comes last.
        let mut is_ruled_out = false;
        for anchors in [anchors, cells] {
            for clause in clauses {
                let (origin, mut lemmas) = match clause.source {
                    Source::Goal => continue,
                    Source::Ground => (clause.term, vec![clause.term]),
                    Source::Instance(quantifier, expansion, _) => {
                        let mut lemmas = self.instances.boundary_lemmas(terms, quantifier);
                        lemmas.extend(anchors.iter().flat_map(|&anchor| {
                            self.instances.lemmas_at(terms, quantifier, anchor)
                        }));
                        (expansion, lemmas)
                    }
                };
                self.retain_false(terms, model, &mut lemmas, |&lemma| lemma);
                is_ruled_out |= !lemmas.is_empty();
                if !lemmas.is_empty() {
                    let learned = self.instances.learned.entry(origin).or_default();
                    learned.retain(|lemma| !lemmas.contains(lemma));
                    learned.extend(&lemmas);
                }
                self.add_lemmas(terms, query, lemmas);
            }
            if is_ruled_out {
                return;
            }
        }
        let violated = self.violated(terms, query.deferred, model);
        let lemmas = violated
            .into_iter()
            .chain(clauses.iter().copied())
            .filter_map(|clause| match clause.source {
                Source::Goal => None,
                Source::Ground => Some(clause.term),
                Source::Instance(quantifier, _, value) => {
                    Some(self.instances.guarded_at(terms, quantifier, value))
                }
            })
            .collect();
        self.add_lemmas(terms, query, lemmas);
    }

    fn fall_back(&mut self, terms: &mut Terms, mut query: Query) -> Answer {
        for _ in 0..LAZY_ROUNDS {
            match self.round(terms, &query, &query.stripped, query.goal) {
                Round::Settled(_, answer) => return answer,
                Round::Wrong(model, clauses, cells) => {
                    self.learn(terms, &mut query, &model, &clauses, cells)
                }
            }
        }
        let expansions = query
            .deferred
            .quantifiers
            .iter()
            .map(|&(_, expansion)| expansion);
        for constraint in expansions.chain(query.deferred.ground.oldest_first()) {
            for part in conjuncts(terms, constraint) {
                self.assume_implied(terms, &mut query.stripped, part);
            }
        }
        self.check(terms, &query.stripped, query.goal)
    }
}
