//! `lodestone cover`: progressive symbolic execution. The exit status is 1 when it found a bug that
//! `main` reaches.

use std::process::ExitCode;

use clap::ValueEnum;
use lodestone_cases::Folder;
use lodestone_report::{Detail, closing_lines, count, fragment_bugs, function_table, grouped};
use lodestone_search::{self as engine, CoverOptions, CoverProgress, Findings};

use super::{run, show};
use crate::console;
use crate::exploration::Exploration;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_args = hide_if_for_run)]
pub struct Arguments {
    /// Which strategies are used
    #[arg(long, value_enum, default_value_t, help_heading = "Covering")]
    preset: Preset,
    /// Cover only this function; may be repeated
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Covering"
    )]
    function: Vec<String>,
    /// How many pointers may lie between a variable and a new lazy object
    #[arg(long, value_name = "N", default_value_t = CoverOptions::default().lazy_depth, help_heading = "Covering")]
    lazy_depth: u32,
    /// Optimise the program first
    #[arg(long, alias = "optimize", help_heading = "Covering")]
    optimise: bool,
    #[command(flatten)]
    run: run::Arguments,
}

/// Of the options of `run`, these do nothing here, or are refused.
fn hide_if_for_run(argument: clap::Arg) -> clap::Arg {
    const IDS: [&str; 5] = [
        "malloc_may_fail",
        "seed_dir",
        "seed_test",
        "show_output",
        "unknown_functions",
    ];
    const HEADINGS: [Option<&str>; 2] = [Some("Merging"), Some("libFuzzer and Test-Comp")];
    let is_for_run = IDS.contains(&argument.get_id().as_str())
        || HEADINGS.contains(&argument.get_help_heading());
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
    let mut plan = arguments.run.into_plan()?;
    let options = &plan.options;
    let refused = [
        (!options.policy.seed_tests.is_empty(), "seed tests"),
        (options.world.malloc_may_fail, "--malloc-may-fail"),
        (options.checks.uninitialised, "--check uninitialised"),
        (options.world.forward_output, "--show-output"),
    ];
    if let Some((_, what)) = refused.iter().find(|(is_given, _)| *is_given) {
        return Err(Failure::input(format!(
            "`cover` does not take {what}; `run` does"
        )));
    }
    let entry_points = plan.request.entry.take().unwrap_or_default();
    let cover = CoverOptions {
        preset: arguments.preset.into(),
        entry_points: entry_points
            .split_terminator(',')
            .map(String::from)
            .collect(),
        functions: arguments.function,
        lazy_depth: arguments.lazy_depth,
    };
    plan.request.optimise = arguments.optimise;
    present(plan.load_for(Some(&cover))?, &cover, Findings::default())
}

/// Covers, and prints what is found.
pub fn present(
    mut exploration: Exploration,
    cover: &CoverOptions,
    from: Findings,
) -> Result<ExitCode> {
    let line = console::progress_line();
    let outcome = exploration.cover(cover, from, &mut |progress: CoverProgress| {
        line.set_message(format!(
            "{} of {} covered, {} infeasible, {}",
            grouped(progress.covered),
            count(progress.total, "marker path"),
            grouped(progress.infeasible),
            count(progress.bugs, "bug"),
        ));
    });
    line.finish_and_clear();
    let (summary, markers) = outcome?;
    let folder = exploration.archive.path();
    show::print_bugs(&Folder::open(folder)?)?;
    console::print(fragment_bugs(&summary.bugs, folder, Detail::Brief));
    console::print(function_table(&markers, Detail::Brief) + "\n");
    console::print(closing_lines(&summary, folder));
    run::conclude(&exploration, &summary)
}
