//! Names a state by its decisions, and derives it again from them.
//!
//! The interpreter is a function of the program and the options, apart from what it learns through
//! `Machine::recorded`: the solver's answers and examples, which successor a state is, whether a
//! region opens and when it closes, and whether an operation was cut short. A state carries the list of
//! those decisions. A *replay* runs the program from its start, takes each decision from such a list,
//! and reports nothing. It asks the solver only for models, since all that was impossible is recorded.
//!
//! Most decisions have a *usual* outcome, such as a branch that the path implies. Those are only
//! counted, so a list grows by a few bits for each fork. A region has one list for all its states, in
//! the order in which they ran, and each result adds its own number.

mod answers;
mod bits;
mod name;
mod names;
mod replay;

pub use name::Name;
pub use names::Names;
pub use replay::{Replayed, Replayer};

use crate::interpret::{End, Machine};
use bits::{Bits, Flat};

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
    coasted: u64,
}

impl Decisions {
    #[inline]
    pub fn record(&mut self, decision: Option<u64>) {
        match decision {
            None => self.usual += 1,
            Some(number) => {
                self.bits.push_number(std::mem::take(&mut self.usual));
                self.bits.push_number(number);
            }
        }
    }

    /// These decisions and one more, for a state that parts from the others here.
    #[inline]
    pub fn followed_by(&self, number: u64) -> Decisions {
        let mut decisions = self.clone();
        decisions.coasted = 0;
        decisions.record(Some(number));
        decisions
    }
}

/// A worker's record of the turn or the region that is under way.
pub struct Journal {
    /// Taken from the state for that time.
    pub decisions: Decisions,
    /// The turn ends with this step.
    last_step: u64,
    /// Present during a replay.
    script: Option<Flat>,
    setback: Option<Setback>,
}

/// Why a replay cannot go on. It leaves its state in the middle of an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setback {
    Interrupted,
    NoModel,
    /// The program did not do what the decisions say.
    Strayed,
}

impl Default for Journal {
    fn default() -> Journal {
        Journal {
            decisions: Decisions::default(),
            last_step: u64::MAX,
            script: None,
            setback: None,
        }
    }
}

impl Journal {
    #[inline]
    pub fn is_replaying(&self) -> bool {
        self.script.is_some()
    }

    #[inline]
    pub fn begin_step(&mut self) {
        self.decisions.steps += 1;
        self.decisions.coasted = 0;
    }

    #[inline]
    pub fn coast(&mut self, instructions: u64) {
        self.decisions.coasted += instructions;
    }

    #[inline]
    pub fn wants_pause(&self) -> bool {
        self.decisions.steps >= self.last_step
    }

    /// The next decision of a replay.
    #[cold]
    pub fn recall(&mut self) -> Option<u64> {
        let decision = self.script.as_ref().and_then(|script| {
            let (usual, next) = script.number(self.decisions.bits.len())?;
            (usual == self.decisions.usual).then(|| script.number(next))?
        });
        let decision = decision.map(|(number, _)| number);
        self.decisions.record(decision);
        decision
    }

    /// Which of `count` states a replay goes on with. Its turn ends there, since other lists part there.
    pub fn recall_successor(&mut self, count: usize) -> Result<usize, End> {
        self.last_step = self.decisions.steps;
        self.decisions.coasted = 0;
        match self.recall() {
            Some(index) if index < count as u64 => Ok(index as usize),
            _ => Err(self.set_back(Setback::Strayed)),
        }
    }

    /// Gives up a replay that the run's limits have interrupted.
    pub fn break_off(&mut self) -> End {
        self.set_back(Setback::Interrupted)
    }

    pub fn is_broken_off(&self) -> bool {
        self.setback.is_some()
    }

    fn set_back(&mut self, setback: Setback) -> End {
        self.setback.get_or_insert(setback);
        End::Interrupted
    }
}

impl Machine<'_> {
    /// Makes a decision, or in a replay recalls it. `None` is the usual outcome.
    ///
    /// Whatever changes a state, and could come out otherwise on another worker or at another time,
    /// must pass through here. `decide` must record nothing itself.
    #[inline]
    pub fn recorded(&mut self, decide: impl FnOnce(&mut Self) -> Option<u64>) -> Option<u64> {
        if self.journal.is_replaying() {
            return self.journal.recall();
        }
        let decision = decide(self);
        self.journal.decisions.record(decision);
        decision
    }

    /// As `recorded`, for whether something unusual has happened.
    #[inline]
    pub fn recorded_event(&mut self, has_happened: impl FnOnce(&mut Self) -> bool) -> bool {
        self.recorded(|machine| has_happened(machine).then_some(0))
            .is_some()
    }
}
