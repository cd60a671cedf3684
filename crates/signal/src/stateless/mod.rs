//! The stateless decoder of the ZOP-2 paper. The recording is cut into windows of a fixed length,
//! each is matched on its own to the nearest window of the training signal, and the marks that lie
//! in that window are copied.

mod direct;
mod fourier;
mod matcher;

use serde::{Deserialize, Serialize};

use crate::Mark;
use crate::frames::{Frame, Frames};
use crate::guided::NONE;
use crate::predict::{Decode, Event};
pub use matcher::{Matcher, Method};

/// A frame in 12 bits a value, which is 59 dB finer than the signal.
pub type Quantised = [i16; 2];

pub(crate) const LOUDEST: i16 = 2047;
const WINDOWS_AT_ONCE: usize = 2048;
/// Long windows come in smaller batches, which keeps memory level.
const MOST_FRAMES_AT_ONCE: usize = 1 << 17;

pub(crate) fn quantise(frame: Frame) -> Quantised {
    let loudest = f32::from(LOUDEST);
    [frame[0], frame[1]].map(|value| (value * 256.0).round().clamp(-loudest, loudest) as i16)
}

/// The training signal, with its marks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Examples {
    pub frames: Vec<Quantised>,
    /// In the order of their frames.
    pub marks: Vec<(u32, Mark)>,
    /// In frames. It is no longer than `frames`.
    pub window: usize,
}

impl Examples {
    /// The marks of `count` frames from `start`, and how far each is from there.
    pub fn marks_in(&self, start: usize, count: usize) -> impl Iterator<Item = (usize, Mark)> {
        let first = self
            .marks
            .partition_point(|&(frame, _)| (frame as usize) < start);
        (self.marks[first..].iter())
            .map(move |&(frame, mark)| (frame as usize - start, mark))
            .take_while(move |&(offset, _)| offset < count)
    }
}

pub(crate) struct Stateless<'a> {
    examples: &'a Examples,
    matcher: Matcher<'a>,
    waiting: Frames,
}

impl<'a> Stateless<'a> {
    pub fn new(examples: &'a Examples) -> Self {
        Stateless {
            examples,
            matcher: Matcher::new(&examples.frames, examples.window, Method::Fastest),
            waiting: Frames::default(),
        }
    }

    /// Decodes the first `count` waiting frames, which are whole windows of the matcher's.
    fn decode(&self, matcher: &Matcher, count: usize, events: &mut Vec<Event>) {
        let window = matcher.window();
        let windows: Vec<Quantised> = self.waiting.values[..count]
            .iter()
            .copied()
            .map(quantise)
            .collect();
        for (index, start) in matcher.nearest(&windows).into_iter().enumerate() {
            events.extend(
                self.examples
                    .marks_in(start, window)
                    .map(|(offset, mark)| Event {
                        position: self.waiting.positions[index * window + offset],
                        mark,
                        confidence: None,
                        instruction: NONE,
                        after: NONE,
                    }),
            );
        }
    }
}

impl Decode for Stateless<'_> {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>) {
        self.waiting.extend(frames);
        let window = self.examples.window;
        let batch = window * (MOST_FRAMES_AT_ONCE / window).clamp(1, WINDOWS_AT_ONCE);
        while self.waiting.values.len() >= batch {
            self.decode(&self.matcher, batch, events);
            self.waiting.remove_first(batch);
        }
    }

    fn finish(&mut self, events: &mut Vec<Event>) -> u32 {
        let rest = self.waiting.values.len() % self.examples.window;
        let whole = self.waiting.values.len() - rest;
        self.decode(&self.matcher, whole, events);
        self.waiting.remove_first(whole);
        // A scrap of a window would match anywhere.
        if 4 * rest > self.examples.window {
            self.decode(
                &Matcher::new(&self.examples.frames, rest, Method::Fastest),
                rest,
                events,
            );
        }
        NONE
    }
}
