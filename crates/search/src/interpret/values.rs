//! Which values a term can have on a path: its bounds, an example, or each one in turn.

use lodestone_cases::GapReason;
use lodestone_ir::Predicate;
use lodestone_solver::{Answer, Path, Term};

use super::{Machine, Step};
use crate::state::State;
use crate::value::{Form, Value};

/// A term with more values than this is halved by its range before they are listed.
const MAX_LISTED_VALUES: usize = 32;

/// Each value of a merged state costs a query to find.
const MAX_MERGED_VALUES: usize = 256;

const SETTLED_KEPT: usize = 8;

impl<'p> Machine<'p> {
    pub fn least(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        match value.form() {
            Form::Bits(bits) => Ok(bits),
            Form::Term(term) => self
                .recorded(|machine| machine.solver.least(&mut machine.terms, &state.path, term))
                .ok_or_else(|| self.give_up(state)),
        }
    }

    pub fn greatest(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        match value.form() {
            Form::Bits(bits) => Ok(bits),
            Form::Term(term) => self
                .recorded(|machine| {
                    machine
                        .solver
                        .greatest(&mut machine.terms, &state.path, term)
                })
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
        self.recorded_example(state.model(), value)
    }

    /// The value as a constant, if the path allows it only one. It keeps its origin.
    pub fn settle(&mut self, state: &mut State<'p>, value: Value) -> Step<Value> {
        let Some(term) = value.term() else {
            return Ok(value);
        };
        if let Some(bits) = remembered(state, term) {
            return Ok(Value::pointer(bits, value.origin()));
        }
        let example = self.example(state, value);
        let differs = self.compare(Predicate::Ne, self.terms.width(term), value, example);
        if self.is_possible(state, differs)? {
            return Ok(value);
        }
        if let Some(bits) = example.bits() {
            remember(state, term, bits);
        }
        Ok(example.with_origin(value.origin()))
    }

    /// Forks once for each value of up to 64 bits that `value` can have.
    pub fn enumerate(&mut self, state: &mut State<'p>, value: Value) -> Step<u64> {
        let term = match value.form() {
            Form::Bits(bits) => return Ok(bits),
            Form::Term(term) => term,
        };
        if let Some(bits) = remembered(state, term) {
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
        let answers = self.ask_each(&state.path, &guards);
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
        match self.recorded_list(|machine| machine.find_values(&state.path, term, most)) {
            Some(values) => Ok(Some(values).filter(|values| !values.is_empty())),
            None => Err(self.give_up(state)),
        }
    }

    /// The same as a list, which is empty if there are too many, or `None` if a query had no answer.
    fn find_values(&mut self, path: &Path, term: Term, most: usize) -> Option<Vec<u64>> {
        let mut remaining = path.clone();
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
                    return Some(values);
                }
                Answer::Unknown => return None,
            }
        }
        Some(Vec::new())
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
}

fn remembered(state: &State, term: Term) -> Option<u64> {
    let mut settled = state.history().settled.iter();
    settled
        .find(|(settled, _)| *settled == term)
        .map(|&(_, bits)| bits)
}

fn remember(state: &mut State, term: Term, bits: u64) {
    let settled = &mut state.history_mut().settled;
    settled.truncate(SETTLED_KEPT - 1);
    settled.insert(0, (term, bits));
}
