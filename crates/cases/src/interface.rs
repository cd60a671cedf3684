//! What a folder of `cover` says of a library's public interface, and of the search through it.

use serde::{Deserialize, Serialize};

use crate::{Gap, ListedBug, Stop};

/// The headers with all that they include. With it, the programs of bugs build wherever the folder is.
pub const PREPROCESSED_HEADERS: &str = "interface.i";
/// The header that is written for a library that has none.
pub const WRITTEN_HEADER: &str = "interface.h";
pub const UNIT_TESTS: &str = "unit-tests";
pub const FUZZ_HARNESSES: &str = "fuzz";

/// Its paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// As `#include` names them.
    pub headers: Vec<String>,
    /// For compiling a file that includes those.
    pub options: Vec<String>,
    pub functions: Vec<String>,
    pub sources: Vec<LibrarySource>,
    /// The folder that holds all the sources and the headers.
    pub root: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibrarySource {
    pub path: String,
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterfaceOutcome {
    /// `Exhausted` means that it had long found nothing new. It never tries every sequence.
    pub stop: Stop,
    pub headers: Vec<String>,
    /// How many public functions a sequence could call.
    pub functions: u64,
    pub left_out: Vec<LeftOut>,
    /// Where sequences could not be followed.
    pub gaps: Vec<Gap>,
    /// The faults that were met only in sequences which may misuse the library. Their `cause` says why.
    pub doubtful: Vec<ListedBug>,
    pub unit_tests: u64,
    /// The entries of the library's functions and the outcomes of its branches, and those that the tests take.
    pub edges: u64,
    pub edges_tested: u64,
    pub harnesses: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub function: String,
    pub reason: String,
}
