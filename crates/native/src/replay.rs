//! Runs tests as native code, in parallel, and says how each one ended.

use std::fs::Permissions;
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lodestone_cases::{Folder, Input, KTest, Record, Scene, SymbolicArguments};

use crate::account::Account;
use crate::build::{Builds, Sanitizer, Tools, sanitizer_for};
use crate::error::{Error, Result, cannot};
use crate::launcher::Launcher;
use crate::programs::Programs;
use crate::test_folder::TestFolder;
use crate::{Observed, sandbox};

/// Takes what tests and sanitizers print. It is called from several threads.
pub type Output = Arc<dyn Fn(&[u8]) + Send + Sync>;

pub struct Settings {
    /// The user's own build of the program.
    pub executable: Option<PathBuf>,
    pub tools: Tools,
    /// Without the sandbox, the program has all the user's permissions.
    pub is_sandboxed: bool,
    /// For each test.
    pub timeout: Duration,
    pub jobs: NonZeroUsize,
    /// Without it their output is dropped, and reports have no source lines.
    pub output: Option<Output>,
    /// Called after each test.
    pub on_progress: Box<dyn Fn() + Send + Sync>,
}

/// Gives one result for each record: `None` if the replay was cancelled before it.
pub fn replay_tests(
    folder: &Folder,
    records: &[Record],
    settings: &Settings,
) -> Result<Vec<Option<Observed>>> {
    let (programs, inputs): (Vec<_>, Vec<_>) =
        records.iter().cloned().partition(Record::is_program);
    let mut of_inputs = match inputs.is_empty() && !programs.is_empty() {
        true => Vec::new().into_iter(),
        false => replay_inputs(folder, &inputs, settings)?.into_iter(),
    };
    let is_built_here = !programs.is_empty() && settings.executable.is_none();
    let programs = is_built_here
        .then(|| Programs::new(folder, settings))
        .transpose()?;
    let replay = |record: &Record| match &programs {
        _ if !record.is_program() => Ok(of_inputs.next().flatten()),
        _ if settings.tools.budget.cancel.is_cancelled() => Ok(None),
        Some(programs) => programs.replay(record),
        None => Ok(Some(Observed::Unreplayable(
            "calls into another build of the library",
        ))),
    };
    records.iter().map(replay).collect()
}

fn replay_inputs(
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
        |replay, launcher, index| {
            let record = &records[index];
            let sanitizer = match (
                sanitizer_for(&folder.manifest, &record.ending),
                &settings.executable,
            ) {
                (Some(sanitizer), _) => sanitizer,
                (None, Some(_)) => Sanitizer::Address,
                (None, None) => return Ok(Observed::WITHOUT_SANITIZER),
            };
            let path = folder.path().join(&record.test);
            let test = KTest::read(&path)?;
            let scene = replay.scene(&path, &test.inputs)?;
            let place = replay.test_folder(launcher, &scene)?;
            let status = launcher.run(sanitizer, record.ending.bug(), &place, &scene)?;
            let observed = Observed::new(status, &replay.report(&place)?);
            tracing::debug!(test = record.test, ?observed, "replayed");
            let excuse = unmet_need(&scene).filter(|_| !observed.confirms(&record.ending));
            Ok(excuse.map_or(observed, Observed::Unreplayable))
        },
    )
}

/// Builds in a temporary folder, and then has the workers call `each` for `count` numbers.
pub fn serve<T: Send + Sync>(
    folder: &Folder,
    settings: &Settings,
    count: usize,
    build: impl FnOnce(&Path) -> Result<Builds>,
    each: impl Fn(&Replay, &mut Launcher, usize) -> Result<T> + Sync,
) -> Result<Vec<Option<T>>> {
    let options =
        SymbolicArguments::parse(&folder.manifest.argument_bytes()).map_err(Error::input)?;
    if settings.is_sandboxed {
        sandbox::require()?;
    }
    // The sandbox compares paths with those that the kernel gives, which have no links.
    let scratch = std::env::temp_dir().canonicalize().and_then(|parent| {
        tempfile::Builder::new()
            .prefix("lodestone-replay-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
    });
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
    let results: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut launcher =
            Launcher::new(&builds, &folder.manifest, settings, account, scratch.path())
                .map_err(cannot("prepare to run tests"))?;
        while !settings.tools.budget.cancel.is_cancelled() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = results.get(index) else {
                break;
            };
            let outcome = each(&replay, &mut launcher, index);
            let _ = result.set(outcome.inspect_err(|_| next.store(count, Ordering::Relaxed))?);
            (settings.on_progress)();
        }
        Ok(())
    };
    let outcome = in_parallel(settings.jobs.get().min(count), work);
    outcome.map(|()| results.into_iter().map(OnceLock::into_inner).collect())
}

pub fn in_parallel(workers: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(&work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a panic ends the process"))
    })
}

/// What the workers share.
pub struct Replay<'a> {
    folder: &'a Folder,
    settings: &'a Settings,
    options: SymbolicArguments,
    files: Vec<Vec<u8>>,
    account: Account,
    scratch: PathBuf,
}

impl Replay<'_> {
    /// `path` is the file that the inputs come from.
    pub fn scene<'s>(&'s self, path: &Path, inputs: &'s [Input]) -> Result<Scene<'s>> {
        Scene::new(&self.options, inputs).map_err(|problem| {
            Error::input(format!(
                "{} does not fit the run's arguments: {problem}",
                path.display()
            ))
        })
    }

    pub fn test_folder(&self, launcher: &Launcher, scene: &Scene) -> Result<TestFolder> {
        let names = self
            .folder
            .manifest
            .files
            .iter()
            .map(|name| name.as_bytes());
        let files: Vec<_> = names.zip(self.files.iter().map(Vec::as_slice)).collect();
        TestFolder::create(&self.scratch, launcher.area(), scene, &files, self.account)
            .map_err(cannot("create a test's files"))
    }

    pub fn report(&self, place: &TestFolder) -> Result<String> {
        let report = place.report().map_err(cannot("read a test's report"))?;
        if let Some(output) = &self.settings.output {
            output(report.as_bytes());
        }
        Ok(report)
    }
}

/// What the test may depend on, and does not get natively.
pub fn unmet_need(scene: &Scene) -> Option<&'static str> {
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
