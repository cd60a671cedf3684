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

const PIECE: usize = 2048;
/// One piece in this many is set aside, and no more steps than the second in all.
const ONE_IN: usize = 5;
const MOST_STEPS: usize = 64 * PIECE;
/// In instructions, of a stretch between two turns of a driver.
const SHORTEST_TEST: usize = 32;
/// An alignment that skips more units than this has left its run, unless they are a few in a loop.
const SHORTEST_BREAK: u32 = 8;
const LONGEST_LOOP: usize = 48;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Verdict {
    /// The greater of the aligned parts of the recordings and of the runs.
    pub aligned: f64,
    /// By how much a held-out frame is likelier with the code than without, as a logarithm.
    pub gain: f64,
    /// How often the alignment had to go on at another place of its run, and its number of decisions.
    pub breaks: usize,
    pub decisions: usize,
    pub held_out: HeldOut,
}

impl Verdict {
    /// Why the model must not be used.
    pub fn objection(&self) -> Option<String> {
        let HeldOut { blocks, decisions } = self.held_out;
        let percent = |part: f64| format!("{:.0}%", 100.0 * part);
        if self.aligned < 0.5 || self.gain < 0.03 {
            Some("the instructions explain no more of the signal than chance would. Check --core and the samples a cycle, and that the recording is of these instructions and is not mostly noise".into())
        } else if self.breaks > 2 && 25 * self.breaks > self.decisions {
            Some(format!(
                "the recording fits the code, but parts from the given instructions in {} places. They seem to be of another run or input",
                self.breaks
            ))
        } else if blocks.accuracy < 0.8 || decisions.length >= 20 && decisions.accuracy < 0.8 {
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

/// `cost` is that of all the readings' steps, each under what the other folds taught.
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
    let (whitener, anything) = learner.without_code(&takes);
    let frames = takes
        .iter()
        .flat_map(|take| whitener.apply_to_all(take.frames));
    let without_code: f64 = frames.map(|frame| f64::from(anything.cost(frame))).sum();
    let sum =
        |count: &dyn Fn(&Reading) -> usize| readings.iter().map(count).sum::<usize>().max(1) as f64;
    let aligned_steps = sum(&|own| own.visits.iter().map(|visit| visit.length as usize).sum());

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
    let tests = pieces.iter().flat_map(|(at, steps)| {
        let Reading { take, visits, .. } = &readings[*at];
        let [first, end] = [steps.start, steps.end]
            .map(|step| visits.partition_point(|visit| (visit.start as usize) < step));
        let stretches = visits[first..end].split(is_driver);
        let stretches =
            stretches.filter(move |own| own.len() >= SHORTEST_TEST.min(end - first).max(1));
        stretches.map(move |visits| (take, visits))
    });
    let paths = |&(take, visits): &(&&Take, &[Visit])| {
        let covered = visits[0].steps().start..visits[visits.len() - 1].steps().end;
        let truth = visits
            .iter()
            .filter_map(block)
            .filter(|label| known.contains(label));
        (truth.collect(), decode(&network, &take.part(covered)))
    };
    let tests: Vec<_> = tests.collect();
    let (truths, decoded): (Vec<Vec<u32>>, Vec<Vec<u32>>) = tests.par_iter().map(paths).unzip();
    let whole: Vec<Vec<u32>> = readings
        .iter()
        .map(|own| own.visits.iter().filter_map(block).collect())
        .collect();
    let decisions = Decisions::new(&whole, Some(code.choices()));
    Verdict {
        aligned: (aligned_steps / sum(&|own| own.take.steps.len()))
            .max(sum(&|own| own.visits.len()) / sum(&|own| units.runs[own.take.run].len())),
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

fn decode(network: &Network, take: &Take) -> Vec<u32> {
    let (mut decoder, mut events) = (Guided::new(network), Vec::new());
    decoder.push(
        &Frames {
            values: take.frames.to_vec(),
            positions: vec![0.0; take.frames.len()],
        },
        &mut events,
    );
    decoder.finish(&mut events);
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
        let mut units = FxHashSet::default();
        let is_few = run[from as usize..to as usize]
            .iter()
            .all(|&unit| !units.insert(unit) || units.len() <= LONGEST_LOOP);
        to - from > SHORTEST_BREAK && !(is_few && (to - from) as usize >= 2 * units.len())
    };
    visits.windows(2).filter(is_break).count()
}
