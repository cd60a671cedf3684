//! Runs work that uses libLLVM in a forked child.
//!
//! LLVM exits, aborts or crashes on damaged input, and two of its versions cannot share a process.
//! So only a child ever loads it. Its hundred megabytes go with the child, and nothing in it needs
//! to be freed.
#![allow(unsafe_code)] // fork and its companions have no safe form.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::llvm::Context;
use crate::toolchain::Toolchain;

/// Starts the lines of the child's log that say whom to blame should it die.
const BLAME: &str = "\u{1}blame ";

/// Until the guard is dropped, a crash is reported as bad input, with `complaint`.
pub fn blame(complaint: &str) -> impl Drop + use<> {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            log(&format!("{BLAME}\n"));
        }
    }
    log(&format!("{BLAME}{}\n", complaint.replace('\n', " ")));
    Guard
}

/// Bypasses `stderr()`, whose lock another thread may have held at the fork.
fn log(text: &str) {
    // SAFETY: the pointer and length are those of a live string.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub fn with_llvm<T: Serialize + DeserializeOwned>(
    toolchain: &Toolchain,
    work: impl FnOnce(Context) -> Result<T>,
) -> Result<T> {
    let library = toolchain.library()?;
    let task = "LLVM was reading the program";
    toolchain.budget().check(task)?;
    let mut verdict = Ok(());
    let supervise = |child| verdict = toolchain.budget().supervise(child, task);
    let (status, answer, log) = in_child(supervise, || {
        let work = AssertUnwindSafe(|| work(Context::open(&library)?));
        let answer = catch_unwind(work).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            let text = text.unwrap_or("a panic");
            Err(Error::Internal(format!("the front end failed: {text}")))
        });
        postcard::to_stdvec(&answer).unwrap_or_default()
    })
    .map_err(|error| Error::Toolchain(format!("cannot start a process for LLVM: {error}")))?;
    verdict?;
    postcard::from_bytes(&answer).unwrap_or_else(|_| Err(explain_death(status, &log)))
}

fn explain_death(status: ExitStatus, log: &[u8]) -> Error {
    let log = String::from_utf8_lossy(log);
    let (complaint, said) = log
        .rsplit_once(BLAME)
        .and_then(|(_, rest)| rest.split_once('\n'))
        .unwrap_or(("", &log));
    let cause = match said.trim() {
        "" => format!("LLVM stopped with {status}"),
        said => said.lines().take(5).collect::<Vec<_>>().join("\n"),
    };
    match complaint {
        "" => Error::Internal(format!("the front end failed: {cause}")),
        _ => Error::Input(format!("{complaint}: {cause}")),
    }
}

/// Gives the child's exit status, its answer and its standard error. They pass through files: a
/// pipe would stay open in the children that other threads fork meanwhile.
fn in_child(
    supervise: impl FnOnce(Pid),
    work: impl FnOnce() -> Vec<u8>,
) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
    let (mut answer, log) = (file_in_memory()?, file_in_memory()?);
    // SAFETY: the child takes no lock that another thread could hold but the allocator's, which is
    // made for fork. It leaves by `_exit`, so it runs none of the parent's destructors.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: both descriptors are open, and the default action is valid for any signal.
        unsafe {
            libc::dup2(log.as_raw_fd(), libc::STDERR_FILENO);
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGTERM, libc::SIG_DFL);
        }
        let failed = answer.write_all(&work()).is_err();
        // SAFETY: `_exit` has no precondition.
        unsafe { libc::_exit(failed.into()) };
    }
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    supervise(Pid::from_raw(child).expect("it is above zero"));
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    while unsafe { libc::waitpid(child, &mut status, 0) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    Ok((
        ExitStatus::from_raw(status),
        contents(answer)?,
        contents(log)?,
    ))
}

/// For a child's output. On a full disk, it would lose even the message that says so.
pub fn file_in_memory() -> io::Result<File> {
    Ok(memfd_create("lodestone", MemfdFlags::CLOEXEC)?.into())
}

/// All that a child wrote to the file.
pub fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
