//! The time limit of a test, which is the same on a busy machine as on an idle one.
//!
//! A test is charged for the processor time that it uses and for the time that it sleeps. Waiting for a
//! core or for the disk is free, and so is time in which the whole machine stood still.

use std::io;
use std::time::Duration;

use lodestone_frontend::inspect_process;
use sysinfo::ProcessStatus;

const LONGEST_TICK: Duration = Duration::from_millis(50);

/// Says whether the process ended in time. `has_ended` waits for that, at most as long as it is told.
pub fn ends_within(
    limit: Duration,
    process: u32,
    mut has_ended: impl FnMut(Duration) -> io::Result<bool>,
) -> io::Result<bool> {
    let (tick, mut asleep) = (limit.min(LONGEST_TICK), Duration::ZERO);
    while !has_ended(tick)? {
        let found = inspect_process(process, |found| {
            (found.status(), found.accumulated_cpu_time())
        });
        let (status, milliseconds) = found.unwrap_or((ProcessStatus::Sleep, 0));
        if !matches!(
            status,
            ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep
        ) {
            asleep += tick;
        }
        if asleep + Duration::from_millis(milliseconds) >= limit {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use wait_timeout::ChildExt;

    use super::*;

    fn times_out(script: &str, limit: Duration) -> bool {
        let mut child = Command::new("sh").args(["-c", script]).spawn().unwrap();
        let ended = ends_within(limit, child.id(), |tick| {
            Ok(child.wait_timeout(tick)?.is_some())
        });
        child.kill().unwrap();
        child.wait().unwrap();
        !ended.unwrap()
    }

    #[test]
    fn working_and_sleeping_both_count() {
        let limit = Duration::from_millis(100);
        assert!(times_out("while :; do :; done", limit));
        assert!(times_out("exec sleep 600", limit));
        assert!(!times_out("exit 0", limit));
    }

    #[test]
    fn a_long_stall_counts_as_one_tick() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let (limit, mut waits) = (3 * LONGEST_TICK, 0);
        let ended = ends_within(limit, child.id(), |_| {
            waits += 1;
            std::thread::sleep(limit);
            Ok(waits == 2)
        });
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(ended.unwrap());
    }
}
