//! One symbolic execution of one fragment: the paper's Algorithm 2.
//!
//! A walk that takes a wanted path is followed on, for as long as it keeps finding more and a little
//! longer, and then becomes a case. The job ends when it has gone too long without a new one.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use lodestone_cases::{BugKind, Case, CaseEnding, Grounds, Start, Stop};
use lodestone_exec::code::Site;
use lodestone_exec::{Effort, Ending, Flow, Halt, Hooks, Limits, Machine, Pause, State, Step};
use serde::{Deserialize, Serialize};

use super::advance::{Exploration, Origin, Tactics, Walk};
use super::confirm::confirm;
use super::guide::Guide;
use super::queue::Queue;
use super::{FoundCase, Progressive};
use crate::findings::{ConcreteRun, Draft};
use crate::pool::Sender;
use crate::{Error, Event, Search};

/// In instructions: a walk's turn, and the least that a case may run for.
const TURN: u64 = 5_000;
const CASE_FUEL: u64 = 400_000;

/// How many turns a walk is followed for after its last new path.
const TURNS_TO_FINISH: u32 = 64;

/// In about nanoseconds: the most that a turn takes, and what it takes to choose its walk.
const MOST_WORK_OF_A_TURN: u64 = 2_000_000;
const WORK_PER_TURN: u64 = 2_000;

/// A query's first try gets about this part of the job's stall limit, and all retries together
/// this part of its work.
const FIRST_TRIES_PER_STALL_LIMIT: u64 = 16;
const WORK_PER_RETRY: u64 = 4;

const MOST_PENDING: usize = 1 << 15;

/// A job is over when its terms have outgrown this.
pub const MOST_TERMS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub struct Budget {
    /// The effort that may pass without a gain, in about nanoseconds that are the same in every run.
    pub stall_limit: u64,
    pub deadline: Option<Instant>,
    /// Whether it goes on, for the sake of bugs, where no path is wanted.
    pub seeks_bugs: bool,
}

impl Budget {
    fn time_left(&self) -> Option<Duration> {
        Some(self.deadline?.saturating_duration_since(Instant::now()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    /// No walk is left that could be of use, and none was thinned out or met too hard a query.
    Exhausted,
    Stalled,
    OutOfTime,
}

pub struct Job<'p> {
    shared: &'p Progressive<'p>,
    exploration: Exploration<'p>,
    guide: Guide<'p>,
    queue: Queue<'p>,
    first: Option<Walk<'p>>,
    /// The walks that wait for the solver, with those that need the least effort last.
    pending: Vec<Walk<'p>>,
    budget: Budget,
    turns: u64,
    /// Whether a walk was dropped for another reason than that it could be of no use.
    has_dropped_walks: bool,
    first_instruction: u64,
    first_work: u64,
    work_on_retries: u64,
    /// The work at which the job counts as stalled.
    give_up_at: u64,
}

fn effort_of(walk: &Walk) -> Effort {
    (walk.state.pending.as_ref()).map_or(Effort::LEAST, |pending| pending.effort)
}

impl<'p> Job<'p> {
    pub fn new(
        shared: &'p Progressive<'p>,
        machine: &mut Machine<'p>,
        origin: Origin,
        tactics: Tactics,
        budget: Budget,
        seed: u64,
    ) -> Result<Self, Error> {
        let mut exploration = Exploration::new(shared, origin, tactics);
        let search = match origin.is_whole_program(shared.analysis.program) {
            true => shared.session.options.policy.search,
            false => Search::Coverage,
        };
        let first_work = machine.work();
        Ok(Job {
            shared,
            first: exploration.with(machine).first_walk()?,
            exploration,
            guide: Guide::new(shared, origin),
            queue: Queue::new(&shared.analysis, search, budget.seeks_bugs, seed),
            pending: Vec::new(),
            budget,
            turns: 0,
            has_dropped_walks: false,
            first_instruction: machine.counts.instructions,
            first_work,
            work_on_retries: 0,
            give_up_at: first_work.saturating_add(budget.stall_limit),
        })
    }

    pub fn origin(&self) -> Origin {
        self.exploration.origin
    }

    /// How many walks wait.
    pub fn len(&self) -> usize {
        self.queue.len() + self.pending.len()
    }

    /// Follows one walk, and says how the job has ended if it has.
    pub fn take_turn(&mut self, machine: &mut Machine<'p>, sender: &Sender) -> Option<Finish> {
        if self.origin().is_whole_program(self.shared.analysis.program)
            && !self.shared.has_run_seeds.swap(true, Relaxed)
        {
            self.run_seeds(machine, sender);
        }
        let is_of_use = self.budget.seeks_bugs || self.guide.has_target();
        let Some(walk) = is_of_use.then(|| self.next_walk(machine)).flatten() else {
            let has_left_some = self.has_dropped_walks
                || self.queue.has_thinned
                || (is_of_use && !self.pending.is_empty());
            return Some(if has_left_some {
                Finish::Stalled
            } else {
                Finish::Exhausted
            });
        };
        self.follow(machine, sender, walk);
        self.must_finish(machine)
    }

    /// A pending walk is retried within its share of the work, or when no other is left.
    fn next_walk(&mut self, machine: &Machine<'p>) -> Option<Walk<'p>> {
        let Some(retry) = self.pending.last().map(|walk| effort_of(walk).work()) else {
            return self
                .first
                .take()
                .or_else(|| self.queue.pop(&mut self.guide));
        };
        let time_left = self.budget.time_left();
        let is_affordable = retry <= self.budget.stall_limit / 2
            && time_left.is_none_or(|left| u128::from(2 * retry) <= left.as_nanos());
        let is_due =
            WORK_PER_RETRY * (self.work_on_retries + retry) <= machine.work() - self.first_work;
        (self.pending.pop_if(|_| is_affordable && is_due))
            .or_else(|| self.queue.pop(&mut self.guide))
            .or_else(|| self.pending.pop_if(|_| is_affordable))
    }

    fn postpone(&mut self, walk: Walk<'p>) {
        if self.budget.seeks_bugs || self.guide.distance(&walk).is_some() {
            let position =
                (self.pending).partition_point(|other| effort_of(other) >= effort_of(&walk));
            self.pending.insert(position, walk);
        }
        if self.pending.len() > MOST_PENDING {
            self.pending.remove(0);
            self.has_dropped_walks = true;
        }
    }

    fn note_gain(&mut self, machine: &Machine<'p>) {
        self.give_up_at = machine.work().saturating_add(self.budget.stall_limit);
    }

    fn must_finish(&self, machine: &Machine<'p>) -> Option<Finish> {
        if self.shared.is_stopping()
            || (self.budget.deadline).is_some_and(|end| Instant::now() >= end)
        {
            return Some(Finish::OutOfTime);
        }
        let is_too_big = machine.terms.len() > MOST_TERMS
            || machine.signals.is_out_of_memory()
            || (self.shared.session.monitor.is_short_of_memory() && self.turns > 256);
        (is_too_big || machine.work() >= self.give_up_at).then_some(Finish::Stalled)
    }

    fn limits(&self) -> Limits {
        // A query does not know of the job's deadline, so it gets only a part of the time that is left.
        let time_left = self.budget.time_left();
        let work = time_left
            .map_or(u64::MAX, |left| left.as_nanos() as u64)
            .min(self.budget.stall_limit);
        Limits {
            work: MOST_WORK_OF_A_TURN,
            most_first_effort: Effort::allowing(work / FIRST_TRIES_PER_STALL_LIMIT)
                .min(Effort::LONG),
            ..Limits::instructions(TURN)
        }
    }

    fn follow(&mut self, machine: &mut Machine<'p>, sender: &Sender, mut walk: Walk<'p>) {
        let (mut claims, mut turns_left) = (Vec::new(), 0);
        loop {
            self.turns += 1;
            machine.spend(WORK_PER_TURN);
            let (is_retry, before, limits) =
                (walk.state.pending.is_some(), machine.work(), self.limits());
            let has_ended = self.exploration.advance(machine, &mut walk, limits);
            if is_retry {
                self.work_on_retries += machine.work() - before;
            }
            for path in self.exploration.passed.drain(..) {
                if self.guide.claim(path) {
                    claims.push(path);
                    turns_left = TURNS_TO_FINISH;
                }
            }
            if turns_left == TURNS_TO_FINISH {
                self.note_gain(machine);
            }
            self.report_faults(machine, sender);
            let mut successors = std::mem::take(&mut self.exploration.siblings);
            let is_over = has_ended
                || walk.state.pending.is_some()
                || turns_left == 0
                || self.must_finish(machine).is_some();
            if is_over && !claims.is_empty() {
                self.submit(machine, sender, walk.clone(), None);
                self.guide.release(&claims);
            }
            if !has_ended {
                successors.push(walk);
            }
            for pending in successors.extract_if(.., |walk| walk.state.pending.is_some()) {
                self.postpone(pending);
            }
            for successor in &mut successors {
                // This makes the moves on an edge, after which the probe says where it leads.
                _ = machine.run(
                    &mut *successor.state,
                    Limits::instructions(1),
                    &mut BeforeAnyStep,
                );
            }
            let best = (!is_over).then(|| self.queue.take_best(&mut self.guide, &mut successors));
            for successor in successors {
                self.queue.push(&mut self.guide, successor);
            }
            let Some(best) = best.flatten() else {
                return;
            };
            (walk, turns_left) = (best, turns_left - 1);
        }
    }

    fn report_faults(&mut self, machine: &mut Machine<'p>, sender: &Sender) {
        for mut possible in std::mem::take(&mut self.exploration.possible_bugs) {
            if !self.exploration.can_happen(machine, &mut possible) {
                continue;
            }
            self.submit(
                machine,
                sender,
                possible.walk,
                Some((possible.kind, possible.site)),
            );
        }
        // A null pointer is followed only as far as its first fork, by when it has mostly failed.
        for mut other in std::mem::take(&mut self.exploration.with_null) {
            let (siblings, limits) = (
                std::mem::take(&mut self.exploration.siblings),
                self.limits(),
            );
            self.exploration.advance(machine, &mut other, limits);
            self.exploration.with_null.clear();
            self.exploration.passed.clear();
            self.exploration.siblings = siblings;
            self.report_faults(machine, sender);
        }
    }

    /// Makes a case of the walk, and runs it. In a fragment, only the `expected` fault is a bug: any
    /// other lies beyond the walk, where nobody chose the values.
    fn submit(
        &mut self,
        machine: &mut Machine<'p>,
        sender: &Sender,
        walk: Walk<'p>,
        expected: Option<(BugKind, Site)>,
    ) {
        machine
            .solver
            .limit_work(Some(self.budget.stall_limit.min(Effort::LONG.work())));
        let (start, grounds) = self
            .exploration
            .with(machine)
            .extract(walk, expected.is_some());
        machine.solver.lift_limits();
        self.run_case(machine, sender, start, grounds, expected);
    }

    /// Makes a case of each of the user's seeds, with the inputs as the program asks for them.
    fn run_seeds(&mut self, machine: &mut Machine<'p>, sender: &Sender) {
        for seed in &self.shared.session.options.policy.seed_tests {
            let mut concrete = self.shared.session.concrete_machine();
            let Some(mut run) = ConcreteRun::new(&concrete, Draft::new(seed.clone()))
                .ok()
                .filter(|_| !self.shared.is_stopping())
            else {
                return;
            };
            run.advance(&mut concrete, 10 * CASE_FUEL);
            let inputs = concrete.inputs(&run.state, &run.state.path).0;
            self.run_case(
                machine,
                sender,
                Start::Program(inputs),
                Grounds::default(),
                None,
            );
        }
    }

    fn run_case(
        &mut self,
        machine: &mut Machine<'p>,
        sender: &Sender,
        mut start: Start,
        grounds: Grounds,
        expected: Option<(BugKind, Site)>,
    ) {
        let (shared, origin) = (self.shared, self.origin());
        let is_whole_program = origin.is_whole_program(shared.analysis.program);
        let fuel = match is_whole_program {
            true => 10 * CASE_FUEL + (machine.counts.instructions - self.first_instruction),
            false => CASE_FUEL,
        };
        let mut outcome = confirm(
            machine,
            &shared.analysis,
            origin,
            &mut start,
            fuel,
            expected,
        );
        let met = outcome.bug.as_ref().map(|(bug, site)| (bug.kind, *site));
        if met.is_some() && met != expected && !is_whole_program {
            outcome.stop(&mut start);
        }
        let has_no_ending = outcome.ending == CaseEnding::Stop && outcome.bug.is_none();
        // A case of the whole program is a test too, and a test must have been run to its end or its fuel.
        if has_no_ending
            && (outcome.markers.is_empty() || (is_whole_program && outcome.was_interrupted))
        {
            return;
        }
        let stop_on = &shared.session.options.policy.stop_on;
        let stops = is_whole_program && met.is_some_and(|(kind, _)| stop_on.contains(&kind));
        let found = FoundCase {
            case: Case {
                strategy: origin.strategy,
                start,
                markers: outcome.markers,
                ending: outcome.ending,
            },
            bug: outcome.bug.map(|(bug, _)| (bug, grounds)),
        };
        if shared.tracker.add(&shared.analysis, &found, met) {
            self.note_gain(machine);
            sender.send(Event::Case(Box::new(found)));
        }
        if stops {
            shared.session.monitor.stop(Stop::FirstBug);
        }
    }
}

/// Lets only the fast loop run, which can neither fork nor fail.
struct BeforeAnyStep;

impl<'p> Hooks<'p> for BeforeAnyStep {
    type State = State<'p>;

    fn before_step(&mut self, _: &mut Machine<'p>, _: &mut State<'p>) -> Step<Flow> {
        Err(Halt::End(Ending::Paused(Pause::TurnIsOver)))
    }
}
