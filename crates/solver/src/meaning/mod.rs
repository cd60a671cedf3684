//! What terms mean: exactly, under an assignment, and approximately, over sets of assignments.
//!
//! Each operation's value is defined once, here, for constant folding and evaluation alike.

mod estimate;
mod evaluate;
mod facts;
mod float;
mod infer;
mod integer;
mod lanes;
mod positions;

pub(crate) use estimate::{Bound, Estimate, Estimator};
pub(crate) use evaluate::{Assignment, Column, Evaluation, Evaluator, LANES};
pub(crate) use facts::{Facts, Interval};
pub(crate) use infer::infer;
pub(crate) use integer::{Shape, inverse, mask, to_signed, wide_mask};
pub(crate) use positions::{Selector, reachable, select, table_word};
