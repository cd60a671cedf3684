//! Which values a term can have on a path: its bounds, an example, or each one in turn.

use lodestone_cases::GapReason;
use lodestone_ir::Predicate;
use lodestone_solver::{Answer, Path, Solver, Term, Terms};

use crate::pending::Entry;
use crate::state::State;
use crate::value::{Form, Value};
use crate::{Halt, Machine, Step};

/// A term with more values than this is halved by its range before they are listed.
const MAX_LISTED_VALUES: usize = 32;

/// Each value of a merged state costs a query to find.
const MAX_MERGED_VALUES: usize = 256;

impl<'p> Machine<'p> {
    pub fn least(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        self.extreme(state, value, Solver::least)
    }

    pub fn greatest(&mut self, state: &State<'p>, value: Value) -> Step<u64> {
        self.extreme(state, value, Solver::greatest)
    }

    fn extreme(
        &mut self,
        state: &State<'p>,
        value: Value,
        find: fn(&mut Solver, &mut Terms, &Path, Term) -> Option<u64>,
    ) -> Step<u64> {
        match state.known(value).form() {
            Form::Bits(bits) => Ok(bits),
            Form::Term(term) => self
                .recorded(|machine| {
                    find(&mut machine.solver, &mut machine.terms, &state.path, term)
                })
                .ok_or_else(|| self.undecided_values(state, term)),
        }
    }

    #[cold]
    fn undecided_values(&mut self, state: &State<'p>, term: Term) -> Halt {
        let may_help = self.solver.take_interruption();
        self.undecided(state, Some(term), may_help)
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
        if let Some(bits) = state.remembered(term) {
            return Ok(Value::pointer(bits, value.origin()));
        }
        let example = self.example(state, value);
        let differs = self.compare(Predicate::Ne, self.terms.width(term), value, example);
        match self.is_possible(state, differs) {
            Ok(false) => {}
            // A term does as well as a constant, only more slowly.
            Ok(true) | Err(Halt::Undecided(_)) => return Ok(value),
            Err(halt) => return Err(halt),
        }
        if let Some(bits) = example.bits() {
            state.remember(term, bits);
        }
        Ok(example.with_origin(value.origin()))
    }

    /// Forks once for each value of up to 64 bits that `value` can have.
    pub fn enumerate(&mut self, state: &mut State<'p>, value: Value) -> Step<u64> {
        let term = match value.form() {
            Form::Bits(bits) => return Ok(bits),
            Form::Term(term) => term,
        };
        if let Some(bits) = state.remembered(term) {
            return Ok(bits);
        }
        self.rely_on(state, &[term])?;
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
        let verdicts = self.ask_each(state, &guards);
        let entry = |side: usize| Entry::Knowing(term, values[side]);
        Ok(values[self.fork(state, &guards, &verdicts, entry)?])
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
            None => Err(self.undecided_values(state, term)),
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
        let paths = (state.weight * f64::from(state.variants)) as usize;
        match state.known(value).term().filter(|_| paths > 1) {
            Some(term) => self.list_values(state, term, MAX_MERGED_VALUES.min(paths)),
            None => Ok(None),
        }
    }

    /// Forks over the values if there are about as many as a byte has, and otherwise pins one.
    pub(crate) fn few_or_pinned(
        &mut self,
        state: &mut State<'p>,
        value: Value,
        what: &str,
    ) -> Step<u64> {
        let value = self.initialised(state, value, what)?;
        let term = state.known(value).term();
        // Listing the values of a term with many unknowns would take that many hard queries, mostly in vain.
        match term.filter(|&term| self.terms.has_one_unknown(term)) {
            Some(_) => self.enumerate(state, value),
            None => match term
                .map(|term| self.list_values(state, term, MAX_LISTED_VALUES))
                .transpose()?
            {
                Some(Some(_)) => self.enumerate(state, value),
                _ => self.pin(state, value, what),
            },
        }
    }

    /// Fixes a value of up to 64 bits to its seed's, or else its least. Any others are a gap.
    pub(crate) fn pin(&mut self, state: &mut State<'p>, value: Value, what: &str) -> Step<u64> {
        let value = self.initialised(state, value, what)?;
        let value = self.settle(state, value)?;
        let term = match value.form() {
            Form::Bits(bits) => return Ok(bits),
            Form::Term(term) => term,
        };
        self.rely_on(state, &[term])?;
        if self.merged_values(state, value)?.is_some() {
            return self.enumerate(state, value);
        }
        let chosen = if state.follows_a_seed() {
            self.example(state, value)
        } else {
            value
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
        state.guess(&format!("{what}, fixed to one of its values"));
        Ok(bits)
    }
}
