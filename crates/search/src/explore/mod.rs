//! Runs a whole exploration: starts the workers, passes their results on, and stops them.

mod census;
mod evicted;
mod frontier;
mod hard;
mod machine;
mod pool;
mod relief;
mod warden;
mod worker;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lodestone_cases::{Coverage, Stop};
use lodestone_ir::Program;

use crate::findings::{Event, Ledger};
use crate::image::Image;
use crate::interpret::Counts;
use crate::pace::Pace;
use crate::{Checkpoints, Error, Observer, Options, Outcome, Progress, Totals};
use census::Census;
pub use machine::new_machine;
use pool::Pool;
use warden::Warden;
use worker::Worker;

const TICK: Duration = Duration::from_millis(50);

/// Counting the coverage walks the whole program, so it gets only this fraction of the time.
const TIME_PER_RECOUNT: u32 = 50;

/// Workers wait when the observer is this many results behind.
const EVENT_BACKLOG: usize = 256;

pub const WORKER_STACK: usize = 64 << 20;

/// What the workers share.
struct Run<'p> {
    image: &'p Image<'p>,
    options: &'p Options,
    ledger: &'p Ledger,
    pool: Pool<'p>,
    /// Each worker's latest totals.
    totals: Vec<Mutex<Totals>>,
    warden: Warden<'p>,
    census: Census<'p>,
    /// What was counted before this run.
    earlier: Totals,
    started: Instant,
}

/// Explores the paths that are left, until none is or the run is stopped.
pub fn explore(
    program: &Program,
    options: &Options,
    from: Progress,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let image = Image::new(program, options.checks)?;
    image.edges.restore(&from.edges);
    let ledger = Ledger::after(&from);
    let (mut start, mut earlier) = (Some(from.frontier), from.totals);
    earlier.statistics.unfinished_paths = 0;
    let jobs = options.resources.jobs.get();
    let run = Run {
        image: &image,
        options,
        ledger: &ledger,
        pool: Pool::new(jobs),
        totals: (0..jobs).map(|_| Mutex::default()).collect(),
        warden: Warden::new(options, &ledger, started),
        census: Census::default(),
        earlier,
        started,
    };
    let mut watch = Watch {
        run: &run,
        coverage: (0, Coverage::default()),
        next_recount: started,
    };
    let shares = std::thread::scope(|scope| {
        let (sender, events) = sync_channel(EVENT_BACKLOG);
        // Whatever goes wrong from here on, the workers must end for the scope to.
        let stop_on_exit = StopOnDrop(&run);
        let warden = std::thread::Builder::new()
            .name("warden".into())
            .spawn_scoped(scope, || run.warden.keep_limits(|| run.pool.rouse()))
            .map_err(Error::Thread)?;
        let mut workers = Vec::new();
        for index in 0..jobs {
            let (run, sender, lessons) = (&run, sender.clone(), from.lessons.clone());
            let start = start.take().unwrap_or_default();
            let thread = std::thread::Builder::new()
                .name(format!("worker {index}"))
                .stack_size(WORKER_STACK);
            workers.push(
                thread
                    .spawn_scoped(scope, move || {
                        let _stop_on_exit = StopOnDrop(run);
                        Worker::new(run, index, sender).work(start, lessons)
                    })
                    .map_err(Error::Thread)?,
            );
        }
        drop(sender);
        watch.until_done(events, observer);
        // The last worker may not have said so yet, and the warden would then nap again.
        drop(stop_on_exit);
        warden.thread().unpark();
        let joined = workers.into_iter().map(|worker| {
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        joined.collect::<Result<Vec<_>, _>>()
    })?;

    watch.recount_coverage();
    let totals = watch.totals();
    // A stop that came after the last path had ended lost nothing.
    let stop = ledger
        .stop_reason()
        .filter(|&stop| totals.statistics.unfinished_paths > 0 || stop == Stop::FirstBug);
    Ok(Outcome {
        stop: stop.unwrap_or(Stop::Exhausted),
        totals,
        gaps: ledger.gaps(),
        profile: ledger.profile(&image),
        progress: (options.resources.checkpoints != Checkpoints::Never)
            .then(|| run.progress(shares)),
    })
}

impl Run<'_> {
    /// The workers' totals, added to those from before.
    fn totals_with<'a>(&self, workers: impl IntoIterator<Item = &'a Mutex<Totals>>) -> Totals {
        let mut totals = self.earlier.clone();
        for worker in workers {
            totals.add(&worker.lock().unwrap_or_else(PoisonError::into_inner));
        }
        totals.statistics.seconds += self.started.elapsed().as_secs_f64();
        totals
    }
}

/// A thread that leaves, for whatever reason, must not leave the others waiting for it.
struct StopOnDrop<'a, 'p>(&'a Run<'p>);

impl Drop for StopOnDrop<'_, '_> {
    fn drop(&mut self) {
        self.0.ledger.stopping.store(true, Relaxed);
        self.0.pool.close();
    }
}

/// The thread that started the run: it talks to the observer.
struct Watch<'a, 'p> {
    run: &'a Run<'p>,
    /// With the number of edges that it was computed from.
    coverage: (u32, Coverage),
    next_recount: Instant,
}

impl Watch<'_, '_> {
    fn until_done(&mut self, events: Receiver<Event>, observer: &mut dyn Observer) {
        let (mut next_tick, mut pace) = (
            self.run.started,
            Pace::new(self.run.options.resources.checkpoints),
        );
        loop {
            if pace.is_due() {
                self.run.census.call();
                self.run.pool.rouse();
            }
            let now = Instant::now();
            if now >= next_tick {
                next_tick = now + TICK;
                self.run.ledger.clock.fetch_add(1, Relaxed);
                if now >= self.next_recount {
                    self.recount_coverage();
                    self.next_recount = now + TIME_PER_RECOUNT * now.elapsed();
                }
                if let Some(reason) = observer.progress(&crate::Status {
                    totals: self.totals(),
                    ..Default::default()
                }) {
                    self.run.ledger.stop(reason);
                }
            }
            let until = pace.next().map_or(next_tick, |due| due.min(next_tick));
            match events.recv_timeout(until.saturating_duration_since(now)) {
                Ok(Event::Test(test, footprint)) => {
                    observer.event(crate::Event::Test(test, footprint))
                }
                Ok(Event::Census(progress, delay)) => {
                    let began = Instant::now();
                    progress.into_iter().for_each(|progress| {
                        observer.event(crate::Event::Checkpoint(crate::Checkpoint::Exhaustive(
                            progress,
                        )))
                    });
                    pace.plan(delay + began.elapsed());
                }
                Ok(Event::Gap(gap)) => observer.event(crate::Event::Gap(gap)),
                Ok(Event::Note(note)) => observer.event(crate::Event::Note(note)),
                Ok(Event::Output(descriptor, bytes)) => {
                    observer.event(crate::Event::Output(descriptor, bytes))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn recount_coverage(&mut self) {
        let image = self.run.image;
        let taken = image.edges.taken_count();
        if taken != self.coverage.0 {
            self.coverage = (taken, image.edges.summary(image.program));
        }
    }

    fn totals(&self) -> Totals {
        Totals {
            coverage: self.coverage.1,
            ..self.run.totals_with(&self.run.totals)
        }
    }
}

impl Totals {
    /// A worker may have taken off paths that another counted.
    fn add_endings(&mut self, counts: Counts) {
        let (paths, statistics) = (&mut self.paths, &mut self.statistics);
        paths.completed = paths.completed.wrapping_add(counts.completed);
        paths.failed = paths.failed.wrapping_add(counts.failed);
        statistics.lost_paths = statistics.lost_paths.wrapping_add(counts.lost);
        statistics.excluded_paths = statistics.excluded_paths.wrapping_add(counts.excluded);
    }

    pub(crate) fn add(&mut self, other: &Totals) {
        self.add_endings(Counts {
            completed: other.paths.completed,
            failed: other.paths.failed,
            lost: other.statistics.lost_paths,
            excluded: other.statistics.excluded_paths,
            ..Counts::default()
        });
        self.merges.standard += other.merges.standard;
        self.merges.quantified += other.merges.quantified;
        self.merges.incremental += other.merges.incremental;
        let (sum, other) = (&mut self.statistics, &other.statistics);
        sum.instructions += other.instructions;
        sum.forks += other.forks;
        sum.evicted_paths += other.evicted_paths;
        sum.unfinished_paths += other.unfinished_paths;
        sum.seconds += other.seconds;
        sum.solver_seconds += other.solver_seconds;
        for (tier, count) in &other.queries {
            *sum.queries.entry(tier.clone()).or_default() += count;
        }
    }
}
