//! Runs tests as native code, in parallel, and says how each one ended.
//!
//! Nothing here consults the engine: a replay is an independent check of its results.

mod account;
mod build;
pub mod cases;
mod observed;
mod runner;
mod stage;
mod stubs;

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::ProgressBar;
use lodestone_cases::{Folder, Input, KTest, Record, Scene, SymbolicArguments};

use crate::console;
use crate::failure::{Failure, Result};
use crate::interrupt::Interrupt;
use account::Account;
use build::{Builds, Sanitizer};
pub use cases::harness_files;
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
    let build = |scratch: &Path| Builds::new(folder, records, settings, scratch);
    serve(
        folder,
        settings,
        records.len(),
        build,
        |replay, runner, index| {
            let record = &records[index];
            let path = folder.path().join(&record.test);
            let test = KTest::read(&path)?;
            let scene = replay.scene(&path, &test.inputs)?;
            let stage = replay.stage(&scene)?;
            let status = runner.run(Sanitizer::for_ending(&record.ending), &stage, &scene)?;
            let observed = Observed::new(status, &replay.report(&stage)?);
            let excuse = unmet_need(&scene).filter(|_| !observed.confirms(&record.ending));
            Ok(excuse.map_or(observed, Observed::Unreplayable))
        },
    )
}

/// Builds in a temporary folder, and then has the workers call `each` for `count` numbers.
fn serve<T: Send + Sync>(
    folder: &Folder,
    settings: &Settings,
    count: usize,
    build: impl FnOnce(&Path) -> Result<Builds>,
    each: impl Fn(&Replay, &mut Runner, usize) -> Result<T> + Sync,
) -> Result<Vec<Option<T>>> {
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
    let builds = build(scratch.path())?;
    for executable in builds.servers() {
        account
            .give(executable.parent().unwrap_or(executable))
            .map_err(cannot("share the build"))?;
    }
    let replay = Replay {
        account,
        files: folder.files()?,
        scratch: scratch.path().into(),
        folder,
        settings,
        options,
    };
    let (interrupt, progress) = (Interrupt::watch()?, ProgressBar::new(count as u64));
    let results: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut runner = Runner::new(&builds, &folder.manifest, settings, account)
            .map_err(cannot("create a pipe"))?;
        while !interrupt.requested() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = results.get(index) else {
                break;
            };
            let outcome = each(&replay, &mut runner, index);
            let _ = result.set(outcome.inspect_err(|_| next.store(count, Ordering::Relaxed))?);
            if !settings.verbose {
                progress.inc(1);
            }
        }
        Ok(())
    };
    let outcome = in_parallel(settings.jobs.get().min(count), work);
    progress.finish_and_clear();
    outcome.map(|()| results.into_iter().map(OnceLock::into_inner).collect())
}

fn in_parallel(workers: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(&work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a panic ends the process"))
    })
}

/// What the workers share.
struct Replay<'a> {
    folder: &'a Folder,
    settings: &'a Settings,
    options: SymbolicArguments,
    files: Vec<Vec<u8>>,
    account: Account,
    scratch: PathBuf,
}

impl Replay<'_> {
    /// `path` is the file that the inputs come from.
    fn scene<'s>(&'s self, path: &Path, inputs: &'s [Input]) -> Result<Scene<'s>> {
        Scene::new(&self.options, inputs).map_err(|problem| {
            Failure::input(format!(
                "{} does not fit the run's arguments: {problem}",
                path.display()
            ))
        })
    }

    fn stage(&self, scene: &Scene) -> Result<Stage> {
        let names = self
            .folder
            .manifest
            .files
            .iter()
            .map(|name| name.as_bytes());
        let files: Vec<_> = names.zip(self.files.iter().map(Vec::as_slice)).collect();
        Stage::set(&self.scratch, scene, &files, self.account)
            .map_err(cannot("create a test's files"))
    }

    fn report(&self, stage: &Stage) -> Result<String> {
        let report = stage.report().map_err(cannot("read a test's report"))?;
        if self.settings.verbose {
            console::forward(2, report.as_bytes());
        }
        Ok(report)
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
