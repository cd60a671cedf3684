//! The pipeline of `cover`: cover the program's marker paths, and fill the output folder with cases.

use std::time::Duration;

use lodestone_cases::{
    Case, CaseEnding, Ending, Error, FolderWriter, Gap, GapReason, ListedBug, Markers, PathStatus,
    Place, Profile, Quotes, ReachedFrom, Start, Stop, Summary, Test,
};
use lodestone_ir::Program;
use lodestone_search::{
    Checkpoint, CoverBug, CoverOptions, CoverProgress, Covered, Event, Findings, Observer, Options,
    Status,
};

use super::{Archive, Exploration, Work, start_clock};
use crate::console;
use crate::failure::{Failure, Result};
use crate::interrupt::Interrupt;
use crate::reload;

/// What is kept back from the time limit for the cases and their harnesses.
const TIME_TO_WRITE: Duration = Duration::from_millis(200);
const TIME_TO_WRITE_A_BLOCK: Duration = Duration::from_micros(800);

const SYMBOLIC_ARGUMENTS: [&str; 4] = ["--sym-args", "0", "3", "6"];
const SYMBOLIC_INPUT: [&str; 2] = ["--sym-stdin", "16"];

/// Gives `main` symbolic arguments and standard input, unless the user has given it arguments.
pub fn default_to_symbolic_inputs(program: &Program, options: &mut Options) {
    if let Some(main) = program.user_body(program.entry)
        && options.world.arguments.len() <= 1
    {
        let arguments = SYMBOLIC_ARGUMENTS
            .iter()
            .filter(|_| !main.parameters.is_empty());
        (options.world.arguments).extend(
            arguments
                .chain(&SYMBOLIC_INPUT)
                .map(|word| word.as_bytes().to_vec()),
        );
    }
}

impl Exploration {
    pub fn cover(
        &mut self,
        cover: &CoverOptions,
        from: Findings,
        show_progress: &mut dyn FnMut(CoverProgress),
    ) -> Result<(Summary, Markers)> {
        start_clock(&mut self.options, self.started);
        self.archive.folder.retract_summary()?;
        let blocks: usize = self
            .program
            .user_bodies()
            .map(|(_, body)| body.blocks.len())
            .sum();
        let writing = TIME_TO_WRITE + TIME_TO_WRITE_A_BLOCK * blocks as u32;
        self.options.resources.max_time = self
            .options
            .resources
            .max_time
            .map(|limit| limit - writing.min(limit / 4));
        let mut recorder = Recorder {
            archive: &mut self.archive,
            program: &self.program,
            cover,
            show_progress,
            interrupt: &self.interrupt,
            failure: None,
        };
        let covered =
            lodestone_search::cover(&self.program, &self.options, cover, from, &mut recorder);
        let failure = recorder.failure;
        let mut covered = covered.map_err(|error| self.archive.give_up(error))?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        self.save_findings(cover, &mut covered)?;
        self.write_cases(covered)
    }

    /// Comes before the cases, so that a kill among those loses none.
    pub(super) fn save_findings(
        &mut self,
        cover: &CoverOptions,
        covered: &mut Covered,
    ) -> Result<()> {
        let findings = Box::new(std::mem::take(&mut covered.findings));
        self.archive
            .save(&self.program, &Work::Cover(cover.clone(), findings))
    }

    /// Ends the run.
    pub(super) fn write_cases(&mut self, covered: Covered) -> Result<(Summary, Markers)> {
        let written = write_cases(&mut self.archive.folder, &covered);
        let bugs = written.map_err(|error| self.archive.explain(error))?;
        let tools = reload::tools(self.clang.as_deref(), Default::default());
        match lodestone_native::harness_files(self.archive.path(), &tools) {
            Ok(files) => (files.iter())
                .try_for_each(|(name, contents)| self.archive.folder.write_below(name, contents))
                .map_err(|error| self.archive.explain(error))?,
            Err(error) => console::warn(format_args!("wrote no harnesses: {error}")),
        }
        let summary = Summary {
            tests: self.archive.folder.cases(),
            bugs,
            marker_paths: Some(covered.markers.counts()),
            ..self
                .archive
                .summary(covered.stop, covered.totals, gaps(&covered.markers))
        };
        self.archive
            .close(&summary, Profile::default(), &self.options)?;
        Ok((summary, covered.markers))
    }
}

struct Recorder<'a> {
    archive: &'a mut Archive,
    program: &'a Program,
    cover: &'a CoverOptions,
    show_progress: &'a mut dyn FnMut(CoverProgress),
    interrupt: &'a Interrupt,
    failure: Option<Failure>,
}

impl Observer for Recorder<'_> {
    fn progress(&mut self, status: &Status) -> Option<Stop> {
        (self.show_progress)(status.marker_paths);
        (self.failure.is_some() || self.interrupt.requested()).then_some(Stop::Interrupted)
    }

    fn event(&mut self, event: Event) {
        if let Event::Checkpoint(Checkpoint::Progressive(findings)) = event
            && self.failure.is_none()
        {
            let work = Work::Cover(self.cover.clone(), findings);
            self.failure = self.archive.save(self.program, &work).err();
        }
    }
}

/// Gives the bugs, each with the name of its file.
fn write_cases(folder: &mut FolderWriter, covered: &Covered) -> Result<Vec<ListedBug>, Error> {
    folder.write_markers(&covered.markers)?;
    let mut bugs = Vec::new();
    for (index, case) in covered.cases.iter().enumerate() {
        let name = folder.add_case(case)?;
        let found = covered.bugs.iter().find(|found| found.case == index);
        let test = write_test(folder, case, found)?;
        bugs.extend(found.map(|found| ListedBug {
            bug: found.bug.clone(),
            reached_from: if test.is_some() {
                ReachedFrom::Entry
            } else {
                ReachedFrom::Fragment
            },
            test: test.unwrap_or(name),
            assumptions: found.assumptions.clone(),
        }));
    }
    Ok(bugs)
}

/// A case of the whole program is a test as well. Gives the name of its file.
fn write_test(
    folder: &mut FolderWriter,
    case: &Case,
    found: Option<&CoverBug>,
) -> Result<Option<String>, Error> {
    let Start::Program(inputs) = &case.start else {
        return Ok(None);
    };
    let ending = match (found, &case.ending) {
        (Some(found), _) => Ending::Bug(Box::new(found.bug.clone())),
        (_, CaseEnding::Bug(bug)) => Ending::Bug(bug.clone()),
        (_, CaseEnding::Exit(status)) => Ending::Exit(*status),
        (_, CaseEnding::Return | CaseEnding::Stop) => Ending::Unfinished,
    };
    let test = Test {
        inputs: inputs.clone(),
        types: Vec::new(),
        ending,
    };
    if let Some(name) = folder.earlier(&test, None) {
        return Ok(Some(name.clone()));
    }
    let quotes = found.map_or_else(Quotes::default, |found| {
        lodestone_report::quote_sources(&found.bug)
    });
    Ok(Some(folder.add(&test, None, quotes)?.test))
}

/// One for each function that has paths which were not reached, at the first of those.
fn gaps(markers: &Markers) -> Vec<Gap> {
    let missed = markers
        .wanted_paths()
        .filter(|path| path.status == PathStatus::NotReached);
    let missed: Vec<_> = missed.collect();
    let by_function = missed.chunk_by(|a, b| a.function == b.function);
    by_function
        .map(|paths| {
            let function = &markers.functions[paths[0].function as usize];
            Gap {
                reason: GapReason::NotReached,
                detail: function.name.clone(),
                count: paths.len() as u64,
                place: Place {
                    file: function.file.clone(),
                    line: paths[0].lines.first().copied().unwrap_or(function.line),
                    function: function.name.clone(),
                    ..Place::default()
                },
            }
        })
        .collect()
}
