//! Every way in which a path's constraints grow: forks, checks, assumptions and pinned values.
//!
//! They all end in `constrain`. Which successors a fork has, and their order, depend on the path's
//! constraints alone, never on the model that the solver happens to hold.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::Predicate;
use lodestone_solver::{Answer, Term, Witness};

use super::{End, Machine, Step};
use crate::findings::Fault;
use crate::memory::UNINITIALISED_BYTE;
use crate::merge::Condition;
use crate::state::State;
use crate::value::{Form, Value};

/// A term with more values than this is halved by its range before they are listed.
const MAX_LISTED_VALUES: usize = 32;

/// Each value of a merged state costs a query to find.
const MAX_MERGED_VALUES: usize = 256;

const SETTLED_KEPT: usize = 8;

impl<'p> Machine<'p> {
    /// Makes a successor for each feasible guard, and lets `enter` send it on its way. The guards
    /// are exclusive and exhaustive. `state` becomes the first successor, whose index is returned.
    #[inline]
    pub(super) fn fork(
        &mut self,
        state: &mut State<'p>,
        guards: &[Term],
        answers: &[Answer],
        enter: impl Fn(&mut State<'p>, usize),
    ) -> Step<usize> {
        self.counts.decisions += 1;
        let mut is_whole = !answers
            .iter()
            .any(|answer| matches!(answer, Answer::Unknown));
        if !is_whole {
            self.note_unknown(state)?;
        }
        let mut feasible = answers
            .iter()
            .enumerate()
            .filter_map(|(index, answer)| match answer {
                Answer::Sat(witness) => Some((index, witness)),
                _ => None,
            });
        let (first, witness) = feasible.next().ok_or(End::Over)?;
        let mut others = feasible.peekable();
        let (is_implied, site) = (is_whole && others.peek().is_none(), state.frame().site());
        let condition = |index: usize| Condition {
            term: guards[index],
            site,
            outcome: index as u32,
            is_implied,
        };
        if others.peek().is_some() {
            if self
                .options
                .max_depth
                .is_some_and(|limit| state.depth >= limit)
            {
                return Err(self.lose(state, GapReason::Limit, "the maximum depth"));
            } else if state.history().forking_is_off {
                self.note_gap(
                    state,
                    GapReason::PinnedValue,
                    "a branch while forking is off",
                );
                is_whole = false;
            } else {
                state.depth += 1;
                for (index, witness) in others {
                    let mut sibling = Box::new(state.clone());
                    self.constrain(&mut sibling, condition(index), witness);
                    enter(&mut sibling, index);
                    self.spawned.push(sibling);
                    self.counts.forks += 1;
                }
            }
        }
        if is_whole {
            self.record_whole(state.node);
        }
        self.constrain(state, condition(first), witness);
        enter(state, first);
        Ok(first)
    }

    #[inline]
    fn constrain(&mut self, state: &mut State<'p>, condition: Condition, witness: &Witness) {
        if condition.is_implied {
            self.solver
                .note_implied(&mut self.terms, &mut state.path, condition.term);
        } else {
            self.solver
                .assume(&mut self.terms, &mut state.path, condition.term, witness);
            if !state.history().seeds.is_empty() {
                self.keep_seeds_that_meet(state, condition.term);
            }
        }
        self.record(state, condition);
    }

    fn narrow(&mut self, state: &mut State<'p>, term: Term, witness: &Witness) {
        let site = state.frame().site();
        self.constrain(
            state,
            Condition {
                term,
                site,
                outcome: Condition::RESTRICTED,
                is_implied: false,
            },
            witness,
        );
    }

    /// Decides a condition in the middle of an operation. The other case runs the operation again.
    pub fn split(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match condition.form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        let guards = [condition, self.terms.not(condition)];
        let answers = self.solver.branch(&mut self.terms, &state.path, condition);
        Ok(self.fork(state, &guards, &[answers.0, answers.1], |_, _| {})? == 0)
    }

    /// Reports the fault for the inputs that break `condition`, and goes on with the others.
    #[inline]
    pub fn require(&mut self, state: &mut State<'p>, condition: Value, fault: &Fault) -> Step {
        let condition = match condition.form() {
            Form::Bits(0) => return Err(self.fail(state, fault)),
            Form::Bits(_) => return Ok(()),
            Form::Term(term)
                if self.terms.has_garbage(term) && fault.kind() != BugKind::Uninitialised =>
            {
                // Garbage is not an input, so no test could show a bug that needs a value of it.
                let filled = self.terms.fill_garbage(term, UNINITIALISED_BYTE);
                return self.require(state, self.value(filled), fault);
            }
            Form::Term(term) => term,
        };
        self.counts.decisions += 1;
        let (holds, breaks) = self.solver.branch(&mut self.terms, &state.path, condition);
        if matches!(holds, Answer::Unknown) || matches!(breaks, Answer::Unknown) {
            self.note_unknown(state)?;
        }
        match breaks {
            Answer::Unsat => {
                self.solver
                    .note_implied(&mut self.terms, &mut state.path, condition);
                return Ok(());
            }
            Answer::Sat(witness) => {
                let broken = self.terms.not(condition);
                self.fail_where(state, broken, &witness, fault);
            }
            Answer::Unknown => {}
        }
        let Answer::Sat(witness) = holds else {
            return Err(End::Over);
        };
        self.narrow(state, condition, &witness);
        Ok(())
    }

    /// Leaves out the inputs that break `condition`, and says whether any others exist. If none do,
    /// the state is unchanged.
    pub fn restrict(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match condition.form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        let witness = self.witness(state, condition)?;
        Ok(witness
            .map(|witness| self.narrow(state, condition, &witness))
            .is_some())
    }

    pub fn is_possible(&mut self, state: &State<'p>, condition: Value) -> Step<bool> {
        match condition.form() {
            Form::Bits(bits) => Ok(bits != 0),
            Form::Term(term) => Ok(self.witness(state, term)?.is_some()),
        }
    }

    fn witness(&mut self, state: &State<'p>, condition: Term) -> Step<Option<Witness>> {
        match self.solver.check(&mut self.terms, &state.path, condition) {
            Answer::Sat(witness) => Ok(Some(witness)),
            Answer::Unsat => Ok(None),
            Answer::Unknown => Err(self.give_up(state)),
        }
    }

    pub fn least(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        match value.form() {
            Form::Bits(bits) => Ok(bits),
            Form::Term(term) => self
                .solver
                .least(&mut self.terms, &state.path, term)
                .ok_or_else(|| self.give_up(state)),
        }
    }

    pub fn greatest(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        match value.form() {
            Form::Bits(bits) => Ok(bits),
            Form::Term(term) => self
                .solver
                .greatest(&mut self.terms, &state.path, term)
                .ok_or_else(|| self.give_up(state)),
        }
    }

    /// Bounds that cost no query, and may be loose.
    pub fn bounds(&mut self, state: &State<'p>, value: Value) -> (u64, u64) {
        match value.form() {
            Form::Bits(bits) => (bits, bits),
            Form::Term(term) => self.solver.bounds(&mut self.terms, &state.path, term),
        }
    }

    /// Some value that this one can have, which constrains nothing.
    pub fn example(&mut self, state: &State<'p>, value: Value) -> Value {
        self.evaluate(state.model(), value)
    }

    /// The value as a constant, if the path allows it only one. It keeps its origin.
    pub fn settle(&mut self, state: &mut State<'p>, value: Value) -> Step<Value> {
        let Some(term) = value.term() else {
            return Ok(value);
        };
        if let Some(&(_, bits)) = state
            .history()
            .settled
            .iter()
            .find(|(settled, _)| *settled == term)
        {
            return Ok(Value::pointer(bits, value.origin()));
        }
        let example = self.example(state, value);
        let differs = self.compare(Predicate::Ne, self.terms.width(term), value, example);
        if self.is_possible(state, differs)? {
            return Ok(value);
        }
        example
            .bits()
            .into_iter()
            .for_each(|bits| remember(state, term, bits));
        Ok(example.with_origin(value.origin()))
    }

    /// Forks once for each value of up to 64 bits that `value` can have.
    pub fn enumerate(&mut self, state: &mut State<'p>, value: Value) -> Step<u64> {
        let term = match value.form() {
            Form::Bits(bits) => return Ok(bits),
            Form::Term(term) => term,
        };
        if let Some(&(_, bits)) = state
            .history()
            .settled
            .iter()
            .find(|(settled, _)| *settled == term)
        {
            return Ok(bits);
        }
        let width = self.terms.width(term);
        let values = loop {
            if let Some(values) = self.list_values(state, term, MAX_LISTED_VALUES)? {
                break values;
            }
            let (least, greatest) = (self.least(state, value)?, self.greatest(state, value)?);
            let is_low = self.compare(
                Predicate::Ule,
                width,
                value,
                Value::concrete(least.midpoint(greatest)),
            );
            self.split(state, is_low)?;
        };
        let guards: Vec<Term> = values
            .iter()
            .map(|&bits| {
                let constant = self.terms.constant(width, bits);
                self.terms.equal(term, constant)
            })
            .collect();
        let mut answers = Vec::with_capacity(guards.len());
        self.solver
            .choose(&mut self.terms, &state.path, &guards, &mut answers);
        Ok(values[self.fork(state, &guards, &answers, |state, index| {
            remember(state, term, values[index])
        })?])
    }

    /// All the values of a term in rising order, unless there are more than `most`.
    fn list_values(
        &mut self,
        state: &State<'p>,
        term: Term,
        most: usize,
    ) -> Step<Option<Vec<u64>>> {
        let mut remaining = state.path.clone();
        let mut values = Vec::new();
        while values.len() < most {
            let constant = self.solver.evaluate(&mut self.terms, &remaining, term);
            values.extend(self.terms.as_u64(constant));
            let same = self.terms.equal(term, constant);
            let other = self.terms.not(same);
            match self.solver.check(&mut self.terms, &remaining, other) {
                Answer::Sat(witness) => {
                    self.solver
                        .assume(&mut self.terms, &mut remaining, other, &witness)
                }
                Answer::Unsat => {
                    values.sort_unstable();
                    return Ok(Some(values));
                }
                Answer::Unknown => return Err(self.give_up(state)),
            }
        }
        Ok(None)
    }

    /// The values in rising order, if there are no more than the state has paths. Merging alone may
    /// then have made it symbolic, and cutting it would lose paths that had it concrete.
    pub(super) fn merged_values(
        &mut self,
        state: &State<'p>,
        value: Value,
    ) -> Step<Option<Vec<u64>>> {
        match value.term().filter(|_| state.weight > 1.0) {
            Some(term) => {
                self.list_values(state, term, MAX_MERGED_VALUES.min(state.weight as usize))
            }
            None => Ok(None),
        }
    }

    /// Fixes a value of up to 64 bits to its seed's, or else its least. Any others are a gap.
    pub fn pin(&mut self, state: &mut State<'p>, value: Value, what: &str) -> Step<u64> {
        let value = self.initialised(state, value, what)?;
        let value = self.settle(state, value)?;
        let term = match value.form() {
            Form::Bits(bits) => return Ok(bits),
            Form::Term(term) => term,
        };
        if self.merged_values(state, value)?.is_some() {
            return self.enumerate(state, value);
        }
        let chosen = if state.history().seeds.is_empty() {
            value
        } else {
            self.example(state, value)
        };
        let bits = self.least(state, chosen)?;
        let pinned = self.compare(
            Predicate::Eq,
            self.terms.width(term),
            value,
            Value::concrete(bits),
        );
        self.restrict(state, pinned)?;
        self.note_gap(state, GapReason::PinnedValue, what);
        Ok(bits)
    }

    /// Reports a use of uninitialised memory if it can change `value`, and gives the value free of it.
    #[inline]
    pub fn initialised(&mut self, state: &mut State<'p>, value: Value, what: &str) -> Step<Value> {
        match value.term() {
            Some(term) if self.terms.has_garbage(term) => self
                .check_garbage(state, term, what)
                .map(|clean| clean.with_origin(value.origin())),
            _ => Ok(value),
        }
    }

    /// Each round finds garbage that changes the value, and fails the inputs for which it does. So
    /// the path's constraints never mention garbage, and the inputs that do not use it go on.
    #[cold]
    fn check_garbage(&mut self, state: &mut State<'p>, term: Term, what: &str) -> Step<Value> {
        let fault = Fault::Plain(
            BugKind::Uninitialised,
            format!("{what} depends on an uninitialised value").into(),
        );
        let usual = self.terms.fill_garbage(term, UNINITIALISED_BYTE);
        let same = self.terms.equal(term, usual);
        let differs = self.terms.not(same);
        for _ in 0..MAX_LISTED_VALUES {
            let Some(witness) = self.witness(state, differs)? else {
                return Ok(self.value(usual));
            };
            let mut example = state.path.clone();
            self.solver
                .assume(&mut self.terms, &mut example, differs, &witness);
            let unaffected = self.solver.fix_garbage(&mut self.terms, &example, same);
            self.require(state, self.value(unaffected), &fault)?;
        }
        Err(self.lose(
            state,
            GapReason::Limit,
            "a value that depends on uninitialised memory in many ways",
        ))
    }
}

fn remember(state: &mut State, term: Term, bits: u64) {
    let settled = &mut state.history_mut().settled;
    settled.truncate(SETTLED_KEPT - 1);
    settled.insert(0, (term, bits));
}
