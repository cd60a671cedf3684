//! Compiles C, C++ and Rust, and reads LLVM bitcode into Lodestone's intermediate representation.
//!
//! This crate is internal to Lodestone and has no stable interface.
//!
//! Inputs become bitcode (`input`), which libLLVM links into one module (`llvm`) and which is
//! lowered (`lower`) to a `unit`. The C runtime and the archives become units in the same way, and `link`
//! joins them into a program. Units are cached, so a repeated run does not load LLVM at all.

mod bodies;
mod budget;
mod cache;
mod cc;
mod embedded;
mod error;
mod firmware;
mod input;
mod isolate;
mod language;
mod link;
mod llvm;
mod load;
mod lower;
mod parameters;
mod preprocess;
mod replay;
mod response;
mod rules;
mod runtime;
mod rust;
mod standard;
mod toolchain;
mod unit;

pub use bodies::{Bodies, LibraryFunction, Role, instrument_for_cases};
pub use budget::{Budget, Cancel, inspect_process};
pub use cache::{Entry as CacheEntry, root as cache_root};
pub use cc::cc;
pub use embedded::{include_dir, runtime_dir, unpack_files};
pub use error::Error;
pub use firmware::{FirmwareFunction, FirmwareModule, FirmwarePlan, prepare_firmware};
pub use language::Language;
pub use link::FUZZ_ENTRY;
pub use load::{Evidence, Loaded, Request, load, load_announcing, to_assembly};
pub use parameters::{caller_of, largest_parameter};
pub use preprocess::{Source, c_sources, options_of, preprocess};
pub use replay::{Compiled, ReplayChecks, Sanitizer, compile_for_replay};
pub use runtime::Archive;
pub use rust::describe_toolchain as describe_rust;
pub use toolchain::Toolchain;
