//! Chooses the thread that goes on at an operation.
//!
//! The state takes one thread, and a fork is left to try the rest. In that fork the thread *sleeps* until an
//! operation that conflicts with its own has run, since until then taking it would only repeat an order that
//! the state has. See Godefroid, "Partial-Order Methods for the Verification of Concurrent Systems" (1996).

use lodestone_solver::Witness;
use smallvec::SmallVec;

use super::{Advice, Manner, Phase, ThreadSet, Transition, Until, Use};
use crate::interpret::Verdict;
use crate::pending::Entry;
use crate::value::Value;
use crate::{Halt, Machine, Pause, State, Step};

/// Past the end of its test's schedule, a thread makes so many operations before the next has a turn.
const TIME_SLICE: u32 = 50;

/// In about nanoseconds.
const WORK_PER_THREAD: u64 = 100;

type Candidates = SmallVec<[usize; 8]>;

impl<'p> State<'p> {
    /// A word that is symbolic or cannot be read blocks nobody. The thread then looks at it itself.
    pub(super) fn meets(&self, condition: Option<(Value, Until)>) -> bool {
        condition.is_none_or(|(word, until)| {
            let bits = self.memory.try_load(word, 4).and_then(Value::bits);
            bits.is_none_or(|bits| (bits == 0) == (until != Until::Set))
        })
    }

    pub(super) fn enabled(&self) -> ThreadSet {
        let threads = self.tasks();
        let is_enabled = |&thread: &usize| {
            let task = &threads.tasks[thread];
            task.next.is_some_and(|next| match task.is_handler {
                true => !threads.interrupts_are_masked,
                false => next.manner == Manner::Timed || self.meets(next.condition),
            })
        };
        (0..threads.tasks.len()).filter(is_enabled).collect()
    }

    /// The threads that can go on, with those first that a scheduler without preemption would take.
    fn candidates(&self, takes_turns: bool) -> Candidates {
        let (threads, count) = (self.tasks(), self.tasks().tasks.len());
        let awake = self.enabled().without(threads.asleep);
        let in_turn =
            (0..count).map(|step| (threads.running + step + usize::from(takes_turns)) % count);
        let mut candidates =
            Candidates::from_iter(in_turn.filter(|&thread| awake.contains(thread)));
        candidates.sort_by_key(|&thread| {
            let task = &threads.tasks[thread];
            let next = task.next.expect("it is enabled");
            match next.manner {
                _ if takes_turns => 0,
                Manner::Yield if thread == threads.running => 3,
                _ if task.is_handler => 2,
                Manner::Timed if !self.meets(next.condition) => 3,
                // Every other thread's work would be cut off.
                Manner::Exit if !threads.has_handlers() => 4,
                _ => 0,
            }
        });
        candidates
    }

    /// Whether a thread stands where one that has been tried does, and so is likely to do the same.
    fn repeats_a_sleeper(&self, thread: usize) -> bool {
        let site = self.site_of(thread);
        (self.tasks().asleep.iter()).any(|other| self.site_of(other) == site)
    }

    /// Makes it the fork that tries the threads other than this one.
    pub(crate) fn pass_over(&mut self, thread: usize) {
        let threads = self.tasks_mut();
        threads.asleep.insert(thread);
        let is_first = threads.phase == Phase::Arrived;
        if is_first {
            threads.phase = Phase::Passed { first: thread };
        }
        let only_repeats = self
            .candidates(false)
            .iter()
            .all(|&it| self.repeats_a_sleeper(it));
        self.tasks_mut().preemptions += u32::from(is_first) + u32::from(only_repeats);
        // A seed's path has one schedule.
        if self.follows_a_seed() {
            self.history_mut().seeds.clear();
        }
    }

    /// For an operation of the running thread that is no choice.
    pub(crate) fn note_use(&mut self, used: Use) {
        if self.is_threaded() {
            let threads = self.tasks_mut();
            let entry = (threads.running, used);
            if !threads.uses.contains(&entry) {
                threads.uses.push(entry);
            }
            self.wake_for(Some(used));
        }
    }

    fn wake_for(&mut self, used: Option<Use>) {
        let threads = self.tasks_mut();
        let stays_asleep = |&thread: &usize| {
            let own = threads.tasks[thread].next.and_then(|next| next.uses);
            // All that a handler does is one transition.
            !threads.has_handlers() && own.zip(used).is_none_or(|(a, b)| !a.conflicts_with(b))
        };
        threads.asleep = threads.asleep.iter().filter(stays_asleep).collect();
    }

    fn count_operation(&mut self) {
        let threads = self.tasks_mut();
        threads.operations += 1;
        threads.schedule.push(threads.running);
    }
}

impl<'p> Machine<'p> {
    /// The running thread has come to an operation. Says whether it makes that now. If so the caller has to
    /// call `State::end_operation` after it, and if not the thread comes back to it later.
    pub(crate) fn arrive(&mut self, state: &mut State<'p>, next: Transition) -> Step<bool> {
        let is_met = next.manner == Manner::Timed || state.meets(next.condition);
        let Some(threads) = &mut state.concurrency else {
            return match is_met {
                true => Ok(true),
                false => Err(self.deadlock(state, Vec::new())),
            };
        };
        if threads.phase == Phase::Chosen {
            return Ok(true);
        }
        let is_handler = threads.tasks[threads.running].is_handler;
        if is_met && (next.manner == Manner::Eager || is_handler) {
            threads.phase = Phase::Chosen;
            next.uses.into_iter().for_each(|used| state.note_use(used));
            state.count_operation();
            return Ok(true);
        }
        self.give_way(state, Some(next))
    }

    /// Sets what the running thread does next, which may be nothing, and comes to a choice.
    pub(super) fn give_way(
        &mut self,
        state: &mut State<'p>,
        next: Option<Transition>,
    ) -> Step<bool> {
        let threads = state.tasks_mut();
        let running = threads.running;
        threads.task_mut(running).next = next;
        threads
            .uses
            .extend(next.and_then(|it| Some((running, it.uses?))));
        (threads.phase, threads.advice) = (Phase::Arrived, Advice::default());
        self.forget_ordered_accesses(state);
        if self.explores_schedules(state) {
            self.output.pause = Some(Pause::Choice);
            return Ok(false);
        }
        self.choose(state)?;
        Ok(state.tasks().running == running && state.tasks().phase == Phase::Chosen)
    }

    fn explores_schedules(&self, state: &State<'p>) -> bool {
        !state.is_concrete() && !self.is_looking_ahead && !self.image.has_probes
    }

    pub(crate) fn choose(&mut self, state: &mut State<'p>) -> Step {
        self.spend(WORK_PER_THREAD * state.tasks().tasks.len() as u64);
        if state.enabled().is_empty() {
            return Err(self.end_in_waiting(state));
        }
        let thread = match self.explores_schedules(state) {
            true => self.fork_over_threads(state)?,
            false => {
                // Sleep sets only keep forks apart.
                state.tasks_mut().asleep = ThreadSet::default();
                let schedule = &state.tasks().schedule;
                let candidates =
                    state.candidates(self.is_looking_ahead || schedule.streak() >= TIME_SLICE);
                let wanted = schedule.wanted().filter(|it| candidates.contains(it));
                wanted.unwrap_or(candidates[0])
            }
        };
        let site = state.site_of(thread);
        let threads = state.tasks_mut();
        let next = threads.tasks[thread].next.expect("it is enabled");
        (threads.last_site, threads.phase) = (Some(site), Phase::Chosen);
        threads.uses.clear();
        if thread != threads.running || next.manner == Manner::Start {
            self.switch_to(state, thread);
            self.output.pause = (!self.output.has_forked).then_some(Pause::TurnIsOver);
        }
        state.wake_for(next.uses);
        state.count_operation();
        Ok(())
    }

    fn fork_over_threads(&mut self, state: &mut State<'p>) -> Step<usize> {
        let candidates = state.candidates(false);
        if let [] | [_] = candidates[..] {
            return candidates.first().copied().ok_or(Halt::DROPPED);
        }
        let position = self.recorded(|_| {
            let threads = state.tasks();
            let rank = |&position: &usize| {
                let thread = candidates[position];
                (
                    !threads.advice.preferred.contains(thread),
                    state.repeats_a_sleeper(thread),
                )
            };
            let has_passed = threads.phase != Phase::Arrived;
            let best = has_passed.then(|| (0..candidates.len()).min_by_key(rank));
            best.flatten().filter(|&it| it > 0).map(|it| it as u64)
        });
        let thread = *candidates
            .get(position.unwrap_or(0) as usize)
            .ok_or(Halt::DROPPED)?;
        let guards = [self.terms.boolean(true); 2];
        let verdicts = [(); 2].map(|()| Verdict::Feasible(Witness::default()));
        let entries = [Entry::Again, Entry::PassOver(thread as u8)];
        self.fork(state, &guards, &verdicts, |side| entries[side])?;
        Ok(thread)
    }
}

impl State<'_> {
    #[inline]
    pub(crate) fn end_operation(&mut self) {
        if let Some(threads) = &mut self.concurrency {
            threads.phase = Phase::Running;
        }
    }
}
