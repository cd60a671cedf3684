//! Aligning and learning in turn, each of which makes the other better.

use rayon::prelude::*;

use super::align::Aligner;
use super::fit::{Detail, Fit, Learner, Reading};
use super::take::{Take, Visit};

/// Some takes with their alignment, and what was learnt from it.
pub(super) struct Aligned<'a> {
    /// In the order of their recordings.
    takes: Vec<Take<'a>>,
    visits: Vec<Vec<Visit>>,
    fit: Fit,
    /// Of the steps that are on their runs, each under what the other folds had taught.
    pub cost: f64,
}

impl<'a> Aligned<'a> {
    /// Of no takes yet.
    pub fn new(fit: Fit) -> Self {
        Aligned {
            takes: Vec::new(),
            visits: Vec::new(),
            fit,
            cost: 0.0,
        }
    }

    pub fn readings(&self) -> Vec<Reading<'_>> {
        let reading = |(take, visits): (_, &Vec<Visit>)| Reading {
            take,
            visits: visits.clone(),
            weight: 1.0,
        };
        self.takes.iter().zip(&self.visits).map(reading).collect()
    }

    /// Goes on to other takes. One that begins as a present one does keeps that alignment.
    pub fn extend_to(&mut self, takes: Vec<Take<'a>>) {
        let start = |take: &Take| (take.run, take.earlier);
        let mut kept = |take: &Take| {
            let found = self.takes.binary_search_by_key(&start(take), start);
            let mut visits = found
                .map(|at| std::mem::take(&mut self.visits[at]))
                .unwrap_or_default();
            visits.retain(|visit| visit.steps().end <= take.steps.len());
            visits
        };
        self.visits = takes.iter().map(&mut kept).collect();
        self.takes = takes;
    }

    /// Aligns and learns, once for each penalty. See `Aligner::penalty`.
    pub fn improve(&mut self, learner: &Learner, penalties: &[f32]) {
        for &penalty in penalties {
            let aligner = Aligner::new(&learner.units, &self.fit, penalty);
            let align = |(take, visits): (&Take, &mut Vec<Visit>)| {
                let alignment = aligner.align(take, visits);
                *visits = alignment.visits;
                alignment.cost
            };
            // They are summed in order, so that the result does not depend on the threads.
            let costs: Vec<f64> = self
                .takes
                .par_iter()
                .zip(&mut self.visits)
                .map(align)
                .collect();
            self.cost = costs.iter().sum();
            let readings = self.readings();
            let steps: usize = readings.iter().map(Reading::aligned_steps).sum();
            tracing::debug!(steps, cost = self.cost / steps as f64, "aligned");
            if steps > 0 {
                self.fit = learner.learn(&readings, Detail::HeldOut);
            }
        }
    }
}
