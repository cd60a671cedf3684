//! Compiles C and reads LLVM bitcode into Lodestone's intermediate representation.
//!
//! This crate is internal to Lodestone and has no stable interface.
//!
//! Inputs become bitcode (`input`), which libLLVM links into one module (`llvm`) and which is
//! lowered (`lower`) to a `unit`. The C runtime and musl become units in the same way, and `link`
//! joins the three into a program. Units are cached, so a repeated run does not load LLVM at all.

mod bodies;
mod budget;
mod cache;
mod cc;
mod error;
mod firmware;
mod input;
mod isolate;
mod link;
mod llvm;
mod load;
mod lower;
mod parameters;
mod preprocess;
mod replay;
mod rules;
mod runtime;
mod toolchain;
mod unit;

pub use bodies::{Bodies, HARNESS_PREFIX, LibraryFunction, Role, instrument_for_cases};
pub use budget::{Budget, Cancel, inspect_process};
pub use cache::{Entry as CacheEntry, root as cache_root};
pub use cc::cc;
pub use error::Error;
pub use firmware::{FirmwareFunction, FirmwareModule, FirmwarePlan, prepare_firmware};
pub use link::FUZZ_ENTRY;
pub use load::{Evidence, Loaded, Request, load, load_announcing, to_assembly};
pub use parameters::{caller_of, largest_parameter};
pub use preprocess::{Source, c_sources, options_of, preprocess};
pub use replay::{ReplayChecks, Sanitizer, instrument_for_replay};
pub use runtime::{include_dir, musl_archive, runtime_dir, unpack_files};
pub use toolchain::Toolchain;
