//! How results leave the engine, which does no input or output of its own.

use lodestone_cases::{Coverage, Gap, Markers, Merges, Paths, Statistics, Stop, Test};
use lodestone_exec::{Counts, Machine, Note};
use serde::{Deserialize, Serialize};

use crate::{CoverProgress, Finding, Findings, Footprint, FoundCase, Progress};

/// Receives a search's results as they appear. Every call comes from the thread that started the search.
pub trait Observer {
    fn event(&mut self, event: Event);

    /// Called about every 50 ms. Returning `Some` stops the search, for that reason.
    fn progress(&mut self, status: &Status) -> Option<Stop>;
}

/// For a caller that wants nothing before the end.
impl<F: FnMut(&Status) -> Option<Stop>> Observer for F {
    fn event(&mut self, _: Event) {}

    fn progress(&mut self, status: &Status) -> Option<Stop> {
        self(status)
    }
}

pub enum Event {
    Test(Test, Footprint),
    /// Comes once, before the first case. Its statuses are those that the search began with.
    Markers(Box<Markers>),
    /// A confirmed case that covers a new marker path or has a new bug. A later one may make it redundant.
    Case(Box<FoundCase>),
    /// The first bug of its kind and place that a valid sequence of calls leads to.
    Finding(Box<Finding>),
    /// The first loss of paths for its reason and place.
    Gap(Gap),
    /// Something that the user should know, and that does not stop the search.
    Warning(String),
    /// A message that the program asked for, with `klee_warning` or `klee_print_expr`.
    Note(Note),
    /// What a path wrote to descriptor 1 or 2, if `World::forward_output` is set.
    Output(u32, Vec<u8>),
    /// Sent as `Resources::checkpoints` says, after exactly the tests and cases that it accounts for.
    Checkpoint(Checkpoint),
}

/// All that is needed to go on with a search.
pub enum Checkpoint {
    Exhaustive(Box<Progress>),
    Progressive(Box<Findings>),
}

/// How far a search has come.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub totals: Totals,
    /// All zero in an exhaustive search.
    pub marker_paths: CoverProgress,
    /// In the search of an interface, how many sequences have done something new.
    pub sequences: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub paths: Paths,
    pub merges: Merges,
    pub coverage: Coverage,
    pub statistics: Statistics,
}

impl Totals {
    /// A machine's figures, with these counts in place of its own.
    pub(crate) fn of(machine: &Machine, counts: Counts) -> Totals {
        let solver = machine.solver.statistics();
        let mut totals = Totals {
            statistics: Statistics {
                instructions: counts.instructions,
                forks: counts.forks,
                has_inputs: Some(machine.most_symbolic_bytes > 0),
                solver_seconds: solver.seconds,
                queries: (solver.tiers().map(|(tier, count)| (tier.to_owned(), count))).collect(),
                ..Statistics::default()
            },
            ..Totals::default()
        };
        totals.add_endings(counts);
        totals
    }

    /// A worker may have taken off paths that another counted.
    pub(crate) fn add_endings(&mut self, counts: Counts) {
        let (paths, statistics) = (&mut self.paths, &mut self.statistics);
        paths.completed = paths.completed.wrapping_add(counts.completed);
        paths.failed = paths.failed.wrapping_add(counts.failed);
        statistics.lost_paths = statistics.lost_paths.wrapping_add(counts.lost);
        statistics.excluded_paths = statistics.excluded_paths.wrapping_add(counts.excluded);
        statistics.repeated_paths = statistics.repeated_paths.wrapping_add(counts.repeated);
    }

    pub(crate) fn add(&mut self, other: &Totals) {
        self.add_endings(Counts {
            completed: other.paths.completed,
            failed: other.paths.failed,
            lost: other.statistics.lost_paths,
            excluded: other.statistics.excluded_paths,
            repeated: other.statistics.repeated_paths,
            ..Counts::default()
        });
        self.merges.standard += other.merges.standard;
        self.merges.quantified += other.merges.quantified;
        self.merges.incremental += other.merges.incremental;
        let (sum, other) = (&mut self.statistics, &other.statistics);
        sum.instructions += other.instructions;
        sum.forks += other.forks;
        sum.has_inputs = sum.has_inputs.max(other.has_inputs);
        sum.fuzzed_inputs += other.fuzzed_inputs;
        sum.evicted_paths += other.evicted_paths;
        sum.unfinished_paths += other.unfinished_paths;
        sum.seconds += other.seconds;
        sum.solver_seconds += other.solver_seconds;
        for (tier, count) in &other.queries {
            *sum.queries.entry(tier.clone()).or_default() += count;
        }
    }
}
