//! One thread's part of the search. Its fuzzer makes the sequences, or else the interpreter works alone.

use std::collections::VecDeque;
use std::convert::Infallible;

use lodestone_fuzzer::Candidate;
use lodestone_interface::{Class, Mutator, Sequence};

use super::fuzzed::Fuzzed;
use super::trial::{self, Outcome, Purpose, Trial};
use super::{Entry, Shared, without_fuzzer};
use crate::pool::{self, Sender, WorkQueue};
use crate::{Error, Totals};

/// In about nanoseconds: how long the search goes on without a gain, for each of the library's edges and at the
/// least and the most. It also goes on for as long as it took to make the last gain.
const STALL_PER_EDGE: u64 = 1_000_000;
const LEAST_STALL: u64 = 300_000_000;
const MOST_STALL: u64 = 5_000_000_000;
/// With a time limit, it is so many times as patient.
const PATIENCE_WITH_A_LIMIT: u64 = 8;
const MOST_WORK_WITHOUT_A_LIMIT: u64 = 30_000_000_000;

/// The rest of the work is so many times that of the solver, and each of its turns counts for at least so much.
const WORK_PER_FLIP: u64 = 10;
const LEAST_WORK_OF_FLIP: u64 = 3_000_000;

/// Without the fuzzer, how many mutants one turn has.
const MUTANTS_PER_TURN: usize = 16;

/// Of the objects of one sequence.
const MOST_DESTROYED: usize = 3;

pub struct Worker<'p> {
    pub shared: &'p Shared<'p>,
    pub index: usize,
    pub sender: Sender,
    pub random: fastrand::Rng,
    pub mutator: Mutator<'p>,
    /// Sequences that are to be looked at before any more mutants are made.
    pub candidates: VecDeque<Candidate>,
    fuzzed: Option<Fuzzed<'p>>,
    may_fuzz: bool,
    /// In about nanoseconds: all its work, and the solver's part of that.
    pub work: u64,
    flip_work: u64,
    /// The gains of all workers, and our work when those last grew.
    last_gain: (usize, u64),
    mutants: u64,
    is_done: bool,
}

impl<'p> Worker<'p> {
    pub fn new(shared: &'p Shared<'p>, index: usize, sender: Sender) -> Self {
        let (api, options) = (shared.driver.api, shared.driver.session.options);
        // A resumed run must not make the same mutants again.
        let seed = options.policy.seed ^ (index as u64) << 48 ^ (shared.seeds.len() as u64) << 16;
        let mut mutator = Mutator::new(api, shared.guidance, seed);
        let seeds = shared
            .seeds
            .iter()
            .skip(index)
            .step_by(options.resources.jobs.get())
            .cloned();
        let first = seeds.chain(
            api.public()
                .map(|(function, _)| mutator.sequence_for(function)),
        );
        Worker {
            shared,
            index,
            sender,
            random: fastrand::Rng::with_seed(!seed),
            candidates: first.map(|it| it.encode(api).into()).collect(),
            mutator,
            fuzzed: None,
            may_fuzz: shared.target.is_some(),
            work: 0,
            flip_work: 0,
            last_gain: (0, 0),
            mutants: 0,
            is_done: false,
        }
    }

    fn fuzz(&mut self, flips: bool) -> lodestone_fuzzer::Result<()> {
        let mut fuzzed = self.fuzzed.take().map_or_else(|| Fuzzed::new(self), Ok)?;
        let (work, runs) = (fuzzed.fuzzer.work(), fuzzed.fuzzer.runs());
        fuzzed.advance(self, flips)?;
        self.work += fuzzed.fuzzer.work() - work;
        self.mutants += fuzzed.fuzzer.runs() - runs;
        self.may_fuzz = !fuzzed.fuzzer.gives_up_most_runs();
        self.fuzzed = self.may_fuzz.then_some(fuzzed);
        Ok(())
    }

    fn interpret(&mut self, flips: bool) {
        let api = self.shared.driver.api;
        if let Some(candidate) = self.candidates.pop_front() {
            let sequence = Sequence::decode(api, &candidate.stream);
            let trial = self.try_out(&sequence).0;
            return self.keep_if_new(&sequence, trial);
        } else if flips {
            return self.flip(None);
        }
        let results = self.shared.results();
        for _ in 0..MUTANTS_PER_TURN {
            let mut any = || {
                self.random
                    .choice(&results.entries)
                    .map_or(Sequence::default(), |it| it.sequence.clone())
            };
            let (mut mutant, donor) = (any(), any().encode(api));
            self.mutator.mutate(
                &mut mutant,
                &mut PlainBytes {
                    random: &mut self.random,
                    donor,
                },
            );
            self.candidates.push_back(mutant.encode(api).into());
        }
    }

    /// Runs it in the interpreter, and reports what that shows. Also says whether it ends in a fault that needs no
    /// more looking at.
    pub fn try_out(&mut self, sequence: &Sequence) -> (Trial, bool) {
        let trial = trial::run(self.shared.driver, sequence, Purpose::Search);
        self.work += trial.work;
        if let Outcome::Lost(Some(gap)) = &trial.outcome {
            let key = (gap.place.file.clone(), gap.place.line, gap.detail.clone());
            (self.shared.results().gaps.entry(key)).or_insert_with(|| (**gap).clone());
        }
        let is_settled = self.inquire(sequence, &trial);
        (trial, is_settled)
    }

    pub fn keep_if_new(&mut self, sequence: &Sequence, trial: Trial) {
        let is_new = trial
            .edges
            .iter()
            .any(|edge| !self.shared.results().taken.contains(edge));
        if is_new && matches!(trial.outcome, Outcome::Passed) {
            self.keep(trial.as_made(self.shared.driver, sequence), trial);
        }
    }

    fn has_stalled(&mut self) -> bool {
        let (driver, gains, work) = (self.shared.driver, self.shared.gains(), self.work);
        if gains > self.last_gain.0 {
            self.last_gain = (gains, work);
        }
        let least = (STALL_PER_EDGE * driver.library_edges()).clamp(LEAST_STALL, MOST_STALL);
        let (stall, idle) = (least.max(self.last_gain.1), work - self.last_gain.1);
        match driver.session.options.resources.max_time {
            Some(_) => idle > PATIENCE_WITH_A_LIMIT * stall,
            None => idle > stall || work > MOST_WORK_WITHOUT_A_LIMIT,
        }
    }

    /// To destroy an object seldom takes a new edge, but may show what the calls before have done to it.
    fn try_destructors(&mut self, sequence: &Sequence) {
        let api = self.shared.driver.api;
        for (slot, product) in sequence
            .open_slots(api)
            .into_iter()
            .filter(|it| it.1.class != Class::BLOCK)
            .take(MOST_DESTROYED)
        {
            let destructors = api
                .public()
                .filter(|it| it.1.is_destructor && !product.is_const);
            for longer in destructors.filter_map(|it| sequence.followed_by(api, it.0, slot)) {
                self.try_out(&longer);
            }
        }
    }

    pub fn keep(&mut self, sequence: Sequence, trial: Trial) {
        self.try_destructors(&sequence);
        let mut results = self.shared.results();
        results.taken.extend(&trial.edges);
        results.entries.push(Entry {
            sequence,
            edges: trial.edges,
            bugs: trial.failures.iter().map(|it| it.bug.kind).collect(),
            finder: self.index,
        });
    }
}

/// Changes a byte at a time, and leaves the rest to the solver.
struct PlainBytes<'a> {
    random: &'a mut fastrand::Rng,
    donor: Vec<u8>,
}

impl lodestone_interface::Bytes for PlainBytes<'_> {
    fn mutate(&mut self, bytes: &mut Vec<u8>, is_text: bool, longest: usize) {
        let byte = self
            .random
            .u8(if is_text { b' '..=b'~' } else { 0..=u8::MAX });
        let at = self.random.usize(..=bytes.len());
        let (end, count) = (
            bytes.len().min(at + self.random.usize(..2)),
            self.random.usize(..3),
        );
        bytes.splice(at..end, std::iter::repeat_n(byte, count));
        bytes.truncate(longest);
    }

    fn donor(&mut self) -> &[u8] {
        &self.donor
    }
}

impl<'p> pool::Worker for Worker<'p> {
    type Work = Infallible;
    type Inventory = ();

    fn is_idle(&self) -> bool {
        self.is_done
    }

    fn take_turn(&mut self, _: &WorkQueue<Infallible>) -> Result<(), Error> {
        let (before, is_ready) = (self.work, self.candidates.is_empty());
        let flips = is_ready && WORK_PER_FLIP * self.flip_work < self.work;
        if !self.may_fuzz {
            self.interpret(flips);
        } else if let Err(error) = self.fuzz(flips) {
            self.may_fuzz = false;
            self.sender.send(without_fuzzer(&error));
        }
        if flips {
            self.flip_work += (self.work - before).max(LEAST_WORK_OF_FLIP);
        }
        self.is_done = is_ready && self.has_stalled();
        Ok(())
    }

    fn accept(&mut self, work: Infallible) {
        match work {}
    }

    fn free_memory(&mut self, _: &WorkQueue<Infallible>) {
        self.fuzzed
            .iter_mut()
            .for_each(|it| it.fuzzer.free_memory());
        if self
            .shared
            .driver
            .session
            .monitor
            .signals
            .is_out_of_memory()
        {
            self.is_done = true;
        }
    }

    fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        totals.statistics.fuzzed_inputs = self.mutants;
        totals
    }

    fn inventory(&mut self) {}

    fn finish(self) -> Result<(Totals, ()), Error> {
        Ok((self.totals(), ()))
    }
}
