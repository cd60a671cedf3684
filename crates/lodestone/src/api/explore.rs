//! The jobs that explore a program: `run` and `cover`.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use lodestone_cases::{BugKind, Destination};
use lodestone_report::unknown_functions_warning;
use lodestone_runner::{Cancel, Job, NamedLine, write_reports};

use super::event::translate;
use super::{Error, Event, Outcome, Program, error};
use crate::commands::cover::Covering;
use crate::commands::run::JobOptions;
use crate::failure::Failure;
use crate::{console, values};

/// Explores a program's paths from `main` or from a libFuzzer harness, as `lodestone run` does.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let (source, results) = (scratch.path().join("divide.c"), scratch.path().join("results"));
/// use lodestone::{Program, Run};
///
/// std::fs::write(&source, "int main(int n, char **v) { return 100 / (v[1][0] - 'q'); }")?;
/// let program = Program::new([source]).arguments(["--sym-arg", "2"]);
/// let outcome = Run::new(program).execute(results)?;
/// assert!(outcome.complete);
/// assert_eq!(outcome.bugs[0].kind, "division-by-zero");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// This one has too many paths to finish, and is cancelled at its first bug:
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let (source, results) = (scratch.path().join("count.c"), scratch.path().join("results"));
/// use lodestone::{Cancel, Event, Program, Run};
///
/// std::fs::write(&source, "int main(void) { for (int n;;) n = 100 / klee_int(\"n\"); }")?;
/// let cancel = Cancel::new();
/// let run = Run::new(Program::new([source])).cancelled_by(&cancel);
/// let outcome = run.stream(results, |event| {
///     if let Event::Bug(bug) = event {
///         println!("{}", bug.message);
///         cancel.cancel();
///     }
/// })?;
/// assert!(outcome.cancelled && outcome.bugs.len() == 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Run(Builder);

/// Covers a program's marker paths by progressive symbolic execution, as `lodestone cover` does. The
/// program needs no `main`.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let (source, results) = (scratch.path().join("sign.c"), scratch.path().join("results"));
/// use lodestone::{Cover, Program};
///
/// std::fs::write(&source, "int is_negative(int *p) { if (*p < 0) return 1; return 0; }")?;
/// let outcome = Cover::new(Program::new([source])).execute(results)?;
/// assert_eq!(outcome.marker_paths, Some((2, 2)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cover(Builder);

/// A kind of bug to look for. A [`Run`] has all but leaks by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// An overflow in signed arithmetic.
    SignedOverflow,
    /// A heap object that nothing points to at the exit.
    Leak,
    /// A use of uninitialised memory.
    Uninitialised,
}

impl From<Check> for BugKind {
    fn from(check: Check) -> BugKind {
        match check {
            Check::SignedOverflow => BugKind::SignedOverflow,
            Check::Leak => BugKind::Leak,
            Check::Uninitialised => BugKind::Uninitialised,
        }
    }
}

/// A job that is being put together.
#[derive(Clone, Debug)]
struct Builder {
    job: Job,
    /// The first setting that was refused. It is told when the job is done, so that calls can be chained.
    mistake: Option<String>,
}

impl Builder {
    fn refuse(&mut self, cause: impl Into<String>) {
        self.mistake.get_or_insert(cause.into());
    }

    /// The one place where the library meets the command line, whose names and values these are.
    fn set_by_name(&mut self, name: &str, value: &OsStr) {
        let is_cover = self.job.cover.is_some();
        let parser = JobOptions::augment_args(clap::Command::new("lodestone").no_binary_name(true));
        let parser = if is_cover {
            Covering::augment_args(parser)
        } else {
            parser
        };
        let word = [format!("--{name}=").as_ref(), value].join(OsStr::new(""));
        let applied = parser.try_get_matches_from([word]).and_then(|matches| {
            JobOptions::from_arg_matches(&matches)?.apply(&mut self.job);
            if is_cover {
                Covering::from_arg_matches(&matches)?.apply(&mut self.job);
            }
            Ok(())
        });
        if let Err(refusal) = applied {
            // The rest is about a command line that the caller never wrote.
            let text = refusal.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            self.refuse(cause.trim_start_matches("error: "));
        }
    }

    fn stream(&self, folder: &Path, listener: &mut dyn FnMut(Event)) -> Result<Outcome, Error> {
        if let Some(mistake) = &self.mistake {
            return Err(error(Failure::input(mistake)));
        }
        let mut job = self.job.clone();
        job.destination = Destination::Named(folder.into());
        let exploration = job
            .start(&mut |event| translate(event, listener))
            .map_err(error)?;
        if self.job.cover.is_none()
            && let Some(warning) = unknown_functions_warning(exploration.manifest())
        {
            listener(Event::Warning(warning));
        }
        let ended = exploration.explore(&mut |event| translate(event, listener));
        let outcome = Outcome::new(&ended.map_err(error)?.summary, folder);
        let of_fragments = outcome.bugs.iter().filter(|bug| bug.in_fragment);
        of_fragments.cloned().map(Event::Bug).for_each(listener);
        Ok(outcome)
    }
}

fn print_warning(event: Event) {
    if let Event::Warning(warning) = event {
        console::warn(warning);
    }
}

/// The methods that both jobs have.
macro_rules! shared_methods {
    ($job:ident) => {
        impl $job {
            /// Stops after this long, compiling included.
            #[must_use]
            pub fn max_time(mut self, limit: Duration) -> Self {
                self.0.job.limits.max_time = Some(limit.min(values::LONGEST));
                if limit.is_zero() {
                    self.0.refuse("the time limit must be more than zero");
                }
                self
            }

            /// The most that the whole process may occupy. By default, three quarters of what there is.
            #[must_use]
            pub fn max_memory(mut self, bytes: u64) -> Self {
                self.0.job.limits.max_memory = Some(bytes);
                if bytes == 0 {
                    self.0.refuse("the memory limit must be more than zero");
                }
                self
            }

            /// The number of worker threads. By default there is one for each core.
            #[must_use]
            pub fn jobs(mut self, jobs: usize) -> Self {
                self.0.job.limits.jobs = NonZeroUsize::new(jobs);
                if !(1..=values::MOST_JOBS).contains(&jobs) {
                    (self.0).refuse(format!("the jobs must number 1 to {}", values::MOST_JOBS));
                }
                self
            }

            /// Starts in this function instead of `main`.
            #[must_use]
            pub fn entry_point(mut self, function: &str) -> Self {
                self.0.job.request.entry = Some(function.into());
                self
            }

            /// Looks for this kind of bug as well.
            #[must_use]
            pub fn check(mut self, check: Check) -> Self {
                self.0.job.checks.added.push(check.into());
                self
            }

            /// Does not look for the kind of bug with this name, such as `signed-overflow`.
            #[must_use]
            pub fn no_check(mut self, kind: &str) -> Self {
                match BugKind::from_name(kind) {
                    Some(kind) => self.0.job.checks.removed.push(kind),
                    None => self.0.refuse(format!("`{kind}` is no kind of bug")),
                }
                self
            }

            /// Stops when this, or a clone of it on any thread, is cancelled.
            #[must_use]
            pub fn cancelled_by(mut self, cancel: &Cancel) -> Self {
                self.0.job.limits.cancel = cancel.clone();
                self
            }

            /// Sets any other of the command's options that takes a value, such as `("merge", "none")`.
            #[must_use]
            pub fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
                self.0.set_by_name(name, value.as_ref());
                self
            }

            /// Does the job, and writes its results to a folder that is new or empty.
            ///
            /// # Errors
            ///
            /// If an option is wrong, the program cannot be loaded, or the folder is in use or cannot
            /// be written. A bug in the program is no error.
            pub fn execute(&self, folder: impl AsRef<Path>) -> Result<Outcome, Error> {
                self.stream(folder, print_warning)
            }

            /// As [`execute`](Self::execute), but prints nothing, and gives each event to the listener as
            /// it happens. That is called on this thread, and the search may wait for it.
            ///
            /// # Errors
            ///
            /// As for [`execute`](Self::execute).
            pub fn stream(
                &self,
                folder: impl AsRef<Path>,
                mut listener: impl FnMut(Event),
            ) -> Result<Outcome, Error> {
                self.0.stream(folder.as_ref(), &mut listener)
            }
        }
    };
}

shared_methods!(Run);
shared_methods!(Cover);

impl Run {
    /// With the command's defaults.
    pub fn new(program: Program) -> Self {
        let job = program.into_job();
        Run(Builder { job, mistake: None })
    }

    /// Steers towards this line, and stops with a test that reaches it: see [`Outcome::target_test`]. The
    /// end of the file's path is enough.
    #[must_use]
    pub fn target(mut self, file: impl AsRef<Path>, line: u32) -> Self {
        let file = file.as_ref().into();
        self.0.job.target = Some(NamedLine { file, line });
        self
    }

    /// Runs the files of this libFuzzer corpus first, and explores from their paths.
    #[must_use]
    pub fn corpus(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.job.harness.corpus.push(folder.as_ref().into());
        self
    }

    /// Runs the `.ktest` files of this folder first, and explores from their paths.
    #[must_use]
    pub fn seed_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.job.seeds.folders.push(folder.as_ref().into());
        self
    }
}

impl Cover {
    /// With the command's defaults.
    pub fn new(program: Program) -> Self {
        let mut job = program.into_job();
        job.cover = Some(Default::default());
        Cover(Builder { job, mistake: None })
    }

    /// Covers only the functions that are named in this way.
    #[must_use]
    pub fn function(mut self, name: &str) -> Self {
        (self.0.job.cover.get_or_insert_default().functions).push(name.into());
        self
    }
}

/// Writes `report.html`, `bugs.sarif` and `coverage.lcov` into an output folder.
///
/// # Errors
///
/// If the folder is not one of Lodestone's, or cannot be written.
pub fn report(folder: impl AsRef<Path>) -> Result<(), Error> {
    let written = write_reports(folder.as_ref(), None, None, &mut |event| {
        translate(event, &mut print_warning)
    });
    written.map(drop).map_err(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_keeps_those_before_it() {
        let run = Run::new(Program::new(["Cargo.toml"]))
            .option("bin", "parse")
            .option("cargo-arg", "--offline")
            .option("cargo-arg", "--locked")
            .option("merge", "none");
        let request = &run.0.job.request;
        assert_eq!(request.bin.as_deref(), Some("parse"));
        assert_eq!(request.cargo_args, ["--offline", "--locked"]);
    }
}
