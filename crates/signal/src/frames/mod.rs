//! From a recording's samples to *frames*, which are what models hold and decoders match.
//!
//! Samples are demodulated, resampled at the device's clock or at a fixed rate, and brought to one
//! level. Every stage keeps a bounded window, so memory does not depend on the recording's length.

mod clock;
mod level;
mod resample;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::recording::{RATE_TOLERANCE, Recording};
use clock::Clocked;
use level::Leveller;
use resample::{Demodulator, Paced};

/// With a clock, the signal in the two halves of a cycle. Without one, the signal's mean and its
/// roughness over a few samples.
pub type Frame = [f32; 2];

/// Fewer samples than this in a cycle cannot hold one value for each cycle and a trace of the clock.
const FEWEST_SAMPLES_A_CYCLE: f64 = 1.2;

#[derive(Clone, Debug, Default)]
pub struct Frames {
    pub values: Vec<Frame>,
    /// Where in the recording each lies, in samples.
    pub positions: Vec<f64>,
}

impl Frames {
    fn push(&mut self, value: Frame, position: f64) {
        self.values.push(value);
        self.positions.push(position);
    }

    fn clear(&mut self) {
        self.values.clear();
        self.positions.clear();
    }

    pub(crate) fn extend(&mut self, more: &Frames) {
        self.values.extend(&more.values);
        self.positions.extend(&more.positions);
    }

    pub(crate) fn remove_first(&mut self, count: usize) {
        self.values.drain(..count);
        self.positions.drain(..count);
    }

    /// The inverse of `positions`, between frames as well as at them.
    pub(crate) fn index_of(&self, sample: f64) -> f64 {
        let Some(last) = self.positions.len().checked_sub(1).filter(|&last| last > 0) else {
            return 0.0;
        };
        let after = (self
            .positions
            .partition_point(|&position| position <= sample))
        .clamp(1, last);
        let (low, high) = (self.positions[after - 1], self.positions[after]);
        (after - 1) as f64 + (sample - low) / (high - low)
    }
}

/// The band that carries the signal, in hertz. In I/Q, it is relative to the tuned frequency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carrier {
    pub frequency: f64,
    pub bandwidth: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pace {
    /// A frame for each cycle of a clock that is near this frequency.
    Clock(f64),
    /// This many frames a second.
    Fixed(f64),
}

/// How a model's recordings become frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// Of the recordings that it was trained on.
    pub sample_rate: f64,
    pub carrier: Option<Carrier>,
    pub pace: Pace,
}

/// A stage that turns real samples into frames.
trait Framer {
    fn push(&mut self, samples: &[f32], last: bool, frames: &mut Frames);

    fn warning(&self) -> Option<String> {
        None
    }
}

impl FrontEnd {
    /// Gives the recording's frames to `sink`, a piece at a time, and returns warnings.
    pub fn stream(
        &self,
        recording: &Recording,
        mut sink: impl FnMut(&Frames) -> Result<()>,
    ) -> Result<Vec<String>> {
        let (rate, name) = (recording.rate()?, recording.path.display());
        let mut warnings = recording.warnings.clone();
        if (rate / self.sample_rate - 1.0).abs() > RATE_TOLERANCE {
            warnings.push(format!(
                "{name} has a sample rate of {rate} Hz, and the model one of {} Hz; it is resampled",
                self.sample_rate
            ));
        }
        let mut demodulator = Demodulator::new(recording, self.carrier)?;
        let mut framer = self.framer(recording, demodulator.decimation())?;
        let mut leveller = Leveller::default();
        let (mut real, mut raw, mut levelled) = (Vec::new(), Frames::default(), Frames::default());
        let mut advance = |samples: &[f32], last: bool| {
            real.clear();
            raw.clear();
            levelled.clear();
            demodulator.push(samples, last, &mut real);
            framer.push(&real, last, &mut raw);
            (raw.positions.iter_mut()).for_each(|position| *position *= demodulator.decimation());
            leveller.push(&raw, last, &mut levelled);
            sink(&levelled)
        };
        recording.stream(|samples| advance(samples, false))?;
        advance(&[], true)?;
        if !leveller.has_varied() {
            return Err(
                recording.invalid("holds no signal: it is constant, or only a few samples long")
            );
        }
        warnings.extend(framer.warning().map(|warning| format!("{name} {warning}")));
        Ok(warnings)
    }

    /// All of a recording's frames, for training.
    pub fn frames(&self, recording: &Recording, warnings: &mut Vec<String>) -> Result<Frames> {
        let mut all = Frames::default();
        warnings.extend(self.stream(recording, |frames| {
            all.extend(frames);
            Ok(())
        })?);
        Ok(all)
    }

    fn framer(&self, recording: &Recording, decimation: f64) -> Result<Box<dyn Framer>> {
        let (own, trained) = (recording.rate()?, self.sample_rate);
        let rate = own / decimation;
        let (Pace::Clock(frames) | Pace::Fixed(frames)) = self.pace;
        let fewest = match self.pace {
            Pace::Clock(_) => FEWEST_SAMPLES_A_CYCLE,
            Pace::Fixed(_) => (1.0 - RATE_TOLERANCE) * (trained / decimation / frames).min(2.0),
        };
        if rate < fewest * frames || own > 1e3 * trained {
            let way = if own > trained { "high" } else { "low" };
            return Err(recording.invalid(format!(
                "has a sample rate of {own} Hz, which is too {way} for a model of {frames} frames \
                 a second that was trained at {trained} Hz"
            )));
        }
        Ok(match self.pace {
            Pace::Clock(clock) => Box::new(Clocked::new(rate, clock, trained.min(rate))),
            Pace::Fixed(frames) => Box::new(Paced::new(rate / frames)),
        })
    }
}
