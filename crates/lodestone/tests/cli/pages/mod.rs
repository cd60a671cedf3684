//! The HTML pages, used in a real browser as a person would use them.
//!
//! A report and a browser take seconds to start, so a test puts its page through several checks.

mod cover;
mod navigation;
mod run;
mod trace;

const CURRENT: &str = ".row.current";
/// The first note below the current line.
const NOTE: &str = ".row.current + .note";
