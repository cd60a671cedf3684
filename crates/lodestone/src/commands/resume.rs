//! `lodestone resume`: goes on with a `run` or a `cover`. The exit status is theirs, and counts the bugs
//! that the folder had.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_cases::Folder;

use super::resources::{Pace, Resources};
use super::{cover, run, show};
use crate::exploration::{Reopened, Work, reopen};
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The output folder of `run` or `cover`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    resources: Resources,
    /// The clang to use, for harnesses or if the folder has no checkpoint
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
    #[command(flatten)]
    pace: Pace,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let (mut exploration, work) = match reopen(&arguments.folder, arguments.clang)? {
        Reopened::Unfinished(exploration, work) => (*exploration, work),
        Reopened::Finished(folder, summary) => {
            show::show_folder(&folder)?;
            return Ok(run::status(&summary));
        }
    };
    arguments.resources.apply(&mut exploration.options)?;
    exploration.options.resources.checkpoints = arguments.pace.checkpoints();
    match work {
        Work::Run(progress) => {
            if exploration.archive.bugs() > 0 {
                show::print_bugs(&Folder::open(&arguments.folder)?)?;
            }
            run::present(exploration, *progress)
        }
        Work::Cover(options, findings) => cover::present(exploration, &options, *findings),
    }
}
