//! What merging is asked to do.

use serde::{Deserialize, Serialize};

/// How the paths that leave a loop are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// Races merged states against twins that only join.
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
    /// Join the ways through short branches.
    pub branches: bool,
    pub incremental: bool,
    /// The stages of the procedure for queries on merged paths.
    pub diagram: bool,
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
            branches: true,
            incremental: true,
            diagram: true,
            strip: true,
            duplicate: true,
            repair: true,
            native_quantifiers: false,
            check: false,
            explain: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub mode: Merge,
    pub options: MergeOptions,
}

impl Settings {
    pub fn merges_loops(&self) -> bool {
        self.options.loops && self.mode != Merge::None
    }
}
