//! The options of `run` that say how paths are merged.

use clap::ValueEnum;
use lodestone_search::{self as engine, MergeOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Merging")]
pub struct Merging {
    /// How the paths that leave a loop are merged
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    merge: Mode,
    /// Print each region's tree, patterns and merged formulas
    #[arg(long)]
    show_merges: bool,
    /// Prove that each merged state stands for exactly its members (slow)
    #[arg(long)]
    check_merges: bool,
    /// Switch parts of merging off, to measure what they gain
    #[arg(long, value_enum, value_name = "PART", value_delimiter = ',')]
    merge_without: Vec<Part>,
    /// Give the SMT solver the quantified queries that strip, duplicate and repair leave open
    #[arg(long)]
    native_quantifiers: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Mode {
    /// Decide for each loop, and back off where merging does not pay
    #[default]
    Auto,
    /// One path is one path through the unoptimised program
    None,
    /// One state for each exit, with if-then-else values
    Standard,
    /// One state for each regular pattern, with a quantified path condition
    Quantified,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Merge only between klee_open_merge and klee_close_merge
    Loops,
    Incremental,
    Strip,
    Duplicate,
    Repair,
}

impl Merging {
    pub fn mode(&self) -> engine::Merge {
        match self.merge {
            Mode::Auto => engine::Merge::Auto,
            Mode::None => engine::Merge::None,
            Mode::Standard => engine::Merge::Standard,
            Mode::Quantified => engine::Merge::Quantified,
        }
    }

    pub fn options(&self) -> MergeOptions {
        let has = |part| !self.merge_without.contains(&part);
        MergeOptions {
            loops: has(Part::Loops),
            incremental: has(Part::Incremental),
            strip: has(Part::Strip),
            duplicate: has(Part::Duplicate),
            repair: has(Part::Repair),
            native_quantifiers: self.native_quantifiers,
            check: self.check_merges,
            explain: self.show_merges,
        }
    }
}
