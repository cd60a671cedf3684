//! Writes the decisions of the turn or the group that is under way, or reads them in a derivation.

use super::{DecisionTrace, Decisions, Script};
use crate::Halt;

pub struct Journal {
    /// Taken from the state for that time.
    decisions: Decisions,
    has_group: bool,
    /// Present during a derivation.
    script: Option<Script>,
    /// The turn ends with this step.
    last_step: u64,
    setback: Option<Setback>,
}

/// Why a derivation cannot go on. It leaves its state in the middle of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    Interrupted,
    /// A model needs more effort.
    TooHard,
    NoModel,
    /// The program did not do what the decisions say.
    Strayed,
}

impl Default for Journal {
    fn default() -> Journal {
        Journal {
            decisions: Decisions::default(),
            has_group: false,
            script: None,
            last_step: u64::MAX,
            setback: None,
        }
    }
}

impl Journal {
    /// Takes a state's decisions for its turn, or gives them back. A group keeps them until it closes.
    #[inline]
    pub fn exchange(&mut self, decisions: &mut Decisions) {
        if !self.has_group {
            std::mem::swap(&mut self.decisions, decisions);
        }
    }

    #[inline]
    pub fn has_group(&self) -> bool {
        self.has_group
    }

    /// The group begins with the decisions that the journal holds.
    pub fn open_group(&mut self) {
        self.has_group = true;
    }

    pub fn close_group(&mut self) -> Decisions {
        self.has_group = false;
        std::mem::take(&mut self.decisions)
    }

    #[inline]
    pub fn record(&mut self, decision: Option<u64>) {
        self.decisions.record(decision);
    }

    /// The decisions so far and one more, for a state that forks from the others here.
    #[inline]
    pub fn branch_off(&self, number: u64) -> Decisions {
        self.decisions.followed_by(number)
    }

    #[inline]
    pub(crate) fn begin_step(&mut self) {
        self.decisions.steps += 1;
        self.decisions.since_step = 0;
    }

    #[inline]
    pub(crate) fn add_instructions(&mut self, instructions: u64) {
        self.decisions.since_step += instructions;
    }

    #[inline]
    pub(crate) fn wants_pause(&self) -> bool {
        self.decisions.steps >= self.last_step
    }

    #[inline]
    pub fn is_deriving(&self) -> bool {
        self.script.is_some()
    }

    /// Until `end_derivation`, decisions come from the script of the trace.
    pub fn begin_derivation(&mut self, script: Script, trace: &DecisionTrace) {
        (self.script, self.last_step) = (Some(script), trace.steps);
    }

    pub fn end_derivation(&mut self) -> (Script, Option<Setback>) {
        let journal = std::mem::take(self);
        (journal.script.unwrap_or_default(), journal.setback)
    }

    /// The next decision of a derivation.
    #[cold]
    pub fn recall(&mut self) -> Option<u64> {
        let decision = self.script.as_ref().and_then(|Script(script)| {
            let (usual, next) = script.number(self.decisions.bits.len())?;
            (usual == self.decisions.usual).then(|| script.number(next))?
        });
        let decision = decision.map(|(number, _)| number);
        self.decisions.record(decision);
        decision
    }

    /// Which of `count` states a derivation goes on with. Its turn ends there, since other traces diverge there.
    pub fn recall_successor(&mut self, count: usize) -> Result<usize, Halt> {
        self.last_step = self.decisions.steps;
        self.decisions.since_step = 0;
        match self.recall() {
            Some(index) if index < count as u64 => Ok(index as usize),
            _ => Err(self.set_back(Setback::Strayed)),
        }
    }

    pub fn set_back(&mut self, setback: Setback) -> Halt {
        self.setback.get_or_insert(setback);
        Halt::INTERRUPTED
    }

    pub fn is_set_back(&self) -> bool {
        self.setback.is_some()
    }
}
