//! What one command may use of this machine, with defaults for what the user leaves out.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use lodestone_frontend::{Budget, Cancel, inspect_process};
use lodestone_search::{Checkpoints, Resources};
use sysinfo::{MemoryRefreshKind, Process, System};

use crate::{Error, Result, allocator};

/// They hold for one command. Only `max_memory` is stored with a run.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For the whole command, compiling included.
    pub max_time: Option<Duration>,
    /// In bytes. By default as the run began, or else most of the machine's.
    pub max_memory: Option<u64>,
    /// By default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// The command of an SMT solver. By default Z3, if it is installed.
    pub solver: Option<String>,
    pub checkpoints: Checkpoints,
    pub cancel: Cancel,
    /// Whether the process ends after the search, which then need not free its memory.
    pub ends_process: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            max_time: None,
            max_memory: None,
            jobs: None,
            solver: None,
            checkpoints: Checkpoints::Cheaply,
            cancel: Cancel::new(),
            ends_process: false,
        }
    }
}

impl Limits {
    /// Starts the clock.
    pub(crate) fn budget(&self) -> Budget {
        Budget::start(self.max_time, self.max_memory, self.cancel.clone())
    }

    /// Fills in the resources of a search, which may hold a stored memory limit, and gives that limit to
    /// the budget too. The search's time is set when it begins.
    pub(crate) fn apply(&self, resources: &mut Resources, budget: &mut Budget) -> Result<()> {
        let max_memory = self.max_memory.or(resources.max_memory);
        budget.max_memory = max_memory.or_else(default_memory_limit);
        resources.max_memory = budget.max_memory;
        resources.jobs = self.jobs.unwrap_or_else(cores);
        resources.smt_solver = solver(self.solver.as_deref())?;
        resources.checkpoints = self.checkpoints;
        resources.release_memory = allocator::release_memory;
        resources.is_last_run = self.ends_process;
        Ok(())
    }
}

pub fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// The command line of Z3, if it is installed.
pub fn z3() -> Option<(PathBuf, Vec<String>)> {
    which::which("z3")
        .ok()
        .map(|path| (path, vec!["-in".into()]))
}

/// The command line that `--solver` gives, or else Z3's.
fn solver(command: Option<&str>) -> Result<Option<(PathBuf, Vec<String>)>> {
    command.map_or_else(|| Ok(z3()), |command| named_solver(command).map(Some))
}

fn named_solver(command: &str) -> Result<(PathBuf, Vec<String>)> {
    let refuse = |cause: &str| Error::input(format!("--solver {command}: {cause}"));
    let words = shlex::split(command).ok_or_else(|| refuse("a quotation mark is not closed"))?;
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| refuse("the command is empty"))?;
    let program = which::which(program).map_err(|_| refuse("there is no such program"))?;
    // Z3 alone does not read standard input unless it is told to.
    let bare_z3 = arguments.is_empty() && program.ends_with("z3");
    Ok((
        program,
        if bare_z3 {
            vec!["-in".into()]
        } else {
            arguments.into()
        },
    ))
}

/// Three quarters of the machine's memory, or of the tightest limit on our control group.
fn default_memory_limit() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_group = inspect_process(std::process::id(), Process::cgroup_limits).flatten();
    let group = own_group.or_else(|| system.cgroup_limits());
    let total = group.map_or(system.total_memory(), |group| group.total_memory);
    Some(total / 4 * 3).filter(|&bytes| bytes > 0)
}

/// The bytes of memory that this process now occupies.
pub fn resident_memory() -> Option<u64> {
    inspect_process(std::process::id(), Process::memory)
}
