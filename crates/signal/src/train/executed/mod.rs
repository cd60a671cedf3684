//! Training on recordings of a real chip, given only the instructions that ran in them.
//!
//! Nothing says when each instruction ran, or what it emits, and each is needed to learn the other.
//! A [`cold_start`] finds both for a few thousand cycles. That model then [aligns](align) ever longer
//! stretches, and is learnt again from each. A start can settle on an alignment that is wrong, or some
//! cycles off, so [`check`] tests each on held-out samples. The best goes on to align everything, and
//! if none passes, training refuses.

mod align;
mod check;
mod cold_start;
mod contexts;
mod durations;
mod emissions;
mod features;
mod fit;
mod lattice;
mod network;
mod refinement;
mod take;
mod tally;
mod units;
mod whitening;

use std::cmp::Ordering;
use std::sync::OnceLock;

use rayon::prelude::*;

use self::check::Verdict;
use self::cold_start::{Attempt, Start};
use self::fit::{Detail, Learner, Reading};
use self::refinement::Aligned;
use self::take::Take;
use self::units::{ENTRY, RESUMPTION};
use super::examples::{self, Piece};
use super::{Moments, Options, Trained};
use crate::code::{Code, Listing};
use crate::frames::{Frames, FrontEnd};
use crate::guided::Network;
use crate::recording::Recording;
use crate::{Error, Model, Result};

/// Starts are tried this many at a time. Unless one is flawless, the best of `COMPARED` that pass is taken.
const AT_ONCE: usize = 2;
const COMPARED: usize = 4;
/// Training gives up once this many starts have failed on the whole of the recordings.
const COMPLETIONS: usize = 3;
/// The first alignment has this many steps. A start is checked once it has grown to the second number.
const FIRST_STEPS: usize = 6144;
const TRIAL_STEPS: usize = 49_152;
/// See `Aligner::penalty`: in each pass while the alignment grows, and then over everything.
const GROWING_PENALTIES: [f32; 2] = [0.4; 2];
const FINAL_PENALTIES: [f32; 3] = [0.4, 0.15, 0.1];
/// Of the shortest recording, in cycles.
const FEWEST_STEPS: usize = 16;
/// The time before and after a run is idle if its variance is less than this part of the code's.
const QUIET: f64 = 0.25;

/// The code of a binary, and what is published about its processor.
pub struct Firmware<'a> {
    /// Instructions without a label are of a training image's driver. They are aligned, but not decoded.
    pub code: &'a Code,
    /// Where an interrupt can lead.
    pub handlers: &'a [u32],
    /// How many tables of timings there are. The likeliest is the first.
    pub timings: usize,
    /// By a table, the numbers of cycles that an instruction can take if it jumps or does not.
    pub cycles: &'a (dyn Fn(usize, u32, bool) -> Vec<u16> + Sync),
    /// What entering a handler takes, and what returning from one adds.
    pub interrupt_cycles: [u16; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Progress {
    Reading {
        done: usize,
        all: usize,
    },
    /// Those that are being tried are counted.
    Starting {
        tried: usize,
        of: usize,
    },
    Aligning {
        cycles: usize,
        all: usize,
    },
    Checking,
    ChoosingTheWindow,
}

impl Firmware<'_> {
    fn cycles_of(&self, timing: usize, at: u32, jumps: bool) -> Vec<u16> {
        let roughly = |cycles: u16| (cycles.saturating_sub(3)..=cycles + 3).collect();
        match at {
            ENTRY => roughly(self.interrupt_cycles[0].max(4)),
            RESUMPTION => roughly(self.interrupt_cycles[1]),
            _ => (self.cycles)(timing, at, jumps),
        }
    }
}

struct Training<'a> {
    firmware: &'a Firmware<'a>,
    front_end: FrontEnd,
    takes: Vec<Take<'a>>,
    runs: Vec<&'a [u32]>,
    /// For each table of timings, once it is tried.
    learners: Vec<OnceLock<Learner>>,
    progress: &'a (dyn Fn(Progress) + Sync),
}

/// Each recording has a run, which is of positions in the code. The model has no `program` yet.
pub fn from_executed(
    firmware: &Firmware,
    recordings: &[Recording],
    runs: &[Vec<u32>],
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Trained> {
    let mut warnings = Vec::new();
    let reading = |done| {
        progress(Progress::Reading {
            done,
            all: recordings.len(),
        })
    };
    let mut front_end = options
        .clocked(super::first_of(recordings)?)?
        .ok_or_else(|| {
            Error::Untrainable(
                "the device's clock is not known; give --samples-per-cycle or --clock".into(),
            )
        })?;
    let frames = front_end.learn(recordings, &mut warnings, reading)?;
    let takes: Vec<Take> = frames
        .iter()
        .enumerate()
        .map(|(run, own)| Take::new(&own.values, run, front_end.cycles_a_frame()))
        .collect();
    if let Some((recording, _)) = recordings
        .iter()
        .zip(&takes)
        .find(|(_, take)| take.steps.len() < FEWEST_STEPS)
    {
        return Err(recording.invalid(format!(
            "is too short to train on: it has fewer than {FEWEST_STEPS} cycles"
        )));
    }
    let training = Training {
        firmware,
        front_end,
        takes,
        runs: runs.iter().map(Vec::as_slice).collect(),
        learners: (0..firmware.timings).map(|_| OnceLock::new()).collect(),
        progress,
    };
    let (learner, aligned, verdict) = training.lock(options.seed).map_err(|closest| {
        let cause = closest.objection().unwrap_or_default();
        Error::Untrainable(format!("training did not lock: {cause}"))
    })?;
    let trained = training.model(learner, &aligned.readings(), &frames, options)?;
    Ok(Trained {
        held_out: Some(verdict.held_out),
        warnings,
        ..trained
    })
}

/// A start that has been grown and checked.
type Candidate<'a> = (&'a Learner, Aligned<'a>, Verdict);

impl<'a> Training<'a> {
    fn learner(&self, timing: usize) -> &Learner {
        self.learners[timing]
            .get_or_init(|| Learner::new(self.firmware, timing, &self.runs, &self.front_end))
    }

    /// Tries starts until one is flawless or enough have been compared, and aligns everything from the
    /// best. The error is the verdict on the start that came closest.
    fn lock(&self, seed: u64) -> std::result::Result<Candidate<'_>, Verdict> {
        let attempts = Attempt::plan(self.firmware.timings, seed);
        // The best is the last. Those that have failed on the whole of the recordings leave a verdict.
        let (mut candidates, mut failures) = (Vec::<Candidate>::new(), Vec::new());
        for (batch, some) in attempts.chunks(AT_ONCE).enumerate() {
            let tried = batch * AT_ONCE + some.len();
            (self.progress)(Progress::Starting {
                tried,
                of: attempts.len(),
            });
            // A thread that waits for a learner could be the one that is making it.
            some.iter()
                .for_each(|attempt| _ = self.learner(attempt.timing));
            let same_timing = |(learner, ..): &&Candidate| std::ptr::eq(*learner, self.learner(0));
            let best = candidates
                .iter()
                .rfind(same_timing)
                .map(|(_, aligned, _)| aligned.readings());
            let try_out = |attempt: &Attempt| {
                self.try_out(attempt, best.as_deref().filter(|_| attempt.inherits))
            };
            let trials: Vec<Candidate> = some.par_iter().map(try_out).collect();
            candidates.extend(trials);
            candidates.sort_by(|a, b| {
                a.2.rank()
                    .partial_cmp(&b.2.rank())
                    .unwrap_or(Ordering::Equal)
            });
            candidates.drain(..candidates.len().saturating_sub(COMPARED));
            let passed = candidates
                .iter()
                .filter(|own| own.2.objection().is_none())
                .count();
            let has_compared = passed >= COMPARED || tried >= attempts.len() / 2;
            let is_ready = |(.., verdict): &mut Candidate| {
                // The whole of the recordings may teach what a trial was too short for.
                let is_last_hope = tried == attempts.len() && verdict.misfit().is_none();
                verdict.is_flawless()
                    || has_compared && verdict.objection().is_none()
                    || is_last_hope
            };
            while let Some(candidate) = candidates.pop_if(is_ready) {
                match self.complete(candidate) {
                    complete if complete.2.objection().is_none() => return Ok(complete),
                    (.., verdict) => failures.push(verdict),
                }
                if failures.len() == COMPLETIONS {
                    return Err(failures[0]);
                }
            }
        }
        Err(failures
            .first()
            .copied()
            .or(candidates.pop().map(|own| own.2))
            .unwrap_or_default())
    }

    /// Makes a cold start, and grows it until it can be compared with others.
    fn try_out(&self, attempt: &Attempt, best: Option<&[Reading]>) -> Candidate<'_> {
        let learner = self.learner(attempt.timing);
        let Start { fit, offsets } = attempt.run(learner, &self.takes, best);
        let (mut aligned, mut steps) = (Aligned::new(fit), FIRST_STEPS);
        loop {
            aligned.extend_to(self.parts(&offsets, steps));
            aligned.improve(learner, &GROWING_PENALTIES);
            let is_last = steps >= TRIAL_STEPS.min(self.steps());
            if is_last || steps == FIRST_STEPS {
                let verdict = self.judge(learner, &aligned);
                if is_last || verdict.is_hopeless() {
                    return (learner, aligned, verdict);
                }
            }
            steps *= 2;
        }
    }

    /// Aligns all of every take.
    fn complete<'b>(&'b self, (learner, mut aligned, _): Candidate<'b>) -> Candidate<'b> {
        let (all, offsets) = (self.steps(), vec![0; self.takes.len()]);
        let sizes = std::iter::successors(Some(4 * TRIAL_STEPS), |steps| Some(4 * steps));
        for steps in sizes.take_while(|&steps| 2 * steps < all) {
            (self.progress)(Progress::Aligning { cycles: steps, all });
            aligned.extend_to(self.parts(&offsets, steps));
            aligned.improve(learner, &GROWING_PENALTIES);
        }
        (self.progress)(Progress::Aligning { cycles: all, all });
        aligned.extend_to(self.takes.clone());
        aligned.improve(learner, &FINAL_PENALTIES);
        (self.progress)(Progress::Checking);
        let verdict = Verdict {
            is_final: true,
            ..self.judge(learner, &aligned)
        };
        (learner, aligned, verdict)
    }

    fn steps(&self) -> usize {
        self.takes.iter().map(|take| take.steps.len()).sum()
    }

    /// About `steps` in all, from the offsets on. Of many takes, both more and longer parts come in turn.
    fn parts(&self, offsets: &[usize], steps: usize) -> Vec<Take<'a>> {
        let each = (steps / self.takes.len()).max(steps / 16);
        let part = |(take, &offset): (&Take<'a>, &usize)| {
            let start = offset.min(take.steps.len().saturating_sub(each));
            take.part(start..start + each)
        };
        let all: usize = self
            .takes
            .iter()
            .map(|take| take.steps.len().min(each))
            .sum();
        self.takes
            .iter()
            .zip(offsets)
            .step_by((all / steps).max(1))
            .map(part)
            .collect()
    }

    fn judge(&self, learner: &Learner, aligned: &Aligned) -> Verdict {
        let readings = aligned.readings();
        let finish = |network: &mut Network| self.finish(network, &readings);
        let verdict = check::judge(self.firmware, learner, &readings, aligned.cost, &finish);
        tracing::debug!(?verdict, "checked");
        verdict
    }

    /// Gives a network what does not come from the code.
    fn finish(&self, network: &mut Network, readings: &[Reading]) {
        network.suit(&self.front_end);
        let (mut outside, mut inside) = (Moments::default(), Moments::default());
        for Reading { take, visits, .. } in readings {
            let (Some(first), Some(last)) = (visits.first(), visits.last()) else {
                continue;
            };
            let busy = take.frame_at(first.steps().start)..take.frame_at(last.steps().end);
            // The whitener carries the code's last frames a little further.
            let near = busy.start.saturating_sub(16)..busy.end + 16;
            let frame = |at: usize| network.whitener.apply(take.frames, at);
            (0..take.frames.len())
                .filter(|at| !near.contains(at))
                .for_each(|at| outside.add(frame(at)));
            busy.take(4096).for_each(|at| inside.add(frame(at)));
        }
        let is_quiet = outside.variance(0) < QUIET * inside.variance(0);
        let idle = if is_quiet {
            outside
        } else {
            Moments::default()
        };
        network.states[network.idle as usize].emission =
            idle.idle_emission(&inside, network.anything.parts());
    }

    fn model(
        &self,
        learner: &Learner,
        readings: &[Reading],
        frames: &[Frames],
        options: &Options,
    ) -> Result<Trained> {
        let (code, units) = (self.firmware.code, &learner.units);
        let fit = learner.learn(readings, Detail::Whole);
        let mut network = network::build(self.firmware, units, &fit, &first_units(readings));
        self.finish(&mut network, readings);
        let mut listing = Listing::new(code);
        for (_, unit) in (0..)
            .zip(&units.units)
            .filter(|&(number, _)| fit.tally.visits(units, number) > 0.0)
        {
            listing.note(unit.at, unit.next);
        }

        (self.progress)(Progress::ChoosingTheWindow);
        let mut pieces = Vec::new();
        for (Reading { take, visits, .. }, frames) in readings.iter().zip(frames) {
            for visits in visits
                .chunk_by(|a, b| a.steps().end == b.steps().start)
                .flat_map(|unbroken| unbroken.chunks(8192))
            {
                let frame = |step: usize| take.frame_at(step);
                let range =
                    frame(visits[0].steps().start)..frame(visits[visits.len() - 1].steps().end);
                let mut piece = Piece {
                    frames: &frames.values[range.clone()],
                    ..Piece::default()
                };
                for (index, visit) in visits.iter().enumerate() {
                    let (at, offset) = (
                        units.units[visit.unit as usize].at,
                        (frame(visit.steps().start) - range.start) as u32,
                    );
                    if let Some(own) = code
                        .instructions
                        .get(at as usize)
                        .filter(|own| (own.enters || index == 0) && (offset as usize) < range.len())
                    {
                        piece.marks.push((offset, own.mark()));
                        piece.places.push((offset, at));
                    }
                }
                pieces.push(piece);
            }
        }
        let model = Model {
            program: None,
            origin: "measured".into(),
            front_end: self.front_end,
            labels: code.labels.clone(),
            listing: Some(listing),
            examples: examples::build(&pieces, options.window)?,
            network,
        };
        let frames = readings
            .iter()
            .flat_map(|own| &own.visits)
            .map(|visit| visit.length as usize)
            .sum();
        Ok(Trained {
            model,
            frames,
            held_out: None,
            warnings: Vec::new(),
        })
    }
}

/// The units with which the recordings begin.
fn first_units(readings: &[Reading]) -> Vec<u32> {
    readings
        .iter()
        .filter_map(|own| Some(own.visits.first()?.unit))
        .collect()
}
