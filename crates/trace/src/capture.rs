//! One run of the unmodified program on a simulated device, as a recording and its true path.

use std::path::{Path, PathBuf};

use lodestone_device::{Ending, Firmware, Run};
use lodestone_signal::Output;
use lodestone_signal::sigmf::{self, Description, Samples};

use crate::training::Rig;
use crate::{Error, Result, rehearsal};

/// What `record` wrote.
pub struct Captured {
    pub meta: PathBuf,
    pub samples: usize,
    /// The file of the true path.
    pub path: PathBuf,
    pub blocks: usize,
}

/// Writes `NAME.sigmf-meta`, `NAME.sigmf-data` and `NAME.path`. The seed chooses the noise.
pub fn record(rig: &Rig, run: &Run, seed: u64, name: &Path) -> Result<Captured> {
    let [meta, _] = check_name(name)?;
    let recording = rig.channel.record(&run.activity, seed);
    let description = Description {
        program: Some(rig.identity.clone()),
        ..rehearsal::describe(rig.device.core().name(), &rig.channel, &recording)
    };
    sigmf::write(name, Samples::Real(&recording.samples), &description)?;
    let (path, blocks) = write_path(&meta, &rig.firmware, run)?;
    Ok(Captured {
        meta,
        samples: recording.samples.len(),
        path,
        blocks,
    })
}

/// Gives the recording's two files. A simulated one can be made again, so only such is replaced.
pub fn check_name(name: &Path) -> Result<[PathBuf; 2]> {
    if name.as_os_str().as_encoded_bytes().ends_with(b"/") || name.file_name().is_none() {
        return Err(Error::input(format!(
            "{} is a folder. -o takes the recording's name, without an extension",
            name.display()
        )));
    }
    let files = sigmf::files(name);
    let is_ours = rehearsal::is_simulated(&files[0]);
    let truth = ["path", "executed"].map(|extension| files[0].with_extension(extension));
    let present = files.iter().chain(&truth).find(|file| file.exists());
    match present {
        Some(file) if !is_ours => Err(Error::input(format!(
            "{} exists and is not from `trace capture`, so it is not replaced. Choose another name",
            file.display()
        ))),
        _ => Ok(files),
    }
}

/// An error for a run that crashed or never ended.
pub fn exit_status(firmware: &Firmware, run: &Run) -> Result<u8> {
    let trouble = run.trouble(firmware.graph()).unwrap_or_default();
    match run.ending {
        Ending::Exit(status) => Ok(status),
        Ending::Timeout => Err(Error::input(format!(
            "on the device the program {trouble}. If it does end, raise --max-cycles"
        ))),
        _ => Err(Error::input(format!("on the device the program {trouble}"))),
    }
}

/// Writes it beside the recording. Gives the file and the number of blocks.
fn write_path(meta: &Path, firmware: &Firmware, run: &Run) -> Result<(PathBuf, usize)> {
    let (graph, file) = (firmware.graph(), meta.with_extension("path"));
    let (mut text, mut blocks) = (String::new(), 0);
    for block in run.path(graph) {
        text.extend([&graph.blocks[block as usize].label, "\n"]);
        blocks += 1;
    }
    let mut output = Output::create(&file)?;
    output.print(format_args!("{text}"))?;
    output.finish()?;
    Ok((file, blocks))
}
