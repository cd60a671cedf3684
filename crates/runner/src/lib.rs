//! Runs searches, and keeps their results in output folders.
//!
//! A [`Job`] says what to do. Starting it loads the program and creates the folder, and [`reopen`] does
//! the same from a folder that exists. Either gives an [`Exploration`], which can be explored here, or
//! be split into [`Unit`]s for other machines. Whatever can be refused is refused before the folder is
//! created, and a result is in the folder before the caller hears of it.
//!
//! Nothing here parses a command line, prints or handles a signal. Findings leave as [`Event`]s, and a
//! [`Cancel`] stops the work from any thread.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod allocator;
mod archive;
mod baseline;
mod bug_search;
pub mod case_search;
mod checkpoints;
mod checks;
mod combining;
mod covering;
mod dictionary;
mod environment;
mod error;
mod event;
mod exploration;
mod firmware;
mod gate;
mod harness;
mod interface;
mod job;
pub mod klee;
mod loading;
mod machine;
mod reopening;
mod replay;
mod report;
mod retrace;
mod running;
mod seeds;
mod stored;
mod target;
mod task;
mod timeline;
mod units;

pub use archive::resume_command;
pub use checks::CheckChoices;
pub use combining::{Combined, combine};
pub use error::{Error, Result};
pub use event::{Event, Sink, WrittenTest};
pub use exploration::{Exploration, Outcome};
pub use gate::GateOptions;
pub use harness::HarnessOptions;
pub use job::Job;
pub use loading::tools;
pub use lodestone_frontend::Cancel;
pub use machine::{Limits, cores, z3};
pub use reopening::{Reopened, reopen, restore_harnesses};
pub use replay::Replayable;
pub use report::write_reports;
pub use retrace::TypedInputs;
pub use seeds::SeedFiles;
pub use target::NamedLine;
pub use units::{Unit, UnitReport, decode_sealed};
