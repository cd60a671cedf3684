//! Searches for sequences of calls to a library's public functions that show a bug, or that make good tests.
//!
//! The program is the library with a driver that makes any sequence. The fuzzer runs mutants natively (`fuzzed`),
//! and the solver finds arguments that mutation does not (`flips`). Nothing counts until the interpreter has run it
//! (`trial`), and has seen that the caller kept the rules (`ownership`). A sequence that faults is made short
//! (`shrink`), and then it is asked whose fault that is (`blame`).

mod blame;
mod completion;
mod driver;
mod file_guard;
mod flips;
mod fuzzed;
mod guidance;
mod numbers;
mod observe;
mod order;
mod overrun;
mod ownership;
mod selection;
mod shrink;
mod trial;
mod verdict;
mod worker;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lodestone_cases::{Bug, BugIdentity, BugKind, Gap, ListedBug, Stop};
use lodestone_exec::Image;
use lodestone_fuzzer::Target;
use lodestone_interface::c::UnitTest;
use lodestone_interface::{Api, Guidance, Sequence};
use lodestone_ir::Program;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pool::{self, Sender, Session};
use crate::{
    Checkpoint, Checkpoints, Error, Event, Fuzz, Observer, Options, Status, Tests, Totals,
};
use driver::Driver;
use worker::Worker;

/// The part of a time limit that is left for choosing and completing the tests, and the most that this takes.
const SHARE_FOR_TESTS: f64 = 0.12;
const MOST_TIME_FOR_TESTS: Duration = Duration::from_secs(20);

pub struct InterfaceSearch<'a> {
    pub api: &'a Api,
    /// They are run first.
    pub seeds: Vec<Sequence>,
    /// Data that arguments may begin with.
    pub examples: Vec<Vec<u8>>,
    /// The faults of fragments. The search favours the calls that may lead to them.
    pub suspects: &'a [ListedBug],
    /// The bugs that need not be found again.
    pub reported: Vec<BugIdentity>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub bug: Bug,
    pub sequence: Sequence,
    /// Why the fault may be the caller's.
    pub doubt: Option<String>,
}

pub struct Searched {
    pub stop: Stop,
    pub totals: Totals,
    /// The faults that were met only in sequences which may misuse the library.
    pub doubtful: Vec<Finding>,
    /// All that did something new.
    pub sequences: Vec<Sequence>,
    pub tests: Vec<UnitTest>,
    /// How many of the library's functions and outcomes of branches the tests take, and how many there are.
    pub edges: (u64, u64),
    /// Where sequences could not be followed.
    pub gaps: Vec<Gap>,
    /// The functions and positions of the numbers that doubtful faults have needed.
    pub unchecked_numbers: FxHashSet<(usize, usize)>,
}

/// A valid sequence that runs to its end.
struct Entry {
    sequence: Sequence,
    /// Those of the library.
    edges: Vec<u32>,
    /// The bugs that it goes on after.
    bugs: Vec<BugKind>,
    /// The worker that found it.
    finder: usize,
}

#[derive(Default)]
struct Results {
    entries: Vec<Entry>,
    reported: FxHashSet<BugIdentity>,
    /// How often each other fault has been met.
    sightings: FxHashMap<BugIdentity, u32>,
    doubtful: Vec<Finding>,
    gaps: BTreeMap<(String, u32, String), Gap>,
    unchecked_numbers: FxHashSet<(usize, usize)>,
    taken: FxHashSet<u32>,
}

/// What the workers share.
struct Shared<'p> {
    driver: &'p Driver<'p>,
    /// Absent if the fuzzer is switched off, or cannot run the program.
    target: Option<&'p Target<'p>>,
    guidance: &'p Guidance,
    seeds: Vec<Sequence>,
    results: Mutex<Results>,
}

/// `program` is the library with its driver.
pub fn search_interface(
    program: &Program,
    options: &Options,
    search: InterfaceSearch,
    observer: &mut dyn Observer,
) -> Result<Searched, Error> {
    let (started, mut own) = (Instant::now(), options.clone());
    let reserve = |time: Duration| time.mul_f64(SHARE_FOR_TESTS).min(MOST_TIME_FOR_TESTS);
    own.resources.max_time = options.resources.max_time.map(|time| time - reserve(time));
    own.resources.checkpoints = Checkpoints::Never;
    // Only this check shows that a caller has passed an object which it had not set up.
    own.checks.set(BugKind::Uninitialised, true);
    // The program of a sequence could not keep to a schedule.
    own.world.starts_threads = false;
    let session = Session::new(Image::new(program, own.checks)?, &own, started);
    let driver = Driver::new(&session, search.api, options.checks);
    // A sequence that needs more memory than the least heap would make a slow test.
    let target = (options.policy.fuzz != Fuzz::Off)
        .then(|| Target::new(&session.image, &own.world, Some(0)));
    let target = target.transpose().unwrap_or_else(|error| {
        observer.event(without_fuzzer(&error));
        None
    });
    let guidance = guidance::for_search(program, &search, options.world.malloc_may_fail);
    let shared = Shared {
        driver: &driver,
        target: target.as_ref(),
        guidance: &guidance,
        seeds: search.seeds,
        results: Mutex::new(Results {
            reported: search.reported.into_iter().collect(),
            ..Results::default()
        }),
    };
    let (mut totals, _) = pool::run(&session.monitor, &shared, observer)?;
    let mut results = std::mem::take(&mut *shared.results());
    let stop = session.monitor.stop_reason().unwrap_or(Stop::Exhausted);
    let time_left = match (stop, options.resources.max_time) {
        _ if options.policy.tests == Tests::None => Duration::ZERO,
        (Stop::Interrupted, _) => Duration::from_secs(1),
        (_, Some(limit)) => limit.saturating_sub(started.elapsed()),
        (_, None) => Duration::MAX,
    };
    let (tests, edges) = selection::choose(&driver, &results.entries, time_left);
    (results.doubtful).retain(|it| !results.reported.contains(&it.bug.identity()));
    totals.statistics.seconds = started.elapsed().as_secs_f64();
    Ok(Searched {
        stop,
        totals,
        doubtful: results.doubtful,
        sequences: results.entries.into_iter().map(|it| it.sequence).collect(),
        tests,
        edges: (edges, driver.library_edges()),
        gaps: results.gaps.into_values().collect(),
        unchecked_numbers: results.unchecked_numbers,
    })
}

fn without_fuzzer(error: &lodestone_fuzzer::Error) -> Event {
    Event::Warning(format!(
        "sequences of calls are searched without the fuzzer: {error}"
    ))
}

impl Shared<'_> {
    fn results(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Grows with each new edge and each new bug.
    fn gains(&self) -> usize {
        let results = self.results();
        results.taken.len() + results.reported.len()
    }
}

impl<'p> pool::Strategy<'p> for Shared<'p> {
    /// Each worker goes on alone, until it has stalled.
    type Work = std::convert::Infallible;
    type Inventory = ();
    type Worker = Worker<'p>;

    fn worker(&'p self, index: usize, sender: Sender) -> Worker<'p> {
        Worker::new(self, index, sender)
    }

    fn checkpoint(&self, _: Vec<()>, _: &[Self::Work]) -> Checkpoint {
        unreachable!("this search takes none")
    }

    fn status(&self, totals: Totals) -> Status {
        Status {
            totals,
            sequences: Some(self.results().entries.len() as u64),
            ..Status::default()
        }
    }
}
