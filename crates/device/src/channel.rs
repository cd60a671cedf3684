//! From the toggles of each cycle to the samples of a receiver.
//!
//! Each clock edge draws a pulse of current whose area is the number of toggles. The receiver's band
//! limit makes that a Gaussian, which it samples by a clock of its own. The same seed gives the same
//! recording.

use std::f64::consts::{LN_2, TAU};

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// The nominal frequency of the device's clock.
    pub clock_hz: f64,
    pub samples_per_cycle: f64,
    /// Where the response has fallen by 3 dB, as a fraction of the clock's frequency.
    pub bandwidth: f64,
    /// The power of the part of the signal that varies with the code, over that of the noise. The
    /// mean and the clock's own line do not count as signal.
    pub snr_db: f64,
    /// The most by which a recording's gain differs from one, and by which it then wanders.
    pub gain_drift: f64,
    /// The same for the clock's frequency, as a fraction of it.
    pub clock_drift: f64,
    /// The device idles for up to this many cycles before the run, and again after it.
    pub lead_in: u32,
}

/// The channel of every figure in the docs. It is fixed, so that any gain comes from a decoder.
impl Default for Channel {
    fn default() -> Channel {
        Channel {
            clock_hz: 50e6,
            samples_per_cycle: 1.93,
            bandwidth: 0.55,
            snr_db: 20.0,
            gain_drift: 0.1,
            clock_drift: 0.0005,
            lead_in: 500,
        }
    }
}

pub struct Recording {
    pub samples: Vec<f32>,
    pub sample_rate: f64,
    /// The position of every `STRIDE`th clock edge, from the first of the lead-in.
    edges: Vec<f64>,
    lead_in: usize,
}

/// The clock and the gain are steady for this many cycles at a time.
const STRIDE: usize = 64;
/// What the clock's own wires draw in every cycle, idle or not.
const CLOCK_TOGGLES: f32 = 16.0;
const VOLTS_PER_TOGGLE: f64 = 0.001;
/// A pulse can begin at this many positions between two samples.
const PHASES: usize = 1024;

impl Recording {
    /// Where among the samples one of the run's cycles has its clock edge.
    pub fn sample_of(&self, cycle: u32) -> f64 {
        self.edge(self.lead_in + cycle as usize)
    }

    fn edge(&self, cycle: usize) -> f64 {
        let (before, after) = (self.edges[cycle / STRIDE], self.edges[cycle / STRIDE + 1]);
        before + (after - before) * (cycle % STRIDE) as f64 / STRIDE as f64
    }

    /// Adds a pulse for each area, from this cycle of the lead-in on.
    fn add_pulses(&mut self, shape: &Pulse, first: usize, areas: impl Iterator<Item = f32>) {
        for (cycle, area) in (first..).zip(areas) {
            let position = (self.edge(cycle) * PHASES as f64) as usize;
            let (start, phase) = (position / PHASES, position % PHASES);
            let taps = &shape.taps[phase * shape.length..][..shape.length];
            for (sample, tap) in self.samples[start - shape.length / 2..]
                .iter_mut()
                .zip(taps)
            {
                *sample += area * tap;
            }
        }
    }
}

impl Channel {
    pub fn record(&self, activity: &[u16], seed: u64) -> Recording {
        let mut random = fastrand::Rng::with_seed(seed);
        let shape = Pulse::new(self);
        let [lead_in, tail] =
            [(); 2].map(|()| random.u32(self.lead_in / 4..=self.lead_in) as usize + shape.length);
        let cycles = lead_in + activity.len() + tail;
        let clock = Drift::new(self.clock_drift, &mut random);
        let mut position = shape.length as f64 + random.f64() * self.samples_per_cycle;
        let edges = (0..cycles / STRIDE + 2).map(|stride| {
            let edge = position;
            position += STRIDE as f64 * self.samples_per_cycle / clock.at((stride * STRIDE) as f64);
            edge
        });
        let mut recording = Recording {
            samples: Vec::new(),
            sample_rate: self.clock_hz * self.samples_per_cycle,
            edges: edges.collect(),
            lead_in,
        };
        let end = recording.edge(cycles) as usize;
        recording.samples = vec![0.0; end + shape.length];

        // The part that varies goes in first, to have its power measured.
        let total: u64 = activity.iter().map(|&toggles| u64::from(toggles)).sum();
        let mean = (total as f64 / activity.len().max(1) as f64) as f32;
        recording.add_pulses(
            &shape,
            lead_in,
            activity.iter().map(|&toggles| f32::from(toggles) - mean),
        );
        let energy: f64 = recording
            .samples
            .iter()
            .map(|&sample| f64::from(sample).powi(2))
            .sum();
        let power = energy / (activity.len().max(1) as f64 * self.samples_per_cycle);
        let running = lead_in..lead_in + activity.len();
        let steady = (0..cycles)
            .map(|cycle| CLOCK_TOGGLES + if running.contains(&cycle) { mean } else { 0.0 });
        recording.add_pulses(&shape, 0, steady);
        recording.samples.truncate(end - shape.length / 2);
        self.receive(&mut recording.samples, power, &mut random);

        // A receiver does not see the clock start.
        let skipped = 2 * shape.length;
        recording
            .samples
            .drain(..skipped.min(recording.samples.len()));
        recording
            .edges
            .iter_mut()
            .for_each(|edge| *edge -= skipped as f64);
        recording
    }

    /// Applies the gain and adds the noise.
    fn receive(&self, samples: &mut [f32], power: f64, random: &mut fastrand::Rng) {
        let gain = Drift::new(self.gain_drift, random);
        let noise = (power / 10f64.powf(self.snr_db / 10.0)).sqrt();
        let overall = gain.offset * VOLTS_PER_TOGGLE;
        for (stride, samples) in samples.chunks_mut(STRIDE).enumerate() {
            let gain = (gain.at((stride * STRIDE) as f64 / self.samples_per_cycle)
                * VOLTS_PER_TOGGLE) as f32;
            for pair in samples.chunks_mut(2) {
                // Box and Muller's two normal numbers.
                let radius = (noise * overall) as f32 * (-2.0 * (1.0 - random.f32()).ln()).sqrt();
                let (sine, cosine) = (TAU as f32 * random.f32()).sin_cos();
                for (sample, normal) in pair.iter_mut().zip([sine, cosine]) {
                    *sample = *sample * gain + radius * normal;
                }
            }
        }
    }
}

/// The receiver's response to a pulse of area one, for each phase.
struct Pulse {
    taps: Vec<f32>,
    length: usize,
}

impl Pulse {
    fn new(channel: &Channel) -> Pulse {
        let deviation = LN_2.sqrt() / (TAU * channel.bandwidth);
        let reach = (4.5 * deviation * channel.samples_per_cycle).ceil() as usize;
        let length = 2 * reach + 1;
        let taps = (0..PHASES * length).map(|index| {
            let phase = ((index / length) as f64 + 0.5) / PHASES as f64;
            let time = ((index % length) as f64 - reach as f64 - phase) / channel.samples_per_cycle;
            ((-0.5 * (time / deviation).powi(2)).exp() / (deviation * TAU.sqrt())) as f32
        });
        Pulse {
            taps: taps.collect(),
            length,
        }
    }
}

/// A factor near one: an offset for the whole recording, and two slow waves.
struct Drift {
    offset: f64,
    amplitude: f64,
    /// The period, in cycles, and the phase of each.
    waves: [(f64, f64); 2],
}

impl Drift {
    fn new(most: f64, random: &mut fastrand::Rng) -> Drift {
        Drift {
            offset: 1.0 + most * (2.0 * random.f64() - 1.0),
            amplitude: most / 2.0,
            waves: [20e3, 200e3].map(|shortest| (shortest * (1.0 + random.f64()), random.f64())),
        }
    }

    fn at(&self, cycle: f64) -> f64 {
        let waves = self
            .waves
            .map(|(period, phase)| (TAU * (cycle / period + phase)).sin());
        self.offset + self.amplitude * (waves[0] + waves[1])
    }
}
