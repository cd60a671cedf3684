//! What each state of each unit emits.
//!
//! A regression on the code gives the first guess. A family's frames correct it as far as their number
//! warrants, and a unit's frames correct that. What remains unsure about a mean is added to its variance.

use super::features::Features;
use super::tally::Tally;
use super::units::Units;
use crate::guided::Emission;
use crate::train::Moments;
use crate::train::moments::evidence;
use crate::train::regression::Regression;

/// However often training passes a state, it does so with few different data. Its frames are worth no
/// more than this many independent ones.
const MOST_EVIDENCE: f64 = 24.0;
/// A state's variance is its own once it has well over this many frames, and a phase's likewise.
const FRAMES_FOR_VARIANCE: f64 = 8.0;
const FRAMES_FOR_A_PHASE: f64 = 40.0;
/// No state is taken to be quieter than this part of the usual variance, since other data will come.
const QUIETEST: f64 = 0.4;
const RIDGE: f64 = 12.0;

/// For each part of a frame and each state of each family, the mean that the code predicts.
pub(super) struct Predicted(pub Vec<Vec<f64>>);

/// For each state of each unit, the same state of its family.
fn family_states(units: &Units) -> impl Iterator<Item = usize> {
    units.units.iter().flat_map(|unit| {
        let family = &units.families[unit.family as usize];
        family.first_state as usize..family.first_state as usize + usize::from(family.states)
    })
}

fn by_family(units: &Units, tally: &Tally) -> Vec<Moments> {
    let mut sums = vec![Moments::default(); units.family_states];
    family_states(units)
        .zip(&tally.frames)
        .for_each(|(state, own)| sums[state].merge(own));
    sums
}

impl Predicted {
    pub fn fit(units: &Units, features: &Features, tally: &Tally, parts: usize) -> Self {
        let seen = by_family(units, tally);
        let predict = |part: usize| {
            let mut regression = Regression::new(features.count);
            for (row, own) in features
                .rows
                .iter()
                .zip(&seen)
                .filter(|(_, own)| own.count > 0.0)
            {
                regression.add_sparse(row, own.mean(part), evidence(own.count, MOST_EVIDENCE));
            }
            Predicted::apply(features, &regression.solve(RIDGE))
        };
        Predicted((0..parts).map(predict).collect())
    }

    pub fn apply(features: &Features, weights: &[f64]) -> Vec<f64> {
        let sum = |row: &Vec<(usize, f32)>| {
            row.iter()
                .map(|&(feature, value)| weights[feature] * f64::from(value))
                .sum()
        };
        features.rows.iter().map(sum).collect()
    }

    /// Emissions that the code alone decides. A phase that has no frames gets the variance of `anything`.
    pub fn emissions(
        &self,
        units: &Units,
        features: &Features,
        tally: &Tally,
        anything: &Emission,
    ) -> Vec<Emission> {
        let seen = by_family(units, tally);
        let variances = |(part, predicted): (usize, &Vec<f64>)| {
            let errors = seen.iter().zip(predicted).map(|(own, mean)| {
                (
                    own.scatter(part) + own.count * (own.mean(part) - mean).powi(2),
                    own.count,
                )
            });
            pooled(
                features,
                errors.enumerate(),
                anything.variance(part),
                FRAMES_FOR_A_PHASE,
            )
        };
        let variances: Vec<Vec<f64>> = self.0.iter().enumerate().map(variances).collect();
        let emission = |state: usize| {
            Emission::new(
                self.0
                    .iter()
                    .zip(&variances)
                    .map(|(means, variances)| (means[state], variances[features.phases[state]])),
            )
        };
        let emissions: Vec<Emission> = (0..units.family_states).map(emission).collect();
        family_states(units).map(|state| emissions[state]).collect()
    }

    /// Emissions that each state's own frames have corrected.
    pub fn corrected(
        &self,
        units: &Units,
        features: &Features,
        tally: &Tally,
        anything: &Emission,
    ) -> Vec<Emission> {
        let seen = by_family(units, tally);
        let parts: Vec<Vec<(f64, f64)>> = (self.0.iter().enumerate())
            .map(|(part, predicted)| {
                correct(
                    units,
                    features,
                    tally,
                    &seen,
                    predicted,
                    part,
                    anything.variance(part),
                )
            })
            .collect();
        (0..units.states)
            .map(|state| Emission::new(parts.iter().map(|part| part[state])))
            .collect()
    }
}

/// For each phase, the ratio of the sums of some pairs, which belong to states of families. It starts
/// from the ratio over all phases, and that from `guess`.
fn pooled(
    features: &Features,
    pairs: impl Iterator<Item = (usize, (f64, f64))>,
    guess: f64,
    worth: f64,
) -> Vec<f64> {
    let (mut sums, mut all) = (
        vec![(0.0, 0.0); features.phase_count],
        (worth * guess, worth),
    );
    for (state, (sum, weight)) in pairs {
        let phase = &mut sums[features.phases[state]];
        *phase = (phase.0 + sum, phase.1 + weight);
        all = (all.0 + sum, all.1 + weight);
    }
    sums.iter()
        .map(|(sum, weight)| (sum + worth * all.0 / all.1) / (weight + worth))
        .collect()
}

/// The mean and the variance of one part of each state of each unit.
fn correct(
    units: &Units,
    features: &Features,
    tally: &Tally,
    seen: &[Moments],
    predicted: &[f64],
    part: usize,
    whole: f64,
) -> Vec<(f64, f64)> {
    let states = || family_states(units).zip(&tally.frames);
    let repeated = states()
        .filter(|(_, own)| own.count > 1.5)
        .map(|(state, own)| {
            let weight = evidence(own.freedom(), MOST_EVIDENCE);
            (state, (weight * own.scatter(part) / own.freedom(), weight))
        });
    let within = pooled(features, repeated, whole / 2.0, FRAMES_FOR_A_PHASE);
    let within = |state: usize| within[features.phases[state]];

    // The variances of families' means about the regression, and of units' means about their family's.
    let errors = seen
        .iter()
        .enumerate()
        .filter(|(_, own)| own.count > 0.9)
        .map(|(state, own)| {
            (
                state,
                (
                    (own.mean(part) - predicted[state]).powi(2) - within(state) / own.count,
                    1.0,
                ),
            )
        });
    let among_families = pooled(features, errors, whole / 2.0, FRAMES_FOR_VARIANCE);
    let errors = states()
        .filter(|&(state, own)| own.count > 0.9 && seen[state].count - own.count > 0.9)
        .map(|(state, own)| {
            let rest = seen[state].count - own.count;
            let apart = (own.mean(part) - seen[state].mean(part)) * seen[state].count / rest;
            (
                state,
                (
                    (apart * apart - within(state) * (own.count.recip() + rest.recip())) / 2.0,
                    1.0,
                ),
            )
        });
    let among_units = pooled(features, errors, whole / 16.0, FRAMES_FOR_VARIANCE);

    // A guess and its variance, corrected by some frames.
    let update = |(guess, doubt): (f64, f64), own: &Moments, within: f64| {
        let (mean, trust) = own.shrunk_mean(part, (guess, doubt), within, MOST_EVIDENCE);
        (mean, (1.0 - trust) * doubt)
    };
    let spread = |guess: f64, own: &Moments| own.shrunk_variance(part, guess, FRAMES_FOR_VARIANCE);
    let estimate = |(state, own): (usize, &Moments)| {
        let (within, phase) = (within(state), features.phases[state]);
        let between = among_families[phase].max(0.1 * within);
        let (mean, doubt) = update((predicted[state], between), &seen[state], within);
        let (mean, doubt) = update(
            (mean, doubt + among_units[phase].max(0.1 * within)),
            own,
            within,
        );
        (
            mean,
            spread(spread(within, &seen[state]), own).max(QUIETEST * within) + doubt,
        )
    };
    states().map(estimate).collect()
}
