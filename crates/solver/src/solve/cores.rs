//! The unsatisfiable cores of earlier problems.
//!
//! Sibling paths ask about the same conditions among different others, so the cache of whole problems
//! misses. A core refutes every problem that has its conditions, and domains no wider than its own.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Problem;
use crate::path::ByteSet;
use crate::term::{Byte, Term};

/// The latest cores are kept for each condition, and all are dropped when they have this many parts.
const CORES_PER_CONDITION: usize = 16;
const MOST_PARTS: usize = 1 << 18;

/// Conditions and domains that cannot all hold.
pub(crate) struct Core<Condition = Term> {
    /// In the problem's order, so the goal's come first.
    pub conditions: Vec<Condition>,
    pub domains: Vec<(Byte, ByteSet)>,
}

pub(super) struct Cores<Condition = Term> {
    by_first_condition: FxHashMap<Condition, Vec<Core<Condition>>>,
    parts: usize,
}

impl<Condition> Default for Cores<Condition> {
    fn default() -> Self {
        Cores {
            by_first_condition: FxHashMap::default(),
            parts: 0,
        }
    }
}

impl<Condition: Copy + Eq + Hash> Cores<Condition> {
    pub fn add(&mut self, core: Core<Condition>) {
        let Some(&first) = core.conditions.first() else {
            return;
        };
        if self.parts > MOST_PARTS {
            *self = Cores::default();
        }
        self.parts += core.conditions.len() + 8 * core.domains.len();
        let cores = self.by_first_condition.entry(first).or_default();
        if cores.len() == CORES_PER_CONDITION {
            cores.remove(0);
        }
        cores.push(core);
    }

    /// The conditions are the problem's.
    pub fn refute(&self, conditions: &[Condition], problem: &Problem) -> bool {
        let is_included = |core: &Core<Condition>| {
            core.domains
                .iter()
                .all(|&(byte, allowed)| (problem.domain(byte) & !allowed).is_empty())
                && core
                    .conditions
                    .iter()
                    .all(|condition| conditions.contains(condition))
        };
        conditions
            .iter()
            .filter_map(|condition| self.by_first_condition.get(condition))
            .any(|cores| cores.iter().any(is_included))
    }
}
