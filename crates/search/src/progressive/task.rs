//! Breaks a task into proofs and jobs: one job for each strategy and each start that is still needed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use cranelift_entity::{EntityRef, SecondaryMap};
use lodestone_cases::Strategy;
use lodestone_ir::BlockId;

use super::advance::{Origin, Tactics};
use super::job::{Budget, Finish};
use super::schedule::{Stage, Step, Task};
use super::start::nearest_start;
use super::{Preset, Progressive};

const MILLISECOND: u64 = 1_000_000;

/// How many times as patient each round is as the one before.
const GROWTH: u64 = 3;
/// How many times a round tries a fragment with different first guesses.
const ATTEMPTS: u64 = 3;

const BUG_STALL_LIMIT: u64 = 10 * MILLISECOND;
const PROOF_EFFORT: u64 = 20 * MILLISECOND;

fn first_stall_limit(origin: Origin, shared: &Progressive) -> u64 {
    MILLISECOND
        * match origin.strategy {
            _ if origin.is_whole_program(shared.analysis.program) => 600,
            Strategy::Inputs | Strategy::External => 40,
            Strategy::Stubs => 15,
            Strategy::Internal => 5,
        }
}

/// When this share of the time until `end` will have passed.
pub fn part_of(end: Option<Instant>, share: f64) -> Option<Instant> {
    let now = Instant::now();
    end.map(|end| now + Duration::mul_f64(end.saturating_duration_since(now), share))
}

/// What a worker does next.
pub enum Action {
    /// Tries to prove a marker path infeasible, with so much work.
    Prove(u32, u64),
    Run(Origin, Tactics, Budget, u64),
}

/// What a task has still to do. Each item is worked out when its time comes, since the earlier ones
/// may have covered what it is for.
enum Item {
    Prove(u32, u64),
    /// With its share of the task's time.
    Start(Strategy, BlockId, f64),
    InnerStarts,
    /// It is for these paths.
    InnerStart(BlockId, Vec<u32>, f64),
    /// The given one of so many, which must all end by the instant.
    Attempt(Origin, u64, u64, Option<Instant>),
    SeekBugs(Origin),
}

pub struct TaskRun<'p> {
    shared: &'p Progressive<'p>,
    pub step: Step,
    round: u32,
    deadline: Option<Instant>,
    items: VecDeque<Item>,
    pub finish: Finish,
    random: fastrand::Rng,
}

impl<'p> TaskRun<'p> {
    pub fn new(shared: &'p Progressive<'p>, task: Task) -> Self {
        let mut run = TaskRun {
            shared,
            step: task.step,
            round: match task.step.stage {
                Stage::Enter(round) | Stage::Unconstrain(round) => round,
                Stage::Prove | Stage::SeekBugs => 0,
            },
            deadline: part_of(task.end_of_stage, task.share),
            items: VecDeque::new(),
            finish: Finish::Exhausted,
            random: fastrand::Rng::with_seed(task.seed),
        };
        let (preset, entry) = (shared.cover.preset, BlockId::new(0));
        match task.step.stage {
            Stage::Prove => run.plan_proofs(PROOF_EFFORT),
            Stage::Enter(_) => run
                .items
                .push_back(Item::Start(Strategy::Inputs, entry, 1.0)),
            Stage::Unconstrain(round) => {
                if round > 0 {
                    run.plan_proofs(PROOF_EFFORT * GROWTH.pow(round - 1));
                }
                let has_stubs = preset.uses(Strategy::Stubs);
                if preset.uses(Strategy::External) {
                    let share = if has_stubs { 0.3 } else { 1.0 };
                    (run.items).push_back(Item::Start(Strategy::External, entry, share));
                }
                if has_stubs {
                    (run.items)
                        .extend([Item::Start(Strategy::Stubs, entry, 0.3), Item::InnerStarts]);
                }
            }
            Stage::SeekBugs => run.items.extend(run.origin_for_bugs().map(Item::SeekBugs)),
        }
        run
    }

    /// `None` when the task is done.
    pub fn next_action(&mut self) -> Option<Action> {
        let tracker = &self.shared.tracker;
        loop {
            match self.items.pop_front()? {
                Item::Prove(..) | Item::InnerStart(..) if self.is_late() => {
                    self.finish = Finish::OutOfTime
                }
                Item::Prove(path, effort) if tracker.is_open(path) => {
                    return Some(Action::Prove(path, effort));
                }
                Item::Prove(..) => {}
                Item::Start(strategy, block, share) => self.plan_attempts(strategy, block, share),
                Item::InnerStarts => {
                    let starts = self.inner_starts();
                    for (left, (block, paths)) in (1..=starts.len()).rev().zip(starts) {
                        // Most starts need far less than an even share.
                        let share = (4.0 / left as f64).min(1.0);
                        self.items.push_back(Item::InnerStart(block, paths, share));
                    }
                }
                Item::InnerStart(block, paths, share) => {
                    if paths.iter().any(|&path| tracker.is_open(path)) {
                        self.plan_attempts(Strategy::Internal, block, share);
                    }
                }
                Item::Attempt(origin, attempt, attempts, end) => {
                    return Some(self.attempt(origin, attempt, attempts, end));
                }
                Item::SeekBugs(origin) => {
                    let budget = Budget {
                        stall_limit: BUG_STALL_LIMIT,
                        deadline: self.deadline,
                        seeks_bugs: true,
                    };
                    return Some(Action::Run(
                        origin,
                        Tactics::default(),
                        budget,
                        self.random.u64(..),
                    ));
                }
            }
        }
    }

    /// A task ends as its last job from the function's start did, unless time cut a later one short.
    pub fn note_job(&mut self, origin: Origin, finish: Finish) {
        if origin.strategy != Strategy::Internal || finish == Finish::OutOfTime {
            self.finish = finish;
        }
    }

    fn open_paths(&self) -> Vec<u32> {
        let paths = self.shared.analysis.of(self.step.function).paths.clone();
        paths
            .filter(|&path| self.shared.tracker.is_open(path))
            .collect()
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    fn plan_proofs(&mut self, effort: u64) {
        let proofs = self
            .open_paths()
            .into_iter()
            .map(|path| Item::Prove(path, effort));
        self.items.extend(proofs);
    }

    fn plan_attempts(&mut self, strategy: Strategy, block: BlockId, share: f64) {
        let origin = Origin {
            function: self.step.function,
            block,
            strategy,
        };
        let is_once = self.round == 0 || origin.is_whole_program(self.shared.analysis.program);
        let (attempts, end) = (
            if is_once { 1 } else { ATTEMPTS },
            part_of(self.deadline, share),
        );
        for attempt in (0..attempts).rev() {
            (self.items).push_front(Item::Attempt(origin, attempt, attempts, end));
        }
    }

    fn attempt(
        &mut self,
        origin: Origin,
        attempt: u64,
        attempts: u64,
        end: Option<Instant>,
    ) -> Action {
        let tactics = match attempt {
            0 => Tactics::default(),
            _ => Tactics {
                lead: [0, 0, 4, 64][self.random.usize(..4)],
                shares: self.random.bool(),
                first_value: self.random.usize(..5),
            },
        };
        let budget = Budget {
            stall_limit: first_stall_limit(origin, self.shared) * GROWTH.pow(self.round) / attempts,
            deadline: part_of(end, 1.0 / (attempts - attempt) as f64),
            seeks_bugs: origin.is_whole_program(self.shared.analysis.program),
        };
        Action::Run(origin, tactics, budget, self.random.u64(..))
    }

    /// A function whose paths its callers have covered may still fail on other arguments.
    fn origin_for_bugs(&self) -> Option<Origin> {
        let (shared, function) = (self.shared, self.step.function);
        let strategy = match shared.cover.preset {
            _ if function == shared.analysis.program.entry => return None,
            Preset::Classic if !shared.entry_points.contains(&function) => return None,
            Preset::Classic => Strategy::Inputs,
            Preset::Function => Strategy::Stubs,
            Preset::UnderConstrained | Preset::Progressive => Strategy::External,
        };
        Some(Origin {
            function,
            block: BlockId::new(0),
            strategy,
        })
    }

    /// The blocks inside the function that are nearest to its open paths, breadth first, with those.
    fn inner_starts(&self) -> Vec<(BlockId, Vec<u32>)> {
        let (analysis, image) = (&self.shared.analysis, &self.shared.session.image);
        let code = image.code(self.step.function).expect("it has a body");
        let (body, facts) = (image.body_of(code), analysis.of(self.step.function));
        let mut paths_of = SecondaryMap::<BlockId, Vec<u32>>::new();
        for path in self.open_paths() {
            paths_of[nearest_start(body, code, facts, analysis.points(path)[0].block())].push(path);
        }
        let (mut order, mut seen) = (vec![BlockId::new(0)], SecondaryMap::<BlockId, bool>::new());
        let mut next = 0;
        while let Some(&block) = order.get(next) {
            let targets = body.blocks[block]
                .terminator
                .edges()
                .map(|edge| edge.target);
            order.extend(targets.filter(|&target| !std::mem::replace(&mut seen[target], true)));
            next += 1;
        }
        // Natively, only an exception leads to a landing pad.
        let pads = Vec::from_iter(body.blocks.values().filter_map(
            |block| match &block.terminator {
                lodestone_ir::Terminator::Invoke { landing, .. } => Some(landing.target),
                _ => None,
            },
        ));
        let starts = (order[1..].iter().filter(|block| !pads.contains(block)))
            .map(|&block| (block, std::mem::take(&mut paths_of[block])));
        starts.filter(|(_, paths)| !paths.is_empty()).collect()
    }
}
