//! Standard output, for results, and standard error, for everything else.
//!
//! Printing never panics and never stops a run, whose results are in its folder anyway. A reader that
//! went away is no failure; any other lost output is reported at the end.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::{Failure, Result};

static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

/// Writes to standard output, with styles only where they are wanted. Adds no newline.
pub fn print(text: impl Display) {
    write_result(anstream::stdout(), text.to_string().as_bytes());
}

/// Writes to standard error, with styles only where they are wanted. Adds no newline.
pub fn inform(text: impl Display) {
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

pub fn warn(message: impl Display) {
    inform(format_args!("\x1b[1;33mwarning:\x1b[0m {message}\n"));
}

pub fn error(message: impl Display) {
    inform(format_args!("\x1b[1;31merror:\x1b[0m {message}\n"));
}

/// Passes on, unchanged, what the program under test wrote to descriptor 1 or 2.
pub fn forward(descriptor: u32, bytes: &[u8]) {
    if descriptor == 1 {
        write_result(io::stdout(), bytes);
    } else {
        let _ = io::stderr().write_all(bytes);
    }
}

fn write_result(mut stream: impl Write, bytes: &[u8]) {
    if LOST_OUTPUT.get().is_none()
        && let Err(error) = stream.write_all(bytes).and_then(|()| stream.flush())
    {
        let _ = LOST_OUTPUT.set(error);
    }
}

pub fn check_output() -> Result<()> {
    match LOST_OUTPUT.get() {
        Some(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::internal(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// A line on standard error that is redrawn, if that is a terminal.
pub fn progress_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new_spinner().with_style(style)
}
