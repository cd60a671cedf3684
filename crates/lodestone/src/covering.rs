//! The pipeline of `cover`: cover the program's marker paths, and fill the output folder with cases.

use std::time::Duration;

use lodestone_cases::{
    Case, CaseEnding, Ending, Gap, GapReason, ListedBug, Markers, PathStatus, Place, Profile,
    Quotes, ReachedFrom, Start, Stop, Summary, Test,
};
use lodestone_engine::{CoverBug, CoverOptions, CoverProgress, Options};
use lodestone_ir::Program;

use crate::chronicle::Chronicle;
use crate::console;
use crate::exploration::Exploration;
use crate::failure::Result;
use crate::replay::write_harnesses;

/// What is kept back from the time limit for the cases and their harnesses.
const TIME_TO_WRITE: Duration = Duration::from_millis(200);
const TIME_TO_WRITE_A_BLOCK: Duration = Duration::from_micros(800);

const SYMBOLIC_ARGUMENTS: [&str; 4] = ["--sym-args", "0", "3", "6"];
const SYMBOLIC_INPUT: [&str; 2] = ["--sym-stdin", "16"];

/// Gives `main` symbolic arguments and standard input, unless the user has given it arguments.
pub fn default_to_symbolic_inputs(program: &Program, options: &mut Options) {
    if let Some(main) = program.user_body(program.entry)
        && options.arguments.len() <= 1
    {
        let arguments = SYMBOLIC_ARGUMENTS
            .iter()
            .filter(|_| !main.parameters.is_empty());
        (options.arguments).extend(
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
        show_progress: &mut dyn FnMut(CoverProgress),
    ) -> Result<(Summary, Markers)> {
        self.start_clock();
        let chronicle = Chronicle::new(&self.program);
        let blocks: usize = self
            .program
            .user_bodies()
            .map(|(_, body)| body.blocks.len())
            .sum();
        let writing = TIME_TO_WRITE + TIME_TO_WRITE_A_BLOCK * blocks as u32;
        self.options.max_time = self
            .options
            .max_time
            .map(|limit| limit - writing.min(limit / 4));
        let mut progress = |progress| {
            show_progress(progress);
            self.interrupt.requested().then_some(Stop::Interrupted)
        };
        let covered = lodestone_engine::cover(&self.program, &self.options, cover, &mut progress)
            .inspect_err(|_| self.folder.discard())?;
        self.folder.write_markers(&covered.markers)?;
        let (mut cases, mut bugs) = (Vec::new(), Vec::new());
        for (index, case) in covered.cases.into_iter().enumerate() {
            let name = self.folder.add_case(&case)?;
            let found = covered.bugs.iter().find(|found| found.case == index);
            let test = self.write_test(&case, found)?;
            bugs.extend(found.map(|found| ListedBug {
                bug: found.bug.clone(),
                reached_from: if test.is_some() {
                    ReachedFrom::Entry
                } else {
                    ReachedFrom::Fragment
                },
                test: test.unwrap_or_else(|| name.clone()),
                assumptions: found.assumptions.clone(),
            }));
            cases.push((name, case));
        }
        let gaps = gaps(&covered.markers);
        let summary = Summary {
            stop: covered.stop,
            complete: covered.stop == Stop::Exhausted && gaps.is_empty(),
            gaps,
            paths: covered.totals.paths,
            tests: cases.len() as u64,
            bugs,
            merges: covered.totals.merges,
            marker_paths: Some(covered.markers.counts()),
            coverage: covered.totals.coverage,
            statistics: covered.totals.statistics,
        };
        if let Err(failure) = write_harnesses(self.folder.path(), Some(self.toolchain.clang())) {
            console::warn(format_args!("wrote no harnesses: {}", failure.message()));
        }
        self.folder
            .write_profile(&chronicle.finish(Profile::default(), &self.options))?;
        self.folder.finish(&summary)?;
        Ok((summary, covered.markers))
    }

    /// A case of the whole program is a test as well. Gives the name of its file.
    fn write_test(&mut self, case: &Case, found: Option<&CoverBug>) -> Result<Option<String>> {
        let Start::Program(inputs) = &case.start else {
            return Ok(None);
        };
        let ending = match (found, &case.ending) {
            (Some(found), _) => Ending::Bug(Box::new(found.bug.clone())),
            (_, CaseEnding::Bug(bug)) => Ending::Bug(bug.clone()),
            (_, CaseEnding::Exit(status)) => Ending::Exit(*status),
            (_, CaseEnding::Return | CaseEnding::Stop) => Ending::Unfinished,
        };
        let quotes = found.map_or_else(Quotes::default, |found| {
            lodestone_report::quote_sources(&found.bug)
        });
        let test = Test {
            inputs: inputs.clone(),
            types: Vec::new(),
            ending,
        };
        Ok(Some(self.folder.add(&test, quotes)?.test))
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
