//! Mends a model of the weakened path so that it satisfies the deferred constraints too.
//!
//! Both ways keep the selectors, and with them the counters, as they are. So they can find a model,
//! but their failure proves nothing.

use super::{Deferred, Quantifier};
use crate::path::{ByteSet, Path, Witness};
use crate::simplify::conjuncts;
use crate::solve::{Answer, Solver};
use crate::term::{Byte, Comparison, Op, Term, Terms};

/// A ground part of a query, at the counters' present values.
#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub term: Term,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Goal,
    Ground,
    /// With the quantifier's expansion, and the value of its variable.
    Instance(Quantifier, Term, u16),
}

pub(super) enum Repair {
    /// A path whose model satisfies the query.
    Done(Path),
    /// Clauses that cannot all hold with these selectors, and the cells that they disagree on.
    Conflict(Vec<Clause>, Vec<Byte>),
    Unknown,
}

fn count(path: &Path, quantifier: Quantifier) -> u16 {
    let value = quantifier
        .counter
        .bytes()
        .enumerate()
        .map(|(index, byte)| u16::from(path.cell(byte).value) << (8 * index))
        .sum();
    quantifier.counter.max.min(value)
}

impl Solver {
    /// The deferred constraints as they stand under a model's counters, oldest first.
    pub(super) fn clauses(
        &mut self,
        terms: &mut Terms,
        deferred: &Deferred,
        model: &Path,
    ) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for &(quantifier, expansion) in &deferred.quantifiers {
            let bodies = self.instances.bodies(terms, quantifier);
            let instances = (1..=count(model, quantifier)).zip(bodies.iter());
            clauses.extend(instances.map(|(value, &term)| Clause {
                term,
                source: Source::Instance(quantifier, expansion, value),
            }));
        }
        clauses.extend(
            deferred
                .ground
                .oldest_first()
                .into_iter()
                .map(|term| Clause {
                    term,
                    source: Source::Ground,
                }),
        );
        clauses
    }

    /// Copies the cell that each quantifier's first instance reads to those that the others read.
    pub(super) fn duplicate(&mut self, terms: &mut Terms, deferred: &Deferred, model: &mut Path) {
        for &(quantifier, _) in &deferred.quantifiers {
            for &read in self.instances.reads(terms, quantifier.body).iter() {
                let Op::Read(array, index) = terms.op(read) else {
                    continue;
                };
                let Op::Input(ordinal) = terms.op(array) else {
                    continue;
                };
                let [first, second] = [1, 2].map(|value| {
                    let index = quantifier.counter.bound().instantiate(terms, index, value);
                    self.word(terms, model, &Witness::default(), index) as u32
                });
                for step in 1..u32::from(count(model, quantifier)) {
                    for offset in 0..terms.width(read) / 8 {
                        let position = first
                            .wrapping_add(second.wrapping_sub(first).wrapping_mul(step))
                            .wrapping_add(offset);
                        let (cell, value) = (
                            Byte::input(ordinal, position),
                            model
                                .cell(Byte::input(ordinal, first.wrapping_add(offset)))
                                .value,
                        );
                        if position < terms.width(array)
                            && model.cell(cell).domain.contains(value)
                            && !model.is_related(cell)
                        {
                            model.set_value(cell, value);
                        }
                    }
                }
            }
        }
    }

    /// Solves for the cells alone. With the selectors pinned every index is a constant, so most
    /// clauses are about one byte, and the domains decide them.
    pub(super) fn repair(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        deferred: &Deferred,
        goal: Term,
        model: &Path,
    ) -> Repair {
        let mut residual = path.weakened();
        residual.adopt(&Witness::between(path, model));
        let mut selectors = deferred.selectors.clone();
        let goals = conjuncts(terms, goal);
        for &part in &goals {
            if !self.instances.reads(terms, part).is_empty() {
                selectors.extend(self.instances.selectors(terms, part).iter());
            }
        }
        selectors.sort_unstable();
        selectors.dedup();
        let values: Vec<(Byte, u8)> = selectors
            .into_iter()
            .map(|byte| (byte, model.cell(byte).value))
            .collect();
        for &(byte, value) in &values {
            residual.restrict(byte, ByteSet::only(value));
        }
        if self.instances.pinned.0 != values {
            let constants = values
                .iter()
                .map(|&(byte, value)| (terms.byte(byte), terms.constant(8, value.into())))
                .collect();
            self.instances.pinned = (values, constants);
        }

        let mut clauses: Vec<Clause> = goals
            .into_iter()
            .map(|term| Clause {
                term,
                source: Source::Goal,
            })
            .collect();
        clauses.extend(self.clauses(terms, deferred, model));
        let mut pinned = Vec::with_capacity(clauses.len());
        for clause in &clauses {
            let condition = terms.substitute(clause.term, &mut self.instances.pinned.1);
            pinned.push(condition);
            self.spend(100);
            match self.check(terms, &residual, condition) {
                Answer::Sat(witness) => self.assume(terms, &mut residual, condition, &witness),
                Answer::Unsat => return self.conflict(terms, &clauses, &pinned),
                Answer::Unknown => return Repair::Unknown,
            }
        }
        Repair::Done(residual)
    }

    /// A condition on one counter that rules out the values at which the path's domains refute a clause.
    pub(super) fn prune(
        &mut self,
        terms: &mut Terms,
        weakened: &Path,
        clause: Clause,
    ) -> Option<Term> {
        let is_refuted = |solver: &mut Solver, terms: &mut Terms, condition| {
            solver.spend(100);
            let reduced = solver.reduce(terms, weakened, condition);
            terms.as_u64(reduced) == Some(0)
        };
        if let Source::Instance(quantifier, ..) = clause.source {
            let first = self
                .instances
                .bodies(terms, quantifier)
                .iter()
                .position(|&body| is_refuted(self, terms, body))?;
            let (counter, most) = (
                quantifier.counter.term(terms),
                terms.constant(quantifier.counter.width(), first as u64),
            );
            return Some(terms.compare(Comparison::Ule, counter, most));
        }
        let selectors = self.instances.selectors(terms, clause.term);
        let mut counters = selectors
            .iter()
            .filter(|byte| !byte.is_input() && weakened.cell(**byte).domain.is_free());
        let &byte = counters.next().filter(|_| counters.next().is_none())?;
        let mut allowed = [0; 256];
        for value in weakened.cell(byte).domain.values() {
            let case = self.instances.case(terms, clause.term, byte, value);
            allowed[usize::from(value)] = (!is_refuted(self, terms, case)).into();
        }
        let (table, counter) = (terms.table(&allowed), terms.byte(byte));
        let index = terms.zero_extend(counter, 32);
        let entry = terms.read(table, index, 1);
        Some(terms.extract(entry, 0, 1))
    }

    /// The last of the pinned clauses, with the earlier ones that share a cell with it.
    fn conflict(&mut self, terms: &Terms, clauses: &[Clause], pinned: &[Term]) -> Repair {
        let last = pinned.len() - 1;
        let cells: Vec<Byte> = self.support(terms, pinned[last]).bytes.iter().collect();
        let involved = (0..=last).filter(|&index| {
            let support = self.support(terms, pinned[index]);
            index == last || cells.iter().any(|&cell| support.contains(cell))
        });
        Repair::Conflict(involved.map(|index| clauses[index]).collect(), cells)
    }
}
