//! The jobs that explore a program: `run` and `cover`.

use std::path::Path;
use std::time::Duration;

use super::{Error, Outcome, Program, Words};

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
#[derive(Clone, Debug)]
pub struct Run(Job);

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
pub struct Cover(Job);

#[derive(Clone, Debug)]
struct Job {
    program: Program,
    options: Words,
}

/// The methods that both jobs have.
macro_rules! shared_methods {
    ($job:ident, $command:literal) => {
        impl $job {
            /// With the command's defaults.
            pub fn new(program: Program) -> Self {
                let options = Words::default();
                $job(Job { program, options })
            }

            /// Stops after this long, compiling included.
            #[must_use]
            pub fn max_time(mut self, limit: Duration) -> Self {
                self.0.options.set_time("--max-time", limit);
                self
            }

            /// The number of worker threads. By default there is one for each core.
            #[must_use]
            pub fn jobs(mut self, jobs: usize) -> Self {
                self.0.options.set("--jobs", jobs.to_string());
                self
            }

            /// Sets any other of the command's options that takes a value, such as `("check", "leak")`.
            #[must_use]
            pub fn option(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
                self.0.options.add(&format!("--{name}"), value);
                self
            }

            /// Does the job, and writes its results to a folder that is new or empty.
            ///
            /// # Errors
            ///
            /// If an option is wrong, the program cannot be loaded, or the folder is in use or cannot
            /// be written. A bug in the program is no error.
            pub fn execute(&self, folder: impl AsRef<Path>) -> Result<Outcome, Error> {
                let mut options = self.0.options.clone();
                options.set("--output-dir", folder.as_ref());
                options.execute(&[$command], Some(&self.0.program))?;
                Outcome::read(folder.as_ref())
            }
        }
    };
}

shared_methods!(Run, "run");
shared_methods!(Cover, "cover");

/// Writes `report.html`, `bugs.sarif` and `coverage.lcov` into an output folder.
///
/// # Errors
///
/// If the folder is not one of Lodestone's, or cannot be written.
pub fn report(folder: impl AsRef<Path>) -> Result<(), Error> {
    let mut words = Words::default();
    words.add_path(folder.as_ref());
    words.execute(&["report"], None)
}
