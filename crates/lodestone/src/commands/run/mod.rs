//! `lodestone run`: explores a program. The exit status is 1 when it found a bug.

mod arguments;
mod merging;
mod terminal;

use std::process::ExitCode;

pub use arguments::Arguments;
use lodestone_cases::Manifest;
use lodestone_report::{closing_lines, printable};

use crate::console;
use crate::failure::Result;

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let mut exploration = arguments.into_plan()?.load()?;
    list_unknown_functions(&exploration.manifest);
    let summary = exploration.run(&mut terminal::Terminal::new(&exploration.manifest))?;
    console::print(closing_lines(&summary, exploration.folder.path()));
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
