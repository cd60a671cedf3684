//! What this machine offers, for the options that the user leaves out.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use lodestone_search::Options;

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
    amount("/proc/meminfo", "MemTotal:")
        .into_iter()
        .chain(group_limits())
        .min()
        .map(|bytes| bytes / 4 * 3)
}

/// The bytes of memory that this process now occupies.
pub fn resident_memory() -> Option<u64> {
    amount("/proc/self/status", "VmRSS:")
}

fn amount(table: &str, label: &str) -> Option<u64> {
    let table = fs::read_to_string(table).ok()?;
    let amount = table.lines().find_map(|line| line.strip_prefix(label))?;
    amount
        .split_whitespace()
        .next()?
        .parse()
        .ok()
        .map(|kibibytes: u64| kibibytes << 10)
}

/// The limits of our control group and of those above it, in version 1 or 2 of their interface.
fn group_limits() -> Vec<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        limits.extend(Path::new(group).ancestors().filter_map(|group| {
            let limit = fs::read_to_string(format!("{root}{}/{file}", group.display())).ok()?;
            limit.trim().parse::<u64>().ok()
        }));
    }
    limits
}
