//! Shows Lodestone's results to people.
//!
//! Text for the terminal has ANSI styles, for a stream that strips them where they are not wanted.
//! Text from the program under test never reaches a terminal, a page or a log unescaped.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod advice;
mod bug;
mod cases;
mod cover;
mod coverage;
mod faults;
mod html;
mod inputs;
mod interface;
mod lcov;
mod marker_path;
mod opening;
mod perfetto;
mod quote;
mod remedies;
mod results;
mod route;
mod sarif;
mod sources;
mod summary;
mod text;
mod typed;
mod unreached;
mod waveform;

pub use advice::advice_lines;
pub use bug::{bug_report, excused_line};
pub use cases::{case_ending_phrase, marker_path_phrase};
pub use cover::function_table;
pub use coverage::{SourceCoverage, Tally};
pub use faults::fault_groups;
pub use html::{evaluation_page, prediction_page, report_page};
pub use inputs::{Detail, input_lines, typed_input_lines};
pub use interface::{interface_bugs, left_out_lines, program_report};
pub use lcov::lcov;
pub use marker_path::stretches_of;
pub use opening::{parameter_lines, unknown_functions_warning};
pub use perfetto::perfetto;
pub use quote::{quote_sources, source_lines};
pub use results::{Finding, Results};
pub use route::{Route, RouteBuilder, Step};
pub use sarif::sarif;
pub use sources::{Sources, Unshown, path_of, source_digests};
pub use summary::{closing_lines, ending_phrase, gap_line};
pub use text::{c_literal, count, grouped, place_phrase, printable};
pub use unreached::obstacles;
pub use waveform::Waveform;
