//! Lodestone's searches, and the workers that run them. It is internal to Lodestone, and has no stable interface.
//!
//! [`explore`] is the exhaustive search of `run`, [`cover`] the progressive one, and [`search_interface`] that for
//! sequences of calls to a library. All are strategies of one pool of workers, which keeps the limits and takes the checkpoints. Nothing here prints or opens a
//! file: results leave through an [`Observer`].

mod error;
mod exhaustive;
mod findings;
mod fuel;
mod fuzzing;
mod interface;
mod observer;
mod options;
mod pool;
mod progressive;
mod retrace;
mod searchers;

pub use error::Error;
pub use exhaustive::{Combiner, Footprint, Outcome, Premise, Progress, explore};
pub use interface::{Finding, InterfaceSearch, Searched, search_interface};
pub use lodestone_exec::decisions::DecisionTraces;
pub use lodestone_exec::{
    Checks, Compile, HostFile, Note, UnknownFunctions, World, builtin_names, located,
    unknown_functions,
};
pub use lodestone_merge::{Merge, MergeOptions};
pub use lodestone_solver::CrossCheck;
pub use observer::{Checkpoint, Event, Observer, Status, Totals};
pub use options::{Fuzz, Options, Policy, Resources, Tests};
pub use pool::Checkpoints;
pub use progressive::{
    CoverBug, CoverCombiner, CoverOptions, CoverProgress, Covered, Findings, FoundCase, Preset,
    cover, markers,
};
pub use retrace::{Retraced, Retracer};
pub use searchers::Search;

/// Changes with the code that gives a [`Progress`] or [`Findings`] its meaning.
pub const BUILD: &str = env!("ENGINE_HASH");
