//! Turns the ends of paths into tests, bugs and gaps.

mod concrete;
mod describe;
mod inputs;
mod ledger;
mod profile;
mod readable;
mod reporter;

pub use concrete::{ConcreteRun, Draft};
pub use describe::{describe, describe_concrete};
pub use inputs::{make_clear, prefer};
pub use ledger::Ledger;
pub use profile::Profiler;
pub use readable::Readability;
pub use reporter::Reporter;
