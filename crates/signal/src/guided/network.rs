//! The hidden Markov model.
//!
//! A *state* lasts for one step, which is a clock cycle or a frame. States form chains, and *junctions*,
//! which take no time, join the chains as the control-flow graph does.

use serde::{Deserialize, Serialize};

use super::{Calibration, Emission, Mixture, NONE, Whitener};
use crate::Mark;
use crate::frames::FrontEnd;

/// The cost of what cannot happen.
pub(crate) const NEVER: f32 = f32::INFINITY;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub emission: Emission,
    pub mixture: Mixture,
    /// The costs of going on to the next state, of leaving for `exit`, and of staying for another step.
    pub onward: f32,
    pub leaving: f32,
    pub staying: f32,
    /// The junction at the end of its chain.
    pub exit: u32,
    /// In a call, the junction to which it returns.
    pub call: u32,
    /// States of the same chain, one behind and one ahead, to which it can leap, or `NONE`.
    pub leaps: [u32; 2],
    /// The instruction that is running, as a position in the model's code, or `NONE`.
    pub instruction: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Way {
    State(u32),
    Junction(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Junction {
    pub mark: Option<Mark>,
    /// The instruction that begins here, or `NONE`.
    pub instruction: u32,
    /// With their costs.
    pub ways: Vec<(Way, f32)>,
    /// A return goes where its call said. It takes `ways` only when the call was not seen.
    pub returns: bool,
    /// For a return, pairs of where a call may have said and the state that leads there, in order.
    /// Any other place is reached at once.
    pub sites: Vec<(u32, u32)>,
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

/// An interrupt can begin after any instruction. It pushes the junction that would have followed,
/// and then `resumption`, to which the handler returns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Interrupts {
    pub cost: f32,
    pub entry: u32,
    pub resumption: u32,
}

/// How the frames that the front end gives are scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Level {
    /// To a variance of one, whatever the recording.
    Evened,
    /// As training's were, so a change of the receiver's gain is still in them.
    AsInTraining,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Network {
    pub states: Vec<State>,
    pub junctions: Vec<Junction>,
    pub landings: Vec<Landing>,
    /// The junction at which a recording is expected to begin.
    pub start: u32,
    /// The state in which the device does nothing.
    pub idle: u32,
    /// Absent when every step is a cycle.
    pub elasticity: Option<Elasticity>,
    pub interrupts: Option<Interrupts>,
    pub whitener: Whitener,
    pub level: Level,
    /// Above one for a clock that is faster than the sample rate.
    pub steps_a_frame: f64,
    /// What any code looks like. A stretch that fits this better than the graph is unknown.
    pub anything: Emission,
    /// How far behind the best a hypothesis may fall.
    pub beam: f32,
    /// The cost of leaving the graph. Landing on it again costs half of the beam.
    pub straying: f32,
    /// Fewer steps than this off the graph are a jump, and not unknown code.
    pub shortest_unknown: u32,
    pub calibration: Calibration,
}

impl Network {
    pub fn new(beam: f32, shortest_unknown: u32) -> Self {
        Network {
            states: Vec::new(),
            junctions: Vec::new(),
            landings: Vec::new(),
            start: 0,
            idle: 0,
            elasticity: None,
            interrupts: None,
            whitener: Whitener::default(),
            level: Level::Evened,
            steps_a_frame: 1.0,
            anything: Emission::default(),
            beam,
            straying: beam / 2.0,
            shortest_unknown,
            calibration: Calibration::USUAL,
        }
    }

    /// Takes on what the front end's kind of frames asks for.
    pub fn suit(&mut self, front_end: &FrontEnd) {
        self.steps_a_frame = front_end.cycles_a_frame();
        self.level = if front_end.in_step().is_some() {
            Level::AsInTraining
        } else {
            Level::Evened
        };
    }

    pub fn add_junction(&mut self, mark: Option<Mark>) -> u32 {
        self.junctions.push(Junction {
            mark,
            instruction: NONE,
            ways: Vec::new(),
            returns: false,
            sites: Vec::new(),
        });
        self.junctions.len() as u32 - 1
    }

    /// Adds states that follow each other, whose emissions are yet to be learnt, and gives the first.
    pub fn add_chain(&mut self, length: usize, exit: u32, call: u32, instruction: u32) -> u32 {
        let first = self.states.len() as u32;
        let state = |onward, leaving| State {
            emission: Emission::default(),
            mixture: Mixture::usual(),
            onward,
            leaving,
            staying: NEVER,
            exit,
            call,
            leaps: [NONE; 2],
            instruction,
        };
        self.states.extend((1..length).map(|_| state(0.0, NEVER)));
        self.states.push(state(NEVER, 0.0));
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
        self.idle = self.add_chain(1, again, NONE, NONE);
        self.start = start;
        self.fan_out(rest, &[Way::State(self.idle)]);
        self.fan_out(start, &[Way::Junction(rest), Way::Junction(begin)]);
        self.junctions[again as usize].ways =
            vec![(Way::State(self.idle), 0.0), (Way::Junction(begin), 5.0)];
        rest
    }
}
