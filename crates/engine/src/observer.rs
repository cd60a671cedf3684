//! How results leave the engine, which does no input or output of its own.

use lodestone_cases::{Coverage, Gap, Merges, Paths, Place, Profile, Statistics, Stop, Test};
use serde::{Deserialize, Serialize};

use crate::{Footprint, Progress};

/// Receives a run's results as they appear. Every call comes from the thread that started the run.
pub trait Observer {
    fn test(&mut self, test: Test, footprint: Footprint);

    /// The first loss of paths for its reason and place.
    fn gap(&mut self, gap: &Gap);

    /// A message that the program asked for, with `klee_warning` or `klee_print_expr`.
    fn note(&mut self, note: Note);

    /// What a path wrote to descriptor 1 or 2, if `Options::forward_output` is set.
    fn output(&mut self, descriptor: u32, bytes: &[u8]);

    /// Called about every 50 ms. Returning `Some` stops the run, for that reason.
    fn progress(&mut self, totals: &Totals) -> Option<Stop>;

    /// Called as `Options::checkpoints` says, after exactly the tests that the progress accounts for.
    fn checkpoint(&mut self, progress: Progress);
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
