//! The path that a program took, from a recording of its device's emissions.
//!
//! ```
//! # let scratch = tempfile::tempdir()?;
//! # let file = |name: &str| scratch.path().join(name);
//! use std::time::Duration;
//!
//! use lodestone::{Program, trace};
//!
//! let source = "int main(int n, char **v) {
//!   int digits = 0;
//!   for (char *at = v[1]; *at; at++)
//!     if (*at >= '0' && *at <= '9') digits++;
//!   return digits;
//! }";
//! std::fs::write(file("digits.c"), source)?;
//! let program = Program::new([file("digits.c")]);
//!
//! let symbolic = program.clone().arguments(["--sym-arg", "4"]);
//! trace::train(&symbolic, Duration::from_secs(10), file("model"))?;
//! let truth = trace::capture(&program.arguments(["r2d2 and c3po"]), 1, file("run"))?;
//! let predicted = trace::predict(file("model"), file("run.sigmf-meta"))?;
//! assert!(trace::accuracy(&truth, &predicted) > 0.9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::Path;
use std::time::Duration;

use lodestone_signal::score::Score;
use lodestone_signal::{path, sigmf};

use super::{Error, Program, Words, error};
use crate::failure::Failure;

/// Builds an emission model of the program on the simulated device, as `lodestone trace train` does.
/// The search for cases to train on takes at most `search_time`.
///
/// # Errors
///
/// If the program cannot be built for the device, or the model cannot be written.
pub fn train(
    program: &Program,
    search_time: Duration,
    model: impl AsRef<Path>,
) -> Result<(), Error> {
    let mut words = Words::default();
    words.set_time("--max-time", search_time);
    words.set("--output", model.as_ref());
    words.execute(&["trace", "train"], Some(program))
}

/// Runs the program on the simulated device, and records its emissions in `NAME.sigmf-meta` and
/// `NAME.sigmf-data`. The seed chooses the noise. Gives the true path, which is also in `NAME.path`.
///
/// # Errors
///
/// If the program cannot be built for the device or does not exit there, or a file cannot be written.
pub fn capture(program: &Program, seed: u64, name: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    let mut words = Words::default();
    words.set("--seed", seed.to_string());
    words.set("--output", name.as_ref());
    words.execute(&["trace", "capture"], Some(program))?;
    let [meta, _] = sigmf::files(name.as_ref());
    path::read(&meta.with_extension("path")).map_err(error)
}

/// The path that a recording shows, by the guided decoder: a label for each block that ran.
///
/// # Errors
///
/// If either file cannot be read, or they do not fit each other.
pub fn predict(model: impl AsRef<Path>, recording: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    let scratch = tempfile::tempdir().map_err(|cause| {
        error(Failure::internal(format!(
            "cannot create a temporary folder: {cause}"
        )))
    })?;
    let (mut words, predicted) = (Words::default(), scratch.path().join("predicted.path"));
    words.set("--output", &predicted);
    words.add_path(model.as_ref());
    words.add_path(recording.as_ref());
    words.execute(&["trace", "predict"], None)?;
    path::read(&predicted).map_err(error)
}

/// One less the edit distance over the true path's length, and never below zero.
pub fn accuracy(truth: &[String], predicted: &[String]) -> f64 {
    Score::of(truth, predicted).accuracy
}
