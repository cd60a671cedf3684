//! The limits of a command, as they apply to the front end's child processes: clang and libLLVM.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Result};

/// How far a child may pass the time limit. Stopping it loses all its work, while a command may be
/// up to a second late.
const GRACE: Duration = Duration::from_millis(900);

/// A limit this short asks only for a folder that `resume` or `unit split` can go on with, so it does
/// not stop the compiler.
const ONLY_PREPARE: Duration = Duration::from_millis(1);

/// A child may always use this many bytes. LLVM's code alone is a third of it.
const LEAST_MEMORY: u64 = 256 << 20;

/// How often a child is looked at.
const TICK: Duration = Duration::from_millis(20);

/// Asks a job to stop, from any thread. Its clones share the request.
///
/// A job that was exploring keeps its results, and can be resumed.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// One that has not been used.
    pub fn new() -> Self {
        Cancel::default()
    }

    /// Returns at once. The job stops soon afterwards.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether this one or any of its clones has been used.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// What a command may spend. Its clones share one clock. By default there is no limit.
#[derive(Clone, Debug)]
pub struct Budget {
    pub max_time: Option<Duration>,
    /// In bytes, for each child.
    pub max_memory: Option<u64>,
    pub cancel: Cancel,
    started: Instant,
    uncharged_microseconds: Arc<AtomicU64>,
}

impl Default for Budget {
    fn default() -> Self {
        Budget::start(None, None, Cancel::new())
    }
}

impl Budget {
    /// Starts the clock.
    pub fn start(max_time: Option<Duration>, max_memory: Option<u64>, cancel: Cancel) -> Self {
        Budget {
            max_time,
            max_memory,
            cancel,
            started: Instant::now(),
            uncharged_microseconds: Arc::default(),
        }
    }

    /// The time since the start, less that of building the C library.
    pub fn spent(&self) -> Duration {
        let uncharged = Duration::from_micros(self.uncharged_microseconds.load(Relaxed));
        self.started.elapsed().saturating_sub(uncharged)
    }

    pub fn time_left(&self) -> Option<Duration> {
        Some(self.max_time?.saturating_sub(self.spent()))
    }

    /// Does work that is ours and not the user's. It gets a budget that only cancelling ends.
    pub(crate) fn uncharged<T>(&self, work: impl FnOnce(Budget) -> T) -> T {
        let free = Budget::start(None, None, self.cancel.clone());
        let began = free.started;
        let result = work(free);
        (self.uncharged_microseconds).fetch_add(began.elapsed().as_micros() as u64, Relaxed);
        result
    }

    /// Fails if no more work may be done. `task` completes "while".
    pub(crate) fn check(&self, task: &str) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        match self.max_time.filter(|&limit| limit > ONLY_PREPARE) {
            Some(limit) if self.spent().saturating_sub(GRACE) > limit => Err(Error::Limit(
                format!("the time ran out while {task}; --max-time counts that too"),
            )),
            _ => Ok(()),
        }
    }

    fn check_memory(&self, child: Pid, task: &str) -> Result<()> {
        let used = || inspect_process(child.as_raw_pid().cast_unsigned(), Process::memory);
        match self.max_memory.map(|limit| limit.max(LEAST_MEMORY)) {
            Some(limit) if used() > Some(limit) => Err(Error::Limit(format!(
                "more than {} MiB were needed while {task}; --max-memory counts that too",
                limit >> 20
            ))),
            _ => Ok(()),
        }
    }

    /// Waits until our child has ended, and kills it if the budget ends first. The caller reaps it
    /// afterwards, so its number cannot pass to another process meanwhile.
    pub(crate) fn supervise(&self, child: Pid, task: &str) -> Result<()> {
        let began = Instant::now();
        let verdict = thread::scope(|scope| {
            let (running, ended) = channel::<()>();
            let monitor = scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    (self.check(task))
                        .and_then(|()| self.check_memory(child, task))
                        .inspect_err(|_| _ = kill_process(child, Signal::KILL))?;
                }
                Ok(())
            });
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            _ = retry_on_intr(|| waitid(WaitId::Pid(child), options));
            drop(running);
            monitor.join().expect("it only measures")
        });
        tracing::debug!(task, time = ?began.elapsed(), stopped = verdict.is_err(), "a child ended");
        // Ctrl-C reaches the child as well, which must not look like a failure of its own.
        match self.cancel.is_cancelled() {
            true => Err(Error::Cancelled),
            false => verdict,
        }
    }
}

/// Reads something of a process's state, memory or processor time, if it is still there.
pub fn inspect_process<T>(id: u32, read: impl FnOnce(&Process) -> T) -> Option<T> {
    let (pid, mut system) = (sysinfo::Pid::from_u32(id), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_memory()
        .with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    system.process(pid).map(read)
}
