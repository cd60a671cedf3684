//! The chains of states for one of the user's labels, learnt from its segments.
//!
//! Code under one label can take several ways and any time. So its segments are cut into sections at
//! corresponding places, and each section has several chains, which stretch. Any chain of one section
//! can follow any of the one before, so the model has many more ways than training showed.
//!
//! A chain begins as one example, and becomes the average of those that align best with it.

use rayon::prelude::*;

use super::Moments;
use crate::frames::Frame;
use crate::guided::{Elasticity, Emission};

const FRAMES_A_SECTION: usize = 64;
const MOST_SECTIONS: usize = 16;
const MOST_CHAINS: usize = 24;
const SEGMENTS_A_CHAIN: usize = 4;
/// More than these add time and no accuracy.
const MOST_SEGMENTS: usize = 256;
/// A segment is tried against this many chains, those nearest to it in length.
const CANDIDATES: usize = 8;
const ROUNDS: usize = 3;
/// A state's variance is its own once it has well over this many frames.
const FRAMES_FOR_VARIANCE: f64 = 16.0;
/// The variance about a chain that is assumed until it has been measured, as a part of the signal's.
const FIRST_GUESS: f64 = 0.3;
/// An alignment stays this many frames from the diagonal at most, which bounds its memory.
const WIDEST_DETOUR: usize = 256;

pub(super) type Chain = Vec<Emission>;

/// The chains of each section.
pub(super) fn learn(
    segments: &[&[Frame]],
    elasticity: Elasticity,
    signal: &Emission,
) -> Vec<Vec<Chain>> {
    let mut segments = segments.to_vec();
    segments.sort_by_key(|segment| segment.len());
    let segments = spread(&segments, MOST_SEGMENTS);
    let typical = segments[segments.len() / 2];
    let count = (typical.len() / FRAMES_A_SECTION).clamp(1, MOST_SECTIONS);
    let reference = refine(&[typical], &segments, elasticity, signal);
    let mut sections = vec![Vec::new(); count];
    for segment in segments {
        let stretched = || {
            (0..segment.len())
                .map(|at| at * typical.len() / segment.len())
                .collect()
        };
        let states =
            align(segment, &reference[0], elasticity).map_or_else(stretched, |(_, states)| states);
        let cut = |section: usize| {
            states.partition_point(|&state| state < section * typical.len() / count)
        };
        for (section, examples) in sections.iter_mut().enumerate() {
            examples.extend(
                Some(&segment[cut(section)..cut(section + 1)]).filter(|part| !part.is_empty()),
            );
        }
    }
    let chains = |mut examples: Vec<&[Frame]>| {
        examples.sort_by_key(|example| example.len());
        let count = examples
            .len()
            .div_ceil(SEGMENTS_A_CHAIN)
            .clamp(2, MOST_CHAINS);
        refine(&spread(&examples, count), &examples, elasticity, signal)
    };
    sections.into_iter().map(chains).collect()
}

/// A chain for each seed, averaged over the segments that it fits best.
fn refine(
    seeds: &[&[Frame]],
    segments: &[&[Frame]],
    elasticity: Elasticity,
    signal: &Emission,
) -> Vec<Chain> {
    let parts = || 0..signal.parts();
    let guess: Vec<f64> = parts()
        .map(|part| FIRST_GUESS * signal.variance(part))
        .collect();
    let seed = |segment: &&[Frame]| -> Chain {
        segment
            .iter()
            .map(|&frame| Emission::new(parts().map(|part| (frame[part].into(), guess[part]))))
            .collect()
    };
    let mut chains: Vec<Chain> = seeds.iter().map(seed).collect();
    for _ in 0..ROUNDS {
        let best = |segment: &&[Frame]| best_alignment(segment, &chains, elasticity);
        let alignments: Vec<_> = segments.par_iter().map(best).collect();
        let mut seen: Vec<Vec<Moments>> = chains
            .iter()
            .map(|chain| vec![Moments::default(); chain.len()])
            .collect();
        for (segment, alignment) in segments.iter().zip(alignments) {
            if let Some((chain, states)) = alignment {
                segment
                    .iter()
                    .zip(states)
                    .for_each(|(&frame, state)| seen[chain][state].add(frame));
            }
        }
        let pooled = parts().map(|part| {
            let states = || seen.iter().flatten();
            let freedom: f64 = states().map(Moments::freedom).sum();
            (states().map(|own| own.scatter(part)).sum::<f64>() + 64.0 * guess[part])
                / (freedom + 64.0)
        });
        let pooled: Vec<f64> = pooled.collect();
        for (state, own) in chains.iter_mut().flatten().zip(seen.iter().flatten()) {
            *state = Emission::new(parts().map(|part| {
                let mean = if own.count > 0.0 {
                    own.mean(part)
                } else {
                    state.mean[part].into()
                };
                let variance = own.shrunk_variance(part, pooled[part], FRAMES_FOR_VARIANCE);
                (mean, variance * (1.0 + own.count.max(1.0).recip()))
            }));
        }
    }
    chains
}

/// At most `count` of the items, evenly spaced, with the first and the last.
fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    match items.len() <= count {
        true => items.to_vec(),
        false => (0..count)
            .map(|at| items[at * (items.len() - 1) / (count - 1)])
            .collect(),
    }
}

/// The chain that fits a segment best, and the state of each frame.
fn best_alignment(
    segment: &[Frame],
    chains: &[Chain],
    elasticity: Elasticity,
) -> Option<(usize, Vec<usize>)> {
    let mut order: Vec<usize> = (0..chains.len()).collect();
    order.sort_by_key(|&chain| chains[chain].len().abs_diff(segment.len()));
    let tried = (order.into_iter().take(CANDIDATES))
        .filter_map(|chain| Some((chain, align(segment, &chains[chain], elasticity)?)));
    let (chain, (_, states)) = tried.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
    Some((chain, states))
}

/// The cost and the states of the best way from the chain's first state to its last, if there is one.
fn align(
    segment: &[Frame],
    chain: &[Emission],
    elasticity: Elasticity,
) -> Option<(f32, Vec<usize>)> {
    let band = |frame: usize| {
        let diagonal = frame * chain.len() / segment.len();
        diagonal.saturating_sub(WIDEST_DETOUR)
            ..(diagonal + WIDEST_DETOUR)
                .min(chain.len())
                .min(2 * frame + 1)
    };
    // Two places before the first state spare the loop its special cases.
    let mut costs = vec![f32::INFINITY; chain.len() + 2];
    costs[1] = 0.0;
    let mut advances: Vec<Vec<u8>> = Vec::new();
    for (index, &frame) in segment.iter().enumerate() {
        let band = band(index);
        let mut row = vec![0; band.len()];
        for state in band.clone().rev() {
            let ways = [
                costs[state + 2] + elasticity.stay,
                costs[state + 1],
                costs[state] + elasticity.skip,
            ];
            let advance = if ways[1] <= ways[0].min(ways[2]) {
                1
            } else {
                2 * usize::from(ways[2] < ways[0])
            };
            costs[state + 2] = ways[advance] + chain[state].cost(frame);
            row[state - band.start] = advance as u8;
        }
        let passed = band.start.min(chain.len()) + 2;
        costs[passed.saturating_sub(WIDEST_DETOUR)..passed].fill(f32::INFINITY);
        advances.push(row);
    }
    let cost = Some(costs[chain.len() + 1]).filter(|cost| cost.is_finite())?;
    let (mut states, mut state) = (vec![0; segment.len()], chain.len() - 1);
    for (index, row) in advances.iter().enumerate().rev() {
        states[index] = state;
        state = state.saturating_sub((*row.get(state.checked_sub(band(index).start)?)?).into());
    }
    Some((cost, states))
}
