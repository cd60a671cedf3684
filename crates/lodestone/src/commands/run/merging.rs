//! The options of `run` that say how paths are merged.

use clap::ValueEnum;
use lodestone_search::{self as engine, Policy};

#[derive(clap::Args)]
#[command(next_help_heading = "Merging")]
pub struct Merging {
    /// How paths are merged [default: auto]
    #[arg(long, value_enum, value_name = "MODE")]
    merge: Option<Mode>,
    /// Print each merged loop's tree, patterns and merged formulas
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

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Race merged states against paths that only join
    Auto,
    /// One path is one path through the unoptimised program
    None,
    /// One state for each exit, with if-then-else values
    Standard,
    /// One state for each regular pattern, with a quantified path condition
    Quantified,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Merge only between klee_open_merge and klee_close_merge
    Loops,
    /// Fork at every short branch
    Branches,
    /// Merge only at a loop's exits, and not on the way there
    Incremental,
    /// Keep no decision diagram of a merged path's inputs
    Diagram,
    /// Do not first solve a query without its quantifiers
    Strip,
    /// Do not mend a model by copying a cell's value to the others
    Duplicate,
    /// Do not mend a model by solving for the cells that conflict
    Repair,
}

impl Merging {
    pub fn apply(self, policy: &mut Policy) {
        policy.merge = match self.merge {
            None => policy.merge,
            Some(Mode::Auto) => engine::Merge::Auto,
            Some(Mode::None) => engine::Merge::None,
            Some(Mode::Standard) => engine::Merge::Standard,
            Some(Mode::Quantified) => engine::Merge::Quantified,
        };
        let merging = &mut policy.merging;
        for part in self.merge_without {
            *match part {
                Part::Loops => &mut merging.loops,
                Part::Incremental => &mut merging.incremental,
                Part::Branches => &mut merging.branches,
                Part::Diagram => &mut merging.diagram,
                Part::Strip => &mut merging.strip,
                Part::Duplicate => &mut merging.duplicate,
                Part::Repair => &mut merging.repair,
            } = false;
        }
        merging.native_quantifiers |= self.native_quantifiers;
        merging.check |= self.check_merges;
        merging.explain |= self.show_merges;
    }
}
