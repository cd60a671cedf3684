//! `markers.json`: the program's marker paths, and what became of each.

use lodestone_ir::Point;
use serde::{Deserialize, Serialize};

use crate::Strategy;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Markers {
    pub functions: Vec<MarkedFunction>,
    /// A case names a path by its position here.
    pub paths: Vec<MarkedPath>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkedFunction {
    pub symbol: String,
    /// In the source.
    pub name: String,
    pub file: String,
    pub line: u32,
    /// Whether its paths count. With `--function`, those of the other functions do not.
    pub wanted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkedPath {
    /// A position in `Markers::functions`.
    pub function: u32,
    pub points: Vec<Point>,
    /// The lines of the function's file that the path passes, in order.
    pub lines: Vec<u32>,
    pub status: PathStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathStatus {
    /// By this strategy, and by none before it.
    Covered(Strategy),
    /// The solver proved that no state can take it.
    Infeasible,
    NotReached,
}
