//! From a recording of a device's emissions to the path that its program took.
//!
//! The crate knows neither the IR nor the device. A decoder is given a model and samples, and so
//! cannot see the answer.

pub mod code;
mod cycle_log;
pub mod details;
mod error;
pub mod frames;
mod guided;
pub mod markers;
mod model;
mod output;
pub mod path;
mod predict;
pub mod profile;
pub mod recording;
pub mod score;
pub mod stateless;
pub mod text;
pub mod train;
pub mod warp;

pub use error::{Error, Result};
pub use model::{Label, Mark, Model};
pub use output::Output;
pub use predict::{Decoder, Prediction, Sink, Stretch};
pub use recording::sigmf;
