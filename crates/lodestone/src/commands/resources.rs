//! The options that belong to one command on one machine, and so are not stored with a run.

use std::num::NonZeroUsize;
use std::time::Duration;

use lodestone_runner::Limits;
use lodestone_search::Checkpoints;

use crate::failure::Result;
use crate::{interrupt, values};

#[derive(clap::Args)]
pub struct Resources {
    /// Stop after this long, such as 60s or 10min [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    max_time: Option<Duration>,
    /// The number of workers [default: every core]
    #[arg(short, long, value_name = "N", value_parser = values::jobs)]
    jobs: Option<NonZeroUsize>,
    /// The most memory to use, such as 4G [default: as the run began]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_memory: Option<u64>,
    /// The command of an SMT-LIB 2 solver that reads standard input [default: z3 -in]
    #[arg(long, value_name = "COMMAND")]
    solver: Option<String>,
}

impl Resources {
    pub fn into_limits(self) -> Result<Limits> {
        let mut limits = Limits {
            max_time: self.max_time,
            jobs: self.jobs,
            max_memory: self.max_memory,
            solver: self.solver,
            ..Limits::default()
        };
        own_process(&mut limits)?;
        Ok(limits)
    }
}

/// The job is all that this process does, so a signal cancels it.
pub fn own_process(limits: &mut Limits) -> Result<()> {
    limits.ends_process = true;
    interrupt::cancel_on_signal(&limits.cancel)
}

#[derive(clap::Args)]
pub struct Pace {
    /// The time between checkpoints [default: 2s, or more if that would slow the run]
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration, help_heading = "Results")]
    checkpoint_every: Option<Duration>,
}

impl Pace {
    pub fn apply(self, limits: &mut Limits) {
        limits.checkpoints = (self.checkpoint_every).map_or(limits.checkpoints, Checkpoints::Every);
    }
}
