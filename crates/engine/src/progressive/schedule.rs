//! The order of the jobs, and their shares of the time: the paper's Algorithm 1, run in rounds.
//!
//! Every round gives every function that has open paths its turn, with more patience than the round
//! before. Under a time limit, a turn also gets no more than its share of what is left. So the easy
//! paths of all functions are covered before any function is worked on for long.

use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cranelift_entity::{EntityRef, SecondaryMap};
use lodestone_cases::Strategy;
use lodestone_ir::{BlockId, FunctionId};

use super::advance::{Origin, Tactics};
use super::infeasible::is_infeasible;
use super::job::{Budget, Finish, Job, MOST_TERMS};
use super::start::nearest_start;
use super::{Campaign, Preset};
use crate::Error;
use crate::explore::{WORKER_STACK, new_machine};
use crate::interpret::Machine;

const MILLISECOND: u64 = 1_000_000;

/// Without a time limit there are only the first few rounds.
const ROUNDS: u32 = 8;
const UNLIMITED_ROUNDS: u32 = 3;
const GROWTH: u64 = 3;
/// How many times a round tries a fragment with different first guesses.
const ATTEMPTS: u64 = 3;

const BUG_PATIENCE: u64 = 10 * MILLISECOND;
const PROOF_EFFORT: u64 = 20 * MILLISECOND;

fn first_patience(origin: Origin, campaign: &Campaign) -> u64 {
    MILLISECOND
        * match origin.strategy {
            _ if origin.is_whole_program(campaign.atlas.program) => 600,
            Strategy::Inputs | Strategy::External => 40,
            Strategy::Stubs => 15,
            Strategy::Internal => 5,
        }
}

/// Work on one function. `weight` is its claim on the time.
#[derive(Clone, Copy)]
struct Task {
    function: FunctionId,
    weight: u32,
    seed: u64,
}

/// Says whether time cut the last round short.
pub fn run<'p>(campaign: &'p Campaign<'p>) -> Result<bool, Error> {
    let (atlas, board) = (&campaign.atlas, &campaign.board);
    let mut roots = campaign.entry_points.clone();
    let mut functions = Vec::new();
    for _ in 0..2 {
        functions.extend(
            atlas
                .graph
                .breadth_first(&roots)
                .into_iter()
                .map(|(function, _)| function),
        );
        roots = atlas
            .program
            .user_bodies()
            .map(|(function, _)| function)
            .collect();
    }
    let mut seen = SecondaryMap::<FunctionId, bool>::new();
    functions.retain(|&function| !std::mem::replace(&mut seen[function], true));

    let mut random = fastrand::Rng::with_seed(campaign.options.seed);
    let mut tasks = |functions: &mut dyn Iterator<Item = &FunctionId>, fills_cores: bool| {
        let once: Vec<FunctionId> = functions.copied().collect();
        let least = if fills_cores {
            campaign.options.jobs.get()
        } else {
            0
        };
        let repeated = once.iter().cycle().take(once.len().max(least));
        let task = |&function| Task {
            function,
            weight: 8 + board.open_in(function),
            seed: random.u64(..),
        };
        repeated.map(task).collect::<Vec<_>>()
    };
    let proofs = tasks(
        &mut functions.iter().filter(|&&f| board.open_in(f) > 0),
        false,
    );
    in_parallel(campaign, &proofs, 0.1, |turn| turn.prove())?;

    let preset = campaign.cover.preset;
    let leads_to_open = |function: &&FunctionId| {
        let mut reached = atlas.chart(**function).reaches.iter();
        reached.any(|&(callee, _)| board.open_in(callee) > 0)
    };
    let mut entry_points = campaign.entry_points.clone();
    let mut was_cut = false;
    let rounds = if campaign.deadline.is_some() {
        ROUNDS
    } else {
        UNLIMITED_ROUNDS
    };
    for round in 0..rounds {
        if round > 0 && !board.has_open_paths() {
            break;
        }
        // The first run of the whole program is also for its bugs.
        let is_worth = |entry: &&FunctionId| {
            leads_to_open(entry) || (round == 0 && **entry == atlas.program.entry)
        };
        let entries = tasks(&mut entry_points.iter().filter(is_worth), true);
        let share = if preset == Preset::Classic { 1.0 } else { 0.2 };
        let finishes = in_parallel(campaign, &entries, share, |turn| turn.enter(round))?;
        // It makes no guesses, so a second run would find nothing more.
        if finishes.contains(&(atlas.program.entry, Finish::Exhausted)) {
            entry_points.retain(|&entry| entry != atlas.program.entry);
        }
        was_cut = finishes
            .iter()
            .any(|(_, finish)| *finish == Finish::OutOfTime);
        if preset != Preset::Classic {
            let is_worth = |function: &&FunctionId| match round {
                0 if preset.uses(Strategy::External) => leads_to_open(function),
                _ => board.open_in(**function) > 0,
            };
            let turns = tasks(&mut functions.iter().filter(is_worth), round > 0);
            let finishes = in_parallel(campaign, &turns, 0.7, |turn| turn.unconstrain(round))?;
            was_cut |= finishes
                .iter()
                .any(|(_, finish)| *finish == Finish::OutOfTime);
        }
        if round == 0 {
            let is_wanted = |function: &&FunctionId| atlas.chart(**function).is_wanted;
            let searches = tasks(&mut functions.iter().filter(is_wanted), false);
            in_parallel(campaign, &searches, 0.2, |turn| turn.seek_bugs())?;
        }
    }
    Ok(was_cut || campaign.is_stopping())
}

/// Does the tasks in order on every core, within this share of the time that is left.
fn in_parallel<'p>(
    campaign: &'p Campaign<'p>,
    tasks: &[Task],
    share: f64,
    work: impl Fn(&mut Turn<'_, 'p>) -> Result<Finish, Error> + Sync,
) -> Result<Vec<(FunctionId, Finish)>, Error> {
    let workers = campaign.options.jobs.get().min(tasks.len());
    let end = part_of(campaign.deadline, share);
    let weight: u32 = tasks.iter().map(|task| task.weight).sum();
    let pending = Mutex::new((tasks.iter(), weight));
    let next = || {
        let (tasks, weight) = &mut *pending.lock().unwrap_or_else(PoisonError::into_inner);
        let task = tasks.next().filter(|_| !campaign.is_stopping())?;
        let share = workers as f64 * f64::from(task.weight) / f64::from(*weight);
        *weight -= task.weight;
        Some((*task, part_of(end, share.min(1.0))))
    };
    let worker = || {
        let (mut finishes, mut machine) = (Vec::new(), fresh_machine(campaign));
        while let Some((task, deadline)) = next() {
            let mut turn = Turn {
                campaign,
                machine: &mut machine,
                function: task.function,
                deadline,
                random: fastrand::Rng::with_seed(task.seed),
            };
            finishes.push((task.function, work(&mut turn)?));
        }
        campaign.board.count(&machine.totals(machine.counts));
        Ok(finishes)
    };
    std::thread::scope(|scope| {
        let spawn = |_| {
            std::thread::Builder::new()
                .stack_size(WORKER_STACK)
                .spawn_scoped(scope, worker)
        };
        let threads: Vec<_> = (0..workers).map(spawn).collect();
        let mut finishes = Vec::new();
        for thread in threads {
            let outcome = thread.map_err(Error::Thread)?.join();
            finishes.extend(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(finishes)
    })
}

/// When this share of the time until `end` will have passed.
fn part_of(end: Option<Instant>, share: f64) -> Option<Instant> {
    let now = Instant::now();
    end.map(|end| now + Duration::mul_f64(end.saturating_duration_since(now), share))
}

fn fresh_machine<'p>(campaign: &'p Campaign<'p>) -> Machine<'p> {
    // Paths end in cases, so nobody listens for tests.
    let (events, _) = sync_channel(0);
    let mut machine = new_machine(campaign.image, campaign.options, &campaign.ledger, events);
    machine.diverted = Some(Vec::new());
    machine
}

/// One function's turn on one worker.
struct Turn<'a, 'p> {
    campaign: &'p Campaign<'p>,
    machine: &'a mut Machine<'p>,
    function: FunctionId,
    deadline: Option<Instant>,
    random: fastrand::Rng,
}

impl Turn<'_, '_> {
    fn open_paths(&self) -> Vec<u32> {
        let paths = self.campaign.atlas.chart(self.function).paths.clone();
        paths
            .filter(|&path| self.campaign.board.is_open(path))
            .collect()
    }

    fn is_late(&self) -> bool {
        self.campaign.is_stopping() || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    fn prove(&mut self) -> Result<Finish, Error> {
        self.prove_with(PROOF_EFFORT);
        Ok(Finish::Exhausted)
    }

    fn prove_with(&mut self, effort: u64) {
        let atlas = &self.campaign.atlas;
        let body = atlas
            .program
            .user_body(self.function)
            .expect("it is the user's");
        for path in self.open_paths() {
            self.machine.solver.limit_work(Some(effort));
            if !self.is_late() && is_infeasible(self.machine, body, &atlas.paths[path as usize].1) {
                self.campaign.board.rule_out(atlas, path);
            }
        }
    }

    fn enter(&mut self, round: u32) -> Result<Finish, Error> {
        self.attempt(Strategy::Inputs, BlockId::new(0), round, self.deadline)
    }

    fn unconstrain(&mut self, round: u32) -> Result<Finish, Error> {
        let (preset, entry) = (self.campaign.cover.preset, BlockId::new(0));
        let mut finish = Finish::Exhausted;
        if round > 0 {
            self.prove_with(PROOF_EFFORT * GROWTH.pow(round - 1));
        }
        if preset.uses(Strategy::External) {
            let share = if preset.uses(Strategy::Stubs) {
                0.3
            } else {
                1.0
            };
            finish = self.attempt(
                Strategy::External,
                entry,
                round,
                part_of(self.deadline, share),
            )?;
        }
        if !preset.uses(Strategy::Stubs) {
            return Ok(finish);
        }
        finish = self.attempt(Strategy::Stubs, entry, round, part_of(self.deadline, 0.3))?;
        let starts = self.inner_starts();
        for (done, (block, paths)) in starts.iter().enumerate() {
            if self.is_late() {
                return Ok(Finish::OutOfTime);
            }
            if paths.iter().any(|&path| self.campaign.board.is_open(path)) {
                // Most starts need far less than an even share.
                let share = (4.0 / (starts.len() - done) as f64).min(1.0);
                let last = self.attempt(
                    Strategy::Internal,
                    *block,
                    round,
                    part_of(self.deadline, share),
                )?;
                finish = if last == Finish::OutOfTime {
                    last
                } else {
                    finish
                };
            }
        }
        Ok(finish)
    }

    /// A function whose paths its callers have covered may still fail on other arguments.
    fn seek_bugs(&mut self) -> Result<Finish, Error> {
        let Campaign {
            cover,
            entry_points,
            atlas,
            ..
        } = self.campaign;
        let strategy = match cover.preset {
            _ if self.function == atlas.program.entry => return Ok(Finish::Exhausted),
            Preset::Classic if !entry_points.contains(&self.function) => {
                return Ok(Finish::Exhausted);
            }
            Preset::Classic => Strategy::Inputs,
            Preset::Function => Strategy::Stubs,
            Preset::UnderConstrained | Preset::Progressive => Strategy::External,
        };
        let origin = Origin {
            function: self.function,
            block: BlockId::new(0),
            strategy,
        };
        let budget = Budget {
            patience: BUG_PATIENCE,
            deadline: self.deadline,
            seeks_bugs: true,
        };
        self.run(origin, Tactics::default(), budget)
    }

    fn run(&mut self, origin: Origin, tactics: Tactics, budget: Budget) -> Result<Finish, Error> {
        if self.machine.terms.len() > MOST_TERMS / 8 {
            self.campaign
                .board
                .count(&self.machine.totals(self.machine.counts));
            *self.machine = fresh_machine(self.campaign);
        }
        Job::new(
            self.campaign,
            self.machine,
            origin,
            tactics,
            budget,
            self.random.u64(..),
        )
        .run()
    }

    /// The blocks inside the function that are nearest to its open paths, breadth first, with those.
    fn inner_starts(&self) -> Vec<(BlockId, Vec<u32>)> {
        let (atlas, image) = (&self.campaign.atlas, self.campaign.image);
        let code = image.code(self.function).expect("it has a body");
        let (body, chart) = (image.body_of(code), atlas.chart(self.function));
        let mut paths_of = SecondaryMap::<BlockId, Vec<u32>>::new();
        for path in self.open_paths() {
            paths_of[nearest_start(body, code, chart, atlas.points(path)[0].block())].push(path);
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
        let starts = order[1..]
            .iter()
            .map(|&block| (block, std::mem::take(&mut paths_of[block])));
        starts.filter(|(_, paths)| !paths.is_empty()).collect()
    }

    fn attempt(
        &mut self,
        strategy: Strategy,
        block: BlockId,
        round: u32,
        deadline: Option<Instant>,
    ) -> Result<Finish, Error> {
        let origin = Origin {
            function: self.function,
            block,
            strategy,
        };
        let is_whole_program = origin.is_whole_program(self.campaign.atlas.program);
        let attempts = if round == 0 || is_whole_program {
            1
        } else {
            ATTEMPTS
        };
        let mut finish = Finish::Exhausted;
        for attempt in 0..attempts {
            let tactics = match attempt {
                0 => Tactics::default(),
                _ => Tactics {
                    lead: [0, 0, 4, 64][self.random.usize(..4)],
                    shares: self.random.bool(),
                    first_value: self.random.usize(..5),
                },
            };
            let budget = Budget {
                patience: first_patience(origin, self.campaign) * GROWTH.pow(round) / attempts,
                deadline: part_of(deadline, 1.0 / (attempts - attempt) as f64),
                seeks_bugs: is_whole_program,
            };
            finish = self.run(origin, tactics, budget)?;
        }
        Ok(finish)
    }
}
