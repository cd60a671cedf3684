//! The decisions in a path: the part of it that the code alone does not give.
//!
//! Most blocks follow from the one before, so a path can be mostly right and still miss every secret.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

/// The labels after which the true paths go more than one way, less those that close a counted loop.
pub struct Decisions<T> {
    deciding: FxHashSet<T>,
    /// If the code is known, the steps that are choices of its own, and not returns or interrupts.
    choices: Option<FxHashSet<(T, T)>>,
}

impl<T: Copy + Eq + Hash> Decisions<T> {
    pub fn new(truths: &[Vec<T>], choices: Option<FxHashSet<(T, T)>>) -> Self {
        let mut decisions = Decisions {
            deciding: FxHashSet::default(),
            choices,
        };
        let mut outcomes: FxHashMap<T, Vec<Vec<T>>> = FxHashMap::default();
        for path in truths {
            let mut own: FxHashMap<T, Vec<T>> = FxHashMap::default();
            decisions
                .steps(path)
                .for_each(|(from, to)| own.entry(from).or_default().push(to));
            own.into_iter()
                .for_each(|(from, ways)| outcomes.entry(from).or_default().push(ways));
        }
        decisions.deciding.extend(
            outcomes
                .into_iter()
                .filter(|(_, ways)| is_open(ways))
                .map(|(from, _)| from),
        );
        decisions
    }

    fn steps(&self, path: &[T]) -> impl Iterator<Item = (T, T)> {
        let steps = path.windows(2).map(|pair| (pair[0], pair[1]));
        steps.filter(|step| {
            self.choices
                .as_ref()
                .is_none_or(|choices| choices.contains(step))
        })
    }

    /// Each deciding label of a path, with the way that it went.
    pub fn of(&self, path: &[T]) -> Vec<(T, T)> {
        self.steps(path)
            .filter(|(from, _)| self.deciding.contains(from))
            .collect()
    }

    pub fn of_all(&self, paths: &[Vec<T>]) -> Vec<Vec<(T, T)>> {
        paths.iter().map(|path| self.of(path)).collect()
    }
}

/// Whether a branch that went these ways, in each of some paths, goes several ways and is no counted
/// loop. Such a loop goes one way the same number of times between any two exits.
fn is_open<T: Copy + Eq + Hash>(paths: &[Vec<T>]) -> bool {
    let ways: FxHashSet<T> = paths.iter().flatten().copied().collect();
    let is_counted = |exit: &T| {
        let mut turns = Vec::new();
        let mut ends = 0;
        for path in paths {
            let lengths: Vec<usize> = path.split(|way| way == exit).map(<[T]>::len).collect();
            // A path's ends cut a loop short.
            turns.extend(lengths.get(1..lengths.len() - 1).unwrap_or_default());
            ends = ends.max(lengths[0]).max(lengths[lengths.len() - 1]);
        }
        turns.len() > 1
            && turns
                .iter()
                .all(|&count: &usize| count == turns[0] && count >= ends)
    };
    ways.len() > 2 || ways.len() == 2 && !ways.iter().any(is_counted)
}
