//! A solver's process. Threads do all its input and output, so a caller never blocks on a pipe.
//!
//! The process ends when its handle is dropped and, on Linux, when its parent is killed. It has a
//! process group of its own, so the terminal's Ctrl-C does not reach it.

// Asking the kernel to end the child with its parent, and to limit its memory, takes calls between `fork` and `exec`.
#![allow(unsafe_code)]

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::solve::{Deadline, Failure};

/// How often a waiting query looks at its deadline.
const POLL: Duration = Duration::from_millis(2);

/// Another process's work cannot be counted, so waiting for it is metered by the clock. It is paid in
/// advance, in slices so long that a quick query costs the same in every run.
const SLICE: Duration = Duration::from_millis(100);

/// In bytes. With less, Z3 fails on easy queries.
const LEAST_MEMORY: u64 = 256 << 20;

/// In bytes. A longer reply is cut off here, since it may never end.
const REPLY_LIMIT: usize = 64 << 20;

pub(super) struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<String>,
}

impl Process {
    pub fn start(
        program: &Path,
        arguments: &[String],
        max_memory: Option<u64>,
    ) -> Result<Process, Failure> {
        Process::spawn(program, arguments, max_memory).map_err(|error| {
            Failure::Smt(format!(
                "could not be started as {}: {error}",
                program.display()
            ))
        })
    }

    fn spawn(program: &Path, arguments: &[String], max_memory: Option<u64>) -> io::Result<Process> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        confine(
            &mut command,
            max_memory.map(|bytes| bytes.max(LEAST_MEMORY)),
        );
        let (requests, outbox) = channel::<String>();
        let (inbox, replies) = sync_channel(1);
        let mut process = Process {
            child: command.spawn()?,
            requests,
            replies,
        };
        let (mut input, output) = process
            .child
            .stdin
            .take()
            .zip(process.child.stdout.take())
            .expect("both are piped");
        thread::Builder::new().spawn(move || {
            outbox
                .iter()
                .try_for_each(|text| input.write_all(text.as_bytes()))
        })?;
        thread::Builder::new()
            .spawn(move || self::replies(output).try_for_each(|reply| inbox.send(reply)))?;
        Ok(process)
    }

    pub fn if_running(mut self) -> Option<Process> {
        matches!(self.child.try_wait(), Ok(None)).then_some(self)
    }

    pub fn send(&mut self, text: String) {
        // If the process is gone, the next `receive` says so.
        _ = self.requests.send(text);
    }

    pub fn receive(&mut self, deadline: &Deadline) -> Result<String, Failure> {
        deadline.spend(SLICE.as_nanos() as u64);
        let mut paid_until = Instant::now() + SLICE;
        loop {
            if Instant::now() >= paid_until {
                deadline.check()?;
                deadline.spend(SLICE.as_nanos() as u64);
                paid_until += SLICE;
            }
            deadline.check_interruptions()?;
            match self.replies.recv_timeout(POLL) {
                // SMT-LIB 2.6 lets a solver acknowledge each command.
                Ok(reply) if reply.trim() == "success" => {}
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::Smt("ended without an answer".into()));
                }
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Cuts the output into replies without comments. Each ends at the first line break outside parentheses.
pub(super) fn replies(output: impl Read) -> impl Iterator<Item = String> {
    let mut bytes = BufReader::new(output).bytes().map_while(Result::ok);
    std::iter::from_fn(move || {
        let (mut reply, mut depth, mut closer) = (Vec::new(), 0, None);
        let (mut has_text, mut length) = (false, 0);
        loop {
            let byte = bytes.next()?;
            length += 1;
            match (closer, byte) {
                (Some(b'\n'), b'\n') => closer = None,
                (Some(b'\n'), _) if length <= REPLY_LIMIT => continue,
                (Some(mark), _) => closer = (byte != mark).then_some(mark),
                (None, b';') => {
                    closer = Some(b'\n');
                    continue;
                }
                (None, b'"' | b'|') => closer = Some(byte),
                (None, b'(') => depth += 1,
                (None, b')') => depth -= 1,
                _ => {}
            }
            reply.push(byte);
            has_text |= !byte.is_ascii_whitespace();
            if (byte == b'\n' && depth <= 0 && has_text) || length > REPLY_LIMIT {
                return Some(String::from_utf8_lossy(&reply).into_owned());
            }
        }
    })
}

#[cfg(unix)]
fn confine(command: &mut Command, max_memory: Option<u64>) {
    use std::os::unix::process::CommandExt;
    command.process_group(0);
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes only async-signal-safe system calls, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            if let Some(bytes) = max_memory {
                let limit = libc::rlimit {
                    rlim_cur: bytes,
                    rlim_max: bytes,
                };
                libc::setrlimit(libc::RLIMIT_DATA, &limit);
            }
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
}

#[cfg(not(unix))]
fn confine(_: &mut Command, _: Option<u64>) {}
