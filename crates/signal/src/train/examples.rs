//! The stateless decoder's training signal, and the choice of its window.
//!
//! Matching takes time in proportion to the signal, so code that has been seen often enough in the
//! same surroundings is left out. The window is the one that best decodes held-out training runs.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::frames::Frame;
use crate::score::edit_distance;
use crate::stateless::{Examples, Matcher, Method, Quantised, quantise};
use crate::{Error, Mark, Result};

const WINDOWS: [usize; 12] = [8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384];
/// Two stretches are alike if they pass the same places for this many frames.
const CONTEXT: usize = 96;
/// The signal keeps up to this many of each, and fewer if it would be longer than `MOST_FRAMES`.
const COPIES: [u32; 3] = [4, 2, 1];
const MOST_FRAMES: usize = 1 << 18;
const SHORTEST_HELD_OUT: usize = 192;
const FOLDS: usize = 5;
const HELD_OUT_FRAMES: usize = 30_000;

/// Frames that follow one another, and what is known of them. Offsets are in order.
#[derive(Clone, Default)]
pub(super) struct Piece<'a> {
    pub frames: &'a [Frame],
    pub marks: Vec<(u32, Mark)>,
    /// Where each straight run of code begins, and a number for it. Without these, all is kept.
    pub places: Vec<(u32, u32)>,
}

impl Piece<'_> {
    fn path(&self, frames: &Range<usize>) -> Vec<Mark> {
        let marks = self
            .marks
            .iter()
            .filter(|(frame, _)| frames.contains(&(*frame as usize)));
        marks.map(|&(_, mark)| mark).filter(is_in_path).collect()
    }

    /// About the `length` frames that have most of the path. A run may spend long in the library.
    fn busiest(&self, length: usize) -> Range<usize> {
        let last = self.frames.len().saturating_sub(length);
        let ranges = (0..=16)
            .map(|step| last * step / 16)
            .map(|start| start..self.frames.len().min(start + length));
        ranges
            .max_by_key(|range| self.path(range).len())
            .unwrap_or_default()
    }

    /// Whether each frame is in a stretch that has been `seen` fewer than `copies` times.
    fn novel(&self, seen: &mut FxHashMap<u64, u32>, copies: u32) -> Vec<bool> {
        let mut novel = vec![self.places.is_empty(); self.frames.len()];
        for (index, &(start, _)) in self.places.iter().enumerate() {
            let ahead = &self.places[index..];
            let own_end = ahead
                .get(1)
                .map_or(self.frames.len(), |next| next.0 as usize);
            let count = ahead
                .iter()
                .take_while(|place| ((place.0 - start) as usize) < CONTEXT)
                .count();
            let route: Vec<u32> = ahead[..count].iter().map(|place| place.1).collect();
            let times = seen.entry(FxBuildHasher.hash_one(route)).or_default();
            if *times < copies {
                *times += 1;
                let end = (own_end + CONTEXT).min(self.frames.len());
                novel[start as usize..end].fill(true);
            }
        }
        novel
    }
}

fn is_in_path(mark: &Mark) -> bool {
    matches!(mark, Mark::Enter(_))
}

pub(super) fn build(pieces: &[Piece], window: Option<usize>) -> Result<Examples> {
    let mut examples = join(&pieces.iter().collect::<Vec<_>>());
    let length = examples.frames.len();
    examples.window = window.unwrap_or_else(|| choose_window(pieces).min(length));
    if !(1..=length).contains(&examples.window) {
        return Err(Error::Untrainable(format!(
            "a window of {} frames does not fit the training signal, which has {length}",
            examples.window
        )));
    }
    Ok(examples)
}

fn join(pieces: &[&Piece]) -> Examples {
    let mut examples = Examples::default();
    for copies in COPIES {
        examples = Examples::default();
        let mut seen = FxHashMap::default();
        for piece in pieces {
            let mut marks = piece.marks.iter().peekable();
            for (offset, novel) in piece.novel(&mut seen, copies).into_iter().enumerate() {
                let here = std::iter::from_fn(|| marks.next_if(|mark| mark.0 as usize <= offset));
                let position = examples.frames.len() as u32;
                examples
                    .marks
                    .extend(here.filter(|_| novel).map(|&(_, mark)| (position, mark)));
                examples
                    .frames
                    .extend(novel.then(|| quantise(piece.frames[offset])));
            }
        }
        if examples.frames.len() <= MOST_FRAMES {
            break;
        }
    }
    examples
}

/// Cross-validates. Of windows that do equally well, the middle one is the safest.
fn choose_window(pieces: &[Piece]) -> usize {
    let mut edits = [0; WINDOWS.len()];
    let mut budget = HELD_OUT_FRAMES;
    for fold in 0..FOLDS.min(pieces.len()) {
        let share = |held: bool| {
            (0..)
                .zip(pieces)
                .filter(move |(index, _)| (index % FOLDS == fold) == held)
        };
        let examples = join(&share(false).map(|(_, piece)| piece).collect::<Vec<_>>());
        let each = (HELD_OUT_FRAMES / share(true).count()).clamp(1024, 8192);
        let mut held = Vec::new();
        for (_, piece) in share(true) {
            let frames = piece.busiest(each);
            if budget > 0 && frames.len() >= SHORTEST_HELD_OUT && !piece.path(&frames).is_empty() {
                budget = budget.saturating_sub(frames.len());
                held.push((piece, frames));
            }
        }
        for (edits, window) in edits.iter_mut().zip(WINDOWS) {
            *edits += count_edits(&examples, &held, window);
        }
        if budget == 0 {
            break;
        }
    }
    let least = edits.iter().min();
    let best: Vec<usize> = (0..WINDOWS.len())
        .filter(|&at| Some(&edits[at]) == least)
        .collect();
    WINDOWS[best[best.len() / 2]]
}

/// Decodes some frames of each held-out piece, laid end to end.
fn count_edits(examples: &Examples, held: &[(&Piece, Range<usize>)], window: usize) -> usize {
    let truth: Vec<Mark> = held
        .iter()
        .flat_map(|(piece, frames)| piece.path(frames))
        .collect();
    if examples.frames.len() < window {
        return truth.len();
    }
    let frames = held
        .iter()
        .flat_map(|(piece, frames)| &piece.frames[frames.clone()]);
    let mut frames: Vec<Quantised> = frames.copied().map(quantise).collect();
    frames.truncate(frames.len() / window * window);
    let starts = Matcher::new(&examples.frames, window, Method::Fastest).nearest(&frames);
    let marks = starts
        .into_iter()
        .flat_map(|start| examples.marks_in(start, window));
    let predicted: Vec<Mark> = marks.map(|(_, mark)| mark).filter(is_in_path).collect();
    edit_distance(&truth, &predicted)
}
