//! The goals that a long path asks of every query, and that an instance may therefore take as facts.
//!
//! Each assumption that a conflict depends on is a literal of the learnt clause, so hundreds of them make every
//! step slow. Facts cost nothing. But an instance that has some cannot answer a query which lacks one of them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit::Bit;

/// Fewer assumptions than this cost little.
const LEAST_GOALS: usize = 48;

/// How many queries in a row must have a goal at first. It grows each time that an instance is lost.
const FIRST_PATIENCE: u32 = 12;
const PATIENCE_FACTOR: u32 = 4;

pub(super) struct Commitments {
    facts: FxHashSet<Bit>,
    /// For each other goal of the last query: how many in a row have had it.
    streaks: FxHashMap<Bit, u32>,
    patience: u32,
}

impl Default for Commitments {
    fn default() -> Self {
        Commitments::with_patience(FIRST_PATIENCE)
    }
}

impl Commitments {
    fn with_patience(patience: u32) -> Self {
        Commitments {
            facts: FxHashSet::default(),
            streaks: FxHashMap::default(),
            patience,
        }
    }

    /// Those of the instance that replaces one whose facts a query lacked.
    pub fn successor(&self) -> Self {
        Commitments::with_patience(self.patience.saturating_mul(PATIENCE_FACTOR))
    }

    pub fn has(&self, goal: Bit) -> bool {
        self.facts.contains(&goal)
    }

    pub fn are_among(&self, goals: &[Bit]) -> bool {
        let present = || FxHashSet::from_iter(goals.iter().filter(|&&goal| self.has(goal)));
        self.facts.is_empty() || present().len() == self.facts.len()
    }

    /// Takes a query's goals, and gives those that are facts from now on.
    pub fn note(&mut self, goals: &[Bit]) -> Vec<Bit> {
        if goals.len() < LEAST_GOALS {
            self.streaks.clear();
            return Vec::new();
        }
        let streak = |&goal| (goal, self.streaks.get(&goal).map_or(1, |count| count + 1));
        self.streaks = (goals.iter().filter(|&&goal| !self.has(goal)).map(streak)).collect();
        let is_ripe = |goal: &&Bit| self.streaks.get(goal) >= Some(&self.patience);
        let ripe = Vec::from_iter(goals.iter().filter(is_ripe).copied());
        if ripe.len() < LEAST_GOALS / 2 {
            return Vec::new();
        }
        self.facts.extend(&ripe);
        ripe
    }
}
