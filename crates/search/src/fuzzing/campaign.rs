//! One worker's fuzzer, with all that goes in and comes out of it.

use std::collections::VecDeque;

use lodestone_fuzzer::{self as fuzzer, Find, Fuzzer};

use super::judge::Judge;
use super::{Activity, Fuzzing, flip};
use crate::findings::Reporter;

/// A turn takes in other inputs, or judges its own, for up to so much work, in about nanoseconds.
const WORK_PER_TURN: u64 = 4_000_000;

pub struct Campaign<'p> {
    shared: &'p Fuzzing<'p>,
    worker: usize,
    fuzzer: Fuzzer<'p>,
    judge: Judge<'p>,
    /// Those that wait for the judge.
    finds: VecDeque<Find>,
    /// How many entries of the shared corpus it has looked at.
    imported: usize,
    /// That of the flips.
    work: u64,
}

impl<'p> Campaign<'p> {
    /// `None` if another worker has found that the program cannot be fuzzed.
    pub fn start(shared: &'p Fuzzing<'p>, worker: usize) -> fuzzer::Result<Option<Self>> {
        let (session, Some(target)) = (shared.session, shared.target()?) else {
            return Ok(None);
        };
        let policy = &session.options.policy;
        // A resumed run, or another part of this one, must not make the same mutants again.
        let seed = policy.seed ^ (worker as u64) << 48 ^ shared.earlier << 8;
        tracing::debug!(worker, entries = shared.corpus().len(), "a fuzzer starts");
        Ok(Some(Campaign {
            shared,
            worker,
            fuzzer: Fuzzer::new(target, &policy.dictionary, seed, &session.monitor.signals)?,
            judge: Judge::new(session),
            finds: VecDeque::new(),
            imported: 0,
            work: 0,
        }))
    }

    /// In about nanoseconds.
    pub fn work(&self) -> u64 {
        self.work + self.fuzzer.work() + self.judge.work
    }

    pub fn runs(&self) -> u64 {
        self.fuzzer.runs()
    }

    /// How many new bugs its inputs have gone on after, since this was last called.
    pub fn take_recovered(&mut self) -> u64 {
        std::mem::take(&mut self.judge.recovered)
    }

    /// Says whether there was anything to do.
    pub fn take_turn(
        &mut self,
        activity: Activity,
        reporter: &mut Reporter<'p>,
    ) -> fuzzer::Result<bool> {
        let end = self.work() + WORK_PER_TURN;
        let mut has_worked = true;
        if activity == Activity::Flips {
            has_worked = self.flip(reporter)?;
        } else if self.finds.is_empty() && !self.import(reporter, end)? {
            self.fuzzer.mutate()?;
        }
        for find in self.fuzzer.take_finds() {
            if find.is_for_others {
                self.shared
                    .corpus()
                    .push((Some(self.worker), find.run.stream[..].into()));
            }
            self.finds.extend(find.needs_judging.then_some(find));
        }
        let (end, signals) = (
            self.work() + WORK_PER_TURN,
            &self.shared.session.monitor.signals,
        );
        while self.work() < end
            && !signals.interrupts()
            && let Some(find) = self.finds.pop_front()
        {
            self.judge
                .judge(find.run, Some(&mut self.fuzzer), reporter)?;
        }
        Ok(has_worked)
    }

    /// Judges what is left. After a stop, that lasts no longer than the grace.
    pub fn finish(&mut self, reporter: &mut Reporter<'p>) {
        tracing::debug!(
            runs = self.runs(),
            fuzzer = self.fuzzer.work(),
            judge = self.judge.work,
            flips = self.work,
            "a fuzzer's work"
        );
        // It is no news that a run is given up where it starts a thread.
        let is_surprise = !self.shared.session.image.starts_threads;
        if self.fuzzer.gives_up_most_runs() && is_surprise && self.shared.is_first_failure() {
            reporter.warn(
                "fuzzing gave up nearly all of its runs, which allocate too much or call what only the symbolic search can run".into(),
            );
        }
        self.fuzzer.free_memory();
        while !self.shared.session.monitor.grace.interrupts()
            && let Some(find) = self.finds.pop_front()
        {
            _ = self.judge.judge(find.run, None, reporter);
        }
    }

    /// Takes in the others' entries, the user's seeds and the solver's models. Says whether any is left.
    fn import(&mut self, reporter: &mut Reporter<'p>, end: u64) -> fuzzer::Result<bool> {
        while self.work() < end {
            let entry = self.shared.corpus().get(self.imported).cloned();
            if let Some((finder, stream)) = entry {
                self.imported += 1;
                if finder != Some(self.worker) {
                    self.fuzzer.add_stream(&stream)?;
                }
            } else if let Some(seed) = self.shared.next_seed() {
                self.fuzzer.add_test(seed)?;
            } else if let Some(model) = reporter.models.take() {
                self.fuzzer.add_test(&model)?;
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn flip(&mut self, reporter: &mut Reporter<'p>) -> fuzzer::Result<bool> {
        let Some(task) = self.fuzzer.next_flip()? else {
            return Ok(false);
        };
        let flipped = flip::follow(self.shared.session, &task, &|state, fault| {
            reporter.unreported(state, fault).is_some()
        });
        self.work += flipped.work;
        for inputs in flipped.failing {
            if let Some(run) = self.fuzzer.inputs_of_test(&inputs)? {
                self.judge.judge(run, Some(&mut self.fuzzer), reporter)?;
            }
        }
        flipped
            .passing
            .iter()
            .try_for_each(|inputs| self.fuzzer.add_test(inputs))?;
        Ok(true)
    }
}
