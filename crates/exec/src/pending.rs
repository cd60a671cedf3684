//! States that wait for the solver, so that their siblings need not.
//!
//! A state has a model, so one side of each fork needs no query. A side that is not settled with the
//! effort at hand becomes a *pending* state: a copy from before the fork, with the condition that it
//! has yet to prove. See Kapus, Busse and Cadar, "Pending Constraints in Symbolic Execution" (2020).

use lodestone_cases::GapReason;
use lodestone_solver::{Term, Witness};

use crate::coverage::EdgeId;
use crate::effort::{self, Effort};
use crate::interpret::Verdict;
use crate::value::Value;
use crate::{Ending, Halt, Machine, State, Step};

/// About what it takes to keep one and to take it up again, in nanoseconds.
const WORK_PER_PENDING_STATE: u64 = 3000;

#[derive(Clone, Copy, Debug)]
pub struct Pending {
    /// For its next try.
    pub effort: Effort,
    /// Without one the state is known to exist, and it is its operation that needs more effort.
    pub(crate) condition: Option<Term>,
    pub(crate) entry: Entry,
}

/// How one side of a fork goes on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Entry {
    Jump {
        target: u32,
        edge: EdgeId,
    },
    /// It takes this one of the ways that were run ahead, which last only as long as their fork. So no
    /// pending state has it.
    Way(u32),
    /// It runs the operation again, which then finds its case decided.
    Again,
    /// The same, and this term is known to have this value.
    Knowing(Term, u64),
    /// It runs the operation again, only to fail its recoverable check.
    Failing,
    /// It chooses among the threads other than this one.
    PassOver(u8),
}

impl Pending {
    /// The edge that the state would take, if it waits at a branch.
    pub fn edge(&self) -> Option<EdgeId> {
        match self.entry {
            Entry::Jump { edge, .. } => Some(edge),
            _ => None,
        }
    }

    pub(crate) fn map_terms(self, map: &mut dyn FnMut(Term) -> Term) -> Pending {
        Pending {
            effort: self.effort,
            condition: self.condition.map(&mut *map),
            entry: match self.entry {
                Entry::Knowing(term, bits) => Entry::Knowing(map(term), bits),
                entry @ (Entry::Jump { .. }
                | Entry::Way(_)
                | Entry::Again
                | Entry::Failing
                | Entry::PassOver(_)) => entry,
            },
        }
    }
}

impl<'p> Machine<'p> {
    /// Tries a pending condition again, with the effort that has been set. Only an answer counts as a
    /// step, so failed tries leave the decision trace as it was.
    pub(crate) fn resolve_pending(&mut self, state: &mut State<'p>, pending: Pending) -> Step {
        let Some(condition) = pending.condition else {
            return Ok(());
        };
        let before = self.solver.work();
        let found = (!self.journal.is_deriving()).then(|| self.solve(state, condition));
        if let Some(Verdict::Pending) = found {
            let effort = match self.signals.interrupts() {
                true => pending.effort,
                false => pending.effort.next(),
            };
            tracing::debug!(?effort, "a pending state has no answer yet");
            state.pending = Some(Box::new(Pending { effort, ..pending }));
            return Err(Halt::End(Ending::Pending));
        }
        self.journal.begin_step();
        let verdict = self.recorded_verdict(found);
        if !self.journal.is_deriving() {
            let work = self.solver.work() - before;
            self.first_tries
                .note_answer(effort::place(state, state.frame().site()), work);
        }
        match verdict {
            Verdict::Feasible(witness) => {
                self.counts.forks += 1;
                self.assume(state, condition, &witness)?;
                if (self.bounds.max_depth).is_some_and(|limit| state.depth > limit) {
                    return Err(self.lose(state, GapReason::Limit, "the maximum depth"));
                }
                self.enter(state, pending.entry);
                Ok(())
            }
            Verdict::Unknown => {
                self.note_unknown(state);
                Err(Halt::DROPPED)
            }
            Verdict::Infeasible | Verdict::Pending => Err(Halt::DROPPED),
        }
    }

    /// Deals with an operation whose query was too hard. If that was about a term, the state goes on
    /// with the term's value in its model, and all the other values are one pending state. Otherwise
    /// there is no model to follow, and the state itself waits.
    #[cold]
    pub(crate) fn go_on_undecided(&mut self, state: &mut State<'p>, term: Option<Term>) -> Ending {
        let can_be_fixed =
            |&term: &Term| self.terms.width(term) <= 64 && !self.terms.has_uninitialised(term);
        let Some(term) = term.filter(can_be_fixed) else {
            self.postpone(state, None, Entry::Again);
            return Ending::Pending;
        };
        let example = self.recorded_example(&state.path, Value::symbolic(term));
        let (bits, width) = (example.bits().unwrap_or_default(), self.terms.width(term));
        let constant = self.terms.constant(width, bits);
        let same = self.terms.equal(term, constant);
        let guards = [same, self.terms.not(same)];
        let verdicts = [Verdict::Feasible(Witness::default()), Verdict::Pending];
        let entries = [
            Entry::Knowing(term, bits),
            match width {
                1 => Entry::Knowing(term, bits ^ 1),
                _ => Entry::Again,
            },
        ];
        match self.fork(state, &guards, &verdicts, |side| entries[side]) {
            Ok(_) => Ending::Forked,
            Err(Halt::End(ending)) => ending,
            Err(Halt::Undecided(_)) => {
                unreachable!("a fork whose verdicts are given asks about no values")
            }
        }
    }

    pub(crate) fn postpone(
        &mut self,
        state: &mut State<'p>,
        condition: Option<Term>,
        entry: Entry,
    ) {
        tracing::debug!(
            function = self.image.program.functions[state.frame().code.function].name,
            line = self.image.place(state.user_site()).line,
            effort = ?self.effort,
            "a state is pending"
        );
        self.own_work += WORK_PER_PENDING_STATE;
        state.pending = Some(Box::new(Pending {
            effort: self.effort.next(),
            condition,
            entry,
        }));
    }

    #[inline]
    pub(crate) fn enter(&mut self, state: &mut State<'p>, entry: Entry) {
        match entry {
            Entry::Jump { target, edge } => {
                self.image.edges.take(edge, &mut state.trail);
                state.frame_mut().pc = target;
            }
            Entry::Way(index) => self.enter_way(state, index),
            Entry::Again => {}
            Entry::Knowing(term, bits) => state.remember(term, bits),
            Entry::PassOver(thread) => state.pass_over(thread.into()),
            Entry::Failing => state.history_mut().is_only_failing = true,
        }
    }
}
