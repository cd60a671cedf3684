//! Training on recordings of a real chip, given only the instructions that ran in them.
//!
//! Nothing says when each instruction ran, or what it emits, and each is needed to learn the other.
//! [`cold_start`] finds both for a few thousand cycles. That model then [aligns](align) ever longer
//! stretches, and is learnt again from each. Last, [`check`] tests it on held-out samples. If it fails,
//! other cold starts are tried, and in the end training refuses.

mod align;
mod check;
mod cold_start;
mod durations;
mod emissions;
mod features;
mod fit;
mod lattice;
mod network;
mod take;
mod tally;
mod units;
mod whitening;

use std::sync::OnceLock;

use rayon::prelude::*;

use self::align::Aligner;
use self::check::Verdict;
use self::cold_start::{Attempt, Route, Start};
use self::fit::{Detail, Fit, Learner, Reading};
use self::take::Take;
use self::units::{ENTRY, RESUMPTION};
use super::examples::{self, Piece};
use super::{Moments, Options, Trained};
use crate::code::{Code, Listing};
use crate::frames::{Frames, FrontEnd};
use crate::guided::Network;
use crate::recording::Recording;
use crate::{Error, Model, Result};

/// After this many rounds of cold starts, training gives up.
const ROUNDS: usize = 6;
/// Of the random first emissions, as a part of the signal's deviation.
const SPREAD: f64 = 0.1;
/// The first alignment has this many steps. A start is checked once it has grown to the second number.
const FIRST_STEPS: usize = 6144;
const TRIAL_STEPS: usize = 49_152;
/// See `Aligner::penalty`: while the alignment grows, and then in each pass over everything.
const GROWING_PENALTY: f32 = 0.4;
const FINAL_PENALTIES: [f32; 3] = [0.3, 0.15, 0.1];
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
    /// From one.
    Starting {
        round: usize,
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
    let mut closest: Option<Verdict> = None;
    for round in 0..ROUNDS {
        progress(Progress::Starting {
            round: round + 1,
            of: ROUNDS,
        });
        for start in training.cold_starts(round, options.seed) {
            let learner = training.learner(start.attempt.timing);
            match training.lock(learner, start) {
                Ok((readings, verdict)) => {
                    let trained = training.model(learner, &readings, &frames, options)?;
                    return Ok(Trained {
                        held_out: Some(verdict.held_out),
                        warnings,
                        ..trained
                    });
                }
                Err(verdict) => {
                    closest = closest
                        .filter(|other| other.gain > verdict.gain)
                        .or(Some(verdict))
                }
            }
        }
    }
    let cause = closest.unwrap_or_default().objection().unwrap_or_default();
    Err(Error::Untrainable(format!(
        "training did not lock: {cause}"
    )))
}

impl<'a> Training<'a> {
    fn learner(&self, timing: usize) -> &Learner {
        self.learners[timing]
            .get_or_init(|| Learner::new(self.firmware, timing, &self.runs, &self.front_end))
    }

    /// Makes one round's attempts, and gives the most promising of each route, the best first.
    fn cold_starts(&self, round: usize, seed: u64) -> Vec<Start> {
        const PLACES: [f64; ROUNDS] = [0.5, 0.75, 0.25, 0.95, 0.05, 0.6];
        let mut random =
            fastrand::Rng::with_seed(seed.wrapping_mul(ROUNDS as u64).wrapping_add(round as u64));
        let other = 1 + round % (self.firmware.timings - 1).max(1);
        let anywhere = Route::Anywhere(PLACES[round]);
        let plans = [
            (0, Route::FromTheStart),
            (other, Route::FromTheStart),
            (0, anywhere),
            (0, anywhere),
            (0, anywhere),
            (other, anywhere),
        ];
        let attempts = plans.map(|(timing, route)| Attempt {
            timing: timing % self.firmware.timings,
            route,
            spread: if route == Route::FromTheStart && round < 2 {
                0.0
            } else {
                SPREAD
            },
            seed: random.u64(..),
        });
        attempts
            .iter()
            .for_each(|attempt| _ = self.learner(attempt.timing));
        let run = |attempt: &Attempt| attempt.run(self.learner(attempt.timing), &self.takes);
        let mut starts: Vec<Start> = attempts.par_iter().with_max_len(1).map(run).collect();
        starts.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let mut routes = Vec::new();
        starts.retain(|start| {
            !routes.contains(&start.attempt.route) && {
                routes.push(start.attempt.route);
                true
            }
        });
        starts
    }

    /// Grows a start until it has aligned everything, unless it fails a check.
    fn lock(
        &self,
        learner: &Learner,
        start: Start,
    ) -> std::result::Result<(Vec<Reading<'_>>, Verdict), Verdict> {
        let all: usize = self.takes.iter().map(|take| take.steps.len()).sum();
        let (mut fit, mut steps) = (start.fit, FIRST_STEPS);
        while steps < all {
            (self.progress)(Progress::Aligning { cycles: steps, all });
            let parts = self.parts(&start.offsets, steps);
            let (readings, cost) = self.improve(learner, &mut fit, &parts, &[GROWING_PENALTY; 2]);
            if steps == TRIAL_STEPS {
                self.judge(learner, &readings, cost)?;
            }
            steps *= if steps < TRIAL_STEPS { 2 } else { 4 };
        }
        (self.progress)(Progress::Aligning { cycles: all, all });
        let (readings, cost) = self.improve(learner, &mut fit, &self.takes, &FINAL_PENALTIES);
        let verdict = self.judge(learner, &readings, cost)?;
        Ok((readings, verdict))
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

    /// Aligns and learns, once for each penalty. Gives the last alignment and its cost.
    fn improve<'b>(
        &self,
        learner: &Learner,
        fit: &mut Fit,
        takes: &'b [Take<'b>],
        penalties: &[f32],
    ) -> (Vec<Reading<'b>>, f64) {
        let (mut readings, mut cost) = (Vec::new(), 0.0);
        for &penalty in penalties {
            let aligner = Aligner::new(&learner.units, fit, penalty);
            let alignments: Vec<_> = takes.par_iter().map(|take| aligner.align(take)).collect();
            let steps = |visits: &[take::Visit]| {
                visits
                    .iter()
                    .map(|visit| visit.length as usize)
                    .sum::<usize>()
            };
            let off_the_run: usize = takes
                .iter()
                .zip(&alignments)
                .map(|(take, own)| take.steps.len() - steps(&own.visits))
                .sum();
            cost = alignments.iter().map(|own| own.cost).sum::<f64>()
                - f64::from(penalty) * off_the_run as f64;
            readings = takes
                .iter()
                .zip(alignments)
                .map(|(take, own)| Reading {
                    take,
                    visits: own.visits,
                    weight: 1.0,
                })
                .collect();
            let all: usize = takes.iter().map(|take| take.steps.len()).sum();
            tracing::debug!(all, off_the_run, cost = cost / all as f64, "aligned");
            if readings.iter().any(|own| !own.visits.is_empty()) {
                *fit = learner.learn(&readings, Detail::HeldOut);
            }
        }
        (readings, cost)
    }

    fn judge(
        &self,
        learner: &Learner,
        readings: &[Reading],
        cost: f64,
    ) -> std::result::Result<Verdict, Verdict> {
        (self.progress)(Progress::Checking);
        let verdict = check::judge(self.firmware, learner, readings, cost, &|network| {
            self.finish(network, readings)
        });
        tracing::debug!(?verdict, "checked");
        verdict.objection().map_or(Ok(verdict), |_| Err(verdict))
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
