//! Joins the runner's search for cases to the training of a model, which do not know each other.

use lodestone_ir::Program;
pub use lodestone_runner::case_search::Search;
use lodestone_search::CoverProgress;
use lodestone_trace::cases::Cases;

use crate::failure::Result;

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
