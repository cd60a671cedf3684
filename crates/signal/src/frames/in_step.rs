//! Frames of a recording that was sampled in step with the device's clock.
//!
//! The number of samples in a cycle is then known, and there is nothing to follow. But a recording may
//! begin anywhere in a cycle. The clock gives every cycle the same shape on average, so each recording
//! is cut where that shape is most like training's.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::resample::Interpolator;
use super::{FEWEST_SAMPLES_A_CYCLE, Frame, Framer, Frames, PARTS};

const MEASURED_CYCLES: usize = 4096;
/// How finely the phase is searched.
const PHASES_A_SAMPLE: usize = 8;
/// How many standard errors better than a simpler one a phase must be.
const SIGNIFICANT: f64 = 4.0;

/// The first two harmonics of a cycle's samples, and then those of the changes between them.
type Harmonics = [Complex64; 4];

/// How recordings that are in step with the clock become frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InStep {
    pub samples_a_cycle: f64,
    shape: Shape,
    /// Those that gave training's frames a mean of zero and a variance of one. Levelling each recording
    /// by itself would make the gain depend on its code, and a short one has too little code to average.
    mean: Frame,
    scale: f32,
}

impl InStep {
    pub const SAMPLES_A_CYCLE: std::ops::RangeInclusive<f64> = 0.05..=10_000.0;

    pub(crate) fn new(samples_a_cycle: f64) -> Self {
        InStep {
            samples_a_cycle,
            shape: Shape::default(),
            mean: [0.0; PARTS],
            scale: 1.0,
        }
    }

    /// The samples in a frame. With a fraction of one more, cycles begin between samples, and the clock
    /// is recovered as if it were not in step. With too few for that, each sample is a frame.
    pub(super) fn period(&self) -> Option<usize> {
        match self.samples_a_cycle {
            few if few < FEWEST_SAMPLES_A_CYCLE => Some(1),
            many => (many.fract() == 0.0).then_some(many as usize),
        }
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let shape = self
            .shape
            .0
            .as_flattened()
            .iter()
            .map(|&value| value as f32);
        Self::SAMPLES_A_CYCLE.contains(&self.samples_a_cycle)
            && shape
                .chain(self.mean)
                .chain([self.scale])
                .all(f32::is_finite)
    }

    pub(super) fn samples_for_the_phase(&self) -> usize {
        MEASURED_CYCLES * self.period().unwrap_or(0)
    }

    pub(super) fn learn_phase(&mut self, samples: &[f32]) {
        self.shape = self
            .period()
            .map_or(self.shape, |period| Shape::of(samples, period));
    }

    /// Levels the frames too.
    pub(super) fn learn_level(&mut self, all: &mut [Frames]) {
        let frames = || all.iter().flat_map(|frames| &frames.values);
        let count = frames().count().max(1) as f64;
        self.mean = std::array::from_fn(|part| {
            (frames().map(|frame| f64::from(frame[part])).sum::<f64>() / count) as f32
        });
        let halves = self.period().unwrap_or(1).min(2);
        let squares = frames().flat_map(|frame| {
            (0..halves).map(|part| f64::from(frame[part] - self.mean[part]).powi(2))
        });
        self.scale = (count * halves as f64 / squares.sum::<f64>().max(1e-60)).sqrt() as f32;
        all.iter_mut()
            .flat_map(|frames| &mut frames.values)
            .for_each(|frame| *frame = self.levelled(*frame));
    }

    fn levelled(&self, frame: Frame) -> Frame {
        std::array::from_fn(|part| (frame[part] - self.mean[part]) * self.scale)
    }
}

/// The mean shape of a cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shape([[f64; 2]; 4]);

impl Shape {
    /// Of cycles that begin with the first sample.
    fn of(samples: &[f32], period: usize) -> Self {
        let cycles = harmonics(samples, period);
        let mean = |at: usize| {
            cycles.iter().map(|cycle| cycle[at]).sum::<Complex64>() / cycles.len().max(1) as f64
        };
        let means = [0, 1, 2, 3].map(mean);
        let size = means
            .iter()
            .map(|mean| mean.norm())
            .sum::<f64>()
            .max(f64::MIN_POSITIVE);
        Shape(means.map(|mean| [mean.re / size, mean.im / size]))
    }

    /// How much a cycle looks like this shape when that begins `turn` cycles later.
    fn likeness(&self, cycle: &Harmonics, turn: f64) -> f64 {
        let product = |at: usize| {
            let own = Complex64::new(self.0[at][0], self.0[at][1])
                * Complex64::cis(-TAU * turn * (1 + at % 2) as f64);
            (cycle[at] * own.conj()).re
        };
        (0..4).map(product).sum()
    }

    /// The sample at which the first whole cycle begins.
    fn phase_in(&self, samples: &[f32], period: usize) -> f64 {
        let cycles = harmonics(samples, period);
        let sum: Harmonics = std::array::from_fn(|at| cycles.iter().map(|cycle| cycle[at]).sum());
        let best = |each: usize| {
            let turns = (0..period * each).map(|at| at as f64 / (period * each) as f64);
            turns
                .max_by(|&a, &b| self.likeness(&sum, a).total_cmp(&self.likeness(&sum, b)))
                .unwrap_or(0.0)
        };
        let beats = |turn: f64, other: f64| {
            let gains = || {
                cycles
                    .iter()
                    .map(|cycle| self.likeness(cycle, turn) - self.likeness(cycle, other))
            };
            let total: f64 = gains().sum();
            let scatter =
                gains().map(|gain| gain * gain).sum::<f64>() - total * total / cycles.len() as f64;
            total > SIGNIFICANT * scatter.max(0.0).sqrt() + 1e-9 * total.abs()
        };
        let whole = Some(best(1))
            .filter(|&turn| beats(turn, 0.0))
            .unwrap_or(0.0);
        // With two samples a cycle, a shift between samples only scales the shape.
        let fine = best(PHASES_A_SAMPLE);
        let apart = ((fine - whole + 0.5).rem_euclid(1.0) - 0.5).abs() * period as f64;
        let turn = if period > 2 && apart > 0.2 && beats(fine, whole) {
            fine
        } else {
            whole
        };
        (turn * (period * PHASES_A_SAMPLE) as f64).round() / PHASES_A_SAMPLE as f64
    }
}

fn harmonics(samples: &[f32], period: usize) -> Vec<Harmonics> {
    let turns: Vec<Complex64> = (0..period)
        .map(|at| Complex64::cis(-TAU * at as f64 / period as f64))
        .collect();
    let cycle = |cycle: usize| {
        let mut sums = Harmonics::default();
        for (at, turn) in (cycle * period..).zip(&turns) {
            let second = if period > 2 {
                turn * turn
            } else {
                Complex64::ZERO
            };
            let (value, change) = (
                f64::from(samples[at]),
                f64::from((samples[at] - samples[at - 1]).abs()),
            );
            let terms = [turn * value, second * value, turn * change, second * change];
            sums = std::array::from_fn(|at| sums[at] + terms[at]);
        }
        sums
    };
    (1..(samples.len() / period).min(MEASURED_CYCLES))
        .map(cycle)
        .collect()
}

/// A frame for each `period` samples.
pub(super) struct Stepped {
    step: InStep,
    period: usize,
    signal: Interpolator,
    /// Where the next frame begins. It is unset until the phase has been measured.
    next: Option<f64>,
    cycle: Vec<f32>,
}

impl Stepped {
    pub fn new(step: InStep, period: usize) -> Self {
        Stepped {
            step,
            period,
            signal: Interpolator::new(0.5),
            next: (period == 1).then_some(0.0),
            cycle: Vec::new(),
        }
    }
}

/// The first two parts are the halves of the cycle, which is all that the stateless decoder reads.
fn frame(cycle: &[f32]) -> Frame {
    let quarter = |at: usize| {
        let own = &cycle[at * cycle.len() / PARTS..(at + 1) * cycle.len() / PARTS];
        own.iter().sum::<f32>() / own.len() as f32
    };
    match *cycle {
        [a] => [a, 0.0, 0.0, 0.0],
        [a, b] => [a, b, 0.0, 0.0],
        [a, b, c] => [a, b, c, 0.0],
        _ => {
            let [a, b, c, d] = [0, 1, 2, 3].map(quarter);
            [a + b, c + d, a - b, c - d].map(|value| value / 2.0)
        }
    }
}

impl Framer for Stepped {
    fn push(&mut self, samples: &[f32], last: bool, frames: &mut Frames) {
        self.signal.extend(samples.iter().copied());
        let end = self.signal.end();
        let mut start = match self.next {
            Some(next) => next,
            None if !last && end < self.step.samples_for_the_phase() => return,
            None => self
                .step
                .shape
                .phase_in(self.signal.range(0, end), self.period),
        };
        let is_whole = start.fract() == 0.0;
        while self
            .signal
            .has(start + (self.period - 1) as f64, last || is_whole)
        {
            if is_whole {
                let cycle = self
                    .signal
                    .range(start as usize, start as usize + self.period);
                frames.push(self.step.levelled(frame(cycle)), start);
            } else {
                self.cycle.clear();
                self.cycle
                    .extend((0..self.period).map(|at| self.signal.at(start + at as f64)));
                frames.push(self.step.levelled(frame(&self.cycle)), start);
            }
            start += self.period as f64;
        }
        self.next = Some(start);
        self.signal.forget_before(start);
    }
}
