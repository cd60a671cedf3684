//! How long each unit takes. The published times are the first guess, which is corrected by what like
//! instructions took, then by the unit's family, and last by the unit itself.

use super::features::Features;
use super::tally::Tally;
use super::units::{Family, Units};
use crate::guided::NEVER;

/// How many visits each level's guess is worth to the next.
const PUBLISHED: f32 = 30.0;
const LIKE_INSTRUCTIONS: f32 = 4.0;
const FAMILY: f32 = 2.0;
/// The share of visits that are a cycle shorter than a published time, or one or two longer.
const UNPUBLISHED: [(i32, f32); 3] = [(-1, 0.02), (1, 0.08), (2, 0.02)];
/// No longer time is ever ruled out.
const LEAST_SHARE: f32 = 3e-4;

/// The probabilities of a state's three moves.
#[derive(Clone, Copy, Default)]
pub(super) struct Moves {
    pub onward: f32,
    pub leaving: f32,
    pub staying: f32,
}

impl Moves {
    pub fn costs(self) -> [f32; 3] {
        [self.onward, self.leaving, self.staying].map(cost)
    }
}

pub(super) fn cost(probability: f32) -> f32 {
    if probability > 0.0 {
        (-probability.ln()).max(0.0)
    } else {
        NEVER
    }
}

pub(super) struct Durations {
    /// For each state of each unit.
    pub moves: Vec<Moves>,
    /// For each unit, the probability that it takes no time.
    pub skips: Vec<f32>,
}

/// Counts or probabilities of taking no cycle, one, and so on. The last includes all that are longer.
type Histogram = Vec<f32>;

fn published(family: &Family) -> Histogram {
    let mut shares = vec![0.0; usize::from(family.states) + 1];
    for (rank, &cycles) in family.cycles.iter().enumerate() {
        let weight = if rank == 0 { 1.0 } else { 0.5 };
        shares[usize::from(cycles)] += weight;
        for (more, share) in UNPUBLISHED {
            shares[(i32::from(cycles) + more).max(1) as usize] += weight * share;
        }
    }
    let total: f32 = shares.iter().sum();
    shares.iter().map(|share| share / total).collect()
}

/// A chip's memories can make an instruction any slower than published, but hardly faster. That keeps
/// an alignment from running late in one place and catching up in another.
fn shortest(family: &Family) -> usize {
    let published = family.cycles.iter().min().copied().unwrap_or(1);
    published.saturating_sub(1).into()
}

fn corrected(guess: &[f32], worth: f32, counts: &[f32]) -> Histogram {
    let total = worth + counts.iter().sum::<f32>();
    guess
        .iter()
        .zip(counts)
        .map(|(guess, count)| (worth * guess + count) / total)
        .collect()
}

fn add(sum: &mut Histogram, counts: &[f32], weight: f32) {
    sum.resize(counts.len(), 0.0);
    sum.iter_mut()
        .zip(counts)
        .for_each(|(sum, count)| *sum += weight * count);
}

impl Durations {
    /// Unless `each_its_own`, like instructions take like times.
    pub fn estimate(units: &Units, features: &Features, tally: &Tally, each_its_own: bool) -> Self {
        let counts = |unit: usize| {
            [
                &[tally.skips[unit]],
                &tally.endings[units.states_of(unit as u32)],
            ]
            .concat()
        };
        let mut by_family = vec![Histogram::new(); units.families.len()];
        for (number, unit) in units.units.iter().enumerate() {
            add(&mut by_family[unit.family as usize], &counts(number), 1.0);
        }
        let mut by_pace = vec![Histogram::new(); features.pace_count];
        for (counts, &pace) in by_family.iter().zip(&features.paces) {
            // One hot loop must not speak for all instructions of its kind.
            let visits: f32 = counts.iter().sum();
            add(
                &mut by_pace[pace],
                counts,
                (PUBLISHED / visits.max(1.0)).min(1.0),
            );
        }
        let guess = |(number, family): (usize, &Family)| {
            let alike = corrected(
                &published(family),
                PUBLISHED,
                &by_pace[features.paces[number]],
            );
            match each_its_own {
                true => corrected(&alike, LIKE_INSTRUCTIONS, &by_family[number]),
                false => alike,
            }
        };
        let guesses: Vec<Histogram> = units.families.iter().enumerate().map(guess).collect();
        let mut durations = Durations {
            moves: Vec::with_capacity(units.states),
            skips: Vec::new(),
        };
        for (number, unit) in units.units.iter().enumerate() {
            let (guess, last) = (
                &guesses[unit.family as usize],
                units.states_of(number as u32).end - 1,
            );
            let shortest = shortest(&units.families[unit.family as usize]);
            match each_its_own {
                true => {
                    let staying =
                        (tally.steps[last] - tally.endings[last] + 1.0) / (tally.steps[last] + 2.5);
                    durations.push(corrected(guess, FAMILY, &counts(number)), shortest, staying);
                }
                false => durations.push(guess.clone(), shortest, 0.4),
            }
        }
        durations
    }

    fn push(&mut self, mut shares: Histogram, shortest: usize, staying: f32) {
        self.skips.push(shares[0]);
        for (cycles, share) in shares.iter_mut().enumerate() {
            *share = if cycles < shortest {
                0.0
            } else {
                share.max(LEAST_SHARE)
            };
        }
        for cycle in 1..shares.len() - 1 {
            let leaving = shares[cycle] / shares[cycle..].iter().sum::<f32>();
            self.moves.push(Moves {
                onward: 1.0 - leaving,
                leaving,
                staying: 0.0,
            });
        }
        self.moves.push(Moves {
            onward: 0.0,
            leaving: 1.0 - staying,
            staying,
        });
    }
}
