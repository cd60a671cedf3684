//! The exhaustive search: every path from the program's start, each once.

mod derive;
mod evicted;
mod footprints;
mod frontier;
mod fuzzer;
mod hangs;
mod inventory;
mod pending;
mod progress;
mod ready;
mod schedules;
mod seeds;
mod shares;
mod shortage;
mod twins;
mod unfinished;
mod worker;

pub use progress::{Combiner, Footprint, Premise, Progress};

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use lodestone_cases::{Coverage, Gap, Profile, Stop};
use lodestone_exec::Image;
use lodestone_exec::decisions::{DecisionTrace, DecisionTraces};
use lodestone_ir::Program;
use lodestone_merge::{LoopRecords, Parcel, Plans};

use crate::findings::{Ledger, Profiler};
use crate::fuzzing::{Fuzzing, History};
use crate::pool::{self, Sender, Session, Strategy};
use crate::searchers::Guide;
use crate::{Checkpoint, Checkpoints, Error, Observer, Options, Status, Totals};
use inventory::Inventory;
pub(crate) use schedules::Schedules;
use seeds::Seeds;
use worker::Worker;

/// Counting the coverage walks the whole program, so it gets only this fraction of the time.
const TIME_PER_RECOUNT: u32 = 50;

pub struct Outcome {
    pub stop: Stop,
    pub totals: Totals,
    pub gaps: Vec<Gap>,
    /// The seeds that a stop kept from being run to their end.
    pub seeds_left: usize,
    /// Of this part of the run alone.
    pub profile: Profile,
    /// Absent under `Checkpoints::Never`. Its totals leave out the paths that will be explored again.
    pub progress: Option<Progress>,
}

/// Explores the paths that are left, until none is or the run is stopped.
pub fn explore(
    program: &Program,
    options: &Options,
    from: Progress,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let image = Image::new(program, options.checks)?.with_target(options.policy.target.as_ref());
    let session = Session::new(image, options, started);
    let image = &session.image;
    image.edges.restore(&from.edges);
    let mut earlier = from.totals;
    earlier.statistics.unfinished_paths = 0;
    let part = (from.frontier.digests().first())
        .map_or(0, |digest| digest ^ earlier.statistics.fuzzed_inputs);
    let search = Exhaustive {
        session: &session,
        plans: Plans::new(image),
        guide: Guide::new(image),
        schedules: Schedules::new(options.resources.max_memory),
        ledger: Ledger::new(&from.bugs, &from.gaps),
        seeds: Seeds::new(&options.policy.seed_tests, |number| {
            from.has_run_seeds || from.concluded_seeds.contains(&number)
        }),
        fuzzing: Fuzzing::new(&session, from.corpus, part),
        start: Mutex::new(from.frontier.0),
        loop_records: from.loop_records,
        history: from.history,
        earlier,
        profiler: Mutex::default(),
        coverage: Mutex::new((0, Coverage::default(), started)),
    };
    let (totals, inventories) = pool::run(&session.monitor, &search, observer)?;
    let totals = Totals {
        coverage: image.edges.summary(program),
        ..search.with_earlier(&totals)
    };
    // A stop that came after the last path had ended lost nothing.
    let seeds_left = search.seeds.left();
    let has_work_left =
        totals.statistics.unfinished_paths > 0 || seeds_left > 0 || search.schedules.has_news();
    let stop =
        (session.monitor.stop_reason()).filter(|&stop| has_work_left || stop == Stop::FirstBug);
    let profiler = search
        .profiler
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    Ok(Outcome {
        stop: stop.unwrap_or(Stop::Exhausted),
        totals,
        gaps: search.ledger.gaps(),
        seeds_left,
        profile: profiler.profile(image),
        progress: (options.resources.checkpoints != Checkpoints::Never)
            .then(|| search.progress(inventories, &[])),
    })
}

/// What the workers share.
struct Exhaustive<'p> {
    session: &'p Session<'p>,
    plans: Plans<'p>,
    guide: Guide<'p>,
    schedules: Schedules,
    ledger: Ledger,
    seeds: Seeds,
    fuzzing: Fuzzing<'p>,
    /// For the first worker to take.
    start: Mutex<Vec<DecisionTrace>>,
    /// What was learnt and counted before this run.
    loop_records: LoopRecords,
    history: History,
    earlier: Totals,
    /// Of the workers that have ended.
    profiler: Mutex<Profiler>,
    /// With the number of edges that it was computed from, and the time for the next count.
    coverage: Mutex<(u32, Coverage, Instant)>,
}

enum Work<'p> {
    State(Box<Parcel<'p>>),
    Traces(Vec<DecisionTrace>),
}

impl<'p> Strategy<'p> for Exhaustive<'p> {
    type Work = Work<'p>;
    type Inventory = Inventory<'p>;
    type Worker = Worker<'p>;

    fn worker(&'p self, index: usize, sender: Sender) -> Worker<'p> {
        let mut worker = Worker::new(self, index, sender);
        if index == 0 {
            let mut start = self.start.lock().unwrap_or_else(PoisonError::into_inner);
            pool::Worker::accept(&mut worker, Work::Traces(std::mem::take(&mut start)));
        }
        worker
    }

    fn checkpoint(&self, inventories: Vec<Inventory<'p>>, waiting: &[Work<'p>]) -> Checkpoint {
        Checkpoint::Exhaustive(Box::new(self.progress(inventories, waiting)))
    }

    fn status(&self, totals: Totals) -> Status {
        let totals = Totals {
            coverage: self.recent_coverage(),
            ..self.with_earlier(&totals)
        };
        Status {
            totals,
            ..Status::default()
        }
    }
}

impl<'p> Exhaustive<'p> {
    fn with_earlier(&self, totals: &Totals) -> Totals {
        let mut sum = self.earlier.clone();
        sum.add(totals);
        sum.statistics.seconds += self.session.monitor.started.elapsed().as_secs_f64();
        sum
    }

    fn recent_coverage(&self) -> Coverage {
        let (image, now) = (&self.session.image, Instant::now());
        let mut recent = self.coverage.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = image.edges.taken_count();
        if taken != recent.0 && now >= recent.2 {
            let coverage = image.edges.summary(image.program);
            *recent = (taken, coverage, now + TIME_PER_RECOUNT * now.elapsed());
        }
        recent.1
    }

    fn progress(&self, mut inventories: Vec<Inventory<'p>>, waiting: &[Work<'p>]) -> Progress {
        let image = &self.session.image;
        inventories.push(Inventory::of_work(waiting));
        let mut whole = Inventory::unite(inventories);
        // What the other paths have yet to show may call for these.
        if !whole.traces.is_empty() || self.schedules.has_news() {
            whole.traces.extend(self.schedules.set_aside());
        }
        let mut totals = self.with_earlier(&whole.totals);
        totals.statistics.unfinished_paths = whole.traces.len() as u64;
        totals.coverage = image.edges.summary(image.program);
        Progress {
            totals,
            gaps: self.ledger.gaps(),
            frontier: DecisionTraces(whole.traces),
            edges: image.edges.sets(),
            bugs: self.ledger.bugs(),
            loop_records: whole.loop_records,
            has_run_seeds: self.seeds.left() == 0,
            concluded_seeds: self.seeds.concluded(),
            corpus: self.fuzzing.streams(),
            history: whole.history,
        }
    }
}
