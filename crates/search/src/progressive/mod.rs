//! Progressive symbolic execution: reaches each marker path from the least unconstrained state that
//! will do.
//!
//! The search is free to guess: it pins offsets, bounds its lazy objects and drops states. Nothing
//! that it finds is believed until the case has run concretely (`confirm`), and nothing is called
//! infeasible unless a proof that makes none of those guesses says so (`infeasible`).

mod advance;
mod analysis;
mod bounds;
mod calls;
mod confirm;
mod extract;
mod findings;
mod grounds;
mod guide;
mod infeasible;
mod job;
mod lazy;
mod load;
mod possible;
mod queue;
mod schedule;
mod start;
mod stubs;
mod summary;
mod targets;
mod task;
mod tracker;
mod unknowns;
mod worker;

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use lodestone_cases::{
    Bug, Case, Grounds, ListedBug, Markers, ReachedFrom, Standing, Stop, Strategy,
};
use lodestone_exec::Image;
use lodestone_ir::{FunctionId, Program};
use serde::{Deserialize, Serialize};

use crate::pool::{self, Sender, Session};
use crate::{Checkpoint, Error, Event, Observer, Options, Status, Totals};
use analysis::Analysis;
pub use findings::{CoverCombiner, Findings};
use possible::PossibleValues;
use schedule::{Schedule, Task};
use tracker::Tracker;
use worker::Worker;

/// They are stored with a run, under these names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct CoverOptions {
    pub preset: Preset,
    /// By default `main`, or without one every function that other files can call.
    pub entry_points: Vec<String>,
    /// The functions whose paths are wanted. By default, all.
    pub functions: Vec<String>,
    /// How many pointers may lie between a variable and a new lazy object.
    pub lazy_depth: u32,
}

impl Default for CoverOptions {
    fn default() -> Self {
        CoverOptions {
            preset: Preset::default(),
            entry_points: Vec::new(),
            functions: Vec::new(),
            lazy_depth: 4,
        }
    }
}

/// Which strategies are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// `cs`: only the inputs of the entry points.
    Classic,
    /// `uc`: also each function's arguments and the globals.
    UnderConstrained,
    /// `fn`: straight from the entry points to stubs and to starts inside functions.
    Function,
    /// `pg`: all four.
    #[default]
    Progressive,
}

impl Preset {
    fn uses(self, strategy: Strategy) -> bool {
        match self {
            Preset::Classic => strategy == Strategy::Inputs,
            Preset::UnderConstrained => strategy <= Strategy::External,
            Preset::Function => strategy != Strategy::External,
            Preset::Progressive => true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CoverProgress {
    pub covered: u64,
    pub infeasible: u64,
    pub total: u64,
    pub bugs: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundCase {
    pub case: Case,
    pub bug: Option<(Bug, Grounds)>,
}

#[derive(Clone, Debug)]
pub struct Covered {
    pub stop: Stop,
    pub markers: Markers,
    pub cases: Vec<Case>,
    pub bugs: Vec<CoverBug>,
    pub totals: Totals,
    pub findings: Findings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CoverBug {
    pub bug: Bug,
    /// A position in `Covered::cases`.
    pub case: usize,
    /// Empty for a bug that the whole program reaches.
    pub grounds: Grounds,
}

impl CoverBug {
    /// As the fault of a fragment, whose case is in the file `test`.
    pub fn listed(&self, test: String) -> ListedBug {
        ListedBug {
            bug: self.bug.clone(),
            test,
            reached_from: ReachedFrom::Fragment,
            standing: Standing::New,
            grounds: self.grounds.clone(),
        }
    }
}

/// What every worker shares.
struct Progressive<'p> {
    session: &'p Session<'p>,
    cover: &'p CoverOptions,
    analysis: Analysis<'p>,
    tracker: Tracker,
    schedule: Mutex<Schedule>,
    entry_points: Vec<FunctionId>,
    /// Worked out at the first fault of a fragment.
    possible: OnceLock<PossibleValues>,
    /// Whether a worker has run the user's seeds.
    has_run_seeds: AtomicBool,
    /// The end of the time that the steps share.
    deadline: Option<Instant>,
}

impl CoverOptions {
    /// Fails if the program has no functions, or none of a name that the options give.
    pub fn check(&self, program: &Program) -> Result<(), Error> {
        program.user_bodies().next().ok_or(Error::NoFunctions)?;
        named(program, &self.entry_points)?;
        named(program, &self.functions).map(drop)
    }
}

/// A name stands for every overload and static function that has it.
fn named(program: &Program, names: &[String]) -> Result<Vec<FunctionId>, Error> {
    let mut found = Vec::new();
    for name in names {
        let before = found.len();
        let defined = program.user_bodies().map(|(id, _)| id);
        found.extend(
            defined.filter(|&id| lodestone_ir::is_called(&program.functions[id].name, name)),
        );
        if found.len() == before {
            return Err(Error::NoSuchFunction(name.clone()));
        }
    }
    Ok(found)
}

fn entry_points(program: &Program, cover: &CoverOptions) -> Result<Vec<FunctionId>, Error> {
    if !cover.entry_points.is_empty() {
        return named(program, &cover.entry_points);
    }
    if program.user_body(program.entry).is_some() {
        return Ok(vec![program.entry]);
    }
    let defined = program.user_bodies().map(|(id, _)| id);
    Ok(defined
        .filter(|&id| program.functions[id].exported)
        .collect())
}

/// The program's marker paths, of which none is reached yet.
pub fn markers(program: &Program) -> Markers {
    let analysis = Analysis::new(program, &[]);
    Tracker::new(&analysis, Findings::default()).markers(&analysis)
}

/// Covers the program's marker paths that are still open.
pub fn cover(
    program: &Program,
    options: &Options,
    cover: &CoverOptions,
    from: Findings,
    observer: &mut dyn Observer,
) -> Result<Covered, Error> {
    let started = Instant::now();
    cover.check(program)?;
    let image = Image::new(program, options.checks)?.with_probes();
    let session = Session::new(image, options, started);
    let analysis = Analysis::new(program, &named(program, &cover.functions)?);
    // A part's steps are not hurried, since another part goes on with those that it leaves.
    let deadline = (session.monitor.deadline()).filter(|_| from.agenda.assignment.is_none());
    let (tracker, entry_points) = (Tracker::new(&analysis, from), entry_points(program, cover)?);
    observer.event(Event::Markers(Box::new(tracker.markers(&analysis))));
    let shared = Progressive {
        session: &session,
        cover,
        schedule: Mutex::new(Schedule::new(
            &analysis,
            &tracker,
            &entry_points,
            options.policy.seed,
        )),
        tracker,
        analysis,
        entry_points,
        possible: OnceLock::new(),
        has_run_seeds: false.into(),
        deadline,
    };
    let (mut totals, _) = pool::run(&session.monitor, &shared, observer)?;
    let stop = match session.monitor.stop_reason() {
        Some(reason @ (Stop::Interrupted | Stop::FirstBug)) => reason,
        _ if shared.schedule().was_cut_short() && shared.tracker.has_open_paths() => Stop::Time,
        _ => Stop::Exhausted,
    };
    totals.statistics.seconds = started.elapsed().as_secs_f64();
    shared.tracker.count(&totals);
    Ok((shared.tracker).finish(&shared.analysis, options.policy.tests, stop))
}

impl<'p> pool::Strategy<'p> for Progressive<'p> {
    type Work = Task;
    /// A task that is under way is no part of a checkpoint, but its cases are.
    type Inventory = Totals;
    type Worker = Worker<'p>;

    fn worker(&'p self, _: usize, sender: Sender) -> Worker<'p> {
        Worker::new(self, sender)
    }

    fn more_work(&self) -> Vec<Task> {
        self.schedule().next_tasks(self)
    }

    fn checkpoint(&self, inventories: Vec<Totals>, _: &[Task]) -> Checkpoint {
        let mut findings = self.tracker.findings();
        (inventories.iter()).for_each(|totals| findings.totals.add(totals));
        findings.totals.statistics.seconds += self.session.monitor.started.elapsed().as_secs_f64();
        Checkpoint::Progressive(Box::new(findings))
    }

    fn status(&self, totals: Totals) -> Status {
        Status {
            totals,
            marker_paths: self.tracker.progress(&self.analysis),
            ..Status::default()
        }
    }
}

impl Progressive<'_> {
    fn schedule(&self) -> std::sync::MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn possible(&self) -> &PossibleValues {
        let (analysis, may_fail) = (&self.analysis, self.session.options.world.malloc_may_fail);
        (self.possible).get_or_init(|| {
            PossibleValues::new(
                analysis.program,
                &analysis.graph,
                &self.entry_points,
                may_fail,
            )
        })
    }

    fn is_stopping(&self) -> bool {
        self.session.monitor.signals.is_stopping()
    }
}
