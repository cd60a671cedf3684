//! The path that a program took, from a recording of its device's emissions.
//!
//! [`Training`] makes a [`Model`] of your own binary on a real chip. The functions here do the same on
//! the simulated device:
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

mod model;
mod recordings;
mod training;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use lodestone_device::{Channel, Device};
use lodestone_search::Preset;
use lodestone_signal::recording::{ReadOptions, Recording};
use lodestone_signal::score::Score;
use lodestone_signal::{Decoder, path};
use lodestone_trace::inputs::{self, program_name};
use lodestone_trace::training::{MAX_CYCLES, Plan, Rig};

pub use model::{Activity, Block, Model, Stretch};
pub use recordings::Recordings;
pub use training::{Core, Training};

use super::{Error, Program, error};
use crate::case_search::{self, Search};
use crate::commands::trace::Source;
use crate::console;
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
    if search_time.is_zero() {
        return Err(error(Failure::input("the search time must be above zero")));
    }
    lodestone_signal::Model::check_destination(model.as_ref()).map_err(error)?;
    let (rig, module) = rig(program)?;
    let search = Search {
        preset: Preset::default(),
        max_time: search_time,
        arguments: case_search::arguments(&rig.identity.name, &program.arguments),
    };
    let cases = case_search::find(&module, &rig.identity.firmware, &search, &mut |_| {});
    let plan = Plan {
        cases: Some(cases.map_err(error)?),
        inputs: Vec::new(),
        window: None,
    };
    let trained = rig.train(&plan, &mut |_| {}).map_err(error)?.trained;
    trained.warnings.iter().for_each(console::warn);
    trained.model.write(model.as_ref()).map_err(error)
}

/// Runs the program on the simulated device, and records its emissions in `NAME.sigmf-meta` and
/// `NAME.sigmf-data`. The seed chooses the noise. Gives the true path, which is also in `NAME.path`.
///
/// # Errors
///
/// If the program cannot be built for the device or does not exit there, or a file cannot be written.
pub fn capture(program: &Program, seed: u64, name: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    use lodestone_trace::capture::{exit_status, record};

    let words = program
        .arguments
        .iter()
        .map(|word| word.as_bytes().to_vec());
    let input =
        inputs::concrete(&program_name(&program.inputs), words.collect(), None).map_err(error)?;
    let (rig, _) = rig(program)?;
    let run = (rig.device.run(&rig.firmware, &input, MAX_CYCLES)).map_err(error)?;
    exit_status(&rig.firmware, &run).map_err(error)?;
    let captured = record(&rig, &run, seed, name.as_ref()).map_err(error)?;
    path::read(&captured.path).map_err(error)
}

/// The path that a recording shows, by the guided decoder: a label for each block that ran.
///
/// # Errors
///
/// If either file cannot be read, or they do not fit each other.
pub fn predict(model: impl AsRef<Path>, recording: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    let model = Model::read(model)?.0;
    let recording = Recording::open(recording.as_ref(), &ReadOptions::default()).map_err(error)?;
    let mut path = Vec::new();
    let prediction = model.predict(&recording, Decoder::Guided, |stretch| {
        path.extend(model.path_label(&stretch).map(String::from));
        Ok(())
    });
    prediction
        .map_err(error)?
        .warnings
        .iter()
        .for_each(console::warn);
    Ok(path)
}

/// One less the edit distance over the true path's length, and never below zero.
pub fn accuracy(truth: &[String], predicted: &[String]) -> f64 {
    Score::of(truth, predicted).accuracy
}

/// The program built for the simulated device, and the module that it was built from.
fn rig(program: &Program) -> Result<(Rig, lodestone_ir::Program), Error> {
    if program.inputs.is_empty() {
        return Err(error(Failure::input("the program has no input files")));
    }
    let source = Source::new(
        program.inputs.clone(),
        program.include_dirs.clone(),
        program.defines.clone(),
    );
    let device = Device::open(lodestone_device::Core::BuiltIn).map_err(error)?;
    source.rig(device, Channel::default()).map_err(error)
}
