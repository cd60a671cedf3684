//! All that the crate makes public. Whatever is here must keep working.
//!
//! Each job becomes the words of its command line, so it has that command's checks and defaults.

mod explore;
mod outcome;
mod program;
pub mod trace;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::time::Duration;

use clap::Parser;

pub use explore::{Cover, Run, report};
pub use outcome::{Bug, Outcome};
pub use program::Program;

use crate::commands::Command;
use crate::failure::Failure;

/// Why a job could not be done. Its text names the cause.
#[derive(Debug)]
pub struct Error(Failure);

impl Error {
    /// Whether the cause is in what was asked for, such as a file that does not compile. Otherwise
    /// Lodestone itself failed, or could not write its results.
    pub fn is_bad_input(&self) -> bool {
        self.0.is_bad_input()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0.message())
    }
}

impl std::error::Error for Error {}

/// Not a `From`, which would be public.
fn error(failure: impl Into<Failure>) -> Error {
    Error(failure.into())
}

/// Options as a command line has them.
#[derive(Clone, Debug, Default)]
struct Words(Vec<OsString>);

impl Words {
    fn set(&mut self, option: &str, value: impl AsRef<OsStr>) {
        self.0.retain(|word| {
            !word
                .as_encoded_bytes()
                .starts_with(format!("{option}=").as_bytes())
        });
        self.add(option, value);
    }

    /// For an option that may be repeated.
    fn add(&mut self, option: &str, value: impl AsRef<OsStr>) {
        self.0
            .push([option.as_ref(), value.as_ref()].join("=".as_ref()));
    }

    fn set_time(&mut self, option: &str, time: Duration) {
        self.set(option, format!("{:.9}", time.as_secs_f64()));
    }

    fn add_path(&mut self, path: &Path) {
        let is_like_an_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        self.0.push(
            Path::new(if is_like_an_option { "." } else { "" })
                .join(path)
                .into(),
        );
    }

    /// Runs the command with these options, and then those of the program.
    fn execute(&self, command: &[&str], program: Option<&Program>) -> Result<(), Error> {
        let words = (["lodestone"].iter().chain(command).map(OsString::from))
            .chain(self.0.iter().cloned())
            .chain(program.into_iter().flat_map(Program::words));
        let command = Command::try_parse_from(words).map_err(|refusal| {
            // The rest is about a command line that the caller never wrote.
            let text = refusal.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            error(Failure::input(cause.trim_start_matches("error: ")))
        })?;
        command.execute().map(drop).map_err(error)
    }
}
