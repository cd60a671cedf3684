//! From a recording of a device's emissions to the path that its program took.
//!
//! The crate knows neither the IR nor the device. A decoder is given a model and samples, and so
//! cannot see the answer.

mod error;
pub mod path;
pub mod recording;
pub mod score;
pub mod text;

pub use error::{Error, Result};
pub use recording::sigmf;
