//! Keeps a run's results: its folder, the bugs that are in it, and its checkpoints.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use lodestone_cases::{
    self as cases, Bug, BugIdentity, Ending, FolderWriter, Gap, Grounds, ListedBug, Manifest,
    Profile, Record, Stop, Summary, TargetOutcome, Test,
};
use lodestone_ir::Program;
use lodestone_report::quote_sources;
use lodestone_search::{Footprint, Options, Status, Totals};

use crate::baseline::Baseline;
use crate::checkpoints::{Checkpoint, CheckpointStore};
use crate::event::Listener;
use crate::exploration::Work;
use crate::timeline::Timeline;
use crate::{Cancel, Error, Event, Result, WrittenTest};

pub struct Archive {
    pub folder: FolderWriter,
    pub manifest: Manifest,
    pub timeline: Timeline,
    /// Absent if the run cannot be resumed.
    pub store: Option<CheckpointStore>,
    bugs: Vec<ListedBug>,
    seen: HashSet<BugIdentity>,
    /// The faults whose programs may misuse the library.
    doubtful: Vec<ListedBug>,
    baseline: Baseline,
    /// Whether a bug that is neither known nor suppressed stops the search.
    pub stops_at_new_bug: bool,
    /// The first test that reaches the target.
    target_test: Option<String>,
    /// Whether this command created the folder.
    is_new: bool,
}

impl Archive {
    pub fn new(folder: FolderWriter, manifest: Manifest, is_resumable: bool) -> Self {
        Archive {
            folder,
            timeline: Timeline::new(&manifest),
            baseline: Baseline::new(&manifest),
            manifest,
            store: is_resumable.then(CheckpointStore::default),
            bugs: Vec::new(),
            seen: HashSet::new(),
            doubtful: Vec::new(),
            stops_at_new_bug: false,
            target_test: None,
            is_new: true,
        }
    }

    pub fn reopened(
        (folder, records): (FolderWriter, Vec<Record>),
        manifest: Manifest,
        timeline: Timeline,
        store: CheckpointStore,
    ) -> Self {
        let mut archive = Archive {
            timeline,
            store: Some(store),
            target_test: (records.iter().find(|it| it.reaches_target)).map(|it| it.test.clone()),
            is_new: false,
            ..Archive::new(folder, manifest, true)
        };
        for record in &records {
            if let Some(bug) = record
                .bug(&archive.manifest)
                .filter(|_| archive.is_new_bug(&record.ending))
            {
                (archive.baseline).judge(&archive.manifest, bug, record.quotes.fault.as_ref());
            }
            archive.list_bug(record);
        }
        archive
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn bugs(&self) -> usize {
        self.bugs.len()
    }

    pub fn has_reached_target(&self) -> bool {
        self.target_test.is_some()
    }

    pub fn is_new_bug(&self, ending: &Ending) -> bool {
        (self.manifest.bug_of(ending)).is_some_and(|bug| !self.seen.contains(&bug.identity()))
    }

    fn list_bug(&mut self, record: &Record) {
        if record.is_doubtful() {
            self.doubtful.extend(record.listed());
        } else if record
            .bug(&self.manifest)
            .is_some_and(|bug| self.seen.insert(bug.identity()))
        {
            self.bugs.extend(record.listed());
        }
    }

    /// Writes a test and tells of it, unless the folder has it. Gives the name of its file.
    pub fn add(
        &mut self,
        program: &Program,
        test: &Test,
        footprint: &Footprint,
        listener: &mut dyn Listener,
    ) -> Result<String> {
        let (path, reaches_target) = (footprint.path, footprint.reaches_target);
        let is_first_at_target = reaches_target && self.target_test.is_none();
        let new_bug =
            (self.manifest.bug_of(&test.ending)).filter(|_| self.is_new_bug(&test.ending));
        if let (None, Some(name)) = (new_bug, self.folder.earlier(test, path))
            && !is_first_at_target
        {
            return Ok(name.clone());
        }
        let record = Record {
            reaches_target,
            ..self.record(test.ending.clone(), Grounds::default())
        };
        let record = self.folder.add(test, path, record);
        let record = record.map_err(|error| self.explain(error))?;
        tracing::trace!(
            test = record.test,
            is_new_bug = new_bug.is_some(),
            "written"
        );
        self.timeline.note_written();
        self.list_bug(&record);
        if is_first_at_target {
            self.target_test = Some(record.test.clone());
        }
        let written = WrittenTest {
            path: self.path().join(&record.test),
            record: &record,
            new_bug,
            test,
            program,
            manifest: &self.manifest,
        };
        listener.hear(&self.folder, Event::Test(written))?;
        Ok(record.test)
    }

    /// Writes the program that leads to a bug, unless the folder has one. `source` is given the name of its file.
    pub fn add_program(
        &mut self,
        bug: &Bug,
        grounds: Grounds,
        source: impl FnOnce(&str) -> String,
    ) -> Result<Option<String>> {
        let is_doubted = grounds.cause.is_some()
            && self
                .doubtful
                .iter()
                .any(|it| it.bug.identity() == bug.identity());
        if is_doubted || self.seen.contains(&bug.identity()) {
            return Ok(None);
        }
        let record = self.record(Ending::Bug(Box::new(bug.clone())), grounds);
        let record = self
            .folder
            .add_program(record, source)
            .map_err(|error| self.explain(error))?;
        self.list_bug(&record);
        Ok(Some(record.test))
    }

    /// With the quotes and the standing of its bug, if that is new.
    fn record(&mut self, ending: Ending, grounds: Grounds) -> Record {
        let mut record = Record {
            grounds,
            ..Record::new(ending)
        };
        if let Some(bug) = record
            .ending
            .bug()
            .filter(|_| self.is_new_bug(&record.ending))
        {
            record.quotes = quote_sources(bug, &self.timeline.history().sources);
            if !record.is_doubtful() {
                record.standing =
                    self.baseline
                        .judge(&self.manifest, bug, record.quotes.fault.as_ref());
            }
        }
        record
    }

    pub fn reported(&self) -> &HashSet<BugIdentity> {
        &self.seen
    }

    /// Those that no valid sequence has reached since.
    pub fn doubtful(&self) -> Vec<ListedBug> {
        let is_open = |listed: &&ListedBug| !self.seen.contains(&listed.bug.identity());
        self.doubtful.iter().filter(is_open).cloned().collect()
    }

    /// Tells how far the search has come, and gives the reason to stop it, if there is one. `failure` has the
    /// first result that could not be written.
    pub fn tell_progress(
        &mut self,
        status: &Status,
        listener: &mut dyn Listener,
        cancel: &Cancel,
        failure: &mut Option<Error>,
    ) -> Option<Stop> {
        if failure.is_some() || cancel.is_cancelled() {
            return Some(Stop::Interrupted);
        }
        (self.timeline).note_coverage(status.totals.coverage.instructions_covered);
        let (tests, bugs) = (self.folder.tests(), self.bugs());
        *failure = listener
            .hear(
                &self.folder,
                Event::Progress {
                    status,
                    tests,
                    bugs,
                },
            )
            .err();
        let has_new_bug = self.stops_at_new_bug && self.bugs.iter().any(|it| it.standing.is_new());
        (failure.as_ref().map(|_| Stop::Interrupted))
            .or(listener.stop())
            .or(has_new_bug.then_some(Stop::FirstBug))
    }

    /// The work must account for every test that was added.
    pub fn save(&mut self, program: &Program, work: &Work) -> Result<()> {
        let Some(store) = &mut self.store else {
            return Ok(());
        };
        let checkpoint = Checkpoint {
            tests: self.folder.tests(),
            history: self.timeline.history(),
            work,
        };
        let began = Instant::now();
        let saved = store.save(&self.folder, program, &checkpoint);
        tracing::debug!(time = ?began.elapsed(), "saved a checkpoint");
        saved.map_err(|error| self.explain(error))
    }

    pub fn summary(&self, stop: Stop, totals: Totals, gaps: Vec<Gap>) -> Summary {
        Summary {
            stop,
            complete: stop == Stop::Exhausted && gaps.is_empty(),
            unchecked: crate::checks::unchecked(&self.manifest),
            partly_checked: self.manifest.partly_checked.clone(),
            gaps,
            paths: totals.paths,
            tests: self.folder.tests(),
            bugs: self.bugs.clone(),
            target: self.manifest.goal().map(|target| TargetOutcome {
                target,
                test: self.target_test.clone(),
            }),
            merges: totals.merges,
            marker_paths: None,
            interface: None,
            coverage: totals.coverage,
            statistics: totals.statistics,
        }
    }

    /// Ends the run. One that has nothing left needs its checkpoints no more.
    pub fn close(&self, summary: &Summary, profile: Profile, options: &Options) -> Result<Profile> {
        let profile = self.timeline.complete(profile, options);
        (self.folder.write_profile(&profile))
            .and_then(|()| self.folder.finish(summary))
            .and_then(|()| match summary.stop {
                Stop::Exhausted => CheckpointStore::clear(&self.folder),
                _ => Ok(()),
            })
            .map_err(|error| self.explain(error))?;
        Ok(profile)
    }

    /// Takes a new folder back if the program could not even start.
    pub fn give_up(&self, error: lodestone_search::Error) -> Error {
        if self.is_new && error.is_bad_input() {
            self.folder.discard();
        }
        error.into()
    }

    /// Adds to an error in writing how to go on.
    pub fn explain(&self, error: cases::Error) -> Error {
        match error {
            cases::Error::Write { .. } if self.store.is_some() => Error::internal(format!(
                "{error}\nThe results so far are kept. Once the folder can be written, `{}` goes on.",
                resume_command(self.path())
            )),
            _ => error.into(),
        }
    }
}

/// The command that goes on with this folder, quoted for a shell.
pub fn resume_command(folder: &Path) -> String {
    let path = folder.to_string_lossy();
    let word = shlex::try_quote(&path).unwrap_or_default();
    format!("lodestone resume {}", lodestone_report::printable(&word))
}
