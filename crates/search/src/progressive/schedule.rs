//! The order of the jobs, and their shares of the time: the paper's Algorithm 1, run in rounds.
//!
//! Every round gives every function that has open paths its turn, with more patience than the round
//! before. Under a time limit, a turn also gets no more than its share of what is left. So the easy
//! paths of all functions are covered before any function is worked on for long.
//!
//! A run that goes on from earlier findings passes over the steps that those have done.

use std::sync::{Mutex, PoisonError};

use lodestone_cases::Strategy;
use lodestone_ir::FunctionId;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::job::Finish;
use super::turn::{Turn, fresh_machine, part_of};
use super::{Campaign, Preset};
use crate::Error;
use crate::explore::WORKER_STACK;

/// Without a time limit there are only the first few rounds.
const ROUNDS: u32 = 8;
const UNLIMITED_ROUNDS: u32 = 3;

/// What is done for a function in one round. Proofs and the search for bugs come only in the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Stage {
    Prove,
    Enter(u32),
    Unconstrain(u32),
    SeekBugs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    stage: Stage,
    pub function: FunctionId,
}

impl Stage {
    fn work(self, turn: &mut Turn) -> Result<Finish, Error> {
        match self {
            Stage::Prove => turn.prove(),
            Stage::Enter(round) => turn.enter(round),
            Stage::Unconstrain(round) => turn.unconstrain(round),
            Stage::SeekBugs => turn.seek_bugs(),
        }
    }

    /// Whether a run with no time limit has it.
    fn is_early(self) -> bool {
        !matches!(self, Stage::Enter(round) | Stage::Unconstrain(round) if round >= UNLIMITED_ROUNDS)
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
    // Those that the entry points reach come first.
    let reached = atlas
        .graph
        .breadth_first(&campaign.entry_points)
        .into_iter()
        .map(|(function, _)| function);
    let all = atlas.program.user_bodies().map(|(function, _)| function);
    let assignment = board.with_agenda(|agenda| agenda.assignment.clone());
    let is_ours = |function: &FunctionId| {
        (assignment.as_ref()).is_none_or(|assignment| assignment.functions.contains(function))
    };
    let mut seen = FxHashSet::default();
    let functions: Vec<_> = reached
        .chain(all)
        .filter(|function| is_ours(function) && seen.insert(*function))
        .collect();

    let mut random = fastrand::Rng::with_seed(campaign.options.policy.seed);
    let mut tasks = |functions: &mut dyn Iterator<Item = &FunctionId>, fills_cores: bool| {
        let once: Vec<FunctionId> = functions.copied().collect();
        let least = if fills_cores {
            campaign.options.resources.jobs.get()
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
    in_parallel(campaign, &proofs, 0.1, Stage::Prove)?;

    let preset = campaign.cover.preset;
    let leads_to_open = |function: &&FunctionId| {
        let mut reached = atlas.chart(**function).reaches.iter();
        reached.any(|&(callee, _)| board.open_in(callee) > 0)
    };
    let mut entry_points = campaign.entry_points.clone();
    entry_points.retain(is_ours);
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
        let finishes = in_parallel(campaign, &entries, share, Stage::Enter(round))?;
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
            let finishes = in_parallel(campaign, &turns, 0.7, Stage::Unconstrain(round))?;
            was_cut |= finishes
                .iter()
                .any(|(_, finish)| *finish == Finish::OutOfTime);
        }
        if round == 0 {
            let is_wanted = |function: &&FunctionId| atlas.chart(**function).is_wanted;
            let searches = tasks(&mut functions.iter().filter(is_wanted), false);
            in_parallel(campaign, &searches, 0.2, Stage::SeekBugs)?;
        }
    }
    if assignment.is_some() && !campaign.is_stopping() {
        board.with_agenda(|agenda| agenda.finished.extend(functions));
    }
    Ok(was_cut || campaign.is_stopping())
}

/// Does the tasks in order on every core, within this share of the time that is left.
fn in_parallel<'p>(
    campaign: &'p Campaign<'p>,
    tasks: &[Task],
    share: f64,
    stage: Stage,
) -> Result<Vec<(FunctionId, Finish)>, Error> {
    let step = |function| Step { stage, function };
    let (mut tasks, mut finishes) = (tasks.to_vec(), Vec::new());
    campaign.board.with_agenda(|agenda| {
        tasks.retain(|&Task { function, .. }| {
            let earlier = agenda.steps.get(&step(function));
            finishes.extend(earlier.map(|&finish| (function, finish)));
            earlier.is_none() && !(stage.is_early() && agenda.finished.contains(&function))
        });
    });
    let workers = campaign.options.resources.jobs.get().min(tasks.len());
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
            let finish = stage.work(&mut turn)?;
            if finish != Finish::OutOfTime && !campaign.is_stopping() {
                let board = &campaign.board;
                board.with_agenda(|agenda| agenda.steps.insert(step(task.function), finish));
            }
            finishes.push((task.function, finish));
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
        for thread in threads {
            let outcome = thread.map_err(Error::Thread)?.join();
            finishes.extend(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(finishes)
    })
}
