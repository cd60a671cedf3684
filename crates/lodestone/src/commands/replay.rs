//! `lodestone replay`: runs tests natively. The exit status is 1 when one does not end as recorded.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use lodestone_cases::{Ending, Folder, KTest, Record};
use lodestone_report::{count, ending_phrase, grouped, printable};

use crate::failure::{Failure, Result};
use crate::replay::{self, Observed, Settings};
use crate::{console, machine, values};

#[derive(clap::Args)]
#[command(
    after_help = "Replay runs the program as native code, with your permissions and no sandbox."
)]
pub struct Arguments {
    /// An output folder, or one test in it, whose output and sanitizer report are then shown
    #[arg(value_name = "DIR|TEST", required_unless_present = "print_library")]
    path: Option<PathBuf>,
    /// Run this build of the program, such as one for gcov, instead of making one
    #[arg(long, value_name = "PATH")]
    executable: Option<PathBuf>,
    /// How long each test may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::positive_duration)]
    timeout: Duration,
    /// How many tests run at once [default: every core]
    #[arg(short, long, value_name = "N", value_parser = values::jobs)]
    jobs: Option<NonZeroUsize>,
    /// The clang to use
    #[arg(long, value_name = "PATH", conflicts_with = "executable")]
    clang: Option<PathBuf>,
    /// Print the C file that defines klee.h's functions in a build for --executable
    #[arg(long, exclusive = true)]
    print_library: bool,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Some(path) = arguments.path else {
        console::print(replay::LIBRARY);
        return Ok(ExitCode::SUCCESS);
    };
    let (folder, records) = if path.is_dir() {
        let folder = Folder::open(&path)?;
        let records = folder.records()?;
        (folder, records)
    } else {
        KTest::read(&path)?;
        let (folder, record) = Folder::of_test(&path)?.ok_or_else(|| {
            Failure::input(format!(
                "{} is not in the output folder of the run that wrote it",
                path.display()
            ))
        })?;
        (folder, vec![record])
    };
    let settings = Settings {
        executable: arguments.executable,
        clang: arguments.clang,
        timeout: arguments.timeout,
        jobs: arguments.jobs.unwrap_or_else(machine::cores),
        verbose: !path.is_dir(),
    };
    let observed = replay::run(&folder, &records, &settings)?;
    Ok(ExitCode::from(u8::from(!present(&records, &observed))))
}

/// Returns whether every test was run, and ended as recorded.
fn present(records: &[Record], observed: &[Option<Observed>]) -> bool {
    let (mut replayed, mut different, mut open_ended) = (0, 0, 0);
    let mut left_out = BTreeMap::new();
    for (record, observed) in records.iter().zip(observed) {
        let Some(observed) = observed else { continue };
        let (test, expected) = (printable(&record.test), ending_phrase(&record.ending));
        if let Observed::Unreplayable(need) = observed {
            *left_out.entry(need).or_insert(0) += 1;
            if matches!(record.ending, Ending::Bug(_)) {
                console::print(format_args!(
                    "{test}: cannot confirm {expected}: {observed}\n"
                ));
            }
            continue;
        }
        replayed += 1;
        if !observed.confirms(&record.ending) {
            different += 1;
            console::print(format_args!(
                "{test}: \x1b[1;31mdiffers:\x1b[0m expected {expected}, but {observed}\n"
            ));
            continue;
        }
        match record.ending {
            Ending::Exit(_) => {}
            Ending::Bug(_) => console::print(format_args!("{test}: confirmed {expected}\n")),
            Ending::Gap(_) | Ending::Unfinished => open_ended += 1,
        }
    }
    console::print(format_args!(
        "Replayed {}: {} as recorded, {} not.\n",
        count(replayed, "test"),
        grouped(replayed - different),
        grouped(different),
    ));
    if open_ended > 0 {
        console::print(format_args!(
            "For {} the record stops at a gap or a limit, so the ending was not checked.\n",
            count(open_ended, "test"),
        ));
    }
    for (need, &tests) in &left_out {
        console::print(format_args!(
            "Left out {}: a replay cannot arrange {need}.\n",
            count(tests, "test")
        ));
    }
    let skipped = observed
        .iter()
        .filter(|observed| observed.is_none())
        .count() as u64;
    if skipped > 0 {
        console::print(format_args!(
            "Interrupted, with {} left.\n",
            count(skipped, "test")
        ));
    }
    different == 0 && skipped == 0
}
