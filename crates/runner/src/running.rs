//! The exhaustive search of `run` and `klee`: records what the engine finds, as it comes.

use std::collections::HashSet;

use lodestone_cases::{Place, Profile, Stop, Summary};
use lodestone_frontend::Cancel;
use lodestone_ir::Program;
use lodestone_search::{self as search, Checkpoint, Note, Observer, Progress, Status};

use crate::archive::Archive;
use crate::event::Listener;
use crate::exploration::{Context, Work};
use crate::{Error, Event, Result};

impl Context {
    pub fn run(
        &mut self,
        from: Progress,
        listener: &mut dyn Listener,
    ) -> Result<(Summary, Profile)> {
        let mut recorder = Recorder::new(
            &mut self.archive,
            &self.program,
            listener,
            &self.budget.cancel,
        );
        let outcome = search::explore(&self.program, &self.options, from, &mut recorder);
        let failure = recorder.failure;
        let outcome = outcome.map_err(|error| self.archive.give_up(error))?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        if outcome.seeds_left > 0 {
            let warning = format!(
                "the run stopped before {} of its seeds had ended, so their tests are unfinished and may crash",
                outcome.seeds_left
            );
            listener.hear(&self.archive.folder, Event::Warning(&warning))?;
        }
        if let Some(progress) = outcome.progress.filter(|_| outcome.stop != Stop::Exhausted) {
            (self.archive).save(&self.program, &Work::Run(Box::new(progress)))?;
        }
        (self.archive.timeline).note_coverage(outcome.totals.coverage.instructions_covered);
        let summary = (self.archive).summary(outcome.stop, outcome.totals, outcome.gaps);
        let profile = (self.archive).close(&summary, outcome.profile, &self.options)?;
        Ok((summary, profile))
    }
}

pub struct Recorder<'a> {
    archive: &'a mut Archive,
    program: &'a Program,
    listener: &'a mut dyn Listener,
    cancel: &'a Cancel,
    /// The program's warnings that are given only once, and were.
    warned: HashSet<(Place, String)>,
    /// The first result that could not be written. Nothing is recorded after it, since a checkpoint
    /// would then count tests that the folder lacks.
    pub failure: Option<Error>,
    pub wants_only_bugs: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(
        archive: &'a mut Archive,
        program: &'a Program,
        listener: &'a mut dyn Listener,
        cancel: &'a Cancel,
    ) -> Self {
        Recorder {
            archive,
            program,
            listener,
            cancel,
            warned: HashSet::new(),
            failure: None,
            wants_only_bugs: false,
        }
    }

    fn record(&mut self, event: search::Event) -> Result<()> {
        let folder = &self.archive.folder;
        match event {
            search::Event::Gap(_) if self.wants_only_bugs => Ok(()),
            search::Event::Test(test, _)
                if self.wants_only_bugs && !self.archive.is_new_bug(&test.ending) =>
            {
                Ok(())
            }
            search::Event::Test(test, footprint) if self.listener.wants(folder, &test) => (self
                .archive
                .add(self.program, &test, &footprint, self.listener))
            .map(drop),
            search::Event::Checkpoint(Checkpoint::Exhaustive(progress)) => {
                self.archive.save(self.program, &Work::Run(progress))
            }
            search::Event::Gap(gap) => self.listener.hear(folder, Event::Gap(&gap)),
            search::Event::Warning(text) => self.listener.hear(folder, Event::Warning(&text)),
            search::Event::Note(note) if is_new(&note, &mut self.warned) => {
                self.listener.hear(folder, Event::Note(&note))
            }
            search::Event::Output(descriptor, bytes) => self
                .listener
                .hear(folder, Event::Output(descriptor, &bytes)),
            _ => Ok(()),
        }
    }
}

fn is_new(note: &Note, warned: &mut HashSet<(Place, String)>) -> bool {
    match note {
        Note::Warning {
            place,
            text,
            once: true,
        } => warned.insert((place.clone(), text.clone())),
        _ => true,
    }
}

impl Observer for Recorder<'_> {
    fn event(&mut self, event: search::Event) {
        if self.failure.is_none() {
            self.failure = self.record(event).err();
        }
    }

    fn progress(&mut self, status: &Status) -> Option<Stop> {
        (self.archive).tell_progress(status, self.listener, self.cancel, &mut self.failure)
    }
}
