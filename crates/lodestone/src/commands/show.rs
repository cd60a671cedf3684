//! `lodestone show`: prints a run's results, or one test or case. It needs nothing but the output folder.
//!
//! The types of inputs come from the folder's program, so without clang the inputs are shown as bytes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lodestone_cases::{Ending, Folder, KTest, Start};
use lodestone_frontend::Budget;
use lodestone_report::{
    Detail, advice_lines, bug_report, case_ending_phrase, closing_lines, count, ending_phrase,
    excused_line, fault_groups, function_table, input_lines, interface_bugs, left_out_lines,
    marker_path_phrase, printable, program_report,
};
use lodestone_runner::{TypedInputs, tools};

use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// An output folder, a test, or a case of `cover`
    #[arg(value_name = "DIR|TEST|CASE")]
    path: PathBuf,
}

pub fn execute(Arguments { path }: Arguments) -> Result<ExitCode> {
    if path.is_dir() {
        show_folder(&Folder::open(&path)?)?;
    } else if Folder::is_case(&path) {
        show_case(&path)?;
    } else if let Some((folder, record)) = Folder::of_test(&path)
        .ok()
        .flatten()
        .filter(|it| it.1.is_program())
    {
        console::print(program_report(&record, folder.path()));
    } else {
        show_test(&path)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the first test of each bug, and says how many bugs and tests there are.
pub fn print_bugs(folder: &Folder, budget: Budget) -> Result<(usize, usize)> {
    let records = folder.records()?;
    let (mut seen, typed) = (HashSet::new(), TypedInputs::new(folder, budget));
    for record in &records {
        if let Some(bug) = record.bug(&folder.manifest)
            && seen.insert(bug.identity())
            && !record.is_program()
        {
            if let Some(line) = excused_line(bug, &record.standing) {
                console::print(line);
                continue;
            }
            let path = folder.path().join(&record.test);
            let inputs = match KTest::read(&path) {
                Ok(test) => typed.lines(&test, Detail::Brief),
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

pub fn show_folder(folder: &Folder) -> Result<()> {
    let summary = folder.summary()?;
    let (bugs, tests) = print_bugs(folder, Budget::default())?;
    if folder.has_markers() {
        let markers = folder.markers()?;
        console::print(interface_bugs(
            &folder.records()?,
            &folder.manifest,
            folder.path(),
            Detail::Full,
        ));
        if let Some(summary) = &summary {
            console::print(fault_groups(summary, folder.path()));
            console::print(
                summary
                    .interface
                    .as_ref()
                    .map(left_out_lines)
                    .unwrap_or_default(),
            );
        }
        console::print(function_table(&markers, Detail::Full) + "\n");
    }
    console::print(match summary {
        Some(summary) => {
            let profile = folder.profile().map_err(console::warn).ok().flatten();
            closing_lines(&summary, folder.path())
                + &advice_lines(&summary, &profile.unwrap_or_default(), &folder.manifest)
        }
        None => format!(
            "Not complete: the run is still going or was killed, with {} and {} so far.\n",
            count(bugs as u64, "bug"),
            count(tests as u64, "test"),
        ),
    });
    Ok(())
}

/// A fragment's types come from `program.bc`, so showing one needs clang.
fn show_case(path: &Path) -> Result<()> {
    let (folder, markers, (name, case)) = Folder::of_case(path)?;
    let strategy = case.strategy.name();
    let (start, state) = match &case.start {
        Start::Program(inputs) => (
            "runs the whole program".to_owned(),
            input_lines(&folder.manifest.argument_bytes(), inputs, Detail::Full),
        ),
        Start::Fragment(fragment) => {
            let tools = tools(None, Budget::default());
            let state = lodestone_native::fragment_state(&folder, path, fragment, &tools)?;
            let function = printable(&fragment.function);
            let start = match fragment.block {
                0 => format!("calls {function}"),
                block => format!("starts in block {block} of {function}"),
            };
            (start, state.lines().map(str::to_owned).collect())
        }
    };
    let mut text = format!("{} {start} ({strategy}).\n", printable(&name));
    state.iter().for_each(|line| text += &format!("  {line}\n"));
    text += &format!(
        "It takes {}:\n",
        count(case.markers.len() as u64, "marker path")
    );
    for &number in &case.markers {
        text += &format!("  {}\n", marker_path_phrase(&markers, number));
    }
    console::print(text + &format!("It ends with {}.\n", case_ending_phrase(&case.ending)));
    Ok(())
}

fn show_test(path: &Path) -> Result<()> {
    let test = KTest::read(path)?;
    let (inputs, record) = match Folder::of_test(path)? {
        Some((folder, record)) => (
            TypedInputs::new(&folder, Budget::default()).lines(&test, Detail::Full),
            Some(record),
        ),
        None => (
            input_lines(&test.arguments, &test.inputs, Detail::Full),
            None,
        ),
    };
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
