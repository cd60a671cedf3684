//! Reads what it can of a folder, and retraces its tests to see where they go.

use std::collections::HashSet;
use std::path::Path;

use lodestone_cases::{
    Ending, Folder, GapReason, Input, KTest, ListedBug, Profile, ReachedFrom, Record, Summary,
};
use lodestone_ir::Program;
use lodestone_report::{
    Detail, Finding, Results, Route, RouteBuilder, Sources, Tally, count, ending_phrase,
    input_lines, path_of, typed_input_lines,
};
use lodestone_search::Retracer;

use super::problems::Problems;
use crate::loading::{Lowering, load_program};
use crate::{Event, Sink, retrace};

/// In instructions. A path that the run did not finish may never end.
const FUEL_WITHOUT_AN_END: u64 = 5_000_000;
/// For a test that has an end, when the folder does not say how much the whole run took.
const FUEL: u64 = 2_000_000_000;

pub fn results(
    folder: &Folder,
    clang: Option<&Path>,
    root: &Path,
    is_root_given: bool,
    sink: Sink,
) -> Results {
    let mut problems = Problems::default();
    let summary = folder.summary();
    if let Ok(None) = summary {
        problems.add("The run is still going or was killed, so these are its results so far");
    }
    let summary = problems.or_none(summary).flatten();
    let profile = problems
        .or_none(folder.profile())
        .flatten()
        .unwrap_or_else(|| Profile::at_start(&folder.manifest));
    let program = load_program(
        folder,
        clang,
        Lowering::of(folder),
        &Default::default(),
        sink,
    );
    let program = problems.or_none(program.map_err(|failure| {
        format!(
            "There is no coverage, and bugs have only their calls: {}",
            failure.to_string().trim_end()
        )
    }));
    let retracer = (program.as_ref()).and_then(|program| {
        let options = retrace::options_of(folder, &mut |event| {
            if let Event::Warning(warning) = event {
                problems.add(warning);
            }
        });
        problems.or_none(options.and_then(|options| retrace::retracer(program, &options)))
    });

    let mut gathering = Gathering {
        folder,
        retracing: (program.as_ref().zip(retracer)).map(|(program, retracer)| Retracing {
            program,
            retracer,
            tally: Tally::new(program),
        }),
        fuel: (summary.as_ref()).map_or(FUEL, |summary| {
            (summary.statistics.instructions.saturating_mul(2)).saturating_add(FUEL_WITHOUT_AN_END)
        }),
        counts_tests: !folder.has_markers(),
        findings: Vec::new(),
        tests: Vec::new(),
        problems,
    };
    gathering.add_tests(summary.as_ref(), sink);
    let marked = folder
        .has_markers()
        .then(|| gathering.add_cases(summary.as_ref()));
    let (markers, marked_places, obstacles) = (marked.flatten())
        .map(|marked| (Some(marked.markers), marked.places, marked.obstacles))
        .unwrap_or_default();

    let Gathering {
        retracing,
        findings,
        tests,
        mut problems,
        ..
    } = gathering;
    let mut coverage = retracing.map(|retracing| retracing.tally.finish());
    let gaps = summary.iter().flat_map(|summary| &summary.gaps);
    let places = (findings.iter().flat_map(Finding::places))
        .chain(
            gaps.filter(|gap| gap.reason != GapReason::NotReached)
                .map(|gap| &gap.place),
        )
        .chain(&marked_places);
    let paths = (coverage
        .iter()
        .flat_map(|coverage| coverage.0.keys().cloned()))
    .chain(places.filter_map(path_of));
    let sources = Sources::read(paths, Some(&profile.sources), root, is_root_given);
    problems.check_sources(&sources);
    coverage
        .iter_mut()
        .for_each(|coverage| coverage.drop_braces(&sources));
    if coverage
        .as_ref()
        .is_some_and(|coverage| coverage.0.is_empty())
    {
        problems
            .add("The program has no debug information, so it has no lines. Compile it with -g");
    }
    Results {
        manifest: folder.manifest.clone(),
        summary,
        profile,
        findings,
        tests,
        coverage,
        markers,
        marked_places,
        obstacles,
        sources,
        problems: problems.0,
    }
}

pub struct Gathering<'a> {
    pub folder: &'a Folder,
    pub retracing: Option<Retracing<'a>>,
    fuel: u64,
    /// Not where there are cases, which include the tests.
    counts_tests: bool,
    pub findings: Vec<Finding>,
    pub tests: Vec<String>,
    pub problems: Problems,
}

pub struct Retracing<'a> {
    pub program: &'a Program,
    pub retracer: Retracer<'a>,
    pub tally: Tally<'a>,
}

impl Gathering<'_> {
    fn add_tests(&mut self, summary: Option<&Summary>, sink: Sink) {
        let (mut records, damage) = self.folder.readable_records();
        self.problems.add_first(&damage);
        let recorded: HashSet<_> = records.iter().map(|record| record.test.clone()).collect();
        let listed = summary.iter().flat_map(|summary| &summary.bugs);
        records.extend(
            listed
                .filter(|listed| {
                    listed.reached_from != ReachedFrom::Fragment && !recorded.contains(&listed.test)
                })
                .map(|listed| Record {
                    test: listed.test.clone(),
                    standing: listed.standing.clone(),
                    grounds: listed.grounds.clone(),
                    ..Record::new(Ending::Bug(Box::new(listed.bug.clone())))
                }),
        );
        if let Some(summary) = summary.filter(|_| self.counts_tests) {
            let missing = summary.tests.saturating_sub(recorded.len() as u64);
            if missing > 0 && damage.is_empty() {
                self.problems
                    .add(format!("tests.jsonl lacks {}", count(missing, "test")));
            } else if summary.paths.completed > 0 && summary.tests <= summary.bugs.len() as u64 {
                self.problems.add("Coverage is that of the folder's tests, and the run wrote none for the paths that end normally");
            }
        }

        let (mut seen, mut unreadable, mut astray) = (HashSet::new(), Vec::new(), Vec::new());
        for (index, record) in records.iter().enumerate() {
            sink(Event::Retraced(index, records.len()));
            let bug = record
                .bug(&self.folder.manifest)
                .filter(|bug| seen.insert(bug.identity()));
            let listed = bug.and_then(|_| record.listed());
            if record.is_program() {
                self.findings
                    .extend(listed.map(|it| self.plain_finding(&it, None)));
                continue;
            }
            self.tests.push(record.test.clone());
            let test = KTest::read(&self.folder.path().join(&record.test));
            let inputs = test
                .map_err(|error| unreadable.push(error))
                .ok()
                .map(|test| test.inputs);
            self.findings
                .extend(listed.map(|it| self.plain_finding(&it, inputs.as_deref())));
            if let Some(inputs) = inputs
                && let Err(instead) = self.retrace(&inputs, &record.ending, bug.is_some())
            {
                astray.push(format!(
                    "{} did not end as recorded when it was run again, so its lines may be wrong: \
                     expected {}, but {instead}",
                    record.test,
                    ending_phrase(&record.ending)
                ));
            }
        }
        self.problems.add_first(&unreadable);
        self.problems.add_first(&astray);
    }

    /// What is known of a bug without running its test.
    pub fn plain_finding(&self, listed: &ListedBug, inputs: Option<&[Input]>) -> Finding {
        let (arguments, grounds) = (self.folder.manifest.argument_bytes(), &listed.grounds);
        Finding {
            bug: listed.bug.clone(),
            test: listed.test.clone(),
            is_fragment: listed.reached_from == ReachedFrom::Fragment,
            standing: listed.standing.clone(),
            inputs: match inputs {
                Some(inputs) => input_lines(&arguments, inputs, Detail::Full),
                None => [&grounds.calls[..], &grounds.assumptions].concat(),
            },
            route: Route::from_stack(&listed.bug.stack),
        }
    }

    /// Counts the latest test's coverage, and with `is_finding` gives the latest finding its route.
    /// Fails with what the test did, unless that is as recorded.
    fn retrace(
        &mut self,
        inputs: &[Input],
        ending: &Ending,
        is_finding: bool,
    ) -> Result<(), String> {
        let Some(retracing) = (self.retracing.as_mut()).filter(|_| is_finding || self.counts_tests)
        else {
            return Ok(());
        };
        let position = self.tests.len() as u32 - 1;
        let mut route = is_finding.then(|| RouteBuilder::new(retracing.program));
        let has_end = matches!(ending, Ending::Exit(_) | Ending::Bug(_));
        let fuel = if has_end {
            self.fuel
        } else {
            FUEL_WITHOUT_AN_END
        };
        let retraced = retracing
            .retracer
            .run(inputs, ending.bug(), fuel, &mut |stretch| {
                if self.counts_tests {
                    retracing.tally.add(stretch, position);
                }
                route.iter_mut().for_each(|route| route.add(stretch));
            });
        let retraced = retraced.map_err(|error| error.to_string())?;
        let difference = difference(ending, retraced.ending.as_ref());
        if let Some((route, finding)) = route.zip(self.findings.last_mut()) {
            let (arguments, types) = (
                self.folder.manifest.argument_bytes(),
                &retracing.program.types,
            );
            finding.inputs =
                typed_input_lines(&arguments, inputs, types, &retraced.types, Detail::Full);
            if difference.is_none() {
                finding.route = route.finish();
            }
        }
        difference.map_or(Ok(()), Err)
    }
}

/// What a retraced test did, if that contradicts its record. It has no ending if it was cut short.
fn difference(recorded: &Ending, retraced: Option<&Ending>) -> Option<String> {
    let agrees = match (recorded, retraced) {
        (Ending::Exit(before), Some(Ending::Exit(now))) => before == now,
        (Ending::Bug(before), Some(Ending::Bug(now))) => before.identity() == now.identity(),
        (Ending::Exit(_) | Ending::Bug(_), _) => false,
        // The record does not say how these go on, but a bug on the way is one that no report has.
        (Ending::Gap(_) | Ending::Unfinished, now) => !matches!(now, Some(Ending::Bug(_))),
    };
    (!agrees).then(|| match retraced {
        Some(ending) => format!("it ended with {}", ending_phrase(ending)),
        None => "it did not end".into(),
    })
}
