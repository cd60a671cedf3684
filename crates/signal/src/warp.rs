//! Time warping between a recording of the probed firmware and one of the deployed firmware on the
//! same input, which carries the markers' times over to code that has no probes.
//!
//! The probed run is the other with frames put in. So each of its frames either matches the next
//! plain one, or is a probe's, and a run of those costs most to begin.

use crate::Result;
use crate::frames::{Frame, Frames, FrontEnd};
use crate::recording::Recording;

/// The most plain frames that the alignment looks at for one probed frame.
const BAND: usize = 4096;
/// It gives up those at the band's ends that cost this much more than the best.
const BEAM: f32 = 100.0;
/// In squared distance, where two unrelated frames are 4 apart on average.
const OPENING: f32 = 4.0;
const EXTENDING: f32 = 0.9;
/// For a plain frame that the probed run lacks, which only a slip of the clock should cause.
const DROPPING: f32 = 6.0;
const WORST_MATCH: f32 = 6.0;

/// A map from the samples of the probed recording to those of the plain one.
pub struct Warp {
    probed: Frames,
    /// For each probed frame, the sample of the plain frame that it matches or, in a probe, that is next.
    plain: Vec<f64>,
}

impl Warp {
    /// It needs some hundred bytes for each frame of the probed recording.
    pub fn between(front_end: &FrontEnd, probed: &Recording, plain: &Recording) -> Result<Self> {
        let probed = front_end.frames(probed, &mut Vec::new())?;
        let plain = front_end.frames(plain, &mut Vec::new())?;
        let last = plain.positions.len() - 1;
        let matches = align(&probed.values, &plain.values);
        Ok(Warp {
            probed,
            plain: matches
                .into_iter()
                .map(|frame| plain.positions[frame.min(last)])
                .collect(),
        })
    }

    /// For probes that logged these cycles, a sample of the probed recording inside each. The counter
    /// may have started at any time. Every probe runs the same code, so the frames that follow the
    /// right start have the most in common.
    pub fn find_probes(&self, cycles: &[u64]) -> Option<Vec<f64>> {
        const MOST_COMPARED: usize = 1024;
        let times: Vec<usize> = cycles
            .iter()
            .map(|cycle| (cycle - cycles[0]) as usize)
            .collect();
        let frames = &self.probed.values;
        let starts = frames
            .len()
            .checked_sub(*times.last()?)
            .filter(|&starts| starts > 0)?;
        let mut sums = vec![[0f32; 2]; starts];
        for &time in times.iter().step_by(times.len().div_ceil(MOST_COMPARED)) {
            for (sum, frame) in sums.iter_mut().zip(&frames[time..]) {
                *sum = [sum[0] + frame[0], sum[1] + frame[1]];
            }
        }
        // Two probes with nothing between them show how long one takes.
        let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
        let length = gaps.min().unwrap_or(1).clamp(1, starts);
        // Changes are compared, since a level, such as that of an idle device, fits anywhere.
        let change = |pair: &[[f32; 2]]| {
            (pair[1][0] - pair[0][0]).powi(2) + (pair[1][1] - pair[0][1]).powi(2)
        };
        let agreement = sums
            .windows(length)
            .map(|sums| sums.windows(2).map(change).sum::<f32>());
        let (start, _) = agreement.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(
            times
                .iter()
                .map(|time| self.probed.positions[start + length / 2 + time])
                .collect(),
        )
    }

    pub fn plain_sample(&self, probed_sample: f64) -> f64 {
        let frame = self.probed.index_of(probed_sample).round() as usize;
        self.plain[frame.min(self.plain.len() - 1)]
    }
}

/// The bits of a cell: how its two costs were reached.
const MATCH_AFTER_PROBE: u8 = 1;
const MATCH_AFTER_DROP: u8 = 2;
const PROBE_GOES_ON: u8 = 4;

/// For each probed frame, how many plain frames come before it. Either recording may begin and end
/// with frames that the other lacks.
fn align(probed: &[Frame], plain: &[Frame]) -> Vec<usize> {
    let width = BAND.min(plain.len());
    // Indexed by the number of plain frames used: the cost if the last probed frame matched, or not.
    let mut matched = vec![f32::INFINITY; plain.len() + 1];
    let mut in_probe = matched.clone();
    matched[..width].fill(0.0);
    in_probe[0] = 0.0;
    let (mut rows, mut best) = (Vec::new(), (0, false));
    let (mut first, mut last) = (0, width);
    for frame in probed {
        last = (last + 2).min(first + BAND).min(plain.len());
        let mut row = vec![0u8; last - first + 1];
        let mut least = f32::INFINITY;
        for used in (first..=last).rev() {
            let cell = &mut row[used - first];
            let opened = matched[used] + OPENING;
            *cell = if in_probe[used] <= opened {
                PROBE_GOES_ON
            } else {
                0
            };
            in_probe[used] = in_probe[used].min(opened) + EXTENDING;
            matched[used] = f32::INFINITY;
            if used > first {
                let dropped = if used > first + 1 {
                    matched[used - 2] + DROPPING
                } else {
                    f32::INFINITY
                };
                let ways = [
                    (matched[used - 1], 0),
                    (in_probe[used - 1], MATCH_AFTER_PROBE),
                    (dropped, MATCH_AFTER_DROP),
                ];
                let (cost, way) = ways
                    .into_iter()
                    .fold(ways[0], |a, b| if b.0 < a.0 { b } else { a });
                let other = plain[used - 1];
                let distance = (frame[0] - other[0]).powi(2) + (frame[1] - other[1]).powi(2);
                matched[used] = cost + distance.min(WORST_MATCH);
                *cell |= way;
            }
            if matched[used].min(in_probe[used]) < least {
                least = matched[used].min(in_probe[used]);
                best = (used, in_probe[used] < matched[used]);
            }
        }
        for used in first..=last {
            matched[used] -= least;
            in_probe[used] -= least;
        }
        rows.push((first, row));
        let mut give_up = |used: usize| {
            let is_hopeless = matched[used].min(in_probe[used]) > BEAM;
            if is_hopeless {
                (matched[used], in_probe[used]) = (f32::INFINITY, f32::INFINITY);
            }
            is_hopeless
        };
        while first < best.0 && (give_up(first) || best.0 - first > BAND - 64) {
            first += 1;
        }
        while last > best.0 && give_up(last) {
            last -= 1;
        }
    }
    let (mut used, mut probing) = best;
    let mut before = vec![0; probed.len()];
    for (before, (first, row)) in before.iter_mut().zip(rows).rev() {
        let cell = row[used.saturating_sub(first).min(row.len() - 1)];
        *before = used.saturating_sub(usize::from(!probing));
        (used, probing) = match probing {
            true => (used, cell & PROBE_GOES_ON != 0),
            false => (
                before.saturating_sub(usize::from(cell & MATCH_AFTER_DROP != 0)),
                cell & MATCH_AFTER_PROBE != 0,
            ),
        };
    }
    before
}
