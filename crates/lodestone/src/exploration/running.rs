//! Explores a program's paths, and records what the engine finds.

use std::collections::HashSet;

use lodestone_cases::{FolderWriter, Gap, Place, Profile, Record, Stop, Summary, Test};
use lodestone_ir::Program;
use lodestone_search::{Checkpoint, Event, Note, Observer, Progress, Status, Totals};

use super::{Archive, Exploration, Work, start_clock};
use crate::failure::{Failure, Result};
use crate::interrupt::Interrupt;

/// Shows a run as it goes. An error stops the run.
pub trait Presenter {
    /// Whether the test should be written.
    fn wants(&mut self, _: &Test) -> bool {
        true
    }
    /// `new_bug` is set for the first test of each kind and place of bug.
    fn test(
        &mut self,
        folder: &FolderWriter,
        record: &Record,
        test: &Test,
        new_bug: bool,
    ) -> Result<()>;
    fn gap(&mut self, gap: &Gap);
    fn note(&mut self, note: Note);
    fn output(&mut self, descriptor: u32, bytes: &[u8]);
    /// Returning `Some` stops the run, for that reason.
    fn progress(
        &mut self,
        folder: &FolderWriter,
        totals: &Totals,
        bugs: usize,
    ) -> Result<Option<Stop>>;
}

impl Exploration {
    pub fn run(
        &mut self,
        from: Progress,
        presenter: &mut dyn Presenter,
    ) -> Result<(Summary, Profile)> {
        start_clock(&mut self.options, self.started);
        self.archive.folder.retract_summary()?;
        let mut recorder = Recorder {
            archive: &mut self.archive,
            program: &self.program,
            presenter,
            interrupt: &self.interrupt,
            warned: HashSet::new(),
            failure: None,
        };
        let outcome = lodestone_search::explore(&self.program, &self.options, from, &mut recorder);
        let failure = recorder.failure;
        let outcome = outcome.map_err(|error| self.archive.give_up(error))?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        if let Some(progress) = outcome.progress.filter(|_| outcome.stop != Stop::Exhausted) {
            (self.archive).save(&self.program, &Work::Run(Box::new(progress)))?;
        }
        let summary = self
            .archive
            .summary(outcome.stop, outcome.totals, outcome.gaps);
        let profile = self
            .archive
            .close(&summary, outcome.profile, &self.options)?;
        Ok((summary, profile))
    }
}

struct Recorder<'a> {
    archive: &'a mut Archive,
    program: &'a Program,
    presenter: &'a mut dyn Presenter,
    interrupt: &'a Interrupt,
    /// The warnings that are given only once, and were.
    warned: HashSet<(Place, String)>,
    /// The first result that could not be written.
    failure: Option<Failure>,
}

impl Recorder<'_> {
    fn note(&mut self, note: Note) {
        let is_repeat = match &note {
            Note::Warning {
                place,
                text,
                once: true,
            } => !self.warned.insert((place.clone(), text.clone())),
            _ => false,
        };
        if !is_repeat {
            self.presenter.note(note);
        }
    }
}

impl Observer for Recorder<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Gap(gap) => self.presenter.gap(&gap),
            Event::Note(note) => self.note(note),
            Event::Output(descriptor, bytes) => self.presenter.output(descriptor, &bytes),
            // A checkpoint would then count tests that the folder lacks.
            _ if self.failure.is_some() => {}
            Event::Test(test, footprint) if self.presenter.wants(&test) => {
                self.failure = self
                    .archive
                    .add(&test, footprint.path, self.presenter)
                    .err();
            }
            Event::Checkpoint(Checkpoint::Exhaustive(progress)) => {
                self.failure = self.archive.save(self.program, &Work::Run(progress)).err();
            }
            _ => {}
        }
    }

    fn progress(&mut self, Status { totals, .. }: &Status) -> Option<Stop> {
        if self.failure.is_some() || self.interrupt.requested() {
            return Some(Stop::Interrupted);
        }
        if self.archive.has_met_goal() {
            return Some(Stop::FirstBug);
        }
        (self.archive.chronicle).note_coverage(totals.coverage.instructions_covered);
        self.presenter
            .progress(&self.archive.folder, totals, self.archive.bugs())
            .unwrap_or_else(|failure| {
                self.failure = Some(failure);
                Some(Stop::Interrupted)
            })
    }
}
