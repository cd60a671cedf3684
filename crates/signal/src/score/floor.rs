//! What a decoder scores that ignores the signal, and knows only what paths of this program are like.
//!
//! Several such decoders are tried, and the best is the floor. Random labels alone would flatter any
//! result, since most programs do much the same thing again and again.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Score;

/// A longer path is measured on this many labels from its middle, since a poor guess is the worst case
/// of the edit distance.
const LONGEST: usize = 12_000;
/// How many paths are tried as the guess for the others.
const EXAMPLES: usize = 8;
/// Short paths are shuffled until this many labels have been compared.
const SHUFFLED_LABELS: usize = 4_000;

/// For each true path, the accuracy of the one such decoder that does best on them all.
pub fn floors<T: Eq + Hash>(truths: &[Vec<T>]) -> Vec<f64> {
    let middle = |path: &'_ Vec<T>| path.len().saturating_sub(LONGEST) / 2;
    let paths: Vec<Vec<&T>> = truths
        .iter()
        .map(|path| path.iter().skip(middle(path)).take(LONGEST).collect())
        .collect();
    let mut tried: Vec<Vec<f64>> = vec![paths.iter().map(|path| shuffled(path)).collect()];
    // Repeating a typical turn of the main loop.
    for turn in typical_turns(&paths) {
        let score = |path: &Vec<&T>| {
            // It is granted the place in a turn at which the path begins.
            let lead = path.iter().position(|label| *label == turn[0]).unwrap_or(0);
            let repeated = turn
                .iter()
                .copied()
                .cycle()
                .skip(turn.len() - lead % turn.len());
            Score::of(path, &repeated.take(path.len()).collect::<Vec<_>>()).accuracy
        };
        tried.push(paths.iter().map(score).collect());
    }
    // Giving the same path for every recording, or another if no other recording has that path.
    let examples = examples(&paths);
    for (rank, &example) in examples.iter().enumerate().filter(|_| paths.len() > 1) {
        let other = examples
            .get(rank + 1)
            .copied()
            .unwrap_or((example + 1) % paths.len());
        let is_unique = paths.iter().filter(|path| **path == paths[example]).count() == 1;
        let guess = |at: usize| {
            if at == example && is_unique {
                &paths[other]
            } else {
                &paths[example]
            }
        };
        let cut = |at: usize| &guess(at)[..guess(at).len().min(paths[at].len())];
        tried.push(
            (0..paths.len())
                .map(|at| Score::of(&paths[at], cut(at)).accuracy)
                .collect(),
        );
    }
    let weighed = |scores: &Vec<f64>| {
        scores
            .iter()
            .zip(truths)
            .map(|(score, path)| score * path.len() as f64)
            .sum::<f64>()
    };
    tried
        .into_iter()
        .max_by(|a, b| weighed(a).total_cmp(&weighed(b)))
        .unwrap_or_default()
}

/// The floor of all the paths together, as `Score::of_all` weighs them.
pub fn floor<T: Eq + Hash>(truths: &[Vec<T>]) -> f64 {
    let right: f64 = floors(truths)
        .iter()
        .zip(truths)
        .map(|(floor, path)| floor * path.len() as f64)
        .sum();
    right / truths.iter().map(Vec::len).sum::<usize>().max(1) as f64
}

fn shuffled<T: Eq + Hash + Copy>(path: &[T]) -> f64 {
    let (mut random, mut guess) = (fastrand::Rng::with_seed(0), path.to_vec());
    let rounds = (SHUFFLED_LABELS / path.len().max(1)).clamp(1, 64);
    let round = |_| {
        random.shuffle(&mut guess);
        Score::of(path, &guess).accuracy
    };
    (0..rounds).map(round).sum::<f64>() / rounds as f64
}

/// The distinct items with the position of each one's first occurrence, the commonest first.
fn by_frequency<T: Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<(T, usize, usize)> {
    let mut counts: FxHashMap<T, (usize, usize)> = FxHashMap::default();
    items
        .enumerate()
        .for_each(|(at, item)| counts.entry(item).or_insert((at, 0)).1 += 1);
    let mut counts: Vec<_> = counts
        .into_iter()
        .map(|(item, (first, count))| (item, first, count))
        .collect();
    counts.sort_by_key(|&(_, first, count)| (std::cmp::Reverse(count), first));
    counts
}

/// What usually lies between two occurrences of a label. Of labels that are about equally common, a few
/// are taken, among them the one that recurs most evenly.
fn typical_turns<T: Eq + Hash + Copy>(paths: &[Vec<T>]) -> Vec<Vec<T>> {
    // For each label, the sum of the distances between its occurrences, and of their squares.
    let mut gaps: FxHashMap<T, [f64; 2]> = FxHashMap::default();
    for path in paths {
        let mut last = FxHashMap::default();
        for (at, &label) in path.iter().enumerate() {
            let gap = last.insert(label, at).map_or(0, |before| at - before) as f64;
            let sums = gaps.entry(label).or_default();
            *sums = [sums[0] + gap, sums[1] + gap * gap];
        }
    }
    let unevenness = |&(label, _, count): &(T, usize, usize)| {
        let [sum, squares] = gaps[&label];
        if sum > 0.0 {
            squares * (count - 1) as f64 / (sum * sum)
        } else {
            f64::INFINITY
        }
    };
    let mut labels = by_frequency(paths.iter().flatten().copied());
    let commonest = labels.first().map(|&(label, ..)| vec![label]);
    // With fewer turns than this, repeating one would be copying the answer.
    labels.retain(|&(_, _, count)| count > 4);
    let turns = |&(anchor, ..): &(T, usize, usize)| {
        let turns = paths
            .iter()
            .flat_map(|path| path.chunk_by(|_, next| *next != anchor));
        let mut turns: Vec<&[T]> = turns.filter(|turn| turn[0] == anchor).collect();
        turns.sort_by_key(|turn| turn.len());
        let (commonest, _, count) = by_frequency(turns.iter().copied())[0];
        if count > 2 {
            commonest
        } else {
            turns[turns.len() / 2]
        }
        .to_vec()
    };
    let alike = labels.chunk_by(|a, b| a.2.ilog2() == b.2.ilog2());
    let anchors = alike.flat_map(|alike| {
        let evenest = alike
            .iter()
            .min_by(|a, b| unevenness(a).total_cmp(&unevenness(b)));
        evenest
            .into_iter()
            .chain(alike.iter().step_by(alike.len().div_ceil(3)))
    });
    anchors.map(turns).chain(commonest).collect()
}

/// The positions of the commonest paths, or of paths that are all different, of the longer ones.
fn examples<T: Eq + Hash>(paths: &[Vec<T>]) -> Vec<usize> {
    let mut distinct = by_frequency(paths.iter());
    distinct.sort_by_key(|&(path, _, count)| std::cmp::Reverse((count, path.len())));
    distinct
        .iter()
        .take(EXAMPLES)
        .map(|&(_, first, _)| first)
        .collect()
}
