//! Decision traces: what makes a state the one that it is, in a few bits.
//!
//! The interpreter is a function of the program and its world, apart from what passes through
//! `Machine::recorded`: the solver's answers and examples, which successor of a fork a state is, whether
//! an operation was cut short, and what hooks decide. A state carries the list of those decisions. To
//! *derive* it is to run the program from its start and take each decision from the list. That asks the
//! solver only for models, since all that was impossible is recorded.
//!
//! Most decisions have a *usual* outcome, such as a branch that the path implies. Those are only
//! counted, so a list grows by a few bits for each fork.
//!
//! A caller that makes states out of other states runs them as a *group*. A group has one list for all
//! its states, in the order in which they ran, and each result adds its own number.

mod bits;
mod journal;
mod list;
mod trace;

pub use journal::{Journal, Setback};
pub use list::DecisionTraces;
pub use trace::{DecisionTrace, Script};

use lodestone_solver::Path;

use crate::Machine;
use crate::value::Value;
use bits::Bits;

/// The decisions behind a state, and how far it has run.
#[derive(Clone, Default)]
pub struct Decisions {
    /// For each decision that was not usual: how many usual ones came just before it, and its number.
    bits: Bits,
    /// The usual ones since.
    usual: u64,
    /// The operations begun outside the fast loop. Only those can decide or report anything.
    steps: u64,
    /// The instructions since the last of them.
    since_step: u64,
}

impl Decisions {
    #[inline]
    fn record(&mut self, decision: Option<u64>) {
        match decision {
            None => self.usual += 1,
            Some(number) => {
                self.bits.push_number(std::mem::take(&mut self.usual));
                self.bits.push_number(number);
            }
        }
    }

    /// These decisions and one more, for a state that forks from the others here.
    #[inline]
    pub fn followed_by(&self, number: u64) -> Decisions {
        let mut decisions = self.clone();
        decisions.since_step = 0;
        decisions.record(Some(number));
        decisions
    }
}

impl Machine<'_> {
    /// Makes a decision, or in a derivation recalls it. `None` is the usual outcome.
    ///
    /// Whatever changes a state, and could come out otherwise on another machine or at another time,
    /// must pass through here. `decide` must record nothing itself.
    #[inline]
    pub fn recorded(&mut self, decide: impl FnOnce(&mut Self) -> Option<u64>) -> Option<u64> {
        if self.journal.is_deriving() {
            return self.journal.recall();
        }
        let decision = decide(self);
        self.journal.record(decision);
        decision
    }

    /// As `recorded`, for whether something unusual has happened.
    #[inline]
    pub fn recorded_event(&mut self, has_happened: impl FnOnce(&mut Self) -> bool) -> bool {
        self.recorded(|machine| has_happened(machine).then_some(0))
            .is_some()
    }

    /// A value under the path's model. One of more than 64 bits is not recorded, so nothing that lasts
    /// may depend on which model gave it.
    pub(crate) fn recorded_example(&mut self, path: &Path, value: Value) -> Value {
        match value.term() {
            Some(term) if self.terms.width(term) <= 64 => {
                let bits = self.recorded(|machine| machine.evaluate(path, value).bits());
                Value::concrete(bits.unwrap_or_default())
            }
            _ => self.evaluate(path, value),
        }
    }

    /// As `recorded`, for a list of numbers.
    pub(crate) fn recorded_list(
        &mut self,
        find: impl FnOnce(&mut Self) -> Option<Vec<u64>>,
    ) -> Option<Vec<u64>> {
        if self.journal.is_deriving() {
            return (0..self.journal.recall()?)
                .map(|_| self.journal.recall())
                .collect();
        }
        let list = find(self);
        self.journal
            .record(list.as_ref().map(|list| list.len() as u64));
        (list.iter().flatten()).for_each(|&number| self.journal.record(Some(number)));
        list
    }
}
