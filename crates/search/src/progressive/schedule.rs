//! The order of the jobs, and their shares of the time: the paper's Algorithm 1, run in rounds.
//!
//! Every round gives every function that has open paths a task, with a higher stall limit than
//! the round before. Under a time limit, a task also gets no more than its share of what is left. So the easy
//! paths of all functions are covered before any function is worked on for long.
//!
//! A run that goes on from earlier findings passes over the steps that those have done.

use std::time::Instant;

use lodestone_cases::Strategy;
use lodestone_ir::FunctionId;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::job::Finish;
use super::task::part_of;
use super::tracker::Tracker;
use super::{Preset, Progressive};

/// Without a time limit there are only the first few rounds.
const ROUNDS: u32 = 8;
const UNLIMITED_ROUNDS: u32 = 3;

/// What is done for a function in one round. Proofs and the search for bugs come only in the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    Prove,
    Enter(u32),
    Unconstrain(u32),
    SeekBugs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    pub stage: Stage,
    pub function: FunctionId,
}

impl Stage {
    /// Whether a run with no time limit has it.
    fn is_early(self) -> bool {
        !matches!(self, Stage::Enter(round) | Stage::Unconstrain(round) if round >= UNLIMITED_ROUNDS)
    }
}

/// One step, for any worker to take.
#[derive(Clone, Copy)]
pub struct Task {
    pub step: Step,
    pub seed: u64,
    /// When its stage should end, and its share of what is left of that time when it begins.
    pub end_of_stage: Option<Instant>,
    pub share: f64,
}

/// Hands out one stage's tasks at a time. The next stage begins when they are all done.
pub struct Schedule {
    /// Those that the entry points reach come first.
    functions: Vec<FunctionId>,
    /// Those that may have more to find.
    entry_points: Vec<FunctionId>,
    next: Option<Stage>,
    /// Whether time has cut a task of the present round short.
    is_round_cut_short: bool,
    is_done: bool,
    random: fastrand::Rng,
}

impl Schedule {
    pub fn new(
        analysis: &Analysis,
        tracker: &Tracker,
        entry_points: &[FunctionId],
        seed: u64,
    ) -> Schedule {
        let reached = analysis.graph.breadth_first(entry_points).into_iter();
        let all = analysis.program.user_bodies().map(|(function, _)| function);
        let assignment = tracker.with_agenda(|agenda| agenda.assignment.clone());
        let is_ours = |function: &FunctionId| {
            (assignment.as_ref()).is_none_or(|assignment| assignment.functions.contains(function))
        };
        let mut seen = FxHashSet::default();
        Schedule {
            functions: (reached.map(|(function, _)| function).chain(all))
                .filter(|function| is_ours(function) && seen.insert(*function))
                .collect(),
            entry_points: entry_points.iter().copied().filter(is_ours).collect(),
            next: Some(Stage::Prove),
            is_round_cut_short: false,
            is_done: false,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// Whether more time might have covered more.
    pub fn was_cut_short(&self) -> bool {
        self.is_round_cut_short || !self.is_done
    }

    pub fn note_finish(
        &mut self,
        analysis: &Analysis,
        Step { stage, function }: Step,
        finish: Finish,
    ) {
        match (stage, finish) {
            (Stage::Enter(_) | Stage::Unconstrain(_), Finish::OutOfTime) => {
                self.is_round_cut_short = true
            }
            // The whole program's job makes no guesses, so a second would find nothing more.
            (Stage::Enter(_), Finish::Exhausted) if function == analysis.program.entry => {
                self.entry_points.retain(|&entry| entry != function)
            }
            _ => {}
        }
    }

    /// The tasks of the next stage that has any.
    pub fn next_tasks(&mut self, shared: &Progressive) -> Vec<Task> {
        let tracker = &shared.tracker;
        while let Some(stage) = self.next.take() {
            if shared.is_stopping() {
                return Vec::new();
            } else if let Stage::Enter(round) = stage {
                let rounds = if shared.deadline.is_some() {
                    ROUNDS
                } else {
                    UNLIMITED_ROUNDS
                };
                if round == rounds || (round > 0 && !tracker.has_open_paths()) {
                    break;
                }
                self.is_round_cut_short = false;
            }
            self.next = Some(match stage {
                Stage::Prove => Stage::Enter(0),
                Stage::Enter(round) => Stage::Unconstrain(round),
                Stage::Unconstrain(0) => Stage::SeekBugs,
                Stage::SeekBugs => Stage::Enter(1),
                Stage::Unconstrain(round) => Stage::Enter(round + 1),
            });
            let tasks = self.tasks(shared, stage);
            if !tasks.is_empty() {
                tracing::debug!(?stage, tasks = tasks.len(), "a stage begins");
                return tasks;
            }
        }
        self.is_done = true;
        tracker.with_agenda(|agenda| {
            if agenda.assignment.is_some() {
                agenda.finished.extend(&self.functions);
            }
        });
        Vec::new()
    }

    /// The functions that a stage is for, and its share of the time that is left.
    fn functions_for(&self, shared: &Progressive, stage: Stage) -> (Vec<FunctionId>, f64) {
        let (analysis, tracker, preset) = (&shared.analysis, &shared.tracker, shared.cover.preset);
        let is_open = |function| tracker.open_in(function) > 0;
        let leads_to_open =
            |function| (analysis.of(function).reaches.iter()).any(|&(callee, _)| is_open(callee));
        let those = |functions: &[FunctionId], test: &dyn Fn(FunctionId) -> bool| {
            (functions.iter().copied().filter(|&function| test(function))).collect()
        };
        match stage {
            Stage::Prove => (those(&self.functions, &is_open), 0.1),
            Stage::Enter(round) => {
                // The first run of the whole program is also for its bugs.
                let is_worth =
                    |entry| leads_to_open(entry) || (round == 0 && entry == analysis.program.entry);
                let share = if preset == Preset::Classic { 1.0 } else { 0.2 };
                (those(&self.entry_points, &is_worth), share)
            }
            Stage::Unconstrain(_) if preset == Preset::Classic => (Vec::new(), 0.0),
            Stage::Unconstrain(0) if preset.uses(Strategy::External) => {
                (those(&self.functions, &leads_to_open), 0.7)
            }
            Stage::Unconstrain(_) => (those(&self.functions, &is_open), 0.7),
            Stage::SeekBugs => (
                those(&self.functions, &|function| analysis.of(function).is_wanted),
                0.2,
            ),
        }
    }

    fn tasks(&mut self, shared: &Progressive, stage: Stage) -> Vec<Task> {
        let (functions, share) = self.functions_for(shared, stage);
        let jobs = shared.session.options.resources.jobs.get();
        // With too few functions, the other cores try the same ones with other random choices.
        let least = if matches!(stage, Stage::Enter(_) | Stage::Unconstrain(1..)) {
            jobs
        } else {
            0
        };
        let mut weighted = Vec::new();
        for &function in functions.iter().cycle().take(functions.len().max(least)) {
            let (step, seed) = (Step { stage, function }, self.random.u64(..));
            let (earlier, is_finished) = (shared.tracker).with_agenda(|agenda| {
                (
                    agenda.steps.get(&step).copied(),
                    agenda.finished.contains(&function),
                )
            });
            match earlier {
                Some(finish) => self.note_finish(&shared.analysis, step, finish),
                None if stage.is_early() && is_finished => {}
                None => {
                    weighted.push((step, seed, f64::from(8 + shared.tracker.open_in(function))))
                }
            }
        }
        let (workers, end_of_stage) = (
            jobs.min(weighted.len()) as f64,
            part_of(shared.deadline, share),
        );
        let mut weight_left: f64 = weighted.iter().map(|(.., weight)| weight).sum();
        let task = |(step, seed, weight): (Step, u64, f64)| {
            let share = (workers * weight / weight_left).min(1.0);
            weight_left -= weight;
            Task {
                step,
                seed,
                end_of_stage,
                share,
            }
        };
        weighted.into_iter().map(task).collect()
    }
}
