//! Shows Lodestone's results to people.
//!
//! Every function returns text with ANSI styles, for a stream that strips them where they are not
//! wanted. Text from the program under test never reaches the terminal unescaped.
//!
//! This crate is internal to Lodestone: its interface may change in any release.

mod bug;
mod cases;
mod cover;
mod inputs;
mod quote;
mod summary;
mod text;

pub use bug::bug_report;
pub use cases::{case_ending_phrase, marker_path_phrase};
pub use cover::{fragment_bugs, function_table};
pub use inputs::{Detail, input_lines};
pub use quote::quote_sources;
pub use summary::{closing_lines, ending_phrase, gap_line};
pub use text::{c_literal, count, grouped, place_phrase, printable};
