//! The progressive search of `cover`: fills the output folder with cases.
//!
//! Each case is written as soon as it is found, so that a kill loses none. Later ones make many of them
//! redundant, so at the end only the engine's final choice is kept. A checkpoint holds them all
//! while that happens.

use std::time::{Duration, Instant};

use lodestone_cases::{
    Bug, Case, CaseEnding, Ending, Gap, GapReason, InterfaceOutcome, ListedBug, Markers,
    PathStatus, Place, Profile, Start, Stop, Summary, Test,
};
use lodestone_frontend::Cancel;
use lodestone_ir::Program;
use lodestone_search::{
    self as search, Checkpoint, CoverOptions, Covered, Findings, FoundCase, Observer, Options,
    Status, Tests,
};

use crate::event::Listener;
use crate::exploration::{Context, Work};
use crate::{Error, Event, Result, resume_command, retrace, tools};

/// Between two versions of `markers.json` while the search goes on, at least.
const BETWEEN_MARKERS: Duration = Duration::from_secs(1);

/// What is kept back from the time limit for the cases and their harnesses.
const TIME_TO_WRITE: Duration = Duration::from_millis(200);
const TIME_TO_WRITE_A_BLOCK: Duration = Duration::from_micros(800);

const SYMBOLIC_ARGUMENTS: [&str; 4] = ["--sym-args", "0", "3", "6"];
const SYMBOLIC_INPUT: [&str; 2] = ["--sym-stdin", "16"];

/// Gives `main` symbolic arguments and standard input, unless the user has given it arguments.
pub fn default_to_symbolic_inputs(program: &Program, options: &mut Options) {
    if let Some(main) = program.entry_body()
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

impl Context {
    pub fn cover(
        &mut self,
        cover: &CoverOptions,
        from: Findings,
        listener: &mut dyn Listener,
    ) -> Result<(Summary, Markers)> {
        let blocks: usize = (self
            .program
            .user_bodies()
            .map(|(_, body)| body.blocks.len()))
        .sum();
        let writing = TIME_TO_WRITE + TIME_TO_WRITE_A_BLOCK * blocks as u32;
        let limit = self.options.resources.max_time;
        let writing = writing.min(limit.unwrap_or_default() / 4);
        let share = 1.0 - self.share_of_bugs(cover);
        let time = limit.map(|limit| (limit - writing).mul_f64(share));
        let mut covered = self.cover_paths(cover, from, time, listener)?;
        let paths_stop = covered.stop;
        let interface = self.search_for_bugs(cover, &mut covered, writing, listener)?;
        // The search for bugs may have ended early.
        let left = self
            .budget
            .time_left()
            .map(|left| left.saturating_sub(writing));
        if (paths_stop, covered.stop) == (Stop::Time, Stop::Time)
            && left > limit.map(|limit| limit / 10)
        {
            covered.findings.totals = covered.totals;
            covered = self.cover_paths(cover, covered.findings, left, listener)?;
        }
        self.write_cases(covered, interface, listener)
    }

    fn cover_paths(
        &mut self,
        cover: &CoverOptions,
        from: Findings,
        time: Option<Duration>,
        listener: &mut dyn Listener,
    ) -> Result<Covered> {
        let (program, mut options) = (self.program.clone(), self.options.clone());
        options.checks = self.archive.manifest.looked_for_in_cases();
        options.resources.max_time = time;
        options.resources.is_last_run &= self.share_of_bugs(cover) == 0.0;
        let mut recorder = Recorder {
            context: self,
            cover,
            listener,
            markers: Markers::default(),
            markers_due: None,
            failure: None,
        };
        let covered = search::cover(&program, &options, cover, from, &mut recorder);
        let failure = recorder.failure;
        let covered = covered.map_err(|error| self.archive.give_up(error))?;
        failure.map_or(Ok(()), Err)?;
        self.save_findings(cover, &covered)?;
        Ok(covered)
    }

    /// Comes before the final cases, so that a kill among those loses none.
    pub fn save_findings(&mut self, cover: &CoverOptions, covered: &Covered) -> Result<()> {
        (self.archive.folder.write_markers(&covered.markers))
            .map_err(|error| self.archive.explain(error))?;
        let findings = Box::new(covered.findings.clone());
        (self.archive).save(&self.program, &Work::Cover(cover.clone(), findings))
    }

    /// Writes the final choice of cases, and ends the run.
    pub fn write_cases(
        &mut self,
        covered: Covered,
        interface: Option<InterfaceOutcome>,
        listener: &mut dyn Listener,
    ) -> Result<(Summary, Markers)> {
        let names = self.archive.folder.settle_cases(&covered.cases);
        let names = names.map_err(|error| self.archive.explain(error))?;
        let mut faults = Vec::new();
        for (index, (case, name)) in covered.cases.iter().zip(names).enumerate() {
            let path = self.archive.path().join(&name);
            listener.hear(&self.archive.folder, Event::Case(&path))?;
            let found = covered.bugs.iter().find(|found| found.case == index);
            self.write_test(case, found.map(|found| &found.bug), listener)?;
            faults.extend(found.map(|found| ListedBug {
                standing:
                    (self.archive.manifest.gate.suppression_of(&found.bug)).unwrap_or_default(),
                ..found.listed(name)
            }));
        }
        self.write_harnesses(listener)?;
        let gaps = gaps(&covered.markers);
        for gap in &gaps {
            listener.hear(&self.archive.folder, Event::Gap(gap))?;
        }
        let mut summary = Summary {
            tests: self.archive.folder.cases(),
            marker_paths: Some(covered.markers.counts()),
            interface,
            ..self.archive.summary(covered.stop, covered.totals, gaps)
        };
        faults.retain(|fault| !self.archive.reported().contains(&fault.bug.identity()));
        summary.bugs.extend(faults);
        (self.archive).close(&summary, Profile::default(), &self.options)?;
        Ok((summary, covered.markers))
    }

    /// A case of the whole program is a test as well.
    fn write_test(
        &mut self,
        case: &Case,
        bug: Option<&Bug>,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let Start::Program(inputs) = &case.start else {
            return Ok(());
        };
        if bug.is_some_and(|bug| self.archive.reported().contains(&bug.identity())) {
            return Ok(());
        }
        let ending = match (bug, &case.ending) {
            (Some(bug), _) => Ending::Bug(Box::new(bug.clone())),
            (_, CaseEnding::Bug(bug)) => Ending::Bug(bug.clone()),
            (_, CaseEnding::Exit(status)) => Ending::Exit(*status),
            (_, CaseEnding::Return | CaseEnding::Stop) => Ending::Unfinished,
        };
        // Only a bug's report shows the inputs.
        let types = match self.archive.is_new_bug(&ending) {
            true => retrace::input_types(&self.program, &self.options, inputs),
            false => Vec::new(),
        };
        let inputs = inputs.clone();
        let test = Test {
            inputs,
            types,
            ending,
        };
        (self
            .archive
            .add(&self.program, &test, &Default::default(), listener))
        .map(drop)
    }

    /// The cases are safe without them, so what keeps them from being made is only a warning.
    fn write_harnesses(&self, listener: &mut dyn Listener) -> Result<()> {
        // Cancelling ends the search, and these are among its results.
        let mut budget = self.budget.clone();
        budget.cancel = Cancel::new();
        let (folder, tools) = (&self.archive.folder, tools(self.clang.as_deref(), budget));
        match lodestone_native::harness_files(folder.path(), &tools) {
            Ok(files) => (files.iter())
                .try_for_each(|(name, contents)| folder.write_below(name, contents))
                .map_err(|error| self.archive.explain(error)),
            Err(error) => {
                let advice = resume_command(folder.path());
                let warning = format!("wrote no harnesses: {error}\n`{advice}` tries again");
                listener.hear(folder, Event::Warning(&warning))
            }
        }
    }
}

struct Recorder<'a> {
    context: &'a mut Context,
    cover: &'a CoverOptions,
    listener: &'a mut dyn Listener,
    /// With what the cases so far have covered.
    markers: Markers,
    /// When to write them again, if they have changed.
    markers_due: Option<Instant>,
    /// The first result that could not be written.
    failure: Option<Error>,
}

impl Recorder<'_> {
    fn record(&mut self, event: search::Event) -> Result<()> {
        match event {
            search::Event::Markers(markers) => {
                self.markers = *markers;
                self.write_markers()
            }
            search::Event::Case(found) => self.add_case(*found),
            search::Event::Checkpoint(Checkpoint::Progressive(findings)) => {
                let Context {
                    archive, program, ..
                } = self.context;
                archive.save(program, &Work::Cover(self.cover.clone(), findings))
            }
            _ => Ok(()),
        }
    }

    fn add_case(&mut self, FoundCase { case, bug }: FoundCase) -> Result<()> {
        let archive = &mut self.context.archive;
        if bug.is_some() || self.context.options.policy.tests != Tests::None {
            (archive.folder.add_provisional_case(&case)).map_err(|error| archive.explain(error))?;
        }
        for &path in &case.markers {
            let status = &mut self.markers.paths[path as usize].status;
            if *status == PathStatus::NotReached {
                *status = PathStatus::Covered(case.strategy);
            }
        }
        (self.markers_due).get_or_insert_with(|| Instant::now() + BETWEEN_MARKERS);
        // A bug of the whole program is never made redundant, so its test is final.
        if let Some((bug, _)) = &bug {
            self.context.write_test(&case, Some(bug), self.listener)?;
        }
        Ok(())
    }

    fn write_markers(&mut self) -> Result<()> {
        self.markers_due = None;
        let archive = &self.context.archive;
        (archive.folder.write_markers(&self.markers)).map_err(|error| archive.explain(error))
    }
}

impl Observer for Recorder<'_> {
    fn event(&mut self, event: search::Event) {
        if self.failure.is_none() {
            self.failure = self.record(event).err();
        }
    }

    fn progress(&mut self, status: &Status) -> Option<Stop> {
        if self.failure.is_none() && self.markers_due.is_some_and(|due| due <= Instant::now()) {
            self.failure = self.write_markers().err();
        }
        let Context {
            archive, budget, ..
        } = self.context;
        archive.tell_progress(status, self.listener, &budget.cancel, &mut self.failure)
    }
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
