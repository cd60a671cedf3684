//! How sure the decoder is of each stretch of its path.
//!
//! A stretch can be wrong in three ways, and its confidence is the least of three figures. Another
//! reading may have been nearly as likely. No reading may have been right, which shows as a poor fit.
//! Or the search may have been off the graph just before or after, and so had little to go by.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Network;
use super::history::{COMPARED, Passage};
use crate::Mark;
use crate::predict::Event;

/// The fit is judged over the stretch and its neighbours, until it has this many steps on each side.
const NEIGHBOURHOOD: u64 = 16;
/// Known code is in doubt for this many steps from where the search left or joined the graph. Unknown
/// code that calls known functions can pass for the few known blocks that lie between such calls.
const NEAR_THE_EDGE: u64 = 256;
/// The confidence at such an edge, and at that distance from it.
const AT_THE_EDGE: [f32; 2] = [0.6, 0.85];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// Margins are divided by this. Errors in neighbouring frames are not independent, as the model
    /// takes them to be, so its own odds are too high.
    pub temperature: f32,
    /// The misfit a step at which a stretch is as likely wrong as right.
    pub tolerance: f32,
}

impl Calibration {
    pub const USUAL: Self = Calibration {
        temperature: 1.5,
        tolerance: 2.0,
    };
    pub const LABELLED: Self = Calibration {
        temperature: 4.0,
        tolerance: 2.0,
    };

    /// A rival that loses by more than this casts no doubt.
    #[inline]
    pub fn close(&self) -> f32 {
        6.0 * self.temperature
    }
}

fn logistic(odds: f32) -> f32 {
    (1.0 + (-odds).exp()).recip()
}

struct Entry {
    event: Event,
    step: u64,
    strays: bool,
    /// Over its own steps. It is known once the next entry has come.
    misfit: f32,
}

/// The marks that are on the path for good, while what comes later can still change their confidence.
pub(super) struct Settled {
    entries: VecDeque<Entry>,
    /// How many of `entries` have been released, and remain only as neighbours.
    released: usize,
    /// The steps at which the path left or joined the graph.
    edges: VecDeque<u64>,
    calibration: Calibration,
    shortest_unknown: u64,
}

impl Settled {
    pub fn new(network: &Network) -> Self {
        Settled {
            entries: VecDeque::new(),
            released: 0,
            edges: VecDeque::new(),
            calibration: network.calibration,
            shortest_unknown: network.shortest_unknown.into(),
        }
    }

    pub fn add(&mut self, passage: Passage, (step, position): (u64, f64)) {
        let Passage {
            mark,
            strays,
            instruction,
            mut after,
            misfit,
        } = passage;
        if let Some(last) = self.entries.back_mut() {
            last.misfit = misfit;
            if last.event.mark == Mark::Unknown {
                let length = step - last.step;
                // A recording has to begin somewhere, so that is no jump.
                if last.step > 0 || length >= self.shortest_unknown {
                    self.edges.extend([last.step, step]);
                }
                // It is too short to be code. Something was misread there.
                if last.strays && length < self.shortest_unknown {
                    after = last.event.after;
                    self.entries.pop_back();
                }
            }
        }
        let confidence = (mark != Mark::Unknown).then_some(1.0);
        let event = Event {
            position,
            mark,
            confidence,
            instruction,
            after,
        };
        self.entries.push_back(Entry {
            event,
            step,
            strays,
            misfit: 0.0,
        });
    }

    /// A rival that lost by `margin` read `count` marks differently, which came before the last `after`.
    pub fn doubt(&mut self, after: usize, count: usize, margin: f32) {
        let confidence = logistic(margin / self.calibration.temperature);
        for entry in self.entries.iter_mut().rev().skip(after).take(count) {
            entry.event.confidence = entry.event.confidence.map(|own| own.min(confidence));
        }
    }

    /// Gives the events that nothing can change any more.
    pub fn release(&mut self, events: &mut Vec<Event>) {
        let now = self.entries.back().map_or(0, |last| last.step);
        let is_far = |entry: &Entry| entry.step + NEAR_THE_EDGE + self.shortest_unknown < now;
        let near = self.entries.len() - self.entries.partition_point(is_far);
        self.release_all_but(COMPARED.max(near) + 1, events);
    }

    pub fn finish(&mut self, last: Passage, now: (u64, f64), events: &mut Vec<Event>) {
        self.add(last, now);
        self.release_all_but(1, events);
    }

    fn release_all_but(&mut self, kept: usize, events: &mut Vec<Event>) {
        while self.released + kept < self.entries.len() {
            let mut event = self.entries[self.released].event;
            let (fit, edge) = (self.by_fit(self.released), self.by_edges(self.released));
            event.confidence = event.confidence.map(|own| own.min(fit).min(edge));
            events.push(event);
            self.released += 1;
        }
        let forgotten = self.released.saturating_sub(NEIGHBOURHOOD as usize);
        self.entries.drain(..forgotten);
        self.released -= forgotten;
    }

    fn by_fit(&self, at: usize) -> f32 {
        let step = |at: usize| self.entries[at].step;
        let is_code =
            |at: usize| !matches!(self.entries[at].event.mark, Mark::Unknown | Mark::Idle);
        let (mut first, mut end) = (at, at + 1);
        while first > 0 && step(at) - step(first) < NEIGHBOURHOOD && is_code(first - 1) {
            first -= 1;
        }
        while end + 1 < self.entries.len()
            && step(end) - step(at + 1) < NEIGHBOURHOOD
            && is_code(end)
        {
            end += 1;
        }
        let misfit: f32 = self
            .entries
            .range(first..end)
            .map(|entry| entry.misfit)
            .sum();
        let each = misfit / (step(end) - step(first)).max(NEIGHBOURHOOD) as f32;
        logistic(10.0 * (1.0 - each / self.calibration.tolerance))
    }

    fn by_edges(&mut self, at: usize) -> f32 {
        let (start, end) = (self.entries[at].step, self.entries[at + 1].step);
        while self
            .edges
            .pop_front_if(|edge| *edge + NEAR_THE_EDGE < start)
            .is_some()
        {}
        let distance = |&edge: &u64| start.saturating_sub(edge).max(edge.saturating_sub(end));
        let near = self
            .edges
            .iter()
            .take_while(|&&edge| edge <= end + NEAR_THE_EDGE);
        near.map(distance).min().map_or(1.0, |distance| {
            let [nearest, farthest] = AT_THE_EDGE;
            nearest + (farthest - nearest) * distance as f32 / NEAR_THE_EDGE as f32
        })
    }
}
