//! One symbolic execution of one fragment: the paper's Algorithm 2.
//!
//! A walk that takes a wanted path is followed on, for as long as it keeps finding more and a little
//! longer, and then becomes a case. The job ends when it has gone too long without a new one.

use std::time::Instant;

use lodestone_cases::{BugKind, Case, CaseEnding, Stop};
use serde::{Deserialize, Serialize};

use super::Campaign;
use super::advance::{Explorer, Origin, Tactics, Walk};
use super::confirm::confirm;
use super::guide::Guide;
use super::queue::Queue;
use crate::code::Site;
use crate::interpret::{End, Machine};
use crate::{Error, Search};

/// In instructions: a walk's turn, and the least that a case may run for.
const TURN: u64 = 5_000;
const CASE_FUEL: u64 = 400_000;

/// How many turns a walk is followed for after its last new path.
const TURNS_TO_FINISH: u32 = 64;

/// About how many nanoseconds an instruction, an operation outside the fast loop and a turn take.
const INSTRUCTION_EFFORT: u64 = 3;
const STEP_EFFORT: u64 = 300;
const TURN_EFFORT: u64 = 2_000;

/// A job is over when its terms have outgrown this.
pub const MOST_TERMS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub struct Budget {
    /// The effort that may pass without a gain, in about nanoseconds that are the same in every run.
    pub patience: u64,
    pub deadline: Option<Instant>,
    /// Whether it goes on, for the sake of bugs, where no path is wanted.
    pub seeks_bugs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    /// No walk is left that could be of use, and none was thinned out or met too hard a query.
    Exhausted,
    OutOfPatience,
    OutOfTime,
}

pub struct Job<'a, 'p> {
    explorer: Explorer<'a, 'p>,
    guide: Guide<'p>,
    queue: Queue<'p>,
    budget: Budget,
    turns: u64,
    met_hard_query: bool,
    first_instruction: u64,
    /// The effort at which patience runs out.
    give_up_at: u64,
}

impl<'a, 'p> Job<'a, 'p> {
    pub fn new(
        campaign: &'p Campaign<'p>,
        machine: &'a mut Machine<'p>,
        origin: Origin,
        tactics: Tactics,
        budget: Budget,
        seed: u64,
    ) -> Self {
        let is_whole_program = origin.is_whole_program(campaign.atlas.program);
        let search = if is_whole_program {
            campaign.options.policy.search
        } else {
            Search::Coverage
        };
        Job {
            guide: Guide::new(campaign, origin),
            queue: Queue::new(&campaign.atlas, search, budget.seeks_bugs, seed),
            budget,
            turns: 0,
            met_hard_query: false,
            first_instruction: machine.counts.instructions,
            give_up_at: 0,
            explorer: Explorer {
                campaign,
                machine,
                origin,
                tactics,
                is_whole_program,
                regions: Default::default(),
                siblings: Vec::new(),
                with_null: Vec::new(),
                passed: Vec::new(),
                sightings: Vec::new(),
                tried_null: Default::default(),
                steps: 0,
            },
        }
    }

    pub fn run(mut self) -> Result<Finish, Error> {
        self.renew_patience();
        let mut next = self.explorer.first_walk()?;
        while let Some(walk) = next.filter(|_| self.budget.seeks_bugs || self.guide.has_target()) {
            self.follow(walk);
            if let Some(finish) = self.must_finish() {
                return Ok(finish);
            }
            next = self.queue.pop(&mut self.guide);
        }
        Ok(if self.queue.has_thinned || self.met_hard_query {
            Finish::OutOfPatience
        } else {
            Finish::Exhausted
        })
    }

    fn effort(&mut self) -> u64 {
        let machine = &mut self.explorer.machine;
        machine.solver.work()
            + INSTRUCTION_EFFORT * machine.counts.instructions
            + STEP_EFFORT * self.explorer.steps
            + TURN_EFFORT * self.turns
    }

    fn renew_patience(&mut self) {
        self.give_up_at = self.effort().saturating_add(self.budget.patience);
    }

    fn must_finish(&mut self) -> Option<Finish> {
        let campaign = self.explorer.campaign;
        if campaign.is_stopping()
            || self
                .budget
                .deadline
                .is_some_and(|end| Instant::now() >= end)
        {
            return Some(Finish::OutOfTime);
        }
        let is_too_big = self.explorer.machine.terms.len() > MOST_TERMS
            || (campaign.board.is_short_of_memory() && self.turns > 256);
        (is_too_big || self.effort() >= self.give_up_at).then_some(Finish::OutOfPatience)
    }

    /// One hard query must not use up all of the job's patience, or its time.
    fn limit_queries(&mut self) {
        let left = self
            .budget
            .deadline
            .map(|end| end.saturating_duration_since(Instant::now()));
        let time = left.map_or(u64::MAX, |left| {
            left.as_nanos().clamp(1_000_000, u64::MAX.into()) as u64
        });
        (self.explorer.machine.solver).limit_work(Some(time.min(self.budget.patience / 2)));
    }

    fn follow(&mut self, mut walk: Walk<'p>) {
        let (mut claims, mut turns_left) = (Vec::new(), 0);
        loop {
            self.turns += 1;
            self.limit_queries();
            let outcome = self.explorer.advance(&mut walk, TURN);
            self.met_hard_query |= outcome == Err(End::Interrupted);
            let has_ended = outcome.is_err();
            for path in self.explorer.passed.drain(..) {
                if self.guide.claim(path) {
                    claims.push(path);
                    turns_left = TURNS_TO_FINISH;
                }
            }
            if turns_left == TURNS_TO_FINISH {
                self.renew_patience();
            }
            self.report_faults(&walk);
            let mut successors = std::mem::take(&mut self.explorer.siblings);
            let is_over = has_ended || turns_left == 0 || self.must_finish().is_some();
            if is_over && !claims.is_empty() {
                self.submit(walk.clone(), None);
                self.guide.release(&claims);
            }
            if !has_ended {
                successors.push(walk);
            }
            for successor in &mut successors {
                // This makes the moves on an edge, after which the probe says where it leads.
                let soon = self.explorer.machine.counts.instructions + 1;
                self.explorer
                    .machine
                    .run_concrete(&mut successor.state, soon);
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

    fn report_faults(&mut self, walk: &Walk<'p>) {
        for sighting in std::mem::take(&mut self.explorer.sightings) {
            let mut faulting = walk.clone();
            faulting.state.path = sighting.path;
            self.submit(faulting, Some((sighting.kind, sighting.site)));
        }
        // A null pointer is followed only as far as its first fork, by when it has mostly failed.
        for mut other in std::mem::take(&mut self.explorer.with_null) {
            let siblings = std::mem::take(&mut self.explorer.siblings);
            let _ = self.explorer.advance(&mut other, TURN);
            self.explorer.with_null.clear();
            self.explorer.passed.clear();
            self.explorer.siblings = siblings;
            self.report_faults(&other);
        }
    }

    /// Makes a case of the walk, and runs it. In a fragment, only the `expected` fault is a bug: any
    /// other lies beyond the walk, where nobody chose the values.
    fn submit(&mut self, walk: Walk<'p>, expected: Option<(BugKind, Site)>) {
        self.explorer
            .machine
            .solver
            .limit_work(Some(self.budget.patience));
        let (mut start, assumptions) = self.explorer.extract(walk);
        let Explorer {
            campaign,
            origin,
            is_whole_program,
            ..
        } = self.explorer;
        let machine = &mut *self.explorer.machine;
        let own_run = machine.counts.instructions - self.first_instruction;
        let fuel = if is_whole_program {
            10 * CASE_FUEL + own_run
        } else {
            CASE_FUEL
        };
        machine.solver.limit_work(None);
        let mut course = confirm(machine, &campaign.atlas, origin, &mut start, fuel);
        let met = course.bug.as_ref().map(|(bug, site)| (bug.kind, *site));
        if met.is_some() && met != expected && !is_whole_program {
            course.stop(&mut start);
        }
        let stops = (course.bug.as_ref()).is_some_and(|(bug, _)| {
            is_whole_program && campaign.options.policy.stop_on.contains(&bug.kind)
        });
        if course.markers.is_empty() && course.ending == CaseEnding::Stop && course.bug.is_none() {
            return;
        }
        let case = Case {
            strategy: origin.strategy,
            start,
            markers: course.markers,
            ending: course.ending,
        };
        let bug = course.bug.map(|(bug, site)| (bug, site, assumptions));
        if campaign.board.add(&campaign.atlas, case, bug) {
            self.renew_patience();
        }
        if stops {
            campaign.ledger.stop(Stop::FirstBug);
        }
    }
}
