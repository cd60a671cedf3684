//! `lodestone run`: explores a program. The exit status is 1 when it found a bug.

mod arguments;
mod merging;
mod terminal;

use std::process::ExitCode;

pub use arguments::Arguments;
use lodestone_cases::{Harness, Manifest, ReachedFrom, Stop, Summary, write_whole};
use lodestone_report::{advice_lines, closing_lines, count, grouped, printable};
use lodestone_search::Progress;
pub use terminal::Terminal;

use crate::console;
use crate::exploration::Exploration;
use crate::failure::{Failure, Result};

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let exploration = arguments.into_plan()?.load()?;
    list_unknown_functions(&exploration.archive.manifest);
    if exploration.archive.manifest.harness == Harness::LibFuzzer {
        let bytes = count(exploration.options.world.max_length.into(), "byte");
        console::inform(format_args!(
            "Exploring inputs of up to {bytes}; --max-len changes that.\n"
        ));
    }
    present(exploration, Progress::default())
}

/// Explores, and prints what is found.
pub fn present(mut exploration: Exploration, from: Progress) -> Result<ExitCode> {
    let mut terminal = Terminal::new(&exploration);
    let (summary, profile) = exploration.run(from, &mut terminal)?;
    drop(terminal);
    console::print(closing_lines(&summary, exploration.archive.path()));
    console::print(advice_lines(
        &summary,
        &profile,
        &exploration.archive.manifest,
    ));
    conclude(&exploration, &summary)
}

/// The last words of a run, and its exit status.
pub fn conclude(exploration: &Exploration, summary: &Summary) -> Result<ExitCode> {
    report_cross_check(exploration)?;
    offer_to_resume(exploration, summary);
    Ok(status(summary))
}

fn report_cross_check(exploration: &Exploration) -> Result<()> {
    let Some(tally) = &exploration.options.resources.cross_check else {
        return Ok(());
    };
    if let Some(disagreement) = tally.disagreement() {
        let script = exploration.archive.path().join("disagreement.smt2");
        write_whole(&script, disagreement.script.as_bytes())?;
        return Err(Failure::internal(format!(
            "the SMT solver denies that {}, so these results cannot be trusted. The query is in {}",
            disagreement.claim,
            script.display()
        )));
    }
    console::print(format_args!(
        "Cross-check: {} confirmed, {} undecided, none denied.\n",
        count(tally.confirmed(), "claim"),
        grouped(tally.undecided())
    ));
    Ok(())
}

fn offer_to_resume(exploration: &Exploration, summary: &Summary) {
    if matches!(summary.stop, Stop::Time | Stop::Interrupted) {
        let command = exploration.archive.resume_command();
        console::inform(format_args!("To go on: {command}\n"));
    }
}

/// 1 for a bug that the program's entry point reaches.
pub fn status(summary: &Summary) -> ExitCode {
    let mut bugs = summary.bugs.iter();
    ExitCode::from(u8::from(
        bugs.any(|bug| bug.reached_from == ReachedFrom::Entry),
    ))
}

fn list_unknown_functions(manifest: &Manifest) {
    let names: Vec<_> = manifest
        .unknown_functions
        .iter()
        .map(|function| printable(&function.name))
        .collect();
    if !names.is_empty() {
        let effect = if manifest.unconstrained_results {
            "A call to one changes no memory and returns any value."
        } else {
            "A call to one ends its path as a gap, unless you pass --unknown-functions unconstrained."
        };
        console::warn(format!(
            "nothing defines these functions: {}\n{effect}",
            names.join(", ")
        ));
    }
}
