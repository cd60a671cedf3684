//! The first model, from nothing: no alignment is known, and no emission.
//!
//! An attempt learns from a few thousand cycles. At first like instructions must emit alike, which can
//! fit only if the alignment is about right. Then each unit gets emissions of its own. An attempt can
//! settle on a wrong alignment, so there are several, and they differ in all that is unknown: the
//! timings, the place in the recording, and whether the run is taken to begin with it.

use super::fit::{Detail, Fit, Learner, Reading};
use super::lattice::{Lattice, density};
use super::take::Take;
use crate::guided::Emission;
use crate::train::Moments;

const STEPS: usize = 3072;
/// Many short recordings each give at least this many steps, and together at most `STEPS_OF_MANY`.
const STEPS_OF_EACH: usize = 256;
const STEPS_OF_MANY: usize = 8192;
/// How many instructions before its recording a run may begin, in an attempt that follows the run.
const SLACK: usize = 600;
const MOST_STATES: usize = 8000;
const DRAWS: usize = 6;
const COARSE_ROUNDS: usize = 30;
const FINE_ROUNDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    /// The recordings' first steps, along their runs' first instructions.
    FromTheStart,
    /// The steps at this part of the recordings' length, along any instructions that followed each other.
    Anywhere(f64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    pub timing: usize,
    pub route: Route,
    /// Of the random first emissions.
    pub spread: f64,
    pub seed: u64,
}

pub(super) struct Start {
    pub attempt: Attempt,
    pub fit: Fit,
    /// By how much a held-out frame is likelier with the code than without, as a logarithm.
    pub gain: f64,
    /// The step of each take at which the attempt began.
    pub offsets: Vec<usize>,
}

impl Attempt {
    pub fn run(self, learner: &Learner, takes: &[Take]) -> Start {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let (parts, offsets) = self.parts_of(takes);
        let lattices = self.lattices(learner, takes, &parts, &offsets);
        let (whitener, anything) = learner.without_code(&parts);
        let frames = parts
            .iter()
            .flat_map(|part| whitener.apply_to_all(part.frames));
        let densities: Vec<f64> = frames
            .map(|frame| f64::from(density(&anything, frame)).ln())
            .collect();
        let without_code: f64 = densities.iter().sum();

        let mut fit = learner.guess(&parts, || self.spread * (2.0 * random.f64() - 1.0));
        let (mut outside, mut forward, mut gain) = (fit.anything, Vec::new(), 0.0);
        for round in 0..COARSE_ROUNDS + FINE_ROUNDS {
            let (mut readings, mut likelihood) = (Vec::new(), 0.0);
            for (take, lattice) in parts.iter().zip(lattices.iter().cycle()) {
                let (own, draws) = lattice.draw(
                    &learner.units,
                    &fit,
                    &outside,
                    take,
                    DRAWS,
                    &mut random,
                    &mut forward,
                );
                likelihood += own;
                readings.extend(draws.into_iter().map(|visits| Reading {
                    take,
                    visits,
                    weight: (DRAWS as f32).recip(),
                }));
            }
            gain = (likelihood - without_code) / densities.len() as f64;
            fit = learner.learn(
                &readings,
                if round < COARSE_ROUNDS {
                    Detail::Coarse
                } else {
                    Detail::HeldOut
                },
            );
            outside = lead_in(&readings, &fit).unwrap_or(fit.anything);
        }
        tracing::debug!(attempt = ?self, gain, "cold start");
        Start {
            attempt: self,
            fit,
            gain,
            offsets,
        }
    }

    /// The pieces to learn from, and where in each take such a piece begins.
    fn parts_of<'a>(&self, takes: &[Take<'a>]) -> (Vec<Take<'a>>, Vec<usize>) {
        let total = if takes.len() > 4 && self.route == Route::FromTheStart {
            STEPS_OF_MANY
        } else {
            STEPS
        };
        let each = (total / takes.len()).max(STEPS_OF_EACH);
        let offset = |take: &Take| match self.route {
            Route::FromTheStart => 0,
            Route::Anywhere(part) => (take.steps.len().saturating_sub(each) as f64 * part) as usize,
        };
        let offsets: Vec<usize> = takes.iter().map(offset).collect();
        let longest = takes
            .iter()
            .map(|take| take.steps.len().min(each))
            .max()
            .unwrap_or(each);
        // Recordings are often sorted by their input, so the pieces come from all over.
        let chosen = takes
            .iter()
            .zip(&offsets)
            .step_by((takes.len() * longest).div_ceil(total).max(1));
        (
            chosen
                .map(|(take, &offset)| take.part(offset..offset + each))
                .collect(),
            offsets,
        )
    }

    /// One for each part, or one for all.
    fn lattices(
        &self,
        learner: &Learner,
        takes: &[Take],
        parts: &[Take],
        offsets: &[usize],
    ) -> Vec<Lattice> {
        let units = &learner.units;
        if self.route == Route::FromTheStart {
            let lattice = |part: &Take| {
                let run = &units.runs[part.run];
                let slack = SLACK.min(part.steps.len() / 4);
                let mut cycles = 0;
                let fits = |&&unit: &&u32| {
                    cycles += usize::from(units.family_of(unit).cycles[0]);
                    4 * cycles < 5 * part.steps.len()
                };
                let length = slack + run.iter().skip(slack).take_while(fits).count();
                Lattice::of_sequence(units, &run[..length.min(run.len())], slack)
            };
            return parts.iter().map(lattice).collect();
        }
        // Of a run with too much code, the stretch that is about as far into it as the part is.
        let stretch = |part: &Take, reach: usize| {
            let run = &units.runs[part.run];
            let centre = (offsets[part.run] + part.steps.len() / 2) * run.len()
                / takes[part.run].steps.len();
            &run[centre.saturating_sub(reach)..run.len().min(centre + reach)]
        };
        let states = |reach: usize| {
            let used: rustc_hash::FxHashSet<u32> = parts
                .iter()
                .flat_map(|part| stretch(part, reach))
                .copied()
                .collect();
            used.into_iter()
                .map(|unit| units.states_of(unit).len())
                .sum::<usize>()
        };
        let reach = (9..22)
            .map(|power| 1 << power)
            .take_while(|&reach| states(reach) <= MOST_STATES)
            .last()
            .unwrap_or(1 << 8);
        vec![Lattice::of_graph(
            units,
            parts.iter().map(|part| stretch(part, reach)),
        )]
    }
}

/// What the device emitted before the runs began, if that was long enough to tell.
fn lead_in(readings: &[Reading], fit: &Fit) -> Option<Emission> {
    let mut moments = Moments::default();
    for Reading {
        take,
        visits,
        weight,
    } in readings
    {
        let end = take.frame_at(visits.first().map_or(0, |visit| visit.start as usize));
        (0..end).for_each(|at| {
            moments.add_weighted(fit.whitener.apply(take.frames, at), f64::from(*weight))
        });
    }
    (moments.count > 32.0).then(|| moments.emission(fit.anything.parts()))
}
