//! How near a predicted path is to the true one, and how near one would come without the signal.

mod decisions;
mod floor;

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use decisions::Decisions;
pub use floor::{floor, floors};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// Of the true path.
    pub length: usize,
    pub edits: usize,
    /// 1 - edits / length, and never below zero.
    pub accuracy: f64,
}

impl Score {
    pub fn of<T: Eq + Hash>(truth: &[T], predicted: &[T]) -> Self {
        Score::new(truth.len(), edit_distance(truth, predicted))
    }

    /// Of several paths, each against its own prediction.
    pub fn of_all<T: Eq + Hash>(truths: &[Vec<T>], predicted: &[Vec<T>]) -> Self {
        let edits = truths
            .iter()
            .zip(predicted)
            .map(|(truth, own)| edit_distance(truth, own));
        Score::new(truths.iter().map(Vec::len).sum(), edits.sum())
    }

    fn new(length: usize, edits: usize) -> Self {
        Score {
            length,
            edits,
            accuracy: (1.0 - edits as f64 / length.max(1) as f64).max(0.0),
        }
    }
}

/// The fewest insertions, deletions and replacements, in time proportional to length × distance / 64.
pub fn edit_distance<T: Eq + Hash>(a: &[T], b: &[T]) -> usize {
    let mut numbers = FxHashMap::default();
    let [a, b] = [a, b].map(|path| {
        let number = |label| {
            let next = numbers.len() as u32;
            *numbers.entry(label).or_insert(next)
        };
        path.iter().map(number).collect::<Vec<u32>>()
    });
    let mut band = a.len().abs_diff(b.len()).max(64);
    loop {
        let distance = banded_distance(&a, &b, numbers.len(), band);
        if distance <= band {
            return distance;
        }
        band = distance.min(4 * band);
    }
}

/// Myers's bit-parallel algorithm, on 64 rows at a time and on the columns within `band` of them.
/// Outside the band every step is taken to cost one, so the result is the cost of some alignment,
/// and is the least if it is at most `band`.
fn banded_distance(a: &[u32], b: &[u32], labels: usize, band: usize) -> usize {
    let mut rows_with = vec![0u64; labels];
    // The differences along the last row done, and its value in column `left`.
    let mut across = vec![1i8; b.len()];
    let (mut left, mut corner) = (0, 0);
    let sum = |steps: &[i8]| steps.iter().map(|&step| i64::from(step)).sum::<i64>();
    for (block, rows) in a.chunks(64).enumerate() {
        let first = (64 * block).saturating_sub(band).min(b.len());
        let end = (64 * (block + 1) + band).min(b.len());
        corner += sum(&across[left..first]) + rows.len() as i64;
        left = first;
        for (row, &label) in rows.iter().enumerate() {
            rows_with[label as usize] |= 1 << row;
        }
        let last_row = rows.len() - 1;
        let (mut down_plus, mut down_minus) = (u64::MAX, 0);
        for (step, &label) in across[first..end].iter_mut().zip(&b[first..end]) {
            let (in_plus, in_minus) = (u64::from(*step > 0), u64::from(*step < 0));
            let equal = rows_with[label as usize];
            let vertical = equal | down_minus;
            let equal = equal | in_minus;
            let horizontal = ((equal & down_plus).wrapping_add(down_plus) ^ down_plus) | equal;
            let plus = down_minus | !(horizontal | down_plus);
            let minus = down_plus & horizontal;
            *step = (plus >> last_row & 1) as i8 - (minus >> last_row & 1) as i8;
            let (plus, minus) = (plus << 1 | in_plus, minus << 1 | in_minus);
            down_plus = minus | !(vertical | plus);
            down_minus = plus & vertical;
        }
        rows.iter().for_each(|&label| rows_with[label as usize] = 0);
    }
    (corner + sum(&across[left..])) as usize
}
