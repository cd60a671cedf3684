//! The guided decoder: the most likely path through a hidden Markov model of the whole program.
//!
//! It serves every kind of model. They differ only in how training builds the [`Network`]. Costs are
//! negative natural logarithms of likelihoods.

mod conditions;
mod confidence;
mod emission;
mod gain;
mod history;
mod network;
mod search;
mod stacks;

pub(crate) use conditions::Guided;
pub(crate) use confidence::Calibration;
pub(crate) use emission::{Emission, Mixture, Observation, Observer, Whitener};
pub(crate) use network::{
    Elasticity, Interrupts, Junction, Landing, Level, NEVER, Network, State, Way,
};

/// For a position that is absent.
pub(crate) const NONE: u32 = u32::MAX;
