//! The one loop that steps a state.
//!
//! It alternates between the fast loop, which runs what needs no solver, and single *steps* for all
//! the others. Each step gets a limit on its queries, and is metered.

use std::borrow::BorrowMut;

use lodestone_solver::Queries;

use crate::code::{Op, Site};
use crate::{Effort, Ending, Flow, Halt, Hooks, Machine, Pause, State, Step, Turn, effort};

/// In about nanoseconds. A step's queries are metered by the solver.
const WORK_PER_INSTRUCTION: u64 = 3;
const WORK_PER_STEP: u64 = 200;

/// All the queries of one step may take this many times what one of them may.
const QUERIES_PER_STEP: u64 = 16;

/// Steps that ask no query are so cheap that the meter is read only after this many.
const STEPS_PER_METERING: u32 = 16;

/// A program that prints in a loop must not pile its output up.
const MOST_EVENTS: usize = 32;

/// When a turn ends, if nothing else ends it first.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// It ends at the first jump after so many.
    pub instructions: u64,
    /// It ends a few steps after it has passed so much, in about nanoseconds.
    pub work: u64,
    /// No query gets less.
    pub least_effort: Effort,
    /// No query gets more on its first try, unless `least_effort` says so.
    pub most_first_effort: Effort,
    /// The least for the query that a pending state waits for.
    pub least_retry_effort: Effort,
}

impl Limits {
    pub const fn instructions(instructions: u64) -> Limits {
        Limits {
            instructions,
            work: u64::MAX,
            least_effort: Effort::LEAST,
            most_first_effort: Effort::LONG,
            least_retry_effort: Effort::LEAST,
        }
    }
}

impl<'p> Machine<'p> {
    /// Gives a state a turn: it runs until it forks, ends, has to wait or has used up its limits.
    #[inline]
    pub fn run<H: Hooks<'p>>(
        &mut self,
        state: &mut H::State,
        limits: Limits,
        hooks: &mut H,
    ) -> Turn<'p> {
        self.journal.exchange(&mut state.borrow_mut().decisions);
        let start = self.counts.instructions;
        self.begin_compiled_turn(state.borrow_mut(), limits.instructions);
        let ending = match self.run_to_ending(state, limits, hooks) {
            Ending::Fault(fault) if !self.looks_for(&fault) => Ending::Excluded,
            ending => ending,
        };
        self.end_compiled_turn(
            state.borrow_mut(),
            self.counts.instructions.wrapping_sub(start),
            limits.instructions,
        );
        self.journal.exchange(&mut state.borrow_mut().decisions);
        self.solver.lift_limits();
        self.solver.cross_check_rewrites(&mut self.terms);
        self.counts.add_ending(&ending);
        (self.output.has_forked, self.output.pause) = (false, None);
        Turn {
            ending,
            forks: std::mem::take(&mut self.output.forks),
            events: std::mem::take(&mut self.output.events),
        }
    }

    fn run_to_ending<H: Hooks<'p>>(
        &mut self,
        state: &mut H::State,
        limits: Limits,
        hooks: &mut H,
    ) -> Ending {
        const TURN_IS_OVER: Ending = Ending::Paused(Pause::TurnIsOver);
        let last_instruction = self.counts.instructions.saturating_add(limits.instructions);
        let last_work = self.work().saturating_add(limits.work);
        let mut ticks = self.signals.ticks();
        let mut steps_until_metering = STEPS_PER_METERING;

        if let Some(pending) = state.borrow_mut().pending.take() {
            let effort = limits.least_effort.max(pending.effort);
            self.set_effort(effort.max(limits.least_retry_effort));
            let outcome = self.resolve_pending(state.borrow_mut(), *pending);
            self.solver.take_queries();
            self.sample(state.borrow_mut(), &mut ticks);
            if let Err(Halt::End(ending)) = outcome {
                return ending;
            } else if self.journal.wants_pause() {
                return TURN_IS_OVER;
            }
            // The operation may run again, and is likely to be as hard as its condition.
            self.set_effort(effort);
            steps_until_metering = 0;
        } else {
            self.set_first_effort(state.borrow_mut(), &limits);
        }
        loop {
            let start = self.counts.instructions;
            let declined = self.run_fast(
                state.borrow_mut(),
                last_instruction,
                H::STEPS_ON_CALLS,
                H::STEPS_ON_TERMS,
            );
            let instructions = self.counts.instructions - start;
            self.own_work += WORK_PER_INSTRUCTION * instructions;
            state.borrow_mut().executed += instructions;
            let Some(op) = declined else {
                self.journal.add_instructions(instructions);
                self.sample(state.borrow_mut(), &mut ticks);
                return TURN_IS_OVER;
            };

            if !self.first_tries.is_uniform() && steps_until_metering > 0 {
                self.set_first_effort(state.borrow_mut(), &limits);
            }
            self.own_work += WORK_PER_STEP;
            self.journal.begin_step();
            let site = state.borrow_mut().frame().site();
            let outcome = self
                .hooked_step(state, op, hooks)
                .map_err(|halt| match halt {
                    Halt::End(ending) => ending,
                    Halt::Undecided(term) => self.go_on_undecided(state.borrow_mut(), term),
                });
            let queries = self.solver.take_queries();
            let is_metered = queries != Queries::None || steps_until_metering <= 1;
            if is_metered {
                self.meter_queries(state.borrow_mut(), site, queries, &limits);
                steps_until_metering = STEPS_PER_METERING;
            } else {
                steps_until_metering -= 1;
            }
            self.sample(state.borrow_mut(), &mut ticks);
            let has_jumped = match outcome {
                Ok(has_jumped) => has_jumped,
                Err(ending) => return ending,
            };
            let hooks_want_pause = hooks.after_step(self, state);
            if let Some(pause) = self.output.pause {
                return Ending::Paused(pause);
            } else if self.output.has_forked {
                return Ending::Forked;
            } else if hooks_want_pause
                || (has_jumped && self.counts.instructions >= last_instruction)
            {
                return TURN_IS_OVER;
            }
            // A group's turns must come out the same in a derivation, so only the program ends them.
            if !self.journal.has_group() {
                if self.signals.interrupts() {
                    return Ending::Paused(Pause::Interrupted);
                } else if self.journal.wants_pause()
                    || self.output.events.len() >= MOST_EVENTS
                    || (is_metered && self.work() >= last_work)
                {
                    return TURN_IS_OVER;
                }
            }
        }
    }

    /// Charges the steps since the effort was last set, of which the last was at `site`, and sets it again.
    #[inline(never)]
    fn meter_queries(&mut self, state: &State<'p>, site: Site, queries: Queries, limits: &Limits) {
        if queries == Queries::OverBudget {
            self.first_tries.note_work(self.effort_set_at);
            (self.first_tries).note_failure(effort::place(state, site), self.work());
        } else {
            self.first_tries.note_work(self.work());
        }
        self.set_first_effort(state, limits);
    }

    #[inline]
    fn set_first_effort(&mut self, state: &State<'p>, limits: &Limits) {
        let effort = (self.first_tries).at(|| effort::place(state, state.frame().site()));
        self.set_effort(
            effort
                .min(limits.most_first_effort)
                .max(limits.least_effort),
        );
    }

    /// Says whether the operation was a jump.
    #[inline(always)]
    fn hooked_step<H: Hooks<'p>>(
        &mut self,
        state: &mut H::State,
        op: &'p Op,
        hooks: &mut H,
    ) -> Step<bool> {
        if let Flow::Done = hooks.before_step(self, state)? {
            return Ok(false);
        }
        let mut before_fork = |machine: &mut Self, state: &mut H::State, sides: &[_]| {
            match crate::interpret::Verdict::feasible(sides) > 1 && !machine.output.has_forked {
                true => hooks.before_fork(machine, state),
                false => Ok(Flow::Execute),
            }
        };
        match *op {
            Op::Branch {
                condition,
                targets,
                edge,
                cost,
            } => {
                let (guards, verdicts) = self.sides_of_branch(state.borrow_mut(), condition)?;
                if let Flow::Done = before_fork(self, state, &verdicts)? {
                    return Ok(true);
                }
                let targets = [(targets[0], edge), (targets[1], edge.next())];
                self.jump(state.borrow_mut(), &guards, &verdicts, &targets, cost)?;
            }
            Op::Switch(ref switch) => {
                let (guards, verdicts) = self.sides_of_switch(state.borrow_mut(), switch)?;
                if let Flow::Done = before_fork(self, state, &verdicts)? {
                    return Ok(true);
                }
                self.jump(
                    state.borrow_mut(),
                    &guards,
                    &verdicts,
                    &switch.targets,
                    switch.cost,
                )?;
            }
            _ if H::STEPS_ON_TERMS && self.try_compute(state.borrow_mut(), op) => return Ok(false),
            _ => return self.step(state.borrow_mut(), op).map(|()| false),
        }
        Ok(true)
    }

    #[inline]
    pub(crate) fn set_effort(&mut self, effort: Effort) {
        self.effort = effort;
        self.solver.limit_queries(Some(effort.work()));
        self.solver
            .limit_work(Some(QUERIES_PER_STEP * effort.work()));
        self.effort_set_at = self.work();
    }

    /// Charges the state's place with the ticks of the clock since `ticks`.
    #[inline(always)]
    fn sample(&mut self, state: &State<'p>, ticks: &mut u64) {
        let now = self.signals.ticks();
        if now != *ticks {
            (self.profile).note_time(state, now - std::mem::replace(ticks, now));
        }
    }
}

#[cfg(test)]
mod tests;
