//! Training on a user's own binary, from recordings of it and the instructions that ran in them.

use lodestone_device::binary::{Binary, ControlFlow};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::ProgramIdentity;
use lodestone_signal::train::{self, Firmware, Options, Progress, Trained};

use crate::binary_code::describe;
use crate::executed::Run;
use crate::{Error, Result, simulated};

/// Each recording has a run, in the same order.
pub fn train(
    binary: &Binary,
    recordings: &[Recording],
    runs: &[Run],
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Trained> {
    if recordings.len() != runs.len() {
        return Err(Error::input(format!(
            "the numbers of recordings ({}) and of runs of executed instructions ({}) differ. Each recording needs a line of its own, and the rows of an array need --rows",
            recordings.len(),
            runs.len()
        )));
    }
    if let Some(run) = runs.iter().find(|run| run.addresses.len() < 2) {
        return Err(Error::input(format!(
            "{} has too few instructions to be a run",
            run.place()
        )));
    }
    let addresses: Vec<&[u32]> = runs.iter().map(|run| &run.addresses[..]).collect();
    let (flow, paths) = ControlFlow::discover(binary, &addresses).map_err(|mismatch| {
        let (run, firmware) = (&runs[mismatch.run], binary.path.display());
        let advice = match run.line {
            None if mismatch.after.is_some() => ". A QEMU log needs every instruction: -singlestep, or -accel tcg,one-insn-per-tb=on",
            _ => "",
        };
        Error::input(format!("{} is not a run of {firmware} on a {}: there {mismatch}{advice}", run.place(), binary.cpu))
    })?;
    let (code, timings) = (describe(binary, &flow), binary.cpu.timings());
    let firmware = Firmware {
        code: &code,
        handlers: &flow.handlers.iter().copied().collect::<Vec<_>>(),
        timings: timings.len(),
        cycles: &|timing, at, jumps| {
            timings[timing].cycles(&flow.nodes[at as usize].instruction, jumps)
        },
        interrupt_cycles: binary.cpu.interrupt_cycles(),
    };
    let mut trained = train::from_executed(&firmware, recordings, &paths, options, progress)?;
    trained.model.program = Some(identity(binary));
    // The rows of a file share its description.
    if (recordings.iter())
        .any(|own| own.row.unwrap_or(0) == 0 && simulated::is_simulated(&own.path))
    {
        trained.model.origin = "simulated".into();
    }
    Ok(trained)
}

pub(crate) fn identity(binary: &Binary) -> ProgramIdentity {
    ProgramIdentity {
        name: binary
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        firmware: binary.fingerprint(),
        functions: binary.symbols.functions.values().cloned().collect(),
    }
}

/// The labels of the blocks that a run of the binary enters.
pub(crate) fn path(binary: &Binary, addresses: &[u32]) -> Result<Vec<String>> {
    let (flow, _) = ControlFlow::discover(binary, &[addresses]).map_err(|mismatch| {
        Error::input(format!(
            "in the run of {}, {mismatch}",
            binary.path.display()
        ))
    })?;
    let code = describe(binary, &flow);
    let path = code
        .path_of(addresses)
        .expect("every address of the run is in the graph");
    Ok(path
        .into_iter()
        .map(|label| code.labels[label as usize].name.clone())
        .collect())
}
