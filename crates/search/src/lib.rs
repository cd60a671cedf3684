//! Lodestone's symbolic interpreter and its searchers. It is internal to the `lodestone` command.
//!
//! It prints nothing and opens no file of the user's: results leave through an [`Observer`].

// States move between queues at every fork, and a box makes each move one word.
#![allow(clippy::vec_box)]

mod builtins;
mod code;
mod coverage;
mod decisions;
mod error;
mod explore;
mod findings;
mod image;
mod interpret;
mod memory;
mod merge;
mod observer;
mod options;
mod pace;
mod parcel;
mod progress;
mod progressive;
mod retrace;
mod search;
mod state;
mod unknown;
mod value;

pub use builtins::builtin_names;
pub use decisions::Names;
pub use error::Error;
pub use explore::explore;
pub use lodestone_solver::CrossCheck;
pub use observer::{Checkpoint, Event, Note, Observer, Outcome, Status, Totals};
pub use options::{
    Checks, HostFile, Merge, MergeOptions, Options, Policy, Resources, Tests, UnknownFunctions,
    World,
};
pub use pace::Checkpoints;
pub use progress::{Combiner, Footprint, Premise, Progress};
pub use progressive::{
    CoverBug, CoverCombiner, CoverOptions, CoverProgress, Covered, Findings, FoundCase, Preset,
    cover,
};
pub use retrace::{Retraced, Retracer};
pub use search::Search;
pub use unknown::unknown_functions;

/// Changes with the code that gives a [`Progress`] or [`Findings`] its meaning.
pub const BUILD: &str = env!("ENGINE_HASH");
