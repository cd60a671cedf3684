//! Acyclic path profiles: how often each acyclic path within a function was taken.
//!
//! A path of blocks is cut at each marker, wherever it changes function, and before a block that the
//! current piece has already, so the pieces are acyclic even where a prediction is wrong.

use std::collections::BTreeMap;

use crate::Label;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The paths are of positions among the labels.
    counts: BTreeMap<Vec<u32>, u64>,
    open: Vec<u32>,
}

impl Profile {
    pub fn of(labels: &[Label], path: impl IntoIterator<Item = u32>) -> Self {
        let mut profile = Profile::default();
        path.into_iter()
            .for_each(|label| profile.push(labels, label));
        profile.cut();
        profile
    }

    pub fn push(&mut self, labels: &[Label], label: u32) {
        let own = &labels[label as usize];
        let elsewhere = |&last: &u32| labels[last as usize].function != own.function;
        if own.marked || self.open.last().is_some_and(elsewhere) || self.open.contains(&label) {
            self.cut();
        }
        self.open.push(label);
    }

    /// Ends the current piece. A path ends with this.
    pub fn cut(&mut self) {
        if !self.open.is_empty() {
            *self
                .counts
                .entry(std::mem::take(&mut self.open))
                .or_default() += 1;
        }
    }

    /// The most frequent first.
    pub fn paths(&self) -> Vec<(&[u32], u64)> {
        let mut paths: Vec<_> = self
            .counts
            .iter()
            .map(|(path, &count)| (&path[..], count))
            .collect();
        paths.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        paths
    }

    /// For each true path, the lesser of its two counts over the greater; and of those the mean,
    /// weighted by the true counts.
    pub fn accuracy(&self, predicted: &Profile) -> f64 {
        let agreement = |(path, &count): (&Vec<u32>, &u64)| {
            let guess = predicted.counts.get(path).copied().unwrap_or(0);
            count as f64 * count.min(guess) as f64 / count.max(guess) as f64
        };
        self.counts.iter().map(agreement).sum::<f64>()
            / self.counts.values().sum::<u64>().max(1) as f64
    }
}
