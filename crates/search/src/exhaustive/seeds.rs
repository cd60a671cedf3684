//! Runs the seeds concretely, before anything else.
//!
//! That needs no solver, so whatever a seed covers or breaks is known at once, however hard its path is
//! to follow symbolically. Every seed is written as a test, with its own bytes.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use lodestone_cases::{GapReason, Input};
use lodestone_exec::{Ending, Machine, SeedInputs};

use crate::Error;
use crate::findings::{ConcreteRun, Draft, Reporter};
use crate::pool::Session;

/// A seed runs for so many instructions before the next one starts. If it has not ended by then, it goes
/// on in short turns beside the other work.
const FIRST_INSTRUCTIONS: u64 = 20_000_000;
const LATER_INSTRUCTIONS: u64 = 300_000;

/// A seed that has not ended after so much work, in about nanoseconds, is given up as a gap.
const MOST_WORK: u64 = 3_000_000_000;

/// The seeds of a run, which all its workers draw from.
pub struct Seeds {
    pub inputs: Vec<SeedInputs>,
    /// The numbers of those that no earlier part of the run has concluded.
    to_run: Vec<usize>,
    started: AtomicUsize,
    /// By number: whether it has been run to its end, or given up.
    concluded: Vec<AtomicBool>,
}

impl Seeds {
    pub fn new(seeds: &[Vec<Input>], is_concluded: impl Fn(usize) -> bool) -> Seeds {
        let numbers = 0..seeds.len();
        Seeds {
            inputs: seeds.iter().map(|inputs| inputs[..].into()).collect(),
            to_run: numbers
                .clone()
                .filter(|&number| !is_concluded(number))
                .collect(),
            started: 0.into(),
            concluded: numbers.map(|number| is_concluded(number).into()).collect(),
        }
    }

    #[inline]
    pub fn are_started(&self) -> bool {
        self.started.load(Relaxed) >= self.to_run.len()
    }

    pub fn concluded(&self) -> BTreeSet<usize> {
        let numbers = 0..self.inputs.len();
        numbers
            .filter(|&number| self.concluded[number].load(Relaxed))
            .collect()
    }

    /// How many are not concluded.
    pub fn left(&self) -> usize {
        self.inputs.len() - self.concluded().len()
    }

    /// The next one that nobody has started, with its number.
    fn draw(&self) -> Option<(usize, Draft)> {
        let number = *self.to_run.get(self.started.fetch_add(1, Relaxed))?;
        Some((number, Draft::new(self.inputs[number].to_vec())))
    }
}

struct SeedRun<'p> {
    number: usize,
    run: ConcreteRun<'p>,
    work: u64,
}

/// One worker's concrete runs of seeds.
pub struct SeedRuns<'p> {
    session: &'p Session<'p>,
    seeds: &'p Seeds,
    /// It is dropped with its terms when no run is left.
    machine: Option<Box<Machine<'p>>>,
    long: VecDeque<SeedRun<'p>>,
}

impl<'p> SeedRuns<'p> {
    pub fn new(session: &'p Session<'p>, seeds: &'p Seeds) -> Self {
        SeedRuns {
            session,
            seeds,
            machine: None,
            long: VecDeque::new(),
        }
    }

    #[inline]
    pub fn has_long_ones(&self) -> bool {
        !self.long.is_empty()
    }

    pub fn start_next(&mut self, reporter: &mut Reporter<'p>) -> Result<(), Error> {
        if let Some((number, draft)) = self.seeds.draw() {
            let run = ConcreteRun::new(self.machine(), draft)?;
            self.advance(
                reporter,
                SeedRun {
                    number,
                    run,
                    work: 0,
                },
                FIRST_INSTRUCTIONS,
            );
        }
        Ok(())
    }

    /// Gives the work that it took.
    pub fn continue_one(&mut self, reporter: &mut Reporter<'p>) -> u64 {
        let run = self.long.pop_front();
        run.map_or(0, |run| self.advance(reporter, run, LATER_INSTRUCTIONS))
    }

    fn advance(
        &mut self,
        reporter: &mut Reporter<'p>,
        mut seed: SeedRun<'p>,
        instructions: u64,
    ) -> u64 {
        let machine = self.machine();
        let before = machine.work();
        let ending = seed.run.advance(machine, instructions);
        let work = machine.work() - before;
        seed.work += work;
        match ending {
            Some(ending) => self.conclude(reporter, seed, ending),
            None if seed.work > MOST_WORK || seed.run.has_outrun_its_inputs() => {
                self.give_up(reporter, seed, "a seed that does not end")
            }
            None => self.long.push_back(seed),
        }
        self.machine.take_if(|_| self.long.is_empty());
        work
    }

    fn conclude(&mut self, reporter: &mut Reporter<'p>, seed: SeedRun<'p>, ending: Ending) {
        reporter.conclude_seed(self.machine(), seed.run, Some(ending));
        self.seeds.concluded[seed.number].store(true, Relaxed);
    }

    fn give_up(&mut self, reporter: &mut Reporter<'p>, seed: SeedRun<'p>, detail: &str) {
        let gap = self
            .machine()
            .gap(&seed.run.state, GapReason::Limit, detail);
        reporter.note_gap(&gap);
        self.conclude(reporter, seed, Ending::Gap(gap));
    }

    /// Frees the memory of the long seeds.
    pub fn abandon_long_ones(&mut self, reporter: &mut Reporter<'p>) {
        while let Some(seed) = self.long.pop_front() {
            self.give_up(reporter, seed, "the memory limit");
        }
        self.machine = None;
    }

    /// After a stop: runs those that are left for as long as the grace lasts, and writes them all.
    pub fn finish(&mut self, reporter: &mut Reporter<'p>) -> Result<(), Error> {
        while !self.seeds.are_started() && !self.session.monitor.grace.interrupts() {
            self.start_next(reporter)?;
        }
        while let Some(seed) = self.long.pop_front() {
            reporter.conclude_seed(self.machine(), seed.run, None);
        }
        while let Some((_, draft)) = self.seeds.draw() {
            reporter.copy_seed(draft);
        }
        Ok(())
    }

    fn machine(&mut self) -> &mut Machine<'p> {
        (self.machine).get_or_insert_with(|| Box::new(self.session.concrete_machine()))
    }
}
