//! The pipelines of `lodestone trace`, which join firmware, devices and the decoders.
//!
//! This crate is internal to Lodestone and has no stable interface. It prints nothing, and does not
//! know the engine: whoever trains on replay cases hands in a way to find them.

pub mod binary;
mod binary_code;
pub mod board;
pub mod capture;
pub mod cases;
mod code;
pub mod coverage;
pub mod emulation;
mod error;
pub mod evaluation;
pub mod executed;
pub mod inputs;
pub mod prediction;
pub mod rehearsal;
pub mod scoring;
mod simulated;
mod tape;
pub mod training;
mod variations;

pub use error::{Error, Result};
