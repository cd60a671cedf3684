//! What each state of a program's network emits, including the states that training never reached.
//!
//! Most of an emission is bits that change on the processor's buses, and many of those bits are in
//! the machine code. So a regression on the code, one for each kind of instruction and cycle in it,
//! predicts every state. A state's own frames then correct that, as far as their number warrants.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::code::{Code, Move, Skeleton};
use super::regression::{self, Regression};
use super::{Moments, emission};
use crate::frames::Frame;
use crate::guided::{NONE, Network, Whitener};

/// A constant, and counts of bits that are set or that change.
const BIT_FEATURES: usize = 13;
/// However often training passes a state, it does so with few different data. Its frames are worth
/// no more than this many independent ones.
const MOST_EVIDENCE: f64 = 8.0;
/// A state's variance is its own once it has well over this many frames.
const FRAMES_FOR_VARIANCE: f64 = 8.0;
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
    predictor.fit(&mut network, &aligned);
    steady_gain(&network, &mut aligned);
    predictor.fit(&mut network, &aligned);
    if network.elasticity.is_none() {
        network.whitener = whitener(&network, &aligned);
        for at in (1..aligned.frames.len()).rev() {
            aligned.frames[at] = network
                .whitener
                .apply(aligned.frames[at - 1], aligned.frames[at]);
        }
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
            *frame = [0, 1].map(|part| (frame[part] - error[1 + part] as f32) / gain);
        }
    }
}

fn whitener(network: &Network, aligned: &Aligned) -> Whitener {
    let noise = |at: usize| {
        let expected = network.states.get(aligned.states[at] as usize)?.emission;
        Some([0, 1].map(|part| aligned.frames[at][part] - expected.mean[part]))
    };
    let mut regressions = [(); 2].map(|()| Regression::new(3));
    for at in 1..aligned.frames.len() {
        if let (Some(before), Some(now)) = (noise(at - 1), noise(at)) {
            regressions[0].add(&[before[0], before[1], 0.0], now[0].into(), 1.0);
            regressions[1].add(&[before[0], before[1], now[0]], now[1].into(), 1.0);
        }
    }
    let weights = regressions.map(|regression| regression.solve(crate::tune("WR", 1.0).into()));
    Whitener {
        weights: weights.map(|weights| std::array::from_fn(|at| weights[at] as f32)),
    }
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
            network.states[context.state].emission = emission([first, second]);
        }
        network.states[idle].emission = seen[idle].idle_emission(&busy);
        network.anything = busy.emission();
        if crate::tune("DEBUG", 0.0) > 0.0 {
            let n = aligned.pairs().count() as f32;
            let fit: f32 = aligned
                .pairs()
                .map(|(f, s)| network.states[s].emission.cost(f) - network.anything.cost(f))
                .sum();
            let seen_states = seen.iter().filter(|m| m.count > 0.0).count();
            eprintln!(
                "DEBUG gain/frame {} states {seen_states}/{} {:?} idle {:?}",
                fit / n,
                seen.len(),
                network.whitener,
                network.states[idle].emission
            );
        }
    }

    /// A mean and a variance for each context.
    fn estimate(&self, seen: &[Moments], busy: &Moments, part: usize) -> Vec<(f64, f64)> {
        let most = f64::from(crate::tune("EVID", MOST_EVIDENCE as f32));
        let floor = f64::from(crate::tune("FLOOR", 0.5));
        let wide = f64::from(crate::tune("WIDE", 1.0));
        let evidence = |context: &Context| {
            let count = seen[context.state].count;
            count * most / (count + most - 1.0)
        };
        let predicted = self.regress(seen, part);
        // Each group's variance within its states, and that of their means about the regression. Both
        // start from a guess that is worth a few states.
        let mut within = vec![(busy.variance(part) / 4.0, 1.0); self.groups];
        for context in self
            .contexts
            .iter()
            .filter(|context| seen[context.state].count > 1.0)
        {
            let (own, weight) = (&seen[context.state], evidence(context) - 1.0);
            within[context.group].0 += weight * own.scatter(part) / (own.count - 1.0);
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
            let trust = evidence(context) * between / (evidence(context) * between + within);
            let variance = (own.scatter(part) + FRAMES_FOR_VARIANCE * within)
                / ((own.count - 1.0).max(0.0) + FRAMES_FOR_VARIANCE);
            (
                predicted + trust * (own.mean(part) - predicted),
                wide * (variance.max(floor * within) + (1.0 - trust) * between),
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

fn number<K: Eq + Hash>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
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
