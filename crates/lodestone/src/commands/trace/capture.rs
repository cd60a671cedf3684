//! `lodestone trace capture`: one run of the unmodified program, as a recording and its true path.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_device::{Board, Ending, Firmware, Run};
use lodestone_report::count;
use lodestone_signal::sigmf::{self, Description, Samples};

use super::inputs;
use super::target::{Bench, Source};
use crate::console;
use crate::failure::{Failure, Result};
use crate::tracing::rehearsal;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write NAME.sigmf-meta and NAME.sigmf-data, and the true path to NAME.path
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,
    /// The program's standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Chooses the noise, the drifts and the start
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print what the program prints
    #[arg(long)]
    show_output: bool,
    #[command(flatten)]
    source: Source,
    /// The program's arguments. It can open a copy of any file that one of them names
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    bench: Bench,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        source,
        bench,
        output,
        ..
    } = &arguments;
    let [meta, _] = check_name(output)?;
    let words: Vec<Vec<u8>> = arguments
        .arguments
        .iter()
        .cloned()
        .map(OsString::into_vec)
        .collect();
    if words.iter().any(|word| word.starts_with(b"--sym-")) {
        return Err(Failure::input(
            "a capture is of one concrete input, so it takes no --sym-* option. Give the arguments themselves, and --stdin FILE",
        ));
    }
    let input = inputs::gather(
        &source.name(),
        words,
        arguments.stdin.as_deref(),
        Path::new(""),
    )
    .map_err(Failure::input)?;
    let (toolchain, loaded) = source.load()?;
    let firmware = Firmware::build(&toolchain, &loaded, &Board::simulated())?;
    let device = bench.device()?;
    let run = device.run(&firmware, &input, bench.max_cycles)?;
    if arguments.show_output {
        console::forward(1, &run.output);
        console::forward(2, &run.errors);
    }
    let status = exit_status(&firmware, &run)?;

    let channel = bench.channel();
    let recording = channel.record(&run.activity, arguments.seed);
    let description = Description {
        program: Some(source.identity(&firmware)),
        ..rehearsal::describe(&device, &channel, &recording)
    };
    sigmf::write(output, Samples::Real(&recording.samples), &description)?;
    let (path, blocks) = write_path(&meta, &firmware, &run)?;
    console::print(format_args!(
        "The program exited with status {status} after {} and {}.\nWrote {} to {}, and the true path to {}.\n",
        count(run.activity.len() as u64, "cycle"),
        count(blocks as u64, "block"),
        count(recording.samples.len() as u64, "simulated sample"),
        meta.display(),
        path.display(),
    ));
    Ok(ExitCode::SUCCESS)
}

/// Gives the recording's two files. A simulated one can be made again, so only such is replaced.
fn check_name(name: &Path) -> Result<[PathBuf; 2]> {
    if name.as_os_str().as_encoded_bytes().ends_with(b"/") || name.file_name().is_none() {
        return Err(Failure::input(format!(
            "{} is a folder. -o takes the recording's name, without an extension",
            name.display()
        )));
    }
    let files = sigmf::files(name);
    let is_ours = rehearsal::is_simulated(&files[0]);
    let path = files[0].with_extension("path");
    let present = files.iter().chain([&path]).find(|file| file.exists());
    match present {
        Some(file) if !is_ours => Err(Failure::input(format!(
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
        Ending::Timeout => Err(Failure::input(format!(
            "on the device the program {trouble}. If it does end, raise --max-cycles"
        ))),
        _ => Err(Failure::input(format!(
            "on the device the program {trouble}"
        ))),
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
    fs::write(&file, text).map_err(lodestone_signal::Error::write(&file))?;
    Ok((file, blocks))
}
