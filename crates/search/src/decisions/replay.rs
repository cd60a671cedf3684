//! Derives states from their names, a turn at a time.
//!
//! Names that wait side by side share most of their decisions. So a replay leaves checkpoints, and
//! the next starts from the last one that lies on its own way. They thin out with their distance from
//! the tip, which keeps `log n` of them for `n` turns, and walks a whole path backwards in `n log n`.

use lodestone_cases::GapReason;

use super::bits::Flat;
use super::{Name, Setback};
use crate::Error;
use crate::interpret::Machine;
use crate::search::Waiting;
use crate::state::State;

#[derive(Default)]
pub struct Replayer<'p> {
    /// The decisions of the present replay, or of the last.
    script: Flat,
    /// States on that way, each with the number of turns that lead to it.
    checkpoints: Vec<(u64, State<'p>)>,
    underway: Option<Underway<'p>>,
}

struct Underway<'p> {
    name: Name,
    state: Waiting<'p>,
    turns: u64,
    /// Whether it was interrupted in the middle of an operation, and has to start again.
    is_spoilt: bool,
}

pub enum Replayed<'p> {
    NotYet,
    Arrived(Waiting<'p>),
    /// Its path has been counted as lost.
    Lost,
}

impl<'p> Replayer<'p> {
    pub fn is_busy(&self) -> bool {
        self.underway.is_some()
    }

    pub fn start(&mut self, machine: &mut Machine<'p>, name: Name) -> Result<(), Error> {
        let script = name.bits.flatten();
        let shared = script.shared_with(&self.script);
        // With a decision still to read, a checkpoint is sure to lie before the state.
        self.checkpoints.retain(|(_, state)| {
            let length = state.decisions.bits.len();
            length <= shared && length < script.len
        });
        let (turns, state) = match self.checkpoints.last() {
            Some(checkpoint) => checkpoint.clone(),
            None => (0, machine.initial_state()?),
        };
        self.script = script;
        self.underway = Some(Underway {
            name,
            state: Box::new(state),
            turns,
            is_spoilt: false,
        });
        Ok(())
    }

    /// The name that is being derived.
    pub fn name(&self) -> Option<&Name> {
        self.underway.as_ref().map(|underway| &underway.name)
    }

    /// Forgets everything. It gives the name that was being derived, and the state as far as it had come.
    pub fn abandon(&mut self) -> Option<(Name, Waiting<'p>)> {
        let underway = std::mem::take(self).underway?;
        Some((underway.name, underway.state))
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&State<'p>)) {
        self.checkpoints.iter().for_each(|(_, state)| visit(state));
        self.underway
            .iter()
            .for_each(|underway| visit(&underway.state));
    }

    /// Gives the replay a turn. Without `leaves_checkpoints` it holds no more than the one state.
    pub fn advance(
        &mut self,
        machine: &mut Machine<'p>,
        fuel: u64,
        leaves_checkpoints: bool,
    ) -> Result<Replayed<'p>, Error> {
        let Some(mut underway) = self.underway.take() else {
            return Ok(Replayed::NotYet);
        };
        if underway.is_spoilt {
            return self
                .start(machine, underway.name)
                .map(|()| Replayed::NotYet);
        }
        let (name, at) = (&underway.name, &underway.state.decisions);
        let fuel = match at.steps < name.steps {
            true => fuel,
            false => name.coasted.saturating_sub(at.coasted).min(fuel),
        };
        let mut setback = None;
        if fuel > 0 {
            if leaves_checkpoints {
                self.leave_checkpoint(underway.turns, &underway.state);
            }
            let (state, trouble) = self.replay_turn(machine, underway.state, fuel, name.steps);
            setback = trouble.or(state.is_none().then_some(Setback::Strayed));
            underway.state = match state {
                Some(state) => state,
                None => Box::new(machine.initial_state()?),
            };
            underway.turns += 1;
        }
        let (name, at) = (&underway.name, &underway.state.decisions);
        if setback.is_none() && (at.steps, at.coasted) >= (name.steps, name.coasted) {
            if at.bits.len() == name.bits.len()
                && (at.steps, Name::of(&underway.state).fingerprint)
                    == (name.steps, name.fingerprint)
            {
                return Ok(Replayed::Arrived(underway.state));
            }
            setback = Some(Setback::Strayed);
        }
        let (reason, detail) = match setback {
            None | Some(Setback::Interrupted) => {
                underway.is_spoilt = setback.is_some();
                self.underway = Some(underway);
                return Ok(Replayed::NotYet);
            }
            Some(Setback::NoModel) => (
                GapReason::SolverUnknown,
                format!("a query {}", machine.solver.last_unknown()),
            ),
            Some(Setback::Strayed) => (
                GapReason::Limit,
                "an evicted path that could not be derived again".to_owned(),
            ),
        };
        machine.lose(&underway.state, reason, &detail);
        Ok(Replayed::Lost)
    }

    /// One turn, of which the run hears nothing.
    fn replay_turn(
        &mut self,
        machine: &mut Machine<'p>,
        state: Waiting<'p>,
        fuel: u64,
        last_step: u64,
    ) -> (Option<Waiting<'p>>, Option<Setback>) {
        let (counts, merges) = (machine.counts, machine.merging.counts);
        // These queries had an answer once, and the path is lost without one now.
        let timeout = machine.solver.set_timeout(None);
        machine.journal.script = Some(std::mem::take(&mut self.script));
        machine.journal.last_step = last_step;
        machine.reporter.is_muted = true;

        let state = machine.advance(state, fuel).or(machine.spawned.pop());

        machine.spawned.clear();
        machine.reporter.is_muted = false;
        let journal = std::mem::take(&mut machine.journal);
        self.script = journal.script.unwrap_or_default();
        machine.solver.set_timeout(timeout);
        (machine.counts, machine.merging.counts) = (counts, merges);
        (state, journal.setback)
    }

    fn leave_checkpoint(&mut self, turns: u64, state: &State<'p>) {
        if self
            .checkpoints
            .last()
            .is_some_and(|(last, _)| *last == turns)
        {
            return;
        }
        self.checkpoints.push((turns, state.clone()));
        let at = |index: usize| self.checkpoints[index].0;
        let crowded = (1..self.checkpoints.len() - 1)
            .rfind(|&index| at(index + 1) - at(index - 1) <= turns - at(index + 1));
        if let Some(index) = crowded {
            self.checkpoints.remove(index);
        }
    }
}
