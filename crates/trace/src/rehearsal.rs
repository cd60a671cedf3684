//! The simulated device in the place of a real board: it delivers the files that a board's owner
//! would, with the markers in each of the three forms.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use lodestone_device::{Build, Channel, Device, Kit, Recording, Run};
use lodestone_signal::sigmf::{self, Description, Samples, Writer};
use lodestone_signal::{Error, markers};

use crate::Result;
use crate::simulated::{SEED, describe};

const PIN_VOLTS: f32 = 3.3;

pub fn record(kit: &Kit, device: &Device, channel: &Channel, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::write(folder))?;
    let mut seed = SEED;
    for input in kit.inputs() {
        for build in Build::BOTH {
            let run = kit.run(device, build, input)?;
            let recording = channel.record(&run.activity, seed);
            seed -= 1;
            let description = describe(device.core().name(), channel, &recording);
            match build {
                Build::Deployed => sigmf::write(
                    &folder.join(&input.name),
                    Samples::Real(&recording.samples),
                    &description,
                )?,
                Build::Probed => write_probed(
                    &folder.join(format!("{}.probed", input.name)),
                    &run,
                    &recording,
                    &description,
                )?,
            }
        }
    }
    Ok(())
}

/// Channel 1 is the marker pin, which toggles at each marker.
fn write_probed(
    name: &Path,
    run: &Run,
    recording: &Recording,
    description: &Description,
) -> Result<()> {
    let toggles: Vec<u64> = (run.probes.iter())
        .map(|probe| recording.sample_of(probe.cycle).ceil() as u64)
        .collect();
    let mut writer = Writer::create(name, false)?.with_channels(2);
    for (position, &sample) in (0..).zip(&recording.samples) {
        let level = toggles.partition_point(|&toggle| toggle <= position) % 2;
        writer.append(&[sample, PIN_VOLTS * level as f32])?;
    }
    let labels = run.probes.iter().map(|probe| probe.marker.to_string());
    writer.finish(
        description,
        &markers::annotate(&toggles, labels, recording.samples.len() as u64),
    )?;

    let mut log = String::from("cycle,marker\n");
    for probe in &run.probes {
        writeln!(log, "{},{}", probe.logged, probe.marker).expect("a string grows");
    }
    let path = name.with_added_extension("cycles");
    Ok(fs::write(&path, log).map_err(Error::write(&path))?)
}
