//! Every way in which a path's constraints grow: forks, checks and assumptions.
//!
//! They all end in `assume`. Which successors a fork has, and their order, depend on the path's
//! constraints alone, and never on the model that the solver happens to hold, unless a side is pending.

use lodestone_cases::{BugKind, GapReason};
use lodestone_solver::{Path, Term, Witness};

use super::Verdict;
use crate::code::Site;
use crate::memory::UNINITIALISED_BYTE;
use crate::pending::Entry;
use crate::value::{Form, Value};
use crate::{Ending, Event, Fault, Halt, Machine, Pause, State, Step};

/// Added to the sides of a fork that has a pending one. Another run may settle that in time and fork
/// otherwise, and different paths must never come to have the same lineage.
const UNSETTLED_SIDE: u64 = 1 << 24;
/// The side of the inputs that fail a check.
const FAILING_SIDE: u64 = 1 << 25;

/// About what it takes to copy a state, and each of its registers.
const WORK_PER_FORK: u64 = 300;
const WORK_PER_REGISTER: u64 = 1;

/// What a path has assumed at one operation.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub term: Term,
    pub site: Site,
    /// The side of the fork.
    pub outcome: u32,
    /// Whether the path already implied it.
    pub is_implied: bool,
}

impl Condition {
    /// The outcome of a check or an assumption, which leaves some inputs out.
    pub const RESTRICTED: u32 = u32::MAX;
}

/// One edge of the execution tree.
pub struct Constraint {
    pub condition: Condition,
    /// With the condition, unless that is pending.
    pub path: Path,
    /// Which of the turn's forks it was added to, if not to the state that ran.
    pub fork: Option<usize>,
    /// Whether it ends a fork whose feasible sides have all the state's inputs between them.
    pub is_exhaustive: bool,
}

impl<'p> Machine<'p> {
    /// Makes a successor for each guard that is feasible or pending. The guards are exclusive and
    /// exhaustive. `state` becomes the first feasible successor, whose index is returned.
    #[inline]
    pub(crate) fn fork(
        &mut self,
        state: &mut State<'p>,
        guards: &[Term],
        verdicts: &[Verdict],
        entry: impl Fn(usize) -> Entry,
    ) -> Step<usize> {
        self.counts.decisions += 1;
        let (mut first, mut successors, mut has_pending, mut has_unknown) = (None, 0, false, false);
        for (side, verdict) in verdicts.iter().enumerate() {
            match verdict {
                Verdict::Feasible(witness) => _ = first.get_or_insert((side, witness)),
                Verdict::Pending => has_pending = true,
                Verdict::Unknown => has_unknown = true,
                Verdict::Infeasible => {}
            }
            successors += usize::from(matches!(verdict, Verdict::Feasible(_) | Verdict::Pending));
        }
        if successors > 1 || has_unknown {
            self.rely_on(state, guards)?;
        }
        if has_unknown {
            self.note_unknown(state);
        }
        let (first, witness) = first.ok_or(Halt::DROPPED)?;
        let mut is_exhaustive = !has_pending && !has_unknown;
        let condition = Condition {
            term: guards[first],
            site: state.frame().site(),
            outcome: first as u32,
            is_implied: is_exhaustive && successors == 1,
        };
        if successors > 1 {
            let is_too_deep = (self.bounds.max_depth).is_some_and(|limit| state.depth >= limit);
            if is_too_deep && Verdict::feasible(verdicts) > 1 {
                return Err(self.lose(state, GapReason::Limit, "the maximum depth"));
            } else if state.history().forking_is_off {
                self.note_gap(
                    state,
                    GapReason::PinnedValue,
                    "a branch while forking is off",
                );
                is_exhaustive = false;
            } else {
                let sides = Sides {
                    guards,
                    verdicts,
                    first,
                    first_mark: if has_pending { UNSETTLED_SIDE } else { 0 },
                };
                self.part(state, &sides, &entry)?;
            }
        }
        self.constrain(state, condition, witness)?;
        self.log(state, condition, None, is_exhaustive);
        self.enter(state, entry(first));
        Ok(first)
    }

    /// Makes all the successors but the first. A derivation makes none, and halts if it takes one of them.
    #[inline]
    fn part(
        &mut self,
        state: &mut State<'p>,
        sides: &Sides,
        entry: &impl Fn(usize) -> Entry,
    ) -> Step {
        self.output.has_forked = true;
        let is_in_group = self.journal.has_group();
        if self.journal.is_deriving() && !is_in_group {
            let side = self.journal.recall_successor(sides.guards.len())?;
            if side != sides.first {
                self.turn_into_side(state, sides, side, entry(side))?;
                return Err(Halt::End(Ending::Paused(Pause::TurnIsOver)));
            }
        } else {
            for (side, verdict) in sides.verdicts.iter().enumerate() {
                if side == sides.first || matches!(verdict, Verdict::Infeasible | Verdict::Unknown)
                {
                    continue;
                }
                let mut sibling = Box::new(state.clone());
                if !is_in_group {
                    sibling.decisions = self.journal.branch_off(side as u64);
                }
                self.turn_into_side(&mut sibling, sides, side, entry(side))?;
                self.own_work +=
                    WORK_PER_FORK + WORK_PER_REGISTER * state.thread.registers.len() as u64;
                if sibling.pending.is_none() && !self.journal.is_deriving() {
                    self.counts.forks += 1;
                    self.profile.note_fork(state);
                }
                self.output.forks.push(sibling);
            }
            if !is_in_group {
                self.journal.record(Some(sides.first as u64));
            }
        }
        state.take_side(sides.first_mark + sides.first as u64);
        // Pending sides may not exist, and must not bring this one nearer to the greatest depth.
        state.depth -= u32::from(sides.first_mark != 0 && Verdict::feasible(sides.verdicts) == 1);
        Ok(())
    }

    #[inline]
    fn turn_into_side(
        &mut self,
        state: &mut State<'p>,
        sides: &Sides,
        side: usize,
        entry: Entry,
    ) -> Step {
        state.take_side(sides.first_mark + side as u64);
        let term = sides.guards[side];
        let condition = Condition {
            term,
            site: state.frame().site(),
            outcome: side as u32,
            is_implied: false,
        };
        let fork = Some(self.output.forks.len());
        let Verdict::Feasible(witness) = &sides.verdicts[side] else {
            // Once the guard is proved, the operation must not try to refute its negation.
            let entry = match entry {
                Entry::Again => Entry::Knowing(sides.guards[0], (side == 0).into()),
                Entry::Way(_) => Entry::Again,
                entry => entry,
            };
            self.postpone(state, Some(term), entry);
            self.log(state, condition, fork, false);
            return Ok(());
        };
        self.constrain(state, condition, witness)?;
        self.log(state, condition, fork, false);
        self.enter(state, entry);
        Ok(())
    }

    #[inline]
    fn constrain(
        &mut self,
        state: &mut State<'p>,
        condition: Condition,
        witness: &Witness,
    ) -> Step {
        if !condition.is_implied {
            return self.assume(state, condition.term, witness);
        }
        (self.solver).note_implied(&mut self.terms, &mut state.path, condition.term);
        Ok(())
    }

    #[inline]
    pub(crate) fn assume(
        &mut self,
        state: &mut State<'p>,
        condition: Term,
        witness: &Witness,
    ) -> Step {
        let derived = match self.journal.is_deriving() {
            true => Some(self.derived_witness(state, condition)?),
            false => None,
        };
        self.add_constraint(state, condition, derived.as_ref().unwrap_or(witness));
        Ok(())
    }

    #[inline]
    pub(super) fn add_constraint(
        &mut self,
        state: &mut State<'p>,
        condition: Term,
        witness: &Witness,
    ) {
        (self.solver).assume(&mut self.terms, &mut state.path, condition, witness);
        if state.follows_a_seed() {
            self.keep_seeds_that_meet(state, condition);
        }
    }

    #[inline]
    fn log(
        &mut self,
        state: &State<'p>,
        condition: Condition,
        fork: Option<usize>,
        is_exhaustive: bool,
    ) {
        if self.journal.has_group() {
            self.output.constraints.push(Constraint {
                condition,
                path: state.path.clone(),
                fork,
                is_exhaustive,
            });
        }
    }

    pub(crate) fn narrow(&mut self, state: &mut State<'p>, term: Term, witness: &Witness) -> Step {
        self.assume(state, term, witness)?;
        let condition = Condition {
            term,
            site: state.frame().site(),
            outcome: Condition::RESTRICTED,
            is_implied: false,
        };
        self.log(state, condition, None, false);
        Ok(())
    }

    /// Decides a condition in the middle of an operation. The other case runs the operation again.
    pub fn split(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match state.known(condition).form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        let guards = [condition, self.terms.not(condition)];
        let verdicts = self.ask_both(state, guards);
        Ok(self.fork(state, &guards, &verdicts, |_| Entry::Again)? == 0)
    }

    /// Fails the inputs that break `condition` with the fault, and goes on with the others.
    #[inline]
    pub fn require(&mut self, state: &mut State<'p>, condition: Value, fault: &Fault) -> Step {
        match state.known(condition).form() {
            Form::Bits(0) => Err(Halt::fault(fault.clone())),
            Form::Bits(_) => Ok(()),
            Form::Term(term) => self.check(state, term, fault),
        }
    }

    fn check(&mut self, state: &mut State<'p>, condition: Term, fault: &Fault) -> Step {
        if self.terms.has_uninitialised(condition) && fault.kind() != BugKind::Uninitialised {
            // Uninitialised bytes are no input, so no test could show a bug that needs a value of them.
            let filled = self.terms.fill_uninitialised(condition, UNINITIALISED_BYTE);
            return self.require(state, self.value(filled), fault);
        }
        let guards = [condition, self.terms.not(condition)];
        match self.ask_both(state, guards) {
            [_, Verdict::Infeasible] => {
                self.counts.decisions += 1;
                (self.solver).note_implied(&mut self.terms, &mut state.path, condition);
                Ok(())
            }
            [Verdict::Infeasible, _] => Err(Halt::fault(fault.clone())),
            [Verdict::Feasible(holds), Verdict::Feasible(breaks)] => {
                self.rely_on(state, &[condition])?;
                self.counts.decisions += 1;
                self.fail_where(state, guards[1], &breaks, fault)?;
                self.narrow(state, condition, &holds)
            }
            // One side has no answer. If it is pending, it will come to this check again.
            verdicts => match self.fork(state, &guards, &verdicts, |_| Entry::Again)? {
                0 => Ok(()),
                _ => Err(Halt::fault(fault.clone())),
            },
        }
    }

    pub(crate) fn looks_for(&self, fault: &Fault) -> bool {
        let (checks, kind) = (self.image.checks, fault.kind());
        checks.has(kind) || (checks.absolute_value && kind == BugKind::SignedOverflow)
    }

    /// Counts the inputs that meet `condition` as a path that ends in the fault.
    fn fail_where(
        &mut self,
        state: &State<'p>,
        condition: Term,
        witness: &Witness,
        fault: &Fault,
    ) -> Step {
        self.output.has_forked = true;
        if !self.looks_for(fault) {
            self.counts.excluded = self.counts.excluded.wrapping_add(1);
            return Ok(());
        }
        self.counts.failed = self.counts.failed.wrapping_add(1);
        if !self.journal.is_deriving() {
            let mut failing = Box::new(state.clone());
            failing.lineage = failing.mark(FAILING_SIDE);
            self.assume(&mut failing, condition, witness)?;
            (self.output.events).push(Event::Failed(failing, Box::new(fault.clone())));
        }
        Ok(())
    }

    /// Leaves out the inputs that break `condition`, and says whether any others exist. If none do,
    /// the state is unchanged.
    pub fn restrict(&mut self, state: &mut State<'p>, condition: Value) -> Step<bool> {
        let condition = match state.known(condition).form() {
            Form::Bits(bits) => return Ok(bits != 0),
            Form::Term(term) => term,
        };
        self.rely_on(state, &[condition])?;
        match self.witness(state, condition)? {
            Some(witness) => self.narrow(state, condition, &witness).map(|()| true),
            None => Ok(false),
        }
    }

    /// Goes on with the inputs that meet `condition`. Any others are a gap.
    pub(crate) fn keep_only(
        &mut self,
        state: &mut State<'p>,
        condition: Value,
        reason: GapReason,
        detail: &str,
    ) -> Step {
        let is_lost = self.not(condition);
        if self.is_possible(state, is_lost)? {
            if !self.restrict(state, condition)? {
                return Err(self.lose(state, reason, detail));
            }
            self.note_gap(state, reason, detail);
        }
        Ok(())
    }

    pub(crate) fn is_possible(&mut self, state: &State<'p>, condition: Value) -> Step<bool> {
        match state.known(condition).form() {
            Form::Bits(bits) => Ok(bits != 0),
            Form::Term(term) => match self.witness(state, term) {
                Err(Halt::Undecided(_)) => Err(Halt::Undecided(Some(term))),
                witness => Ok(witness?.is_some()),
            },
        }
    }

    pub(crate) fn witness(&mut self, state: &State<'p>, condition: Term) -> Step<Option<Witness>> {
        match self.ask(state, condition) {
            Verdict::Feasible(witness) => Ok(Some(witness)),
            Verdict::Infeasible => Ok(None),
            Verdict::Pending => Err(self.undecided(state, None, true)),
            Verdict::Unknown => Err(self.undecided(state, None, false)),
        }
    }
}

/// A fork with several successors.
struct Sides<'a> {
    guards: &'a [Term],
    verdicts: &'a [Verdict],
    /// The side that the state itself takes.
    first: usize,
    /// What side 0 adds to the lineage.
    first_mark: u64,
}
