//! What a run can be asked to do.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lodestone_cases::{BugKind, Input, Target};
use lodestone_solver::CrossCheck;
use serde::{Deserialize, Serialize};

use crate::{Checkpoints, Checks, Merge, MergeOptions, Search, World};

/// All that a search is given besides the program. As JSON it is one flat object, and that is how it is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    #[serde(flatten)]
    pub world: World,
    #[serde(skip)]
    pub checks: Checks,
    #[serde(flatten)]
    pub policy: Policy,
    #[serde(flatten)]
    pub resources: Resources,
}

/// Which paths are explored, in which order, and which of them get a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub search: Search,
    pub merge: Merge,
    pub merging: MergeOptions,
    pub tests: Tests,
    pub fuzz: Fuzz,
    /// Tokens for mutation, besides those that the program suggests.
    pub dictionary: Vec<Vec<u8>>,
    /// Whether only coverage counts, so that nothing is gained by finishing the search early.
    pub wants_coverage: bool,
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
    /// The search steers towards it, and stops with the first test that reaches it.
    #[serde(skip)]
    pub target: Option<Target>,
    /// The search stops once it has taken no new edge for so much work, and for as much as its last one took.
    #[serde(skip)]
    pub patience: Option<u64>,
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

/// Which paths get a test. A bug always gets one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tests {
    #[default]
    NewCoverage,
    All,
    None,
}

/// Whether inputs are mutated at native speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fuzz {
    /// Beside the symbolic search, for as much of the time as that pays.
    Auto,
    #[default]
    Off,
    /// In its place, until the run is stopped.
    Only,
}

impl Policy {
    /// Under `auto`, whoever asks for a test of every path gets every path.
    pub fn merges_loops(&self) -> bool {
        self.merging.loops
            && self.merge != Merge::None
            && (self.merge, self.tests) != (Merge::Auto, Tests::All)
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
