//! The parent's side of a child: it starts one when it needs one, and compiles what that asks for.
#![allow(unsafe_code)] // fork has no safe form, and the exchange is shared memory.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use lodestone_cases::Input;
use lodestone_exec::Signals;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::exchange::{Command, DONE, Exchange, LONGEST_INPUT, NO_MEMORY, NO_SANDBOX, Run};
use crate::mapping::SharedMemory;
use crate::{Error, Result, Target, Traced, child};

/// How soon a wait notices that the run has been stopped.
const POLL: Duration = Duration::from_millis(20);

/// Fuel ends any run long before this, unless the program has broken the child.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// In about nanoseconds.
const WORK_PER_START: u64 = 3_000_000;
const WORK_PER_TRACED_INPUT: u64 = 80;
const WORK_PER_COMMAND: u64 = 12_000;

/// It reads and writes only its socket, which is the one file that it has.
const SYSTEM_CALLS: [libc::c_long; 5] = [
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_madvise,
    libc::SYS_rt_sigreturn,
    libc::SYS_exit_group,
];

struct Process {
    id: libc::pid_t,
    socket: UnixStream,
}

impl Drop for Process {
    fn drop(&mut self) {
        // SAFETY: it is our own child, which nobody else waits for.
        unsafe {
            libc::kill(self.id, libc::SIGKILL);
            libc::waitpid(self.id, std::ptr::null_mut(), 0);
        }
    }
}

pub struct Executor<'p> {
    pub(crate) target: &'p Target<'p>,
    pub(crate) signals: &'p Signals,
    process: Option<Process>,
    memory: SharedMemory,
    /// In about nanoseconds, and without that of the runs.
    pub(crate) work: u64,
}

fn filter() -> Option<BpfProgram> {
    let allowed = SYSTEM_CALLS
        .into_iter()
        .map(|call| (call, Vec::new()))
        .collect();
    let processor = std::env::consts::ARCH.try_into().ok()?;
    let filter = SeccompFilter::new(
        allowed,
        SeccompAction::KillProcess,
        SeccompAction::Allow,
        processor,
    );
    filter.ok()?.try_into().ok()
}

impl<'p> Executor<'p> {
    pub fn new(target: &'p Target<'p>, signals: &'p Signals) -> Result<Self> {
        let memory = SharedMemory::new(size_of::<Exchange>()).map_err(Error::Memory)?;
        Ok(Executor {
            target,
            signals,
            process: None,
            memory,
            work: 0,
        })
    }

    pub(crate) fn exchange(&mut self) -> &mut Exchange {
        // SAFETY: any bytes are an exchange, and the child touches it only while `command` has `self`.
        unsafe { &mut *self.memory.start().cast() }
    }

    /// Runs the program on a test's inputs. `None` if the run was stopped or the child has died.
    pub fn run_test(&mut self, inputs: &[Input], fuel: u64) -> Result<Option<Traced>> {
        let bytes = Vec::from_iter(inputs.iter().flat_map(|input| &input.bytes).copied());
        self.trace(Command::Import, &bytes, fuel)
    }

    /// How often the last run took each edge, modulo 256.
    pub fn counters(&mut self) -> &[u8] {
        let edges = self.target.edge_count;
        &self.exchange().counters[..edges]
    }

    /// The counters and the operands of that run are then in the exchange.
    pub(crate) fn trace(
        &mut self,
        command: Command,
        stream: &[u8],
        fuel: u64,
    ) -> Result<Option<Traced>> {
        if stream.len() > LONGEST_INPUT {
            return Ok(None);
        }
        let exchange = self.exchange();
        exchange.bytes[..stream.len()].copy_from_slice(stream);
        exchange.runs[0] = Run {
            length: stream.len() as u32,
            fuel,
            ..Run::default()
        };
        let is_done = self.command(command)?;
        let inputs = self.exchange().trace.inputs.items().len() as u64;
        self.work += self.exchange().runs[0].work.min(1 << 40) + WORK_PER_TRACED_INPUT * inputs;
        Ok(is_done.then(|| Traced::read(self.exchange())))
    }

    /// Says whether the child carried it out.
    pub(crate) fn command(&mut self, mut command: Command) -> Result<bool> {
        if self.process.is_none() {
            self.start()?;
        }
        loop {
            self.work += WORK_PER_COMMAND;
            let sent =
                (self.process.as_mut()).and_then(|it| it.socket.write_all(&[command as u8]).ok());
            match sent.and_then(|()| self.answer()) {
                Some(DONE) => return Ok(true),
                Some(function) if !self.signals.is_stopping() => {
                    let work =
                        self.target
                            .code
                            .compile(self.target, function as usize, self.signals);
                    tracing::trace!(function, work, "a function is compiled");
                    self.work += work;
                    command = Command::Resume;
                }
                _ => {
                    tracing::debug!(
                        is_stopping = self.signals.is_stopping(),
                        "the fuzzer's child ends"
                    );
                    self.process = None;
                    return Ok(false);
                }
            }
        }
    }

    /// Frees the child's memory. Another starts when it is needed.
    pub fn end_child(&mut self) {
        self.process = None;
    }

    fn start(&mut self) -> Result<()> {
        self.work += WORK_PER_START;
        let filter = filter().ok_or(Error::Sandbox)?;
        let (socket, theirs) = UnixStream::pair().map_err(Error::Process)?;
        socket
            .set_read_timeout(Some(POLL))
            .map_err(Error::Process)?;
        // SAFETY: the child takes no lock that another thread could hold, and never returns.
        let id = unsafe {
            match libc::fork() {
                0 => child::serve(self.target, &self.memory, theirs.as_raw_fd(), &filter),
                id => id,
            }
        };
        if id < 0 {
            return Err(Error::Process(std::io::Error::last_os_error()));
        }
        drop(theirs);
        self.process = Some(Process { id, socket });
        match self.answer() {
            Some(DONE) => Ok(()),
            Some(NO_MEMORY) => Err(Error::Addresses),
            Some(NO_SANDBOX) => Err(Error::Sandbox),
            _ if self.signals.is_stopping() => {
                self.process = None;
                Ok(())
            }
            _ => Err(Error::Process(ErrorKind::UnexpectedEof.into())),
        }
    }

    fn answer(&mut self) -> Option<u32> {
        let (socket, mut answer, asked) =
            (&mut self.process.as_mut()?.socket, [0; 4], Instant::now());
        loop {
            match socket.read(&mut answer).map_err(|error| error.kind()) {
                Ok(4) => return Some(u32::from_le_bytes(answer)),
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted)
                    if !self.signals.is_stopping() && asked.elapsed() < LONGEST_WAIT => {}
                _ => return None,
            }
        }
    }
}
