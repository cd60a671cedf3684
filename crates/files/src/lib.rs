//! What Lodestone's file formats share: a limit on their size, and an envelope with a checksum.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod bounded;
pub mod envelope;

pub use bounded::{GIB, MIB, open_within, read_within};
