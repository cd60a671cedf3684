//! Simulated recordings of the user's own firmware, and of its training image, from their runs on QEMU.

use std::path::{Path, PathBuf};

use lodestone_device::{Channel, Emulated, Linked};
use lodestone_signal::Output;

use crate::capture::{self, Captured};
use crate::{Result, binary, simulated};

/// Writes the recording of a training image. Gives its metadata's file.
pub fn record_training(
    firmware: &Linked,
    run: &Emulated,
    channel: &Channel,
    name: &Path,
) -> Result<PathBuf> {
    Ok(record(firmware, run, channel, simulated::SEED, name)?.0)
}

/// Writes a recording, and beside it the truth: `NAME.path` and `NAME.executed`.
pub fn capture(
    firmware: &Linked,
    run: &Emulated,
    channel: &Channel,
    seed: u64,
    name: &Path,
) -> Result<Captured> {
    capture::check_name(name)?;
    let labels = binary::path(&firmware.binary, &run.executed)?;
    let (meta, samples) = record(firmware, run, channel, seed, name)?;
    let mut executed = Output::create(&meta.with_extension("executed"))?;
    for (index, address) in run.executed.iter().enumerate() {
        let end = if index + 1 < run.executed.len() {
            ' '
        } else {
            '\n'
        };
        executed.print(format_args!("{address:x}{end}"))?;
    }
    executed.finish()?;
    capture::write_path(meta, samples, labels.iter().map(String::as_str))
}

fn record(
    firmware: &Linked,
    run: &Emulated,
    channel: &Channel,
    seed: u64,
    name: &Path,
) -> Result<(PathBuf, usize)> {
    let core = format!("emulated {}", firmware.cpu());
    let program = binary::identity(&firmware.binary);
    simulated::write(name, &core, program, &run.activity, channel, seed)
}
