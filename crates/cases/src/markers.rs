//! `markers.json`: the program's marker paths, and what became of each.

use std::collections::BTreeMap;

use lodestone_ir::Point;
use serde::{Deserialize, Serialize};

use crate::Strategy;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Markers {
    pub functions: Vec<MarkedFunction>,
    /// A case names a path by its position here.
    pub paths: Vec<MarkedPath>,
}

impl Markers {
    pub fn wanted_paths(&self) -> impl Iterator<Item = &MarkedPath> {
        (self.paths.iter()).filter(|path| self.functions[path.function as usize].wanted)
    }

    pub fn counts(&self) -> MarkerPaths {
        self.wanted_paths().map(|path| path.status).collect()
    }

    /// Whether each number stands for the same path in both, wherever its lines are.
    pub fn has_same_paths(&self, other: &Markers) -> bool {
        let same_path =
            |(a, b): (&MarkedPath, &MarkedPath)| (a.function, &a.points) == (b.function, &b.points);
        let symbols =
            |it: &Markers| Vec::from_iter(it.functions.iter().map(|it| it.symbol.clone()));
        symbols(self) == symbols(other)
            && self.paths.len() == other.paths.len()
            && self.paths.iter().zip(&other.paths).all(same_path)
    }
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

/// How many marker paths there are of each status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkerPaths {
    pub covered: u64,
    /// The infeasible ones included.
    pub total: u64,
    pub infeasible: u64,
    pub by_strategy: BTreeMap<Strategy, u64>,
}

impl MarkerPaths {
    pub fn not_reached(&self) -> u64 {
        self.total
            .saturating_sub(self.covered)
            .saturating_sub(self.infeasible)
    }
}

impl FromIterator<PathStatus> for MarkerPaths {
    fn from_iter<I: IntoIterator<Item = PathStatus>>(statuses: I) -> Self {
        let mut counts = MarkerPaths::default();
        for status in statuses {
            counts.total += 1;
            counts.infeasible += u64::from(status == PathStatus::Infeasible);
            if let PathStatus::Covered(strategy) = status {
                counts.covered += 1;
                *counts.by_strategy.entry(strategy).or_default() += 1;
            }
        }
        counts
    }
}
