//! `lodestone trace capture`: one run of the unmodified program, as a recording and its true path.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::count;
use lodestone_trace::{capture, inputs};

use super::emulating::Emulating;
use super::target::{Bench, Source};
use crate::console;
use crate::failure::{Failure, Result};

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
    #[command(flatten)]
    emulating: Emulating,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        source,
        bench,
        output,
        ..
    } = &arguments;
    capture::check_name(output)?;
    if let Some(firmware) = source.firmware()? {
        if source.inputs.len() > 1 || arguments.stdin.is_some() || !arguments.arguments.is_empty() {
            return Err(Failure::input(
                "an ELF file runs as it is, with no sources, --stdin or ARGS. Give its input with --load",
            ));
        }
        bench.require_default_core()?;
        return (arguments.emulating).capture(firmware, &bench.channel(), arguments.seed, output);
    } else if arguments.emulating.is_given() {
        return Err(Failure::input(
            "--load, --from, --until, --cycles, --core and --stack-top are for an ELF file",
        ));
    }
    let words = arguments.arguments.iter().cloned().map(OsString::into_vec);
    let input = inputs::concrete(&source.name(), words.collect(), arguments.stdin.as_deref())?;
    let (rig, _) = source.rig(bench.device()?, bench.channel())?;
    let run = rig.device.run(&rig.firmware, &input, bench.max_cycles)?;
    if arguments.show_output {
        console::forward(1, &run.output);
        console::forward(2, &run.errors);
    }
    let status = capture::exit_status(&rig.firmware, &run)?;
    let captured = capture::record(&rig, &run, arguments.seed, output)?;
    console::print(format_args!(
        "The program exited with status {status} after {} and {}.\nWrote {} to {}, and the true path to {}.\n",
        count(run.activity.len() as u64, "cycle"),
        count(captured.blocks as u64, "block"),
        count(captured.samples as u64, "simulated sample"),
        captured.meta.display(),
        captured.path.display(),
    ));
    Ok(ExitCode::SUCCESS)
}
