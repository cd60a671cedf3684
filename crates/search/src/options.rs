//! What a run can be asked to do.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lodestone_cases::{BugKind, Input};
use lodestone_solver::CrossCheck;
use serde::{Deserialize, Serialize};

use crate::{Checkpoints, Search};

/// All that a search is given besides the program. As JSON it is one flat object, and that is how it is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    #[serde(flatten)]
    pub world: World,
    pub checks: Checks,
    #[serde(flatten)]
    pub policy: Policy,
    #[serde(flatten)]
    pub resources: Resources,
}

/// What the program under test finds around it. A test means something only in the world that it was made in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct World {
    /// The program's `argv`, name first. The C runtime expands `--sym-arg` and its relatives.
    #[serde(skip)]
    pub arguments: Vec<Vec<u8>>,
    /// The program's environment, as `NAME=value`.
    #[serde(skip)]
    pub environment: Vec<Vec<u8>>,
    /// Files that the program can open. What it writes to them stays on its own path.
    #[serde(skip)]
    pub files: Vec<HostFile>,
    pub unknown_functions: UnknownFunctions,
    /// Whether each allocation also has a path on which it returns null.
    pub malloc_may_fail: bool,
    /// The bound on a symbolic allocation size.
    pub capacity: u64,
    /// The most bytes that a libFuzzer harness is given.
    pub max_length: u32,
    /// A deeper call is a gap.
    pub max_stack_frames: usize,
    /// Whether a `klee_assume` that cannot hold is a gap, not just the end of its path.
    pub strict_assumptions: bool,
    /// Whether anybody reads what the program prints. If not, the C runtime need not format it.
    pub forward_output: bool,
}

/// Which paths are explored, in which order, and which of them get a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub search: Search,
    pub merge: Merge,
    pub merging: MergeOptions,
    pub tests: Tests,
    /// For the random choices of the search.
    pub seed: u64,
    /// Inputs that are run concretely before anything else, and whose paths are then explored first.
    pub seed_tests: Vec<Vec<Input>>,
    /// Explore the paths of `seed_tests` and no others.
    pub only_seed_tests: bool,
    /// A path with more forks than this is a gap.
    pub max_depth: Option<u32>,
    /// A worker evicts its waiting states when it has more than this many.
    pub max_states: Option<NonZeroUsize>,
    /// A query that takes longer is a gap.
    pub max_solver_time: Option<Duration>,
    /// The kinds of bug whose first report stops the run.
    #[serde(skip)]
    pub stop_on: Vec<BugKind>,
    /// Give a test for every failing path, not only for the first of each kind and place.
    pub test_every_failure: bool,
    /// With `Tests::All`, give a test for each path that is unfinished when the run stops, not only
    /// for those that cover something new.
    pub test_unfinished: bool,
    /// Whether tests should have small numbers and printable text where their paths allow it.
    pub readable_inputs: bool,
}

/// What one command may use of the machine that it runs on. Only the memory limit is stored with a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    #[serde(skip)]
    pub jobs: NonZeroUsize,
    #[serde(skip)]
    pub max_time: Option<Duration>,
    /// In bytes. Near it the search turns depth-first; nearer still the waiting states are evicted.
    /// Only a path that does not fit alone is a gap.
    pub max_memory: Option<u64>,
    #[serde(skip)]
    pub checkpoints: Checkpoints,
    /// The SMT-LIB 2 solver's command line.
    #[serde(skip)]
    pub smt_solver: Option<(PathBuf, Vec<String>)>,
    /// Put every answer to that solver as well, and keep its verdicts here.
    #[serde(skip)]
    pub cross_check: Option<Arc<CrossCheck>>,
    /// Makes the allocator return its free memory to the system.
    #[serde(skip)]
    pub release_memory: fn(),
    /// Whether the process ends after the run, which then spends no time on freeing its states.
    #[serde(skip)]
    pub is_last_run: bool,
}

#[derive(Clone, Debug)]
pub struct HostFile {
    /// The path under which the program finds the file.
    pub name: Vec<u8>,
    pub contents: Vec<u8>,
}

/// How the paths that leave a loop are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// Decides for each loop, from what merging there has cost and saved.
    #[default]
    Auto,
    None,
    Standard,
    Quantified,
}

/// The parts of merging. Which of them are on changes the speed, and never what is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergeOptions {
    /// Open regions in loops, and not only at `klee_open_merge`.
    pub loops: bool,
    pub incremental: bool,
    /// The stages of the procedure for quantified queries.
    pub strip: bool,
    pub duplicate: bool,
    pub repair: bool,
    /// Fall back on the SMT solver's quantifiers, not on our own expansion.
    pub native_quantifiers: bool,
    /// Prove each merge right, and fail the run if one is not.
    pub check: bool,
    /// Describe each region in a note.
    pub explain: bool,
}

impl Default for MergeOptions {
    fn default() -> Self {
        MergeOptions {
            loops: true,
            incremental: true,
            strip: true,
            duplicate: true,
            repair: true,
            native_quantifiers: false,
            check: false,
            explain: false,
        }
    }
}

/// Which paths get a test. A bug always gets one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tests {
    #[default]
    NewCoverage,
    All,
    None,
}

/// The kinds of bug that are looked for only on request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    pub signed_overflow: bool,
    /// The one signed overflow that KLEE looks for: `abs` of the least integer.
    pub absolute_value: bool,
    pub leak: bool,
    pub uninitialised: bool,
}

/// What a call does when nothing defines the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnknownFunctions {
    /// It ends the path, as a gap.
    #[default]
    Gap,
    /// It changes no memory and returns a new input, named `result of NAME`.
    Unconstrained,
}

impl Default for World {
    fn default() -> Self {
        World {
            arguments: vec![b"program".to_vec()],
            environment: Vec::new(),
            files: Vec::new(),
            unknown_functions: UnknownFunctions::default(),
            malloc_may_fail: false,
            capacity: 256,
            max_length: 64,
            // About what fits in the usual 8 MiB of native stack.
            max_stack_frames: 200_000,
            strict_assumptions: false,
            forward_output: false,
        }
    }
}

impl Default for Resources {
    fn default() -> Self {
        Resources {
            jobs: NonZeroUsize::MIN,
            max_time: None,
            max_memory: None,
            checkpoints: Checkpoints::Never,
            smt_solver: None,
            cross_check: None,
            release_memory: || {},
            is_last_run: false,
        }
    }
}
