//! Runs the seeds concretely, before anything else.
//!
//! That needs no solver, so whatever a seed covers or breaks is known at once, however hard its path is
//! to follow symbolically. Every seed is written as a test, with its own bytes.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lodestone_cases::{Ending, Input, Test};
use lodestone_exec::{Machine, SeedInputs};

use crate::Error;
use crate::findings::{ConcreteRun, Draft, Reporter};
use crate::pool::Session;

/// A seed runs for so many instructions before the next one starts. If it has not ended by then, it goes
/// on in short turns beside the other work.
const FIRST_INSTRUCTIONS: u64 = 20_000_000;
const LATER_INSTRUCTIONS: u64 = 300_000;

/// The seeds of a run, which all its workers draw from.
pub struct Seeds {
    pub inputs: Vec<SeedInputs>,
    started: AtomicUsize,
    concluded: AtomicUsize,
}

impl Seeds {
    pub fn new(seeds: &[Vec<Input>], have_run: bool) -> Seeds {
        let done = if have_run { seeds.len() } else { 0 };
        Seeds {
            inputs: seeds.iter().map(|inputs| inputs[..].into()).collect(),
            started: done.into(),
            concluded: done.into(),
        }
    }

    #[inline]
    pub fn are_started(&self) -> bool {
        self.started.load(Relaxed) >= self.inputs.len()
    }

    /// Whether each has been run to its end.
    pub fn are_concluded(&self) -> bool {
        self.concluded.load(Relaxed) == self.inputs.len()
    }

    /// The next one that nobody has started.
    fn draw(&self) -> Option<Draft> {
        let test = Test {
            inputs: self
                .inputs
                .get(self.started.fetch_add(1, Relaxed))?
                .to_vec(),
            types: Vec::new(),
            ending: Ending::Unfinished,
        };
        Some(Draft {
            test,
            trail: Default::default(),
        })
    }
}

/// One worker's concrete runs of seeds.
pub struct SeedRuns<'p> {
    session: &'p Session<'p>,
    seeds: &'p Seeds,
    /// It is dropped with its terms when no run is left.
    machine: Option<Box<Machine<'p>>>,
    long: VecDeque<ConcreteRun<'p>>,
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
        if let Some(draft) = self.seeds.draw() {
            let run = ConcreteRun::new(self.machine(), draft)?;
            self.advance(reporter, run, FIRST_INSTRUCTIONS);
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
        mut run: ConcreteRun<'p>,
        instructions: u64,
    ) -> u64 {
        let machine = self.machine();
        let before = machine.work();
        let ending = run.advance(machine, instructions);
        let work = machine.work() - before;
        if ending.is_some() {
            reporter.conclude_seed(machine, run, ending);
            self.seeds.concluded.fetch_add(1, Relaxed);
        } else {
            self.long.push_back(run);
        }
        self.machine.take_if(|_| self.long.is_empty());
        work
    }

    /// Writes the long seeds as unfinished tests.
    pub fn abandon_long_ones(&mut self, reporter: &mut Reporter<'p>) {
        while let Some(run) = self.long.pop_front() {
            reporter.conclude_seed(self.machine(), run, None);
        }
        self.machine = None;
    }

    /// After a stop: runs those that are left for as long as the grace lasts, and writes them all.
    pub fn finish(&mut self, reporter: &mut Reporter<'p>) -> Result<(), Error> {
        while !self.seeds.are_started() {
            self.start_next(reporter)?;
            self.abandon_long_ones(reporter);
        }
        self.abandon_long_ones(reporter);
        Ok(())
    }

    fn machine(&mut self) -> &mut Machine<'p> {
        (self.machine).get_or_insert_with(|| Box::new(self.session.concrete_machine()))
    }
}
