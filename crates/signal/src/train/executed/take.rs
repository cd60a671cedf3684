//! A recording in training, and where in it each instruction ran.

use std::ops::Range;

use crate::frames::{Frame, PARTS};
use crate::guided::{NONE, Observer, Whitener};

/// Training's frames are dealt into this many sets. Each is aligned by what was learnt from the others,
/// so a wrong alignment cannot confirm itself.
pub(super) const FOLDS: usize = 4;
const STEPS_A_FOLD: usize = 256;

/// Some frames of one recording. Time is counted in *steps*, which are cycles.
#[derive(Clone)]
pub(super) struct Take<'a> {
    pub frames: &'a [Frame],
    /// The position of its recording, and so of its run.
    pub run: usize,
    /// The frame of each step, or `NONE`.
    pub steps: Vec<u32>,
    /// The steps of its recording that come before it.
    pub earlier: usize,
}

/// A unit ran from step `start` for `length` steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub unit: u32,
    /// In the run, if that is known.
    pub position: u32,
    pub start: u32,
    pub length: u32,
}

impl Visit {
    pub fn steps(&self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

pub(super) fn steps_of(visits: &[Visit]) -> usize {
    visits.iter().map(|visit| visit.length as usize).sum()
}

impl<'a> Take<'a> {
    pub fn new(frames: &'a [Frame], run: usize, steps_a_frame: f64) -> Self {
        let mut steps = Vec::with_capacity(frames.len());
        for frame in 0..frames.len() as u32 {
            let step = Observer::step_of(frame.into(), steps_a_frame) as usize;
            if step >= steps.len() {
                steps.resize(step, NONE);
                steps.push(frame);
            }
        }
        Take {
            frames,
            run,
            steps,
            earlier: 0,
        }
    }

    /// The frame that was sampled in a step, or soon after.
    pub fn frame_at(&self, step: usize) -> usize {
        let sampled = self.steps.iter().skip(step).find(|&&frame| frame != NONE);
        sampled.map_or(self.frames.len(), |&frame| frame as usize)
    }

    pub fn part(&self, steps: Range<usize>) -> Self {
        let frames = self.frame_at(steps.start)..self.frame_at(steps.end);
        let renumbered = |&frame: &u32| {
            if frame == NONE {
                NONE
            } else {
                frame - frames.start as u32
            }
        };
        Take {
            run: self.run,
            steps: self
                .steps
                .iter()
                .take(steps.end)
                .skip(steps.start)
                .map(renumbered)
                .collect(),
            earlier: self.earlier + steps.start,
            frames: &self.frames[frames],
        }
    }

    /// With as many other frames.
    pub fn with_frames<'b>(&self, frames: &'b [Frame]) -> Take<'b> {
        Take {
            frames,
            run: self.run,
            steps: self.steps.clone(),
            earlier: self.earlier,
        }
    }

    pub fn fold(&self, step: usize) -> usize {
        (self.run + (self.earlier + step) / STEPS_A_FOLD) % FOLDS
    }

    /// A frame for each step. Where none was sampled, it is NaN.
    pub fn whitened(&self, whitener: &Whitener) -> Vec<Frame> {
        let frame = |&at: &u32| match at {
            NONE => [f32::NAN; PARTS],
            at => whitener.apply(self.frames, at as usize),
        };
        self.steps.iter().map(frame).collect()
    }
}
