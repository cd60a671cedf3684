//! State merging, after Trabish, Rinetzky, Shoham and Sharma, "State Merging with Quantifiers in
//! Symbolic Execution" (2023). It is internal to Lodestone, and has no stable interface.
//!
//! A *region* opens when a state forks inside a loop. A [`Merger`] runs all the states
//! below that fork until they have left it, records their conditions in a tree, and merges those that left
//! alike. A merged state stands for exactly its members: it has their inputs and no others, and on
//! each input it has that member's values.

mod boundary;
mod branches;
mod budget;
mod checker;
mod close;
mod combine;
mod explain;
mod incremental;
mod merger;
mod parcel;
mod patterns;
mod plan;
mod policy;
mod records;
mod region;
mod settings;
mod speculation;
mod state;
mod synthesis;
mod tree;

pub use merger::{Merger, Sink};
pub use parcel::Parcel;
pub use plan::Plans;
pub use records::{LoopId, LoopRecords};
pub use region::BrokenOff;
pub use settings::{Merge, MergeOptions, Settings};
pub use speculation::Speculation;
pub use state::MergeState;
