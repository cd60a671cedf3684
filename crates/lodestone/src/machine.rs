//! What this machine offers, for the options that the user leaves out.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use lodestone_frontend::inspect_process;
use lodestone_search::Options;
use sysinfo::{MemoryRefreshKind, Process, System};

use crate::failure::{Failure, Result};
use crate::{allocator, console};

/// Tells a run about the memory of the process that it is in.
pub fn fit(options: &mut Options) {
    options.resources.max_memory = options.resources.max_memory.or_else(default_memory_limit);
    options.resources.release_memory = allocator::release_memory;
    options.resources.is_last_run = console::owns_process();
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
pub fn solver(command: Option<&str>) -> Result<Option<(PathBuf, Vec<String>)>> {
    command.map_or_else(|| Ok(z3()), |command| named_solver(command).map(Some))
}

fn named_solver(command: &str) -> Result<(PathBuf, Vec<String>)> {
    let refuse = |cause: &str| Failure::input(format!("--solver {command}: {cause}"));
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
pub fn default_memory_limit() -> Option<u64> {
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
