//! Simulated recordings of the user's own firmware, and of its training image, from their runs on QEMU.

use std::path::{Path, PathBuf};

use lodestone_device::{Channel, Emulated, Linked};
use lodestone_signal::Output;
use lodestone_signal::sigmf::{self, Description, Samples};

use crate::capture::{self, Captured};
use crate::{Result, binary, rehearsal};

/// Writes the recording of a training image. Gives its metadata's file.
pub fn record_training(
    firmware: &Linked,
    run: &Emulated,
    channel: &Channel,
    name: &Path,
) -> Result<PathBuf> {
    Ok(record(firmware, run, channel, rehearsal::SEED, name)?.0)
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
    let path = meta.with_extension("path");
    let mut blocks = Output::create(&path)?;
    labels
        .iter()
        .try_for_each(|label| blocks.print(format_args!("{label}\n")))?;
    blocks.finish()?;
    Ok(Captured {
        meta,
        samples,
        path,
        blocks: labels.len(),
    })
}

fn record(
    firmware: &Linked,
    run: &Emulated,
    channel: &Channel,
    seed: u64,
    name: &Path,
) -> Result<(PathBuf, usize)> {
    let recording = channel.record(&run.activity, seed);
    let description = Description {
        program: Some(binary::identity(&firmware.binary)),
        ..rehearsal::describe(&format!("emulated {}", firmware.cpu()), channel, &recording)
    };
    sigmf::write(name, Samples::Real(&recording.samples), &description)?;
    let [meta, _] = sigmf::files(name);
    Ok((meta, recording.samples.len()))
}
