//! How results leave the engine, which does no input or output of its own.

use lodestone_cases::{Coverage, Gap, Merges, Paths, Place, Profile, Statistics, Stop, Test};
use serde::{Deserialize, Serialize};

use crate::{CoverProgress, Findings, Footprint, FoundCase, Progress};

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
    /// A confirmed case that covers a new marker path or has a new bug. A later one may make it redundant.
    Case(Box<FoundCase>),
    /// The first loss of paths for its reason and place.
    Gap(Gap),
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
}

#[derive(Clone, Debug)]
pub enum Note {
    Warning {
        place: Place,
        text: String,
        once: bool,
    },
    Print(String),
    StackTrace(Vec<Place>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub paths: Paths,
    pub merges: Merges,
    pub coverage: Coverage,
    pub statistics: Statistics,
}

pub struct Outcome {
    pub stop: Stop,
    pub totals: Totals,
    pub gaps: Vec<Gap>,
    /// Of this part of the run alone.
    pub profile: Profile,
    /// Absent under `Checkpoints::Never`. Its totals leave out the paths that will be explored again.
    pub progress: Option<Progress>,
}
