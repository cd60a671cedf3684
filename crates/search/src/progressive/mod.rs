//! Progressive symbolic execution: reaches each marker path from the least unconstrained state that
//! will do.
//!
//! The search is free to guess: it pins offsets, bounds its lazy objects and drops states. Nothing
//! that it finds is believed until the case has run concretely (`confirm`), and nothing is called
//! infeasible unless a proof that makes none of those guesses says so (`infeasible`).

mod advance;
mod atlas;
mod board;
mod bounds;
mod calls;
mod confirm;
mod extract;
mod findings;
mod guide;
mod infeasible;
mod job;
mod lazy;
mod queue;
mod schedule;
mod start;
mod stubs;
mod targets;
mod turn;
mod unknowns;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use lodestone_cases::{Bug, Case, Markers, Stop, Strategy};
use lodestone_ir::{FunctionId, Program};
use serde::{Deserialize, Serialize};

use crate::findings::Ledger;
use crate::image::Image;
use crate::pace::Pace;
use crate::{Checkpoint, Error, Event, Merge, Observer, Options, Policy, Status, Tests, Totals};
use atlas::Atlas;
use board::Board;
pub use findings::{CoverCombiner, Findings};

const TICK: Duration = Duration::from_millis(50);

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
    /// With what the fragment's state has to be, as C.
    pub bug: Option<(Bug, Vec<String>)>,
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
    /// What the fragment's state has to be, as C. Empty for a bug that the whole program reaches.
    pub assumptions: Vec<String>,
}

/// What every worker shares.
struct Campaign<'p> {
    image: &'p Image<'p>,
    options: &'p Options,
    cover: &'p CoverOptions,
    atlas: Atlas<'p>,
    board: Board,
    ledger: Ledger,
    entry_points: Vec<FunctionId>,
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

/// A name stands for every static function that has it.
fn named(program: &Program, names: &[String]) -> Result<Vec<FunctionId>, Error> {
    let mut found = Vec::new();
    for name in names {
        let before = found.len();
        let defined = program.user_bodies().map(|(id, _)| id);
        found.extend(defined.filter(|&id| program.functions[id].name == *name));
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
    let atlas = Atlas::new(program, &named(program, &cover.functions)?);
    let end = options
        .resources
        .max_time
        .and_then(|time| started.checked_add(time));
    // A part's steps are not hurried, since another part goes on with those that it leaves.
    let deadline = end.filter(|_| from.agenda.assignment.is_none());
    let campaign = Campaign {
        image: &image,
        // A case needs one exact trace, and is written by the board.
        options: &Options {
            policy: Policy {
                merge: Merge::None,
                tests: Tests::None,
                ..options.policy.clone()
            },
            ..options.clone()
        },
        cover,
        board: Board::new(&atlas, from),
        atlas,
        ledger: Ledger::default(),
        entry_points: entry_points(program, cover)?,
        deadline,
    };
    let ran_out = std::thread::scope(|scope| {
        let (running, ended) = channel::<()>();
        let scheduler = std::thread::Builder::new()
            .spawn_scoped(scope, || {
                let _running = running;
                schedule::run(&campaign)
            })
            .map_err(Error::Thread)?;
        let mut pace = Pace::new(options.resources.checkpoints);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            campaign.keep_limits(end);
            if let Some(reason) = observer.progress(&Status {
                marker_paths: campaign.board.progress(&campaign.atlas),
                ..Status::default()
            }) {
                campaign.ledger.stop(reason);
            }
            if pace.is_due() {
                let (began, mut findings) = (Instant::now(), campaign.board.findings());
                findings.totals.statistics.seconds += started.elapsed().as_secs_f64();
                observer.event(Event::Checkpoint(Checkpoint::Progressive(Box::new(
                    findings,
                ))));
                pace.plan(began.elapsed());
            }
        }
        (scheduler.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    let stop = match campaign.ledger.stop_reason() {
        Some(reason @ (Stop::Interrupted | Stop::FirstBug)) => reason,
        _ if ran_out && campaign.board.has_open_paths() => Stop::Time,
        _ => Stop::Exhausted,
    };
    let mut spent = Totals::default();
    spent.statistics.seconds = started.elapsed().as_secs_f64();
    campaign.board.count(&spent);
    Ok(campaign
        .board
        .finish(&campaign.atlas, options.policy.tests, stop))
}

impl Campaign<'_> {
    fn keep_limits(&self, end: Option<Instant>) {
        if end.is_some_and(|end| Instant::now() >= end) {
            self.ledger.stop(Stop::Time);
        }
        if let Some(limit) = self.options.resources.max_memory {
            let used = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
            self.board.set_short_of_memory(used > limit / 4 * 3);
        }
    }

    fn is_stopping(&self) -> bool {
        self.ledger.stop_reason().is_some()
    }
}
