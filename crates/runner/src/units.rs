//! Work units: parts of a run that can be explored anywhere, with no folder and no clang.

use std::path::{Path, PathBuf};

use lodestone_cases::{Folder, Kind, Manifest, Readers, Sealed, Stamp, Stop, Test, write_whole};
use lodestone_frontend::{Budget, Cancel};
use lodestone_ir::Program;
use lodestone_search::{
    self as engine, BUILD, Checkpoints, Event, Footprint, Observer, Options, Premise, Status,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::checkpoints::{self, Checkpoint, CheckpointStore, foreign};
use crate::exploration::{Context, Work};
use crate::{Error, Exploration, Limits, Result, stored};

/// The body of a unit's file.
#[derive(Serialize, Deserialize)]
struct Contents {
    /// As JSON.
    options: String,
    manifest: Manifest,
    files: Vec<ByteBuf>,
    program: ByteBuf,
    work: Work,
}

/// The same, for a reader that does not explore it.
#[derive(Deserialize)]
struct OnlyWork {
    work: Work,
}

/// The body of a result's file.
#[derive(Serialize, Deserialize)]
pub(crate) enum Explored {
    Run {
        premise: Box<Premise>,
        progress: Box<engine::Progress>,
        tests: Vec<(Test, Footprint)>,
    },
    Cover(Box<engine::Findings>),
    /// The time was too short to get anywhere.
    Nothing,
}

pub struct Unit {
    options: Options,
    stamp: Stamp,
    program: Program,
    work: Work,
    budget: Budget,
    readers: Readers,
}

/// What `unit explore` prints.
#[derive(Serialize)]
pub struct UnitReport {
    paths: u64,
    left: usize,
    advanced: bool,
    seconds: f64,
}

/// Reads a unit or a result, which only the engine that made it can use.
pub(crate) fn read(path: &Path, kind: Kind) -> Result<Sealed> {
    let sealed = Sealed::read(path, kind)?;
    if sealed.stamp.engine != BUILD {
        return Err(Error::input(format!(
            "{} is from another build of Lodestone: every machine needs the same one",
            path.display()
        )));
    }
    Ok(sealed)
}

/// Decodes a checkpoint, a unit or a result of any build, and deals out its frontier. For the fuzz target.
pub fn decode_sealed(path: &Path) -> Option<usize> {
    let read = |kind| Sealed::read(path, kind).ok();
    let work = if let Some(checkpoint) = read(Kind::Checkpoint) {
        checkpoint.body::<Checkpoint>().ok()?.work
    } else if let Some(unit) = read(Kind::Unit) {
        let contents: Contents = unit.body().ok()?;
        _ = checkpoints::decode(&contents.program, path);
        contents.work
    } else {
        match read(Kind::Result)?.body().ok()? {
            Explored::Run { progress, .. } => Work::Run(progress),
            Explored::Cover(_) | Explored::Nothing => return None,
        }
    };
    match work {
        Work::Run(progress) => Some(progress.split(2, &[]).len()),
        Work::Cover(..) => None,
    }
}

impl Context {
    /// Of a folder that was reopened.
    fn stamp(&self) -> &Stamp {
        (self.archive.store.as_ref().and_then(CheckpointStore::stamp)).expect("reopening finds it")
    }

    /// Reads a unit or a result of this run.
    pub fn read_own(&self, path: &Path, kind: Kind) -> Result<Sealed> {
        let sealed = read(path, kind)?;
        match sealed.stamp == *self.stamp() {
            true => Ok(sealed),
            false => Err(foreign(path, self.archive.path())),
        }
    }
}

impl Exploration {
    /// Deals the work that the other units do not hold into at most `count` new ones, and gives each
    /// to `write`, with who may read it. A run that has reached its target has none.
    pub fn split(
        self,
        count: usize,
        others: &[PathBuf],
        mut write: impl FnMut(&[u8], Readers) -> Result<()>,
    ) -> Result<()> {
        let Exploration { mut context, work } = self;
        if context.archive.has_reached_target() {
            return Ok(());
        }
        let (mut runs, mut covers) = (Vec::new(), Vec::new());
        for path in others {
            match context.read_own(path, Kind::Unit)?.body::<OnlyWork>()?.work {
                Work::Run(progress) => runs.push(*progress),
                Work::Cover(_, findings) => covers.push(*findings),
            }
        }
        let parts: Vec<Work> = match &work {
            Work::Run(progress) => (progress.split(count, &runs).into_iter())
                .map(|part| Work::Run(Box::new(part)))
                .collect(),
            Work::Cover(cover, findings) => {
                (findings.split(&context.program, count, &covers).into_iter())
                    .map(|part| Work::Cover(cover.clone(), Box::new(part)))
                    .collect()
            }
        };
        let folder = Folder::open(context.archive.path())?;
        // This machine's default limit must not apply to the others.
        let settings: Option<stored::Settings> = folder.options()?;
        context.options.resources.max_memory =
            settings.and_then(|it| it.options.resources.max_memory);
        let files = folder.files()?;
        let mut contents = Contents {
            options: serde_json::to_string(&context.options).expect("they are plain data"),
            manifest: context.archive.manifest.clone(),
            files: files.into_iter().map(ByteBuf::from).collect(),
            program: checkpoints::encode(&context.program).into(),
            work,
        };
        parts.into_iter().try_for_each(|part| {
            contents.work = part;
            let unit = Sealed::encode(Kind::Unit, context.stamp(), &contents);
            write(&unit, contents.manifest.readers())
        })
    }
}

impl Unit {
    pub fn read(path: &Path, limits: &Limits) -> Result<Unit> {
        let (mut budget, sealed) = (limits.budget(), read(path, Kind::Unit)?);
        let contents: Contents = sealed.body()?;
        let files = contents.files.into_iter().map(ByteBuf::into_vec).collect();
        let mut options: Options = serde_json::from_str(&contents.options)
            .map_err(|error| lodestone_cases::Error::damaged(path)(error.to_string()))?;
        stored::restore(&mut options, &contents.manifest, files, Vec::new());
        if let Work::Cover(..) = contents.work {
            options.checks = contents.manifest.looked_for_in_cases();
        }
        limits.apply(&mut options.resources, &mut budget)?;
        options.resources.checkpoints = Checkpoints::AtTheEnd;
        options.world.forward_output = false;
        Ok(Unit {
            options,
            stamp: sealed.stamp,
            program: checkpoints::decode(&contents.program, path)?,
            work: contents.work,
            budget,
            readers: contents.manifest.readers(),
        })
    }

    /// Goes on until it is done, its time is over or it is cancelled, and then writes its result.
    pub fn explore(mut self, result: &Path) -> Result<UnitReport> {
        check_writable(result)?;
        let mut collector = Collector {
            cancel: &self.budget.cancel,
            tests: Vec::new(),
        };
        self.options.resources.max_time = self.budget.time_left();
        let (program, options) = (&self.program, &self.options);
        let (paths, left, explored) = match self.work {
            Work::Run(from) => {
                let premise = Box::new(Premise::of(&from));
                let outcome = engine::explore(program, options, *from, &mut collector)?;
                let progress = Box::new(outcome.progress.expect("the options ask for it"));
                let (paths, left) = (progress.totals.paths, progress.frontier.len());
                let explored = premise.is_behind(&progress).then_some(Explored::Run {
                    premise,
                    progress,
                    tests: collector.tests,
                });
                (paths, left, explored)
            }
            Work::Cover(cover, from) => {
                let before = from.work_done();
                let findings =
                    engine::cover(program, options, &cover, *from, &mut collector)?.findings;
                let (paths, left) = (findings.totals.paths, findings.left(program).len());
                let has_advanced = findings.work_done() > before;
                (
                    paths,
                    left,
                    has_advanced.then(|| Explored::Cover(Box::new(findings))),
                )
            }
        };
        let advanced = explored.is_some();
        let body = explored.unwrap_or(Explored::Nothing);
        let sealed = Sealed::encode(Kind::Result, &self.stamp, &body);
        write_whole(result, &sealed, self.readers)?;
        Ok(UnitReport {
            // A result with nothing in it counts no path.
            paths: if advanced {
                paths.completed + paths.failed
            } else {
                0
            },
            left,
            advanced,
            seconds: self.budget.spent().as_secs_f64(),
        })
    }
}

/// To find this out at the end would waste all the work.
fn check_writable(file: &Path) -> Result<()> {
    let refuse = |cause: String| Error::input(format!("cannot write {}: {cause}", file.display()));
    if file.is_dir() {
        return Err(refuse("it is a folder".into()));
    }
    let probe = tempfile::tempfile_in(file.with_file_name("."));
    probe.map(drop).map_err(|error| refuse(error.to_string()))
}

struct Collector<'a> {
    cancel: &'a Cancel,
    tests: Vec<(Test, Footprint)>,
}

impl Observer for Collector<'_> {
    fn event(&mut self, event: Event) {
        if let Event::Test(test, footprint) = event {
            self.tests.push((test, footprint));
        }
    }

    fn progress(&mut self, _: &Status) -> Option<Stop> {
        self.cancel.is_cancelled().then_some(Stop::Interrupted)
    }
}
