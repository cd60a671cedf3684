//! The check for uses of uninitialised memory, whose bytes are unknowns of their own kind.

use lodestone_cases::{BugKind, GapReason};
use lodestone_solver::Term;

use crate::Fault;
use crate::code::Call;
use crate::memory::UNINITIALISED_BYTE;
use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

const MAX_ROUNDS: usize = 32;

impl<'p> Machine<'p> {
    /// Reports a use of uninitialised memory if it can change `value`, and gives the value free of it.
    #[inline]
    pub(crate) fn initialised(
        &mut self,
        state: &mut State<'p>,
        value: Value,
        what: &str,
    ) -> Step<Value> {
        match value.term() {
            Some(term) if self.terms.has_uninitialised(term) => self
                .check_uninitialised(state, term, what)
                .map(|clean| clean.with_origin(value.origin())),
            _ => Ok(value),
        }
    }

    #[inline(always)]
    pub(super) fn may_pass_uninitialised(&self, state: &State<'p>, call: &Call) -> bool {
        let mut terms = call
            .needed_values
            .iter()
            .filter_map(|&src| state.read(src).term());
        terms.any(|term| self.terms.has_uninitialised(term))
    }

    /// A value whose bytes are numbered from `first` on.
    pub(super) fn uninitialised_word(&mut self, width: u32, first: u32) -> Term {
        let terms = &mut self.terms;
        *self
            .uninitialised_words
            .entry((width, first))
            .or_insert_with(|| {
                let mut word = terms.uninitialised(first);
                for byte in 1..width.div_ceil(8) {
                    let higher = terms.uninitialised(first.wrapping_add(byte));
                    word = terms.concat(higher, word);
                }
                terms.extract(word, 0, width)
            })
    }

    /// Optimised code may branch on this, though the program would not have on the value.
    pub(super) fn frozen(&mut self, value: Value) -> Value {
        match value.term() {
            Some(term) if self.terms.has_uninitialised(term) => {
                let filled = self.terms.fill_uninitialised(term, UNINITIALISED_BYTE);
                self.value(filled).with_origin(value.origin())
            }
            _ => value,
        }
    }

    /// Each round finds uninitialised bytes that change the value, and fails the inputs for which it does. So
    /// the path's constraints never mention such bytes, and the inputs that do not use them go on.
    #[cold]
    fn check_uninitialised(
        &mut self,
        state: &mut State<'p>,
        term: Term,
        what: &str,
    ) -> Step<Value> {
        let fault = Fault::Plain(
            BugKind::Uninitialised,
            format!("{what} depends on an uninitialised value").into(),
        );
        let usual = self.terms.fill_uninitialised(term, UNINITIALISED_BYTE);
        let same = self.terms.equal(term, usual);
        let differs = self.terms.not(same);
        for _ in 0..MAX_ROUNDS {
            let Some(witness) = self.witness(state, differs)? else {
                return Ok(self.value(usual));
            };
            let values = self.recorded_list(|machine| {
                let (mut example, mut bytes) = (state.path.clone(), Vec::new());
                machine
                    .solver
                    .assume(&mut machine.terms, &mut example, differs, &witness);
                machine.terms.fill_uninitialised_with(same, &mut |byte| {
                    bytes.push(Value::symbolic(byte));
                    UNINITIALISED_BYTE
                });
                bytes
                    .into_iter()
                    .map(|byte| machine.evaluate(&example, byte).bits())
                    .collect()
            });
            let mut values = values.into_iter().flatten();
            let unaffected = self
                .terms
                .fill_uninitialised_with(same, &mut |_| values.next().unwrap_or_default() as u8);
            self.require(state, self.value(unaffected), &fault)?;
        }
        Err(self.lose(
            state,
            GapReason::Limit,
            "a value that depends on uninitialised memory in many ways",
        ))
    }
}
