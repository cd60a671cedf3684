//! `lodestone replay`: runs tests or cases natively. The exit status is 1 when one is not as recorded.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use lodestone_cases::{Case, CaseEnding, Ending, Markers, Record};
use lodestone_frontend::Budget;
use lodestone_native::{self as native, Observed, Settings, Verdict};
use lodestone_report::{case_ending_phrase, count, ending_phrase, grouped, printable};
use lodestone_runner::{Replayable, cores, tools};

use super::terminal::showing;
use crate::failure::Result;
use crate::{console, interrupt, values};

#[derive(clap::Args)]
#[command(
    after_help = "The program runs as native code, in a sandbox: it writes only in a temporary folder, and has no network."
)]
pub struct Arguments {
    /// An output folder, or one test or case in it, whose output and sanitizer report are then shown
    #[arg(
        value_name = "DIR|TEST|CASE",
        required_unless_present = "print_library"
    )]
    path: Option<PathBuf>,
    /// Run this build of the program, such as one for gcov, instead of making one
    #[arg(long, value_name = "PATH")]
    executable: Option<PathBuf>,
    /// How long each test may work or sleep; waiting for a busy machine does not count
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::positive_duration)]
    timeout: Duration,
    /// How many tests run at once [default: every core]
    #[arg(short, long, value_name = "N", value_parser = values::jobs)]
    jobs: Option<NonZeroUsize>,
    /// The clang to use
    #[arg(long, value_name = "PATH", conflicts_with = "executable")]
    clang: Option<PathBuf>,
    /// Run the program with all your permissions, as on a kernel that has no Landlock
    #[arg(long)]
    no_sandbox: bool,
    /// Print the C file that defines klee.h's functions in a build for --executable
    #[arg(long, exclusive = true)]
    print_library: bool,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Some(path) = arguments.path else {
        console::print(native::LIBRARY);
        return Ok(ExitCode::SUCCESS);
    };
    let budget = Budget::default();
    interrupt::cancel_on_signal(&budget.cancel)?;
    // Only a folder has a progress bar, and only a single test shows its output.
    let bar = match path.is_dir() {
        true => ProgressBar::new(0),
        false => ProgressBar::hidden(),
    };
    let advance = bar.clone();
    let settings = Settings {
        executable: arguments.executable,
        tools: tools(arguments.clang.as_deref(), budget),
        is_sandboxed: !arguments.no_sandbox,
        timeout: arguments.timeout,
        jobs: arguments.jobs.unwrap_or_else(cores),
        output: (!path.is_dir()).then(|| Arc::new(|bytes: &[u8]| console::forward(2, bytes)) as _),
        on_progress: Box::new(move || advance.inc(1)),
    };
    let has_own_build = settings.executable.is_some();
    let is_as_recorded = match showing(|sink| Replayable::open(&path, has_own_build, sink))? {
        Replayable::Tests(folder, records) => {
            let replay = || native::replay_tests(&folder, &records, &settings);
            present_tests(&records, &with_bar(&bar, records.len(), replay)?)
        }
        Replayable::Cases(folder, markers, cases, records) => {
            let replay = || -> Result<_> {
                let verdicts = native::replay_cases(&folder, &markers, &cases, &settings)?;
                let tests = (!records.is_empty())
                    .then(|| native::replay_tests(&folder, &records, &settings));
                Ok((verdicts, tests.transpose()?))
            };
            let (verdicts, observed) = with_bar(&bar, cases.len() + records.len(), replay)?;
            present_cases(&markers, &cases, &verdicts)
                & observed.is_none_or(|it| present_tests(&records, &it))
        }
    };
    Ok(ExitCode::from(u8::from(!is_as_recorded)))
}

fn with_bar<T>(bar: &ProgressBar, count: usize, replay: impl FnOnce() -> T) -> T {
    bar.set_length(count as u64);
    let result = replay();
    bar.finish_and_clear();
    result
}

/// Returns whether every case was run, and went its recorded way.
fn present_cases(
    markers: &Markers,
    cases: &[(String, Case)],
    verdicts: &[Option<Verdict>],
) -> bool {
    let mut tally = Tally::default();
    for ((name, case), verdict) in cases.iter().zip(verdicts) {
        match verdict {
            None => tally.skipped += 1,
            Some(Verdict::Unreplayable(need)) => *tally.left_out.entry(need).or_insert(0) += 1,
            Some(Verdict::Parted { taken, instead }) => {
                tally.differs(name, &instead.explain(*taken, case, markers))
            }
            Some(Verdict::AsRecorded) => {
                tally.as_recorded += 1;
                if matches!(case.ending, CaseEnding::Bug(_)) {
                    let bug = case_ending_phrase(&case.ending);
                    console::print(format_args!("{}: confirmed {bug}\n", printable(name)));
                }
            }
        }
    }
    tally.close("case")
}

/// Returns whether every test was run, and ended as recorded.
fn present_tests(records: &[Record], observed: &[Option<Observed>]) -> bool {
    let mut tally = Tally::default();
    for (record, observed) in records.iter().zip(observed) {
        let Some(observed) = observed else {
            tally.skipped += 1;
            continue;
        };
        let (test, expected) = (printable(&record.test), ending_phrase(&record.ending));
        if let Observed::Unreplayable(need) = observed {
            *tally.left_out.entry(need).or_insert(0) += 1;
            if matches!(record.ending, Ending::Bug(_)) {
                console::print(format_args!(
                    "{test}: cannot confirm {expected}: {observed}\n"
                ));
            }
            continue;
        }
        if !observed.confirms(&record.ending) {
            tally.differs(
                &record.test,
                &format!("expected {expected}, but {observed}"),
            );
            continue;
        }
        tally.as_recorded += 1;
        match record.ending {
            Ending::Exit(_) => {}
            Ending::Bug(_) => console::print(format_args!("{test}: confirmed {expected}\n")),
            Ending::Gap(_) | Ending::Unfinished => tally.open_ended += 1,
        }
    }
    tally.close("test")
}

#[derive(Default)]
struct Tally {
    as_recorded: u64,
    different: u64,
    open_ended: u64,
    /// By what they need.
    left_out: BTreeMap<&'static str, u64>,
    skipped: u64,
}

impl Tally {
    fn differs(&mut self, name: &str, how: &str) {
        self.different += 1;
        let name = printable(name);
        console::print(format_args!("{name}: \x1b[1;31mdiffers:\x1b[0m {how}\n"));
    }

    /// Prints the totals, and returns whether all is well.
    fn close(&self, noun: &str) -> bool {
        console::print(format_args!(
            "Replayed {}: {} as recorded, {} not.\n",
            count(self.as_recorded + self.different, noun),
            grouped(self.as_recorded),
            grouped(self.different),
        ));
        if self.open_ended > 0 {
            console::print(format_args!(
                "For {} the record stops at a gap or a limit, so the ending was not checked.\n",
                count(self.open_ended, noun),
            ));
        }
        for (need, &number) in &self.left_out {
            console::print(format_args!(
                "Left out {}: a replay cannot arrange {need}.\n",
                count(number, noun)
            ));
        }
        if self.skipped > 0 {
            console::print(format_args!(
                "Interrupted, with {} left.\n",
                count(self.skipped, noun)
            ));
        }
        self.different == 0 && self.skipped == 0
    }
}
