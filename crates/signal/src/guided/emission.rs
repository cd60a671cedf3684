//! What a state is expected to emit, and the filter that a frame passes before it is compared with that.

use serde::{Deserialize, Serialize};

use crate::frames::{Frame, PARTS};

/// How many standard deviations an error can be before its cost grows only linearly. Data that
/// training never had make large errors far more common than in a normal distribution.
pub(super) const KNEE: f32 = 2.0;
/// The mean of `Emission::misfit` in one part of a frame, if the error is normal.
pub(super) const USUAL_MISFIT: f32 = 0.494;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Emission {
    pub mean: Frame,
    /// The reciprocals of the standard deviations. They are zero for parts that the frames lack.
    pub sharpness: Frame,
    /// The cost of a frame that equals the mean.
    pub least: f32,
}

impl Emission {
    /// From the mean and the variance of each part.
    pub fn new(parts: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (mut emission, mut product) = (Emission::default(), 1.0);
        for (part, (mean, variance)) in parts.into_iter().enumerate() {
            let variance = variance.max(1e-4);
            emission.mean[part] = mean as f32;
            emission.sharpness[part] = variance.sqrt().recip() as f32;
            product *= variance;
        }
        emission.least = product.ln() as f32 / 2.0;
        emission
    }

    pub fn parts(&self) -> usize {
        self.sharpness
            .iter()
            .take_while(|&&sharpness| sharpness > 0.0)
            .count()
    }

    pub fn variance(&self, part: usize) -> f64 {
        f64::from(self.sharpness[part]).powi(-2)
    }

    /// With this much more variance in each part.
    pub fn widened(&self, more: Frame) -> Self {
        Emission::new((0..self.parts()).map(|part| {
            (
                self.mean[part].into(),
                self.variance(part) + f64::from(more[part]),
            )
        }))
    }

    /// What a frame costs above `least`.
    #[inline(always)]
    pub fn misfit(&self, frame: Frame) -> f32 {
        let costs: Frame = std::array::from_fn(|part| {
            let error = ((frame[part] - self.mean[part]) * self.sharpness[part]).abs();
            let within = if error < KNEE { error } else { KNEE };
            within * (error - within / 2.0)
        });
        (costs[0] + costs[2]) + (costs[1] + costs[3])
    }

    #[inline(always)]
    pub fn cost(&self, frame: Frame) -> f32 {
        self.least + self.misfit(frame)
    }
}

/// The costs of a frame coming from a state's own emission, and from that of any code. The second
/// bounds what one frame can count against a path.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mixture {
    pub own: f32,
    pub any: f32,
}

impl Mixture {
    /// For a state of which nothing is known. Its emission is that of any code.
    pub const UNKNOWN: Self = Mixture { own: 0.0, any: 0.0 };

    pub fn new(share_of_any: f32) -> Self {
        Mixture {
            own: -(1.0 - share_of_any).ln(),
            any: -share_of_any.ln(),
        }
    }

    /// That of most states.
    pub fn usual() -> Self {
        Mixture::new(0.02)
    }
}

/// Mixes a frame with those before it so that the noise in each value is independent of the rest, as
/// the decoder takes it to be. A chip's supply and a receiver's band limit spread each pulse over several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Whitener {
    /// For the frame itself and then each earlier one, what each of its parts adds to the result.
    pub lags: Vec<[Frame; PARTS]>,
}

impl Default for Whitener {
    fn default() -> Self {
        let unit = |part| std::array::from_fn(|other| f32::from(part == other));
        Whitener {
            lags: vec![std::array::from_fn(unit)],
        }
    }
}

impl Whitener {
    /// For frames of two parts. Each row weighs the previous frame's parts, and then the frame's own.
    pub fn of_pairs(rows: [[f32; 4]; 2]) -> Self {
        let column = |at: usize| [rows[0][at], rows[1][at], 0.0, 0.0];
        let lag = |first: usize| [column(first), column(first + 1), [0.0; PARTS], [0.0; PARTS]];
        Whitener {
            lags: vec![lag(2), lag(0)],
        }
    }

    /// The result for `frames[at]`. The first frame stands in for any before it.
    pub fn apply(&self, frames: &[Frame], at: usize) -> Frame {
        let mut result = [0.0; PARTS];
        for (lag, columns) in self.lags.iter().enumerate() {
            let frame = frames[at.saturating_sub(lag)];
            // The additions of one frame do not wait for those of the last.
            let sum = |part: usize| {
                let term = |source: usize| frame[source] * columns[source][part];
                (term(0) + term(1)) + (term(2) + term(3))
            };
            result = std::array::from_fn(|part| result[part] + sum(part));
        }
        result
    }

    pub fn apply_to_all(&self, frames: &[Frame]) -> Vec<Frame> {
        (0..frames.len()).map(|at| self.apply(frames, at)).collect()
    }

    /// The variance that it makes of white noise whose variance is one.
    pub fn noise_gain(&self) -> Frame {
        std::array::from_fn(|part| {
            self.lags
                .iter()
                .flatten()
                .map(|column| column[part].powi(2))
                .sum()
        })
    }
}

/// One step of the decoder. A clock above the sample rate has steps in which nothing was sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    /// Whitened.
    pub frame: Option<Frame>,
    /// In the recording, in samples.
    pub position: f64,
}

/// Turns a stream of frames into observations.
pub(crate) struct Observer<'a> {
    whitener: &'a Whitener,
    steps_a_frame: f64,
    /// The last few frames, and then the new ones.
    window: Vec<Frame>,
    frames: u64,
    steps: u64,
}

impl<'a> Observer<'a> {
    pub fn new(whitener: &'a Whitener, steps_a_frame: f64) -> Self {
        Observer {
            whitener,
            steps_a_frame,
            window: Vec::new(),
            frames: 0,
            steps: 0,
        }
    }

    /// The step in which a frame was sampled.
    pub fn step_of(frame: u64, steps_a_frame: f64) -> u64 {
        (frame as f64 * steps_a_frame + 0.5) as u64
    }

    pub fn push(
        &mut self,
        frames: &[Frame],
        positions: &[f64],
        observations: &mut Vec<Observation>,
    ) {
        self.window
            .drain(..self.window.len().saturating_sub(self.whitener.lags.len()));
        let first = self.window.len();
        self.window.extend(frames);
        for (at, &position) in (first..self.window.len()).zip(positions) {
            let step = Self::step_of(self.frames, self.steps_a_frame);
            self.frames += 1;
            // Just above a sample a cycle, two now and then fall into one cycle.
            if step >= self.steps {
                observations.extend((self.steps..step).map(|_| Observation {
                    frame: None,
                    position,
                }));
                observations.push(Observation {
                    frame: Some(self.whitener.apply(&self.window, at)),
                    position,
                });
                self.steps = step + 1;
            }
        }
    }
}
