//! The interpreter's questions to the solver, with their answers recorded.
//!
//! A replayed `Sat` has no witness. `replayed_witness` finds one if the path then takes that side.

use lodestone_solver::{Answer, Path, Term, Witness};

use super::Setback;
use crate::interpret::{Machine, Step};
use crate::value::Value;

/// Of a fork that is not usual, in that the path does not imply one of its guards.
const ALL_FEASIBLE: u64 = 0;
const ONE_BY_ONE: u64 = 1;

fn encode(answer: &Answer) -> Option<u64> {
    match answer {
        Answer::Unsat => None,
        Answer::Sat(_) => Some(0),
        Answer::Unknown => Some(1),
    }
}

fn decode(decision: Option<u64>) -> Answer {
    match decision {
        None => Answer::Unsat,
        Some(0) => Answer::Sat(Witness::default()),
        Some(_) => Answer::Unknown,
    }
}

impl Machine<'_> {
    /// Whether a condition can hold.
    pub fn ask(&mut self, path: &Path, condition: Term) -> Answer {
        if self.journal.is_replaying() {
            return decode(self.journal.recall());
        }
        let answer = self.solver.check(&mut self.terms, path, condition);
        self.journal.decisions.record(encode(&answer));
        answer
    }

    /// The answers for a condition and for its negation.
    #[inline]
    pub fn ask_both(&mut self, path: &Path, condition: Term) -> [Answer; 2] {
        if self.journal.is_replaying() {
            let mut answers = [Answer::Unsat, Answer::Unsat];
            let guards = [condition, self.terms.not(condition)];
            self.recall_answers(path, &guards, &mut answers);
            return answers;
        }
        let answers: [Answer; 2] = self.solver.branch(&mut self.terms, path, condition).into();
        self.record_answers(&answers);
        answers
    }

    /// The answer for each of the exclusive and exhaustive guards.
    pub fn ask_each(&mut self, path: &Path, guards: &[Term]) -> Vec<Answer> {
        let mut answers = Vec::with_capacity(guards.len());
        if self.journal.is_replaying() {
            answers.resize(guards.len(), Answer::Unsat);
            self.recall_answers(path, guards, &mut answers);
        } else {
            self.solver
                .choose(&mut self.terms, path, guards, &mut answers);
            self.record_answers(&answers);
        }
        answers
    }

    #[inline]
    fn record_answers(&mut self, answers: &[Answer]) {
        let decisions = &mut self.journal.decisions;
        let count = |code| {
            answers
                .iter()
                .filter(|answer| encode(answer) == code)
                .count()
        };
        let feasible = count(Some(0));
        if feasible == 1 && count(None) == answers.len() - 1 {
            decisions.record(None);
        } else if feasible == answers.len() {
            decisions.record(Some(ALL_FEASIBLE));
        } else {
            decisions.record(Some(ONE_BY_ONE));
            answers
                .iter()
                .for_each(|answer| decisions.record(encode(answer)));
        }
    }

    #[cold]
    fn recall_answers(&mut self, path: &Path, guards: &[Term], answers: &mut [Answer]) {
        let kind = self.journal.recall();
        for (&guard, answer) in guards.iter().zip(answers) {
            *answer = decode(match kind {
                // Every model of the path meets the guard that it implies.
                None => (self.evaluate(path, self.value(guard)) != Value::ZERO).then_some(0),
                Some(ALL_FEASIBLE) => Some(0),
                Some(_) => self.journal.recall(),
            });
        }
    }

    /// In a replay, a witness for a condition that was recorded as possible.
    #[cold]
    pub fn replayed_witness(&mut self, path: &Path, condition: Term) -> Step<Witness> {
        let setback = match self.solver.check(&mut self.terms, path, condition) {
            Answer::Sat(witness) => return Ok(witness),
            Answer::Unsat => Setback::Strayed,
            Answer::Unknown if self.solver.take_interruption() => Setback::Interrupted,
            Answer::Unknown => Setback::NoModel,
        };
        Err(self.journal.set_back(setback))
    }

    /// A value under the path's model. One of more than 64 bits is not recorded, so nothing that lasts
    /// may depend on which model gave it.
    pub fn recorded_example(&mut self, path: &Path, value: Value) -> Value {
        match value.term() {
            Some(term) if self.terms.width(term) <= 64 => {
                let bits = self.recorded(|machine| machine.evaluate(path, value).bits());
                Value::concrete(bits.unwrap_or_default())
            }
            _ => self.evaluate(path, value),
        }
    }

    /// As `recorded`, for a list of numbers.
    pub fn recorded_list(
        &mut self,
        find: impl FnOnce(&mut Self) -> Option<Vec<u64>>,
    ) -> Option<Vec<u64>> {
        if self.journal.is_replaying() {
            return (0..self.journal.recall()?)
                .map(|_| self.journal.recall())
                .collect();
        }
        let list = find(self);
        let decisions = &mut self.journal.decisions;
        decisions.record(list.as_ref().map(|list| list.len() as u64));
        list.iter()
            .flatten()
            .for_each(|&number| decisions.record(Some(number)));
        list
    }
}
