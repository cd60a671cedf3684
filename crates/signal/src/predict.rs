//! Decoding a recording: frames go to a decoder, and its marks come out as stretches.
//!
//! Stretches are given in order as soon as they are settled, and each ends where the next begins.

use serde::{Deserialize, Serialize};

use crate::frames::Frames;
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
    /// The odds against the best other reading of the stretch, from 0.5 to 1. Only the guided
    /// decoder has one, and only for code that it knows.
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
}

pub(crate) trait Decode {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>);
    fn finish(&mut self, events: &mut Vec<Event>);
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
        mut sink: impl FnMut(Stretch) -> Result<()>,
    ) -> Result<Prediction> {
        let changed = self.check_program(recording)?;
        let mut decoder: Box<dyn Decode> = match decoder {
            Decoder::Stateless => Box::new(stateless::Stateless::new(&self.examples)),
            Decoder::Guided => Box::new(guided::Guided::new(&self.network)),
        };
        let mut prediction = Prediction::default();
        let (mut events, mut open) = (Vec::new(), None::<Event>);
        let mut close = |open: Option<Event>, end: f64| {
            let Some(event) = open else { return Ok(()) };
            let start = event.position.round() as u64;
            let stretch = Stretch {
                start,
                end: (end.round() as u64).max(start),
                mark: event.mark,
                confidence: event.confidence,
            };
            prediction.count(&stretch);
            sink(stretch)
        };
        let mut pass_on = |events: &mut Vec<Event>| {
            events.drain(..).try_for_each(|event| {
                let goes_on = open.is_some_and(|open| match (open.mark, event.mark) {
                    (_, Mark::Enter(_)) => false,
                    (Mark::Enter(block), Mark::Resume(resumed)) => block == resumed,
                    (before, now) => before == now,
                });
                if goes_on {
                    Ok(())
                } else {
                    close(open.replace(event), event.position)
                }
            })
        };
        let mut warnings = self.front_end.stream(recording, |frames| {
            decoder.push(frames, &mut events);
            pass_on(&mut events)
        })?;
        decoder.finish(&mut events);
        pass_on(&mut events)?;
        close(open, recording.samples() as f64)?;

        let name = recording.path.display();
        if changed {
            warnings.push(format!(
                "{name} is of other firmware than the model was trained on"
            ));
        }
        if 2 * prediction.unknown_samples > prediction.busy_samples {
            warnings.push(format!(
                "most of {name} matches no code of the model, which may be for another program, \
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
