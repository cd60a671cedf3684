//! One worker's fuzzer. It runs mutants in batches, so that waking its child costs little.

mod admission;
mod fuel;
mod probing;
mod review;

use libafl::HasMetadata;
use libafl::mutators::Tokens;
use libafl::state::HasRand;
use libafl_bolts::rands::Rand;
use lodestone_cases::Input;
use lodestone_exec::Signals;
use rustc_hash::FxHashMap;

use crate::corpus::Corpus;
use crate::exchange::{Command, LONGEST_INPUT, MOST_RUNS, Run};
use crate::flips::Flip;
use crate::mutation::dictionary::Dictionary;
use crate::mutation::replacement::Edit;
use crate::mutation::{Mutator, Strategies, Strategy};
use crate::{Executor, Result, Stop, Target, Traced};
use fuel::Fuel;
pub use review::Candidate;
use review::Review;

/// In about nanoseconds: of a batch, of one entry's turn in it, and of making one mutant.
const WORK_PER_BATCH: u64 = 4_000_000;
const WORK_PER_TURN: u64 = 400_000;
const WORK_PER_MUTANT: u64 = 600;

/// For a program that is not told how long its stream is.
const LONGEST_STREAM: usize = 1 << 16;

/// A run that has done something new.
pub struct Find {
    pub run: Traced,
    /// Whether it has joined the corpus, and did not come from that of another fuzzer.
    pub is_for_others: bool,
    /// Whether it may have a bug, or takes an edge that has no test.
    pub needs_judging: bool,
}

/// What is known of a branch that compares numbers.
#[derive(Clone, Default)]
struct BranchRecord {
    /// How many entries reach it, and one of them.
    entries: u32,
    entry: u32,
    /// How often the solver has been given its bytes.
    flips: u32,
    is_tested_for_checksum: bool,
}

pub struct Fuzzer<'p> {
    executor: Executor<'p>,
    corpus: Corpus,
    mutator: Mutator<'p>,
    /// Present if the caller has a say in what joins the corpus.
    review: Option<Review>,
    strategies: Strategies,
    /// How many entries were the first to take some edge.
    open_edges_taken: u64,
    /// Mutants that are run before any random one, each with the entry that it comes from.
    planned: Vec<(Edit, usize)>,
    /// For each of the target's branches.
    branches: Vec<BranchRecord>,
    /// How often each string has been wanted by a comparison.
    strings: FxHashMap<Vec<u8>, u32>,
    /// Entries that may show a branch to be a checksum's.
    to_probe: Vec<usize>,
    flips: Vec<Flip>,
    finds: Vec<Find>,
    fuel: Fuel,
    runs: u64,
    /// Those of the runs that did what the compiled code cannot.
    given_up: u64,
}

impl<'p> Fuzzer<'p> {
    pub fn new(
        target: &'p Target<'p>,
        dictionary: &[Vec<u8>],
        seed: u64,
        signals: &'p Signals,
    ) -> Result<Self> {
        let (mut corpus, mut tokens) = (Corpus::new(target.edge_count, seed), Tokens::new());
        let dictionary = Dictionary::new(dictionary, target);
        tokens.add_tokens(dictionary.tokens());
        corpus.state.add_metadata(tokens);
        Ok(Fuzzer {
            executor: Executor::new(target, signals)?,
            corpus,
            mutator: Mutator::new(dictionary),
            review: None,
            strategies: Strategies::default(),
            open_edges_taken: 0,
            planned: Vec::new(),
            branches: vec![BranchRecord::default(); target.branches.len()],
            strings: FxHashMap::default(),
            to_probe: Vec::new(),
            flips: Vec::new(),
            finds: Vec::new(),
            fuel: Fuel::default(),
            runs: 0,
            given_up: 0,
        })
    }

    /// All that it has done, in about nanoseconds.
    pub fn work(&self) -> u64 {
        self.executor.work
    }

    /// How many mutants it has run.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// Whether nearly all of many runs have ended where the compiled code could not go on.
    pub fn gives_up_most_runs(&self) -> bool {
        self.given_up > 100 + self.runs / 10 * 9
    }

    pub fn take_finds(&mut self) -> Vec<Find> {
        std::mem::take(&mut self.finds)
    }

    pub fn free_memory(&mut self) {
        self.executor.end_child();
    }

    /// Takes a seed or a model of the solver's, if it is new here.
    pub fn add_test(&mut self, inputs: &[Input]) -> Result<()> {
        let run = self.inputs_of_test(inputs)?;
        self.admit(run, None);
        Ok(())
    }

    /// Takes the entry of another fuzzer, in the same way.
    pub fn add_stream(&mut self, stream: &[u8]) -> Result<()> {
        let (run, earlier) = (self.inputs_of(stream)?, self.finds.len());
        self.admit(run, None);
        self.finds[earlier..]
            .iter_mut()
            .for_each(|find| find.is_for_others = false);
        Ok(())
    }

    /// Runs a stream, and learns nothing from it.
    pub fn inputs_of(&mut self, stream: &[u8]) -> Result<Option<Traced>> {
        self.executor
            .trace(Command::Examine, stream, self.fuel.most())
    }

    /// The same for a test.
    pub fn inputs_of_test(&mut self, inputs: &[Input]) -> Result<Option<Traced>> {
        self.executor.run_test(inputs, self.fuel.most())
    }

    fn fuel_for(&self, entry: usize) -> u64 {
        self.fuel.for_mutant(self.corpus.entries[entry].work)
    }

    fn longest(&self, has_length: bool) -> usize {
        match has_length {
            true => LONGEST_INPUT.min(self.executor.target.world.max_length as usize),
            false => LONGEST_STREAM,
        }
    }

    fn random(&mut self, bound: usize) -> usize {
        self.corpus.state.rand_mut().below_or_zero(bound)
    }

    /// Runs one batch, of a few milliseconds.
    pub fn mutate(&mut self) -> Result<()> {
        if self.corpus.entries.is_empty() {
            self.begin()?;
        }
        if self.corpus.entries.is_empty() {
            return Ok(());
        } else if let Some(entry) = self.to_probe.pop() {
            return self.probe(entry, false);
        }
        self.executor.work += self.corpus.weigh(self.work());
        let mut batch = Batch::default();
        while !batch.is_full()
            && let Some((edit, index)) = self.planned.pop()
        {
            let entry = &self.corpus.entries[index];
            let mut mutant = edit.apply(&entry.stream);
            mutant.truncate(self.longest(entry.has_length).max(entry.stream.len()));
            self.add_to(&mut batch, &mutant, index, true);
        }
        while !batch.is_full() && !self.executor.signals.is_stopping() {
            let index = self.corpus.next();
            let (fuel, entry) = (self.fuel_for(index), &self.corpus.entries[index]);
            let longest = self.longest(entry.has_length);
            let longest = if entry.has_length {
                longest
            } else {
                longest.max(entry.stream.len())
            };
            let (state, work) = (
                &mut self.corpus.state,
                entry.work + work_to_make(entry.stream.len()),
            );
            self.mutator.prepare(state, entry);
            for number in 0..(WORK_PER_TURN / work).clamp(1, 256) {
                let strategy = self
                    .strategies
                    .choose(state.rand_mut(), entry.layout.is_some());
                let mutant =
                    self.mutator
                        .mutant((state, &self.corpus.entries), entry, strategy, longest);
                // Some mutants keep their wrong checksums, in case those are something else.
                batch.add(
                    &mut self.executor,
                    mutant,
                    (index, Some(strategy)),
                    work,
                    Run {
                        fuel,
                        mends: (number % 4 != 3).into(),
                        ..Run::default()
                    },
                );
            }
        }
        self.run_batch(batch).map(drop)
    }

    /// The first entry is the empty stream, whatever it does.
    pub fn begin(&mut self) -> Result<()> {
        let run = self.inputs_of(&[])?;
        self.admit(
            run.map(|run| Traced {
                is_new: true,
                ..run
            }),
            None,
        );
        Ok(())
    }

    fn add_to(&mut self, batch: &mut Batch, mutant: &[u8], entry: usize, mends: bool) {
        let run = Run {
            fuel: self.fuel_for(entry),
            mends: mends.into(),
            ..Run::default()
        };
        batch.add(
            &mut self.executor,
            mutant,
            (entry, None),
            self.corpus.entries[entry].work + work_to_make(mutant.len()),
            run,
        );
    }

    /// Gives the runs that were done, after admitting the new ones.
    fn run_batch(&mut self, batch: Batch) -> Result<Vec<Run>> {
        let order = &mut self.executor.exchange().order;
        (order.runs, order.done, order.work) = (
            batch.origins.len() as u32,
            0,
            4 * batch.work.max(WORK_PER_BATCH),
        );
        let is_whole = self.executor.command(Command::Run)?;
        let exchange = self.executor.exchange();
        let runs = exchange.runs[..batch.origins.len().min(exchange.order.done as usize)].to_vec();
        let new = runs
            .iter()
            .zip(&batch.origins)
            .filter(|(run, _)| run.is_new != 0);
        let new = Vec::from_iter(new.filter_map(|(run, &origin)| {
            Some((exchange.bytes.get(run.bytes())?.to_vec(), origin))
        }));
        tracing::trace!(
            runs = runs.len(),
            new = new.len(),
            is_whole,
            "a batch has run"
        );
        let cut_off = runs.iter().find(|run| fuel::is_cut_off(run));
        let cut_off = cut_off.and_then(|run| Some(exchange.bytes.get(run.bytes())?.to_vec()));
        self.fuel.note_batch(&runs);
        self.runs += runs.len() as u64;
        self.given_up += (runs
            .iter()
            .filter(|run| run.stop == Stop::Unsupported as u8))
        .count() as u64;
        self.executor.work += runs
            .iter()
            .map(|run| run.work.min(1 << 40) + work_to_make(run.length as usize))
            .sum::<u64>();
        for (run, origin) in runs.iter().zip(&batch.origins) {
            if let Some(strategy) = origin.1 {
                self.strategies
                    .charge(strategy, run.work + work_to_make(run.length as usize));
            }
        }
        if let Some(review) = &mut self.review {
            let new = new.into_iter().map(|(stream, origin)| (stream, origin.0));
            review.offer(new);
            return Ok(runs);
        }
        for (stream, (entry, strategy)) in new {
            let before = (self.corpus.entries.len(), self.open_edges_taken);
            self.examine(&stream, entry)?;
            if let Some(strategy) = strategy.filter(|_| self.corpus.entries.len() > before.0) {
                tracing::trace!(
                    ?strategy,
                    is_major = self.open_edges_taken > before.1,
                    "a mutant is kept"
                );
                self.strategies
                    .credit(strategy, self.open_edges_taken > before.1);
            }
        }
        if let Some(stream) = cut_off
            && let Some(fuel) = self.fuel.take_retry(self.work())
        {
            self.retry(&stream, fuel)?;
        }
        Ok(runs)
    }
}

fn work_to_make(length: usize) -> u64 {
    WORK_PER_MUTANT + length as u64 / 8
}

/// The entry that a mutant comes from, and the strategy if it is a random one.
type Origin = (usize, Option<Strategy>);

/// The runs that have been put in the exchange.
#[derive(Default)]
struct Batch {
    origins: Vec<Origin>,
    bytes: usize,
    /// What they are expected to take.
    work: u64,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.work >= WORK_PER_BATCH
            || self.origins.len() == MOST_RUNS
            || self.bytes > 2 * LONGEST_INPUT
    }

    /// A mutant for which there is no room is left out.
    fn add(&mut self, executor: &mut Executor, mutant: &[u8], origin: Origin, work: u64, run: Run) {
        let run = Run {
            start: self.bytes as u32,
            length: mutant.len() as u32,
            ..run
        };
        let exchange = executor.exchange();
        self.work += work;
        if let Some((place, bytes)) = exchange
            .runs
            .get_mut(self.origins.len())
            .zip(exchange.bytes.get_mut(run.bytes()))
        {
            *place = run;
            bytes.copy_from_slice(mutant);
            self.origins.push(origin);
            self.bytes += mutant.len();
        }
    }
}
