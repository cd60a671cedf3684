//! Lodestone's tests, bugs and summaries as plain data, and their file formats.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod bug;
mod case;
mod checks;
mod consistency;
mod destination;
mod earlier;
mod entries;
mod error;
mod floats;
mod folder;
mod gap;
mod gate;
mod harness;
mod hex_bytes;
mod interface;
mod journal;
mod ktest;
mod manifest;
mod markers;
mod outside;
mod place;
mod profile;
mod pure;
mod record;
mod scene;
mod sealed;
mod summary;
mod symbolic_arguments;
mod target;
mod test;
mod writer;

pub use bug::{Bug, BugIdentity, BugKind, Guess, ObjectKind, ObjectReport, Other};
pub use case::{
    Case, CaseEnding, Contents, Data, Fragment, GlobalData, Local, Object, Output, Piece, Pointer,
    Referent, Start, Strategy, StubCall, Word, end_of,
};
pub use checks::Checks;
pub use destination::Destination;
pub use error::Error;
pub use floats::{double_text, float_text};
pub use folder::Folder;
pub use gap::{Gap, GapReason};
pub use gate::{Fingerprint, Gate, Standing, Suppression};
pub use harness::{
    FUZZ_DATA, Harness, NONDET, SCHEDULE, fuzz_inputs, nondet_value, suite_metadata,
};
pub use interface::{
    FUZZ_HARNESSES, Interface, InterfaceOutcome, LeftOut, LibrarySource, PREPROCESSED_HEADERS,
    UNIT_TESTS, WRITTEN_HEADER,
};
pub use ktest::KTest;
pub use lodestone_files::Readers;
pub use manifest::{Check, Manifest, Scalar, Text, UnknownFunction};
pub use markers::{MarkedFunction, MarkedPath, MarkerPaths, Markers, PathStatus};
pub use outside::{Device, Outside, Topic};
pub use place::Place;
pub use profile::{Hotspot, LoopCounts, MergedLoop, Profile, SourceDigest};
pub use pure::{is_ending, is_exit, is_listed, is_pure};
pub use record::{Quote, Quotes, Record};
pub use scene::{Failures, Scene, SymbolicFile};
pub use sealed::{Kind, Sealed, Stamp};
pub use summary::{
    Coverage, Grounds, ListedBug, Merges, Paths, ReachedFrom, Statistics, Stop, Summary,
};
pub use symbolic_arguments::SymbolicArguments;
pub use target::{Target, TargetOutcome};
pub use test::{Ending, Input, Test};
pub use writer::{FolderWriter, Setup, write_whole};
