//! From alignments to the parameters that the next alignment uses.

use super::Firmware;
use super::durations::Durations;
use super::emissions::Predicted;
use super::features::Features;
use super::take::{FOLDS, Take, Visit, steps_of};
use super::tally::Tally;
use super::units::Units;
use super::whitening::{self, Layout, Member};
use crate::frames::{Frame, FrontEnd};
use crate::guided::{Emission, NONE, Whitener};
use crate::train::Moments;

/// More frames than this make the whitener no better.
const FRAMES_FOR_WHITENING: usize = 40_000;

/// The runs under one table of timings.
pub(super) struct Learner {
    pub units: Units,
    pub features: Features,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Like instructions emit alike, and take like times.
    Coarse(Layout),
    /// Each unit is learnt, for each fold from the other folds.
    HeldOut,
    /// Each unit is learnt from everything.
    Whole,
}

pub(super) struct Parameters {
    /// For each state of each unit.
    pub emissions: Vec<Emission>,
    pub durations: Durations,
}

pub(super) struct Fit {
    pub whitener: Whitener,
    /// What any code emits.
    pub anything: Emission,
    /// One for all folds, or one for each.
    pub parameters: Vec<Parameters>,
    pub tally: Tally,
}

/// The visits in a take. A take may have several such readings, whose weights add up to one.
pub(super) struct Reading<'a> {
    pub take: &'a Take<'a>,
    pub visits: Vec<Visit>,
    pub weight: f32,
}

impl Reading<'_> {
    pub fn aligned_steps(&self) -> usize {
        steps_of(&self.visits)
    }
}

impl Fit {
    pub fn of_fold(&self, fold: usize) -> &Parameters {
        &self.parameters[fold % self.parameters.len()]
    }
}

impl Learner {
    pub fn new(firmware: &Firmware, timing: usize, runs: &[&[u32]], front_end: &FrontEnd) -> Self {
        let units = Units::new(firmware, timing, runs);
        Learner {
            features: Features::new(firmware.code, &units),
            units,
            layout: Layout::of(front_end),
        }
    }

    /// The best that can be said of the takes without the code.
    pub fn without_code(&self, takes: &[Take], layout: Layout) -> (Whitener, Emission) {
        let frames: usize = takes.iter().map(|take| take.frames.len()).sum();
        let all = takes.iter().flat_map(|take| {
            (0..take.frames.len()).map(|at| Member {
                frames: take.frames,
                at,
                group: 0,
            })
        });
        let members: Vec<Member> = all
            .step_by(frames.div_ceil(FRAMES_FOR_WHITENING).max(1) | 1)
            .collect();
        let whitener = whitening::fit(&members, 1, layout);
        let moments = Moments::of(
            members
                .iter()
                .map(|member| whitener.apply(member.frames, member.at)),
        );
        (whitener, moments.emission(layout.parts))
    }

    /// A start for learning: the published times, and means that are `weights` applied to the features.
    /// The first cycle of each instruction emits `fetching` standard deviations more.
    pub fn guess(
        &self,
        takes: &[Take],
        layout: Layout,
        fetching: f64,
        mut weight: impl FnMut() -> f64,
    ) -> Fit {
        let (whitener, anything) = self.without_code(takes, layout);
        let Learner {
            units, features, ..
        } = self;
        let means = |part: usize| {
            let weights: Vec<f64> = (0..features.count)
                .map(|_| weight() * anything.variance(part).sqrt())
                .collect();
            let mut means = Predicted::apply(features, &weights);
            for family in &units.families {
                means[family.first_state as usize] += fetching * anything.variance(part).sqrt();
            }
            let shift =
                f64::from(anything.mean[part]) - means.iter().sum::<f64>() / means.len() as f64;
            means.iter().map(|mean| mean + shift).collect()
        };
        let tally = Tally::new(units);
        let parameters = Parameters {
            emissions: Predicted((0..layout.parts).map(means).collect())
                .emissions(units, features, &tally, &anything),
            durations: Durations::estimate(units, features, &tally, false),
        };
        Fit {
            whitener,
            anything,
            parameters: vec![parameters],
            tally,
        }
    }

    pub fn learn(&self, readings: &[Reading], detail: Detail) -> Fit {
        let Learner {
            units, features, ..
        } = self;
        let layout = match detail {
            Detail::Coarse(layout) => layout,
            Detail::HeldOut | Detail::Whole => self.layout,
        };
        let whitener = self.whitener(readings, detail, layout);
        let mut folds: [Tally; FOLDS] = std::array::from_fn(|_| Tally::new(units));
        for readings in readings.chunk_by(|a, b| std::ptr::eq(a.take, b.take)) {
            let frames: Vec<Frame> = readings[0].take.whitened(&whitener);
            for Reading {
                take,
                visits,
                weight,
            } in readings
            {
                Tally::count(&mut folds, units, take, &frames, visits, *weight);
            }
        }
        let tally = Tally::sum(units, folds.iter());
        let mut all = Moments::default();
        tally.frames.iter().for_each(|own| all.merge(own));
        let anything = all.emission(layout.parts);
        let predicted = Predicted::fit(units, features, &tally, layout.parts);
        let estimate = |tally: &Tally| Parameters {
            emissions: match detail {
                Detail::Coarse(_) => predicted.emissions(units, features, tally, &anything),
                _ => predicted.corrected(units, features, tally, &anything),
            },
            durations: Durations::estimate(
                units,
                features,
                tally,
                !matches!(detail, Detail::Coarse(_)),
            ),
        };
        let others =
            |fold: usize| Tally::sum(units, folds[..fold].iter().chain(&folds[fold + 1..]));
        let parameters = match detail {
            Detail::HeldOut => (0..FOLDS).map(|fold| estimate(&others(fold))).collect(),
            _ => vec![estimate(&tally)],
        };
        Fit {
            whitener,
            anything,
            parameters,
            tally,
        }
    }

    fn whitener(&self, readings: &[Reading], detail: Detail, layout: Layout) -> Whitener {
        // Readings of one take have the same frames, so the first serves.
        let firsts = || {
            readings
                .chunk_by(|a, b| std::ptr::eq(a.take, b.take))
                .map(|same| &same[0])
        };
        let steps: usize = firsts().map(|reading| reading.take.steps.len()).sum();
        let mut members = Vec::new();
        for Reading { take, visits, .. } in firsts() {
            // Whole stretches are kept, so that a state which is in a loop keeps several frames.
            let stretches = visits
                .chunks(512)
                .step_by(steps.div_ceil(FRAMES_FOR_WHITENING).max(1));
            for visit in stretches.flatten() {
                let (states, family) = (
                    self.units.states_of(visit.unit),
                    self.units.family_of(visit.unit),
                );
                for (offset, &at) in take.steps[visit.steps()]
                    .iter()
                    .enumerate()
                    .filter(|(_, at)| **at != NONE)
                {
                    let offset = offset.min(states.len() - 1);
                    let group = match detail {
                        Detail::Coarse(_) => {
                            self.features.phases[family.first_state as usize + offset]
                        }
                        _ => states.start + offset,
                    };
                    members.push(Member {
                        frames: take.frames,
                        at: at as usize,
                        group,
                    });
                }
            }
        }
        whitening::fit(&members, self.units.states, layout)
    }
}
