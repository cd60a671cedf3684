//! The options that say what a training recording's clock is, and where its markers are.

use std::path::{Path, PathBuf};

use lodestone_signal::frames::Carrier;
use lodestone_signal::markers::{self, Edge};
use lodestone_signal::recording::Recording;
use lodestone_signal::{path, train};

use super::reading::Reading;
use crate::failure::{Failure, Result};
use crate::values::{hertz, positive_hertz};

#[derive(clap::Args)]
#[command(next_help_heading = "Training on recordings")]
pub struct Marking {
    /// The device's nominal clock. The model then has a frame for each cycle, if the clock shows
    #[arg(long, value_name = "HZ", value_parser = positive_hertz)]
    pub clock: Option<f64>,
    /// The recordings were sampled in step with the clock, and need no sample rate. It may be a fraction
    #[arg(long, value_name = "N", conflicts_with = "carrier")]
    samples_per_cycle: Option<f64>,
    /// Chooses the random starts of training on executed instructions
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Take the envelope of the band around this frequency. In I/Q it is an offset
    #[arg(long, value_name = "HZ", value_parser = hertz, requires = "bandwidth", allow_negative_numbers = true)]
    carrier: Option<f64>,
    /// The width of that band
    #[arg(long, value_name = "HZ", value_parser = positive_hertz, requires = "carrier")]
    bandwidth: Option<f64>,
    /// Markers are in this log of cycle counts and labels; one for each recording
    #[arg(long, value_name = "FILE", conflicts_with = "marker_channel")]
    pub cycle_log: Vec<PathBuf>,
    /// Markers are the edges of a pin that this channel recorded
    #[arg(long, value_name = "N")]
    pub marker_channel: Option<String>,
    /// The level between the pin's low and high [default: halfway]
    #[arg(
        long,
        value_name = "LEVEL",
        requires = "marker_channel",
        allow_negative_numbers = true
    )]
    pub marker_threshold: Option<f32>,
    /// Which of the pin's edges are markers [default: rising, or both with --firmware]
    #[arg(long, value_enum, value_name = "EDGE", requires = "marker_channel")]
    marker_edge: Option<EdgeName>,
    /// The labels of the pin's markers, one a line; one for each recording [default: CAPTURE.path]
    #[arg(long, value_name = "FILE", requires = "marker_channel")]
    labels: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EdgeName {
    Rising,
    Falling,
    Both,
}

impl Marking {
    pub fn options(&self, window: Option<usize>) -> train::Options {
        let band = self.carrier.zip(self.bandwidth);
        train::Options {
            clock: self.clock,
            carrier: band.map(|(frequency, bandwidth)| Carrier {
                frequency,
                bandwidth,
            }),
            samples_per_cycle: self.samples_per_cycle,
            seed: self.seed,
            window,
        }
    }

    /// The samples at which the marker pin changes, if a channel was named for it.
    pub fn pin_edges(&self, recording: &Recording, usual: Edge) -> Result<Option<Vec<u64>>> {
        let Some(channel) = &self.marker_channel else {
            return Ok(None);
        };
        let edge = self.marker_edge.map_or(usual, |edge| match edge {
            EdgeName::Rising => Edge::Rising,
            EdgeName::Falling => Edge::Falling,
            EdgeName::Both => Edge::Both,
        });
        let pin = recording.with_channel(channel)?;
        Ok(Some(markers::pin_edges(&pin, self.marker_threshold, edge)?))
    }

    /// Opens the recordings, with annotations from wherever their markers are.
    pub fn open_labelled(&self, reading: &Reading, captures: &[PathBuf]) -> Result<Vec<Recording>> {
        for (flag, files) in [("--cycle-log", &self.cycle_log), ("--labels", &self.labels)] {
            if !files.is_empty() && files.len() != captures.len() {
                return Err(Failure::input(format!(
                    "give {flag} once for each recording, in their order"
                )));
            }
        }
        let mut recordings = Vec::new();
        if self.cycle_log.is_empty() && self.marker_channel.is_none() {
            recordings = reading.open_each(captures)?;
        } else {
            for (index, capture) in captures.iter().enumerate() {
                recordings.push(self.label(reading.open(capture)?, capture, index)?);
            }
            recordings.dedup_by(|next, last| next.path == last.path);
        }
        let annotations = recordings.iter().flat_map(|own| &own.annotations);
        match path::twins(annotations.map(|annotation| annotation.label.trim())) {
            Some([first, second]) => Err(Failure::input(format!(
                "the labels {first:?} and {second:?} differ only in case or in how they are typed. Spell them alike, or rename one if they are two"
            ))),
            None => Ok(recordings),
        }
    }

    /// Annotates the recording at this position among the captures from its log or its pin.
    fn label(&self, mut recording: Recording, capture: &Path, index: usize) -> Result<Recording> {
        if let Some(log) = self.cycle_log.get(index) {
            let clock = (self.clock.or(recording.clock_rate)).ok_or_else(|| {
                Failure::input("a cycle log needs the device's clock; give it with --clock")
            })?;
            markers::label_by_log(&mut recording, log, clock)?;
        } else if let Some(edges) = self.pin_edges(&recording, Edge::Rising)? {
            let labels = self.labels.get(index).cloned();
            let labels = labels.unwrap_or_else(|| capture.with_extension("path"));
            markers::label_by_edges(&mut recording, &edges, &labels)?;
        }
        Ok(recording)
    }
}
