//! Every way in which a path's constraints grow: forks, checks and assumptions.
//!
//! They all end in `constrain`. Which successors a fork has, and their order, depend on the path's
//! constraints alone, never on the model that the solver happens to hold.

use lodestone_cases::{BugKind, GapReason};
use lodestone_solver::{Answer, Term, Witness};

use super::{End, Machine, Step};
use crate::findings::Fault;
use crate::memory::UNINITIALISED_BYTE;
use crate::merge::Condition;
use crate::state::State;
use crate::value::{Form, Value};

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
                .policy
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
            } else if self.journal.is_replaying() && !self.merging.is_open() {
                let index = self.journal.recall_successor(guards.len())?;
                state.take_side(index);
                if index != first {
                    self.constrain(state, condition(index), witness)?;
                    enter(state, index);
                    return Err(End::Interrupted);
                }
            } else {
                let is_in_region = self.merging.is_open();
                for (index, witness) in others {
                    let mut sibling = Box::new(state.clone());
                    sibling.take_side(index);
                    if !is_in_region {
                        sibling.decisions = self.journal.decisions.followed_by(index as u64);
                    }
                    self.constrain(&mut sibling, condition(index), witness)?;
                    enter(&mut sibling, index);
                    self.spawned.push(sibling);
                    self.counts.forks += 1;
                    if !self.reporter.is_muted {
                        self.reporter.profiler.note_fork(state);
                    }
                }
                state.take_side(first);
                if !is_in_region {
                    self.journal.decisions.record(Some(first as u64));
                }
            }
        }
        if is_whole {
            self.record_whole(state.node);
        }
        self.constrain(state, condition(first), witness)?;
        enter(state, first);
        Ok(first)
    }

    #[inline]
    fn constrain(
        &mut self,
        state: &mut State<'p>,
        condition: Condition,
        witness: &Witness,
    ) -> Step {
        if condition.is_implied {
            self.solver
                .note_implied(&mut self.terms, &mut state.path, condition.term);
        } else {
            let found = match self.journal.is_replaying() {
                true => Some(self.replayed_witness(&state.path, condition.term)?),
                false => None,
            };
            let witness = found.as_ref().unwrap_or(witness);
            self.solver
                .assume(&mut self.terms, &mut state.path, condition.term, witness);
            if !state.history().seeds.is_empty() {
                self.keep_seeds_that_meet(state, condition.term);
            }
        }
        self.record(state, condition);
        Ok(())
    }

    fn narrow(&mut self, state: &mut State<'p>, term: Term, witness: &Witness) -> Step {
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
        )
    }

    /// Decides a condition in the middle of an operation. The other case runs the operation again.
    pub fn split(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match condition.form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        let guards = [condition, self.terms.not(condition)];
        let answers = self.ask_both(&state.path, condition);
        Ok(self.fork(state, &guards, &answers, |_, _| {})? == 0)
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
        let [holds, breaks] = self.ask_both(&state.path, condition);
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
        self.narrow(state, condition, &witness)
    }

    /// Leaves out the inputs that break `condition`, and says whether any others exist. If none do,
    /// the state is unchanged.
    pub fn restrict(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match condition.form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        match self.witness(state, condition)? {
            Some(witness) => self.narrow(state, condition, &witness).map(|()| true),
            None => Ok(false),
        }
    }

    pub fn is_possible(&mut self, state: &State<'p>, condition: Value) -> Step<bool> {
        match condition.form() {
            Form::Bits(bits) => Ok(bits != 0),
            Form::Term(term) => Ok(self.witness(state, term)?.is_some()),
        }
    }

    pub(super) fn witness(&mut self, state: &State<'p>, condition: Term) -> Step<Option<Witness>> {
        match self.ask(&state.path, condition) {
            Answer::Sat(witness) => Ok(Some(witness)),
            Answer::Unsat => Ok(None),
            Answer::Unknown => Err(self.give_up(state)),
        }
    }
}
