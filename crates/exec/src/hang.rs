//! Proves that a path never ends, by finding that it comes back to a state that it has had.
//!
//! A copy of the state runs ahead, block by block, and is compared with a snapshot that is renewed at
//! doubling distances, as in Brent's method. None of this is a decision: it either ends the path or leaves
//! it as it was. So a hang that is missed costs only time, and is looked for again.

use lodestone_cases::{BugKind, Gap, GapReason, Topic};
use lodestone_ir::{BinaryOp, Owner, Predicate};
use lodestone_solver::Term;

use crate::code::Site;
use crate::interpret::Verdict;
use crate::memory::UNINITIALISED_BYTE;
use crate::value::Value;
use crate::{Effort, Ending, Event, Fault, Frame, Limits, Machine, NoHooks, Pause, State};

/// About what a turn of one block takes beyond its instructions, in nanoseconds.
const WORK_PER_BLOCK: u64 = 100;

/// On average.
const MOST_WORK_PER_BLOCK: u64 = 10_000_000;

/// States that differ in more symbolic values than this are not put to the solver.
const MOST_DIFFERENCES: usize = 64;

#[derive(Default)]
pub struct Lookahead<'p> {
    /// Present if all the state's inputs hang: a later state of its path, and how that ends.
    pub hang: Option<(Box<State<'p>>, Ending)>,
    /// Whether some of them do.
    pub has_hang: bool,
    /// The recovered bugs and the gaps that lie on the way. A hang of only some inputs is among them.
    pub events: Vec<Event<'p>>,
}

impl<'p> Machine<'p> {
    /// Looks ahead of a state that is not pending, for so many blocks.
    pub fn look_for_hang(&mut self, state: &State<'p>, blocks: u64) -> Lookahead<'p> {
        let mut found = Lookahead::default();
        if self.image.checks.has(BugKind::Hang) {
            let (counts, profile) = (self.counts, self.take_profile());
            let journal = std::mem::take(&mut self.journal);
            self.is_looking_ahead = true;
            found.hang = self.run_ahead(Box::new(state.clone()), blocks, &mut found);
            self.is_looking_ahead = false;
            found.events.append(&mut self.output.events);
            found
                .events
                .retain(|event| matches!(event, Event::Recovered(..) | Event::Gap(_)));
            (self.counts, self.profile, self.journal) = (counts, profile, journal);
            self.solver.lift_limits();
        }
        found
    }

    fn run_ahead(
        &mut self,
        mut state: Box<State<'p>>,
        blocks: u64,
        found: &mut Lookahead<'p>,
    ) -> Option<(Box<State<'p>>, Ending)> {
        let last_work = self
            .work()
            .saturating_add(blocks.saturating_mul(MOST_WORK_PER_BLOCK));
        let limits = Limits {
            most_first_effort: Effort::FIRST,
            ..Limits::instructions(0)
        };
        // The snapshot, and the last block in the layout that its frame has entered since.
        let mut earlier: Option<(Box<State<'p>>, Frame<'p>)> = None;
        // Threads take turns here, and another schedule may end.
        let has_one_schedule = state.is_concrete() || !has_others(&state);
        let (mut has_all_inputs, mut blocks_left, mut window) = (has_one_schedule, 0u64, 1u64);
        let start = operations(&state);
        for _ in 0..blocks {
            let mut turn = self.run(&mut *state, limits, &mut NoHooks);
            self.own_work += WORK_PER_BLOCK;
            found.events.append(&mut turn.events);
            match turn.ending {
                _ if self.work() > last_work || self.signals.interrupts() => return None,
                Ending::Paused(Pause::TurnIsOver) => {}
                Ending::Forked => has_all_inputs = false,
                _ => return None,
            }
            let (frame, depth) = (*state.frame(), state.thread.frames.len());
            if !frame.code.starts_block(frame.pc) {
                continue;
            }
            blocks_left = blocks_left.saturating_sub(1);
            match &mut earlier {
                Some((snapshot, _))
                    if (depth > snapshot.thread.frames.len()
                        || state.running_thread() != snapshot.running_thread())
                        && blocks_left > 0 => {}
                Some((snapshot, last))
                    if depth == snapshot.thread.frames.len()
                        && frame.code.function == last.code.function
                        && blocks_left > 0 =>
                {
                    last.pc = last.pc.max(frame.pc);
                    let Some(is_same) = self.sameness(snapshot, &state) else {
                        continue;
                    };
                    let has_handlers = state
                        .concurrency
                        .as_ref()
                        .is_some_and(|it| it.has_handlers());
                    if has_others(&state) && operations(snapshot) == operations(&state) {
                        let detail = "a loop without a volatile or atomic access, which only another thread or a handler could end";
                        let gap = Ending::Gap(self.gap(&state, GapReason::Unsupported, detail));
                        return (start == operations(&state) && is_same.bits().is_some())
                            .then_some((state, gap));
                    } else if has_handlers || is_serving(snapshot, &state) {
                        // Firmware and servers are not meant to end.
                        return None;
                    }
                    let fault = Fault::Hang(loop_end(&state, last));
                    let repeats = self.judge(&state, is_same, &fault);
                    found.has_hang |= repeats.is_some();
                    if repeats == Some(true) && has_all_inputs {
                        let ending = match state.history().expects_signal {
                            true => Ending::Gap(self.gap_for_signal(&state)),
                            false => Ending::Fault(Box::new(fault)),
                        };
                        return Some((state, ending));
                    }
                }
                _ => {
                    if blocks_left == 0 {
                        window *= 2;
                    }
                    (earlier, blocks_left) = (Some((state.clone(), frame)), window + 1);
                }
            }
        }
        None
    }

    /// Tells of the inputs that repeat. If there are any, it says whether they are all the state has.
    fn judge(&mut self, state: &State<'p>, is_same: Value, fault: &Fault) -> Option<bool> {
        let is_same = self.term(is_same, 1);
        let is_same = self.terms.fill_uninitialised(is_same, UNINITIALISED_BYTE);
        // Most loops make progress, and so only one that is seen to repeat is worth a long query.
        let Verdict::Feasible(witness) = self.solve_within(state, is_same, Effort::LEAST) else {
            return None;
        };
        if !state.history().expects_signal {
            self.recover(state, Some((is_same, &witness)), fault.clone());
        }
        let differs = self.terms.not(is_same);
        let verdict = self.solve_within(state, differs, Effort::LONG);
        Some(matches!(verdict, Verdict::Infeasible))
    }

    /// The loop may be waiting for that signal, and so is no proof of a hang.
    fn gap_for_signal(&self, state: &State<'p>) -> Box<Gap> {
        let detail = Topic::Signals.detail("a loop that only a signal could end");
        self.gap(state, GapReason::Assumption, &detail)
    }

    fn solve_within(&mut self, state: &State<'p>, condition: Term, effort: Effort) -> Verdict {
        self.solver.lift_limits();
        self.solver.limit_queries(Some(effort.work()));
        let verdict = self.solve(state, condition);
        self.solver.take_queries();
        verdict
    }

    /// The condition on which two states are the same. `None` if they certainly are not, or if it is large.
    fn sameness(&mut self, earlier: &State<'p>, later: &State<'p>) -> Option<Value> {
        let (frame, history) = (later.frame(), later.history());
        if earlier.frame() != frame || earlier.history().inputs.len() != history.inputs.len() {
            return None;
        }
        let slots = frame.code.slots_live_at_start(frame.pc);
        let values = slots.map(|slot| (earlier.read(slot.into()), later.read(slot.into())));
        let mut pairs: Vec<_> = values.filter(|(old, new)| old != new).collect();
        let base = frame.base as usize;
        if pairs.iter().any(|(old, new)| {
            old.bits().is_some() && new.bits().is_some() && old.bits() != new.bits()
        }) || earlier.thread.frames != later.thread.frames
            || (earlier.concurrency.as_ref().zip(later.concurrency.as_ref()))
                .is_some_and(|(a, b)| !a.has_threads_of(b))
            || earlier.thread.rounding != later.thread.rounding
            || earlier.thread.registers[..base] != later.thread.registers[..base]
            || earlier.history().jump_points != history.jump_points
            || !earlier.memory.has_objects_of(&later.memory)
            || !earlier.memory.resized_objects(&later.memory).is_empty()
        {
            return None;
        }
        let terms = &mut self.terms;
        let may_agree = earlier
            .memory
            .all_differences(&later.memory, &mut |origin, offset| {
                let [old, new] =
                    [earlier, later].map(|state| state.contents(origin).read(terms, offset, 1));
                pairs.extend((old != new).then_some((old, new)));
                pairs.len() <= MOST_DIFFERENCES
                    && (old == new || old.term().or(new.term()).is_some())
            });
        let mut is_same = Value::concrete(may_agree.into());
        for (old, new) in pairs.into_iter().filter(|_| may_agree) {
            let width = old
                .term()
                .or(new.term())
                .map_or(64, |term| self.terms.width(term));
            let is_equal = self.compare(Predicate::Eq, width, old, new);
            is_same = self.binary(BinaryOp::And, 1, is_same, is_equal);
        }
        Some(is_same).filter(|&is_same| is_same != Value::ZERO)
    }
}

/// Whether a peer could have changed what happened between the two.
fn is_serving(earlier: &State, later: &State) -> bool {
    let both = earlier.concurrency.as_ref().zip(later.concurrency.as_ref());
    both.is_some_and(|(a, b)| b.has_idle_thread() || a.waits_for_outside != b.waits_for_outside)
}

fn has_others(state: &State) -> bool {
    state.concurrency.as_ref().is_some_and(|it| it.has_others())
}

fn operations(state: &State) -> u64 {
    state.concurrency.as_ref().map_or(0, |it| it.operations())
}

/// The last instruction of a loop's last block, at whose start `last` stands.
fn loop_end(state: &State, last: &Frame) -> Site {
    if last.code.owner != Owner::User {
        return state.user_site();
    }
    let positions = &last.code.positions[last.pc as usize..];
    let block = &positions[..positions
        .iter()
        .take_while(|it| it.block == positions[0].block)
        .count()];
    let terminator = block[block.len() - 1].index;
    let distance = block
        .iter()
        .rposition(|it| it.index < terminator)
        .unwrap_or(0);
    Site {
        pc: last.pc + distance as u32,
        ..last.site()
    }
}
