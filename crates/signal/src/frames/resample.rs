//! Band-limited interpolation, and the two stages that need no more: demodulation, and frames at a
//! fixed rate.

use std::f64::consts::{PI, TAU};

use super::{Carrier, Framer, Frames, pair};
use crate::Result;
use crate::recording::Recording;

/// Of the windowed sinc, on each side.
const ZERO_CROSSINGS: usize = 4;
const STEPS_A_CROSSING: usize = 512;

/// The recent samples of a stream, which can be read at any time between them.
pub(super) struct Interpolator {
    samples: Vec<f32>,
    /// The number of the first in the stream.
    first: usize,
    kernel: Vec<f32>,
    /// How many samples the kernel reaches on each side.
    reach: f64,
}

impl Interpolator {
    /// `cutoff` is in cycles a sample.
    pub fn new(cutoff: f64) -> Self {
        let steps = ZERO_CROSSINGS * STEPS_A_CROSSING;
        let weight = |step: usize| {
            let angle = PI * (step as f64 + 0.5) / STEPS_A_CROSSING as f64;
            let window = 0.5 + 0.5 * (angle / ZERO_CROSSINGS as f64).cos();
            (window * angle.sin() / angle) as f32
        };
        Interpolator {
            samples: Vec::new(),
            first: 0,
            kernel: (0..steps).map(weight).chain([0.0]).collect(),
            reach: ZERO_CROSSINGS as f64 / (2.0 * cutoff.min(0.5)),
        }
    }

    pub fn extend(&mut self, samples: impl IntoIterator<Item = f32>) {
        self.samples.extend(samples);
    }

    pub fn end(&self) -> usize {
        self.first + self.samples.len()
    }

    pub fn range(&self, start: usize, end: usize) -> &[f32] {
        &self.samples[start - self.first..end - self.first]
    }

    /// Whether all the samples that bear on `time` have come.
    pub fn has(&self, time: f64, last: bool) -> bool {
        time + if last { 1.0 } else { self.reach + 2.0 } <= self.end() as f64
    }

    pub fn at(&self, time: f64) -> f32 {
        let time = (time - self.first as f64).clamp(0.0, self.samples.len() as f64 - 1.0);
        let start = (time - self.reach).ceil().max(0.0) as usize;
        let end = ((time + self.reach) as usize + 1).min(self.samples.len());
        let top = self.kernel.len() - 1;
        let scale = (top as f64 / self.reach) as f32;
        let mut distance = (start as f64 - time) as f32;
        let (mut sum, mut weights) = (0.0, 0.0);
        // Relative to one sample, so that a large offset costs no precision.
        let base = self.samples[start];
        for &sample in &self.samples[start..end] {
            let weight = self.kernel[((distance.abs() * scale) as usize).min(top)];
            sum += weight * (sample - base);
            weights += weight;
            distance += 1.0;
        }
        base + sum / weights
    }

    pub fn forget_before(&mut self, time: f64) {
        let keep = ((time - self.reach - 1.0) as usize).clamp(self.first, self.end());
        self.samples.drain(..keep - self.first);
        self.first = keep;
    }
}

/// Takes the envelope of I/Q, or of a band around a carrier. Other samples pass unchanged.
pub(super) struct Demodulator {
    complex: bool,
    band: Option<Band>,
}

struct Band {
    /// In cycles a sample.
    frequency: f64,
    step: f64,
    parts: [Interpolator; 2],
    next: f64,
}

impl Demodulator {
    pub fn new(recording: &Recording, carrier: Option<Carrier>) -> Result<Self> {
        let rate = carrier.map_or(Ok(1.0), |_| recording.rate())?;
        if let Some(Carrier {
            frequency,
            bandwidth,
        }) = carrier
            && (frequency.abs() + bandwidth / 2.0 > rate / 2.0 || bandwidth < 1e-5 * rate)
        {
            return Err(recording.invalid(format!(
                "has a sample rate of {rate} Hz, which does not suit a band of {bandwidth} Hz \
                 around {frequency} Hz"
            )));
        }
        let band = carrier.map(|carrier| Band {
            frequency: carrier.frequency / rate,
            step: (rate / (2.0 * carrier.bandwidth)).floor().max(1.0),
            parts: [(); 2].map(|()| Interpolator::new(carrier.bandwidth / 2.0 / rate)),
            next: 0.0,
        });
        Ok(Demodulator {
            complex: recording.is_complex(),
            band,
        })
    }

    /// How many of the recording's samples make one of the envelope's.
    pub fn decimation(&self) -> f64 {
        self.band.as_ref().map_or(1.0, |band| band.step)
    }

    pub fn push(&mut self, values: &[f32], last: bool, envelope: &mut Vec<f32>) {
        let samples = values.chunks_exact(1 + usize::from(self.complex));
        let Some(band) = &mut self.band else {
            return match self.complex {
                true => envelope.extend(samples.map(|pair| pair[0].hypot(pair[1]))),
                false => envelope.extend(values),
            };
        };
        let [real, imaginary] = &mut band.parts;
        for sample in samples {
            let angle = TAU * (band.frequency * real.end() as f64).fract();
            let (sine, cosine) = (angle as f32).sin_cos();
            let (i, q) = (sample[0], sample.get(1).copied().unwrap_or(0.0));
            real.extend([i * cosine + q * sine]);
            imaginary.extend([q * cosine - i * sine]);
        }
        while real.has(band.next, last) {
            envelope.push(real.at(band.next).hypot(imaginary.at(band.next)));
            band.next += band.step;
        }
        real.forget_before(band.next);
        imaginary.forget_before(band.next);
    }
}

/// Frames at a fixed rate. What is too fast for that rate is kept as its strength, which unlike its
/// waveform does not depend on where the frames happen to fall.
pub(super) struct Paced {
    step: f64,
    signal: Interpolator,
    /// The size of each sample's difference from the one before.
    changes: Interpolator,
    previous: Option<f32>,
    frames: u64,
}

impl Paced {
    pub fn new(step: f64) -> Self {
        Paced {
            step,
            signal: Interpolator::new(0.5 / step),
            changes: Interpolator::new(0.5 / step),
            previous: None,
            frames: 0,
        }
    }
}

impl Framer for Paced {
    fn push(&mut self, samples: &[f32], last: bool, frames: &mut Frames) {
        self.signal.extend(samples.iter().copied());
        let change =
            |&sample: &f32| (sample - self.previous.replace(sample).unwrap_or(sample)).abs();
        self.changes.extend(samples.iter().map(change));
        loop {
            let time = self.frames as f64 * self.step;
            if !self.signal.has(time, last) {
                self.signal.forget_before(time);
                return self.changes.forget_before(time);
            }
            frames.push(pair([self.signal.at(time), self.changes.at(time)]), time);
            self.frames += 1;
        }
    }
}
