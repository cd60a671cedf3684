//! A run that leaves KLEE's files in its output folder, and tells of itself in KLEE's words.

mod errors;
mod session;
mod statistics;

pub use errors::suffix_of_type;
pub use session::{Print, Settings, explore};
