//! The search through a library's public interface: what it is given, and the files that it leaves.

mod files;
mod setup;

use std::path::Path;

use lodestone_cases::{
    FUZZ_DATA, Folder, Grounds, InterfaceOutcome, LeftOut, ListedBug, PREPROCESSED_HEADERS, Stop,
};
use lodestone_frontend::Toolchain;
use lodestone_interface::{Api, Sequence, StoredSequence, c};
use lodestone_report::place_phrase;
use lodestone_search::{self as search, Finding, InterfaceSearch, Observer, Status, Totals};
use serde::{Deserialize, Serialize};

use crate::bug_search::PartOptions;
use crate::event::Listener;
use crate::exploration::Context;
use crate::{Error, Event, Result};
pub use setup::{Found, Wishes, find};

/// The contents of `sequences.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Sequences {
    pub sequences: Vec<StoredSequence>,
}

impl Sequences {
    /// Those of a folder, if it is one of `cover` and has any.
    pub fn of(path: &Path) -> Result<Option<Sequences>> {
        Ok(Folder::open(path)
            .ok()
            .map(|folder| folder.sequences())
            .transpose()?
            .flatten())
    }
}

impl Context {
    /// Writes the programs of bugs as they are found, and at the end the unit tests and the harnesses.
    pub fn search_interface(
        &mut self,
        options: PartOptions,
        suspects: &[ListedBug],
        listener: &mut dyn Listener,
    ) -> Result<(InterfaceOutcome, Totals)> {
        let folder = Folder::open(self.archive.path())?;
        let interface = folder
            .manifest
            .interface
            .as_ref()
            .expect("the caller has checked");
        let toolchain = Toolchain::find(self.clang.as_deref())?.within(self.budget.clone());
        let headers = folder.source(PREPROCESSED_HEADERS)?;
        let api = setup::api(&toolchain, &self.program, &headers, interface)?;
        let program = setup::with_driver(&toolchain, &folder, &headers, interface, &api)?;
        let stored: Sequences = folder.sequences()?.unwrap_or_default();
        let data = self.options.policy.seed_tests.iter().flatten();
        let search = InterfaceSearch {
            api: &api,
            seeds: stored.sequences.iter().map(|it| it.restore(&api)).collect(),
            examples: Vec::from_iter(
                data.filter(|it| it.name == FUZZ_DATA || it.bytes.len() > 8)
                    .map(|it| it.bytes.clone()),
            ),
            suspects,
            reported: self.archive.reported().iter().cloned().collect(),
        };
        let options = options.after_set_up();
        let builds = files::Builds::new(
            interface,
            folder.path(),
            self.program.entry_body().is_some(),
        );
        let mut recorder = Recorder {
            context: self,
            listener,
            api: &api,
            builds: &builds,
            programs: Vec::new(),
            failure: None,
        };
        let searched = search::search_interface(&program, &options, search, &mut recorder)?;
        recorder.failure.take().map_or(Ok(()), Err)?;
        let programs = recorder.programs.clone();
        searched
            .doubtful
            .iter()
            .try_for_each(|it| recorder.add(it))?;

        // Time may have run out before the earlier ones were run again.
        let is_cut_short =
            searched.stop != Stop::Exhausted && searched.sequences.len() < stored.sequences.len();
        let kept = programs.iter().map(|it| &it.1).chain(&searched.sequences);
        let earlier = stored.sequences.into_iter().filter(|_| is_cut_short);
        let sequences = Sequences {
            sequences: kept.map(|it| it.store(&api)).chain(earlier).collect(),
        };
        let harnesses = files::harnesses(&api, &builds, &programs, &searched);
        let mut files = files::unit_tests(&api, &builds, &searched.tests);
        let count = harnesses.len() as u64;
        files.extend(harnesses.into_iter().flatten());
        files.extend(files::copies_of_written_header(&folder)?);
        let writer = &self.archive.folder;
        (writer.write_sequences(&sequences))
            .and_then(|()| {
                files
                    .iter()
                    .try_for_each(|(name, contents)| writer.write_below(name, contents))
            })
            .map_err(|error| self.archive.explain(error))?;
        let left_out = api.left_out.iter().cloned();
        let outcome = InterfaceOutcome {
            stop: searched.stop,
            headers: interface.headers.clone(),
            functions: api.public().count() as u64,
            left_out: left_out
                .map(|(function, reason)| LeftOut { function, reason })
                .collect(),
            gaps: searched.gaps,
            doubtful: self.archive.doubtful(),
            unit_tests: searched.tests.len() as u64,
            edges: searched.edges.1,
            edges_tested: searched.edges.0,
            harnesses: count,
        };
        Ok((outcome, searched.totals))
    }
}

struct Recorder<'a> {
    context: &'a mut Context,
    listener: &'a mut dyn Listener,
    api: &'a Api,
    builds: &'a files::Builds,
    /// The names of those that were written, with their sequences.
    programs: Vec<(String, Sequence)>,
    /// The first result that could not be written.
    failure: Option<Error>,
}

impl Recorder<'_> {
    fn add(
        &mut self,
        Finding {
            bug,
            sequence,
            doubt,
        }: &Finding,
    ) -> Result<()> {
        let grounds = Grounds {
            calls: c::calls(self.api, sequence),
            cause: doubt.clone(),
            ..Grounds::default()
        };
        let title = format!(
            "{}: {}, in {}",
            bug.kind.name(),
            bug.message,
            place_phrase(&bug.place)
        );
        let source =
            |name: &str| c::program(self.api, &self.builds.in_folder, sequence, &title, name);
        let archive = &mut self.context.archive;
        if let Some(name) = archive.add_program(bug, grounds, source)? {
            if doubt.is_none() {
                self.listener.hear(
                    &archive.folder,
                    Event::Program(bug, &archive.path().join(&name)),
                )?;
            }
            self.programs.push((name, sequence.clone()));
        }
        Ok(())
    }
}

impl Observer for Recorder<'_> {
    fn event(&mut self, event: search::Event) {
        let result = match event {
            search::Event::Finding(finding) if self.failure.is_none() => self.add(&finding),
            search::Event::Warning(text) => self
                .listener
                .hear(&self.context.archive.folder, Event::Warning(&text)),
            _ => Ok(()),
        };
        self.failure = self.failure.take().or(result.err());
    }

    fn progress(&mut self, status: &Status) -> Option<Stop> {
        let Context {
            archive, budget, ..
        } = self.context;
        archive.tell_progress(status, self.listener, &budget.cancel, &mut self.failure)
    }
}
