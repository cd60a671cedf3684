//! Bit-blasting into one long-lived CaDiCaL instance.
//!
//! The clauses only define gates, and a query is a set of assumptions, so what is learnt on one
//! path holds on all. A query propagates through every gate over its bytes, so the instance is dropped once
//! its unrelated part has cost more than a new one would. On one long path, old assumptions become
//! [facts](commitments).

mod blast;
mod circuit;
mod commitments;
mod elements;
mod float;
mod float_format;
mod justify;
mod lemmas;
mod words;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use rustsat::solvers::{ControlSignal, Solve, SolveIncremental, SolverResult, Terminate};
use rustsat::types::Lit;
use rustsat_cadical::CaDiCaL;

use crate::path::Path;
use crate::solve::{Core, Deadline, Failure, Model, Problem};
use crate::term::Terms;
use blast::Blaster;
use circuit::{Bit, Gate};
use commitments::Commitments;
use elements::{Conflict, Equality};

/// Encoding a gate afresh, and learning about it again, costs about this many assignments of it.
const REBUILD_COST: usize = 30;

/// Starting an instance costs about as much as encoding this many gates.
const START_COST: usize = 500;

/// A long search slows down as its learnt clauses pile up: by its first speed again after so many
/// looks at the deadline, up to a bound.
const CHECKS_PER_SLOWDOWN: u64 = 4096;
const MOST_SLOWDOWN: u64 = 4;

fn failed(error: impl ToString) -> Failure {
    Failure::Sat(error.to_string())
}

pub(crate) struct SatSolver {
    cadical: CaDiCaL<'static, 'static>,
    blaster: Blaster,
    /// By gate. A gate gets its variable and its clauses when a query first needs it.
    variables: Vec<Option<Lit>>,
    variable_count: usize,
    /// By gate, the latest walk over the circuit that met it.
    last_visit: Vec<u32>,
    visit: u32,
    /// What the latest query assumed: its domains, and then its conditions, last first.
    goals: Vec<Bit>,
    commitments: Commitments,
    max_memory: Option<u64>,
    /// Variables that queries had to assign without needing them.
    waste: usize,
    spent: bool,
}

impl SatSolver {
    pub fn new(max_memory: Option<u64>) -> SatSolver {
        let mut cadical = CaDiCaL::default();
        // The gates are hashed already, and CaDiCaL's own search for equal ones can be quadratic.
        // Lucky phases and preprocessing cost a pass over the instance for each query, and `ilb` keeps the trail.
        for (option, value) in [
            ("congruence", 0),
            ("lucky", 0),
            ("preprocesslight", 0),
            ("ilb", 2),
            ("phase", 0),
            ("profile", 0),
        ] {
            cadical
                .set_option(option, value)
                .expect("the bundled CaDiCaL has this option");
        }
        SatSolver {
            cadical,
            blaster: Blaster::new(max_memory),
            variables: Vec::new(),
            variable_count: 0,
            last_visit: Vec::new(),
            visit: 0,
            goals: Vec::new(),
            commitments: Commitments::default(),
            max_memory,
            waste: 0,
            spent: false,
        }
    }

    /// Whether a new instance would serve the coming queries better.
    pub fn is_spent(&self) -> bool {
        self.spent || self.blaster.circuit.gates.len() > self.blaster.gate_limit / 2
    }

    pub fn solve(
        &mut self,
        terms: &Terms,
        path: &Path,
        problem: &Problem,
        deadline: &Deadline,
    ) -> Result<Option<Model>, Failure> {
        let mut goals = Vec::new();
        for variable in problem.restricted() {
            let bits = self.blaster.byte(variable.byte);
            goals.push(self.blaster.circuit.is_member(&bits, variable.domain));
        }
        // Oldest first, so that one query's assumptions begin like the last one's.
        for &condition in problem.conditions.iter().rev() {
            goals.push(self.blaster.word(terms, condition, deadline)?[0]);
        }
        if !self.commitments.are_among(&goals) {
            *self = SatSolver {
                commitments: self.commitments.successor(),
                ..SatSolver::new(self.max_memory)
            };
            return self.solve(terms, path, problem, deadline);
        }
        self.load(&goals, deadline)?;
        let needed = self.count_gates(&goals);
        for fact in self.commitments.note(&goals) {
            self.add_clause(&[fact])?;
        }
        self.waste += self.variable_count.saturating_sub(3 * needed);
        self.spent = self.waste > REBUILD_COST * (needed + START_COST);
        let assumptions: Vec<_> = goals
            .iter()
            .filter(|&&goal| !self.commitments.has(goal))
            .filter_map(|&goal| self.literal(goal))
            .collect();
        self.goals = goals;
        while self.search(&assumptions, deadline)? {
            let found = self.justify(terms, deadline)?;
            if found.conflicts.is_empty() {
                let mut model = BTreeMap::from_iter(problem.model());
                for (byte, bits) in found.bytes {
                    let value = model.entry(byte).or_insert(path.cell(byte).value);
                    *value = bits.put_in(*value);
                }
                return Ok(Some(model.into_iter().collect()));
            }
            let elements = &mut self.blaster.elements;
            let conflicts = found
                .conflicts
                .into_iter()
                .flat_map(|conflict| elements.foresee(terms, problem, conflict));
            for conflict in Vec::from_iter(conflicts) {
                // A lemma that the circuit has and the SAT solver lacks would leave the two at odds.
                let added = self.add_lemma(terms, conflict, deadline);
                self.spent |= added.is_err();
                added?;
            }
        }
        Ok(None)
    }

    fn add_lemma(
        &mut self,
        terms: &Terms,
        conflict: Conflict,
        deadline: &Deadline,
    ) -> Result<(), Failure> {
        let Equality {
            condition,
            bytes: [ours, theirs],
        } = self.blaster.resolve(terms, conflict, deadline)?;
        self.load(&[&ours[..], &theirs, &[condition]].concat(), deadline)?;
        for (a, b) in ours.into_iter().zip(theirs) {
            self.add_clause(&[!condition, !a, b])?;
            self.add_clause(&[!condition, a, !b])?;
        }
        Ok(())
    }

    /// Whether the clauses can hold with these assumptions.
    fn search(&mut self, assumptions: &[Lit], deadline: &Deadline) -> Result<bool, Failure> {
        // Every step of the search costs more in a larger instance.
        let size = self.variable_count as u64;
        deadline.spend(100 * size);
        let (watch, mut checks) = (deadline.clone(), 0);
        self.cadical.attach_terminator(move || {
            checks += 1;
            watch.spend(size / 4 * (1 + checks / CHECKS_PER_SLOWDOWN).min(MOST_SLOWDOWN));
            match watch.check() {
                Ok(()) => ControlSignal::Continue,
                Err(_) => ControlSignal::Terminate,
            }
        });
        match self.cadical.solve_assumps(assumptions).map_err(failed)? {
            SolverResult::Unsat => Ok(false),
            SolverResult::Interrupted => Err(deadline.check().err().unwrap_or(Failure::Cancelled)),
            SolverResult::Sat => Ok(true),
        }
    }

    /// The part of a problem that `solve` has just needed to refute it.
    pub fn core(&mut self, problem: &Problem) -> Result<Core, Failure> {
        let clause: FxHashSet<Lit> = self.cadical.core().map_err(failed)?.into_iter().collect();
        let is_needed = |&goal: &Bit| {
            self.commitments.has(goal)
                || (self.literal(goal)).is_some_and(|literal| clause.contains(&!literal))
        };
        Ok(Core {
            conditions: (problem.conditions.iter().zip(self.goals.iter().rev()))
                .filter_map(|(&condition, goal)| is_needed(goal).then_some(condition))
                .collect(),
            domains: problem
                .restricted()
                .zip(&self.goals)
                .filter_map(|(variable, goal)| {
                    is_needed(goal).then_some((variable.byte, variable.domain))
                })
                .collect(),
        })
    }

    fn literal(&self, bit: Bit) -> Option<Lit> {
        self.variables[bit.gate()].map(|literal| if bit.is_negated() { !literal } else { literal })
    }

    /// The gates behind some bits.
    fn count_gates(&mut self, bits: &[Bit]) -> usize {
        self.visit += 1;
        let (mut pending, mut count) = (bits.to_vec(), 0);
        while let Some(bit) = pending.pop() {
            if std::mem::replace(&mut self.last_visit[bit.gate()], self.visit) != self.visit {
                count += 1;
                match self.blaster.circuit.gates[bit.gate()] {
                    Gate::Element(id, _) => {
                        let element = &self.blaster.elements.all[id as usize];
                        pending.extend(element.base.iter());
                        count += element.lemma_gates / 8;
                    }
                    gate => pending.extend(gate.inputs()),
                }
            }
        }
        count
    }

    /// Gives the solver the gates behind some bits, and the lemmas about them.
    fn load(&mut self, goals: &[Bit], deadline: &Deadline) -> Result<(), Failure> {
        let (gates, before) = (self.blaster.circuit.gates.len(), self.variable_count);
        self.variables.resize(gates, None);
        self.last_visit.resize(gates, 0);
        self.define(goals, deadline)?;
        if self.variable_count > before {
            let mut lemmas = std::mem::take(&mut self.blaster.lemmas.pending);
            let ripe: Vec<_> = lemmas
                .extract_if(.., |lemma| {
                    lemma.about.iter().all(|&bit| self.literal(bit).is_some())
                })
                .collect();
            self.blaster.lemmas.pending = lemmas;
            for lemma in ripe {
                self.define(&lemma.clause, deadline)?;
                self.add_clause(&lemma.clause)?;
            }
        }
        Ok(())
    }

    /// Adds the clauses of the gates behind some bits, inputs first.
    fn define(&mut self, bits: &[Bit], deadline: &Deadline) -> Result<(), Failure> {
        let mut pending = bits.to_vec();
        while let Some(&bit) = pending.last() {
            let gate = self.blaster.circuit.gates[bit.gate()];
            let inputs = match gate {
                // A model says where the element is.
                Gate::Element(id, _) => &self.blaster.elements.all[id as usize].base[..],
                _ => gate.inputs(),
            };
            if self.literal(bit).is_some() {
                pending.pop();
            } else if let Some(&input) = inputs.iter().find(|&&input| self.literal(input).is_none())
            {
                pending.push(input);
            } else {
                self.variables[bit.gate()] = Some(Lit::positive(self.variable_count as u32));
                self.variable_count += 1;
                deadline.spend(1000);
                self.add_gate(bit.plain(), gate)?;
                if self.variable_count.is_multiple_of(1024) {
                    deadline.check()?;
                }
            }
        }
        Ok(())
    }

    fn add_gate(&mut self, out: Bit, gate: Gate) -> Result<(), Failure> {
        let clauses: &[&[Bit]] = match gate {
            Gate::False => &[&[!out]],
            Gate::Input(..) | Gate::Element(..) => &[],
            Gate::And([a, b]) => &[&[!out, a], &[!out, b], &[out, !a, !b]],
            Gate::Xor([a, b]) => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
            Gate::Mux([s, a, b]) => &[
                &[!out, !s, a],
                &[!out, s, b],
                &[out, !s, !a],
                &[out, s, !b],
                &[!out, a, b],
                &[out, !a, !b],
            ],
            Gate::Majority([a, b, c]) => &[
                &[!out, a, b],
                &[!out, a, c],
                &[!out, b, c],
                &[out, !a, !b],
                &[out, !a, !c],
                &[out, !b, !c],
            ],
        };
        clauses
            .iter()
            .try_for_each(|clause| self.add_clause(clause))
    }

    fn add_clause(&mut self, bits: &[Bit]) -> Result<(), Failure> {
        let literals: smallvec::SmallVec<[Lit; 3]> =
            bits.iter().filter_map(|&bit| self.literal(bit)).collect();
        self.cadical.add_clause_ref(&literals[..]).map_err(failed)
    }
}
