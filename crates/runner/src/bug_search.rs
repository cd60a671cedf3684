//! The part of `cover` that looks only at what can really happen, and so has all the checks of `run`: the paths
//! from `main`, or a library's sequences of calls. It follows the search for marker paths.

use std::time::{Duration, Instant};

use lodestone_cases::{Folder, InterfaceOutcome, Stop};
use lodestone_search::{self as search, Checkpoints, CoverOptions, Covered, Tests, Totals};

use crate::event::Listener;
use crate::exploration::Context;
use crate::loading::{Lowering, load_program};
use crate::running::Recorder;
use crate::{Error, Event, Result};

/// Of a time limit.
const SHARE_OF_INTERFACE: f64 = 0.4;
const SHARE_OF_MAIN: f64 = 0.15;

/// In about nanoseconds. See `Policy::patience`.
const PATIENCE_FROM_MAIN: u64 = 500_000_000;

/// It is not worth loading the program for less.
const LEAST_TIME: Duration = Duration::from_millis(50);

/// The options for one part of the search, whose time runs from the moment when they were made.
pub struct PartOptions {
    options: search::Options,
    started: Instant,
}

impl PartOptions {
    /// With the time that the part's set-up has left.
    pub fn after_set_up(mut self) -> search::Options {
        let time = &mut self.options.resources.max_time;
        *time = time.map(|time| time.saturating_sub(self.started.elapsed()));
        self.options
    }
}

impl Context {
    fn starts_in_main(&self, cover: &CoverOptions) -> bool {
        let is_entry =
            cover.entry_points.is_empty() || cover.entry_points.iter().any(|it| it == "main");
        let has_more_checks = self.options.checks != self.archive.manifest.looked_for_in_cases();
        is_entry
            && has_more_checks
            && cover.functions.is_empty()
            && self.program.entry_body().is_some()
    }

    /// The part of a time limit that is kept for `search_for_bugs`.
    pub fn share_of_bugs(&self, cover: &CoverOptions) -> f64 {
        let interface = self
            .archive
            .manifest
            .interface
            .as_ref()
            .map(|_| SHARE_OF_INTERFACE);
        interface.unwrap_or(0.0)
            + if self.starts_in_main(cover) {
                SHARE_OF_MAIN
            } else {
                0.0
            }
    }

    /// Ends `kept` before the time limit. It notes in `covered` what it has done, and whether it was stopped.
    pub fn search_for_bugs(
        &mut self,
        cover: &CoverOptions,
        covered: &mut Covered,
        kept: Duration,
        listener: &mut dyn Listener,
    ) -> Result<Option<InterfaceOutcome>> {
        let (mut outcome, has_interface) = (None, self.archive.manifest.interface.is_some());
        if self.starts_in_main(cover) {
            let share = if has_interface { 0.25 } else { 1.0 };
            self.run_part(
                covered,
                kept,
                share,
                listener,
                |context, options, listener| context.search_from_main(options, listener),
            )?;
        }
        if has_interface {
            let suspects =
                Vec::from_iter(covered.bugs.iter().map(|found| found.listed(String::new())));
            self.run_part(
                covered,
                kept,
                1.0,
                listener,
                |context, options, listener| {
                    let (found, totals) = context.search_interface(options, &suspects, listener)?;
                    Ok((outcome.insert(found).stop, totals))
                },
            )?;
        }
        Ok(outcome)
    }

    /// The cases are safe without it, so what keeps it from starting is only a warning.
    fn run_part(
        &mut self,
        covered: &mut Covered,
        kept: Duration,
        share: f64,
        listener: &mut dyn Listener,
        part: impl FnOnce(&mut Self, PartOptions, &mut dyn Listener) -> Result<(Stop, Totals)>,
    ) -> Result<()> {
        let mut options = self.options.clone();
        let time = self
            .budget
            .time_left()
            .map(|left| left.saturating_sub(kept).mul_f64(share));
        (options.resources.max_time, options.resources.is_last_run) = (time, false);
        options.resources.checkpoints = Checkpoints::Never;
        if matches!(covered.stop, Stop::Interrupted | Stop::FirstBug) {
            return Ok(());
        } else if time.is_some_and(|time| time < LEAST_TIME) {
            covered.stop = Stop::Time;
            return Ok(());
        }
        let started = Instant::now();
        match part(self, PartOptions { options, started }, listener) {
            Ok((stop, totals)) => {
                covered.totals.statistics.seconds += totals.statistics.seconds;
                covered.totals.statistics.fuzzed_inputs += totals.statistics.fuzzed_inputs;
                if matches!(stop, Stop::Interrupted | Stop::FirstBug) {
                    covered.stop = stop;
                }
            }
            Err(Error::Cancelled) => covered.stop = Stop::Interrupted,
            Err(Error::Input(cause)) => {
                if self.budget.time_left().is_some_and(|left| left.is_zero()) {
                    covered.stop = Stop::Time;
                }
                let warning = format!("only the marker paths were searched: {cause}");
                listener.hear(&self.archive.folder, Event::Warning(&warning))?
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn search_from_main(
        &mut self,
        options: PartOptions,
        listener: &mut dyn Listener,
    ) -> Result<(Stop, Totals)> {
        let folder = Folder::open(self.archive.path())?;
        let program = load_program(
            &folder,
            self.clang.as_deref(),
            Lowering::AsRun,
            &self.budget,
            &mut |_| {},
        )?;
        let mut options = options.after_set_up();
        (options.policy.tests, options.policy.patience) = (Tests::None, Some(PATIENCE_FROM_MAIN));
        let mut recorder =
            Recorder::new(&mut self.archive, &program, listener, &self.budget.cancel);
        recorder.wants_only_bugs = true;
        let outcome = search::explore(&program, &options, Default::default(), &mut recorder)?;
        recorder
            .failure
            .map_or(Ok((outcome.stop, outcome.totals)), Err)
    }
}
