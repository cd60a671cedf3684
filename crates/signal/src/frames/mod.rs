//! From a recording's samples to *frames*, which are what models hold and decoders match.
//!
//! Samples are demodulated, resampled at the device's clock or at a fixed rate, and brought to one
//! level. Every stage keeps a bounded window, so memory does not depend on the recording's length.

mod clock;
mod in_step;
mod level;
mod resample;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::recording::{RATE_TOLERANCE, Recording};
use clock::Clocked;
pub use in_step::InStep;
use in_step::Stepped;
use level::Leveller;
use resample::{Demodulator, Paced};

/// With a clock, the signal in the two halves of a cycle. Without one, the signal's mean and its
/// roughness over a few samples. In step with the clock, up to four values for a cycle. Other parts are zero.
pub type Frame = [f32; PARTS];
pub const PARTS: usize = 4;

pub(crate) fn pair([first, second]: [f32; 2]) -> Frame {
    [first, second, 0.0, 0.0]
}

/// Fewer samples than this in a cycle cannot hold one value for each cycle and a trace of the clock.
pub(crate) const FEWEST_SAMPLES_A_CYCLE: f64 = 1.2;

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
    /// The number of samples in a cycle is known, whatever the sample rate.
    InStep(InStep),
}

/// How a model's recordings become frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// Of the recordings that it was trained on. Those in step with the clock need none, and it is then zero.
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
    /// The way of framing, unless the clock is recovered or there is none.
    pub(crate) fn in_step(&self) -> Option<(&InStep, usize)> {
        match &self.pace {
            Pace::InStep(step) => Some((step, step.period()?)),
            Pace::Clock(_) | Pace::Fixed(_) => None,
        }
    }

    /// How many parts of a frame are used.
    pub(crate) fn parts(&self) -> usize {
        self.in_step().map_or(2, |(_, period)| period.min(PARTS))
    }

    /// Above one for a clock that is faster than the sample rate.
    pub(crate) fn cycles_a_frame(&self) -> f64 {
        self.in_step()
            .map_or(1.0, |(step, period)| period as f64 / step.samples_a_cycle)
    }

    /// The recording's sample rate. One that is in step with the clock need not have any.
    pub(crate) fn rate_of(&self, recording: &Recording) -> Result<Option<f64>> {
        match self.pace {
            Pace::InStep(_) => Ok(recording.sample_rate),
            Pace::Clock(_) | Pace::Fixed(_) => recording.rate().map(Some),
        }
    }

    /// Gives the recording's frames to `sink`, a piece at a time, and returns warnings.
    pub(crate) fn stream(
        &self,
        recording: &Recording,
        mut sink: impl FnMut(&Frames) -> Result<()>,
    ) -> Result<Vec<String>> {
        let name = recording.path.display();
        let mut warnings = recording.warnings.clone();
        if let Some(rate) = self.rate_of(recording)?
            && self.sample_rate > 0.0
            && (rate / self.sample_rate - 1.0).abs() > RATE_TOLERANCE
        {
            let remedy = match self.pace {
                Pace::InStep(step) => format!(
                    "it is taken to have {} samples a cycle all the same",
                    step.samples_a_cycle
                ),
                _ => "it is resampled".into(),
            };
            warnings.push(format!(
                "{name} has a sample rate of {rate} Hz, and the model one of {} Hz; {remedy}",
                self.sample_rate
            ));
        }
        let mut demodulator = Demodulator::new(recording, self.carrier)?;
        let mut framer = self.framer(recording, demodulator.decimation())?;
        let mut leveller = self.in_step().is_none().then(Leveller::default);
        let (mut real, mut raw, mut levelled) = (Vec::new(), Frames::default(), Frames::default());
        let (mut first, mut has_varied) = (None, false);
        let mut advance = |samples: &[f32], last: bool| {
            real.clear();
            raw.clear();
            levelled.clear();
            demodulator.push(samples, last, &mut real);
            framer.push(&real, last, &mut raw);
            (raw.positions.iter_mut()).for_each(|position| *position *= demodulator.decimation());
            has_varied = has_varied
                || raw
                    .values
                    .iter()
                    .any(|frame| frame != first.get_or_insert(*frame));
            let Some(leveller) = &mut leveller else {
                return sink(&raw);
            };
            leveller.push(&raw, last, &mut levelled);
            sink(&levelled)
        };
        recording.stream(|samples| advance(samples, false))?;
        advance(&[], true)?;
        if !has_varied {
            return Err(
                recording.invalid("holds no signal: it is constant, or only a few samples long")
            );
        }
        warnings.extend(framer.warning().map(|warning| format!("{name} {warning}")));
        Ok(warnings)
    }

    /// The frames of all of training's recordings. In step with the clock, they also decide the phase
    /// and the level that every later recording is given. `progress` is told how many are done.
    pub(crate) fn learn(
        &mut self,
        recordings: &[Recording],
        warnings: &mut Vec<String>,
        progress: impl Fn(usize),
    ) -> Result<Vec<Frames>> {
        if let (Pace::InStep(step), Some(first)) = (&mut self.pace, recordings.first()) {
            let (mut demodulator, mut samples) =
                (Demodulator::new(first, self.carrier)?, Vec::new());
            first.stream(|piece| {
                if samples.len() < step.samples_for_the_phase() {
                    demodulator.push(piece, false, &mut samples);
                }
                Ok(())
            })?;
            step.learn_phase(&samples);
        }
        let mut all = Vec::new();
        for recording in recordings {
            progress(all.len());
            all.push(self.frames(recording, warnings)?);
        }
        if let Pace::InStep(step) = &mut self.pace
            && step.period().is_some()
        {
            step.learn_level(&mut all);
        }
        Ok(all)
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
        let frames = match self.pace {
            Pace::InStep(step) => {
                return Ok(match step.period() {
                    Some(period) => Box::new(Stepped::new(step, period)),
                    None => Box::new(Clocked::new(
                        step.samples_a_cycle,
                        1.0,
                        step.samples_a_cycle,
                    )),
                });
            }
            Pace::Clock(frames) | Pace::Fixed(frames) => frames,
        };
        let (own, trained) = (recording.rate()?, self.sample_rate);
        let rate = own / decimation;
        let fewest = match self.pace {
            Pace::Clock(_) => FEWEST_SAMPLES_A_CYCLE,
            _ => (1.0 - RATE_TOLERANCE) * (trained / decimation / frames).min(2.0),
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
            _ => Box::new(Paced::new(rate / frames)),
        })
    }
}
