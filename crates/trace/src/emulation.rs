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
    let addresses = Vec::from_iter(run.executed.iter().map(|address| format!("{address:x}")));
    write(&meta.with_extension("executed"), &addresses, " ")?;
    let path = meta.with_extension("path");
    write(&path, &labels, "\n")?;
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

fn write(file: &Path, words: &[String], separator: &str) -> Result<()> {
    let mut output = Output::create(file)?;
    output.print(format_args!("{}\n", words.join(separator)))?;
    Ok(output.finish()?)
}
