//! The first model, from nothing: no alignment is known, and no emission.
//!
//! An attempt learns from a few thousand cycles. At first like instructions must emit alike, which can
//! fit only if the alignment is about right. Then each unit gets emissions of its own. An attempt can
//! settle on a wrong alignment, so there are several, and they differ in all that is unknown: the
//! timings, the place in the recording, and whether the run is taken to begin with it.

use super::fit::{Detail, Fit, Learner, Reading};
use super::lattice::{DRAWS, Lattice};
use super::take::Take;
use crate::frames::Frame;
use crate::guided::Emission;
use crate::train::Moments;

const STEPS: usize = 3072;
/// Many short recordings each give at least this many steps, and together at most `STEPS_OF_MANY`.
const STEPS_OF_EACH: usize = 256;
const STEPS_OF_MANY: usize = 8192;
/// How many instructions before its recording a run may begin, in an attempt that follows the run.
const SLACK: usize = 600;
const MOST_STATES: usize = 8000;
/// Of the later attempts, as a part of the signal's deviation. The first ones start flat.
const SPREAD: f64 = 0.1;
/// Some attempts guess that fetching and decoding stand out by this much. A probe may have either polarity.
const FETCHING: f64 = 1.2;
/// As a part of the signal's variance.
const DITHER: f32 = 0.2;
const COARSE_ROUNDS: usize = 40;
const FINE_ROUNDS: usize = 12;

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
    spread: f64,
    /// See `Learner::guess`.
    fetching: f64,
    /// Whether it begins with one value for each cycle, however many the frames have.
    one_value: bool,
    /// The variance of the noise that is added to its first rounds.
    dither: f32,
    /// Whether it begins with what the code explained of the best start so far, if there is one. A start
    /// that went wrong in a few places has still learnt much of that.
    pub inherits: bool,
    pub seed: u64,
}

pub(super) struct Start {
    pub fit: Fit,
    /// The step of each take at which the attempt began.
    pub offsets: Vec<usize>,
}

impl Attempt {
    /// All that training may make, the most promising first.
    pub fn plan(timings: usize, seed: u64) -> Vec<Self> {
        use Route::{Anywhere, FromTheStart};
        // The table of timings, the route, the sign of `fetching`, and `one_value`.
        let plan = [
            (0, FromTheStart, 0.0, true),
            (0, Anywhere(0.75), 0.0, false),
            (0, Anywhere(0.4), 1.0, true),
            (0, Anywhere(0.9), 0.0, true),
            (0, Anywhere(0.6), -1.0, true),
            (0, Anywhere(0.5), 0.0, true),
            (0, FromTheStart, 0.0, false),
            (0, Anywhere(0.7), 0.0, false),
            (1, FromTheStart, 0.0, true),
            (0, Anywhere(0.25), 0.0, true),
            (1, Anywhere(0.5), 0.0, true),
            (0, FromTheStart, 0.0, true),
            (0, FromTheStart, 1.0, true),
            (2, Anywhere(0.8), 0.0, true),
            (0, FromTheStart, -1.0, true),
            (0, Anywhere(1.0), 0.0, false),
            (2, FromTheStart, 0.0, true),
            (1, Anywhere(0.3), 1.0, true),
            (0, Anywhere(0.1), -1.0, false),
            (0, Anywhere(0.45), 0.0, true),
        ];
        let mut random = fastrand::Rng::with_seed(seed);
        let attempt =
            |(number, (timing, route, sign, one_value)): (usize, (usize, Route, f64, bool))| {
                Attempt {
                    timing: timing % timings,
                    route,
                    spread: if number < plan.len() / 2 { 0.0 } else { SPREAD },
                    fetching: sign * FETCHING,
                    one_value,
                    dither: if route == FromTheStart || number % 4 == 2 {
                        0.0
                    } else {
                        DITHER
                    },
                    inherits: number % 2 == 1 && timing == 0,
                    seed: random.u64(..),
                }
            };
        plan.into_iter().enumerate().map(attempt).collect()
    }

    pub fn run(self, learner: &Learner, takes: &[Take], best: Option<&[Reading]>) -> Start {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let (parts, offsets) = self.parts_of(takes);
        let lattices = self.lattices(learner, takes, &parts, &offsets);
        let layout = if self.one_value {
            learner.layout.one_value()
        } else {
            learner.layout
        };
        let mut fit = match best {
            Some(readings) => learner.learn(readings, Detail::Coarse(layout)),
            None => learner.guess(&parts, layout, self.fetching, || {
                self.spread * (2.0 * random.f64() - 1.0)
            }),
        };
        let (mut outside, mut forward) = (fit.anything, Vec::new());
        for round in 0..COARSE_ROUNDS + FINE_ROUNDS {
            let left = 1.0 - round as f32 / COARSE_ROUNDS as f32;
            let noise = if best.is_some() {
                0.0
            } else {
                self.dither * (1.5 * left).clamp(0.0, 1.0)
            };
            let frames: Vec<Vec<Frame>> = parts
                .iter()
                .map(|part| dithered(part.frames, noise, &mut random))
                .collect();
            let parts: Vec<Take> = parts
                .iter()
                .zip(&frames)
                .map(|(part, frames)| part.with_frames(frames))
                .collect();
            let mut readings = Vec::new();
            for (take, lattice) in parts.iter().zip(lattices.iter().cycle()) {
                let draws = lattice.draw(
                    &learner.units,
                    &fit,
                    &outside,
                    take,
                    &mut random,
                    &mut forward,
                );
                let weight = (DRAWS as f32).recip();
                readings.extend(draws.into_iter().map(|visits| Reading {
                    take,
                    visits,
                    weight,
                }));
            }
            let detail = if round < COARSE_ROUNDS {
                Detail::Coarse(layout)
            } else {
                Detail::HeldOut
            };
            fit = learner.learn(&readings, detail);
            outside = lead_in(&readings, &fit).unwrap_or(fit.anything);
        }
        tracing::debug!(attempt = ?self, "made a cold start");
        Start { fit, offsets }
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
                let slack = SLACK.min(part.steps.len() / 3);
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

/// The frames with noise of this variance. A clean signal fits only an alignment that is exact to the
/// cycle, which is hard to come upon. Noise blurs the near misses into it.
fn dithered(frames: &[Frame], variance: f32, random: &mut fastrand::Rng) -> Vec<Frame> {
    let width = (12.0 * variance).sqrt();
    let noisy = |frame: &Frame| frame.map(|value| value + width * (random.f32() - 0.5));
    frames.iter().map(noisy).collect()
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
