//! Whether training has locked. A lost alignment still gives a path and a model, so both are tested:
//! some pieces are set aside, a model is made of the rest, and it decodes them without their runs.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::fit::{Detail, Learner, Reading};
use super::take::{Take, Visit};
use super::{Firmware, network};
use crate::Mark;
use crate::frames::Frames;
use crate::guided::{Guided, Network};
use crate::predict::Decode;
use crate::score::{Decisions, Score};
use crate::train::HeldOut;

const MANY_RECORDINGS: usize = 8;
const PIECE: usize = 2048;
/// One piece in this many is set aside, and no more steps than the second in all.
const ONE_IN: usize = 5;
const MOST_STEPS: usize = 64 * PIECE;
/// In instructions, of a stretch between two turns of a driver.
const SHORTEST_TEST: usize = 32;
/// An alignment that skips more units than this has left its run, unless they are a few in a loop.
/// The second number holds if it is off the run for fewer steps than `QUICK`, which no interrupt is.
const SHORTEST_BREAK: [u32; 2] = [8, 3];
const QUICK: usize = 20;
const LONGEST_LOOP: usize = 48;
/// Breaks that are rarer than this leave a good model, whatever their cause.
const STEPS_A_BREAK: usize = 16_384;
/// A piece is decoded with this many steps on each side, since its very ends have little to go by.
const MARGIN: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Verdict {
    /// The greater of the aligned parts of the recordings and of the runs.
    pub aligned: f64,
    /// Whether it is of all of the recordings.
    pub is_final: bool,
    pub recordings: usize,
    /// How many steps are aligned.
    pub steps: usize,
    /// By how much a held-out frame is likelier with the code than without, as a logarithm.
    pub gain: f64,
    /// How often the alignment had to go on at another place of its run, and its number of decisions.
    pub breaks: usize,
    pub decisions: usize,
    pub held_out: HeldOut,
}

impl Verdict {
    /// Whether another start could hardly do better.
    pub fn is_flawless(&self) -> bool {
        let blocks = self.held_out.blocks;
        self.objection().is_none() && blocks.length >= 100 && blocks.accuracy >= 0.998
    }

    /// Higher for the better of two starts. Where they make as many errors, the fit decides.
    pub fn rank(&self) -> (bool, bool, f64) {
        let (passes, blocks) = (self.objection().is_none(), self.held_out.blocks);
        let merit = match passes {
            true => {
                self.gain
                    - 20.0 * blocks.edits as f64 / blocks.length.max(400) as f64
                    - self.breaks as f64 / 100.0
            }
            false => self.gain * self.aligned.min(1.0) * (blocks.accuracy + 0.1),
        };
        (passes, self.is_flawless(), merit)
    }

    /// Whether a start that has hardly grown can be given up.
    pub fn is_hopeless(&self) -> bool {
        self.misfit().is_some() && self.held_out.blocks.accuracy < 0.8
    }

    /// What is wrong with the alignment itself. More of the recording would not mend that.
    pub fn misfit(&self) -> Option<String> {
        let is_broken = self.breaks > 2
            && 25 * self.breaks > self.decisions
            && STEPS_A_BREAK * self.breaks > self.steps;
        if self.aligned < 0.25 || self.gain < 0.03 {
            Some("the instructions explain no more of the signal than chance would. Check --core and the samples a cycle, and that the recording is of these instructions and is not mostly noise".into())
        } else {
            is_broken.then(|| format!(
                "the recording fits the code, but parts from the given instructions in {} places. They seem to be of another run or input",
                self.breaks
            ))
        }
    }

    /// Why the model must not be used.
    pub fn objection(&self) -> Option<String> {
        let HeldOut { blocks, decisions } = self.held_out;
        let percent = |part: f64| format!("{:.0}%", 100.0 * part);
        // Short recordings of one routine are much alike, so even the wrong runs match most of each.
        let (least_aligned, least_blocks) =
            match self.is_final && self.recordings >= MANY_RECORDINGS {
                true => (0.95, 0.95),
                false => (0.5, 0.8),
            };
        if let Some(misfit) = self.misfit() {
            Some(misfit)
        } else if self.is_final && self.aligned < least_aligned {
            Some(format!(
                "at most {} of the recording and of the instructions match each other. They seem to be of another run or input",
                percent(self.aligned)
            ))
        } else if blocks.accuracy < least_blocks
            || decisions.length >= 20 && decisions.accuracy < 0.8
        {
            Some(format!(
                "on held-out samples the model finds only {} of the blocks and {} of the decisions. The instructions may be of another run or input, or the recording too noisy or too short",
                percent(blocks.accuracy),
                percent(decisions.accuracy)
            ))
        } else {
            None
        }
    }
}

/// `cost` is that of the readings' aligned steps, each under what the other folds taught.
pub(super) fn judge(
    firmware: &Firmware,
    learner: &Learner,
    readings: &[Reading],
    cost: f64,
    finish: &(dyn Fn(&mut Network) + Sync),
) -> Verdict {
    let (code, units) = (firmware.code, &learner.units);
    let takes: Vec<Take> = readings
        .iter()
        .map(|reading| reading.take.clone())
        .collect();
    let (whitener, anything) = learner.without_code(&takes, learner.layout);
    let without_code = |Reading { take, visits, .. }: &Reading| {
        let frames = take.whitened(&whitener);
        let aligned = visits.iter().flat_map(|visit| &frames[visit.steps()]);
        let sampled = aligned.filter(|frame| !frame[0].is_nan());
        sampled
            .map(|&frame| f64::from(anything.cost(frame)))
            .sum::<f64>()
    };
    let without_code: f64 = readings.iter().map(without_code).sum();
    let sum =
        |count: &dyn Fn(&Reading) -> usize| readings.iter().map(count).sum::<usize>().max(1) as f64;
    let aligned_steps = sum(&|own| own.aligned_steps());

    let pieces = set_aside(readings);
    let is_aside = |reading: usize, visit: &Visit| {
        let first = pieces.partition_point(|piece| piece.0 < reading);
        pieces[first..]
            .iter()
            .take_while(|piece| piece.0 == reading)
            .any(|piece| piece.1.contains(&(visit.start as usize)))
    };
    let rest = readings.iter().enumerate().map(|(at, own)| Reading {
        visits: own
            .visits
            .iter()
            .filter(|visit| !is_aside(at, visit))
            .copied()
            .collect(),
        ..*own
    });
    let fit = learner.learn(&rest.collect::<Vec<_>>(), Detail::Whole);
    // A training image's driver is not decoded, so each stretch between its turns is a test of its own.
    let is_driver = |visit: &Visit| {
        let instruction = code
            .instructions
            .get(units.units[visit.unit as usize].at as usize);
        instruction.is_some_and(|own| own.label.is_none())
    };
    let mut starts = super::first_units(readings);
    let pairs = readings.iter().flat_map(|own| own.visits.windows(2));
    starts.extend(
        pairs
            .filter(|pair| is_driver(&pair[0]) && !is_driver(&pair[1]))
            .map(|pair| pair[1].unit),
    );
    let mut network = network::build(firmware, units, &fit, &starts);
    finish(&mut network);

    let block = |visit: &Visit| {
        code.instructions
            .get(units.units[visit.unit as usize].at as usize)
            .filter(|own| own.enters)?
            .label
    };
    let known: FxHashSet<u32> = network
        .junctions
        .iter()
        .filter_map(|junction| junction.mark?.entered())
        .collect();
    let paths = |(at, steps): &(usize, Range<usize>)| {
        let Reading { take, visits, .. } = &readings[*at];
        let [first, end] = [steps.start.saturating_sub(MARGIN), steps.end + MARGIN]
            .map(|step| visits.partition_point(|visit| visit.steps().start < step));
        let (mut truth, mut decoded) = (Vec::new(), Vec::new());
        // What the device does off its run is not judged.
        let unbroken = visits[first..end].chunk_by(|a, b| a.steps().end == b.steps().start);
        let stretches = unbroken.flat_map(|visits| visits.split(is_driver));
        for visits in stretches.filter(|own| own.len() >= SHORTEST_TEST.min(end - first)) {
            // A cut is made where no block is likely to be placed on its other side.
            let is_inside = |three: &&[Visit]| three.iter().all(|visit| block(visit).is_none());
            let cuts = visits
                .windows(3)
                .filter(is_inside)
                .map(|three| three[1].steps().start);
            let mut cuts = cuts.filter(|cut| steps.contains(cut));
            let Some((start, end)) = cuts.next().zip(cuts.next_back()) else {
                continue;
            };
            let inside = visits
                .iter()
                .filter(|visit| (start..end).contains(&visit.steps().start));
            truth.extend(
                inside
                    .filter_map(block)
                    .filter(|label| known.contains(label)),
            );
            let whole = visits[0].steps().start..visits[visits.len() - 1].steps().end;
            decoded.extend(decode(&network, take, whole, start..end));
        }
        (truth, decoded)
    };
    let (truths, decoded): (Vec<Vec<u32>>, Vec<Vec<u32>>) = pieces.par_iter().map(paths).unzip();
    let whole: Vec<Vec<u32>> = readings
        .iter()
        .map(|own| own.visits.iter().filter_map(block).collect())
        .collect();
    let decisions = Decisions::new(&whole, Some(code.choices()));
    Verdict {
        aligned: (aligned_steps / sum(&|own| own.take.steps.len()))
            .max(sum(&|own| own.visits.len()) / sum(&|own| units.runs[own.take.run].len())),
        is_final: false,
        recordings: readings.len(),
        steps: aligned_steps as usize,
        gain: (without_code - cost) / aligned_steps,
        breaks: readings
            .iter()
            .map(|own| breaks(&units.runs[own.take.run], &own.visits))
            .sum(),
        decisions: whole.iter().map(|path| decisions.of(path).len()).sum(),
        held_out: HeldOut {
            blocks: Score::of_all(&truths, &decoded),
            decisions: Score::of_all(&decisions.of_all(&truths), &decisions.of_all(&decoded)),
        },
    }
}

/// Positions among the readings with steps of each, in order.
fn set_aside(readings: &[Reading]) -> Vec<(usize, Range<usize>)> {
    let total: usize = readings.iter().map(|own| own.take.steps.len()).sum();
    let length = PIECE.min(total.div_ceil(ONE_IN)).max(1);
    let pieces = readings.iter().enumerate().flat_map(|(at, own)| {
        (0..own.take.steps.len())
            .step_by(length)
            .map(move |start| (at, start..start + length))
    });
    pieces
        .skip(ONE_IN / 2)
        .step_by(ONE_IN.max(total / MOST_STEPS))
        .collect()
}

/// Decodes some steps of a take, and gives the blocks that are entered in the `wanted` ones.
fn decode(network: &Network, take: &Take, steps: Range<usize>, wanted: Range<usize>) -> Vec<u32> {
    let frames = |steps: Range<usize>| take.frame_at(steps.start)..take.frame_at(steps.end);
    let (wider, wanted, mut events) = (frames(steps), frames(wanted), Vec::new());
    let mut decoder = Guided::as_trained(network);
    let positions = wider.clone().map(|frame| frame as f64).collect();
    decoder.push(
        &Frames {
            values: take.frames[wider].to_vec(),
            positions,
        },
        &mut events,
    );
    decoder.finish(&mut events);
    events.retain(|event| wanted.contains(&(event.position as usize)));
    events
        .iter()
        .filter_map(|event| Mark::entered(event.mark))
        .collect()
}

fn breaks(run: &[u32], visits: &[Visit]) -> usize {
    let is_break = |pair: &&[Visit]| {
        let (from, to) = (
            pair[0].position.min(pair[1].position),
            pair[0].position.max(pair[1].position),
        );
        let is_quick = pair[1].steps().start - pair[0].steps().end < QUICK;
        to - from > SHORTEST_BREAK[usize::from(is_quick)]
            && !is_loop(&run[from as usize..to as usize])
    };
    visits.windows(2).filter(is_break).count()
}

/// Whether the units are turns of one loop that are all the same, but for a few at each end.
fn is_loop(units: &[u32]) -> bool {
    let edge = (units.len() / 4).min(SHORTEST_BREAK[0] as usize);
    let middle = &units[edge..units.len() - edge];
    (1..=LONGEST_LOOP.min(middle.len() / 2))
        .any(|period| middle[period..] == middle[..middle.len() - period])
}
