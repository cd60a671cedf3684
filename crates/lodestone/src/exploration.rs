//! The pipeline of `run` and `klee`: load the program, explore it, and fill the output folder.
//!
//! Whatever can be refused is refused before the folder is created. A result is in the folder before
//! it is shown.

use std::collections::HashSet;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Instant;

use lodestone_cases::{
    BugIdentity, Check, Destination, FolderWriter, Gap, Harness, ListedBug, Manifest, Place,
    Profile, Quotes, ReachedFrom, Record, Scalar, Stop, Summary, SymbolicArguments, Test, Text,
    UnknownFunction,
};
use lodestone_engine::{CoverOptions, Note, Observer, Options, Totals, UnknownFunctions};
use lodestone_frontend::{Request, Toolchain};
use lodestone_ir::{Program, Type};

use crate::chronicle::Chronicle;
use crate::failure::{Failure, Result};
use crate::harness::{self, HarnessOptions};
use crate::interrupt::Interrupt;
use crate::{console, machine};

/// What the user asked for.
pub struct Plan {
    pub clang: Option<PathBuf>,
    pub request: Request,
    pub harness: HarnessOptions,
    pub options: Options,
    /// Whether the program gets our environment as well as that in `options`.
    pub inherit_environment: bool,
    pub destination: Destination,
}

/// A loaded program and its new output folder.
pub struct Exploration {
    pub toolchain: Toolchain,
    pub bitcode: Vec<u8>,
    pub manifest: Manifest,
    pub folder: FolderWriter,
    pub options: Options,
    pub program: Program,
    /// Empty until the run has ended.
    pub profile: Profile,
    started: Instant,
    pub interrupt: Interrupt,
}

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

impl Plan {
    pub fn load(self) -> Result<Exploration> {
        self.load_for(None)
    }

    /// With `cover`, the program needs no entry point.
    pub fn load_for(self, cover: Option<&CoverOptions>) -> Result<Exploration> {
        let started = Instant::now();
        let Plan {
            clang,
            mut request,
            harness,
            mut options,
            inherit_environment,
            destination,
        } = self;
        SymbolicArguments::parse(&options.arguments).map_err(Failure::input)?;
        destination.check()?;
        options.max_memory = options.max_memory.or_else(machine::default_memory_limit);
        options.release_memory = crate::allocator::release_memory;
        options.is_last_run = console::owns_process();

        let toolchain = Toolchain::find(clang.as_deref())?;
        request.builtins = lodestone_engine::builtin_names()
            .map(String::from)
            .collect();
        request.library = cover.is_some();
        let loaded = lodestone_frontend::load(&toolchain, &request)?;
        loaded
            .warnings
            .iter()
            .for_each(|warning| console::warn(warning.trim_end()));

        if let Some(cover) = cover {
            cover.check(&loaded.program)?;
            crate::covering::default_to_symbolic_inputs(&loaded.program, &mut options);
        }

        let interrupt = Interrupt::watch()?;
        let mut manifest = Manifest {
            inherit_environment,
            ..manifest(&loaded.program, &request, &options)
        };
        match cover {
            None => harness.apply(&loaded.program, &mut manifest, &mut options)?,
            Some(_) => harness.refuse()?,
        }
        if inherit_environment {
            let ours = std::env::vars_os()
                .map(|(name, value)| [name, value].join("=".as_ref()).into_vec());
            options.environment.extend(ours);
        }
        let files: Vec<_> = options
            .files
            .iter()
            .map(|file| file.contents.as_slice())
            .collect();
        let folder = FolderWriter::create(&destination, &manifest, &loaded.bitcode, &files)?;
        if manifest.harness == Harness::TestComp {
            harness::write_suite_metadata(&folder, &manifest, &request.inputs[0])?;
        }
        let (program, bitcode) = (loaded.program, loaded.bitcode);
        Ok(Exploration {
            toolchain,
            bitcode,
            manifest,
            folder,
            program,
            profile: Profile::default(),
            options,
            started,
            interrupt,
        })
    }
}

impl Exploration {
    /// The time limit is for the whole command, so loading counts.
    pub fn start_clock(&mut self) {
        if let Some(limit) = &mut self.options.max_time {
            *limit = limit.saturating_sub(self.started.elapsed());
        }
    }

    pub fn run(&mut self, presenter: &mut dyn Presenter) -> Result<Summary> {
        self.start_clock();
        let mut recorder = Recorder {
            folder: &mut self.folder,
            manifest: &self.manifest,
            chronicle: Chronicle::new(&self.program),
            presenter,
            interrupt: &self.interrupt,
            seen: HashSet::new(),
            bugs: Vec::new(),
            warned: HashSet::new(),
            failure: None,
        };
        let outcome = lodestone_engine::explore(&self.program, &self.options, &mut recorder);
        let Recorder {
            bugs,
            chronicle,
            failure,
            ..
        } = recorder;
        let outcome = outcome.map_err(Failure::from).inspect_err(|failure| {
            if failure.is_bad_input() {
                self.folder.discard();
            }
        })?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        let summary = Summary {
            stop: outcome.stop,
            complete: outcome.stop == Stop::Exhausted && outcome.gaps.is_empty(),
            gaps: outcome.gaps,
            paths: outcome.totals.paths,
            tests: self.folder.tests(),
            bugs,
            merges: outcome.totals.merges,
            marker_paths: None,
            coverage: outcome.totals.coverage,
            statistics: outcome.totals.statistics,
        };
        self.profile = chronicle.finish(outcome.profile, &self.options);
        self.folder.write_profile(&self.profile)?;
        self.folder.finish(&summary)?;
        Ok(summary)
    }
}

struct Recorder<'a> {
    folder: &'a mut FolderWriter,
    manifest: &'a Manifest,
    chronicle: Chronicle,
    presenter: &'a mut dyn Presenter,
    interrupt: &'a Interrupt,
    seen: HashSet<BugIdentity>,
    bugs: Vec<ListedBug>,
    /// The warnings that are given only once, and were.
    warned: HashSet<(Place, String)>,
    /// The first result that could not be written.
    failure: Option<Failure>,
}

impl Recorder<'_> {
    fn record(&mut self, test: &Test) -> Result<()> {
        let new_bug =
            (self.manifest.bug_of(&test.ending)).filter(|bug| self.seen.insert(bug.identity()));
        let quotes = new_bug.map_or_else(Quotes::default, lodestone_report::quote_sources);
        let record = self.folder.add(test, quotes)?;
        self.chronicle.note_written();
        self.bugs.extend(new_bug.map(|bug| ListedBug {
            bug: bug.clone(),
            test: record.test.clone(),
            reached_from: ReachedFrom::Entry,
            assumptions: Vec::new(),
        }));
        self.presenter
            .test(self.folder, &record, test, new_bug.is_some())
    }
}

impl Observer for Recorder<'_> {
    fn test(&mut self, test: Test) {
        if self.failure.is_none() && self.presenter.wants(&test) {
            self.failure = self.record(&test).err();
        }
    }

    fn gap(&mut self, gap: &Gap) {
        self.presenter.gap(gap);
    }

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

    fn output(&mut self, descriptor: u32, bytes: &[u8]) {
        self.presenter.output(descriptor, bytes);
    }

    fn progress(&mut self, totals: &Totals) -> Option<Stop> {
        if self.failure.is_some() || self.interrupt.requested() {
            return Some(Stop::Interrupted);
        }
        if (self.bugs.iter()).any(|listed| self.manifest.is_goal(&listed.bug)) {
            return Some(Stop::FirstBug);
        }
        (self.chronicle).note_coverage(totals.coverage.instructions_covered);
        self.presenter
            .progress(self.folder, totals, self.bugs.len())
            .unwrap_or_else(|failure| {
                self.failure = Some(failure);
                Some(Stop::Interrupted)
            })
    }
}

fn manifest(program: &Program, request: &Request, options: &Options) -> Manifest {
    let texts = |list: &[Vec<u8>]| list.iter().map(|bytes| Text::new(bytes)).collect();
    let checks = [
        (options.checks.signed_overflow, Check::SignedOverflow),
        (options.checks.absolute_value, Check::AbsoluteValue),
        (options.checks.leak, Check::Leak),
        (options.checks.uninitialised, Check::Uninitialised),
    ];
    Manifest {
        producer: concat!("lodestone ", env!("CARGO_PKG_VERSION")).into(),
        arguments: texts(&options.arguments),
        environment: texts(&options.environment),
        inherit_environment: false,
        files: options
            .files
            .iter()
            .map(|file| Text::new(&file.name))
            .collect(),
        entry_point: request.entry.clone().unwrap_or_else(|| "main".into()),
        target: program.target.triple.clone(),
        pointer_bits: program.target.pointer_bits,
        checks: checks
            .into_iter()
            .filter_map(|(wanted, check)| wanted.then_some(check))
            .collect(),
        malloc_may_fail: options.malloc_may_fail,
        unknown_functions: unknown_functions(program),
        unconstrained_results: options.unknown_functions == UnknownFunctions::Unconstrained,
        ..Manifest::default()
    }
}

pub fn unknown_function(program: &Program, function: &lodestone_ir::Function) -> UnknownFunction {
    let scalar = |result: &Type| match result {
        Type::Float(format) => Scalar::Float(format.bits()),
        Type::Int(_) | Type::Pointer => Scalar::Integer(result.bits(&program.target)),
    };
    UnknownFunction {
        name: function.name.clone(),
        results: function.results.iter().map(scalar).collect(),
    }
}

fn unknown_functions(program: &Program) -> Vec<UnknownFunction> {
    let names: HashSet<_> = lodestone_engine::unknown_functions(program)
        .into_iter()
        .collect();
    let mut functions: Vec<_> = (program.functions.values())
        .filter(|function| function.body.is_none() && names.contains(&function.name))
        .map(|function| unknown_function(program, function))
        .collect();
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    functions.dedup_by(|a, b| a.name == b.name);
    functions
}
