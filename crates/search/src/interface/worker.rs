//! One thread's part of the search: its fuzzer, and the review of what that finds.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;

use lodestone_cases::{BugKind, Stop};
use lodestone_fuzzer::{self as fuzzer, Candidate, Flip, Fuzzer, Grammar, Leaves};
use lodestone_interface::{Api, Bytes, Mutator, Sequence};

use super::blame::{Blame, Inquiry};
use super::shrink::Shrinker;
use super::trial::{self, Failure, Outcome, Purpose, Trial};
use super::{Entry, Finding, Shared};
use crate::fuzzing::flip;
use crate::pool::{self, Sender, WorkQueue};
use crate::{Error, Event, Totals};

/// In about nanoseconds: how long the search goes on without a gain, for each of the library's edges and at the
/// least and the most. It also goes on for as long as it took to make the last gain.
const STALL_PER_EDGE: u64 = 1_000_000;
const LEAST_STALL: u64 = 300_000_000;
const MOST_STALL: u64 = 5_000_000_000;
/// With a time limit, it is so many times as patient.
const PATIENCE_WITH_A_LIMIT: u64 = 8;
const MOST_WORK_WITHOUT_A_LIMIT: u64 = 30_000_000_000;

/// The rest of the work is so many times that of the solver, and that of refused sequences.
const WORK_PER_FLIP: u64 = 10;
const WORK_PER_REFUSAL: u64 = 5;
const LEAST_WORK_BETWEEN_AMNESTIES: u64 = 50_000_000;

const MOST_WORK_TO_TRIM: u64 = 3_000_000;
const MOST_SYMBOLIC_DATA: usize = 16;

pub struct Worker<'p> {
    shared: &'p Shared<'p>,
    index: usize,
    sender: Sender,
    /// Made in the first turn.
    fuzzer: Option<Fuzzer<'p>>,
    random: fastrand::Rng,
    candidates: VecDeque<Candidate>,
    /// How many of the shared entries it has looked at.
    imported: usize,
    /// All but the fuzzer's, and the solver's part of that.
    own_work: u64,
    flip_work: u64,
    /// The work at which refusals are next forgotten.
    amnesty: u64,
    /// The gains of all workers, and our work when those last grew.
    last_gain: (usize, u64),
    is_done: bool,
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

impl<'p> Worker<'p> {
    pub fn new(shared: &'p Shared<'p>, index: usize, sender: Sender) -> Self {
        let seed = shared.driver.session.options.policy.seed;
        Worker {
            shared,
            index,
            sender,
            fuzzer: None,
            random: fastrand::Rng::with_seed(
                seed ^ (index as u64) << 48 ^ (shared.seeds.len() as u64) << 16,
            ),
            candidates: VecDeque::new(),
            imported: 0,
            own_work: 0,
            flip_work: 0,
            amnesty: 0,
            last_gain: (0, 0),
            is_done: false,
        }
    }

    fn start(&mut self) -> fuzzer::Result<Fuzzer<'p>> {
        let Shared {
            driver,
            target,
            guidance,
            seeds,
            ..
        } = self.shared;
        let (api, options) = (driver.api, driver.session.options);
        let signals = &driver.session.monitor.signals;
        let mut fuzzer = Fuzzer::new(
            target,
            &options.policy.dictionary,
            self.random.u64(..),
            signals,
        )?;
        let mut mutator = Mutator::new(api, guidance, self.random.u64(..));
        let own = seeds
            .iter()
            .skip(self.index)
            .step_by(options.resources.jobs.get())
            .cloned();
        let first = own.chain(
            api.public()
                .map(|(function, _)| mutator.sequence_for(function)),
        );
        self.candidates
            .extend(first.map(|it| it.encode(api).into()));
        fuzzer.begin()?;
        fuzzer.follow(Box::new(Calls {
            api,
            mutator,
            parent: Sequence::default(),
        }));
        Ok(fuzzer)
    }

    fn advance(&mut self, fuzzer: &mut Fuzzer<'p>) -> fuzzer::Result<()> {
        let (api, work) = (self.shared.driver.api, self.own_work + fuzzer.work());
        let next = self
            .shared
            .results()
            .entries
            .get(self.imported)
            .map(|it| (it.finder, it.sequence.encode(api)));
        if let Some((finder, stream)) = next {
            self.imported += 1;
            return if finder == self.index {
                Ok(())
            } else {
                fuzzer.accept(stream.into())
            };
        } else if let Some(candidate) = self.candidates.pop_front() {
            if !self.review(fuzzer, candidate)? {
                self.amnesty += WORK_PER_REFUSAL * (self.own_work + fuzzer.work() - work);
            }
            return Ok(());
        }
        if work >= self.amnesty {
            fuzzer.forget_refusals();
            self.amnesty = work + LEAST_WORK_BETWEEN_AMNESTIES;
        }
        if WORK_PER_FLIP * self.flip_work < work {
            self.flip(fuzzer)?;
            self.flip_work += (self.own_work + fuzzer.work() - work).max(MOST_WORK_TO_TRIM);
        } else {
            fuzzer.mutate()?;
        }
        self.candidates.extend(fuzzer.take_candidates());
        self.is_done = self.has_stalled(work);
        Ok(())
    }

    fn has_stalled(&mut self, work: u64) -> bool {
        let (driver, gains) = (self.shared.driver, self.shared.gains());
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

    /// Says whether it joins the corpus.
    fn review(
        &mut self,
        fuzzer: &mut Fuzzer<'p>,
        mut candidate: Candidate,
    ) -> fuzzer::Result<bool> {
        let (driver, api) = (self.shared.driver, self.shared.driver.api);
        let mut sequence = Sequence::decode(api, &candidate.stream);
        let Some((run, novelty)) = fuzzer.novelty(&sequence.encode(api))? else {
            return fuzzer.refuse(&candidate.stream, false).map(|()| false);
        };
        if run.stop == fuzzer::Stop::Exited {
            sequence = trim(fuzzer, api, sequence, &novelty);
        }
        let trial = trial::run(driver, &sequence, Purpose::Search);
        self.own_work += trial.work;
        tracing::trace!(natively = ?run.stop, outcome = ?trial.outcome, "a sequence is reviewed");
        let is_settled = self.inquire(&sequence, &trial);
        match &trial.outcome {
            Outcome::Passed if run.stop == fuzzer::Stop::Exited => {
                let sequence = trial.as_made(driver, &sequence);
                candidate.stream = sequence.encode(api);
                self.keep(sequence, trial);
                return fuzzer.accept(candidate).map(|()| true);
            }
            Outcome::Lost(Some(gap)) => {
                let key = (gap.place.file.clone(), gap.place.line, gap.detail.clone());
                self.shared
                    .results()
                    .gaps
                    .entry(key)
                    .or_insert_with(|| (**gap).clone());
            }
            _ => {}
        }
        // A run that only the interpreter faults has edges which others may take without the fault.
        fuzzer.refuse(
            &sequence.encode(api),
            is_settled && run.stop == fuzzer::Stop::Fault,
        )?;
        fuzzer.refuse(&candidate.stream, false).map(|()| false)
    }

    fn keep(&self, sequence: Sequence, trial: Trial) {
        let mut results = self.shared.results();
        results.taken.extend(&trial.edges);
        results.entries.push(Entry {
            sequence,
            edges: trial.edges,
            bugs: trial.failures.iter().map(|it| it.bug.kind).collect(),
            finder: self.index,
        });
    }

    /// Reports those of the trial's faults that are the library's. Says whether its last one needs no more looking at.
    fn inquire(&mut self, sequence: &Sequence, trial: &Trial) -> bool {
        let is_valid = !matches!(trial.outcome, Outcome::Misused);
        let settled = trial
            .failures
            .iter()
            .filter(|_| is_valid)
            .map(|it| self.inquire_into(sequence, it));
        Vec::from_iter(settled).pop().unwrap_or(false) && matches!(trial.outcome, Outcome::Failed)
    }

    fn inquire_into(&mut self, sequence: &Sequence, failure: &Failure) -> bool {
        let (shared, identity) = (self.shared, failure.bug.identity());
        {
            let results = &mut *shared.results();
            if results.reported.contains(&identity) || !shared.driver.wanted.has(failure.bug.kind) {
                return failure.bug.kind != BugKind::Uninitialised;
            }
            // What has often been the caller's fault is looked at ever more seldom.
            let sightings = results.sightings.entry(identity.clone()).or_default();
            *sightings += 1;
            if *sightings > 4 && !sightings.is_multiple_of(1 << (sightings.ilog2() - 1)) {
                return false;
            }
        }
        let mut inquiry = Inquiry::new(shared.driver, sequence.clone(), failure.clone());
        let blame = inquiry.conclude();
        tracing::trace!(?blame, place = ?failure.bug.place, inquiry.work, "a fault is looked into");
        self.own_work += inquiry.work;
        for &(function, position) in &inquiry.never_null {
            shared.guidance.never_null[function].fetch_or(1 << position, Relaxed);
        }
        let mut finding = Finding {
            bug: inquiry.failure.bug,
            sequence: inquiry.sequence,
            doubt: None,
        };
        let mut results = shared.results();
        results.unchecked_numbers.extend(inquiry.unchecked);
        match blame {
            Blame::Caller => return false,
            Blame::Doubtful(reason) => {
                finding.doubt = Some(reason);
                let is_new = results
                    .doubtful
                    .iter()
                    .all(|it| it.bug.identity() != identity);
                results.doubtful.extend(is_new.then_some(finding));
                return false;
            }
            Blame::Library if results.reported.insert(identity) => {
                drop(results);
                let session = shared.driver.session;
                if session.options.policy.stop_on.contains(&finding.bug.kind) {
                    session.monitor.stop(Stop::FirstBug);
                }
                self.sender.send(Event::Finding(Box::new(finding)));
            }
            Blame::Library => {}
        }
        true
    }

    /// Has the solver take the branches that the fuzzer cannot, or fail the checks on the way of one call.
    fn flip(&mut self, fuzzer: &mut Fuzzer<'p>) -> fuzzer::Result<()> {
        let (shared, session) = (self.shared, self.shared.driver.session);
        let task = match self.random.bool() {
            true => fuzzer.next_flip()?,
            false => self.arguments_of_a_call(),
        };
        let Some(task) = task else {
            return Ok(());
        };
        let flipped = flip::follow(session, &task, &|_, fault| {
            shared.driver.wanted.has(fault.kind())
        });
        self.own_work += flipped.work;
        for inputs in flipped.failing.into_iter().chain(flipped.passing) {
            let stream = Vec::from_iter(inputs.into_iter().flat_map(|input| input.bytes));
            self.candidates.push_back(stream.into());
        }
        Ok(())
    }

    /// The weightier of two calls, with the numbers of an earlier one, which may have set up what it uses.
    fn arguments_of_a_call(&mut self) -> Option<Flip> {
        let (driver, results) = (self.shared.driver, self.shared.results());
        let mut draw = || {
            let sequence = &self.random.choice(&results.entries)?.sequence;
            let index = self
                .random
                .choice(0..sequence.calls.len())?
                .max(self.random.usize(..sequence.calls.len()));
            Some((
                self.shared.guidance.weights[sequence.calls[index].function],
                sequence,
                index,
            ))
        };
        let (_, sequence, index) = [draw()?, draw()?].into_iter().max_by_key(|it| it.0)?;
        let positions = sequence.positions(driver.api);
        let (own, earlier) = (&positions[index], &positions[self.random.usize(..=index)]);
        let data = self.random.choice(&own.data).map(|data| {
            let start = self
                .random
                .usize(data.start..=data.end.saturating_sub(MOST_SYMBOLIC_DATA).max(data.start));
            start..data.end.min(start + MOST_SYMBOLIC_DATA)
        });
        let ranges = own
            .numbers
            .iter()
            .chain(&earlier.numbers)
            .cloned()
            .chain(data);
        let mut bytes = Vec::from_iter(ranges.flatten().map(|offset| (1, offset as u32)));
        bytes.sort_unstable();
        bytes.dedup();
        (!bytes.is_empty()).then(|| Flip {
            inputs: trial::inputs(driver, sequence).into(),
            bytes,
            tries: 1,
            work: 100_000,
        })
    }
}

/// Takes out the calls and the data that the run does not need for what is new in it.
fn trim(fuzzer: &mut Fuzzer, api: &Api, best: Sequence, novelty: &[usize]) -> Sequence {
    let end = fuzzer.work() + MOST_WORK_TO_TRIM;
    let keeps = &mut |sequence: &Sequence| {
        (fuzzer.work() < end).then_some(())?;
        let now = fuzzer.novelty(&sequence.encode(api)).ok()?;
        Some(now.is_some_and(|(run, new)| {
            run.stop == fuzzer::Stop::Exited
                && novelty.iter().all(|it| new.binary_search(it).is_ok())
        }))
    };
    let mut shrinker = Shrinker { api, best, keeps };
    shrinker.remove_calls().and_then(|()| shrinker.cut_data(8));
    shrinker.best
}

impl<'p> pool::Worker for Worker<'p> {
    type Work = Infallible;
    type Inventory = ();

    fn is_idle(&self) -> bool {
        self.is_done
    }

    fn take_turn(&mut self, _: &WorkQueue<Infallible>) -> Result<(), Error> {
        let mut fuzzer = (self.fuzzer.take())
            .map_or_else(|| self.start(), Ok)
            .map_err(Error::Fuzzer)?;
        let advanced = self.advance(&mut fuzzer);
        self.fuzzer = Some(fuzzer);
        advanced.map_err(Error::Fuzzer)
    }

    fn accept(&mut self, work: Infallible) {
        match work {}
    }

    fn free_memory(&mut self, _: &WorkQueue<Infallible>) {
        self.fuzzer.iter_mut().for_each(Fuzzer::free_memory);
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
        totals.statistics.fuzzed_inputs = self.fuzzer.as_ref().map_or(0, Fuzzer::runs);
        totals
    }

    fn inventory(&mut self) {}

    fn finish(self) -> Result<(Totals, ()), Error> {
        tracing::debug!(
            self.own_work,
            self.flip_work,
            fuzzer = self.fuzzer.as_ref().map(Fuzzer::work),
            "a worker's work"
        );
        Ok((self.totals(), ()))
    }
}
