//! A symbolic executor for C, C++ and Rust that finds bugs, writes tests, and traces paths from emissions.
//!
//! This is the library behind the `lodestone` command. It has the command's three jobs:
//!
//! | Job | Here |
//! |---|---|
//! | Explore every path from an entry point | [`Run`] |
//! | Reach every part of every function, with no driver | [`Cover`] |
//! | Recover a path from a recording | [`trace`] |
//!
//! A job blocks until it is done, and needs clang as the command does. [`Run::stream`] gives each
//! finding as it appears, and a [`Cancel`] stops the job from another thread. A job prints nothing but
//! warnings, to standard error, and handles no signals. It forks child processes to use LLVM, and its
//! memory limit applies to the whole process. Its debug log goes to your `tracing` subscriber.

mod api;
mod case_search;
mod commands;
mod console;
mod failure;
#[doc(hidden)]
pub mod fuzzing;
mod interrupt;
mod log;
mod values;

use std::process::ExitCode;

pub use api::{
    Bug, Check, Cover, Error, Event, Gap, Outcome, Program, Progress, Run, report, trace,
};
pub use lodestone_runner::Cancel;

/// The binary's `main`, and no part of the library's interface.
///
/// The exit status is 2 for bad usage or input and 3 for a failure of ours, a panic included.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    failure::exit_on_panic();
    let status = log::start()
        .and_then(|()| commands::execute())
        .and_then(|status| console::check_output().map(|()| status));
    status.unwrap_or_else(|failure| {
        console::error(failure.message());
        failure.status()
    })
}
