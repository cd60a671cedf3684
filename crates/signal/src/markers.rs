//! When a board passed its markers: from a pin that it pulses, or from its log of cycle counts.

use std::path::Path;

use crate::Result;
pub use crate::cycle_log::read_cycle_log;
use crate::recording::{Annotation, Recording};

/// Which changes of a marker pin are markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge {
    #[default]
    Rising,
    Falling,
    Both,
}

/// The samples at which the recording's channel crosses `threshold`, by default halfway between its
/// extremes. A crossing counts once the level is clearly past it, so noise and ringing add none.
pub fn pin_edges(pin: &Recording, threshold: Option<f32>, edge: Edge) -> Result<Vec<u64>> {
    if pin.is_complex() {
        return Err(pin.invalid("is I/Q, and so has no channel for a marker pin"));
    }
    let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
    pin.stream(|values| {
        values
            .iter()
            .for_each(|&value| (low, high) = (low.min(value), high.max(value)));
        Ok(())
    })?;
    let threshold = threshold.unwrap_or((low + high) / 2.0);
    let margin = (threshold - low).min(high - threshold) / 4.0;
    let (mut edges, mut sample, mut crossed) = (Vec::new(), 0, 0);
    let mut is_high: Option<bool> = None;
    pin.stream(|values| {
        for &value in values {
            let above = value > threshold;
            if *is_high.get_or_insert(above) == above {
                crossed = sample + 1;
            } else if (value - threshold).abs() >= margin {
                is_high = Some(above);
                if edge == Edge::Both || above == (edge == Edge::Rising) {
                    edges.push(crossed);
                }
                crossed = sample + 1;
            }
            sample += 1;
        }
        Ok(())
    })?;
    if edges.is_empty() {
        return Err(pin.invalid(format!(
            "has no markers on that pin, which stays between {low} and {high} with a threshold of {threshold}"
        )));
    }
    Ok(edges)
}

/// Annotations that each last until the next begins. The last ends at `end`.
pub fn annotate(
    starts: &[u64],
    labels: impl IntoIterator<Item = String>,
    end: u64,
) -> Vec<Annotation> {
    let ends = starts.iter().skip(1).copied().chain([end]);
    let spans = starts.iter().zip(ends).zip(labels);
    spans
        .map(|((&start, end), label)| Annotation { start, end, label })
        .collect()
}

/// Labels a recording whose first sample is cycle zero of the log.
pub fn label_by_log(recording: &mut Recording, log: &Path, clock: f64) -> Result<()> {
    let samples_a_cycle = recording.rate()? / clock;
    let (cycles, labels): (Vec<u64>, Vec<String>) = read_cycle_log(log)?.into_iter().unzip();
    let starts: Vec<u64> = cycles
        .iter()
        .map(|&cycle| (cycle as f64 * samples_a_cycle).round() as u64)
        .collect();
    if starts.last() >= Some(&recording.samples()) {
        let problem = format!(
            "ends before the last marker in {}, at a clock of {clock} Hz",
            log.display()
        );
        return Err(recording.invalid(problem));
    }
    recording.annotations = annotate(&starts, labels, recording.samples());
    Ok(())
}

/// Labels a recording with a path, one label for each of the pin's edges. One more edge ends the last.
pub fn label_by_edges(recording: &mut Recording, edges: &[u64], path: &Path) -> Result<()> {
    let labels = crate::path::read(path)?;
    if !(labels.len()..=labels.len() + 1).contains(&edges.len()) {
        let (edges, count, path) = (edges.len(), labels.len(), path.display());
        return Err(recording.invalid(format!(
            "has {edges} markers on its pin, but {path} has {count} labels"
        )));
    }
    recording.annotations = annotate(edges, labels, recording.samples());
    Ok(())
}
