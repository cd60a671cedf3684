//! What each state of a program's network emits, including the states that training never reached.
//!
//! Most of an emission is bits that change on the processor's buses, and many of those bits are in
//! the machine code. So a regression on the code, one for each kind of instruction and cycle in it,
//! predicts every state. A state's own frames then correct that, as far as their number warrants.

use rustc_hash::FxHashMap;

use super::moments::evidence;
use super::regression::{self, Regression};
use super::skeleton::{Move, Skeleton};
use super::{Moments, number};
use crate::code::Code;
use crate::frames::{Frame, pair};
use crate::guided::{Emission, Mixture, NONE, Network, Whitener};

/// A constant, and counts of bits that are set or that change.
const BIT_FEATURES: usize = 13;
/// However often training passes a state, it does so with few different data. Its frames are worth
/// no more than this many independent ones.
const MOST_EVIDENCE: f64 = 8.0;
/// A state's variance is its own once it has well over this many frames.
const FRAMES_FOR_VARIANCE: f64 = 8.0;
/// Real data is more varied than that of replay cases, so a mean is this much less sure than it seems.
const CAUTION: f64 = 3.0;
/// The cycles in the middle of a long instruction, such as a multiplication, are all loud or all quiet
/// as its operands have it. They must not add up to evidence against the path.
const STRAY_IN_THE_MIDDLE: f32 = 0.7;
const FRAMES_AT_ONE_GAIN: usize = 1024;

/// Frames, and the state that each belongs to, or `NONE`.
#[derive(Default)]
pub(super) struct Aligned {
    pub frames: Vec<Frame>,
    pub states: Vec<u32>,
}

impl Aligned {
    fn pairs(&self) -> impl Iterator<Item = (Frame, usize)> {
        let pairs = self
            .frames
            .iter()
            .zip(&self.states)
            .filter(|(_, state)| **state != NONE);
        pairs.map(|(&frame, &state)| (frame, state as usize))
    }
}

/// What the regression knows of a state.
struct Context {
    state: usize,
    /// A position in `Predictor::features`.
    features: usize,
    /// The states of one kind of instruction and one phase share a regression.
    group: usize,
    /// Those that also take equally long, and are in the same cycle, share an offset from it.
    subgroup: usize,
}

struct Predictor {
    features: Vec<Vec<f32>>,
    contexts: Vec<Context>,
    groups: usize,
    subgroups: usize,
}

pub(super) fn learn(code: &Code, skeleton: Skeleton, mut aligned: Aligned) -> Network {
    let predictor = Predictor::new(code, &skeleton.moves);
    let mut network = skeleton.network;
    for step in skeleton.moves.iter().filter(|step| step.cycles > 6) {
        let states =
            &mut network.states[step.first_state as usize..][3..usize::from(step.cycles) - 1];
        states
            .iter_mut()
            .for_each(|state| state.mixture = Mixture::new(STRAY_IN_THE_MIDDLE));
    }
    predictor.fit(&mut network, &aligned);
    steady_gain(&network, &mut aligned);
    predictor.fit(&mut network, &aligned);
    if network.elasticity.is_none() {
        network.whitener = whitener(&network, &aligned);
        aligned.frames = network.whitener.apply_to_all(&aligned.frames);
        predictor.fit(&mut network, &aligned);
    }
    network
}

/// Takes out the gain that the front end left in, as the decoder will.
fn steady_gain(network: &Network, aligned: &mut Aligned) {
    let pieces = aligned
        .frames
        .chunks_mut(FRAMES_AT_ONE_GAIN)
        .zip(aligned.states.chunks(FRAMES_AT_ONE_GAIN));
    for (frames, states) in pieces {
        let mut errors = Regression::new(3);
        for (frame, &state) in frames.iter().zip(states) {
            let Some(expected) = network
                .states
                .get(state as usize)
                .filter(|_| state != network.idle)
            else {
                continue;
            };
            let (mean, sharpness) = (expected.emission.mean, expected.emission.sharpness);
            for part in [0, 1] {
                let features = [mean[part], f32::from(part == 0), f32::from(part == 1)];
                errors.add(
                    &features,
                    (frame[part] - mean[part]).into(),
                    sharpness[part].powi(2).into(),
                );
            }
        }
        let error = errors.solve(100.0);
        let gain = (1.0 + error[0] as f32).clamp(0.5, 2.0);
        for frame in frames {
            *frame = pair([0, 1].map(|part| (frame[part] - error[1 + part] as f32) / gain));
        }
    }
}

/// Data changes the size of a cycle's pulse but not its shape, so in some states the noise is much
/// larger in one direction. The frame is turned to put that direction first, which makes its parts
/// independent in every state. Then what the previous frame's noise predicts is taken off.
fn whitener(network: &Network, aligned: &Aligned) -> Whitener {
    let noise = |at: usize| {
        let expected = network.states.get(aligned.states[at] as usize)?.emission;
        Some((
            [0, 1].map(|part| aligned.frames[at][part] - expected.mean[part]),
            expected.sharpness,
        ))
    };
    let pairs = || (1..aligned.frames.len()).filter_map(|at| Some((noise(at - 1)?.0, noise(at)?)));
    let (mut cross, mut difference) = (0.0, 0.0);
    for (_, ([a, b], _)) in pairs() {
        cross += f64::from(2.0 * a * b);
        difference += f64::from(a * a - b * b);
    }
    let (sine, cosine) = (cross.atan2(difference) as f32 / 2.0).sin_cos();
    let weights = [[cosine, sine], [-sine, cosine]].map(|[c, d]| {
        let mut regression = Regression::new(2);
        for (before, (now, sharpness)) in pairs() {
            // Quiet states tell paths apart, so they count for most.
            regression.add(
                &before,
                (c * now[0] + d * now[1]).into(),
                (sharpness[0] * sharpness[1]).into(),
            );
        }
        let previous = regression.solve(1.0);
        [-previous[0] as f32, -previous[1] as f32, c, d]
    });
    Whitener::of_pairs(weights)
}

impl Predictor {
    fn new(code: &Code, moves: &[Move]) -> Self {
        let mut before = vec![Vec::new(); code.instructions.len()];
        for step in moves.iter().filter(|step| step.to != NONE) {
            before[step.to as usize].push(step.from);
        }
        let kinds = code
            .instructions
            .iter()
            .map(|instruction| usize::from(instruction.kind) + 1);
        let kinds = kinds.max().unwrap_or(0);
        let (mut groups, mut subgroups) = (FxHashMap::default(), FxHashMap::default());
        let mut contexts = Vec::new();
        for (position, step) in moves.iter().enumerate() {
            let instruction = &code.instructions[step.from as usize];
            let kind = (instruction.kind, step.to != step.from + 1);
            for cycle in 0..step.cycles {
                // Long instructions have a middle in which one cycle is like the next.
                let phase = match step.cycles - cycle {
                    _ if cycle < 3 => cycle,
                    left @ ..=3 => 3 + left,
                    _ => 3,
                };
                contexts.push(Context {
                    state: (step.first_state + u32::from(cycle)) as usize,
                    features: position,
                    group: number(&mut groups, (kind, phase)),
                    subgroup: number(&mut subgroups, (kind, step.cycles, cycle)),
                });
            }
        }
        let features = |step: &Move| features(code, step, &before[step.from as usize], kinds);
        Predictor {
            features: moves.iter().map(features).collect(),
            contexts,
            groups: groups.len(),
            subgroups: subgroups.len(),
        }
    }

    fn fit(&self, network: &mut Network, aligned: &Aligned) {
        let mut seen = vec![Moments::default(); network.states.len()];
        aligned
            .pairs()
            .for_each(|(frame, state)| seen[state].add(frame));
        let idle = network.idle as usize;
        let busy = Moments::of(
            aligned
                .pairs()
                .filter(|&(_, state)| state != idle)
                .map(|(frame, _)| frame),
        );
        let [first, second] = [0, 1].map(|part| self.estimate(&seen, &busy, part));
        for ((context, first), second) in self.contexts.iter().zip(first).zip(second) {
            network.states[context.state].emission = Emission::new([first, second]);
        }
        network.states[idle].emission = seen[idle].idle_emission(&busy, 2);
        network.anything = busy.emission(2);
    }

    /// A mean and a variance for each context.
    fn estimate(&self, seen: &[Moments], busy: &Moments, part: usize) -> Vec<(f64, f64)> {
        let predicted = self.regress(seen, part);
        // Each group's variance within its states, and that of their means about the regression. Both
        // start from a guess that is worth a few states.
        let mut within = vec![(busy.variance(part) / 4.0, 1.0); self.groups];
        for context in self
            .contexts
            .iter()
            .filter(|context| seen[context.state].count > 1.0)
        {
            let own = &seen[context.state];
            let weight = evidence(own.count, MOST_EVIDENCE) - 1.0;
            within[context.group].0 += weight * own.scatter(part) / own.freedom();
            within[context.group].1 += weight;
        }
        let within: Vec<f64> = within.iter().map(|(sum, weight)| sum / weight).collect();
        let mut between = vec![(busy.variance(part), 1.0); self.groups];
        for (context, predicted) in self.contexts.iter().zip(&predicted) {
            let own = &seen[context.state];
            if own.count > 0.0 {
                between[context.group].0 +=
                    (own.mean(part) - predicted).powi(2) - within[context.group] / own.count;
                between[context.group].1 += 1.0;
            }
        }
        let estimate = |(context, predicted): (&Context, f64)| {
            let (own, within) = (&seen[context.state], within[context.group]);
            let (sum, states) = between[context.group];
            // A regression fits the states that it was made from better than it will the others.
            let between = (sum / states).max(0.05 * within) * (1.0 + BIT_FEATURES as f64 / states);
            let (mean, trust) = own.shrunk_mean(part, (predicted, between), within, MOST_EVIDENCE);
            let variance = own.shrunk_variance(part, within, FRAMES_FOR_VARIANCE);
            (
                mean,
                variance.max(within / 2.0) + CAUTION * (1.0 - trust) * between,
            )
        };
        self.contexts.iter().zip(predicted).map(estimate).collect()
    }

    /// The mean that the code alone predicts for each context.
    fn regress(&self, seen: &[Moments], part: usize) -> Vec<f64> {
        let weight = |context: &Context| seen[context.state].count.min(3.0);
        let trained = || self.contexts.iter().filter(|context| weight(context) > 0.0);
        let size = self.features.first().map_or(0, Vec::len);
        let mut regressions = vec![Regression::new(size); self.groups];
        for context in trained() {
            let mean = seen[context.state].mean(part);
            regressions[context.group].add(&self.features[context.features], mean, weight(context));
        }
        let weights: Vec<Vec<f64>> = regressions
            .iter()
            .map(|regression| regression.solve(3.0))
            .collect();
        let predict = |context: &Context| {
            regression::apply(&weights[context.group], &self.features[context.features])
        };
        let mut offsets = vec![(0.0, 3.0); self.subgroups];
        for context in trained() {
            offsets[context.subgroup].0 +=
                weight(context) * (seen[context.state].mean(part) - predict(context));
            offsets[context.subgroup].1 += weight(context);
        }
        let with_offset = |context: &Context| {
            predict(context) + offsets[context.subgroup].0 / offsets[context.subgroup].1
        };
        self.contexts.iter().map(with_offset).collect()
    }
}

/// The bits that a move changes, averaged over the instructions that can come `before` it, and then
/// the kinds of its neighbours.
fn features(code: &Code, step: &Move, before: &[u32], kinds: usize) -> Vec<f32> {
    let at = |position: u32| code.instructions.get(position as usize);
    let own = &code.instructions[step.from as usize];
    let ahead = at(step.from + 1).unwrap_or(own);
    let next = at(step.to).unwrap_or(ahead);
    let bits = |word: u32| word.count_ones() as f32 / 4.0;
    let mut features = vec![
        // Large, so that the ridge hardly holds it back.
        10.0,
        bits(own.word),
        bits(next.word),
        bits(own.word ^ ahead.word),
        bits(own.word ^ next.word),
        bits(ahead.word ^ next.word),
        bits(own.address ^ ahead.address),
        bits(own.address ^ next.address),
        bits(ahead.address ^ next.address),
        bits(own.word >> 20),
        bits((own.word ^ next.word) >> 20),
    ];
    features.resize(BIT_FEATURES + 2 * kinds, 0.0);
    features[BIT_FEATURES + usize::from(next.kind)] = 1.0;
    let share = (before.len() as f32).recip();
    for previous in before.iter().filter_map(|&position| at(position)) {
        features[BIT_FEATURES - 2] += share * bits(previous.word ^ own.word);
        features[BIT_FEATURES - 1] += share * bits(previous.address ^ own.address);
        features[BIT_FEATURES + kinds + usize::from(previous.kind)] += share;
    }
    features
}
