//! The files of simulated recordings, whose description tells them from measured ones.

use std::fs;
use std::path::{Path, PathBuf};

use lodestone_device::{Channel, Recording};
use lodestone_signal::sigmf::{self, Description, ProgramIdentity, Samples};

use crate::Result;

/// The seeds of training recordings count down from here. Those of `trace capture`
/// and `trace evaluate` are smaller.
pub const SEED: u64 = u64::MAX - 1;

/// Begins the description of each of our recordings.
const SIMULATED: &str = "Simulated by Lodestone";

/// `core` names what ran the program.
pub fn describe(core: &str, channel: &Channel, recording: &Recording) -> Description {
    Description {
        sample_rate: recording.sample_rate,
        clock_rate: Some(channel.clock_hz),
        program: None,
        description: format!("{SIMULATED}: the {core} core at {} dB", channel.snr_db),
    }
}

/// Whether we made the recording of which this is the name, or either file.
pub fn is_simulated(name: &Path) -> bool {
    let [meta, _] = sigmf::files(name);
    fs::read_to_string(meta).is_ok_and(|text| text.contains(SIMULATED))
}

/// Records a run and writes that. Gives the metadata's file and the number of samples.
pub fn write(
    name: &Path,
    core: &str,
    program: ProgramIdentity,
    activity: &[u16],
    channel: &Channel,
    seed: u64,
) -> Result<(PathBuf, usize)> {
    let recording = channel.record(activity, seed);
    let description = Description {
        program: Some(program),
        ..describe(core, channel, &recording)
    };
    sigmf::write(name, Samples::Real(&recording.samples), &description)?;
    let [meta, _] = sigmf::files(name);
    Ok((meta, recording.samples.len()))
}
