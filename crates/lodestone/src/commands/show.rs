//! `lodestone show`: prints a run's results, or one test. It needs nothing but the output folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_cases::{Ending, Folder, KTest};
use lodestone_report::{Detail, bug_report, closing_lines, count, ending_phrase, input_lines};

use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// An output folder, or a .ktest file
    #[arg(value_name = "DIR|TEST")]
    path: PathBuf,
}

pub fn execute(Arguments { path }: Arguments) -> Result<ExitCode> {
    if path.is_dir() {
        show_folder(&Folder::open(&path)?)?;
    } else {
        show_test(&path)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the first test of each bug, and says how many bugs and tests there are.
pub fn print_bugs(folder: &Folder) -> Result<(usize, usize)> {
    let records = folder.records()?;
    let mut seen = HashSet::new();
    for record in &records {
        if let Ending::Bug(bug) = &record.ending
            && seen.insert(bug.identity())
        {
            let path = folder.path().join(&record.test);
            let inputs = match KTest::read(&path) {
                Ok(test) => input_lines(&test.arguments, &test.inputs, Detail::Brief),
                Err(error) => {
                    console::warn(error);
                    Vec::new()
                }
            };
            console::print(bug_report(bug, &record.quotes, &inputs, &path) + "\n");
        }
    }
    Ok((seen.len(), records.len()))
}

fn show_folder(folder: &Folder) -> Result<()> {
    let summary = folder.summary()?;
    let (bugs, tests) = print_bugs(folder)?;
    console::print(match summary {
        Some(summary) => closing_lines(&summary, folder.path()),
        None => format!(
            "Not complete: the run is still going or was killed, with {} and {} so far.\n",
            count(bugs as u64, "bug"),
            count(tests as u64, "test"),
        ),
    });
    Ok(())
}

fn show_test(path: &Path) -> Result<()> {
    let test = KTest::read(path)?;
    let inputs = input_lines(&test.arguments, &test.inputs, Detail::Full);
    let record = Folder::of_test(path)?.map(|(_, record)| record);
    if let Some(record) = &record
        && let Ending::Bug(bug) = &record.ending
    {
        console::print(bug_report(bug, &record.quotes, &inputs, path));
        return Ok(());
    }
    if inputs.is_empty() {
        console::print("The test has no inputs.\n");
    }
    inputs
        .iter()
        .for_each(|line| console::print(format_args!("{line}\n")));
    if let Some(record) = record {
        console::print(format_args!(
            "The test ends with {}.\n",
            ending_phrase(&record.ending)
        ));
    }
    Ok(())
}
