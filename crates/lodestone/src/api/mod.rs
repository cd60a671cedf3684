//! All that the crate makes public. Whatever is here must keep working.
//!
//! These types are a stable face on the jobs of `lodestone_runner`, which the commands use too.

mod event;
mod explore;
mod outcome;
mod program;
pub mod trace;

use std::fmt;

pub use event::{Event, Gap, Progress};
pub use explore::{Check, Cover, Run, report};
pub use outcome::{Bug, Outcome};
pub use program::Program;

use crate::failure::Failure;

/// Why a job could not be done. Its text names the cause.
#[derive(Debug)]
pub struct Error(Failure);

impl Error {
    /// Whether the cause is in what was asked for, such as a file that does not compile. Otherwise
    /// Lodestone itself failed, or could not write its results.
    pub fn is_bad_input(&self) -> bool {
        self.0.is_bad_input()
    }

    /// Whether the job was cancelled while it was compiling, and so has no results. One that is
    /// cancelled later gives an [`Outcome`].
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0.message())
    }
}

impl std::error::Error for Error {}

/// Not a `From`, which would be public.
fn error(failure: impl Into<Failure>) -> Error {
    Error(failure.into())
}
