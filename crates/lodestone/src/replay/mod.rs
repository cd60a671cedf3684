//! Runs tests as native code, in parallel, and says how each one ended.
//!
//! Nothing here consults the engine: a replay is an independent check of its results.

mod account;
mod build;
mod observed;
mod runner;
mod stage;
mod stubs;

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::ProgressBar;
use lodestone_cases::{Folder, KTest, Record, Scene, SymbolicArguments};

use crate::console;
use crate::failure::{Failure, Result};
use crate::interrupt::Interrupt;
use account::Account;
use build::{Builds, Sanitizer};
pub use observed::Observed;
use runner::Runner;
use stage::Stage;

/// The C source of `klee.h`'s functions for a native build.
pub const LIBRARY: &str = include_str!("native/library.c");

pub struct Settings {
    /// The user's own build of the program.
    pub executable: Option<PathBuf>,
    pub clang: Option<PathBuf>,
    pub timeout: Duration,
    pub jobs: NonZeroUsize,
    /// Whether to show what the program and the sanitizer print.
    pub verbose: bool,
}

/// Gives one result for each record: `None` if the replay was interrupted before it.
pub fn run(
    folder: &Folder,
    records: &[Record],
    settings: &Settings,
) -> Result<Vec<Option<Observed>>> {
    let options =
        SymbolicArguments::parse(&folder.manifest.argument_bytes()).map_err(Failure::input)?;
    let scratch = tempfile::Builder::new()
        .prefix("lodestone-replay-")
        .tempdir();
    let scratch = scratch.map_err(cannot("create a temporary folder"))?;
    // The user's own build writes its coverage counts among the user's files.
    let account = match settings.executable {
        Some(_) => Account::Ours,
        None => Account::least_privileged(scratch.path()),
    };
    let builds = Builds::new(folder, records, settings, scratch.path())?;
    for executable in builds.servers() {
        account
            .give(executable.parent().unwrap_or(executable))
            .map_err(cannot("share the build"))?;
    }
    let replay = Replay {
        builds,
        account,
        files: folder.files()?,
        scratch: scratch.path().into(),
        interrupt: Interrupt::watch()?,
        progress: ProgressBar::new(records.len() as u64),
        next: AtomicUsize::new(0),
        results: records.iter().map(|_| OnceLock::new()).collect(),
        folder,
        records,
        settings,
        options,
    };
    let outcome = std::thread::scope(|scope| {
        let workers = 0..settings.jobs.get().min(records.len());
        let workers: Vec<_> = workers.map(|_| scope.spawn(|| replay.work())).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a panic ends the process"))
    });
    replay.progress.finish_and_clear();
    outcome.map(|()| {
        replay
            .results
            .into_iter()
            .map(OnceLock::into_inner)
            .collect()
    })
}

struct Replay<'a> {
    folder: &'a Folder,
    records: &'a [Record],
    settings: &'a Settings,
    options: SymbolicArguments,
    files: Vec<Vec<u8>>,
    builds: Builds,
    account: Account,
    scratch: PathBuf,
    interrupt: Interrupt,
    progress: ProgressBar,
    /// The first record that no worker has taken.
    next: AtomicUsize,
    results: Vec<OnceLock<Observed>>,
}

impl Replay<'_> {
    fn work(&self) -> Result<()> {
        let mut runner = Runner::new(
            &self.builds,
            &self.folder.manifest,
            self.settings,
            self.account,
        )
        .map_err(cannot("create a pipe"))?;
        while !self.interrupt.requested() {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(record) = self.records.get(index) else {
                break;
            };
            let observed = self.replay(&mut runner, record).inspect_err(|_| {
                self.next.store(self.records.len(), Ordering::Relaxed);
            })?;
            let _ = self.results[index].set(observed);
            if !self.settings.verbose {
                self.progress.inc(1);
            }
        }
        Ok(())
    }

    fn replay(&self, runner: &mut Runner, record: &Record) -> Result<Observed> {
        let path = self.folder.path().join(&record.test);
        let test = KTest::read(&path)?;
        let scene = Scene::new(&self.options, &test.inputs).map_err(|problem| {
            Failure::input(format!(
                "{} does not fit the run's arguments: {problem}",
                path.display()
            ))
        })?;
        let names = self
            .folder
            .manifest
            .files
            .iter()
            .map(|name| name.as_bytes());
        let files: Vec<_> = names.zip(self.files.iter().map(Vec::as_slice)).collect();
        let stage = Stage::set(&self.scratch, &scene, &files, self.account)
            .map_err(cannot("create a test's files"))?;
        let status = runner.run(Sanitizer::for_ending(&record.ending), &stage, &scene)?;
        let report = stage.report().map_err(cannot("read a test's report"))?;
        if self.settings.verbose {
            console::forward(2, report.as_bytes());
        }
        let observed = Observed::new(status, &report);
        let excuse = unmet_need(&scene).filter(|_| !observed.confirms(&record.ending));
        Ok(excuse.map_or(observed, Observed::Unreplayable))
    }
}

/// What the test may depend on, and does not get natively.
fn unmet_need(scene: &Scene) -> Option<&'static str> {
    if scene.failures.calls.iter().any(|&call| call > 0) {
        Some("a failure inside stdio")
    } else if scene
        .stdin
        .iter()
        .chain(&scene.stdout)
        .any(|stream| !stream.is_regular())
    {
        Some("a standard stream that is not a regular file")
    } else {
        None
    }
}

fn cannot<E: Display>(action: &str) -> impl Fn(E) -> Failure {
    move |error| Failure::internal(format!("cannot {action}: {error}"))
}
