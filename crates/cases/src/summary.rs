//! What a run amounts to.

use serde::{Deserialize, Serialize};

use crate::{Bug, BugKind, Gap, InterfaceOutcome, MarkerPaths, Standing, TargetOutcome};

/// The contents of `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub stop: Stop,
    /// The paths were exhausted, and none was lost.
    pub complete: bool,
    /// The kinds of bug that the program could have, and that were not looked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<BugKind>,
    /// See `Manifest::partly_checked`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partly_checked: Vec<BugKind>,
    pub gaps: Vec<Gap>,
    pub paths: Paths,
    pub tests: u64,
    pub bugs: Vec<ListedBug>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<TargetOutcome>,
    pub merges: Merges,
    /// Only `cover` gives these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marker_paths: Option<MarkerPaths>,
    /// Only `cover` gives it, for a library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<InterfaceOutcome>,
    pub coverage: Coverage,
    pub statistics: Statistics,
}

/// The first bug of its kind and place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedBug {
    #[serde(flatten)]
    pub bug: Bug,
    /// The name of the file whose inputs lead to it.
    #[serde(deserialize_with = "crate::entries::test_name")]
    pub test: String,
    pub reached_from: ReachedFrom,
    #[serde(default, skip_serializing_if = "Standing::is_new")]
    pub standing: Standing,
    #[serde(flatten)]
    pub grounds: Grounds,
}

/// What leads to a bug that no input of the whole program does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grounds {
    /// For an interface, the statements of its program.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// For a fragment, the function that it starts in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_in: Option<String>,
    /// For a fragment, the values on which the way to the bug depends, as C conditions. The nearest to it is last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// If the fault may be no bug, what it needs, in words that other such faults share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Summary {
    /// Whether it has a bug that can really happen, and that is neither known nor suppressed.
    pub fn has_new_bug(&self) -> bool {
        (self.bugs.iter())
            .any(|it| it.reached_from != ReachedFrom::Fragment && it.standing.is_new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReachedFrom {
    /// On a path from the program's entry point.
    Entry,
    /// By a sequence of calls to the library's public functions.
    Interface,
    /// Only under unconstrained state, which the program may never produce.
    Fragment,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Exhausted,
    Time,
    Interrupted,
    FirstBug,
    /// A test has reached the target.
    Target,
}

/// A path that an assumption excludes is in none of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paths {
    /// Ended normally.
    pub completed: u64,
    /// Ended in a bug.
    pub failed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merges {
    pub standard: u64,
    pub quantified: u64,
    pub incremental: u64,
}

/// Counts the user's code only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The compiler's instructions in the blocks that some path entered.
    pub instructions_covered: u64,
    pub instructions: u64,
    /// Branches and switches of which every outcome was taken.
    pub branches_full: u64,
    /// Branches and switches of which some outcomes were taken, but not all.
    pub branches_partial: u64,
    pub branches: u64,
}

impl Coverage {
    /// The share of the instructions that was covered, rounded down so that 100 means all.
    pub fn percent(&self) -> Option<u64> {
        self.instructions_covered
            .saturating_mul(100)
            .checked_div(self.instructions)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub seconds: f64,
    /// Executed, in the compiler's instructions.
    pub instructions: u64,
    pub forks: u64,
    /// Whether some path had a symbolic input. Absent where that is not known.
    #[serde(default)]
    pub has_inputs: Option<bool>,
    /// Paths that are waiting, or that were when the run stopped.
    pub unfinished_paths: u64,
    /// Paths that ended in a gap.
    pub lost_paths: u64,
    /// Paths that an assumption or `klee_silent_exit` ended.
    pub excluded_paths: u64,
    /// Paths that were left where they came to a state which another had been in.
    #[serde(default)]
    pub repeated_paths: u64,
    /// How often a waiting path was reduced to its decisions, to save memory.
    #[serde(default)]
    pub evicted_paths: u64,
    /// How many mutated inputs were run natively.
    #[serde(default)]
    pub fuzzed_inputs: u64,
    /// Spent in the SAT and SMT solvers, summed over the workers.
    pub solver_seconds: f64,
    /// How many queries each solving tier settled.
    pub queries: std::collections::BTreeMap<String, u64>,
}
