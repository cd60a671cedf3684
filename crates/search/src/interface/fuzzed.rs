//! A worker's fuzzer, which runs mutants natively, and the review of those that do something new.

use lodestone_fuzzer::{self as fuzzer, Candidate, Fuzzer, Grammar, Leaves, Stop};
use lodestone_interface::{Api, Bytes, Mutator, Sequence};

use super::shrink::Shrinker;
use super::trial::Outcome;
use super::worker::Worker;

/// The rest of the work is so many times that of refused sequences.
const WORK_PER_REFUSAL: u64 = 5;
/// In about nanoseconds.
const LEAST_WORK_TO_REMEMBER: u64 = 50_000_000;
const MOST_WORK_TO_TRIM: u64 = 3_000_000;

pub struct Fuzzed<'p> {
    pub fuzzer: Fuzzer<'p>,
    /// How many of the shared entries it has looked at.
    imported: usize,
    /// The work at which refusals are next forgotten.
    forgets_at: u64,
}

/// Mutation of sequences, as the fuzzer wants it.
struct Calls<'p> {
    api: &'p Api,
    mutator: Mutator<'p>,
    parent: Sequence,
}

struct FuzzersBytes<'l, 'a, 'm>(&'l mut Leaves<'a, 'm>);

impl Bytes for FuzzersBytes<'_, '_, '_> {
    fn mutate(&mut self, bytes: &mut Vec<u8>, is_text: bool, longest: usize) {
        self.0.mutate(bytes, is_text, longest);
    }

    fn donor(&mut self) -> &[u8] {
        self.0.donor()
    }
}

impl Grammar for Calls<'_> {
    fn prepare(&mut self, stream: &[u8]) {
        self.parent = Sequence::decode(self.api, stream);
    }

    fn mutant(&mut self, leaves: &mut Leaves) -> Vec<u8> {
        let mut mutant = self.parent.clone();
        self.mutator.mutate(&mut mutant, &mut FuzzersBytes(leaves));
        mutant.encode(self.api)
    }
}

impl<'p> Fuzzed<'p> {
    pub fn new(worker: &mut Worker<'p>) -> fuzzer::Result<Self> {
        let (shared, driver) = (worker.shared, worker.shared.driver);
        let mut fuzzer = Fuzzer::new(
            shared.target.expect("the worker may fuzz"),
            &driver.session.options.policy.dictionary,
            worker.random.u64(..),
            &driver.session.monitor.signals,
        )?;
        fuzzer.begin()?;
        let calls = Calls {
            api: driver.api,
            mutator: Mutator::new(driver.api, shared.guidance, worker.random.u64(..)),
            parent: Sequence::default(),
        };
        fuzzer.follow(Box::new(calls), driver.own_edges());
        Ok(Fuzzed {
            fuzzer,
            imported: 0,
            forgets_at: 0,
        })
    }

    pub fn advance(&mut self, worker: &mut Worker, flips: bool) -> fuzzer::Result<()> {
        let (api, work) = (worker.shared.driver.api, worker.work);
        let others = {
            let entries = &worker.shared.results().entries;
            let new = &entries[std::mem::replace(&mut self.imported, entries.len())..];
            Vec::from_iter(
                new.iter()
                    .filter(|it| it.finder != worker.index)
                    .map(|it| it.sequence.encode(api)),
            )
        };
        others
            .into_iter()
            .try_for_each(|stream| self.fuzzer.accept(stream.into()))?;
        if let Some(candidate) = worker.candidates.pop_front() {
            if !self.review(worker, candidate)? {
                self.forgets_at += WORK_PER_REFUSAL * (worker.work - work);
            }
            return Ok(());
        }
        if work >= self.forgets_at {
            self.fuzzer.forget_refusals();
            self.forgets_at = work + LEAST_WORK_TO_REMEMBER;
        }
        if !flips {
            self.fuzzer.mutate()?;
        } else if worker.random.bool() {
            worker.flip(self.fuzzer.next_flip()?);
        } else {
            worker.flip(None);
        }
        worker.candidates.extend(self.fuzzer.take_candidates());
        Ok(())
    }

    /// Says whether it joins the corpus.
    fn review(&mut self, worker: &mut Worker, mut candidate: Candidate) -> fuzzer::Result<bool> {
        let (driver, api, fuzzer) = (
            worker.shared.driver,
            worker.shared.driver.api,
            &mut self.fuzzer,
        );
        let mut sequence = Sequence::decode(api, &candidate.stream);
        let Some((run, novelty)) = fuzzer.novelty(&sequence.encode(api))? else {
            return fuzzer.refuse(&candidate.stream, false).map(|()| false);
        };
        if run.stop == Stop::Exited {
            sequence = trim(fuzzer, api, sequence, &novelty);
        }
        let (trial, is_settled) = worker.try_out(&sequence);
        tracing::trace!(natively = ?run.stop, outcome = ?trial.outcome, "a sequence is reviewed");
        if matches!(trial.outcome, Outcome::Passed) && run.stop == Stop::Exited {
            let made = trial.as_made(driver, &sequence);
            candidate.stream = made.encode(api);
            worker.keep(made, trial);
            fuzzer.accept(candidate)?;
            return fuzzer.refuse(&sequence.encode(api), true).map(|()| true);
        }
        worker.keep_if_new(&sequence, trial);
        // A run that only the interpreter faults has edges which others may take without the fault.
        fuzzer.refuse(&sequence.encode(api), is_settled && run.stop == Stop::Fault)?;
        fuzzer.refuse(&candidate.stream, false).map(|()| false)
    }
}

/// Takes out the calls and the data that the run does not need for what is new in it.
fn trim(fuzzer: &mut Fuzzer, api: &Api, best: Sequence, novelty: &[usize]) -> Sequence {
    let end = fuzzer.work() + MOST_WORK_TO_TRIM;
    let keeps = &mut |sequence: &Sequence| {
        (fuzzer.work() < end).then_some(())?;
        let now = fuzzer.novelty(&sequence.encode(api)).ok()?;
        Some(now.is_some_and(|(run, new)| {
            run.stop == Stop::Exited && novelty.iter().all(|it| new.binary_search(it).is_ok())
        }))
    };
    let mut shrinker = Shrinker { api, best, keeps };
    shrinker.remove_calls().and_then(|()| shrinker.cut_data(8));
    shrinker.best
}
