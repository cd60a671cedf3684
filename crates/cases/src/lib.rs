//! Lodestone's tests, bugs and summaries as plain data, and their file formats.

mod bug;
mod gap;
mod place;
mod summary;
mod test;

pub use bug::{Bug, BugKind, ObjectKind, ObjectReport};
pub use gap::{Gap, GapReason};
pub use place::Place;
pub use summary::{Coverage, Merges, Paths, Statistics, Stop};
pub use test::{Ending, Input, Test};
