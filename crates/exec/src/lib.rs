//! Lodestone's symbolic interpreter. It is internal to Lodestone, and has no stable interface.
//!
//! [`Machine::run`] is the one loop that steps a [`State`]. It gives back a [`Turn`]: how the state's
//! turn ended, and all that forked from it. Choosing the next state, merging states and reporting
//! results are the caller's business, and a caller that must act inside a turn passes [`Hooks`].

mod address_taken;
mod assumptions;
mod builtins;
pub mod code;
mod compiled;
mod counts;
pub mod coverage;
pub mod decisions;
mod effort;
mod ending;
mod error;
mod fault;
mod hang;
mod hooks;
mod image;
mod interpret;
mod machine;
pub mod memory;
mod pending;
mod places;
mod profile;
mod run;
mod seed;
mod signals;
mod start;
pub mod state;
mod target;
mod thread;
pub mod threads;
mod unknown;
pub mod value;
mod world;

pub use builtins::{Maths, MathsOperation, builtin_names, maths_error};
pub use compiled::{Compile, condition_of, machine_code};
pub use counts::Counts;
pub use effort::Effort;
pub use ending::{Ending, Event, Halt, Note, Pause, Step, Turn};
pub use error::Error;
pub use fault::Fault;
pub use hang::Lookahead;
pub use hooks::{Flow, Hooks, NoHooks};
pub use image::Image;
pub use interpret::{Access, AccessKind, Condition, Constraint, Way, Ways};
pub use lodestone_cases::Checks;
pub use machine::{Bounds, Machine};
pub use pending::Pending;
pub use profile::{Profile, Spot};
pub use run::Limits;
pub use seed::SeedInputs;
pub use signals::Signals;
pub use state::State;
pub use target::{TargetPoints, located};
pub use thread::{Frame, Thread};
pub use unknown::unknown_functions;
pub use world::{HostFile, UnknownFunctions, World};
