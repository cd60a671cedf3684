//! Keeps a run's results: its folder, the bugs that are in it, and its checkpoints.

use std::collections::HashSet;
use std::path::Path;

use lodestone_cases::{
    self as cases, BugIdentity, Ending, FolderWriter, Gap, ListedBug, Manifest, Profile, Quotes,
    ReachedFrom, Record, Stop, Summary, Test,
};
use lodestone_ir::Program;
use lodestone_search::{Checkpoints, Options, Totals};

use super::checkpoints::{Checkpoint, Store};
use super::chronicle::Chronicle;
use super::{Presenter, Work};
use crate::failure::{Failure, Result};

pub struct Archive {
    pub folder: FolderWriter,
    pub manifest: Manifest,
    pub(super) chronicle: Chronicle,
    /// Absent if the run cannot be resumed.
    pub(super) store: Option<Store>,
    bugs: Vec<ListedBug>,
    seen: HashSet<BugIdentity>,
    /// Whether this command created the folder.
    is_new: bool,
}

impl Archive {
    pub fn new(
        folder: FolderWriter,
        manifest: Manifest,
        program: &Program,
        options: &Options,
    ) -> Self {
        Archive {
            folder,
            manifest,
            chronicle: Chronicle::new(program),
            store: (options.resources.checkpoints != Checkpoints::Never).then(Store::default),
            bugs: Vec::new(),
            seen: HashSet::new(),
            is_new: true,
        }
    }

    pub(super) fn reopened(
        (folder, records): (FolderWriter, Vec<Record>),
        manifest: Manifest,
        chronicle: Chronicle,
        store: Store,
    ) -> Self {
        let mut archive = Archive {
            folder,
            manifest,
            chronicle,
            store: Some(store),
            bugs: Vec::new(),
            seen: HashSet::new(),
            is_new: false,
        };
        records.iter().for_each(|record| archive.list_bug(record));
        archive
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn bugs(&self) -> usize {
        self.bugs.len()
    }

    pub(super) fn has_met_goal(&self) -> bool {
        (self.bugs.iter()).any(|listed| self.manifest.is_goal(&listed.bug))
    }

    pub(super) fn is_new_bug(&self, ending: &Ending) -> bool {
        (self.manifest.bug_of(ending)).is_some_and(|bug| !self.seen.contains(&bug.identity()))
    }

    fn list_bug(&mut self, record: &Record) {
        let bug = self.manifest.bug_of(&record.ending);
        let new_bug = bug.filter(|bug| self.seen.insert(bug.identity()));
        self.bugs.extend(new_bug.map(|bug| ListedBug {
            bug: bug.clone(),
            test: record.test.clone(),
            reached_from: ReachedFrom::Entry,
            assumptions: Vec::new(),
        }));
    }

    /// Writes and shows a test, unless the folder has it.
    pub(super) fn add(
        &mut self,
        test: &Test,
        path: Option<u64>,
        presenter: &mut dyn Presenter,
    ) -> Result<()> {
        let is_new_bug = self.is_new_bug(&test.ending);
        let quotes = match &test.ending {
            Ending::Bug(bug) if is_new_bug => lodestone_report::quote_sources(bug),
            _ if self.folder.earlier(test, path).is_some() => return Ok(()),
            _ => Quotes::default(),
        };
        let record = self.folder.add(test, path, quotes);
        let record = record.map_err(|error| self.explain(error))?;
        self.chronicle.note_written();
        self.list_bug(&record);
        presenter.test(&self.folder, &record, test, is_new_bug)
    }

    /// The work must account for every test that was added.
    pub(super) fn save(&mut self, program: &Program, work: &Work) -> Result<()> {
        let Some(store) = &mut self.store else {
            return Ok(());
        };
        let checkpoint = Checkpoint {
            tests: self.folder.tests(),
            history: self.chronicle.history(),
            work,
        };
        let saved = store.save(&self.folder, program, &checkpoint);
        saved.map_err(|error| self.explain(error))
    }

    pub(super) fn summary(&self, stop: Stop, totals: Totals, gaps: Vec<Gap>) -> Summary {
        Summary {
            stop,
            complete: stop == Stop::Exhausted && gaps.is_empty(),
            gaps,
            paths: totals.paths,
            tests: self.folder.tests(),
            bugs: self.bugs.clone(),
            merges: totals.merges,
            marker_paths: None,
            coverage: totals.coverage,
            statistics: totals.statistics,
        }
    }

    /// Ends the run. One that has nothing left needs its checkpoints no more.
    pub(super) fn close(
        &self,
        summary: &Summary,
        profile: Profile,
        options: &Options,
    ) -> Result<Profile> {
        let profile = self.chronicle.complete(profile, options);
        (self.folder.write_profile(&profile))
            .and_then(|()| self.folder.finish(summary))
            .and_then(|()| match summary.stop {
                Stop::Exhausted => Store::clear(&self.folder),
                _ => Ok(()),
            })
            .map_err(|error| self.explain(error))?;
        Ok(profile)
    }

    /// Takes a new folder back if the program could not even start.
    pub(super) fn give_up(&self, error: lodestone_search::Error) -> Failure {
        if self.is_new && error.is_bad_input() {
            self.folder.discard();
        }
        error.into()
    }

    /// Adds to an error in writing how to go on.
    pub(super) fn explain(&self, error: cases::Error) -> Failure {
        match error {
            cases::Error::Write { .. } if self.store.is_some() => Failure::internal(format!(
                "{error}\nThe results so far are kept. Once the folder can be written, `{}` goes on.",
                self.resume_command()
            )),
            _ => error.into(),
        }
    }

    pub fn resume_command(&self) -> String {
        let path = self.path().to_string_lossy();
        let word = shlex::try_quote(&path).unwrap_or_default();
        format!("lodestone resume {}", lodestone_report::printable(&word))
    }
}
