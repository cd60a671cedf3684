//! The guided decoder: the most likely path through a hidden Markov model of the whole program.
//!
//! A *state* lasts for one frame. States form chains, and *junctions*, which take no time, join the
//! chains as the control-flow graph does. Costs are negative natural logarithms of likelihoods.

mod gain;
mod history;
mod noise;
mod search;
mod stacks;

use serde::{Deserialize, Serialize};

use crate::Mark;
use crate::frames::Frame;
pub(crate) use noise::Guided;

/// For a position that is absent.
pub(crate) const NONE: u32 = u32::MAX;
/// How many standard deviations an error can be before its cost grows only linearly. Data that
/// training never had make large errors far more common than in a normal distribution.
const KNEE: f32 = 2.0;
/// The share of a usual state's frames that are like any code's, and not like its own.
const STRAY_FRAMES: f32 = 0.02;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Emission {
    pub mean: Frame,
    /// The reciprocals of the standard deviations.
    pub sharpness: Frame,
    /// The cost of a frame that equals the mean.
    pub least: f32,
}

impl Emission {
    pub fn new(mean: Frame, variance: Frame) -> Self {
        let variance = variance.map(|variance| variance.max(1e-4));
        Emission {
            mean,
            sharpness: variance.map(|variance| variance.sqrt().recip()),
            least: (variance[0] * variance[1]).ln() / 2.0,
        }
    }

    /// What it becomes when this share of a levelled recording's variance is noise that training lacked.
    pub fn with_noise(&self, share: f32) -> Self {
        let variance = |sharpness: f32| (1.0 - share) / (sharpness * sharpness) + share;
        Emission::new(
            self.mean.map(|mean| mean * (1.0 - share).sqrt()),
            self.sharpness.map(variance),
        )
    }

    #[inline]
    pub fn cost(&self, frame: Frame) -> f32 {
        let cost = |part: usize| {
            let error = ((frame[part] - self.mean[part]) * self.sharpness[part]).abs();
            let within = error.min(KNEE);
            within * (error - within / 2.0)
        };
        self.least + cost(0) + cost(1)
    }
}

/// The costs of a frame coming from a state's own emission, and from that of any code. The second
/// bounds what one frame can count against a path.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mixture {
    pub own: f32,
    pub any: f32,
}

impl Mixture {
    pub fn new(share_of_any: f32) -> Self {
        Mixture {
            own: -(1.0 - share_of_any).ln(),
            any: -share_of_any.ln(),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub emission: Emission,
    pub mixture: Mixture,
    /// The junction that follows the last state of a chain. Any other is followed by the next state.
    pub exit: u32,
    /// For the last state of a call, the junction to which it returns.
    pub call: u32,
    /// States of the same chain, one behind and one ahead, to which it can leap, or `NONE`.
    pub leaps: [u32; 2],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Way {
    State(u32),
    Junction(u32),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Junction {
    pub mark: Option<Mark>,
    /// With their costs.
    pub ways: Vec<(Way, f32)>,
    /// A return goes where its call said. It takes `ways` only when the call was not seen.
    pub returns: bool,
}

/// A place at which a jump can land.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub junction: u32,
    /// What the device is doing there.
    pub mark: Mark,
    /// The first state after it. Landings are in this order, which is that of the code.
    pub state: u32,
}

/// The costs of spending two frames in one state, of passing one by, and of a leap.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Elasticity {
    pub stay: f32,
    pub skip: f32,
    pub leap: f32,
}

impl Elasticity {
    pub const USUAL: Self = Elasticity {
        stay: 2.0,
        skip: 2.0,
        leap: 8.0,
    };
}

/// Mixes a frame with the one before it so that the noise in each value is independent of the rest,
/// as the decoder takes it to be. The channel's band limit spreads one pulse over several.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Whitener {
    /// For each part of the result, the weights of the previous frame's parts and of the frame's own.
    pub weights: [[f32; 4]; 2],
}

impl Default for Whitener {
    fn default() -> Self {
        Whitener {
            weights: [[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]],
        }
    }
}

impl Whitener {
    pub fn apply(&self, previous: Frame, frame: Frame) -> Frame {
        (self.weights)
            .map(|[a, b, c, d]| a * previous[0] + b * previous[1] + c * frame[0] + d * frame[1])
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Network {
    pub states: Vec<State>,
    pub junctions: Vec<Junction>,
    pub landings: Vec<Landing>,
    /// The junction at which a recording is expected to begin.
    pub start: u32,
    /// The state in which the device does nothing.
    pub idle: u32,
    /// Absent when every frame is a cycle, and the number of cycles is known.
    pub elasticity: Option<Elasticity>,
    pub whitener: Whitener,
    /// What any code looks like. A stretch that fits this better than the graph is unknown.
    pub anything: Emission,
    /// How far behind the best a hypothesis may fall. It also sets the cost of a jump.
    pub beam: f32,
    /// Fewer frames than this off the graph are a jump, and not unknown code.
    pub shortest_unknown: u32,
}

impl Network {
    pub fn add_junction(&mut self, mark: Option<Mark>) -> u32 {
        self.junctions.push(Junction {
            mark,
            ..Junction::default()
        });
        self.junctions.len() as u32 - 1
    }

    /// Adds states whose emissions are yet to be learnt, and gives the first.
    pub fn add_chain(&mut self, length: usize, exit: u32, call: u32) -> u32 {
        let first = self.states.len() as u32;
        let state = |exit, call| State {
            emission: Emission::default(),
            mixture: Mixture::new(STRAY_FRAMES),
            exit,
            call,
            leaps: [NONE; 2],
        };
        self.states.extend((1..length).map(|_| state(NONE, NONE)));
        self.states.push(state(exit, call));
        first
    }

    /// Gives a junction ways that are all equally likely.
    pub fn fan_out(&mut self, junction: u32, ways: &[Way]) {
        let cost = (ways.len() as f32).ln();
        self.junctions[junction as usize].ways = ways.iter().map(|&way| (way, cost)).collect();
    }

    /// Adds the idle state, which `begin` can follow, and gives the junction that leads to it.
    pub fn add_idle(&mut self, begin: u32) -> u32 {
        let [rest, again, start] =
            [Some(Mark::Idle), None, None].map(|mark| self.add_junction(mark));
        self.idle = self.add_chain(1, again, NONE);
        self.start = start;
        self.fan_out(rest, &[Way::State(self.idle)]);
        self.fan_out(start, &[Way::Junction(rest), Way::Junction(begin)]);
        self.junctions[again as usize].ways =
            vec![(Way::State(self.idle), 0.0), (Way::Junction(begin), 5.0)];
        rest
    }
}
