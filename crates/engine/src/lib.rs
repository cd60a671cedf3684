//! Lodestone's symbolic interpreter and its searchers.

mod observer;
mod options;

pub use observer::{Note, Observer, Outcome, Totals};
pub use options::{Checks, HostFile, Merge, Options, Search, Tests, UnknownFunctions};
