//! Why a command could not do its job, and whose fault that is.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt::Display;
use std::process::ExitCode;

use crate::console;

const BAD_INPUT: u8 = 2;
const INTERNAL: u8 = 3;
/// What a shell reports for a command that Ctrl-C has killed.
const CANCELLED: u8 = 130;

/// How the system says that a disk, a quota or the limit on a file's size is reached. Of a failure
/// in clang, a linker or another child, we have only this text.
const NO_ROOM: [&str; 3] = [
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
];

/// The cause ends its line, unlike the same words in a line of the user's source that clang quotes.
fn tells_of_no_room(message: &str) -> bool {
    message.lines().any(|line| {
        let line = line.split(" (os error").next().unwrap_or(line);
        NO_ROOM
            .iter()
            .any(|cause| line.trim_end_matches(['\'', '.']).ends_with(cause))
    })
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// Bad usage or input, which the user can mend. A lack of room is not that, in whichever step it shows.
    pub fn input(message: impl Display) -> Self {
        let message = message.to_string();
        let status = if tells_of_no_room(&message) {
            INTERNAL
        } else {
            BAD_INPUT
        };
        Failure { status, message }
    }

    /// Lodestone has failed, or could not write its results.
    pub fn internal(message: impl Display) -> Self {
        Failure {
            status: INTERNAL,
            message: message.to_string(),
        }
    }

    fn new(bad_input: bool, message: impl Display) -> Self {
        if bad_input {
            Failure::input(message)
        } else {
            Failure::internal(message)
        }
    }

    pub fn is_bad_input(&self) -> bool {
        self.status == BAD_INPUT
    }

    pub fn is_cancelled(&self) -> bool {
        self.status == CANCELLED
    }

    pub fn message(&self) -> &str {
        self.message.trim_end()
    }

    pub fn status(&self) -> ExitCode {
        ExitCode::from(self.status)
    }
}

impl From<lodestone_cases::Error> for Failure {
    fn from(error: lodestone_cases::Error) -> Self {
        Failure::new(error.is_bad_input(), error)
    }
}

impl From<lodestone_device::Error> for Failure {
    fn from(error: lodestone_device::Error) -> Self {
        Failure::new(!error.is_internal(), error)
    }
}

impl From<lodestone_frontend::Error> for Failure {
    fn from(error: lodestone_frontend::Error) -> Self {
        Failure::new(!error.is_internal(), error)
    }
}

impl From<lodestone_native::Error> for Failure {
    fn from(error: lodestone_native::Error) -> Self {
        lodestone_runner::Error::from(error).into()
    }
}

impl From<lodestone_runner::Error> for Failure {
    fn from(error: lodestone_runner::Error) -> Self {
        match error {
            lodestone_runner::Error::Input(message) => Failure::input(message),
            lodestone_runner::Error::Internal(message) => Failure::internal(message),
            lodestone_runner::Error::Cancelled => Failure {
                status: CANCELLED,
                message: error.to_string(),
            },
        }
    }
}

impl From<lodestone_signal::Error> for Failure {
    fn from(error: lodestone_signal::Error) -> Self {
        Failure::new(error.is_bad_input(), error)
    }
}

impl From<lodestone_trace::Error> for Failure {
    fn from(error: lodestone_trace::Error) -> Self {
        Failure::new(error.is_bad_input(), error)
    }
}

/// Makes a panic on any thread end the process. Tests are written as they come, so none is lost.
pub fn exit_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        let backtrace = Backtrace::capture();
        let advice = match backtrace.status() {
            BacktraceStatus::Captured => backtrace.to_string(),
            _ => "Set RUST_BACKTRACE=1 to see the call stack.".into(),
        };
        console::error(format!(
            "this is a bug in Lodestone, which {panic}\n{advice}"
        ));
        std::process::exit(INTERNAL.into());
    }));
}
