//! One run of the unmodified program on a simulated device, as a recording and its true path.

use std::path::{Path, PathBuf};

use lodestone_device::{Ending, Firmware, Run};
use lodestone_signal::Output;
use lodestone_signal::sigmf;

use crate::training::Rig;
use crate::{Error, Result, simulated};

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
    check_name(name)?;
    let (core, program) = (rig.device.core().name(), rig.identity.clone());
    let (meta, samples) = simulated::write(name, core, program, &run.activity, &rig.channel, seed)?;
    let graph = rig.firmware.graph();
    let labels = (run.path(graph)).map(|block| &*graph.blocks[block as usize].label);
    write_path(meta, samples, labels)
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
    let is_ours = simulated::is_simulated(&files[0]);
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

/// Writes the true path beside a recording of so many samples.
pub(crate) fn write_path<'a>(
    meta: PathBuf,
    samples: usize,
    labels: impl Iterator<Item = &'a str>,
) -> Result<Captured> {
    let (path, mut blocks) = (meta.with_extension("path"), 0);
    let mut output = Output::create(&path)?;
    for label in labels {
        output.print(format_args!("{label}\n"))?;
        blocks += 1;
    }
    output.finish()?;
    Ok(Captured {
        meta,
        samples,
        path,
        blocks,
    })
}
