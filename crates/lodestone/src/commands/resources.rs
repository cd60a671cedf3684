//! The options that belong to one command on one machine, and so are not stored with a run.

use std::num::NonZeroUsize;
use std::time::Duration;

use lodestone_search::{Checkpoints, Options};

use crate::failure::Result;
use crate::{machine, values};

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
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.resources.max_time = self.max_time;
        options.resources.jobs = self.jobs.unwrap_or_else(machine::cores);
        options.resources.max_memory = self.max_memory.or(options.resources.max_memory);
        options.resources.smt_solver = machine::solver(self.solver.as_deref())?;
        machine::fit(options);
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Pace {
    /// The time between checkpoints [default: 2s, or more if that would slow the run]
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration, help_heading = "Results")]
    checkpoint_every: Option<Duration>,
}

impl Pace {
    pub fn checkpoints(&self) -> Checkpoints {
        (self.checkpoint_every).map_or(Checkpoints::Cheaply, Checkpoints::Every)
    }
}
