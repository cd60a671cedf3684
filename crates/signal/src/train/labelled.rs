//! Training on the user's own annotated recordings. Nothing is known of the code, so the graph is
//! learnt too: a label can follow another as often as it did in training.

use std::collections::BTreeMap;
use std::ops::Range;

use super::chains::{self, Chain};
use super::examples::{self, Piece};
use super::{Moments, Options, Trained};
use crate::frames::{Frame, Frames, FrontEnd, Pace};
use crate::guided::{Calibration, Elasticity, Landing, NONE, Network, Way, Whitener};
use crate::recording::{Annotation, Recording};
use crate::{Label, Mark, Model, Result};

/// Without a clock, samples are merged until a typical segment has about this many frames.
const FRAMES_A_SEGMENT: f64 = 256.0;
/// But a short segment keeps this many.
const FEWEST_FRAMES: f64 = 16.0;
/// With no more labels than this, one can follow another even if it never did in training.
const FULLY_CONNECTED: usize = 32;
/// The beam is the frames of a typical segment, within these. In a long one the noise of a frame is much
/// like that of the next, so the right path can fall far behind.
const BEAM: [f32; 2] = [20.0, 64.0];
/// How many states a chain can leave out or repeat at once, as a loop does that turns less or more
/// often than it did in training.
const LEAP: u32 = 12;
/// What ending a label costs, by its length. Without it, a segment that fits badly is read as two.
const TOLL_A_FRAME: f32 = 0.125;
const MOST_TOLL: f32 = 20.0;
/// This part of each frame's level is taken off the next, since data shifts it for many frames on end.
const CARRIED: f32 = 0.5;
/// A lone recording is cut into pieces, so that some can be held out.
const FEWEST_PIECES: usize = 5;

/// Some frames of a recording, and their label. A gap between two annotations has none.
type Segment = (Range<usize>, Option<u32>);

pub fn from_labels(recordings: &[Recording], options: &Options) -> Result<Trained> {
    recordings.iter().try_for_each(check_annotations)?;
    let mut front_end = front_end(recordings, options)?;
    let mut names: Vec<&str> = annotations(recordings)
        .map(|annotation| annotation.label.trim())
        .collect();
    names.sort_unstable();
    names.dedup();
    let mut warnings = Vec::new();
    let mut takes = Vec::new();
    for (recording, frames) in
        recordings
            .iter()
            .zip(front_end.learn(recordings, &mut warnings, drop)?)
    {
        let segments = segments(recording, &frames, &names);
        takes.push((frames.values, segments));
    }
    let pieces: Vec<Piece> = (takes.iter())
        .flat_map(|(frames, segments)| {
            pieces(frames, segments, FEWEST_PIECES.div_ceil(takes.len()))
        })
        .collect();
    let label = |name: &&str| Label {
        name: name.to_string(),
        marked: true,
        ..Label::default()
    };
    let model = Model {
        program: None,
        origin: "measured".into(),
        front_end,
        labels: names.iter().map(label).collect(),
        listing: None,
        examples: examples::build(&pieces, options.window)?,
        network: network(&takes, &front_end),
    };
    Ok(Trained {
        model,
        frames: takes.iter().map(|(frames, _)| frames.len()).sum(),
        held_out: None,
        warnings,
    })
}

fn annotations(recordings: &[Recording]) -> impl Iterator<Item = &Annotation> {
    recordings
        .iter()
        .flat_map(|recording| &recording.annotations)
}

fn check_annotations(recording: &Recording) -> Result<()> {
    if recording.annotations.is_empty() {
        return Err(recording.invalid(
            "has no labels: annotate it with core:label, or give a cycle log or a marker pin",
        ));
    }
    let mut reached = 0;
    for Annotation { start, end, label } in &recording.annotations {
        let problem = match label.trim() {
            "" | crate::path::UNKNOWN => "a label that a path cannot hold",
            label if label.contains(['\r', '\n']) => "a label of several lines",
            _ if start >= end => "an annotation without samples",
            // Tools that count both ends overlap by one.
            _ if start + 1 < reached => "annotations that overlap",
            _ => {
                reached = *end;
                continue;
            }
        };
        return Err(recording.invalid(format!("has {problem} at sample {start}")));
    }
    Ok(())
}

fn front_end(recordings: &[Recording], options: &Options) -> Result<FrontEnd> {
    let first = super::first_of(recordings)?;
    if let Some(clocked) = options.clocked(first)? {
        return Ok(clocked);
    }
    let mut seconds = Vec::new();
    for recording in recordings {
        let rate = recording.rate()?;
        seconds.extend(
            recording
                .annotations
                .iter()
                .map(|own| (own.end - own.start) as f64 / rate),
        );
    }
    seconds.sort_by(f64::total_cmp);
    let (typical, short) = (seconds[seconds.len() / 2], seconds[seconds.len() / 20]);
    let wanted = (FRAMES_A_SEGMENT / typical).max(FEWEST_FRAMES / short);
    let sample_rate = first.rate()?;
    let fastest = options
        .carrier
        .map_or(sample_rate, |carrier| carrier.bandwidth);
    Ok(FrontEnd {
        sample_rate,
        carrier: options.carrier,
        pace: Pace::Fixed(fastest / (fastest / wanted).round().max(1.0)),
    })
}

/// The annotations, and the gaps between them. None is empty.
fn segments(recording: &Recording, frames: &Frames, names: &[&str]) -> Vec<Segment> {
    let count = frames.values.len();
    let frame = |sample: u64| (frames.index_of(sample as f64).round() as usize).min(count);
    let mut segments: Vec<Segment> = Vec::new();
    for annotation in &recording.annotations {
        let mut start = frame(annotation.start);
        if let Some((before, _)) = segments.last_mut() {
            start = start.max(before.end);
            // A gap of a frame or two is only the edge of a marker.
            match before.end..start {
                gap if gap.len() <= 2 => before.end = start,
                gap => segments.push((gap, None)),
            }
        }
        let label = names
            .binary_search(&annotation.label.trim())
            .ok()
            .map(|label| label as u32);
        if start < count {
            segments.push((start..frame(annotation.end).max(start + 1), label));
        }
    }
    segments
}

fn mark(label: Option<u32>) -> Mark {
    label.map_or(Mark::Library, Mark::Enter)
}

fn pieces<'a>(frames: &'a [Frame], segments: &[Segment], count: usize) -> Vec<Piece<'a>> {
    let mut marks: Vec<(usize, Mark)> = segments
        .iter()
        .map(|(range, label)| (range.start, mark(*label)))
        .collect();
    marks.extend(segments.last().map(|(range, _)| (range.end, Mark::Idle)));
    let length = frames.len().div_ceil(count).max(1);
    let piece = |(index, frames): (usize, &'a [Frame])| {
        let own = marks.iter().filter(|(frame, _)| frame / length == index);
        Piece {
            frames,
            marks: own
                .map(|&(frame, mark)| ((frame % length) as u32, mark))
                .collect(),
            places: Vec::new(),
        }
    };
    frames.chunks(length).enumerate().map(piece).collect()
}

fn network(takes: &[(Vec<Frame>, Vec<Segment>)], front_end: &FrontEnd) -> Network {
    let (parts, mut whitener) = (front_end.parts(), Whitener::default());
    whitener.lags.push(Default::default());
    whitener.lags[1][0][0] = -CARRIED;
    let takes: Vec<_> = takes
        .iter()
        .map(|(frames, segments)| (whitener.apply_to_all(frames), segments))
        .collect();
    let mut by_label: BTreeMap<Option<u32>, Vec<&[Frame]>> = BTreeMap::new();
    let mut follows: BTreeMap<(Option<u32>, Option<u32>), f32> = BTreeMap::new();
    let mut idle = Moments::default();
    for (frames, segments) in &takes {
        for (range, label) in *segments {
            by_label
                .entry(*label)
                .or_default()
                .push(&frames[range.clone()]);
        }
        for pair in segments.windows(2) {
            *follows.entry((pair[0].1, pair[1].1)).or_default() += 1.0;
        }
        if let (Some((first, _)), Some((last, _))) = (segments.first(), segments.last()) {
            (frames[..first.start].iter().chain(&frames[last.end..]))
                .for_each(|&frame| idle.add(frame));
        }
    }
    let busy = Moments::of(by_label.values().flatten().copied().flatten().copied());
    let elasticity = Elasticity::USUAL;
    let mut lengths: Vec<usize> = by_label
        .values()
        .flatten()
        .map(|segment| segment.len())
        .collect();
    lengths.sort_unstable();
    let typical = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
    let mut network = Network {
        elasticity: Some(elasticity),
        anything: busy.emission(parts),
        whitener,
        calibration: Calibration::LABELLED,
        ..Network::new((typical as f32).clamp(BEAM[0], BEAM[1]), typical as u32)
    };
    // Its states are frames, however many cycles those take.
    network.suit(front_end);
    network.steps_a_frame = 1.0;
    let begin = network.add_junction(None);
    let rest = network.add_idle(begin);
    network.states[network.idle as usize].emission = idle.idle_emission(&busy, parts);
    let entries: BTreeMap<Option<u32>, u32> = by_label
        .keys()
        .map(|&label| (label, network.add_junction(Some(mark(label)))))
        .collect();
    network.fan_out(
        begin,
        &entries
            .values()
            .map(|&entry| Way::Junction(entry))
            .collect::<Vec<_>>(),
    );

    for (&label, segments) in &by_label {
        let exit = network.add_junction(None);
        let frames: usize = segments.iter().map(|segment| segment.len()).sum();
        let toll = (TOLL_A_FRAME * frames as f32 / segments.len() as f32).min(MOST_TOLL);
        let count = |next: &Option<u32>| match follows.get(&(label, *next)) {
            Some(&count) => Some(count + 0.5),
            None => (entries.len() <= FULLY_CONNECTED).then_some(0.5),
        };
        let total = entries.keys().filter_map(count).sum::<f32>() + 0.5;
        let ways = entries
            .iter()
            .filter_map(|(next, &entry)| Some((entry, count(next)?)))
            .chain([(rest, 0.5)]);
        network.junctions[exit as usize].ways = ways
            .map(|(next, count)| (Way::Junction(next), (total / count).ln() + toll))
            .collect();
        let sections = chains::learn(segments, elasticity, &network.anything);
        add_sections(&mut network, sections, label, entries[&label], exit);
    }
    network
}

fn add_sections(
    network: &mut Network,
    sections: Vec<Vec<Chain>>,
    label: Option<u32>,
    entry: u32,
    exit: u32,
) {
    let (mut from, last) = (entry, sections.len() - 1);
    for (index, chains) in sections.into_iter().enumerate() {
        let to = if index == last {
            exit
        } else {
            network.add_junction(None)
        };
        network.landings.push(Landing {
            junction: from,
            mark: label.map_or(Mark::Library, Mark::Resume),
            state: network.states.len() as u32,
        });
        let mut ways = Vec::new();
        for chain in chains {
            let first = network.add_chain(chain.len(), to, NONE, NONE);
            let last = network.states.len() as u32 - 1;
            for (at, emission) in (first..).zip(chain) {
                let state = &mut network.states[at as usize];
                state.emission = emission;
                state.leaps = [at.saturating_sub(LEAP).max(first), (at + LEAP).min(last)];
            }
            ways.push(Way::State(first));
        }
        network.fan_out(from, &ways);
        from = to;
    }
}
