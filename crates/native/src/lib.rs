//! Builds a folder's program natively, and replays its tests and cases on that build.
//!
//! It knows neither the solver nor the engine, so a replay is an independent check of their results.
//! `build` makes a sanitized executable from the folder's bitcode and the C in `c/`. `replay` gives
//! each test a `test_folder`, has a `launcher` run it there in a `sandbox`, and compares what is
//! `observed` with the record. The `programs` that call a library are linked with it one by one. The `cases` of `cover` first become C, which `scaffold` writes.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod account;
mod build;
mod cases;
mod concurrency;
mod error;
mod launcher;
mod observed;
mod programs;
mod replay;
mod sandbox;
mod scaffold;
mod stubs;
mod test_folder;
mod timeout;

pub use build::Tools;
pub use cases::{HARNESS_FOLDER, Verdict, fragment_state, harness_files, replay_cases};
pub use error::Error;
pub use observed::Observed;
pub use replay::{Output, Settings, replay_tests};
pub use sandbox::availability as sandbox_availability;

/// The C source of `klee.h`'s functions for a native build.
pub const LIBRARY: &str = include_str!("../c/library.c");
