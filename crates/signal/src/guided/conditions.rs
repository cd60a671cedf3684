//! Fits the model to a recording that is noisier than its training was, or has another gain. All its
//! code would otherwise be unknown.
//!
//! A piece of the recording is decoded under several assumptions, and the likeliest is kept. If none
//! fits well, as when the recording begins in unknown code, later pieces are tried.

use super::search::{Search, Totals};
use super::{Level, Network, Observation, Observer};
use crate::frames::{Frame, Frames, PARTS};
use crate::predict::{Decode, Event};

const PIECE: usize = 2048;
/// An assumption is tried on the end of a piece, with a narrow beam.
const STEPS_IN_A_TRIAL: usize = 1024;
const HYPOTHESES_IN_A_TRIAL: usize = 500;
/// The variance of the added noise, as a part of that of training's signal.
const NOISES: [f32; 6] = [0.015, 0.04, 0.11, 0.25, 0.55, 1.2];
/// What an assumption must save in each step to be preferred. Unknown code saves a little too.
const LEAST_SAVING: f64 = 0.05;
/// By how much a step a path must beat unknown code before the search counts as following it.
const LEAST_ADVANTAGE: f64 = 0.1;
/// With a misfit that is less than this part above the usual, nothing else is tried.
const GOOD_FIT: f64 = 0.2;

/// A whitened frame is multiplied by `scale` and moved by `offset`. It then has `noise` more variance
/// than the model expects.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub scale: f32,
    pub offset: Frame,
    pub noise: Frame,
}

const AS_TRAINED: Conditions = Conditions {
    scale: 1.0,
    offset: [0.0; PARTS],
    noise: [0.0; PARTS],
};

pub(crate) struct Guided<'a> {
    network: &'a Network,
    observer: Observer<'a>,
    waiting: Vec<Observation>,
    search: Search<'a>,
    pieces: usize,
    /// The piece on which assumptions are tried next. There is none once one has fitted well.
    next_trial: Option<usize>,
}

impl Totals {
    fn follows(&self) -> bool {
        2 * self.followed > self.steps
            && self.cost_unknown - self.cost > LEAST_ADVANTAGE * self.steps as f64
    }

    fn fits_well(&self) -> bool {
        self.follows()
            && 10 * self.followed > 9 * self.steps
            && self.misfit < GOOD_FIT * self.followed as f64
    }
}

impl<'a> Guided<'a> {
    pub fn new(network: &'a Network) -> Self {
        Guided {
            network,
            observer: Observer::new(&network.whitener, network.steps_a_frame),
            waiting: Vec::new(),
            search: Search::new(network, &AS_TRAINED),
            pieces: 0,
            next_trial: Some(0),
        }
    }

    /// For a recording that the model was trained on.
    pub fn as_trained(network: &'a Network) -> Self {
        Guided {
            next_trial: None,
            ..Guided::new(network)
        }
    }

    fn decode(&mut self, piece: &[Observation], events: &mut Vec<Event>) {
        if self.next_trial == Some(self.pieces) {
            let fitted = fit(self.network, piece);
            let is_settled = fitted.is_some_and(|(_, totals)| totals.fits_well());
            self.next_trial = (!is_settled).then_some(4 * self.pieces + 1);
            fitted
                .iter()
                .for_each(|(conditions, _)| self.search.assume(conditions));
        }
        self.pieces += 1;
        self.search.push(piece, events);
    }
}

/// The likeliest conditions under which the search follows the code, if there are any, and how it fared.
fn fit(network: &Network, piece: &[Observation]) -> Option<(Conditions, Totals)> {
    let parts = network.anything.parts();
    let attempt = |conditions: Conditions| {
        let mut search = Search::new(network, &conditions);
        search.most = search.most.min(HYPOTHESES_IN_A_TRIAL);
        search.patience = STEPS_IN_A_TRIAL / 4;
        search.push(
            &piece[piece.len().saturating_sub(STEPS_IN_A_TRIAL)..],
            &mut Vec::new(),
        );
        let totals = search.totals;
        // Scaling a signal down makes any model fit it better, by this much.
        let cost = totals.cost / totals.steps.max(1) as f64
            - parts as f64 * f64::from(conditions.scale.ln());
        (conditions, totals, cost)
    };
    let first = attempt(AS_TRAINED);
    if first.1.fits_well() {
        return Some((AS_TRAINED, first.1));
    }
    let mut best = first.1.follows().then_some(first);
    let gain = network.whitener.noise_gain();
    // Where time stretches, noise is not the same in the parts of a frame.
    let noises = NOISES.into_iter().filter(|_| network.elasticity.is_none());
    for noise in [0.0].into_iter().chain(noises) {
        let more = gain.map(|gain| gain * noise);
        let same_gain = match network.level {
            Level::Evened => Conditions {
                scale: (1.0 + noise).sqrt(),
                noise: more,
                ..AS_TRAINED
            },
            Level::AsInTraining => Conditions {
                noise: more,
                ..AS_TRAINED
            },
        };
        let other_gain =
            (network.level == Level::AsInTraining).then(|| levelled(network, piece, more));
        let before = best.map(|(.., cost)| cost);
        for conditions in (noise > 0.0)
            .then_some(same_gain)
            .into_iter()
            .chain(other_gain)
        {
            let (conditions, totals, cost) = attempt(conditions);
            if totals.follows() && best.is_none_or(|(.., least)| cost < least - LEAST_SAVING) {
                best = Some((conditions, totals, cost));
            }
        }
        if noise > NOISES[0] && before.is_some() && before == best.map(|(.., cost)| cost) {
            break;
        }
    }
    best.map(|(conditions, totals, _)| (conditions, totals))
}

/// The conditions that give the piece the mean and the variance of training's signal with `noise`.
fn levelled(network: &Network, piece: &[Observation], noise: Frame) -> Conditions {
    // The first frames have no others before them, so the whitener makes outliers of them.
    let frames = || {
        piece
            .iter()
            .filter_map(|observation| observation.frame)
            .skip(network.whitener.lags.len())
    };
    let (count, parts) = (frames().count().max(1) as f64, 0..network.anything.parts());
    let mean: [f64; PARTS] = std::array::from_fn(|part| {
        frames().map(|frame| f64::from(frame[part])).sum::<f64>() / count
    });
    let scatter = |part: usize| {
        frames()
            .map(|frame| (f64::from(frame[part]) - mean[part]).powi(2))
            .sum::<f64>()
    };
    let wanted: f64 = parts
        .clone()
        .map(|part| network.anything.variance(part) + f64::from(noise[part]))
        .sum();
    let scale = (wanted * count / parts.map(scatter).sum::<f64>().max(1e-30)).sqrt();
    let offset =
        std::array::from_fn(|part| network.anything.mean[part] - (scale * mean[part]) as f32);
    Conditions {
        scale: scale as f32,
        offset,
        noise,
    }
}

impl Decode for Guided<'_> {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>) {
        let mut waiting = std::mem::take(&mut self.waiting);
        self.observer
            .push(&frames.values, &frames.positions, &mut waiting);
        let (pieces, rest) = waiting.as_chunks::<PIECE>();
        pieces.iter().for_each(|piece| self.decode(piece, events));
        waiting.drain(..waiting.len() - rest.len());
        self.waiting = waiting;
    }

    fn finish(&mut self, events: &mut Vec<Event>) -> u32 {
        let rest = std::mem::take(&mut self.waiting);
        self.decode(&rest, events);
        self.search.finish(events)
    }
}
