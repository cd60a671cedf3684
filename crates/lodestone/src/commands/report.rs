//! `lodestone report`: writes a page, a SARIF log and an lcov file into an output folder.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::printable;
use lodestone_runner::write_reports;

use super::terminal::showing;
use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// An output folder of `run` or `cover`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Look for the sources here first, and name them relative to it [default: where they were]
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    /// The clang to use
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let (root, clang) = (arguments.source_root.as_deref(), arguments.clang.as_deref());
    for (path, remark) in showing(|sink| write_reports(&arguments.folder, root, clang, sink))? {
        let path = printable(&path.to_string_lossy());
        console::print(format_args!("Wrote {path}: {remark}.\n"));
    }
    Ok(ExitCode::SUCCESS)
}
