//! Models of format 1, whose frames had two parts and whose states each had one way out.
//!
//! These types fix that encoding, and must not change. `Mark`, `Way`, `Landing`, `Elasticity`, `Mixture`,
//! `FrontEnd` and `Examples` are encoded as they were then; a stored model in the tests checks that.

use serde::Deserialize;

use crate::Mark;
use crate::frames::{FrontEnd, pair};
use crate::guided::{self, Elasticity, Landing, Mixture, NEVER, NONE, Way, Whitener};
use crate::sigmf::ProgramIdentity;
use crate::stateless::Examples;

#[derive(Deserialize)]
pub(super) struct Model {
    program: Option<ProgramIdentity>,
    origin: String,
    front_end: FrontEnd,
    labels: Vec<Label>,
    examples: Examples,
    network: Network,
}

#[derive(Deserialize)]
struct Label {
    name: String,
    function: String,
    file: String,
    lines: Vec<u32>,
    marked: bool,
}

#[derive(Deserialize)]
struct Network {
    states: Vec<State>,
    junctions: Vec<Junction>,
    landings: Vec<Landing>,
    start: u32,
    idle: u32,
    elasticity: Option<Elasticity>,
    whitener: [[f32; 4]; 2],
    anything: Emission,
    beam: f32,
    shortest_unknown: u32,
}

#[derive(Deserialize)]
struct State {
    emission: Emission,
    mixture: Mixture,
    /// `NONE` in all but the last state of a chain.
    exit: u32,
    call: u32,
    leaps: [u32; 2],
}

#[derive(Deserialize)]
struct Junction {
    mark: Option<Mark>,
    ways: Vec<(Way, f32)>,
    returns: bool,
}

#[derive(Deserialize)]
struct Emission {
    mean: [f32; 2],
    sharpness: [f32; 2],
    least: f32,
}

impl From<Model> for crate::Model {
    fn from(old: Model) -> Self {
        let label = |Label {
                         name,
                         function,
                         file,
                         lines,
                         marked,
                     }| crate::Label {
            name,
            function,
            file,
            lines,
            marked,
            inlined: String::new(),
        };
        let mut network = guided::Network::from(old.network);
        if old.program.is_none() {
            network.calibration = guided::Calibration::LABELLED;
        }
        crate::Model {
            program: old.program,
            origin: old.origin,
            front_end: old.front_end,
            labels: old.labels.into_iter().map(label).collect(),
            listing: None,
            examples: old.examples,
            network,
        }
    }
}

impl From<Network> for guided::Network {
    fn from(old: Network) -> Self {
        let state = |old: State| guided::State {
            emission: old.emission.into(),
            mixture: old.mixture,
            onward: if old.exit == NONE { 0.0 } else { NEVER },
            leaving: if old.exit == NONE { NEVER } else { 0.0 },
            staying: NEVER,
            exit: old.exit,
            call: old.call,
            leaps: old.leaps,
            instruction: NONE,
        };
        let junction = |Junction {
                            mark,
                            ways,
                            returns,
                        }| guided::Junction {
            mark,
            instruction: NONE,
            ways,
            returns,
            sites: Vec::new(),
        };
        guided::Network {
            states: old.states.into_iter().map(state).collect(),
            junctions: old.junctions.into_iter().map(junction).collect(),
            landings: old.landings,
            start: old.start,
            idle: old.idle,
            elasticity: old.elasticity,
            whitener: Whitener::of_pairs(old.whitener),
            anything: old.anything.into(),
            ..guided::Network::new(old.beam, old.shortest_unknown)
        }
    }
}

impl From<Emission> for guided::Emission {
    fn from(
        Emission {
            mean,
            sharpness,
            least,
        }: Emission,
    ) -> Self {
        guided::Emission {
            mean: pair(mean),
            sharpness: pair(sharpness),
            least,
        }
    }
}
