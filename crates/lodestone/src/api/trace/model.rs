//! A trained model, and what it finds in recordings.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use lodestone_signal::{Decoder, Label, Mark};
use lodestone_trace::coverage::Coverage;

use super::Recordings;
use crate::api::{Error, error};
use crate::console;

/// What a program's code emits on one device.
pub struct Model(pub(super) lodestone_signal::Model);

/// Some samples of a recording, and what the device did in them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stretch<'a> {
    /// The recording's position in its file, from 0.
    pub recording: usize,
    /// Counted from that recording's start.
    pub samples: Range<u64>,
    /// What ran.
    pub activity: Activity<'a>,
    /// How likely that is to be right, from 0 to 1. Unknown code has none.
    pub confidence: Option<f32>,
}

/// What the device does in a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity<'a> {
    /// It enters a block. These stretches are the path.
    Enter(Block<'a>),
    /// It goes on with a block, after a call, an interrupt or unknown code.
    Resume(Block<'a>),
    /// It runs known code that has no blocks, such as the C library.
    Library,
    /// It runs nothing.
    Idle,
    /// It runs code that training did not.
    Unknown,
}

/// A basic block, or one of your own labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block<'a> {
    /// As in a path file.
    pub name: &'a str,
    /// Empty for one of your own labels.
    pub function: &'a str,
    /// Empty without debug information.
    pub file: &'a str,
    /// Those of the file that the block has code of.
    pub lines: &'a [u32],
}

fn block(label: &Label) -> Block<'_> {
    Block {
        name: &label.name,
        function: &label.function,
        file: &label.file,
        lines: &label.lines,
    }
}

impl Model {
    /// # Errors
    ///
    /// If the file cannot be read, or is not a whole model.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, Error> {
        lodestone_signal::Model::read(file.as_ref())
            .map(Model)
            .map_err(error)
    }

    /// # Errors
    ///
    /// If the file cannot be written, or holds anything but an earlier model.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        self.0.write(file.as_ref()).map_err(error)
    }

    /// Gives each stretch to `found` as soon as it is settled, so memory does not grow with a recording.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or does not fit the model.
    pub fn decode<'a>(
        &'a self,
        recordings: &Recordings,
        mut found: impl FnMut(Stretch<'a>),
    ) -> Result<(), Error> {
        let block = |label: u32| block(&self.0.labels[label as usize]);
        let mut all = lodestone_signal::Prediction::default();
        for (number, recording) in recordings.open()?.iter().enumerate() {
            let prediction = self.0.predict(recording, Decoder::Guided, |own| {
                let activity = match own.mark {
                    Mark::Enter(label) => Activity::Enter(block(label)),
                    Mark::Resume(label) => Activity::Resume(block(label)),
                    Mark::Library => Activity::Library,
                    Mark::Idle => Activity::Idle,
                    Mark::Unknown => Activity::Unknown,
                };
                found(Stretch {
                    recording: number,
                    samples: own.start..own.end,
                    activity,
                    confidence: own.confidence,
                });
                Ok(())
            });
            all.add(prediction.map_err(error)?);
        }
        all.warnings.iter().for_each(console::warn);
        Ok(())
    }

    /// The first block of each function that training never ran. A model without code has no such list.
    pub fn untrained_functions(&self) -> Option<Vec<Block<'_>>> {
        Some(
            Coverage::of(&self.0)?
                .unseen_functions
                .into_iter()
                .map(block)
                .collect(),
        )
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let program = self.0.program.as_ref().map(|program| &program.name);
        formatter
            .debug_struct("Model")
            .field("program", &program)
            .finish_non_exhaustive()
    }
}
