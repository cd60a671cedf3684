//! Decoding a recording: frames go to a decoder, and its marks come out as stretches.
//!
//! Stretches are given in order as soon as they are settled, and each ends where the next begins.

use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::frames::Frames;
use crate::guided::NONE;
use crate::path::UNKNOWN;
use crate::recording::Recording;
use crate::{Mark, Model, Result, guided, stateless};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decoder {
    /// The nearest training window to each window, on its own.
    Stateless,
    /// The most likely path through the control-flow graph.
    #[default]
    Guided,
}

/// The samples from `start` up to `end`, and what the device did in them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub start: u64,
    pub end: u64,
    pub mark: Mark,
    /// How likely it is to be right, from 0 to 1. Only the guided decoder has one, and only for code
    /// that it knows.
    pub confidence: Option<f32>,
}

#[derive(Clone, Debug, Default)]
pub struct Prediction {
    /// How many labels the path has, unknown stretches aside.
    pub length: u64,
    pub unknown_stretches: u64,
    pub unknown_samples: u64,
    /// Those in which the device was not idle.
    pub busy_samples: u64,
    pub warnings: Vec<String>,
}

/// A mark, and the sample at which it takes effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub position: f64,
    pub mark: Mark,
    pub confidence: Option<f32>,
    /// The first instruction from here on, and the last before, as positions in the code or `NONE`.
    pub instruction: u32,
    pub after: u32,
}

/// What receives a prediction as it is made.
pub trait Sink {
    fn stretch(&mut self, stretch: Stretch) -> Result<()>;

    /// Told each instruction that ran. Only the guided decoder knows them, with a model that has its code.
    fn instruction(&mut self, _address: u32) -> Result<()> {
        Ok(())
    }

    /// Told now and then how many samples have been read.
    fn progress(&mut self, _samples: u64) {}
}

struct Stretches<F>(F);

impl<F: FnMut(Stretch) -> Result<()>> Sink for Stretches<F> {
    fn stretch(&mut self, stretch: Stretch) -> Result<()> {
        self.0(stretch)
    }
}

/// Joins a decoder's events into stretches and instructions.
struct Joiner<'a> {
    code: Option<&'a Code>,
    sink: &'a mut dyn Sink,
    prediction: Prediction,
    /// The event that began the current stretch, and the instruction of the latest event.
    open: Option<Event>,
    running: u32,
}

impl Joiner<'_> {
    fn add(&mut self, mut event: Event) -> Result<()> {
        if let Some(code) = self.code {
            let first = std::mem::replace(&mut self.running, event.instruction);
            code.straight_run(first, event.after)
                .try_for_each(|own| self.sink.instruction(own.address))?;
            // After an interrupt the decoder knows only the instruction.
            if let (Mark::Library, Some(own)) = (
                event.mark,
                code.instructions.get(event.instruction as usize),
            ) {
                event.mark = own.mark();
            }
        }
        let goes_on = self.open.is_some_and(|open| match (open.mark, event.mark) {
            (_, Mark::Enter(_)) => false,
            (Mark::Enter(block), Mark::Resume(resumed)) => block == resumed,
            (before, now) => before == now,
        });
        if !goes_on {
            self.close(event.position)?;
            self.open = Some(event);
        }
        Ok(())
    }

    fn close(&mut self, end: f64) -> Result<()> {
        let Some(Event {
            position,
            mark,
            confidence,
            ..
        }) = self.open.take()
        else {
            return Ok(());
        };
        let start = position.round() as u64;
        let stretch = Stretch {
            start,
            end: (end.round() as u64).max(start),
            mark,
            confidence,
        };
        self.prediction.count(&stretch);
        self.sink.stretch(stretch)
    }
}

pub(crate) trait Decode {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>);

    /// Gives the last instruction that ran, or `NONE`.
    fn finish(&mut self, events: &mut Vec<Event>) -> u32;
}

impl Model {
    /// The stretch's line in a path file, if it has one.
    pub fn path_label(&self, stretch: &Stretch) -> Option<&str> {
        match stretch.mark {
            Mark::Enter(label) => Some(&self.labels[label as usize].name),
            Mark::Unknown => Some(UNKNOWN),
            Mark::Resume(_) | Mark::Library | Mark::Idle => None,
        }
    }

    pub fn predict(
        &self,
        recording: &Recording,
        decoder: Decoder,
        sink: impl FnMut(Stretch) -> Result<()>,
    ) -> Result<Prediction> {
        self.predict_into(recording, decoder, &mut Stretches(sink))
    }

    pub fn predict_into(
        &self,
        recording: &Recording,
        decoder: Decoder,
        sink: &mut dyn Sink,
    ) -> Result<Prediction> {
        let changed = self.check_program(recording)?;
        let mut decoder: Box<dyn Decode> = match decoder {
            Decoder::Stateless => Box::new(stateless::Stateless::new(&self.examples)),
            Decoder::Guided => Box::new(guided::Guided::new(&self.network)),
        };
        let code = self.listing.as_ref().map(|listing| &listing.code);
        let mut joiner = Joiner {
            code,
            sink,
            prediction: Prediction::default(),
            open: None,
            running: NONE,
        };
        let mut events = Vec::new();
        let mut warnings = self.front_end.stream(recording, |frames| {
            decoder.push(frames, &mut events);
            frames
                .positions
                .last()
                .inspect(|&&sample| joiner.sink.progress(sample as u64));
            events.drain(..).try_for_each(|event| joiner.add(event))
        })?;
        let (after, position) = (decoder.finish(&mut events), recording.samples() as f64);
        events.into_iter().try_for_each(|event| joiner.add(event))?;
        joiner.close(position)?;
        // It only ends the last run of instructions.
        joiner.add(Event {
            position,
            mark: Mark::Idle,
            confidence: None,
            instruction: NONE,
            after,
        })?;
        let prediction = joiner.prediction;

        let name = recording.path.display();
        if changed {
            warnings.push(format!(
                "{name} is of other firmware than the model was trained on"
            ));
        }
        if 2 * prediction.unknown_samples > prediction.busy_samples {
            let row = (recording.row).map_or(String::new(), |row| format!("row {row} of "));
            warnings.push(format!(
                "most of {row}{name} matches no code of the model, which may be for another program, \
                 device or sample rate"
            ));
        }
        Ok(Prediction {
            warnings,
            ..prediction
        })
    }

    /// Refuses a recording that says that it is of another program, and tells whether it is of a
    /// changed one. Finding what has changed is one use of the decoder.
    fn check_program(&self, recording: &Recording) -> Result<bool> {
        let (Some(trained), Some(recorded)) = (&self.program, &recording.program) else {
            return Ok(false);
        };
        let functions = || trained.functions.iter().filter(|name| *name != "main");
        let kept = functions()
            .filter(|name| recorded.functions.contains(name))
            .count();
        let related = match functions().count() {
            0 => recorded.name == trained.name || recorded.functions == trained.functions,
            all => 2 * kept >= all,
        };
        if related || recorded.firmware == trained.firmware {
            return Ok(recorded.firmware != trained.firmware);
        }
        Err(recording.invalid(format!(
            "is a recording of {}, but the model is for another program, {}",
            recorded.name, trained.name
        )))
    }
}

impl Prediction {
    /// Adds that of another recording.
    pub fn add(&mut self, more: Prediction) {
        self.length += more.length;
        self.unknown_stretches += more.unknown_stretches;
        self.unknown_samples += more.unknown_samples;
        self.busy_samples += more.busy_samples;
        for warning in more.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    fn count(&mut self, stretch: &Stretch) {
        let samples = stretch.end - stretch.start;
        match stretch.mark {
            Mark::Idle => return,
            Mark::Enter(_) => self.length += 1,
            Mark::Unknown => {
                self.unknown_stretches += 1;
                self.unknown_samples += samples;
            }
            Mark::Resume(_) | Mark::Library => {}
        }
        self.busy_samples += samples;
    }
}
