//! `lodestone cover`: progressive symbolic execution. The exit status is 1 when it found a bug that
//! `main` or a library's interface reaches.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use lodestone_runner::Job;
use lodestone_search::{self as engine, CoverOptions};

use super::run;
use crate::failure::Result;

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_args = hide_if_for_run)]
pub struct Arguments {
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    run: run::Arguments,
}

#[derive(clap::Args)]
pub struct Covering {
    /// Which strategies are used [default: pg]
    #[arg(long, value_enum, help_heading = "Covering")]
    preset: Option<Preset>,
    /// A header with the library's public functions; may be repeated [default: they are looked for]
    #[arg(long, value_name = "FILE", help_heading = "Covering")]
    header: Vec<PathBuf>,
    /// Cover only this function; may be repeated
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Covering"
    )]
    function: Vec<String>,
    /// How many pointers may lie between a variable and a new lazy object [default: 4]
    #[arg(long, value_name = "N", help_heading = "Covering")]
    lazy_depth: Option<u32>,
    /// Optimise the program first
    #[arg(long, alias = "optimize", help_heading = "Covering")]
    optimise: bool,
}

impl Covering {
    /// Makes it a job of `cover`, if it is not one yet.
    pub fn apply(self, job: &mut Job) {
        let cover: &mut CoverOptions = job.cover.get_or_insert_default();
        cover.preset = self.preset.map_or(cover.preset, Into::into);
        cover.functions.extend(self.function);
        cover.lazy_depth = self.lazy_depth.unwrap_or(cover.lazy_depth);
        job.headers.extend(self.header);
        job.request.optimise |= self.optimise;
    }
}

/// Of the options of `run`, these do nothing here, or are refused.
fn hide_if_for_run(argument: clap::Arg) -> clap::Arg {
    const IDS: [&str; 5] = [
        "max_len",
        "property",
        "target",
        "show_output",
        "unknown_functions",
    ];
    let is_for_run =
        IDS.contains(&argument.get_id().as_str()) || argument.get_help_heading() == Some("Merging");
    if is_for_run {
        argument.hide(true)
    } else {
        argument
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Preset {
    /// Classic: symbolic inputs at the entry points (uInp)
    Cs,
    /// Also unconstrained arguments and globals for each function (uExt)
    Uc,
    /// Stubs (uStub) and starts inside functions (uInt), without uExt
    Fn,
    /// Progressive: all four strategies
    #[default]
    Pg,
}

impl From<Preset> for engine::Preset {
    fn from(preset: Preset) -> Self {
        match preset {
            Preset::Cs => Self::Classic,
            Preset::Uc => Self::UnderConstrained,
            Preset::Fn => Self::Function,
            Preset::Pg => Self::Progressive,
        }
    }
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let mut job = arguments.run.into_job();
    arguments.covering.apply(&mut job);
    run::explore(run::start(job)?)
}
