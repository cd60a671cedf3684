//! Learns the filter that leaves a frame's errors independent of each other and of earlier ones.

use crate::frames::{Frame, FrontEnd, PARTS};
use crate::guided::Whitener;
use crate::train::regression::Regression;

/// How many earlier values predict a frame's.
const MOST_LAGGED: usize = 8;
/// How much the differences between groups count too, which steadies the fit where groups are small.
const BETWEEN_GROUPS: f32 = 0.1;

/// A frame of a recording, and a number that it shares with those which ought to be like it.
pub(super) struct Member<'a> {
    pub frames: &'a [Frame],
    pub at: usize,
    pub group: usize,
}

/// A whitened frame has `parts`, and each is made from the mean of `merged` parts of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub parts: usize,
    merged: usize,
}

impl Layout {
    /// The halves of a recovered cycle are interpolated, so the second holds some of the next cycle.
    /// A whitener would bring that out, and no alignment then locks.
    pub fn of(front_end: &FrontEnd) -> Self {
        let own = Layout {
            parts: front_end.parts(),
            merged: 1,
        };
        if front_end.in_step().is_some() {
            own
        } else {
            own.one_value()
        }
    }

    /// The mean of the cycle, which does not depend on where in it the samples fall.
    pub fn one_value(self) -> Self {
        Layout {
            parts: 1,
            merged: (self.parts * self.merged).min(2),
        }
    }
}

/// Regresses each part of a frame on the earlier frames and its own earlier parts, all as differences
/// from the means of the frame's group. No part is scaled, so likelihoods under two filters compare.
pub(super) fn fit(members: &[Member], groups: usize, Layout { parts, merged }: Layout) -> Whitener {
    let sources = |part: usize| part * merged..(part + 1) * merged;
    let share = (merged as f32).recip();
    let lags = (MOST_LAGGED / parts).min(6);
    let size = (lags + 1) * parts;
    // The oldest frame comes first, so each part of the newest has its predictors before it.
    let value = |member: &Member, index: usize| {
        let frame = &member.frames[member.at.saturating_sub(lags - index / parts)];
        frame[sources(index % parts)].iter().sum::<f32>() * share
    };
    let (mut sums, mut counts) = (vec![0.0; groups * size], vec![0.0f32; groups]);
    for member in members {
        counts[member.group] += 1.0;
        (0..size).for_each(|index| sums[member.group * size + index] += value(member, index));
    }
    let overall: Vec<f32> = (0..size)
        .map(|index| {
            sums.iter().skip(index).step_by(size).sum::<f32>() / members.len().max(1) as f32
        })
        .collect();
    let (mut regression, mut values) = (Regression::new(size), vec![0.0; size]);
    for member in members {
        for (index, centred) in values.iter_mut().enumerate() {
            let mean = sums[member.group * size + index] / counts[member.group];
            *centred = value(member, index) - mean + BETWEEN_GROUPS * (mean - overall[index]);
        }
        regression.add(&values, 0.0, 1.0);
    }
    let mut whitener = Whitener {
        lags: vec![[[0.0; PARTS]; PARTS]; lags + 1],
    };
    for part in 0..parts {
        let weights = regression.of_feature(lags * parts + part).solve(1.0);
        let weights = weights.into_iter().map(|weight| -weight as f32);
        for (index, weight) in weights.chain([1.0]).enumerate() {
            for source in sources(index % parts) {
                whitener.lags[lags - index / parts][source][part] = weight * share;
            }
        }
    }
    whitener
}
