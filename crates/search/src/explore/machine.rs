//! Sets up a worker's interpreter, and reads its figures.

use std::sync::mpsc::SyncSender;

use lodestone_cases::{Paths, Statistics};
use lodestone_solver::{Config, Solver, Stages};

use crate::findings::{Event, Ledger, Reporter};
use crate::image::Image;
use crate::interpret::{Counts, Machine};
use crate::{Options, Totals};

pub fn new_machine<'p>(
    image: &'p Image<'p>,
    options: &'p Options,
    ledger: &'p Ledger,
    events: SyncSender<Event>,
) -> Machine<'p> {
    let config = Config {
        smt_solver: options.resources.smt_solver.clone(),
        exchange: (options.resources.jobs.get() > 1).then(|| ledger.exchange.clone()),
        cross_check: options.resources.cross_check.clone(),
        query_timeout: options.policy.max_solver_time,
        cancel: ledger.stopping.clone(),
        pause: ledger.is_over_memory.clone(),
        quantifiers: Stages {
            strip: options.policy.merging.strip,
            duplicate: options.policy.merging.duplicate,
            repair: options.policy.merging.repair,
            native: options.policy.merging.native_quantifiers,
        },
        ..Config::default()
    };
    Machine::new(
        image,
        options,
        Solver::new(config),
        Reporter::new(ledger, events),
    )
}

impl Machine<'_> {
    /// With these counts in place of its own.
    pub fn totals(&self, counts: Counts) -> Totals {
        let solver = self.solver.statistics();
        Totals {
            paths: Paths {
                completed: counts.completed,
                failed: counts.failed,
            },
            statistics: Statistics {
                instructions: counts.instructions,
                forks: counts.forks,
                lost_paths: counts.lost,
                excluded_paths: counts.excluded,
                solver_seconds: solver.seconds,
                queries: solver
                    .tiers()
                    .map(|(tier, count)| (tier.to_owned(), count))
                    .collect(),
                ..Statistics::default()
            },
            merges: self.merging.counts,
            ..Totals::default()
        }
    }
}
