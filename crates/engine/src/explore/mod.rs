//! Runs a whole exploration: starts the workers, passes their results on, and stops them.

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
use crate::{Error, Names, Observer, Options, Outcome, Totals};
pub use machine::new_machine;
use pool::Pool;
use warden::Warden;
use worker::Worker;

const TICK: Duration = Duration::from_millis(50);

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
    /// Where the workers leave the names of their unfinished states, if those are wanted.
    unfinished: Option<&'p Mutex<Names>>,
}

/// Explores the program's paths until none is left or the run is stopped.
pub fn explore(
    program: &Program,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    run(program, options, observer, None, None)
}

/// Explores what lies below the named states, or else the whole program, and names the states that are
/// left. The outcome counts nothing that happened before those states.
pub fn explore_from(
    program: &Program,
    options: &Options,
    observer: &mut dyn Observer,
    start: Option<Names>,
) -> Result<(Outcome, Names), Error> {
    let unfinished = Mutex::default();
    let outcome = run(program, options, observer, start, Some(&unfinished))?;
    Ok((
        outcome,
        unfinished
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner),
    ))
}

fn run(
    program: &Program,
    options: &Options,
    observer: &mut dyn Observer,
    mut start: Option<Names>,
    unfinished: Option<&Mutex<Names>>,
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let image = Image::new(program, options.checks)?;
    let ledger = Ledger::default();
    let jobs = options.jobs.get();
    let run = Run {
        image: &image,
        options,
        ledger: &ledger,
        pool: Pool::new(jobs),
        totals: (0..jobs).map(|_| Mutex::default()).collect(),
        warden: Warden::new(options, &ledger, started),
        unfinished,
    };
    let mut watch = Watch {
        run: &run,
        started,
        coverage: (0, Coverage::default()),
    };
    std::thread::scope(|scope| {
        let (sender, events) = sync_channel(EVENT_BACKLOG);
        // Whatever goes wrong from here on, the workers must end for the scope to.
        let _stop_on_exit = StopOnDrop(&run);
        let warden = std::thread::Builder::new()
            .name("warden".into())
            .spawn_scoped(scope, || run.warden.keep_limits(|| run.pool.rouse()))
            .map_err(Error::Thread)?;
        let mut workers = Vec::new();
        for index in 0..jobs {
            let (run, sender, start) = (&run, sender.clone(), start.take());
            let thread = std::thread::Builder::new()
                .name(format!("worker {index}"))
                .stack_size(WORKER_STACK);
            workers.push(
                thread
                    .spawn_scoped(scope, move || {
                        let _stop_on_exit = StopOnDrop(run);
                        Worker::new(run, index, sender).work(start)
                    })
                    .map_err(Error::Thread)?,
            );
        }
        drop(sender);
        watch.until_done(events, observer);
        warden.thread().unpark();
        workers.into_iter().try_for_each(|worker| {
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })?;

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
    })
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
    started: Instant,
    /// With the number of edges that it was computed from.
    coverage: (u32, Coverage),
}

impl Watch<'_, '_> {
    fn until_done(&mut self, events: Receiver<Event>, observer: &mut dyn Observer) {
        let mut next_tick = self.started;
        loop {
            let now = Instant::now();
            if now >= next_tick {
                next_tick = now + TICK;
                self.run.ledger.clock.fetch_add(1, Relaxed);
                if let Some(reason) = observer.progress(&self.totals()) {
                    self.run.ledger.stop(reason);
                }
            }
            match events.recv_timeout(next_tick.saturating_duration_since(now)) {
                Ok(Event::Test(test)) => observer.test(test),
                Ok(Event::Gap(gap)) => observer.gap(&gap),
                Ok(Event::Note(note)) => observer.note(note),
                Ok(Event::Output(descriptor, bytes)) => observer.output(descriptor, &bytes),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn totals(&mut self) -> Totals {
        let image = self.run.image;
        let taken = image.edges.taken_count();
        if taken != self.coverage.0 {
            self.coverage = (taken, image.edges.summary(image.program));
        }
        let mut totals = Totals {
            coverage: self.coverage.1,
            ..Totals::default()
        };
        for worker in &self.run.totals {
            totals.add(&worker.lock().unwrap_or_else(PoisonError::into_inner));
        }
        totals.statistics.seconds = self.started.elapsed().as_secs_f64();
        totals
    }
}

impl Totals {
    pub(crate) fn add(&mut self, other: &Totals) {
        // A worker may have taken off paths that another counted.
        self.paths.completed = self.paths.completed.wrapping_add(other.paths.completed);
        self.paths.failed = self.paths.failed.wrapping_add(other.paths.failed);
        self.merges.standard += other.merges.standard;
        self.merges.quantified += other.merges.quantified;
        self.merges.incremental += other.merges.incremental;
        let (sum, other) = (&mut self.statistics, &other.statistics);
        sum.instructions += other.instructions;
        sum.forks += other.forks;
        sum.evicted_paths += other.evicted_paths;
        sum.unfinished_paths += other.unfinished_paths;
        sum.lost_paths = sum.lost_paths.wrapping_add(other.lost_paths);
        sum.excluded_paths = sum.excluded_paths.wrapping_add(other.excluded_paths);
        sum.solver_seconds += other.solver_seconds;
        for (tier, count) in &other.queries {
            *sum.queries.entry(tier.clone()).or_default() += count;
        }
    }
}
