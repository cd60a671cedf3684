//! The options of `run`. Each changes a job only if it is given, so the defaults are the job's own.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lodestone_cases::{BugKind, Destination, Device, Text, Topic};
use lodestone_runner::{Job, NamedLine};
use lodestone_search::{self as engine, Options, Search};

use super::fuzzing::Fuzzing;
use super::gate::Gate;
use super::harness::Harness;
use super::merging::Merging;
use crate::commands::resources::Pace;
use crate::values;

const SYMBOLIC_ARGUMENTS: &str = "\
Among the program's arguments:
  --sym-arg N             One symbolic argument of up to N bytes
  --sym-args MIN MAX N    From MIN to MAX of them
  --sym-files K N         K symbolic files of N bytes, named A, B, ...
  --sym-stdin N           N symbolic bytes on standard input
  --sym-socket N          N symbolic bytes in each connection or datagram
  --sym-lengths           The sizes above are bounds, and the lengths symbolic
  --sym-stdout            Standard output is a file
  --max-fail N            Up to N calls such as read and write fail on each path

Exit status: 0 without a bug, 1 with one, 2 for bad usage or input, 3 for a full disk or a failure
of Lodestone, 4 under --require-complete if there is no bug and the run is not complete.";

#[derive(clap::Args)]
#[command(after_help = SYMBOLIC_ARGUMENTS, args_override_self = true)]
pub struct Arguments {
    /// C, C++ or Rust sources, a Cargo.toml, LLVM .ll or .bc files, archives of them, compile_commands.json, a Test-Comp task's .yml, or what `lodestone cc` built
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    options: JobOptions,
}

#[derive(clap::Args)]
pub struct JobOptions {
    /// A folder that is new or empty [default: the first free lodestone-out-N]
    #[arg(short, long, value_name = "DIR", help_heading = "Results")]
    output_dir: Option<PathBuf>,
    /// Which paths get a test; a bug always gets one [default: new-coverage]
    #[arg(long, value_enum, value_name = "WHICH", help_heading = "Results")]
    tests: Option<Tests>,
    /// Look for these kinds of bug as well, such as leak
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "KIND",
        help_heading = "Results"
    )]
    check: Vec<BugKind>,
    /// Do not look for these kinds of bug
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "KIND",
        help_heading = "Results"
    )]
    no_check: Vec<BugKind>,
    /// Show what the program prints, on every path
    #[arg(long, help_heading = "Results")]
    show_output: bool,
    /// When functions are compiled to machine code, which changes only the speed [default: auto]
    #[arg(long, value_enum, value_name = "WHEN", help_heading = "Searching")]
    compile: Option<Compile>,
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
    /// The binary or fuzz target of a Cargo.toml that has several
    #[arg(long, value_name = "NAME", help_heading = "Compiling")]
    bin: Option<String>,
    /// Pass ARG to cargo, such as --features=serde
    #[arg(
        long,
        value_name = "ARG",
        allow_hyphen_values = true,
        help_heading = "Compiling"
    )]
    cargo_arg: Vec<String>,

    /// Start in this function, whose parameters are inputs [default: main]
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
    /// Declare that the program's environment lacks these variables
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "The program's world"
    )]
    unset_env: Vec<String>,
    /// Make the time an input
    #[arg(long, help_heading = "The program's world")]
    sym_clock: bool,
    /// Make random bytes inputs
    #[arg(long, help_heading = "The program's world")]
    sym_random: bool,
    /// Each read there is a new input, and writes are allowed; or the name of a global variable
    #[arg(
        long,
        value_name = "ADDRESS:SIZE",
        help_heading = "The program's world"
    )]
    device_memory: Vec<Device>,
    /// This handler may run wherever interrupts are enabled
    #[arg(
        long,
        value_name = "FUNCTION",
        value_delimiter = ',',
        help_heading = "The program's world"
    )]
    interrupt: Vec<String>,
    /// Accept the fixed values of these, so that relying on one is no gap
    #[arg(long, value_name = "TOPIC", value_delimiter = ',', value_parser = topic_parser(), help_heading = "The program's world")]
    assume: Vec<&'static [Topic]>,
    /// What a call does when nothing defines the function [default: gap]
    #[arg(
        long,
        value_enum,
        value_name = "POLICY",
        help_heading = "The program's world"
    )]
    unknown_functions: Option<UnknownFunctions>,
    /// Give each allocation a path on which it returns NULL
    #[arg(long, help_heading = "The program's world")]
    malloc_may_fail: bool,

    /// The number of workers [default: every core]
    #[arg(short, long, value_name = "N", value_parser = values::jobs, help_heading = "Searching")]
    jobs: Option<NonZeroUsize>,
    /// The order in which paths are explored [default: coverage]
    #[arg(
        long,
        value_parser = search_parser(),
        value_name = "ORDER",
        help_heading = "Searching"
    )]
    search: Option<Search>,
    /// Steer towards this line, and stop with a test that reaches it
    #[arg(long, value_name = "FILE:LINE", help_heading = "Searching")]
    target: Option<NamedLine>,
    /// Seeds the random choices; with -j 1 and no time limit, the tests are the same each time [default: 0]
    #[arg(long, value_name = "N", help_heading = "Searching")]
    seed: Option<u64>,
    /// Run this test first, and explore from its path
    #[arg(long, value_name = "KTEST", help_heading = "Searching")]
    seed_test: Vec<PathBuf>,
    /// Run this folder's tests first, and explore from their paths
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
    /// Leave out symbolic allocation sizes above this many bytes, and record a gap
    #[arg(long, value_name = "N", help_heading = "Limits")]
    capacity: Option<u64>,
    /// Stop as soon as a bug is found
    #[arg(long, help_heading = "Limits")]
    stop_on_first_bug: bool,
    #[command(flatten)]
    merging: Merging,
    #[command(flatten)]
    fuzzing: Fuzzing,
    #[command(flatten)]
    harness: Harness,
    #[command(flatten)]
    gate: Gate,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tests {
    NewCoverage,
    All,
    None,
}

#[derive(Clone, Copy, ValueEnum)]
enum UnknownFunctions {
    Gap,
    Unconstrained,
}

#[derive(Clone, Copy, ValueEnum)]
enum Compile {
    Never,
    Auto,
    Always,
}

fn search_parser() -> impl TypedValueParser<Value = Search> {
    PossibleValuesParser::new(Search::NAMES.iter().map(|(name, _)| name)).map(|given| {
        let named = Search::NAMES.iter().find(|(name, _)| *name == given);
        named.expect("clap has checked it").1
    })
}

fn topic_parser() -> impl TypedValueParser<Value = &'static [Topic]> {
    let names = Topic::ALL.map(Topic::name).into_iter().chain(["all"]);
    PossibleValuesParser::new(names).map(|given| {
        let all: &[Topic] = &Topic::ALL;
        let named = all.iter().find(|topic| topic.name() == given);
        named.map_or(all, std::slice::from_ref)
    })
}

impl Arguments {
    pub fn into_job(self) -> Job {
        let mut job = Job::new(self.inputs, self.arguments);
        self.options.apply(&mut job);
        job
    }
}

impl JobOptions {
    pub fn apply(self, job: &mut Job) {
        let request = &mut job.request;
        request.include_dirs.extend(self.include_dirs);
        request.defines.extend(self.defines);
        (request.clang_args).extend(self.machine.map(|bits| format!("-m{bits}")));
        request.clang_args.extend(self.clang_arg);
        request.cargo_args.extend(self.cargo_arg);
        set(&mut request.bin, self.bin.map(Some));
        set(&mut request.entry, self.entry_point.map(Some));
        set(&mut job.clang, self.clang.map(Some));
        set(
            &mut job.destination,
            self.output_dir.map(Destination::Named),
        );

        let Options { world, policy, .. } = &mut job.options;
        job.files.extend(self.file);
        job.variables.extend(self.env);
        let outside = &mut world.outside;
        (outside.unset_variables).extend(self.unset_env.into_iter().map(Text::Unicode));
        outside.accepted.extend(self.assume.concat());
        outside.devices.extend(self.device_memory);
        outside.interrupts.extend(self.interrupt);
        outside.symbolic_clock |= self.sym_clock;
        outside.symbolic_random |= self.sym_random;
        set(
            &mut world.unknown_functions,
            self.unknown_functions.map(Into::into),
        );
        set(&mut world.capacity, self.capacity);
        world.widens_capacity &= self.capacity.is_none();
        world.malloc_may_fail |= self.malloc_may_fail;
        world.forward_output |= self.show_output;
        world.compile = self.compile.map_or(world.compile, Into::into);
        self.harness.apply(&mut job.harness);
        self.gate.apply(&mut job.gate);

        job.checks.added.extend(self.check);
        job.checks.removed.extend(self.no_check);

        set(&mut job.target, self.target.map(Some));
        set(&mut policy.search, self.search);
        set(&mut policy.tests, self.tests.map(Into::into));
        set(&mut policy.seed, self.seed);
        set(&mut policy.max_states, self.max_states.map(Some));
        set(&mut policy.max_solver_time, self.max_solver_time.map(Some));
        set(&mut policy.max_depth, self.max_depth.map(Some));
        set(
            &mut policy.stop_on,
            self.stop_on_first_bug.then(|| BugKind::ALL.into()),
        );
        self.merging.apply(policy);
        self.fuzzing.apply(job);
        job.seeds.files.extend(self.seed_test);
        job.seeds.folders.extend(self.seed_dir);

        let limits = &mut job.limits;
        set(&mut limits.jobs, self.jobs.map(Some));
        set(&mut limits.max_time, self.max_time.map(Some));
        set(&mut limits.max_memory, self.max_memory.map(Some));
        set(&mut limits.solver, self.solver.map(Some));
        self.pace.apply(limits);
        job.cross_check |= self.cross_check;
    }
}

fn set<T>(setting: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *setting = value;
    }
}

impl From<Tests> for engine::Tests {
    fn from(tests: Tests) -> Self {
        match tests {
            Tests::NewCoverage => Self::NewCoverage,
            Tests::All => Self::All,
            Tests::None => Self::None,
        }
    }
}

impl From<Compile> for engine::Compile {
    fn from(when: Compile) -> Self {
        match when {
            Compile::Never => Self::Never,
            Compile::Auto => Self::Auto,
            Compile::Always => Self::Always,
        }
    }
}

impl From<UnknownFunctions> for engine::UnknownFunctions {
    fn from(policy: UnknownFunctions) -> Self {
        match policy {
            UnknownFunctions::Gap => Self::Gap,
            UnknownFunctions::Unconstrained => Self::Unconstrained,
        }
    }
}
