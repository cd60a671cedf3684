//! The options of `run`, and what they mean to the front end and the engine.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lodestone_cases::{BugKind, Destination};
use lodestone_frontend::Request;
use lodestone_search::{
    self as engine, Checks, HostFile, Options, Policy, Resources, Search, World,
};

use super::merging::Merging;
use crate::commands::resources::Pace;
use crate::exploration::Plan;
use crate::failure::{Failure, Result};
use crate::harness::HarnessOptions;
use crate::{machine, seeds, values};

const SYMBOLIC_ARGUMENTS: &str = "\
Among the program's arguments:
  --sym-arg N             One symbolic argument of up to N bytes
  --sym-args MIN MAX N    From MIN to MAX of them
  --sym-files K N         K symbolic files of N bytes, named A, B, ...
  --sym-stdin N           N symbolic bytes on standard input
  --sym-lengths           The sizes above are bounds, and the lengths symbolic
  --sym-stdout            Standard output is a file
  --max-fail N            Up to N calls such as read and write fail on each path

Exit status: 0 without a bug, 1 with one, 2 for bad usage or input, 3 for a failure of Lodestone.";

#[derive(clap::Args)]
#[command(after_help = SYMBOLIC_ARGUMENTS, args_override_self = true)]
pub struct Arguments {
    /// C sources, LLVM .ll or .bc files, archives of them, compile_commands.json, or what `lodestone cc` built
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,

    /// A folder that is new or empty [default: the first free lodestone-out-N]
    #[arg(short, long, value_name = "DIR", help_heading = "Results")]
    output_dir: Option<PathBuf>,
    /// Which paths get a test; a bug always gets one
    #[arg(
        long,
        value_enum,
        default_value_t,
        value_name = "WHICH",
        help_heading = "Results"
    )]
    tests: Tests,
    /// Look for these kinds of bug as well
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        value_name = "KIND",
        help_heading = "Results"
    )]
    check: Vec<Check>,
    /// Show what the program prints, on every path
    #[arg(long, help_heading = "Results")]
    show_output: bool,
    #[command(flatten)]
    pace: Pace,

    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR", help_heading = "Compiling")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Compiling")]
    defines: Vec<String>,
    /// Compile for 32-bit or 64-bit x86, as in -m32
    #[arg(short = 'm', value_name = "BITS", value_parser = ["32", "64"], help_heading = "Compiling")]
    machine: Option<String>,
    /// The clang to use
    #[arg(long, value_name = "PATH", help_heading = "Compiling")]
    clang: Option<PathBuf>,
    /// Pass ARG to clang, such as -std=c99
    #[arg(
        long,
        value_name = "ARG",
        allow_hyphen_values = true,
        help_heading = "Compiling"
    )]
    clang_arg: Vec<String>,

    /// Start in this function [default: main]
    #[arg(long, value_name = "FUNCTION", help_heading = "The program's world")]
    entry_point: Option<String>,
    /// Let the program open a copy of this file, under the same path
    #[arg(long, value_name = "PATH", help_heading = "The program's world")]
    file: Vec<PathBuf>,
    /// Set a variable in the program's environment; without a value, pass on ours
    #[arg(
        long,
        value_name = "NAME[=VALUE]",
        help_heading = "The program's world"
    )]
    env: Vec<OsString>,
    /// What a call does when nothing defines the function
    #[arg(
        long,
        value_enum,
        default_value_t,
        value_name = "POLICY",
        help_heading = "The program's world"
    )]
    unknown_functions: UnknownFunctions,
    /// Give each allocation a path on which it returns NULL
    #[arg(long, help_heading = "The program's world")]
    malloc_may_fail: bool,

    /// The number of workers [default: every core]
    #[arg(short, long, value_name = "N", value_parser = values::jobs, help_heading = "Searching")]
    jobs: Option<NonZeroUsize>,
    /// The order in which paths are explored
    #[arg(
        long,
        value_parser = search_parser(),
        default_value = "coverage",
        value_name = "ORDER",
        help_heading = "Searching"
    )]
    search: Search,
    /// Seeds the random choices; with -j 1 and no time limit, the tests are the same each time
    #[arg(
        long,
        value_name = "N",
        default_value_t = 0,
        help_heading = "Searching"
    )]
    seed: u64,
    /// Explore this test's path first
    #[arg(long, value_name = "KTEST", help_heading = "Searching")]
    seed_test: Vec<PathBuf>,
    /// Explore the paths of this folder's tests first
    #[arg(long, value_name = "DIR", help_heading = "Searching")]
    seed_dir: Vec<PathBuf>,
    /// The command of an SMT-LIB 2 solver that reads standard input [default: z3 -in]
    #[arg(long, value_name = "COMMAND", help_heading = "Searching")]
    solver: Option<String>,
    /// Put every answer and rewrite to that solver as well, and fail if it disagrees (slow)
    #[arg(long, help_heading = "Searching")]
    cross_check: bool,

    /// Stop after this long, such as 60s or 10min
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration, help_heading = "Limits")]
    max_time: Option<Duration>,
    /// The most memory to use, such as 4G [default: three quarters of what there is]
    #[arg(long, value_name = "SIZE", value_parser = values::size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// Evict a worker's waiting paths whenever it has more than this many, as a full memory would
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_states: Option<NonZeroUsize>,
    /// Give up a query after this long, and record a gap
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration, help_heading = "Limits")]
    max_solver_time: Option<Duration>,
    /// End a path after this many forks, and record a gap
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_depth: Option<u32>,
    /// The bound on a symbolic allocation size, in bytes
    #[arg(long, value_name = "N", default_value_t = World::default().capacity, help_heading = "Limits")]
    capacity: u64,
    /// Stop as soon as a bug is found
    #[arg(long, help_heading = "Limits")]
    stop_on_first_bug: bool,
    #[command(flatten)]
    merging: Merging,
    #[command(flatten)]
    harness: HarnessOptions,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Tests {
    #[default]
    NewCoverage,
    All,
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    SignedOverflow,
    Leak,
    #[value(alias = "uninitialized")]
    Uninitialised,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum UnknownFunctions {
    #[default]
    Gap,
    Unconstrained,
}

fn search_parser() -> impl TypedValueParser<Value = Search> {
    PossibleValuesParser::new(Search::NAMES.iter().map(|(name, _)| name)).map(|given| {
        let named = Search::NAMES.iter().find(|(name, _)| *name == given);
        named.expect("clap has checked it").1
    })
}

impl Arguments {
    pub fn into_plan(self) -> Result<Plan> {
        let name = self.inputs[0].clone().into_os_string();
        let options = Options {
            world: World {
                arguments: [name]
                    .into_iter()
                    .chain(self.arguments)
                    .map(OsString::into_vec)
                    .collect(),
                environment: self.env.into_iter().map(variable).collect::<Result<_>>()?,
                files: self
                    .file
                    .iter()
                    .map(|path| host_file(path))
                    .collect::<Result<_>>()?,
                unknown_functions: match self.unknown_functions {
                    UnknownFunctions::Gap => engine::UnknownFunctions::Gap,
                    UnknownFunctions::Unconstrained => engine::UnknownFunctions::Unconstrained,
                },
                capacity: self.capacity,
                malloc_may_fail: self.malloc_may_fail,
                forward_output: self.show_output,
                ..World::default()
            },
            resources: Resources {
                jobs: self.jobs.unwrap_or_else(machine::cores),
                max_memory: self.max_memory,
                max_time: self.max_time,
                smt_solver: machine::solver(self.solver.as_deref())?,
                cross_check: self.cross_check.then(Default::default),
                checkpoints: self.pace.checkpoints(),
                ..Resources::default()
            },
            policy: Policy {
                search: self.search,
                tests: match self.tests {
                    Tests::NewCoverage => engine::Tests::NewCoverage,
                    Tests::All => engine::Tests::All,
                    Tests::None => engine::Tests::None,
                },
                merge: self.merging.mode(),
                merging: self.merging.options(),
                max_states: self.max_states,
                seed: self.seed,
                seed_tests: seeds::read(&self.seed_test, &self.seed_dir)?,
                max_solver_time: self.max_solver_time,
                max_depth: self.max_depth,
                stop_on: if self.stop_on_first_bug {
                    BugKind::ALL.into()
                } else {
                    Vec::new()
                },
                readable_inputs: true,
                ..Policy::default()
            },
            checks: Checks {
                signed_overflow: self.check.contains(&Check::SignedOverflow),
                absolute_value: false,
                leak: self.check.contains(&Check::Leak),
                uninitialised: self.check.contains(&Check::Uninitialised),
            },
        };
        if self.cross_check && options.resources.smt_solver.is_none() {
            return Err(Failure::input(
                "--cross-check needs an SMT solver: install z3, or name one with --solver",
            ));
        }
        let request = Request {
            inputs: self.inputs,
            include_dirs: self.include_dirs,
            defines: self.defines,
            clang_args: (self.machine.iter().map(|bits| format!("-m{bits}")))
                .chain(self.clang_arg)
                .collect(),
            entry: self.entry_point,
            ..Request::default()
        };
        let destination = self.output_dir.map_or_else(
            || Destination::Numbered("lodestone-out-".into()),
            Destination::Named,
        );
        Ok(Plan {
            clang: self.clang,
            harness: self.harness,
            request,
            options,
            inherit_environment: false,
            destination,
        })
    }
}

fn variable(mut setting: OsString) -> Result<Vec<u8>> {
    if setting
        .as_bytes()
        .first()
        .is_none_or(|&first| first == b'=')
    {
        return Err(Failure::input(
            "--env needs a name: the form is NAME=VALUE or NAME",
        ));
    }
    if !setting.as_bytes().contains(&b'=') {
        let value = std::env::var_os(&setting).ok_or_else(|| {
            Failure::input(format!(
                "--env {0}: {0} is not set, and no value is given",
                setting.display()
            ))
        })?;
        setting.push("=");
        setting.push(value);
    }
    Ok(setting.into_vec())
}

fn host_file(path: &Path) -> Result<HostFile> {
    let refuse = |cause: String| Failure::input(format!("--file {}: {cause}", path.display()));
    if !path
        .metadata()
        .map_err(|error| refuse(error.to_string()))?
        .is_file()
    {
        return Err(refuse("this is not a regular file".into()));
    }
    let contents = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    Ok(HostFile {
        name: path.as_os_str().as_bytes().into(),
        contents,
    })
}
