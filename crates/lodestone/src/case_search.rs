//! Joins the runner's search for cases to the training of a model, which do not know each other.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use lodestone_ir::Program;
use lodestone_report::{count, grouped};
pub use lodestone_runner::case_search::Search;
use lodestone_search::CoverProgress;
use lodestone_trace::cases::Cases;

use crate::failure::Result;

/// The program's name, and then the user's words.
pub fn arguments(name: &str, words: &[OsString]) -> Vec<Vec<u8>> {
    let words = words.iter().map(|word| word.as_bytes().to_vec());
    [name.into()].into_iter().chain(words).collect()
}

pub fn progress_phrase(now: CoverProgress) -> String {
    let total = count(now.total, "marker path");
    format!("{} of {total} covered", grouped(now.covered))
}

pub fn find(
    program: &Program,
    firmware: &str,
    search: &Search,
    progress: &mut dyn FnMut(CoverProgress),
) -> Result<Cases> {
    let found = lodestone_runner::case_search::find(program, search, progress)?;
    Ok(Cases::new(
        firmware,
        found.arguments,
        found.markers,
        found.cases,
    ))
}
