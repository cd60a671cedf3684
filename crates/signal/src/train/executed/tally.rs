//! The sums that a set of alignments comes down to.

use super::take::{FOLDS, Take, Visit};
use super::units::Units;
use crate::frames::Frame;
use crate::train::Moments;

#[derive(Clone)]
pub(super) struct Tally {
    /// For each state of each unit: its frames, its steps, and how many visits ended in it.
    pub frames: Vec<Moments>,
    pub steps: Vec<f32>,
    pub endings: Vec<f32>,
    /// For each unit, how many visits took no time.
    pub skips: Vec<f32>,
}

impl Tally {
    pub fn new(units: &Units) -> Self {
        Tally {
            frames: vec![Moments::default(); units.states],
            steps: vec![0.0; units.states],
            endings: vec![0.0; units.states],
            skips: vec![0.0; units.units.len()],
        }
    }

    /// Adds each visit to the tally of its fold.
    pub fn count(
        folds: &mut [Tally; FOLDS],
        units: &Units,
        take: &Take,
        frames: &[Frame],
        visits: &[Visit],
        weight: f32,
    ) {
        for visit in visits {
            let (tally, states) = (
                &mut folds[take.fold(visit.start as usize)],
                units.states_of(visit.unit),
            );
            let state = |offset: usize| (states.start + offset).min(states.end - 1);
            for (offset, &frame) in frames[visit.steps()].iter().enumerate() {
                tally.steps[state(offset)] += weight;
                if !frame[0].is_nan() {
                    tally.frames[state(offset)].add_weighted(frame, weight.into());
                }
            }
            match visit.length as usize {
                0 => tally.skips[visit.unit as usize] += weight,
                length => tally.endings[state(length - 1)] += weight,
            }
        }
    }

    pub fn sum<'a>(units: &Units, tallies: impl Iterator<Item = &'a Tally>) -> Self {
        let mut sum = Tally::new(units);
        let add = |sums: &mut [f32], more: &[f32]| {
            sums.iter_mut()
                .zip(more)
                .for_each(|(sum, more)| *sum += more)
        };
        for tally in tallies {
            sum.frames
                .iter_mut()
                .zip(&tally.frames)
                .for_each(|(sum, more)| sum.merge(more));
            add(&mut sum.steps, &tally.steps);
            add(&mut sum.endings, &tally.endings);
            add(&mut sum.skips, &tally.skips);
        }
        sum
    }

    /// How often a unit ran.
    pub fn visits(&self, units: &Units, unit: u32) -> f32 {
        self.skips[unit as usize] + self.endings[units.states_of(unit)].iter().sum::<f32>()
    }
}
