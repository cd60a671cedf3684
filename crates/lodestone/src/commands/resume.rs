//! `lodestone resume`: goes on with a `run` or a `cover`. The exit status is theirs, and counts the bugs
//! that the folder had.

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_cases::Folder;
use lodestone_runner::{Reopened, reopen, restore_harnesses};

use super::resources::{Pace, Resources};
use super::terminal::showing;
use super::{run, show};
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
    let Arguments { folder, clang, .. } = arguments;
    let mut limits = arguments.resources.into_limits()?;
    arguments.pace.apply(&mut limits);
    match showing(|sink| reopen(&folder, clang.clone(), &limits, sink))? {
        Reopened::Unfinished(exploration) => {
            if exploration.bugs() > 0 {
                show::print_bugs(&Folder::open(&folder)?, exploration.budget().clone())?;
            }
            run::explore(*exploration)
        }
        Reopened::Finished(folder, summary) => {
            showing(|sink| restore_harnesses(&folder, clang.as_deref(), &limits, sink))?;
            show::show_folder(&folder)?;
            Ok(run::status(&summary, &folder.manifest))
        }
    }
}
