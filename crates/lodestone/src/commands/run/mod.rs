//! `lodestone run`: explores a program. The exit status is 1 when it found a bug.

mod arguments;
mod merging;
mod terminal;

use std::process::ExitCode;

pub use arguments::Arguments;
use lodestone_cases::{Harness, Manifest};
use lodestone_report::{advice_lines, closing_lines, count, printable};
use terminal::Terminal;

use crate::console;
use crate::failure::Result;

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let mut exploration = arguments.into_plan()?.load()?;
    list_unknown_functions(&exploration.manifest);
    if exploration.manifest.harness == Harness::LibFuzzer {
        let bytes = count(exploration.options.max_length.into(), "byte");
        console::inform(format_args!(
            "Exploring inputs of up to {bytes}; --max-len changes that.\n"
        ));
    }
    let summary = exploration.run(&mut Terminal::new(
        &exploration.manifest,
        &exploration.program.types,
    ))?;
    console::print(closing_lines(&summary, exploration.folder.path()));
    console::print(advice_lines(
        &summary,
        &exploration.profile,
        &exploration.manifest,
    ));
    Ok(ExitCode::from(u8::from(!summary.bugs.is_empty())))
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
