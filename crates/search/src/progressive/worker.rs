//! One thread's part of the progressive search: one task at a time, and one job of that.

use super::Progressive;
use super::infeasible::is_infeasible;
use super::job::{Finish, Job, MOST_TERMS};
use super::schedule::Task;
use super::task::{Action, TaskRun};
use crate::pool::{self, Sender, WorkQueue};
use crate::{Error, Totals};
use lodestone_exec::Machine;

pub(super) struct Worker<'p> {
    shared: &'p Progressive<'p>,
    sender: Sender,
    machine: Machine<'p>,
    task: Option<TaskRun<'p>>,
    job: Option<Job<'p>>,
    evictions: u64,
}

impl<'p> Worker<'p> {
    pub fn new(shared: &'p Progressive<'p>, sender: Sender) -> Self {
        Worker {
            shared,
            sender,
            machine: shared.session.machine(),
            task: None,
            job: None,
            evictions: 0,
        }
    }

    fn begin(&mut self, action: Action) -> Result<(), Error> {
        let (
            Progressive {
                analysis, tracker, ..
            },
            machine,
        ) = (self.shared, &mut self.machine);
        if machine.terms.len() > MOST_TERMS / 8 {
            machine.reset_terms();
        }
        match action {
            Action::Prove(path, effort) => {
                let (function, points) = &analysis.paths[path as usize];
                let body = analysis
                    .program
                    .user_body(*function)
                    .expect("it is the user's");
                machine.solver.limit_work(Some(effort));
                if is_infeasible(machine, body, points) {
                    tracker.rule_out(analysis, path);
                }
                machine.solver.lift_limits();
            }
            Action::Run(origin, tactics, budget, seed) => {
                self.job = Some(Job::new(
                    self.shared,
                    machine,
                    origin,
                    tactics,
                    budget,
                    seed,
                )?);
            }
        }
        Ok(())
    }

    fn end_job(&mut self, finish: Finish) {
        if let Some((job, task)) = self.job.take().zip(self.task.as_mut()) {
            tracing::trace!(origin = ?job.origin(), ?finish, "a job ends");
            task.note_job(job.origin(), finish);
        }
    }

    fn end_task(&mut self) {
        let Some(TaskRun { step, finish, .. }) = self.task.take() else {
            return;
        };
        let shared = self.shared;
        if finish != Finish::OutOfTime && !shared.is_stopping() {
            (shared.tracker).with_agenda(|agenda| agenda.steps.insert(step, finish));
        }
        (shared.schedule()).note_finish(&shared.analysis, step, finish);
    }
}

impl<'p> pool::Worker for Worker<'p> {
    type Work = Task;
    type Inventory = Totals;

    fn is_idle(&self) -> bool {
        self.task.is_none()
    }

    fn take_turn(&mut self, _: &WorkQueue<Task>) -> Result<(), Error> {
        if let Some(job) = &mut self.job {
            if let Some(finish) = job.take_turn(&mut self.machine, &self.sender) {
                self.end_job(finish);
            }
        } else if let Some(action) = self.task.as_mut().and_then(TaskRun::next_action) {
            self.begin(action)?;
        } else {
            self.end_task();
        }
        Ok(())
    }

    fn accept(&mut self, task: Task) {
        if !self.shared.is_stopping() {
            self.task = Some(TaskRun::new(self.shared, task));
        }
    }

    /// A job's states are only guesses, so they are evicted with no trace. What they might have covered
    /// stays open, for the next round.
    fn free_memory(&mut self, _: &WorkQueue<Task>) {
        let had_terms = !self.machine.terms.is_empty();
        self.machine.reset_terms();
        if let Some(job) = &self.job {
            self.evictions += job.len() as u64;
            self.end_job(Finish::Stalled);
        } else if !had_terms && self.machine.signals.is_out_of_memory() {
            // There is nothing left to free, and no room to begin.
            self.task = None;
        }
    }

    fn totals(&self) -> Totals {
        let mut totals = Totals::of(&self.machine, self.machine.counts);
        totals.statistics.evicted_paths = self.evictions;
        totals
    }

    fn inventory(&mut self) -> Totals {
        self.totals()
    }

    fn finish(self) -> Result<(Totals, Totals), Error> {
        Ok((self.totals(), self.totals()))
    }
}
